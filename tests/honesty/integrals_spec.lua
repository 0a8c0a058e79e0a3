-- Loop integrals with sharp features at every scale. Each kind of problem gives an integrand, its
-- options and parameters, the exact value and any derivatives, and what those are by.
local honesty = require "support.honesty"
local on_each_device = require "support.devices"
local rille = require "rille"

local decades, between, one_of = honesty.decades, honesty.between, honesty.one_of
local thermal, pi, i = rille.thermal, math.pi, rille.i
local fermion = { statistics = "fermion" }

local function temperature(scale) return math.random(5) == 1 and 0 or scale * decades(1e-14, 30) end
local function unit(q0, k) return 2 * k / (q0 ^ 2 + k ^ 2) end -- its integral is 1 at T = 0
local function tanh(x) return rille.tanh(x) end

--- The volume of a ball, with the measure of a loop in d dimensions.
local function ball(d, radius)
  local measures =
    { [2] = 1 / pi, [3] = 1 / (2 * pi), [4] = 1 / (2 * pi ^ 2), [5] = 1 / (8 * pi ^ 2) }
  return measures[d] * radius ^ (d - 1) / (d - 1)
end

local function gas_row()
  local columns, row = rille.load("tests/data/fermi_gas.csv", { device = "cpu" }), math.random(30)
  for name, column in pairs(columns) do
    columns[name] = column[row]
  end
  return columns
end

--- dn/dmu of a free gas, as a loop of two propagators.
local function polarisation(q, q0, _, p)
  local w, square = q0 + i * p.mu, q ^ 2 + p.m ^ 2
  return 2 * (w ^ 2 - square) / (w ^ 2 + square) ^ 2
end

local kinds = {}

function kinds.debye_mass(k)
  local mu = k * decades(1e-3, 1e3)
  local T = temperature(mu)
  return polarisation,
    fermion,
    { T = T, mu = mu, m = 0 },
    { (mu ^ 2 + pi ^ 2 * T ^ 2 / 3) / (2 * pi ^ 2) }
end

function kinds.massive_debye_mass(k)
  local mu, row = k * decades(0.01, 100), gas_row()
  return polarisation,
    fermion,
    { T = row.T * mu, mu = mu, m = row.m * mu },
    { row.susceptibility * mu ^ 2 }
end

function kinds.density_by_mu(k)
  local function f(q, q0, _, p)
    local w = q0 + i * p.mu
    return 2 * i * w / (w ^ 2 + q ^ 2)
  end
  local mu = k * decades(0.01, 100)
  local T = temperature(mu)
  local exact = { (mu ^ 3 + pi ^ 2 * T ^ 2 * mu) / 6, (3 * mu ^ 2 + pi ^ 2 * T ^ 2) / 6, mu }
  return f,
    fermion,
    { T = T, mu = mu },
    { exact[1] / pi ^ 2, exact[2] / pi ^ 2, exact[3] / pi ^ 2 },
    "mu"
end

function kinds.density_by_temperature(k)
  local f = kinds.density_by_mu(k)
  local mu = k * decades(0.1, 10)
  local T = mu * decades(1e-4, 10)
  return f,
    fermion,
    { T = T, mu = mu },
    { (mu ^ 3 / pi ^ 2 + T ^ 2 * mu) / 6, T * mu / 3, mu / 3 },
    "T"
end

function kinds.filling_by_mu(k)
  local function by_tanh(q, q0, own_k, p)
    return unit(q0, own_k) * (thermal.tanh(q + p.mu, p.t) - thermal.tanh(q - p.mu, p.t)) / 2
  end
  local function by_exp(q, q0, own_k, p)
    return unit(q0, own_k)
      * (1 / (rille.exp((q - p.mu) / p.t) + 1) - 1 / (rille.exp((q + p.mu) / p.t) + 1))
  end
  local mu = k * decades(1e-3, 1e3)
  local t = temperature(mu)
  local exact =
    { (mu ^ 3 / pi ^ 2 + t ^ 2 * mu) / 6, (3 * mu ^ 2 / pi ^ 2 + t ^ 2) / 6, mu / pi ^ 2 }
  return one_of { by_tanh, by_exp }, {}, { T = 0, t = t, mu = mu }, exact, "mu"
end

function kinds.sphere_by_radius(k)
  local step = one_of {
    function(q, a) return rille.where(rille.lt(q, a), 1, 0) end,
    function(q, a) return rille.ge(a ^ 2 - q ^ 2, 0):astype "float64" end,
    function(q, a) return (1 - rille.sign(q / a - 1)) / 2 end,
    function(q, a) return rille.maximum(a - q, 0) / (a - q) end,
    function(q, a) return (1 + (a - q) / rille.abs(a - q)) / 2 end,
  }
  local a, d = k * decades(1e-4, 1e4), math.random(2, 4)
  local exact = { ball(d, a), ball(d, a) * (d - 1) / a, ball(d, a) * (d - 1) * (d - 2) / a ^ 2 }
  return function(q, q0, own_k, p) return unit(q0, own_k) * step(q, p.a) end,
    { d = d },
    { T = 0, a = a },
    exact,
    "a"
