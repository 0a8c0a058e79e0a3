-- The tables of tests/data/thermal, with default settings. docs/test-data.md says what they hold.
local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local thermal = rille.thermal

local function rows_of(name)
  local columns, rows = rille.load(files.data("thermal/" .. name .. ".csv"), { device = "cpu" }), {}
  for key, column in pairs(columns) do
    for k, value in ipairs(type(column) == "table" and column or column:totable()) do
      rows[k] = rows[k] or {}
      rows[k][key] = value
    end
  end
  return rows
end

--- Each value is within 1e-10 of its absolute integral, and within its own estimate.
local function judge(row, expected, value, error, absolute, info)
  local wrong = rille.abs(value - expected)
  local words = {}
  for key, entry in pairs(row) do
    words[#words + 1] = key .. "=" .. entry
  end
  local message = ("off by %g, estimate %g, of %g: %s"):format(
    wrong,
    error,
    absolute,
    table.concat(words, " ")
  )
  assert.is_true(info.converged, message)
  assert.is_true(wrong <= 1e-10 * absolute + 1e-15 * rille.abs(expected) + 1e-90, message)
  assert.is_true(wrong <= error + 1e-90, message)
end

local function integrator(f, row, opts)
  opts = opts or {}
  opts.d, opts.statistics, opts.x_extent = row.d, row.statistics, row.x_extent
  return thermal.integrator(f, opts)
end

local function propagator(q, q0, k, p)
  local r, rate = p.regulator(q ^ 2 + (p.is_covariant and q0 ^ 2 or 0), k)
  return rate / 2 / ((q0 + rille.i * p.mu) ^ 2 + q ^ 2 + r + p.m2)
end

local function arguments(row, m2, is_covariant)
  local regulator = thermal.regulator(row.regulator)
  return {
    k = row.k,
    T = row.T,
    mu = row.mu or 0,
    m2 = m2,
    regulator = regulator,
    is_covariant = is_covariant or false,
  }
end

on_each_device("loop integrals of the reference tables", function()
  it("sums", function()
    local function powers(_, q0, _, p)
      local g = math.pi / ((q0 + rille.i * p.mu) ^ 2 + p.E ^ 2)
      return g, g ^ 2 / math.pi, g ^ 3 / math.pi ^ 2
    end
    for _, row in ipairs(rows_of "sums") do
      local loop = thermal.integrator(powers, { d = 2, x_extent = 1, statistics = row.statistics })
      local sums, slopes, info = loop:gradient({ k = 1, T = row.T, mu = row.mu, E = row.E }, "mu")
      for n = 1, 3 do
        judge(row, row["S" .. n], sums[n], info.error[n], info.absolute[n], info)
      end
      judge(
        row,
        row.dS1_dmu,
        slopes.mu[1],
        info.slope_errors.mu[1],
        info.slope_absolutes.mu[1],
        info
      )
    end
  end)

  it("closed forms", function()
    local cases = {
      volume = function(_, q0, _, p) return 1 / (q0 ^ 2 + p.a ^ 2) end,
      polynomial = function(q, q0, _, p)
        return (1 - 2 * q + 3 * q ^ 2 + q ^ 3 / 2 - q ^ 4 + 2 * q ^ 5) / (q0 ^ 2 + p.a ^ 2)
      end,
      scaled = function(_, q0, _, p) return 1 / (p.T ^ 2 + p.a ^ 2 * q0 ^ 2) end,
      skew = function(_, q0, _, p) return 1 / (q0 ^ 2 + p.b * q0 + p.a ^ 2) end,
    }
    for _, row in ipairs(rows_of "analytic") do
      local loop = integrator(cases[row.case], row, { constant = function(_, p) return p.c end })
      local value, info = loop { k = row.k, T = row.T, a = row.a, b = row.b, c = row.constant }
      judge(row, row.value, value, info.error, info.absolute, info)
    end
  end)

  it("regulated loops and their derivatives", function()
    for _, row in ipairs(rows_of "loops") do
      local loop = integrator(propagator, row)
      local value, slopes, curvatures, info = loop:hessian(arguments(row, row.m2), { "m2", "mu" })
      judge(row, row.value, value, info.error, info.absolute, info)
      judge(row, row.d_dm2, slopes.m2, info.slope_errors.m2, info.slope_absolutes.m2, info)
      judge(row, row.d_dmu, slopes.mu, info.slope_errors.mu, info.slope_absolutes.mu, info)
      judge(
        row,
        row.d2_dm2,
        curvatures.m2.m2,
        info.curvature_errors.m2.m2,
        info.curvature_absolutes.m2.m2,
        info
      )
    end
  end)

  it("complex masses", function()
    for _, row in ipairs(rows_of "complex") do
      local value, slopes, info = integrator(propagator, row):gradient(
        arguments(row, rille.complex(row.m2_re, row.m2_im)),
        "m2"
      )
      judge(row, rille.complex(row.value_re, row.value_im), value, info.error, info.absolute, info)
      judge(
        row,
        rille.complex(row.d_dm2_re, row.d_dm2_im),
        slopes.m2,
        info.slope_errors.m2,
        info.slope_absolutes.m2,
        info
      )
    end
  end)

  it("covariant regulators", function()
    for _, row in ipairs(rows_of "covariant") do
      local value, info = integrator(propagator, row)(arguments(row, row.m2, true))
      judge(row, row.value, value, info.error, info.absolute, info)
      local finite =
        integrator(propagator, row, { rule = "finite", frequencies = 80, radial = 128 })
      assert.is_true(math.abs(finite(arguments(row, row.m2, true)) / row.value - 1) < 1e-10)
    end
  end)

  it("angles", function()
    local function y(p) return rille.sqrt(1 - p.cos_theta ^ 2) * rille.cos(p.phi) end
    local cases = {
      c2 = function(_, _, p) return p.cos_theta ^ 2 end,
      c4 = function(_, _, p) return p.cos_theta ^ 4 end,
      c2_y2 = function(_, _, p) return (p.cos_theta * y(p)) ^ 2 end,
      wave = function(q, _, p) return rille.exp(2 * p.p * q * p.cos_theta) end,
      wave2 = function(q, _, p) return rille.exp(2 * p.p * q * (p.cos_theta + y(p))) end,
      bubble = function(q, q0, p)
        return 1
          / (
            (q0 + 2 * math.pi * p.T * p.n) ^ 2
            + q ^ 2
            + p.p ^ 2
            - 2 * p.p * q * p.cos_theta
            + 4 * p.m2
          )
      end,
    }
    for _, row in ipairs(rows_of "angular") do
      local function f(q, q0, _, p)
        return rille.exp(-q ^ 2) * cases[row.case](q, q0, p) / (q0 ^ 2 + q ^ 2 + p.m2)
      end
      local angles = (row.case == "c2_y2" or row.case == "wave2") and 2 or 1
      local value, info = integrator(f, row, { angles = angles }) {
        k = row.k,
        T = row.T,
        m2 = row.m2,
        p = row.p,
        n = row.n_ext,
      }
      judge(row, row.value, value, info.error, info.absolute, info)
    end
  end)

  it("the Gaussian and wide rules", function()
    for _, row in ipairs(rows_of "rule_gauss") do
      local nodes, weights =
        thermal.rule { statistics = row.statistics, frequencies = row.N, T = 1 }
      expect.near({ row.node_over_T, row.weight_over_T }, { nodes[row.i], weights[row.i] }, 1e-11)
    end
    for _, row in ipairs(rows_of "rule_wide") do
      local nodes, weights = thermal.rule {
        statistics = row.statistics,
        frequencies = row.N,
        T = row.T,
        window = { row.E_lo, row.E_hi },
      }
      expect.near({ 1, 1 }, { nodes[row.i] / row.node, weights[row.i] / row.weight }, 1e-9)
    end
    local masses = rille.logspace(-2, 2, 41)
    for _, row in ipairs(rows_of "rule_sizes") do
      local nodes, weights, zero = thermal.rule { T = row.T, window = { 0.01, 100 }, digits = 14 }
      local sums = zero / masses ^ 2
        + 2 * (weights / (nodes ^ 2 + masses:reshape { -1, 1 } ^ 2)):sum { axis = 2 }
      assert.equal(row.wide_N, #nodes)
      expect.near(rille.ones(41), sums * 2 * masses * (masses / (2 * row.T)):tanh(), 1e-12)
    end
  end)

  it("the quark-meson model", function()
    for _, set in ipairs { "A", "B" } do
      local rows, temperatures, potentials = {}, {}, {}
      for _, row in ipairs(rows_of "quark_meson") do
        if row.set == set then
          rows[#rows + 1], temperatures[#rows + 1], potentials[#rows + 1] =
            row, row.T / 1000, row.mu / 1000
        end
      end
      local flows, info = thermal.quark_meson { set = set, T = temperatures, mu = potentials }
      assert.is_true(info.converged)
      for k, row in ipairs(rows) do
        assert.is_true(math.abs(1000 * flows.sigma[k] - row.sigma) < 0.05)
        assert.is_true(math.abs(flows.sigma[k] - row.sigma / 1000) <= info.errors.sigma[k] + 1e-6)
        expect.near(row.m_pi, 1000 * flows.m_pi[k], 1e-3)
        assert.is_true(
          math.abs(1000 * flows.m_sigma[k] - row.m_sigma) < 0.5 or row.m_sigma_change > 1
        )
      end
    end
  end)

  it("its crossover, by the least m_sigma and the steepest sigma", function()
    -- Of a parabola through three points 2 MeV apart, from the middle one.
    local function vertex(low, middle, high) return (low - high) / (low - 2 * middle + high) end
    local offsets = {
      T_least_m_sigma = function(flows)
        return vertex(flows.m_sigma[2], flows.m_sigma[4], flows.m_sigma[6])
      end,
      T_steepest_sigma = function(flows)
        local sigma = flows.sigma
        return vertex(sigma[3] - sigma[1], sigma[5] - sigma[3], sigma[7] - sigma[5])
      end,
    }
    local checked = 0
    for _, row in ipairs(rows_of "quark_meson_features") do
      local offset = offsets[row.quantity]
      if offset then
        local around = (row.value + rille.linspace(-3, 3, 7)) / 1000
        local flows = thermal.quark_meson { set = row.set, T = around, mu = 0 }
        assert.is_true(math.abs(offset(flows)) < 0.1) -- MeV, the table's last digit
        checked = checked + 1
      end
    end
    assert.equal(4, checked)
  end)

  local function feature(set, quantity)
    for _, row in ipairs(rows_of "quark_meson_features") do
      if row.set == set and row.quantity == quantity then return row.value end
    end
  end

  it("its vacuum", function()
    for set, yukawa in pairs { A = 3.2, B = 3.41 } do
      local flow = thermal.quark_meson { set = set }
      assert.is_true(math.abs(1000 * flow.sigma - feature(set, "f_pi")) < 0.05)
      assert.is_true(math.abs(1000 * flow.m_pi - feature(set, "m_pi")) < 0.05)
      assert.is_true(math.abs(1000 * flow.m_sigma - feature(set, "m_sigma")) < 0.5)
      assert.is_true(math.abs(1000 * flow.sigma - feature(set, "m_q") / yukawa) < 0.05)
    end
  end)

  --- In MeV: the mu at which the condensate passes the least curvature of U between 60 and 95, and
  --- that curvature. It is sought in steps of 0.02 within 0.3 of `near`.
  local function transition(T, near)
    local mu = near + rille.linspace(-0.3, 0.3, 31)
    local flows = thermal.quark_meson { T = T / 1000, mu = mu / 1000 }
    for k = 1, #mu do
      local curvatures = 1e9 * rille.diff(flows.u[k][{ { 61, 96 } }]) -- cells of 1 MeV
      if 1000 * flows.sigma[k] < 59.5 + curvatures:argmin() then
        assert.is_true(k > 1)
        return mu[k] - 0.01, curvatures:min()
      end
    end
  end

  it("its transition line", function()
    for _, row in ipairs(rows_of "quark_meson_line") do
      local around = (row.mu + rille.array { -0.1, 0.1 }) / 1000
      local sigma = 1000 * thermal.quark_meson({ T = row.T / 1000, mu = around }).sigma
      assert.is_true(sigma[1] > row.sigma_there - 0.5 and sigma[2] < row.sigma_there + 0.5)
    end
    local mu = feature("A", "mu_transition_at_T_10")
    assert.is_true(math.abs(transition(10, mu) - mu) < 0.15)
  end)

  it("its end point, where that curvature changes sign", function()
    local cold_mu, cold = transition(6, 287.73)
    local warm_mu, warm = transition(7, 289.19)
    local share = cold / (cold - warm)
    assert.is_true(math.abs(6 + share - feature("A", "T_end_point")) < 0.1)
    local mu = cold_mu + share * (warm_mu - cold_mu)
    assert.is_true(math.abs(mu - feature("A", "mu_end_point")) < 0.15)
  end)
end)
