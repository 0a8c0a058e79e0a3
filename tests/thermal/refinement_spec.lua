local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local thermal, pi, relative = rille.thermal, math.pi, expect.relative

on_each_device("the adaptive rule", function()
  it("finds a peak at a large external frequency", function()
    local function bubble(_, q0, _, p) return 1 / ((q0 ^ 2 + 1) * ((q0 + p.p0) ^ 2 + 1)) end
    local temperature = rille.array { 1e-3, 0.02, 1 }
    local p0 = 2
      * pi
      * temperature
      * (rille.array { { 20 }, { 3000 } } / (2 * pi * temperature)):round()
    local values, info = thermal.integrator(bubble, { d = 2 }) { k = 1, T = temperature, p0 = p0 }
    assert.is_true(info.converged)
    relative(1 / (0.5 / temperature):tanh() / (p0 ^ 2 + 4) / pi, values, 1e-10)
  end)

  it("resolves a Fermi surface at T = 0, and owns up to its delta function", function()
    local function quark(q, q0, _, p) return 1 / ((q0 + rille.i * p.mu) ^ 2 + q ^ 2) end
    local mu = 0.05 + 0.9 * rille.random.uniform(12)
    local function surface(_, p) return p.mu, 7, 0 / 0 end
    local nodes = {}
    for k, opts in ipairs { {}, { breaks = surface } } do
      opts.statistics = "fermion"
      local values, info = thermal.integrator(quark, opts) { k = 1, T = 0, mu = mu }
      assert.is_true(info.converged)
      relative((1 - mu ^ 2) / (8 * pi ^ 2), values, 3e-10)
      nodes[k] = info.nodes:sum()
    end
    assert.is_true(nodes[2] < nodes[1] / 5)
    local loop = thermal.integrator(quark, { statistics = "fermion" })
    assert.equal("singular", select(3, loop:gradient({ k = 1, T = 0, mu = 0.3 }, "mu")).reason)
    relative(
      -0.6 / (8 * pi ^ 2),
      select(2, loop:gradient({ k = 1, T = 1e-6, mu = 0.3 }, "mu")).mu,
      1e-7
    )
  end)

  it("says so when it cannot meet the tolerance", function()
    for _, case in ipairs {
      { function(_, q0) return 1 / (q0 ^ 2 + 1) ^ 0.5 end, {} },
      { function(q, q0) return 1 / q / (q0 ^ 2 + 1) end, { d = 2 } },
      { function(q, q0) return rille.sin(1e4 * q) / (q0 ^ 2 + 1) end, { max_nodes = 1e4 } },
    } do
      local _, info = thermal.integrator(table.unpack(case)) { k = 1, T = 0.1 }
      assert.same({ false, "iteration limit" }, { info.converged, info.reason })
      assert.is_true(info.error > 1e-10 * info.absolute)
    end
  end)

  it("sees a Fermi surface that lies at a break", function()
    local function quark(q, q0, _, p) return 1 / ((q0 + rille.i * p.mu) ^ 2 + q ^ 2) end
    local loop =
      thermal.integrator(quark, { statistics = "fermion", breaks = function(_, p) return p.mu end })
    assert.equal("singular", select(3, loop:gradient({ k = 1, T = 0, mu = 0.5 }, "mu")).reason)
    local _, slopes = loop:gradient({ k = 1, T = { 1e-8, 1e-7, 1e-5 }, mu = 0.5 }, "mu")
    relative(-1 / (8 * pi ^ 2), slopes.mu, 1e-5)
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
    for d, reason in pairs { [2.25] = "converged", [3.5] = "iteration limit", [4] = "iteration limit" } do
      local loop = thermal.integrator(squared, { d = d, x_extent = math.huge })
      local value, info = loop { k = 1, T = 0 }
      assert.equal(reason, info.reason)
      if gammas[d] then relative(gammas[d] / (4 * pi) ^ (d / 2), value, 1e-6) end
    end
  end)

  it("does not take a step near the equator for converged", function()
    local function half(_, q0, _, p)
      return rille.where(rille.lt(p.cos_theta, 0.02), 1, 0) / (q0 ^ 2 + 1)
    end
    local _, info = thermal.integrator(half, { angles = 1 }) { k = 1, T = 1 }
    assert.equal("iteration limit", info.reason)
  end)

  it("refuses a derivative that moves the flat regulator's edge", function()
    local flat = thermal.regulator "flat"
    local function covariant(q, q0, k) return (select(2, flat(q ^ 2 + q0 ^ 2, k))) end
    local function shifted(q, q0, k, p)
      return select(2, flat(q ^ 2, k)) * flat(q ^ 2 + p.shift, k) * 2 / (q0 ^ 2 + 1)
    end
    local at = { k = 1, T = 0, shift = 0.19 }
    local first, second = thermal.integrator(covariant), thermal.integrator(shifted, { d = 2 })
    expect.failure("edge moves with 'k'", first.gradient, first, at, "k")
    expect.failure("edge moves with 'T'", first.gradient, first, at, "T")
    expect.failure("edge moves with 'shift'", second.hessian, second, at, "shift")
    relative(-2 * 0.9 / pi, select(2, second:gradient(at, "shift")).shift, 1e-9)
  end)

  it("keeps a complex divisor in single precision's range", function()
    local function squared(_, q0, _, p)
      return p.E ^ 3 / ((q0 + rille.i * p.mu) ^ 2 + p.E ^ 2) ^ 2
    end
    local energy = rille.array { 1e-6, 1, 1e5 }
    local loop = thermal.integrator(squared, { d = 2, dtype = "float32" })
    relative(energy / (4 * pi), loop { k = energy, T = 0, E = energy, mu = energy / 5 }, 1e-4)
  end)
end)
