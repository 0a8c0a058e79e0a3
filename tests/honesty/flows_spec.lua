-- Flows whose answers are known. Each kind of problem gives the options of a flow, and the true
-- sigma, m_pi and m_sigma; some also give the true curve u.
local honesty = require "support.honesty"
local on_each_device = require "support.devices"
local options = require "rille.options"
local rille = require "rille"

local between, decades, one_of = honesty.between, honesty.decades, honesty.one_of
local thermal, pi = rille.thermal, math.pi

--- The integral of f over (low, high), by Simpson's rule in the logarithm.
local function integral(f, low, high)
  local count, sum = 4000, 0
  local step = math.log(high / low) / count
  for k = 0, count do
    local x = low * math.exp(k * step)
    sum = sum + (k % count == 0 and 1 or 2 + 2 * (k % 2)) * x * f(x)
  end
  return sum * step / 3
end

--- Where f rises through 0.
local function root(f, low, high)
  for _ = 1, 100 do
    local middle = (low + high) / 2
    if f(middle) > 0 then
      high = middle
    else
      low = middle
    end
  end
  return low
end

--- The global minimum of U - source * sigma, with its masses.
local function lowest(potential, u, curvature, source, range)
  local best, cell = nil, range / 2000
  local function height(s) return potential(s) - source * s end
  for k = 0, 1999 do
    if (k == 0 or u(k * cell) <= source) and u((k + 1) * cell) > source then
      local s = k + source == 0 and 0
        or root(function(x) return u(x) - source end, k * cell, (k + 1) * cell)
      best = (not best or height(s) < height(best)) and s or best
    end
  end
  return { best, math.sqrt(best > 0 and source / best or curvature(0)), math.sqrt(curvature(best)) }
end

local function polynomial(s, p) return p.m2 * s ^ 2 / 2 + p.l4 * s ^ 4 / 4 + p.l6 * s ^ 6 / 6 end

local kinds = {}

local function loops(k, _, pion, sigma, p)
  return p.unit * k * ((p.N - 1) / (k ^ 2 + pion / p.Z) + 1 / (k ^ 2 + sigma / p.Z))
end

--- In zero dimensions the flow gives the Legendre transform of an ordinary integral. Its units of
--- field, of U and of k are drawn apart.
function kinds.zero_dimensions()
  local n, m2, l4, l6 = one_of { 1, 2, 4, 10 }, between(-2, 2), decades(0.1, 3), one_of { 0, 0.05 }
  local current, to = one_of { 0, decades(1e-3, 2) }, decades(1e-6, 1e-2)
  -- The mean of exp(J.phi) over directions is a series in J^2, of the moments of the radius.
  local action, sums, factor = { m2 = m2 + to ^ 2, l4 = l4, l6 = l6 }, { 0, 0, 0 }, 1
  local radius = rille.logspace(-15, 1.3, 4000, { device = "cpu" })
  local weight = rille.exp(-polynomial(radius, action)) * radius ^ n
  for power = 0, 120, 2 do
    local moment = factor * weight:sum()
    for order = 0, math.min(2, power) do
      local falling = order == 0 and 1 or order == 1 and power or power * (power - 1)
      sums[order + 1] = sums[order + 1] + moment * falling * current ^ (power - order)
    end
    weight, factor = weight * radius ^ 2, factor / ((power + 2) * (power + n))
  end
  local sigma = sums[2] / sums[1]
  local source, curvature = current - to ^ 2 * sigma, 1 / (sums[3] / sums[1] - sigma ^ 2) - to ^ 2
  local field, unit, scale = decades(1e-4, 1e4), decades(1e-6, 1e6), decades(1e-3, 1e3)
  local mass2 = unit / field ^ 2
  return {
    flux = loops,
    initial = polynomial,
    from = scale * decades(1e5, 1e7),
    to = scale * to,
    range = field * (math.sqrt(math.max(-m2, 0) / l4) + (n / l4) ^ 0.25) * decades(1.5, 20),
    source = source * unit / field,
    parameters = {
      N = n,
      m2 = m2 * mass2,
      l4 = l4 * mass2 / field ^ 2,
      l6 = l6 * mass2 / field ^ 4,
      Z = mass2 / scale ^ 2,
      unit = unit,
    },
  }, {
    sigma * field,
    math.sqrt(mass2 * (current > 0 and source / sigma or curvature)),
    math.sqrt(mass2 * curvature),
  }
end

--- Each is of size 1, and changes where x is near 0.
local shapes = {
  function(x) return rille.exp(-x ^ 2) end,
  function(x) return 1 / (1 + x ^ 2) end,
  function(x) return 1 - rille.tanh(x) ^ 2 end,
  function(x) return rille.tanh(x) end,
}

