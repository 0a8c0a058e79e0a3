local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"
local warnings = require "support.warnings"

local thermal, pi, relative = rille.thermal, math.pi, expect.relative

on_each_device("the adaptive rule", function()
  it("finds a peak at a large external frequency", function()
    local function bubble(_, q0, _, p) return 1 / ((q0 ^ 2 + 1) * ((q0 + p.p0) ^ 2 + 1)) end
    local temperature = rille.array { 1e-3, 0.02, 1 }
    local p0 = 2
      * pi
      * temperature
      * (rille.array { { 20 }, { 3000 } } / (2 * pi * temperature)):round()
    local values, info =
      thermal.integrator(bubble, { d = 2, x_extent = 1 }) { k = 1, T = temperature, p0 = p0 }
    assert.is_true(info.converged)
    relative(1 / (0.5 / temperature):tanh() / (p0 ^ 2 + 4) / pi, values, 1e-10)
  end)

  it("does not find a regulator's panels anew for each part of the frequencies", function()
    local function f(q, q0) return rille.exp(-q ^ 8) * q ^ 7 / (q0 ^ 2 + 1) end
    local loop = thermal.integrator(f, { d = 2, x_extent = 4 })
    local value, info = loop { k = 1, T = 0.1 }
    expect.near(1 / rille.tanh(5) / (16 * pi), value, info.error)
    assert.is_true(info.nodes < 12000) -- else it takes 18784
  end)

  it("has the delta function of a Fermi surface at every T, and at a break too", function()
    local function quark(q, q0, _, p) return 1 / ((q0 + rille.i * p.mu) ^ 2 + q ^ 2) end
    local mu = 0.05 + 0.9 * rille.random.uniform(6)
    local function surface(_, p) return p.mu, 7, 0 / 0 end
    for _, opts in ipairs { {}, { breaks = surface } } do
      opts.statistics, opts.x_extent = "fermion", 1
      local at = { k = 1, T = { { 0 }, { 1e-200 }, { 1e-8 } }, mu = mu }
      local values, slopes, info = thermal.integrator(quark, opts):gradient(at, "mu")
      assert.is_true(info.converged)
      relative((1 - mu ^ 2) / (8 * pi ^ 2), values, 3e-10)
      relative(-mu / (4 * pi ^ 2), slopes.mu, 1e-9)
    end
  end)

  it("says so once when it cannot meet the tolerance, unless it is to be quiet", function()
    for _, case in ipairs {
      { function(_, q0) return 1 / (q0 ^ 2 + 1) ^ 0.5 end, {}, "stagnation" },
      { function(_, q0) return 1 / (q0 ^ 2 + 1) ^ 0.5 end, { dtype = "float32" }, "stagnation" },
      { function(q, q0) return 1 / q / (q0 ^ 2 + 1) end, { d = 2 }, "stagnation" },
      {
        function(q, q0) return rille.sin(1e4 * q) / (q0 ^ 2 + 1) end,
        { max_nodes = 1e4 },
        "iteration limit",
      },
    } do
      case[2].x_extent = 1
      local loop, info = thermal.integrator(case[1], case[2]), nil
      local heard = warnings(function()
        _, info = loop { k = 1, T = { 0.1, 0.2 } }
      end)
      assert.same({ false, case[3] }, { info.converged, info.reason })
      assert.is_true(rille.gt(info.error, 1e-10 * info.absolute):all() and info.seconds > 0)
      assert.matches(
        "^[^\n]*refinement_spec.lua:%d+: the integral did not converge %(" .. case[3] .. "[^\n]*$",
        heard
      )
      assert.equal("", warnings(function() loop { k = 1, T = 0.1, quiet = true } end))
      case[2].quiet = true
      assert.equal(
        "",
        warnings(
          function() thermal.integrator(case[1], case[2]):request({ k = 1, T = 0.1 }):get() end
        )
      )
    end
  end)

  it("follows an integrand until it dies out, but keeps to a cutoff", function()
    local function falling(q, q0) return rille.exp(-q / 50) * 2 / (q0 ^ 2 + 1) end
    for _, opts in ipairs { {}, { radial = 32 }, { radial = 32, frequencies = 64 } } do
      opts.d = 2
      relative(50 / pi, thermal.integrator(falling, opts) { k = 1, T = 0 }, 1e-10)
      opts.x_extent = 1
      relative(
        -50 * rille.expm1(-0.02) / pi,
        thermal.integrator(falling, opts) { k = 1, T = 0 },
        1e-10
      )
    end
    local function overflowing(q, q0)
      return rille.exp(40 * q) / (rille.exp(40 * q) + 1) ^ 2 * 2 / (q0 ^ 2 + 1)
    end
    relative(1 / (80 * pi), thermal.integrator(overflowing, { d = 2 }) { k = 1, T = 0 }, 1e-10)
  end)

  it("names an integrand that does not die out, and gives its part up to k", function()
    local value, info = thermal.integrator(function(_, q0) return 2 / (q0 ^ 2 + 1) end, { d = 2 }) {
      k = 3,
      T = 0,
    }
    assert.same({ "diverged", math.huge }, { info.reason, info.error })
    assert.matches("x_extent", info.message)
    relative(3 / pi, value, 1e-10)
    local function faint(q, q0) return (rille.exp(-q ^ 2) + 1e-9 / (1 + q)) / (q0 ^ 2 + 1) end
    assert.equal(
      "diverged",
      select(2, thermal.integrator(faint, { d = 2 }) { k = 1, T = 0 }).reason
    )
    local function ending(q, q0, k) return rille.sqrt(k - q) / (q0 ^ 2 + 1) end
    expect.failure("give x_extent", thermal.integrator(ending), { k = 1, T = 0 })
    expect.failure(
      "needs a finite x_extent",
      thermal.integrator(faint, { rule = "finite" }),
      { k = 1, T = 0 }
    )
  end)

  it("refines each axis that is not fixed", function()
    local function f(q, q0, _, p)
      local heavy = 2e4 / (q0 ^ 2 + 1e8)
      return heavy * rille.lt(q, 0.3):astype "float64" * rille.gt(p.cos_theta, 0.9):astype "float64"
    end
    local whole = 0.05 * 0.3 ^ 3 / (6 * pi ^ 2)
    for _, opts in ipairs {
      { radial = 4, breaks = { 0.09 } },
      { rule = "wide", window = { 1, 1e5 } },
      { phi_nodes = 1 },
    } do
      opts.angles, opts.x_extent = 2, 1
      local value, info = thermal.integrator(f, opts) { k = 1, T = 1 }
      relative(whole, value, 1e-10)
      assert.same({ "fixed rule" }, { info.reason, info.error })
    end
  end)

  it("takes k far from every other scale, or refuses it at once", function()
    local loop = thermal.integrator(
      function(_, q0) return 2 / (q0 ^ 2 + 1) end,
      { d = 2, x_extent = 1 }
    )
    local k = rille.array { 1e-70, 1e-12, 1e12, 1e20 }
    relative(k / pi / rille.tanh(0.5), loop { k = k, T = 1 }, 1e-10)
    for _, beyond in ipairs { 1e-320, 1e-100, 1e300, math.huge } do
      expect.failure("k must be from", loop, { k = beyond, T = 1 })
    end
    local _, info = loop { k = { 1e-70, 1e70 }, T = 0 }
    expect.equal({ { false, false }, { math.huge, math.huge } }, { info:met(), info.error })
  end)

  it("finds each window that a step or a kink closes", function()
    local function shell(q, q0, k)
      return pi * q * rille.maximum(k ^ 2 - q0 ^ 2 - (q ^ 2 - 1) ^ 2, 0)
    end
    local function ball(q, q0, k) return rille.maximum(k ^ 2 - q ^ 2 - (q0 + 3) ^ 2, 0) end
    local function shifted(q, q0, k, p)
      return rille.maximum(k ^ 2 - q ^ 2 - 9 - 6 * q * p.cos_theta, 0) / (q0 ^ 2 + 1)
    end
    local function disc(q, q0, k)
      return 2 * pi * rille.lt((q - 0.37) ^ 2 + q0 ^ 2, k ^ 2):astype "float64"
    end
    local function comb(q, q0)
      return 2 * pi * rille.gt(rille.sin(40 * q), 0.999):astype "float64" / (q0 ^ 2 + 1)
    end
    for place, case in ipairs {
      { shell, { d = 2 }, 0.1 ^ 4 / 8 },
      { ball, {}, 0.1 ^ 6 / (96 * pi ^ 2) },
      { shifted, { angles = 1 }, 0.1 ^ 5 / (30 * pi ^ 2) },
      { disc, { d = 2 }, 0.1 ^ 2 },
      { comb, { d = 2, x_extent = 100 }, 7 * math.acos(0.999) / 20 },
    } do
      local value, info = thermal.integrator(case[1], case[2]) { k = 0.1, T = 0 }
      assert.is_true(info.converged and math.abs(value - case[3]) <= info.error, "case " .. place)
    end
  end)

  it("refuses to pick a mode by eq, unless that is the zero mode", function()
    local function picking(test)
      return thermal.integrator(
        function(_, q0, _, p) return rille.where(test(q0, p.T), pi, 0) end,
        { d = 2, x_extent = 1 }
      )
    end
    local at = { k = 1, T = 0.125 }
    expect.failure(
      "pick a mode with",
      picking(function(q0, T) return rille.eq(q0 + 128 * pi * T, 0) end),
      at
    )
    relative(0.125, picking(function(q0) return rille.eq(q0, 0) end)(at), 1e-12)
    relative(
      0.125,
      picking(function(q0, T) return rille.eq(rille.round(q0 / (2 * pi * T)), 512) end)(at),
      1e-12
    )
  end)

  it("finds a far bump, and refuses a peak that is as narrow as rounding", function()
    local function bump(q, q0)
      return 2 / (q0 ^ 2 + 1) * (rille.exp(-q ^ 2) + rille.exp(-1e6 / q - q / 1e6))
    end
    local bessel_k1_of_2 = 0.13986588181652243
    relative(
      (pi ^ 0.5 / 2 + 2e6 * bessel_k1_of_2) / pi,
      thermal.integrator(bump, { d = 2 }) { k = 1, T = 0 },
      1e-11
    )
    local function spike(q, q0, _, p)
      return (1 - thermal.tanh(q - 0.3, p.t) ^ 2) / (2 * p.t) / (q0 ^ 2 + 1)
    end
    local values, info = thermal.integrator(spike, { d = 2 }) { k = 1, T = 0, t = { 1e-5, 1e-18 } }
    relative(1 / pi, values[1], 1e-10)
    expect.equal({ true, false }, info:met())
  end)

  it("sees a narrow peak, however wide the window or the range", function()
    local function blob(q, q0, _, p) return rille.exp(-(q ^ 2 + (q0 + p.p0) ^ 2) ^ 2) end
    for _, case in ipairs {
      { { x_extent = 9, window = { 0.1, 1e5 } }, 0 },
      { { x_extent = 1e12 }, 0 },
      { { x_extent = 9 }, { 20, 30, 50, 100 } },
    } do
      local values = thermal.integrator(blob, case[1]) { k = 1, T = 0, p0 = case[2] }
      relative(1 / (32 * pi ^ 2), values, 1e-10)
    end
  end)

  it("takes slow powers at either end for what they are", function()
    local function squared(q, q0) return 1 / (q0 ^ 2 + q ^ 2 + 1) ^ 2 end
    local gammas = { [2.25] = 1.0896523574228969, [3.5] = 3.6256099082219083 } -- of 2 - d / 2
    for d, reason in pairs { [2.25] = "converged", [3.5] = "converged", [4] = "diverged" } do
      local loop = thermal.integrator(squared, { d = d, x_extent = math.huge })
      local value, info = loop { k = 1, T = 0 }
      assert.equal(reason, info.reason)
      if gammas[d] then relative(gammas[d] / (4 * pi) ^ (d / 2), value, 1e-10) end
    end
  end)

  it("keeps a complex divisor in single precision's range", function()
    local function squared(_, q0, _, p)
      local divisor = (q0 + rille.i * p.mu) ^ 2 + p.E ^ 2
      return p.E ^ 3 / divisor ^ 2
    end
    local energy = rille.array { 1e-6, 1, 1e5 }
    local loop = thermal.integrator(squared, { d = 2, x_extent = 1, dtype = "float32" })
    relative(energy / (4 * pi), loop { k = energy, T = 0, E = energy, mu = energy / 5 }, 1e-4)
  end)
end)
