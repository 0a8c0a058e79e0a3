-- The delta functions of derivatives: each is summed, or the derivative is refused.
local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local thermal, pi, relative = rille.thermal, math.pi, expect.relative

--- An integrator of a function of space alone. At T = 0 the frequencies give a factor of 1.
local function spatial(f, opts)
  return thermal.integrator(function(q, q0, k, p) return 2 / (q0 ^ 2 + 1) * f(q, p, k) end, opts)
end

local function below(q, a) return rille.where(rille.lt(q, a), 1, 0) end

local function density(q, q0, _, p)
  local w = q0 + rille.i * p.mu
  return 2 * rille.i * w / (w ^ 2 + q ^ 2)
end

on_each_device("a derivative of an integral", function()
  it("follows several steps, each with its own parameter", function()
    local loop = spatial(
      function(q, p) return below(q, p.a) * (1 + 3 * below(q, p.a * p.b)) * q end,
      { d = 2 }
    )
    local a, b = 0.7, rille.array { 0.01, 0.5, 0.9999 }
    local _, slopes, curvatures, info = loop:hessian(
      { k = 1, T = 0, a = a, b = b },
      { "a", "b", "k" }
    )
    assert.is_true(info.converged)
    expect.near(
      { a * (1 + 3 * b ^ 2), 3 * a ^ 2 * b, 0 * b },
      { pi * slopes.a, pi * slopes.b, slopes.k },
      1e-9
    )
    expect.near(
      { 1 + 3 * b ^ 2, 6 * a * b, 0 * b },
      { pi * curvatures.a.a, pi * curvatures.a.b, curvatures.b.k },
      1e-6
    )
  end)

  it("has the term of a cutoff that moves with k, beside a step that does not", function()
    for _, opts in ipairs {
      {},
      { radial = 48, frequencies = 64, breaks = function() return 0.3 end },
    } do
      opts.d, opts.x_extent = 2, 4
      local loop = spatial(function(q) return q * (1 + below(q, 0.3)) end, opts)
      local _, slopes, curvatures = loop:hessian({ k = 0.5, T = 0 }, "k")
      expect.near({ 2, 4 }, { pi * slopes.k, pi * curvatures.k.k }, 1e-9)
    end
  end)

  it("follows stairs, tables, and a step whose place has a kink", function()
    local places, values = rille.array { 0, 1, 2 }, rille.array { 1, 3, 0 }
    local flat = thermal.regulator "flat"
    for area, f in pairs {
      [3] = function(q, p) return rille.maximum(2 - rille.floor(q / p.a), 0) end,
      [3.5] = function(q, p) return rille.interp(q / p.a, places, values) end,
      [1] = function(q, p) return rille.imag(rille.log(q - p.a + 0 * rille.i)) / pi end,
      [2] = function(q, p)
        local square = q ^ 2 + flat(q ^ 2, 0.2)
        return (1 - thermal.tanh(square - 4 * p.a ^ 2, 0)) / 2
      end,
    } do
      local value, slopes, curvatures =
        spatial(f, { d = 2, x_extent = 1 }):hessian({ k = 1, T = 0, a = 0.3 }, "a")
      expect.near({ 0.3 * area, area, 0 }, { pi * value, pi * slopes.a, curvatures.a.a }, 1e-9)
    end
  end)

  it("follows a step however it is written", function()
    for place, step in ipairs {
      function(x) return rille.arctan2(0, x) / pi end,
      function(x) return rille.angle(rille.complex(x, 0)) / pi end,
      function(x) return rille.imag(rille.log(rille.complex(x, 0))) / pi end,
      function(x) return rille.where(rille.isnan(rille.sqrt(x)), 1, 0) end,
      function(x, zero) return (1 - x / rille.sqrt(x ^ 2 + zero ^ 2)) / 2 end,
      function(x, zero) return (1 - rille.tanh(x / zero)) / 2 end,
      function(x, zero) return rille.erfc(x / zero) / 2 end,
      function(x, zero) return 1 / (rille.exp2(x / zero) + 1) end,
      function(x, zero) return 1 / (rille.expm1(x / zero) + 2) end,
    } do
      local loop = spatial(
        function(q, p) return q * step(q - p.a, p.T) end,
        { d = 2, x_extent = 1 }
      )
      local _, slopes, info = loop:gradient({ k = 1, T = 0, a = 0.3 }, "a")
      expect.near({ 0.3, true }, { pi * slopes.a, info.converged }, 1e-9, "form " .. place)
    end
    local _, slopes = spatial(function(q, p) return below(q, p.a) end, { d = 2 }):gradient(
      { k = 1, T = 0, a = 1e-20 },
      "a"
    )
    relative(1 / pi, slopes.a, 1e-10)
  end)

  it("is finite where a thermal weight overflows", function()
    local loop = spatial(function(q, p) return q ^ 3 / rille.expm1(q / p.t) end, { d = 2 })
    local t = rille.logspace(-6, 0, 13)
    local _, slopes, curvatures = loop:hessian({ k = 1, T = 0, t = t }, "t")
    relative(4 * pi ^ 3 / 15 * t ^ 3, slopes.t, 1e-10)
    relative(12 * pi ^ 3 / 15 * t ^ 2, curvatures.t.t, 1e-9)
  end)

  it("takes a table of a shifted momentum to first order", function()
    local places, values = rille.array { 0, 0.25, 9 }, rille.array { 0.25, 0, 0 }
    local function dressing(q, p)
      return rille.interp((q ^ 2 + 0.04 + 0.4 * q * p.cos_theta) / p.a ^ 2, places, values)
    end
    local _, slopes = spatial(dressing, { angles = 1 }):gradient({ k = 1, T = 0, a = 1 }, "a")
    relative(0.5 ^ 5 / (5 * pi ^ 2), slopes.a, 1e-10)
  end)

  it("is singular where two edges meet that move apart", function()
    local function fillings(q, p)
      return 4 - thermal.tanh(q - p.a, p.t) - 3 * thermal.tanh(q - p.b, p.t)
    end
    local at = { k = 1, T = 0, a = 0.3, b = { 0.3, 0.3, 0.4 }, t = { 0, 1e-4, 0 } }
    local _, slopes, info = spatial(fillings, { d = 2 }):gradient(at, "a")
    assert.equal("singular", info.reason)
    expect.equal({ false, true, true }, info:met())
    relative(2 / pi, slopes.a[{ { 2, 3 } }], 1e-10)
  end)

  it("refuses a step that depends on an angle, and takes a kink there to first order", function()
    local flat = thermal.regulator "flat"
    local function shifted(q, p) return q ^ 2 + 0.04 + 0.4 * q * p.cos_theta end
    local at = { k = 1, T = 0, a = 0.5 }
    local step = spatial(function(q, p) return below(shifted(q, p), p.a ^ 2) end, { angles = 1 })
    expect.failure("by 'a' has a delta function", step.gradient, step, at, "a")
    local kink = spatial(function(q, p) return (flat(shifted(q, p), p.a)) end, { angles = 1 })
    relative(0.5 ^ 4 / (3 * pi ^ 2), select(2, kink:gradient(at, "a")).a, 1e-10)
    expect.failure("by 'a' has a delta function", kink.hessian, kink, at, "a")
  end)

  it("takes a soft edge in an angle only while it has a width", function()
    local function cap(_, p) return thermal.tanh(p.cos_theta - p.c, p.t) end
    local loop = spatial(cap, { angles = 1, x_extent = 1, tolerance = 1e-6 })
    local _, slopes, info = loop:gradient({ k = 1, T = 0, c = 0.2, t = { 1e-3, 0 } }, "c")
    expect.equal({ true, false }, info:met())
    relative(-1 / (6 * pi ^ 2), slopes.c[1], 1e-6)
  end)

  it("by T is right at a low T, and says when rounding hides it", function()
    local loop = thermal.integrator(density, { statistics = "fermion" })
    local _, _, curvatures, info = loop:hessian({ k = 1, T = { 1e-3, 1e-9 }, mu = 0.3 }, "T")
    relative(0.1, curvatures.T.T[1], 1e-8)
    assert.equal("inaccurate", info.reason)
    expect.equal({ true, false }, info:met())
  end)

  it("by T at T = 0 is 0 where it has no term from a Fermi surface or a massless mode", function()
    local function mode(q, q0, _, p) return 1 / ((q0 + rille.i * p.mu) ^ 2 + q ^ 2 + p.m2) end
    local loop = thermal.integrator(mode, { statistics = "fermion", x_extent = 1 })
    local at = { k = 1, T = 0, mu = { 0.3, 0.5, 0 }, m2 = { 0.25, 0.01, 0 } }
    local _, slopes, first = loop:gradient(at, "T")
    local _, _, curvatures, second = loop:hessian(at, "T")
    expect.equal({ { true, true, false }, { true, false, false } }, { first:met(), second:met() })
    expect.equal({ 0, 0, 0 }, { slopes.T[1], slopes.T[2], curvatures.T.T[1] })
    local filled = spatial(function(q, p) return 1 - thermal.tanh(q - 0.3, p.T) end)
    assert.equal("singular", select(4, filled:hessian({ k = 1, T = 0 }, "T")).reason)
  end)
end)
