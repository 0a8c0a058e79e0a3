-- Quotients and roots within an integrand, at the ends of the range of floats.
local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

--- Expects `factor(x)` to be `value` at each x, as a factor of a propagator.
local function expect_factor(value, dtype, xs, factor)
  local opts = { dtype = dtype, x_extent = 1, radial = 16, frequencies = 16 }
  local function integral(f)
    local function integrand(q, q0, _, p) return f(p.x) / (q0 ^ 2 + q ^ 2 + 1) end
    local loop <close> = rille.thermal.integrator(integrand, opts)
    return (loop { k = 1, T = 0.1, x = rille.array(xs) })
  end
  local plain = integral(function(x) return rille.isfinite(x):astype(dtype) end)
  local ratio = integral(factor) / plain
  expect.near(rille.full(#xs, value), ratio, dtype == "float32" and 1e-5 or 1e-13)
end

on_each_device("an integrand", function()
  -- The logarithms of the largest float, of the least normal one, and of values beside those.
  local ends = {
    float32 = { 88.7, 88, 87.3, 86, 45, 0, -45, -87, -87.4, -88.5 },
    float64 = { 709.7, 709, 708.3, 707.6, 707, 400, 0, -400, -708, -708.5, -709.6 },
  }

  it("divides by a parameter near overflow, within its innermost loop", function()
    local opts = { x_extent = 1, radial = 16, frequencies = 16 }
    local loop <close> = rille.thermal.integrator(function(q, q0, _, p)
      local propagator = 1 / (q0 ^ 2 + q ^ 2 + 1)
      return p.x / (p.x + propagator) * propagator
    end, opts)
    local values = loop { k = 1, T = 0.1, x = rille.array { 1e30, 5e307, -1.7e308 } }
    expect.near({ 1, 1, 1 }, values / values[1], 1e-13)
  end)

  it("sums several propagators at any scale, though their product leaves the range", function()
    local function f(q, q0, k, p)
      local square = q0 ^ 2 + q ^ 2
      local light, heavy = 1 / (square + k ^ 2), 1 / (square + p.heavy * k ^ 2)
      local quark = rille.real(1 / ((q0 / k + 0.3 * rille.i) ^ 2 + 2)) / k ^ 2
      return -p.factor * (q / k * (light ^ 2 * q0 ^ 2 - 3 * heavy) - quark)
    end
    local opts = { d = 2, x_extent = 1, radial = 1, frequencies = 67, statistics = "fermion" }
    local loop = rille.thermal.integrator(f, opts)
    local nodes, weights = rille.thermal.rule { T = 0.3, frequencies = 67, statistics = "fermion" }
    local k = rille.array { { 1e-70 }, { 1e-25 }, { 1e-9 }, { 1 }, { 1e25 }, { 1e50 } }
    for _, case in ipairs { { 3, 1 }, { -7, 1e200 }, { 1e150, 1e-200 }, { math.huge, 1 } } do
      local p = { heavy = case[1], factor = case[2] }
      local sum = 2 * (weights * f(0.5, nodes, 1, p)):sum() / math.pi
      p.k, p.T = k[{ { 2, 5 } }], 0.3 * k[{ { 2, 5 } }]
      if case[2] == 1 then p.k, p.T = k, 0.3 * k end
      expect.relative(sum, loop(p), 1e-14)
    end
    local values, info = loop { k = 1, T = 0.3, heavy = { 3, 0 / 0 }, factor = 1, quiet = true }
    expect.equal({ false, true }, values:isnan())
    assert.equal("not finite", info.reason)
  end)

  it("refuses a complex divisor whose square would overflow", function()
    local function mode(_, q0, _, p) return 2 * p.E / ((q0 + rille.i) ^ 2 + p.E ^ 2) end
    local loop <close> = rille.thermal.integrator(mode, { d = 2, x_extent = 1 })
    expect.relative(1 / math.pi, loop { k = 1, T = 0, E = 1e15 }, 1e-10)
    expect.failure("a complex divisor is above", loop, { k = 1, T = 0, E = 1e100 })
  end)

  for dtype, xs in pairs(ends) do
    it("divides the largest and the least numbers of " .. dtype, function()
      for _, sign in ipairs { 1, -1 } do
        expect_factor(sign, dtype, xs, function(x)
          local size = rille.exp(x)
          return size / rille.copysign(size, sign)
        end)
      end
    end)

    it("takes their roots in " .. dtype, function()
      expect_factor(1, dtype, xs, function(x) return x:exp():sqrt() / rille.exp(x / 2) end)
    end)

    it("divides by infinity and by zero in " .. dtype, function()
      expect_factor(1, dtype, { 1000, 1e30 }, function(x) return 1 + 1 / rille.exp(x) end)
      expect_factor(1, dtype, { -1000 }, function(x) return 1 + 1 / (1 / rille.exp(x)) end)
    end)

    it("divides by complex values whose squares are beyond " .. dtype, function()
      local inner = dtype == "float32" and { 87, 50, 0, -50, -87 } or { 708, 400, 0, -400, -708 }
      local function turned(x) return rille.exp(x + 0.5 * rille.i) end
      expect_factor(
        math.cos(0.5),
        dtype,
        inner,
        function(x) return rille.real(x:exp() / turned(x)) end
      )
      expect_factor(
        0.5,
        dtype,
        inner,
        function(x) return rille.real(x:exp() * (1 / (x:exp() + rille.i * x:exp()))) end
      )
    end)
  end

  it("keeps the digits of a tiny sum of fractions whose denominators are small", function()
    local function fractions(q, q0, k, p)
      local function term(n) return n / (q0 ^ 2 + q ^ 2 + n * k ^ 2) end
      return p.c * (term(1) + term(2) + term(3))
    end
    local opts = { d = 2, x_extent = 1, radial = 16, frequencies = 16 }
    local loop <close> = rille.thermal.integrator(fractions, opts)
    local c = rille.array { 1e-200, 1e-260, 1e-270, 1e-280, 1e-300 }
    local one = loop { k = 1e-12, T = 1e-13, c = 1 }
    expect.relative(one * c, loop { k = 1e-12, T = 1e-13, c = c }, 1e-13)
  end)
end)