--- One field in zero dimensions, in a parabola with one or two wells, barriers or ledges of any
--- width, within the range or far beyond it; or with ripples, a rounded kink or a distant wall.
function kinds.landscapes()
  local field, current = decades(1e-3, 1e3), one_of { 0, decades(1e-3, 0.5) }
  local shape, other = one_of(shapes), one_of(shapes)
  local p = { at = decades(0.1, 7), width = decades(2e-3, 1), size = between(-3, 4) }
  p.size = p.size + one_of { 0, p.at ^ 2 / 2 }
  p.other_at, p.other_width, p.wavenumber = between(0, 3), decades(2e-3, 1), decades(1, 30)
  local function well(s, q)
    return -q.size * (shape((s - q.at) / q.width) + shape((-s - q.at) / q.width))
  end
  local structure = one_of {
    well,
    well,
    function(s, q) return well(s, q) + other((s ^ 2 - q.other_at ^ 2) / q.other_width) end,
    function(s, q) return q.other_at / 3 * rille.cos(q.wavenumber * s) end,
    function(s, q) return q.at * rille.hypot(s, q.width) end,
    function(s, q) return (s / (1 + q.other_at)) ^ 12 end,
  }
  local function action(s, q) return s ^ 2 / 2 + structure(s, q) end
  local s = rille.linspace(-16, 16, 128001, { device = "cpu" })
  local exponent = current * s - action(s, p)
  local weight = rille.exp(exponent - exponent:max())
  local sigma = current > 0 and (weight * s):sum() / weight:sum() or 0
  local curvature = weight:sum() / (weight * (s - sigma) ^ 2):sum()
  return {
    flux = function(k, _, _, mass2) return k / (k ^ 2 + mass2) end,
    initial = function(x, q) return action(x / q.field, q) end,
    from = 1e6 / field,
    to = 1e-6 / field,
    range = field * (1.3 * sigma + decades(0.3, 8)),
    source = current / field,
    parameters = options.merge(p, { field = field }),
  }, {
    sigma * field,
    math.sqrt(current > 0 and current / sigma or curvature) / field,
    math.sqrt(curvature) / field,
  }
end

--- A flux that does not feel the masses digs a well, or finds it there. The well holds the minimum.
function kinds.narrow_well()
  local field = decades(1e-3, 1e3)
  local p = { at = field * between(0.1, 1.2), width = field * decades(1e-6, 0.03), field = field }
  local shape = shapes[math.random(3)]
  local function parabola(s, q) return (s / q.field) ^ 2 / 2 end
  local function well(s, q) return -shape((rille.abs(s) - q.at) / q.width) end
  local is_dug = one_of { true, false }
  return {
    flux = function(_, s, _, _, q) return is_dug and -well(s, q) or 0 end,
    initial = function(s, q) return parabola(s, q) + (is_dug and 0 or well(s, q)) end,
    from = 2,
    to = 1,
    range = field * decades(1.5, 10),
    source = p.at / field ^ 2, -- it holds the parabola's minimum at the well's centre
    parameters = p,
  }, { p.at, 1 / field, math.sqrt(1 / field ^ 2 + 2 / p.width ^ 2) }
end

local function pions(k, _, pion, _, p) return p.g * k ^ (p.d + 1) / (k ^ 2 + pion) end

--- With infinitely many pions, each value y of U' / sigma travels along a characteristic. Those
--- come in through the edge, and a small y lies at the kink of a convex potential.
function kinds.large_n()
  local d, from = one_of { 3, 4 }, decades(1e-3, 1e3)
  local to, y = from * decades(0.01, 0.5), from ^ 2 * decades(1e-3, 1)
  local g, sigma = decades(1e-3, 0.1), from ^ (d / 2 - 1) * decades(0.03, 1)
  local function loop(n)
    return g * integral(function(k) return k ^ (d + 1) / (k ^ 2 + y) ^ n end, to, from)
  end
  local start = sigma ^ 2 + 2 * loop(2) -- the square of the field at which y sets out
  local l4 = (y + between(0.05, 0.7) * from ^ 2) / start
  return {
    flux = pions,
    initial = polynomial,
    from = from,
    to = to,
    range = sigma * decades(1.3, 10),
    source = y * sigma,
    parameters = { d = d, g = g, m2 = y - l4 * start, l4 = l4, l6 = 0 },
  }, { sigma, math.sqrt(y), math.sqrt(y + 2 * sigma ^ 2 / (1 / l4 + 4 * loop(3))) }
end

local function quarks(k, s) return -k ^ 2 / pi / rille.sqrt(k ^ 2 + s ^ 2) end

