local expect = require "support.expect"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local rille = require "rille"

local turn = gains.turn

local function sizes(truth) return truth:abs() end

on_each_device("constraints on gains", function()
  it("keep phases alone, or amplitudes alone", function()
    local case = gains.case { shape = function(truth) return truth / truth:abs() end }
    local found = gains.solve(case, { phase_only = true, tolerance = 1e-7 }).gains
    expect.near(0, (found:abs() - 1):abs():max(), 1e-12)
    gains.near(gains.products(case.truth), gains.products(found), 1e-5)
    case = gains.case { shape = sizes }
    found = gains.solve(case, { amplitude_only = true, tolerance = 1e-7 }).gains
    assert.equal(0, found:imag():abs():max())
    gains.near(case.truth, found, 1e-5)
  end)

  it("tie a group, and fill a member that has no data", function()
    local case = gains.case {
      shape = function(truth)
        truth[{ {}, { 2, 3 } }] = truth[{ {}, { 1, 1 } }]
        return truth
      end,
    }
    case.vis = case.vis:add_flags { antennas = 3 }
    local found = gains.solve(case, { groups = { { 1, "2", 3 } }, tolerance = 1e-7 }).gains
    gains.near(gains.products(case.truth), gains.products(found), 1e-5)
  end)

  it("smooth with a Gaussian kernel, across a flagged block", function()
    local case = gains.case { nchan = 1, slots = { 1 } }
    case.vis = case.vis:add_flags { channels = 3 }
    local free = gains.solve(case, { method = "plain", max_iterations = 1 }).gains[1]
    local f, factors = case.vis.frequency, { 1, 1, 2, 1, 1, 1, 0.5 }
    local x = (f:reshape { -1, 1, 1, 1, 1 } - f:reshape { 1, -1, 1, 1, 1 })
      / 2e7
      / (3 * rille.array(factors):reshape { -1, 1, 1 })
    local kernel = rille.exp(-9 * x ^ 2) * free:isfinite()
    local expected = (kernel * rille.where(free:isfinite(), free, 0)):sum { axis = 2 }
      / kernel:sum { axis = 2 }
    local smoothness = { width = 2e7, truncate = false, directions = { 3 }, antennas = factors }
    gains.near(
      expected,
      gains.solve(case, { method = "plain", max_iterations = 1, smoothness = smoothness }).gains[1],
      1e-6
    )
  end)

  it("lead an accelerated solve where they lead a plain one", function()
    local case = gains.case {
      nchan = 1,
      noise = 0.1,
      shape = function(truth) return truth[{ { 1, 1 } }] + 0.1 * truth end,
    }
    for _, opts in ipairs {
      { smoothness = 1.5e7 },
      { groups = { { 1, 2 } } },
      { amplitude_only = true },
    } do
      opts.tolerance, opts.stall, opts.max_iterations = 1e-6, false, 400
      local quick = gains.solve(case, opts).gains
      opts.method = "plain"
      gains.near(gains.products(gains.solve(case, opts).gains), gains.products(quick), 5e-3)
    end
  end)

  it("recover TEC of many turns, with or without a phase", function()
    for _, mode in ipairs { "tec", "tec_and_phase" } do
      local tec = (rille.random.uniform { 7, 1, 1 } - 0.5) * 0.8
      local offset = rille.random.uniform { 7, 1, 1 } * (mode == "tec" and 0 or 2)
      local function ionosphere(truth, frequency)
        return turn(offset - 8.44797245e9 * tec / frequency:reshape { -1, 1, 1, 1 }):broadcast_to(
          truth.shape
        )
      end
      local case = gains.case { channels = 12, nchan = 1, slots = { 1 }, shape = ionosphere }
      local solution, info = gains.solve(case, { mode = mode })
      assert.is_true(info.converged)
      expect.near((tec - tec[1]):flatten(), solution.tec:flatten(), 1e-5)
      expect.near((tec - tec[4]):flatten(), solution:reference(4).tec:flatten(), 1e-5)
      local between = ionosphere(rille.zeros { 1, 7, 1, 1 }, rille.array { 133e6 })
      gains.near((between / between[{ 1, 1 }]):flatten(), solution:at(0, 133e6):flatten(), 1e-3)
    end
  end)

  it("may be a Lua function, which can delay the end and leave results", function()
    local case, seen = gains.case { steps = 4, nchan = 3, shape = sizes }, {}
    local function real_gains(g, state)
      seen[#seen + 1] = { state.interval, state.iteration, state.last }
      state.satisfied = state.iteration >= 5
      state.results.weight, state.results.frequency = state.weight:copy(), state.frequency
      return g:abs()
    end
    local opts =
      { solint = 2, tolerance = 1e9, constraint = real_gains, method = "plain", max_iterations = 6 }
    local solution, info = gains.solve(case, opts)
    assert.same({ 12, { 1, 1, false }, { 2, 6, true } }, { #seen, seen[1], seen[12] })
    local results = info.intervals[2].results
    expect.equal(rille.full({ 2, 7 }, 6 * 2 * 3 * 4), results.weight)
    expect.equal({ 124e6, 136e6 }, results.frequency)
    local expected =
      gains.solve(case, { solint = 2, amplitude_only = true, method = "plain", max_iterations = 6 })
    gains.near(expected.gains, solution.gains, 1e-6)
  end)

  it("pass a function's error on, and leave the solver fit for use", function()
    local case, fails, solver = gains.case {}, true, nil
    local function constraint(g)
      if fails then error "my own" end
      expect.failure("its own solver", solver.free, solver)
      g[{ {}, 1 }] = case.truth[{ 1, {}, 1 }]
    end
    solver = rille.gains.solver(case.vis, case.model, { constraint = constraint, tolerance = 1e-7 })
    expect.failure("my own", solver.solve, solver, case.vis, case.model)
    fails = false
    gains.near(case.truth, solver:solve(case.vis, case.model).gains, 1e-4)
    expect.failure(
      "what a constraint returns",
      gains.solve,
      case,
      { constraint = function() return true end }
    )
  end)
end)
