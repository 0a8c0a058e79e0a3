local expect = require "support.expect"
local on_each_device = require "support.devices"
local options = require "rille.options"
local rille = require "rille"
local warnings = require "support.warnings"

local thermal = rille.thermal

local function quartic(sigma, p) return p.m2 * sigma ^ 2 / 2 + sigma ^ 4 / 4 end

local function flow(opts)
  local usual = {
    flux = function() return 0 end,
    initial = quartic,
    from = 3,
    to = 2,
    range = 2,
    quiet = true,
    parameters = { m2 = -1 },
  }
  return thermal.flow(options.merge(usual, opts))
end

on_each_device("a flow", function()
  it("passes over no peak or window in k, however narrow", function()
    for area, shape in pairs {
      [math.sqrt(math.pi)] = function(x) return rille.exp(-x ^ 2) end,
      [2] = function(x) return rille.where(rille.lt(rille.abs(x), 1), 1, 0) end,
    } do
      local flows, info = thermal.flow {
        flux = function(k, sigma, _, _, p)
          return shape((k - 0.7) / p.w) / (area * p.w) * sigma ^ 2 / 2
        end,
        initial = function(sigma) return sigma ^ 4 / 4 end,
        from = 1,
        to = 0.1,
        range = 2,
        cells = 100,
        parameters = { w = { 1e-2, 1e-4, 1e-6 } },
      }
      assert.is_true(
        info.converged and rille.le(rille.abs(flows.sigma - 1), info.errors.sigma):all()
      )
    end
  end)

  it("follows a flux that has a closed solution", function()
    -- With dU/dk = -(a m_sigma^2 + b m_pi^2), m^2 grows by 6 a + 2 b for each unit of k.
    local function diffusion(_, _, pion, sigma, p) return -p.a * sigma - p.b * pion end
    local a, b = rille.array { 0, 0.01, 0.02 }, rille.array { { 0 }, { 0.01 } }
    local flows, info =
      flow { flux = diffusion, parameters = { m2 = -1, a = a, b = b }, range = 3, cells = 500 }
    local mass = -1 + 6 * a + 2 * b
    assert.same({ true, { 2, 3, 501 } }, { info.converged, flows.u.shape })
    expect.near((-mass):sqrt(), flows.sigma, 1e-5)
    expect.near((-2 * mass):sqrt(), flows.m_sigma, 1e-4)
    expect.near(
      quartic(flows.field[{ { 1, 200 } }], { m2 = mass[{ 2, 3 }] }),
      flows.potential[{ 2, 3, { 1, 200 } }],
      1e-5
    )
  end)

  it("meets its tolerance on a nonlinear flux, with any number of cells", function()
    -- For U = m sigma^2 / 2 this gives dm/dk = k m^2.
    local function riccati(k, field, pion) return k * (field * pion) ^ 2 / 2 end
    for _, cells in ipairs { 31, 32, 100, 1023 } do
      local result = flow {
        flux = riccati,
        initial = function(s) return s ^ 2 / 2 end,
        source = 0.1,
        cells = cells,
        tolerance = 1e-6,
      }
      expect.near(0.1 * (1 + (9 - 4) / 2), result.sigma, 1e-5)
      expect.near({ 3.5 ^ -0.5, 3.5 ^ -0.5 }, { result.m_pi, result.m_sigma }, 1e-5)
    end
  end)

  it("takes the global minimum, or none", function()
    local function wells(s, p) return s ^ 2 * (s ^ 2 - 1) ^ 2 + p.tilt * s ^ 2 end
    local flows =
      flow { initial = wells, parameters = { tilt = { 1e-4, -1e-4 } }, from = 9, to = 9 }
    expect.near({ 0, 1 }, flows.sigma, 1e-4)
    expect.near({ 2 ^ 0.5, 0 }, flows.m_pi, 1e-3)
    local result, info = flow { range = 0.5 }
    assert.is_true(info.reason == "no minimum" and result.sigma ~= result.sigma)
  end)

  it("stops an item where k^2 + m^2 reaches 0, and spoils no other", function()
    local function faint(k, _, pion) return 1e-30 / (k ^ 2 + pion) end
    local flows, info = flow { flux = faint, parameters = { m2 = { -1, -6.25 } }, range = 4 }
    expect.equal({ true, false }, info:met())
    expect.near({ 1, rille.nan }, flows.sigma, 1e-6)
    assert.matches("item %[2%]: at k = 2%.4999", info.message)
    assert.equal("iteration limit", select(2, flow { max_steps = 2 }).reason)
    expect.failure("to must be positive", flow, { to = 0 })
    expect.failure("from >= to > 0", flow, { to = 100 })
    expect.failure("cells must be", flow, { cells = 2000 })
    expect.failure("the parameter 'm2' is missing", flow, { parameters = {} })
    expect.failure("must be real", flow, { flux = function(k) return rille.i * k end })
    expect.failure("T must be 0 or more", thermal.quark_meson, { T = -0.1 })
    expect.failure("cannot start", flow, { parameters = { m2 = 0 / 0 } })
    info = select(2, thermal.quark_meson { T = { 0.3, -1, 0 / 0 }, cells = 30, quiet = true })
    expect.equal({ true, false, false }, info:met())
  end)

  it("finds the flux's own poles, and no others", function()
    expect.near(2.5, flow({ parameters = { m2 = -6.25 }, range = 4 }).sigma, 1e-6)
    for _, power in ipairs { 0.5, 1, 2 } do
      local function scaled(k, _, _, sigma, p) return 1e-30 / (p.Z * k ^ 2 + sigma) ^ power end
      local flows, info =
        flow { flux = scaled, parameters = { m2 = -5, Z = { 2, 0.8 } }, range = 4 }
      assert.equal("singular", info.reason)
      expect.near({ 5 ^ 0.5, rille.nan }, flows.sigma, 1e-6)
      expect.near({ 2, 2.5 }, flows.k, 1e-2)
    end
  end)

  it("refuses a potential or a flux that is not even", function()
    local function cubic(s) return s ^ 2 / 20 - s ^ 3 / 2 + s ^ 4 / 4 end
    expect.failure("potential is not even", flow, { initial = cubic })
    local function quintic(s) return s ^ 4 + 1e-6 * s ^ 5 end
    expect.failure("potential is not even", flow, { initial = quintic })
    local function late(k, s) return s ^ 2 + rille.where(rille.lt(k, 2.5), s ^ 3, 0) end
    expect.failure("flux is not even", flow, { flux = late })
    local radial = flow { initial = function(s) return cubic(rille.abs(s)) end }
    expect.near((1.5 + 1.85 ^ 0.5) / 2, radial.sigma, 1e-6)
    -- These are even, though not by their form.
    local function wells(s) return (s - 1) ^ 2 * (s + 1) ^ 2 end
    local result, info = flow { initial = wells, flux = function(_, s) return -wells(s) end }
    assert.is_true(info.converged)
    expect.near({ 1, 4 }, { result.sigma, result.m_sigma }, 1e-4)
  end)

  it("takes the same steps in any units", function()
    local unit = rille.array { 2 ^ -20, 1, 2 ^ 20 }
    local flows = thermal.o_n {
      m2 = -0.2 * unit ^ 2,
      lambda = 8,
      T = 0.2 * unit,
      from = unit,
      to = unit / 16,
      range = unit / 2,
    }
    expect.relative(flows.m_sigma[2], flows.m_sigma / unit, 1e-9)
    expect.relative(flows.steps[2], flows.steps, 0)
  end)

  it("is not pulled by a near edge, and widens a range of its own choosing", function()
    local near, info = thermal.quark_meson { range = 0.1 }
    assert.is_true(info.converged and math.abs(near.sigma - 0.093378) <= info.errors.sigma)
    expect.near(0.1, near.field[-1], 1e-15)
    local m2 = rille.array { -0.01, -0.81 }
    local flows = thermal.o_n { m2 = m2, lambda = 1, to = 1 }
    expect.near({ 0.1, 0.9 }, flows.sigma, 1e-6)
    expect.near(flows.field * (m2:reshape { 2, 1 } + flows.field ^ 2), flows.u, 1e-5)
    expect.near({ 0.5, 1 }, flows.field[{ {}, -1 }], 1e-15)
  end)

  it("follows a potential that has turned convex", function()
    local frozen, info = thermal.quark_meson { to = 0.001 }
    assert.is_true(info.converged and math.abs(frozen.sigma - 0.093378) <= info.error)
    expect.relative(-1e-6 * frozen.field[30], frozen.u[30], 1e-6)
  end)

  it("warns once, of what it cannot tell or reach", function()
    local function wells(s, p) return s ^ 2 * (s ^ 2 - 1) ^ 2 + p.tilt * s ^ 2 end
    local function reason(opts) return select(2, flow(opts)).reason end
    local heard = warnings(function()
      local _, info = flow { initial = wells, parameters = { tilt = { 0, 0.1, 0 } }, quiet = false }
      expect.equal({ false, true, false }, info:met())
      assert.is_true(info.errors.sigma[1] > 0.99)
    end)
    assert.equal(1, select(2, heard:gsub("flow did not converge %(inaccurate%)", "")))
    local short = { initial = wells, parameters = { tilt = -0.01 }, range = 0.7 }
    assert.equal("no minimum", reason(short))
    -- Beside so large a constant, the part of the flux that depends on the field rounds away.
    assert.equal("inaccurate", reason { flux = function(_, s) return 1e20 + s ^ 2 end })
  end)

  it("meets a narrow peak of the flux, and a kink of the potential", function()
    local function peak(k, s, _, _, p)
      return s ^ 2 / 2 * rille.exp(-((k - p.at) / 0.02) ^ 2) / (0.02 * math.pi ^ 0.5)
    end
    local at = rille.linspace(2, 3, 9)
    local flows = flow { flux = peak, from = 10, to = 1, parameters = { m2 = -1, at = at } }
    expect.relative(2 ^ 0.5, flows.sigma, 1e-3)
    -- O(3) in zero dimensions, where U''(0) is 3 over the mean of sigma^2.
    local function ledge(s)
      local wall = rille.maximum(s ^ 2 - 9, 0) / 2
      return rille.maximum(-s ^ 2 / 2, -2) + wall
    end
    local function loops(k, _, pion, sigma) return 2 * k / (k ^ 2 + pion) + k / (k ^ 2 + sigma) end
    local result = flow { flux = loops, initial = ledge, from = 1e4, to = 1e-5, range = 10 }
    local radius = rille.linspace(0, 12, 12001)
    local weight = radius ^ 2 * rille.exp(-ledge(radius))
    expect.relative(3 * weight:sum() / (weight * radius ^ 2):sum(), result.m_sigma ^ 2, 1e-3)
  end)

  --- Checks one field in zero dimensions against its path integral.
  local function expect_path_integral(action, range)
    local result, info = flow {
      flux = function(k, _, _, mass2) return k / (k ^ 2 + mass2) end,
      initial = action,
      from = 1e6,
      to = 1e-6,
      range = range,
      source = 0.1,
    }
    local s = rille.linspace(-14, 14, 56001)
    local weight = rille.exp(0.1 * s - action(s))
    local mean = (weight * s):sum() / weight:sum()
    local mass = math.sqrt(weight:sum() / (weight * (s - mean) ^ 2):sum())
    assert.is_true(info.converged, info.message)
    assert.is_true(math.abs(result.sigma - mean) <= info.errors.sigma)
    assert.is_true(math.abs(result.m_sigma - mass) <= info.errors.m_sigma)
  end

  local function bump(s, at, width) return rille.exp(-((rille.abs(s) - at) / width) ^ 2) end

  local function window(s, low, high)
    local radius = rille.abs(s)
    return rille.where(rille.gt(radius, low), rille.where(rille.lt(radius, high), 1, 0), 0)
  end

  it("resolves a well that lies between its nodes", function()
    expect_path_integral(function(s) return s ^ 2 / 2 - 3 * bump(s, 2, 0.01) end, 8)
    expect_path_integral(function(s) return s ^ 2 / 2 - window(s, 1.50025, 1.51025) end, 8)
    local function tent(s)
      local x = (rille.abs(s) - 1.013) / 0.005
      return s ^ 2 / 2 - 3 * rille.maximum(rille.minimum(1 + x, 1 - x), 0)
    end
    expect_path_integral(tent, 8)
    local function parabola(s) return s ^ 2 / 2 end
    for _, opts in ipairs {
      { initial = function(s) return parabola(s) - bump(s, 0.71, 1e-4) end },
      { initial = parabola, flux = function(_, s) return bump(s, 0.71, 1e-4) end },
    } do
      local result, info = flow(opts)
      assert.is_true(info.converged)
      expect.near(0.71, result.sigma, 1e-6)
    end
  end)

  it("takes a potential from a table, and sees each entry", function()
    local fields = rille.linspace(0, 4, 4001)
    local values = quartic(fields, { m2 = -1 })
    local function tabulated(s) return rille.interp(rille.abs(s), fields, values) end
    local function heat(_, _, _, mass2) return -0.01 * mass2 end
    local result, info = flow { initial = tabulated, flux = heat, source = 0.06 }
    assert.is_true(info.converged and math.abs(result.sigma - 1) <= info.errors.sigma)
    values[505] = -10
    result, info = flow { initial = tabulated }
    assert.is_false(info.converged) -- the minimum is at a kink, and has no mass
    expect.near(0.504, result.sigma, 1e-3)
  end)

  it("meets a peak of the flux that moves through the field", function()
    -- It passes each field once, and adds sigma^2 there.
    local function sweep(k, s)
      return -s ^ 2 * rille.exp(-((k - 2.2 - s ^ 2 / 1e4) / 1e-4) ^ 2) / (1e-4 * math.pi ^ 0.5)
    end
    local result, info = flow { flux = sweep, parameters = { m2 = -3 }, cells = 64 }
    assert.is_true(info.converged and math.abs(result.sigma - 1) <= info.errors.sigma)
  end)

  it("says so if no grid resolves its ripples", function()
    local function rippled(s) return s ^ 2 / 2 + 1e-3 * rille.cos(1e5 * s) end
    local result, info = flow { initial = rippled }
    assert.is_true(info.reason == "inaccurate" and result.sigma ~= result.sigma)
    assert.matches("ripples", info.message)
  end)

  it("feels a well or a wall far beyond its range", function()
    expect_path_integral(function(s) return s ^ 2 / 2 - 14 * bump(s, 5, 0.4) end, 1.5)
    expect_path_integral(function(s) return s ^ 2 / 2 - 58 * bump(s, 11, 0.1) end, 1)
    expect_path_integral(function(s) return s ^ 2 / 2 + (s / 2) ^ 14 end, 0.2)
    for _, opts in ipairs {
      { initial = function(s) return s ^ 2 / 2 - 2000 * bump(s, 50, 0.01) end },
      { initial = function(s) return s ^ 2 / 2 - 1e-9 * s ^ 6 end },
      { flux = function(_, s) return 3000 * bump(s, 10, 0.01) end },
    } do
      assert.equal("no minimum", select(2, flow(opts)).reason)
    end
  end)

  it("is not driven to a pole by its edge", function()
    for _, range in ipairs { 1, 4 } do
      expect_path_integral(function(s) return s ^ 2 / 2 + rille.log(rille.cosh(3 * s)) end, range)
    end
    expect_path_integral(function(s) return s ^ 2 / 2 + 0.3 * rille.cos(5 * s) end, 8)
  end)

  it("needs no potential beyond its range", function()
    local function bounded(s) return -s ^ 2 - rille.sqrt(1 - s ^ 2) end
    local result, info = flow { initial = bounded, range = 0.95 }
    assert.is_true(info.converged and math.abs(result.sigma - 0.75 ^ 0.5) <= info.error)
  end)

  it("has the O(N) model's perturbative mass", function()
    -- Weakly coupled and at T = 0, m^2 grows by lambda (N + 2) times the integral of
    -- k^4 / (12 pi^2 E^3).
    local n, lambda = rille.array { 1, 4, 10 }, 1e-3
    local flows = thermal.o_n { N = n, m2 = 1, lambda = lambda, to = 1e-3, tolerance = 1e-12 }
    local integral = 2 ^ -0.5 * 2 - 1.5 * rille.arcsinh(1)
    expect.near(
      { 1, 1, 1 },
      (flows.m_sigma ^ 2 - 1) / (lambda * (n + 2) * integral / (12 * math.pi ^ 2)),
      1e-3
    )
  end)

  it("has the quark-meson model's vacuum", function()
    local vacuum = thermal.quark_meson()
    expect.near(
      { 93.378, 136.898, 508.951 },
      { 1e3 * vacuum.sigma, 1e3 * vacuum.m_pi, 1e3 * vacuum.m_sigma },
      1e-4
    )
  end)
end)
