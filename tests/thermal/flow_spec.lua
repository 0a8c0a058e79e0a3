local expect = require "support.expect"
local on_each_device = require "support.devices"
local options = require "rille.options"
local rille = require "rille"

local thermal = rille.thermal

local function quartic(sigma, p) return p.m2 * sigma ^ 2 / 2 + sigma ^ 4 / 4 end

local function flow(opts)
  local usual = {
    flux = function() return 0 end,
    initial = quartic,
    from = 3,
    to = 2,
    range = 2,
    parameters = { m2 = -1 },
  }
  return thermal.flow(options.merge(usual, opts))
end

on_each_device("a flow", function()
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
    -- For U = m sigma^2 / 2 this gives dm/dk = k m^2, but at the last node, where m is held.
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
    local flows, info = flow { parameters = { m2 = { -1, -6.25 } }, range = 4 }
    expect.equal({ true, false }, info:met())
    expect.near({ 1, rille.nan }, flows.sigma, 1e-6)
    assert.matches("item %[2%]: at k = 2%.4999", info.message)
    assert.equal("iteration limit", select(2, flow { max_steps = 2 }).reason)
    expect.failure("from >= to > 0", flow, { to = 0 })
    expect.failure("cells must be", flow, { cells = 2000 })
    expect.failure("the parameter 'm2' is missing", flow, { parameters = {} })
    expect.failure("must be real", flow, { flux = function(k) return rille.i * k end })
    expect.failure("T must be 0 or more", thermal.quark_meson, { T = -0.1 })
    expect.failure("cannot start", flow, { parameters = { m2 = 0 / 0 } })
    info = select(2, thermal.quark_meson { T = { 0.3, -1, 0 / 0 }, cells = 30 })
    expect.equal({ true, false, false }, info:met())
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