end

function kinds.pressure_by_mu(k)
  local function f(q, q0, own_k, p)
    return unit(q0, own_k) * rille.maximum(p.mu - rille.hypot(q, p.m), 0)
  end
  local mu = k * decades(0.01, 100)
  local m = mu * between(0.01, 0.9)
  local kf = math.sqrt(mu ^ 2 - m ^ 2)
  local pressure = (mu * kf * (2 * mu ^ 2 - 5 * m ^ 2) + 3 * m ^ 4 * math.log((mu + kf) / m))
    / (48 * pi ^ 2)
  return f,
    {},
    { T = 0, mu = mu, m = m },
    { pressure, kf ^ 3 / (6 * pi ^ 2), mu * kf / (2 * pi ^ 2) },
    "mu"
end

function kinds.lindhard_function(k)
  local function f(q, q0, _, p)
    local shifted = q ^ 2 + p.P ^ 2 + 2 * q * p.P * p.cos_theta
    return -1
      / ((i * q0 + (p.kf ^ 2 - q ^ 2) / (2 * p.kf)) * (i * q0 + (p.kf ^ 2 - shifted) / (2 * p.kf)))
  end
  local kf, row = k * decades(0.3, 3), gas_row()
  local x = row.P / 2
  local cold = (1 + (1 - x ^ 2) / (2 * x) * math.log(math.abs((1 + x) / (1 - x)))) / (4 * pi ^ 2)
  local T = one_of { 0, row.T }
  local opts =
    { statistics = "fermion", angles = 1, x_extent = (12 * kf / k) ^ 2, tolerance = 1e-7 }
  return f,
    opts,
    { T = T * kf, P = row.P * kf, kf = kf },
    { kf ^ 2 * (T == 0 and cold or row.lindhard) }
end

function kinds.mode_at_fermi_level(k)
  local function f(_, q0, _, p) return 1 / ((q0 + i * p.mu) ^ 2 + p.E ^ 2) end
  local E = k * decades(1e-8, 1e8)
  local T, mu = temperature(E), E * (1 + one_of { 1, -1 } * decades(1e-4, 1))
  local sum = (tanh((E - mu) / (2 * T)) + tanh((E + mu) / (2 * T))) / (4 * E)
  return f,
    { statistics = "fermion", x_extent = 1 },
    { T = T, E = E, mu = mu },
    { sum * ball(4, k) }
end

function kinds.bubble_at_external_frequency(k)
  local function f(_, q0, _, p) return 1 / ((q0 ^ 2 + p.E ^ 2) * ((q0 + p.p0) ^ 2 + p.E ^ 2)) end
  local E = k * decades(1e-3, 1e3)
  local T, p0 = one_of { 0, E * decades(1e-6, 10) }, E * decades(1, 1e5)
  p0 = T > 0 and 2 * pi * T * math.ceil(p0 / (2 * pi * T)) or p0
  local sum = 1 / (E * tanh(E / (2 * T)) * (p0 ^ 2 + 4 * E ^ 2))
  return f, { d = 3, x_extent = 2 }, { T = T, E = E, p0 = p0 }, { sum * ball(3, k * math.sqrt(2)) }
end

function kinds.narrow_peak(k)
  local shape, area = table.unpack(one_of {
    { function(x) return rille.exp(-x ^ 2) end, math.sqrt(pi) },
    { function(x) return 1 / rille.cosh(x) ^ 2 end, 2 },
    { function(x) return 1 / (1 + x ^ 2) ^ 6 end, 63 * pi / 256 },
    { function(x) return 1 / (1 + x ^ 16) end, pi / 8 / math.sin(pi / 16) },
    { function(x) return rille.where(rille.lt(x ^ 2, 1), 1, 0) end, 2 },
    { function(x) return rille.maximum(1 - rille.abs(x), 0) end, 1 },
  })
  local function f(q, q0, own_k, p)
    return unit(q0, own_k) * (shape((q - p.a) / p.w) / p.w + rille.exp(-q / own_k) / own_k)
  end
  local a = k * decades(1e-3, 1e5)
  return f, { d = 2 }, { T = 0, a = a, w = a * decades(1e-5, 0.02) }, { (area + 1) / pi }
end

function kinds.shifted_regulator(k)
  local regulator = thermal.regulator "exp2"
  local function f(q, q0, own_k, p)
    local square = (q0 + p.p0) ^ 2 + q ^ 2 + p.P ^ 2 + 2 * q * p.P * p.cos_theta
    return (regulator(square, own_k))
  end
  local at = { T = 0, p0 = k * decades(0.01, 1e3), P = k * decades(0.01, 30) }
  return f, { angles = 1, tolerance = 1e-8 }, at, { k ^ 6 / (32 * pi ^ 2) }
end

function kinds.flat_regulators_overlap(k)
  local flat = thermal.regulator "flat"
  local function f(q, q0, own_k, p)
    local _, rate = flat(q ^ 2, own_k)
    local _, shifted = flat(q ^ 2 + p.P ^ 2 - 2 * q * p.P * p.cos_theta, own_k)
    return unit(q0, own_k) * rate * shifted
  end
  local x = one_of { decades(1e-6, 2), 2 - decades(1e-2, 1) }
  return f,
    { angles = 1 },
    { T = 0, P = x * k },
    { 4 * k ^ 7 * pi * (4 + x) * (2 - x) ^ 2 / 12 / (2 * pi) ^ 3 }
