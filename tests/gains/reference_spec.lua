-- Against DP3's iterates, as an independent float64 program gives them, and on a real scan.
local expect = require "support.expect"
local files = require "support.files"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local options = require "rille.options"
local rille = require "rille"

local with_data = files.with_data

on_each_device("calibration of a small problem", function()
  local smoothness = { width = "40MHz", reference = "100MHz", truncate = false }
  for name, opts in pairs {
    diagonal = {},
    scalar = { mode = "scalar" },
    phase_only = { phase_only = true },
    smooth = { smoothness = smoothness },
    full_jones = { mode = "full_jones" },
  } do
    it("gives NumPy's iterates: " .. name, function()
      local own = rille.load "tests/data/gain_iterates.npz"
      local vis = rille.radio.visibilities {
        data = own.data:reshape { #own.data, -1, 4 },
        antenna1 = own.antenna1,
        antenna2 = own.antenna2,
        base = 0,
        time = 5e9,
        uvw = rille.ones { #own.data, 3 },
        frequency = own.frequency,
        products = { "XX", "XY", "YX", "YY" },
      }
      local model = own.model:reshape { 1, table.unpack(vis.data.shape) }
      for _, strategy in ipairs(name == "full_jones" and { "auto" } or { "sums", "data" }) do
        local plain = { method = "plain", nchan = 1, max_iterations = 4, quiet = true }
        plain.strategy = strategy
        local solution = rille.gains.solve(vis, model, options.merge(plain, opts))
        gains.near(own[name], solution.gains[{ 1, {}, {}, 1 }], 1e-5)
      end
    end)
  end
end)

on_each_device("calibration of the reference data", function()
  local function solve(dd, opts)
    local plain = { method = "plain", nchan = 3, slots = dd.intervals }
    return rille.gains.solve(dd.vis, dd.model, options.merge(plain, opts))
  end

  for _, strategy in ipairs { "sums", "data" } do
    with_data("gives each mode's iterates from the " .. strategy, function()
      local dd = gains.load "dd"
      for name, opts in pairs {
        gains_1 = { max_iterations = 1 },
        gains_2 = { max_iterations = 2 },
        gains_10 = {},
        scalar_10 = { mode = "scalar" },
        phase_10 = { phase_only = true },
        fulljones_10 = { mode = "full_jones", strategy = "auto" },
        smooth_10 = { smoothness = { width = "40MHz", reference = "140MHz" } },
        tied_10 = { groups = { { 1, 2, 3, 4 } } },
      } do
        local solution, info =
          solve(dd, options.merge({ max_iterations = 10, strategy = strategy }, opts))
        gains.near(dd[name], solution.gains[1], 1e-5)
        assert.equal("iteration limit", info.reason)
      end
    end)

    with_data("stops where DP3 does, from the " .. strategy, function()
      local dd = gains.load "dd"
      local solution, info = solve(dd, { max_iterations = 1000, strategy = strategy })
      assert.same({ 110, "converged" }, { info.iterations, info.reason })
      gains.near(dd.gains_converged, solution.gains[1], 1e-5)
      expect.near(dd.measures, info.measures[1], 1e-6)
      local residual = solution:subtract(dd.vis, dd.model):select { rows = { 1, 55 } }
      local usable = ~residual.flag:any { axis = 3 } & residual.data:isfinite():all { axis = 3 }
      usable = usable & rille.ne(residual.antenna1, residual.antenna2):expand_dims { axis = 2 }
      assert.is_true(usable:sum() > 200)
      assert.is_true((residual.data - dd.residual_converged[1])[usable]:abs():max() < 1e-3)
    end)

    with_data("accelerates to the same limit, from the " .. strategy, function()
      local dd = gains.load "dd"
      local solution, info =
        solve(dd, { method = "anderson", tolerance = 1e-7, strategy = strategy })
      assert.is_true(info.converged)
      gains.near(dd.gains_limit, solution:reference(1, { polarisations = "each" }).gains[1], 1e-4)
      assert.is_true(
        select(2, solve(dd, { method = "anderson", strategy = strategy })).iterations <= 110 / 3
      )
    end)
  end

  with_data("solves from the sky model, in pieces too", function()
    local dd, sky = gains.load "dd", rille.radio.read_sky(files.data "gains/dd/sky.skymodel")
    local finite = dd.model:isfinite()
    assert.is_true((sky:predict(dd.vis) - dd.model)[finite]:abs():max() < 1e-6)
    -- The stored model has one value that is not finite, which drops its sample.
    dd.vis, dd.model = dd.vis:with { flag = dd.vis.flag | ~finite:all { axis = 1 } }, sky
    for _, memory in ipairs { 0, 100000 } do
      gains.near(dd.gains_10, solve(dd, { max_iterations = 10, memory = memory }).gains[1], 1e-5)
    end
  end)

  with_data("fits TEC, also where the phases wrap", function()
    local tec = gains.load "tec"
    for _, method in ipairs { "plain", "anderson" } do
      local opts = { mode = "tec", max_iterations = 100, method = method }
      local solution = rille.gains.solve(tec.vis, tec.model, opts)
      expect.near(tec.tec:flatten(), solution.tec:flatten(), 1e-4)
      gains.near(tec.gains:flatten(), solution.gains:flatten(), 6e-3)
      local wrapped = tec.vis:with { data = tec.wrapped_data:reshape(tec.vis.data.shape) }
      expect.near(
        tec.wrapped_tec:flatten(),
        rille.gains.solve(wrapped, tec.model, opts).tec:flatten(),
        1e-4
      )
    end
  end)

  with_data("calibrates a scan of the VLA", function()
    local vis, vla = rille.radio.read(files.data "gains/vla/j1008.uvfits"), files.data "gains/vla/"
    local cases = { ["1block"] = { 0, 106, 0.0831797 }, ["4block"] = { 4, 102, 0.0827822 } }
    for name, case in pairs(cases) do
      for _, method in ipairs { "plain", "anderson" } do
        local opts = { nchan = case[1], method = method, max_iterations = 1000, reference = 1 }
        local solution, info = rille.gains.solve(vis, 1, opts)
        local present = solution.gains[1]:isfinite():any { axis = { 1, 3, 4 } }
        gains.near(
          rille.load(vla .. "gains_" .. name .. ".npy"),
          solution.gains[1][{ {}, present }],
          1e-4
        )
        assert.is_true(info.converged and (method ~= "plain" or info.iterations == case[2]))
        local left = solution:subtract(vis, 1):select { products = { "RR", "LL" } }
        expect.near(
          case[3],
          rille.where(left.flag, 0, left.weight * left.data:abs() ^ 2):sum(),
          1e-6
        )
      end
    end
  end)
end)
