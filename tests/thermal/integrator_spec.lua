local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local thermal, pi, relative = rille.thermal, math.pi, expect.relative

local function measure(d) return 1 / ({ [2] = pi, [3] = 2 * pi, [4] = 2 * pi ^ 2 })[d] end

--- The sum of 1 / ((q0 + i mu)^2 + E^2).
local function mode_sum(energy, temperature, mu, statistics)
  local power = statistics == "fermion" and 1 or -1
  local function factor(x) return rille.tanh(x / (2 * temperature)) ^ power end
  return (factor(energy - mu) + factor(energy + mu)) / (4 * energy)
end

local function mode(_, q0, _, p) return 1 / ((q0 + rille.i * p.mu) ^ 2 + p.E ^ 2) end
local function massive(q, q0, _, p) return 1 / (q0 ^ 2 + q ^ 2 + p.m2) end

on_each_device("an integrator", function(device)
  it("is right, within its estimate, for any temperature, energy and scale", function()
    for _, statistics in ipairs { "boson", "fermion" } do
      local d = math.random(2, 4)
      local function spread(decades) return 10 ^ (decades * (2 * rille.random.uniform(200) - 1)) end
      local k = spread(3)
      local energy, temperature =
        k * spread(4), k * spread(6) * rille.gt(rille.random.uniform(200), 0.1)
      local mu = energy * rille.random.uniform(200) * (statistics == "fermion" and 2 or 0.9)
      local values, info = thermal.integrator(
        mode,
        { d = d, statistics = statistics, x_extent = 2 }
      ) { k = k, T = temperature, E = energy, mu = mu }
      local wrong = (
        values
        - mode_sum(energy, temperature, mu, statistics)
          * measure(d)
          * (k * 2 ^ 0.5) ^ (d - 1)
          / (d - 1)
      ):abs()
      assert.same({ true, "float64" }, { info.converged, values.dtype })
      assert.is_true(rille.le(wrong, 1e-10 * info.absolute):all())
      assert.is_true(rille.le(wrong, info.error):mean() >= 0.99)
    end
  end)

  it("has no cutoff if asked, and takes any dimension", function()
    local function gaussian(q, q0) return rille.exp(-q ^ 2) * 2 / (q0 ^ 2 + 1) end
    for _, d in ipairs { 2, 2.5, 7 } do
      relative(
        (4 * pi) ^ ((1 - d) / 2),
        thermal.integrator(gaussian, { d = d, x_extent = math.huge }) { k = 0.01, T = 0 },
        1e-10
      )
    end
    -- The pressure's thermal part: the sum of a massless mode, less its vacuum value.
    local function thermal_part(q, q0, _, p)
      return (1 / (q0 ^ 2 + q ^ 2)) * (1 - rille.tanh(q / (2 * p.T)))
    end
    relative(
      0.3 ^ 2 / 12,
      thermal.integrator(thermal_part, { x_extent = math.huge }) { k = 1, T = 0.3 },
      1e-10
    )
  end)

  it("differentiates twice, by k and T too, where the range and the nodes move", function()
    local flat = thermal.regulator "flat"
    local function flux(q, q0, k, p)
      local r, rate = flat(q ^ 2, k)
      return rate / (q0 ^ 2 + q ^ 2 + r + p.m2)
    end
    local function closed(k, temperature, m2)
      local energy = rille.sqrt(k ^ 2 + m2)
      return k ^ 5 / (6 * pi ^ 2) / (energy * rille.tanh(energy / (2 * temperature)))
        + k * temperature * m2
    end
    local loop = thermal.integrator(flux, { constant = function(k, p) return k * p.T * p.m2 end })
    local names = { "k", "T", "m2" }
    local value, slopes, curvatures = loop:hessian({ k = 0.7, T = 0.2, m2 = 0.3 }, names)
    relative(closed(0.7, 0.2, 0.3), value, 1e-10)
    for a, first in ipairs(names) do
      local slope = rille.grad(closed, { arguments = a })
      relative(slope(0.7, 0.2, 0.3), slopes[first], 1e-10)
      for b, second in ipairs(names) do
        relative(
          rille.grad(slope, { arguments = b })(0.7, 0.2, 0.3),
          curvatures[first][second],
          1e-9
        )
      end
    end
    expect.near(0.7 * 0.3, select(2, loop:gradient({ k = 0.7, T = 0, m2 = 0.3 }, "T")).T, 1e-15)
  end)

  it("gives several results, real or complex as their form says", function()
    local function several(_, q0, _, p)
      local z = q0 + rille.i * p.mu
      return {
        even = 1 / (z ^ 2 + 1),
        odd = z / (z ^ 2 + 1) ^ 2,
        root = rille.sqrt(z ^ 2 + 1) ^ -2,
        lone = 1 / (rille.i * q0 - 1),
      }
    end
    local loop = thermal.integrator(several, { d = 2, x_extent = 1, constant = { even = 5 } })
    local values, info = loop { k = pi, T = 0.4, mu = 0.3 }
    local sum = mode_sum(1, 0.4, 0.3)
    local slope = rille.grad(function(mu) return mode_sum(1, 0.4, mu) end)(0.3)
    expect.near(
      { sum + 5, sum, rille.i * slope / 2, -mode_sum(1, 0.4, 0) },
      { values.even, values.root, values.odd, values.lone },
      1e-10
    )
    assert.is_number(info.error.odd)
    local complex = thermal.integrator(mode, { d = 2, x_extent = 1 }) {
      k = pi,
      T = 0.4,
      mu = 0,
      E = rille.array { 1 + rille.i },
    }
    relative(mode_sum(1 + rille.i, 0.4, 0), complex, 1e-10)
  end)

  it("averages over one or two angles", function()
    for d = 2, 6 do
      local function moments(_, q0, _, p)
        local y2 = (1 - p.cos_theta ^ 2) * rille.cos(p.phi) ^ 2
        return 2 * p.cos_theta ^ 2 / (q0 ^ 2 + 1),
          2 * p.cos_theta ^ 2 * y2 / (q0 ^ 2 + 1),
          2 / (q0 ^ 2 + 1)
      end
      for _, opts in ipairs {
        {},
        { theta_nodes = 3 },
        { phi_nodes = 5 },
        { radial = 3, frequencies = 8, theta_nodes = 3, phi_nodes = 5 },
      } do
        opts.d, opts.angles, opts.x_extent = d, 2, 1
        local values = thermal.integrator(moments, opts) { k = 1, T = 0.5 }
        expect.near(
          { 1 / (d - 1), d > 2 and 1 / ((d - 1) * (d + 1)) or 0 },
          { values[1] / values[3], values[2] / values[3] },
          1e-12
        )
      end
    end
  end)

  it("takes a fixed rule of any size, with its own nodes for each T", function()
    local temperature = rille.array { 0, 1e-3, 0.05, 0.051, 3 }
    for _, statistics in ipairs { "boson", "fermion" } do
      local expected = mode_sum(0.8, temperature, 0, statistics) / pi
      for _, opts in ipairs {
        { radial = 1, frequencies = 131 },
        { radial = 67, rule = "wide" },
        { radial = 2, rule = "wide", window = { 0.5, 1 } },
        { frequencies = 131 },
        { radial = 33 },
      } do
        opts.d, opts.statistics, opts.x_extent = 2, statistics, 1
        local values, info =
          thermal.integrator(mode, opts) { k = 1, T = temperature, E = 0.8, mu = 0 }
        relative(expected, values, 1e-10)
        assert.same({ "fixed rule" }, { info.reason, info.error })
      end
    end
    local function inverse_square(_, q0) return 1 / q0 ^ 2 end
    relative(
      1 / (4 * pi),
      thermal.integrator(
        inverse_square,
        { d = 2, x_extent = 1, statistics = "fermion", frequencies = 1 }
      ) {
        k = 1,
        T = 1,
      },
      1e-14
    )
    local function square(_, q0) return q0 ^ 2 end
    local finite =
      thermal.integrator(square, { d = 2, x_extent = 1, rule = "finite", frequencies = 2 })
    expect.near(
      { 1 / 3 / pi ^ 2, 2 * 0.01 * (0.02 * pi) ^ 2 * 1240 / pi, 0 },
      finite { k = 1, T = { 0, 0.01, 5 } },
      1e-13
    )
  end)

  it("works in single precision", function()
    local values, info = thermal.integrator(mode, { d = 2, x_extent = 1, dtype = "float32" }) {
      k = pi,
      T = { 0, 0.1 },
      E = 0.5,
      mu = 0.2,
    }
    assert.same({ "float32", true }, { values.dtype, info.converged })
    relative(mode_sum(0.5, rille.array { 0, 0.1 }, 0.2), values, 1e-5)
  end)

  it("rounds a lone item in single precision as it does a batch", function()
    local function both(q, q0, k, p) return { massive(q, q0, k, p), mode(q, q0, k, p) } end
    local loop <close> = thermal.integrator(both, { d = 2, x_extent = 1, dtype = "float32" })
    local lone = loop { k = pi, T = 0.1, m2 = 0.3, E = 0.5, mu = 0.2 }
    local batch = loop { k = pi, T = { 0.1 }, m2 = 0.3, E = 0.5, mu = 0.2 }
    relative(mode_sum(0.5, 0.1, 0.2), lone[2], 1e-5)
    assert.equal(batch[1][1], lone[1])
    assert.equal(batch[2][1], lone[2])
  end)

  it("looks values up in tables, as they are at each call", function()
    local momenta, dressing = rille.array { 0, 0.5, 1 }, rille.array { 1, 3, 1 }
    local function dressed(q, q0) return rille.interp(q, momenta, dressing) * 2 / (q0 ^ 2 + 1) end
    local loop = thermal.integrator(dressed, { d = 2, x_extent = 1, breaks = { 0.25 } })
    local before = loop:request { k = 1, T = 0 }
    dressing[2] = 5
    relative(3 / pi, loop { k = 1, T = 0 }, 1e-12)
    relative(2 / pi, before:get(), 1e-12)
  end)

  it("sees a changed upvalue, global, or entry of a table", function()
    local scale, masses, world = 1, { 1 }, setmetatable({}, { __index = _G })
    local extra = load("return function() return weight or 1 end", "=extra", "t", world)()
    local function f(_, q0, _, p)
      local sum = 0
      for _, mass in ipairs(masses) do
        sum = sum + 2 / (q0 ^ 2 + mass ^ 2)
      end
      return (p.doubled and 2 or 1) * scale * extra() * sum
    end
    local loop = thermal.integrator(
      f,
      { d = 2, x_extent = 1, parameters = { doubled = false, k = pi, T = 0 } }
    )
    local seen = { (loop {}) }
    for _, change in ipairs {
      function() scale = 2 end,
      function() masses[1] = 0.5 end,
      function() masses[2] = 1 end,
      function() world.weight = 10 end,
    } do
      change()
      seen[#seen + 1] = loop {}
    end
    expect.near({ { 1, 2, 4, 6, 60 }, 120 }, { seen, (loop { doubled = true }) }, 1e-10)
  end)

  it("drops a small batch that it began before it saw the integrand change", function()
    local factor = 0 / 0
    local function f(_, q0, _, p) return factor * p.a / q0 ^ 2 end
    local opts = { d = 2, x_extent = 1, statistics = "fermion", radial = 3, frequencies = 1 }
    opts.device = device
    local loop, a = thermal.integrator(f, opts), rille.array({ 1, 2, 3 }, { device = "cpu" })
    assert.error_matches(function() loop { k = 1, T = 1, a = 1 } end, "not finite")
    for n, given in ipairs { 1, a, a, 1 } do
      factor = n
      expect.near(n * given / (4 * pi), loop { k = 1, T = 1, a = given }, 1e-14)
      expect.near(n * given / (8 * pi), loop { k = 1, T = 2, a = given }, 1e-14)
    end
  end)

  it("gives each item, and each request, the bits of a lone call", function()
    for _, opts in ipairs { {}, { frequencies = 20 }, { radial = 70, frequencies = 67 } } do
      opts.x_extent = 1
      local loop = thermal.integrator(massive, opts)
      local masses, temperatures = rille.linspace(0.1, 2, 700), rille.array { { 0.01 }, { 1 } }
      local values = loop { k = 1, T = temperatures, m2 = masses }
      assert.equal(values[{ 2, 9 }], (loop { k = 1, T = 1, m2 = masses[9] }))
      local futures = {
        loop:request { k = 1, T = temperatures, m2 = masses },
        loop:request({ k = 1, T = 1, m2 = 0.1 }, "m2"),
      }
      loop:request { k = 1, T = temperatures, m2 = masses }
      local host = masses:to("cpu"):copy()
      masses[{}] = 5
      collectgarbage()
      expect.near(values[{ 2, 1 }], futures[2]:get(), 1e-10)
      expect.equal(values, futures[1]:get())
      assert.is_true(futures[1]:ready())
      opts.device = device
      for _, range in ipairs { { 1, 20 }, { 1, 700 } } do
        local here = thermal.integrator(massive, opts) { k = 1, T = 1, m2 = host[{ range }] }
        assert.equal("cpu", here.device)
        expect.equal(values[{ 2, range }], here)
      end
      assert.same({ 0 }, loop({ k = 1, T = 1, m2 = rille.zeros(0) }).shape)
    end
  end)

  it("names a bad item and its node, and spoils no other", function()
    local function rooted(q, q0, _, p) return rille.sqrt(q - p.least) / (q0 ^ 2 + 1) end
    for _, opts in ipairs { {}, { radial = 2, frequencies = 8 }, { rule = "wide" } } do
      opts.x_extent = 1
      local loop = thermal.integrator(rooted, opts)
      local values, info = loop { k = 1, T = 1, least = { -1, 0.5, -1 } }
      expect.equal({ true, false, true }, info:met())
      assert.is_true(values[2] ~= values[2] and values[3] == loop { k = 1, T = 1, least = -1 })
      assert.matches(
        "item %[2%]: the integrand is not finite at q = 0%.[0-4]%d*, q0 = 0",
        info.message
      )
      expect.failure("not finite at q =", loop, { k = 1, T = 1, least = 0.5 })
      assert.matches(
        "item %[1, 2%]: T must be 0 or more, not %-2",
        select(2, loop { k = 1, T = { { 1, -2 } }, least = 0 }).message
      )
    end
  end)

  it("names bad input", function()
    local loop = thermal.integrator(massive)
    expect.failure("T must be 0 or more, not -1", loop, { k = 1, T = -1, m2 = 1 })
    expect.failure("k must be positive, not 0", loop, { k = 0, T = 1, m2 = 1 })
    expect.failure("the parameter 'T' is missing", loop, { k = 1, m2 = 1 })
    expect.failure("the parameter 'm2' is missing", loop, { k = 1, T = 1 })
    expect.failure("no parameter 'mu'", loop.gradient, loop, { k = 1, T = 1, m2 = 1 }, "mu")
    expect.failure("differ", loop, { k = { 1, 2 }, T = { 1, 2, 3 }, m2 = 1 })
    expect.failure("d must be", thermal.integrator, massive, { d = 1 })
    expect.failure("tolerance must be", thermal.integrator, massive, { tolerance = 1e-16 })
    expect.failure(
      "not both",
      thermal.integrator,
      massive,
      { tolerance = 1e-6, radial = 8, frequencies = 8 }
    )
    expect.failure("max_nodes must be", thermal.integrator, massive, { max_nodes = -5 })
    local pair = thermal.integrator(function(q) return q, q end, { constant = 5 })
    expect.failure("a constant for each", pair, { k = 1, T = 1 })
    expect.failure("T must be 0 or more", thermal.coth, 1, -1)
    local own = rille.ones(3)
    for message, f in pairs {
      ["cannot choose a branch"] = function(q) return q < 1 and 1 or 0 end,
      ["branches on a traced value"] = function(_, q0) return q0 == 0 and 0 or 1 / q0 ^ 2 end,
      ["branches on a traced condition"] = function(q) return rille.lt(q, 1) and q end,
      ["option 'angles'"] = function(_, _, _, p) return p.cos_theta end,
      ["an array of its own"] = function(q) return q * own end,
      ["returns nothing"] = function() end,
      ["return one table"] = function(q) return { q }, q end,
      ["no nil among them"] = function(q) return nil, q end,
    } do
      expect.failure(message, thermal.integrator(f), { k = 1, T = 1 })
    end
  end)

  it("optimises without changing what a function means", function()
    local makers = {
      rille.add,
      rille.subtract,
      rille.multiply,
      function(a, b) return a / (4 + rille.abs(b)) end,
      function(a, b) return a / (b * rille.conj(b) + 2 + rille.i) end,
      function(a, b) return rille.tanh(rille.real(a)) - rille.cos(rille.imag(b)) end,
      function(a, b) return rille.where(rille.lt(rille.real(a), 0.1), -b, rille.conj(a)) end,
      function(a, b) return rille.exp(a / (1 + rille.abs(a))) + rille.angle(b + 0.1) end,
    }
    for _ = 1, 6 do
      local program = {}
      for k = 1, 14 do
        program[k] = { makers[math.random(#makers)], math.random(k + 5), math.random(k + 2, k + 5) }
      end
      local function f(q, q0, k, p)
        local values =
          { k, p.a, q, p.cos_theta, q0 / (1 + q0 ^ 2), rille.i * q0 / (2 + q0 ^ 2) + p.a }
        for n, step in ipairs(program) do
          values[6 + n] = step[1](values[step[2]], values[step[3]])
        end
        return values[20] + values[19] - values[18]
      end
      local nodes, weights = thermal.rule { T = 0.3, frequencies = 3, statistics = "fermion" }
      local q0, cosines = rille.concatenate { nodes, -nodes }, rille.array { { -1 }, { 1 } }
      local terms = (f(0.35, q0, 0.7, { a = -0.4, cos_theta = cosines }) + 0 * cosines)
        * rille.concatenate { weights, weights }
      local loop = thermal.integrator(
        f,
        { d = 2, x_extent = 1, angles = 1, radial = 1, frequencies = 3, statistics = "fermion" }
      )
      expect.near(
        0,
        rille.abs(loop { k = 0.7, T = 0.3, a = -0.4 } - terms:sum() / 2 * 0.7 / pi),
        1e-12
      )
    end
  end)
end)

on_each_device("a regulator", function()
  it("has the rate that its shape implies, and never overflows", function()
    local shapes = {
      flat = function(x) return rille.maximum(1 - x, 0) end,
      exp = function(x) return rille.exp(-x) end,
      exp2 = function(x) return rille.exp(-x ^ 2) end,
      bose = function(x) return x / rille.expm1(x) end,
      poly8 = function(x)
        return rille.exp(
          -(x + x ^ 2 / 2 + x ^ 3 / 3 + x ^ 4 / 4 + x ^ 5 / 5 + x ^ 6 / 6 + x ^ 7 / 7 + x ^ 8 / 8)
        )
      end,
      smooth_flat = function(x) return (1 - x) / (1 + rille.exp((x - 1) / 0.002)) end,
    }
    local squares = 4 * rille.array { 1e-3, 0.099, 0.101, 0.7, 0.999, 1.003, 1.6 }
    for name, shape in pairs(shapes) do
      local regulator = thermal.regulator(name)
      local function whole(square, k) return k ^ 2 * shape(square / k ^ 2) end
      expect.near(
        { whole(squares, 2), 2 * rille.grad(whole, { arguments = 2 })(squares, 2) },
        { regulator(squares, 2) },
        1e-11,
        name
      )
      local function rate(square, k) return (select(2, regulator(square, k))) end
      local bent = rille.grad(rille.grad(rate, { arguments = 1 }), { arguments = 2 })
      assert.is_true(bent(rille.array { 1e-200, 1e3, 1e200 }, 1):isfinite():all(), name)
      expect.near(
        squares + whole(squares, 2),
        (squares:sqrt() + regulator:fermionic(squares:sqrt(), 2)) ^ 2,
        1e-13
      )
    end
    expect.near(
      { 1, -1, 1 / rille.tanh(0.25) },
      { thermal.coth(2, 0), thermal.tanh(-2, 0), thermal.coth(1, 2) },
      1e-15
    )
    expect.equal({ 0, 0 }, { rille.grad(thermal.coth)(1, 0) })
  end)
end)