end

function kinds.covariant_threshold_by_k(k)
  local flat = thermal.regulator "flat"
  local function f(q, q0, own_k, p)
    local r, rate = flat(q0 ^ 2 + q ^ 2, own_k)
    return rate / (q0 ^ 2 + q ^ 2 + r + p.m2)
  end
  local m2 = k ^ 2 * (decades(1e-2, 1e6) - 1)
  local g, c = 1 / (k ^ 2 + m2), 1 / (16 * pi ^ 2)
  return f, {}, { T = 0, m2 = m2 }, { c * k ^ 6 * g, c * (6 * k ^ 5 * g - 2 * k ^ 7 * g ^ 2) }, "k"
end

function kinds.flat_threshold_by_mass(k)
  local flat = thermal.regulator "flat"
  local function f(q, q0, own_k, p)
    local r, rate = flat(q ^ 2, own_k)
    return rate / (q0 ^ 2 + q ^ 2 + r + p.m2)
  end
  local m2, T, d = k ^ 2 * (decades(1e-4, 1e12) - 1), temperature(k), math.random(2, 5)
  local E = math.sqrt(k ^ 2 + m2)
  return f, { d = d }, { T = T, m2 = m2 }, { k ^ 2 * ball(d, k) / (E * tanh(E / (2 * T))) }
end

function kinds.endless_range(k)
  local function f(q, q0, _, p) return 1 / (q0 ^ 2 + q ^ 2 + p.m ^ 2) ^ p.power end
  local m = k * decades(1e-7, 1e7)
  local d, power, exact = table.unpack(one_of {
    { 2, 2, 1 / (4 * pi * m ^ 2) },
    { 3, 2, 1 / (8 * pi * m) },
    { 4, 3, 1 / (32 * pi ^ 2 * m ^ 2) },
  })
  return f, { d = d }, { T = 0, m = m, power = power }, { exact }
end

function kinds.slow_tail(k)
  local function f(q, q0, own_k, p) return unit(q0, own_k) * (1 + q / p.m) ^ -p.s end
  local m, s = k * decades(1e-3, 1e3), 1 + decades(0.1, 3)
  return f, { d = 2 }, { T = 0, m = m, s = s }, { m / (s - 1) / pi }
end

function kinds.gap_on_a_background(k)
  local function f(q, q0, own_k, p)
    local pairing = p.gap ^ 6 / (q0 ^ 2 + (q - p.a) ^ 2 + p.gap ^ 2) ^ 4
    return pairing + unit(q0, own_k) * rille.exp(-q / own_k) / own_k
  end
  local a = k * decades(0.01, 100)
  return f, { d = 2 }, { T = 0, a = a, gap = a * decades(1e-5, 5e-3) }, { (7 / 6) / pi }
end

function kinds.step_in_angle(k)
  local function f(q, q0, own_k, p)
    return unit(q0, own_k)
      * rille.exp(-(q / own_k) ^ 2)
      * rille.gt(p.cos_theta, p.c):astype "float64"
  end
  local c, d = one_of { 1, -1 } * (1 - decades(1e-4, 1)), math.random(3, 4)
  local share = d == 4 and (1 - c) / 2 or math.acos(c) / pi
  return f, { angles = 1, d = d }, { T = 0, c = c }, { share * (k / math.sqrt(4 * pi)) ^ (d - 1) }
end

local names = {}
for name in pairs(kinds) do
  names[#names + 1] = name
end
table.sort(names)

--- Each value with its stated error, and the record.
local function compute(loop, at, by, order)
  if order == 0 then
    local value, info = loop(at)
    return { { value, info.error } }, info
  end
  local given = table.pack(loop[order == 1 and "gradient" or "hessian"](loop, at, by))
  local info = given[given.n]
  local second = order == 2 and { given[3][by][by], info.curvature_errors[by][by] } or nil
  return { { given[1], info.error }, { given[2][by], info.slope_errors[by] }, second }, info
end

on_each_device("the honesty of loop integrals", function()
  it("holds for every kind of feature", function()
    honesty.judge("Loop integrals", { count = 50 * #names, quick = 2 * #names }, function(n)
      local name, k = names[(n - 1) % #names + 1], decades(1e-4, 1e4)
      local f, opts, at, exact, by = kinds[name](k)
      at.k, at.quiet = k, true
      local loop <close> = thermal.integrator(f, opts)
      local ran, results, info = pcall(compute, loop, at, by, #exact - 1)
      if not ran then return false, 0, 0, name .. " (" .. results .. ")" end
      local worst = 0
      for place, result in ipairs(results) do
        local wrong = rille.abs(result[1] - exact[place])
        worst = rille.maximum(worst, wrong == 0 and 0 or wrong / result[2])
      end
      return info.converged, worst, 1, name .. " (" .. info.reason .. ")"
    end)
  end)
end)