--- The Gross-Neveu model in mean field, whose gap is a small remainder of the mass at the cutoff.
function kinds.mean_field()
  local gap = decades(1e-4, 1e4)
  local from, to = gap * decades(3, 1e4), gap * decades(1e-4, 0.1)
  local function loop(s)
    local function up_to(k)
      local energy = math.sqrt(k ^ 2 + s ^ 2)
      return (math.log(k + energy) - k / energy) / pi
    end
    return up_to(from) - up_to(to)
  end
  local function bend(k) return k ^ 3 / (k ^ 2 + gap ^ 2) ^ 1.5 / pi end
  local y = one_of { 0, decades(1e-4, 1) }
  local m2 = y + loop(gap)
  return {
    flux = quarks,
    initial = polynomial,
    from = from,
    to = to,
    range = gap * decades(1.1, 30),
    source = y * gap,
    parameters = { m2 = m2, l4 = 0, l6 = 0 },
  }, { gap, math.sqrt(y), math.sqrt(y + bend(from) - bend(to)) }, function(s)
    return s * (m2 - loop(s))
  end
end

local function heat(k, _, _, sigma, p) return -p.rate * k * sigma end

--- Diffusion keeps a sextic potential one. It ends on either side of a first-order transition.
function kinds.two_wells()
  local field, unit, from = decades(1e-4, 1e4), decades(1e-6, 1e6), decades(1e-3, 1e3)
  local tilt, t = one_of { -1, 1 } * decades(1e-4, 0.1), decades(1e-4, 0.03) * field ^ 2
  local last =
    { m2 = unit * (2 + 2 * tilt), l4 = -8 * unit / field ^ 2, l6 = 6 * unit / field ^ 4 }
  local function u(s) return last.m2 * s + last.l4 * s ^ 3 + last.l6 * s ^ 5 end
  local function curvature(s) return last.m2 + 3 * last.l4 * s ^ 2 + 5 * last.l6 * s ^ 4 end
  local source, to = one_of { 0, decades(1e-9, 1e-2) } * unit * field, from * decades(1e-3, 0.9)
  return {
    flux = heat,
    initial = polynomial,
    from = from,
    to = to,
    range = field * decades(1.2, 5),
    source = source,
    parameters = {
      rate = 2 * t / (from ^ 2 - to ^ 2),
      m2 = last.m2 - 6 * t * last.l4 + 60 * t ^ 2 * last.l6,
      l4 = last.l4 - 20 * t * last.l6,
      l6 = last.l6,
    },
  }, lowest(function(s) return polynomial(s, last) end, u, curvature, source, 2 * field), u
end

local table_of_scipy

--- The quark-meson model by SciPy, in other units and on other grids.
function kinds.quark_meson()
  table_of_scipy = table_of_scipy
    or rille.load("tests/data/quark_meson.csv", { device = "cpu" })
  local row, unit = math.random(#table_of_scipy.T), decades(1e-2, 1e3)
  local opts, exact = { from = unit }, {}
  for name, power in pairs { T = 1, mu = 1, m2 = 2, lambda = 0, h = 0, source = 3, to = 1 } do
    opts[name] = table_of_scipy[name][row] * unit ^ power
  end
  for k, name in ipairs { "sigma", "m_pi", "m_sigma" } do
    exact[k] = table_of_scipy[name][row] * unit
  end
  exact.doubt = table_of_scipy.doubt[row]
  opts.range = one_of { false, unit * decades(0.11, 1) } or nil
  return opts, exact
end

local names = {
  "zero_dimensions",
  "large_n",
  "mean_field",
  "two_wells",
  "quark_meson",
  "landscapes",
  "narrow_well",
  "landscapes",
}

on_each_device("flows", function()
  it("are within their errors", function()
    honesty.judge("Flows", { quick = 24, count = 800 }, function(k)
      local kind = names[k % #names + 1]
      local opts, exact, curve = kinds[kind]()
      opts.quiet, opts.cells = true, one_of { 300, 300, 300, math.random(10, 400) }
      local flow, info = (opts.flux and thermal.flow or thermal.quark_meson)(opts)
      local errors, worst = info.errors, 0
      local function compare(distance, allowed)
        local share = distance == 0 and 0 or distance / allowed
        worst = share == share and math.max(worst, share) or math.huge
      end
      for place, name in ipairs { "sigma", "m_pi", "m_sigma" } do
        local doubt = (exact.doubt or 1e-9) * exact[place]
        compare(math.abs(flow[name] - exact[place]), errors[name] + doubt)
      end
      local field, u = flow.field:totable(), flow.u:totable()
      for node = 2, curve and #u or 0 do
        compare(math.abs(u[node] - curve(field[node])), errors.u)
      end
      return info.converged, worst, 1, kind .. ", " .. info.reason
    end)
  end)
end)
