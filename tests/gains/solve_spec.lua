local expect = require "support.expect"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local options = require "rille.options"
local rille = require "rille"

local function shuffled(case)
  local vis, order = case.vis, rille.random.uniform(#case.vis.data):argsort()
  local swaps = rille.lt(rille.random.uniform(#order), 0.3)
  local function adjoint(a)
    local turned = a:take(rille.array { 1, 3, 2, 4 }, { axis = a.ndim })
    return rille.where(
      swaps:reshape { -1, 1, 1 },
      a.dtype:find "complex" and turned:conj() or turned,
      a
    )
  end
  vis = vis:with {
    data = adjoint(vis.data),
    weight = vis.weight and adjoint(vis.weight),
    antenna1 = rille.where(swaps, vis.antenna2, vis.antenna1),
    antenna2 = rille.where(swaps, vis.antenna1, vis.antenna2),
  }
  return options.merge(
    case,
    { vis = vis:select { rows = order }, model = adjoint(case.model):take(order, { axis = 2 }) }
  )
end

on_each_device("rille.gains.solve", function(device)
  it("follows the formulas for any shape, order of rows, strategy and memory", function()
    for trial = 1, 10 do
      local slots, steps, channels = {}, math.random(1, 5), math.random(1, 9)
      for d = 1, math.random(1, 4) do
        slots[d] = math.random(1, math.min(steps, 3))
      end
      local case = gains.case {
        antennas = math.random(6, 9),
        steps = steps,
        channels = channels,
        slots = slots,
        nchan = math.random(1, channels),
        noise = 0.05,
        dtype = trial % 3 == 0 and "complex128" or nil,
      }
      local shape = case.vis.data.shape
      if trial % 2 == 0 then
        case.vis = case.vis:with {
          weight = 0.5 + rille.random.uniform(shape),
          flag = rille.lt(rille.random.uniform(shape), 0.01),
        }
      end
      local expected = gains.iterate(case, 3)
      for _, strategy in ipairs { "sums", "data" } do
        local opts = { method = "plain", max_iterations = 3, strategy = strategy }
        gains.near(expected, gains.solve(case, opts).gains, 3e-6)
        opts.memory = math.random(1, 40000)
        gains.near(expected, gains.solve(shuffled(case), opts).gains, 3e-6)
      end
    end
  end)

  it("gives the same iterates from sums and from the data with many directions", function()
    for _, count in ipairs { 5, 11, 20, 33, 70, 81 } do
      local slots = rille.ones(count):totable()
      local case = gains.case {
        antennas = count > 70 and 19 or 9, -- so that a GPU's warp has several cells in a round
        steps = count > 70 and 3 or 9,
        channels = 10,
        nchan = count % 2 == 0 and 4 or 3,
        slots = slots,
      }
      local opts = { method = "plain", max_iterations = 2 }
      local expected = gains.solve(case, options.merge(opts, { strategy = "data" })).gains
      gains.near(
        expected,
        gains.solve(case, options.merge(opts, { strategy = "sums" })).gains,
        1e-5
      )
    end
  end)

  it("follows the formula at both ends of each way to share directions among threads", function()
    for _, count in ipairs { 1, 2, 3, 4, 5, 6, 10, 11, 20, 21, 40, 41, 80, 81, 160, 161 } do
      local slots = rille.ones(count):totable()
      slots[math.random(count)] = count % 2 + 1
      local case = gains.case { antennas = 4, steps = 2, channels = 2, slots = slots }
      local opts = { method = "plain", max_iterations = 2, strategy = "data" }
      gains.near(gains.iterate(case, 2), gains.solve(case, opts).gains, 1e-5)
    end
  end)

  it("finds the true gains of DP3's own tests", function()
    for _, slots in ipairs { { 1, 1, 1 }, { 1, 2, 5 } } do
      for _, mode in ipairs { "diagonal", "scalar", "full_jones" } do
        local function far_from_one(truth)
          local shape = truth.shape
          shape[4] = mode == "scalar" and 1 or 2
          local halved = rille.where(rille.eq(rille.arange(shape[3]), 1), 1, 0.5):reshape { -1, 1 }
          return (gains.uniform(shape, 1, 2) * halved):broadcast_to(truth.shape)
        end
        local case = gains.case {
          antennas = 50,
          steps = 10,
          channels = 8,
          nchan = 4,
          slots = slots,
          shape = far_from_one,
        }
        local found = gains.solve(
          case,
          { mode = mode, method = "plain", tolerance = 1e-8, max_iterations = 100 }
        ).gains
        local last = found.shape[5]
        gains.near(
          gains.products(case.truth),
          gains.products(found:take(rille.array { 1, last }, { axis = 5 })),
          2e-4
        )
      end
    end
  end)

  it("solves leakages with full Jones", function()
    local case = gains.case { slots = { 1 }, antennas = 8 }
    local truth = gains.uniform({ 8, 2, 2 }, -0.2, 0.2) + rille.eye(2)
    local vis, model = case.vis, case.model:reshape { -1, 6, 2, 2 }
    local function product(a, b)
      return (a:expand_dims { axis = 5 } * b:expand_dims { axis = 3 }):sum { axis = 4 }
    end
    local p, q =
      truth[vis.antenna1]:expand_dims { axis = 2 }, truth[vis.antenna2]:expand_dims { axis = 2 }
    vis = vis:with {
      data = product(product(p, model), q:conj():transpose { 1, 2, 4, 3 }):reshape(vis.data.shape),
    }
    local solution, info =
      rille.gains.solve(vis, case.model, { mode = "full_jones", tolerance = 1e-8 })
    assert.is_true(info.converged)
    gains.near(case.model[1], solution:apply(vis).data, 1e-5)
  end)

  it("accelerates three or more directions at least fourfold", function()
    for _, count in ipairs { 3, 10 } do
      local case = gains.case { antennas = 24, steps = 4, channels = 2, slots = { 1 } }
      local sources = {}
      for k = 1, count do
        sources[k] = {
          ra = 2 + 0.04 * math.random(),
          dec = -0.5 + 0.04 * math.random(),
          flux = 1 + math.random(),
        }
      end
      local sky = rille.radio.sky(sources)
      local truth = rille.gains.solution(case.vis, 1 + gains.uniform({ 24, count, 2 }, -0.4, 0.4))
      local vis = truth:predict(case.vis, sky)
      local _, plain =
        rille.gains.solve(vis, sky, { method = "plain", stall = false, max_iterations = 2000 })
      local solution, quick = rille.gains.solve(vis, sky)
      assert.is_true(plain.converged and quick.converged)
      assert.is_true(
        4 * quick.iterations <= plain.iterations,
        quick.iterations .. " against " .. plain.iterations
      )
      assert.is_true(solution:subtract(vis, sky).data:abs():max() < 1e-3 * vis.data:abs():max())
    end
  end)

  it("keeps faint directions beside one that is 10000 times brighter", function()
    local case = gains.case {
      antennas = 12,
      steps = 6,
      slots = { 1, 1, 1 },
      flux = { 1e4, 1, 1 },
      dtype = "complex128",
    }
    for _, strategy in ipairs { "sums", "data" } do
      local solution, info = gains.solve(case, { strategy = strategy, tolerance = 1e-6 })
      assert.is_true(info.converged)
      gains.near(gains.products(case.truth), gains.products(solution.gains), 3e-4)
    end
  end)

  it("solves intervals together as it does one by one, and stops each by itself", function()
    local case = gains.case { steps = 7, noise = 0.1, nchan = 2, slots = { 1, 1 } }
    for _, method in ipairs { "plain", "anderson" } do
      local opts = { solint = 3, slots = { 1, 2 }, nchan = 2, method = method }
      local together, info = rille.gains.solve(case.vis, case.model, opts)
      assert.same({ 3, 3, 7, 3, 2 }, together.gains.shape)
      for k, rows in ipairs { { 1, 63 }, { 64, 126 } } do
        local alone, own =
          rille.gains.solve(case.vis:select { rows = rows }, case.model[{ {}, rows }], opts)
        gains.near(alone.gains[1], together.gains[k], 1e-6)
        assert.equal(own.iterations, info.intervals[k].iterations)
      end
      assert.is_false(together.gains[{ 3, {}, {}, 3 }]:isfinite():any()) -- one time fills one slot
    end
  end)

  it("gives the same bits in every run, and with the data on the host", function()
    local case = gains.case { noise = 0.1, nchan = 2 }
    local first = gains.solve(case, {}).gains
    expect.equal(first, gains.solve(case, {}).gains)
    case.vis, case.model = case.vis:to "cpu", case.model:to "cpu"
    for _, strategy in ipairs { "sums", "data" } do
      local streamed = gains.solve(
        case,
        { device = device, memory = 20000, strategy = strategy, tolerance = 1e-7 }
      )
      assert.equal(first.device, streamed.gains.device)
      gains.near(gains.products(first), gains.products(streamed.gains), 1e-4)
    end
  end)

  it("leaves an antenna without data NaN, and the others as if it were not there", function()
    local case = gains.case { nchan = 2, noise = 0.05 }
    local kept = rille.ne(case.vis.antenna1, 7) & rille.ne(case.vis.antenna2, 7)
    local without = options.merge(case, {
      vis = case.vis:select({ rows = kept }):with { antennas = 6 },
      model = case.model[{ {}, kept }],
    })
    case.vis = case.vis:add_flags { antennas = 7 }
    case.vis.data[case.vis.flag] = rille.nan
    for _, opts in ipairs {
      {},
      { smoothness = 2e7 },
      { mode = "full_jones" },
      { phase_only = true },
      { mode = "tec" },
    } do
      opts.max_iterations, opts.method = 20, "plain"
      local found = gains.solve(case, opts).gains
      assert.is_false(found[{ {}, {}, 7 }]:isfinite():any())
      gains.near(gains.solve(without, opts).gains, found[{ {}, {}, { 1, 6 } }], 1e-4)
    end
  end)

  it("drops values that are not finite, and what a uv cut or a low fraction excludes", function()
    local case = gains.case { nchan = 3, noise = 0.1 }
    local vis, opts = case.vis, { max_iterations = 4, method = "plain" }
    local function with_flags(flag)
      return gains.solve(options.merge(case, { vis = vis:with { flag = flag } }), opts).gains
    end
    local metres = rille.hypot(vis.uvw[{ {}, 1 }], vis.uvw[{ {}, 2 }]):reshape { -1, 1, 1 }
    local waves = metres * vis.frequency:reshape { 1, -1, 1 } / 299792458
    gains.near(
      with_flags(rille.lt(metres, 1200)),
      gains.solve(case, options.merge(opts, { min_length = 1200 })).gains,
      1e-6
    )
    gains.near(
      with_flags(rille.gt(waves, 1100)),
      gains.solve(case, options.merge(opts, { max_uv = 1100 })).gains,
      1e-6
    )
    local sparse = options.merge(case, { vis = vis:add_flags { channels = { 1, 2 } } })
    local found = gains.solve(sparse, options.merge(opts, { min_fraction = 0.5 })).gains
    expect.equal({ false, true }, found:isfinite():any { axis = { 1, 3, 4, 5 } })
    local flag = rille.zeros(vis.data.shape, { dtype = "bool" })
    flag[{ 3, 2 }], flag[{ 9, 5 }] = true, true
    local expected = with_flags(flag)
    vis.data[{ 3, 2, 2 }], case.model[{ 2, 9, 5, 4 }] = rille.nan, rille.inf
    gains.near(expected, gains.solve(case, opts).gains, 1e-6)
  end)

  it("is as quick for gains of any size, and does not wait for a dead antenna", function()
    local case = gains.case { slots = { 1, 1, 1 }, antennas = 12 }
    local vis, usual = case.vis, select(2, gains.solve(case, {})).iterations
    for _, size in ipairs { 1e-4, 100 } do
      case.vis = vis:with { data = vis.data * size ^ 2 }
      local solution, info = gains.solve(case, {})
      assert.is_true(info.iterations < 1.5 * usual)
      gains.near(gains.products(case.truth * size), gains.products(solution.gains), 1e-3)
    end
    case.vis = vis:with { data = rille.where(vis:add_flags({ antennas = 3 }).flag, 0, vis.data) }
    local solution, info = gains.solve(case, {})
    assert.is_true(info.converged and solution.gains[{ 1, 1, 3 }]:abs():max() < 1e-5)
  end)

  it("leaves autocorrelations out", function()
    local case = gains.case { noise = 0.1, nchan = 2 }
    local vis = case.vis
    local chosen = rille.eq(rille.arange(#vis.data) % 5, 0)
    for _, strategy in ipairs { "sums", "data" } do
      local opts = { method = "plain", max_iterations = 3, strategy = strategy }
      case.vis = vis:with { flag = chosen:reshape({ -1, 1, 1 }):broadcast_to(vis.data.shape) }
      local expected = gains.iterate(case, 3)
      case.vis = vis:with { antenna2 = rille.where(chosen, vis.antenna1, vis.antenna2) }
      gains.near(expected, gains.solve(case, opts).gains, 3e-6)
    end
  end)

  it("leaves out what a model's own flags do", function()
    local vis = rille.radio.simulate { antennas = 6, sources = { { flux = 4 } } }
    local model = rille.radio.simulate({ antennas = 6 }):add_flags { rows = 2 }
    model.data[2] = 1000
    expect.near(rille.full(6, 2), rille.gains.solve(vis, model).gains:abs():flatten(), 1e-4)
  end)

  it("says why it stopped", function()
    local case = gains.case { noise = 0.1 }
    local function outcome(opts)
      local _, info = gains.solve(case, opts)
      return { info.reason, info.iterations, info.converged }
    end
    assert.same({ "converged", 10, true }, outcome { min_iterations = 10, tolerance = 1e8 })
    assert.same({ "iteration limit", 3, false }, outcome { max_iterations = 3 })
    assert.same({ "stagnation", 30, false }, outcome { method = "plain", stall = 1e3 })
    local statistics =
      select(2, gains.solve(case, { max_iterations = 2, method = "plain" })):statistics()
    expect.equal({ { 1, 1 }, { 1, 2 } }, { statistics.interval, statistics.iteration })
    expect.near((gains.iterate(case, 1) - 1):abs():mean(), statistics.change[1], 1e-6)
    case.vis = case.vis:with { flag = true }
    assert.same({ "no data", 1, false }, outcome {})
    assert.is_false(gains.solve(case, {}).gains:isfinite():any())
  end)

  it("starts from given gains, a solution, or the interval before", function()
    local case = gains.case { steps = 6, nchan = 3, slots = { 1, 2 } }
    assert.equal(1, select(2, gains.solve(case, { start = case.truth })).iterations)
    local truth = rille.gains.solution(case.vis, case.truth, { slots = case.slots, nchan = 3 })
    for _, mode in ipairs { "diagonal", "full_jones" } do
      local _, info = rille.gains.solve(
        case.vis,
        case.model,
        { start = truth, solint = 3, nchan = 1, mode = mode }
      )
      assert.equal(1, info.iterations)
    end
    for _, propagate in ipairs { true, "converged" } do
      local _, info = rille.gains.solve(
        case.vis,
        case.model,
        { solint = 1, nchan = 3, propagate = propagate, tolerance = 1e-4 }
      )
      -- The first interval's own error may cost the next one more step.
      assert.is_true(info.intervals[1].iterations > 5 and info.intervals[2].iterations <= 2)
      assert.equal(1, info.intervals[6].iterations)
    end
    local opts = { solint = 3, max_iterations = 2 }
    local afresh = rille.gains.solve(case.vis, case.model, opts).gains
    opts.propagate = "converged"
    gains.near(afresh, rille.gains.solve(case.vis, case.model, opts).gains, 1e-6)
  end)

  it("takes one or two correlations, in any order", function()
    local case = gains.case { scalar = true }
    local truth = gains.products(case.truth)
    for _, places in ipairs { { 4 }, { 4, 1 }, { 1, 4, 2, 3 } } do
      local names = {}
      for k, place in ipairs(places) do
        names[k] = case.vis.products[place]
      end
      local vis, model =
        case.vis:select { products = names }, case.model:take(rille.array(places), { axis = 4 })
      local found = rille.gains.solve(vis, model, { tolerance = 1e-7 }).gains
      gains.near(
        truth[{ {}, {}, {}, {}, { 1, math.min(2, #places) } }],
        gains.products(found),
        1e-5
      )
    end
    case.vis.data[{ {}, {}, { 2, 3 } }] = 100
    for _, correlations in ipairs { "parallel", "mean" } do
      local found =
        gains.solve(case, { correlations = correlations, mode = "scalar", tolerance = 1e-7 }).gains
      gains.near(truth[{ {}, {}, {}, {}, { 1, 1 } }], gains.products(found), 1e-5)
    end
  end)

  it("reuses a solver for later times, and refuses other rows", function()
    local case, later = gains.case {}, gains.case {}
    local solver <close> = rille.gains.solver(case.vis, case.model, { tolerance = 1e-7 })
    gains.near(
      gains.products(case.truth),
      gains.products(solver:solve(case.vis, case.model).gains),
      1e-5
    )
    local solution = solver:solve(later.vis:with { time = later.vis.time + 600 }, later.model)
    gains.near(gains.products(later.truth), gains.products(solution.gains), 1e-5)
    expect.near({ case.vis.time:mean() + 600 }, solution.time, 1e-15)
    local vis = case.vis
    expect.failure(
      "other baselines",
      solver.solve,
      solver,
      vis:with { antenna1 = vis.antenna2, antenna2 = vis.antenna1 },
      case.model
    )
    expect.failure("another way", solver.solve, solver, vis:with { time = 0 }, case.model)
    expect.failure("made for 2", solver.solve, solver, vis, 1)
    solver:free()
    expect.failure("freed", solver.solve, solver, vis, case.model)
  end)

  it("names what is wrong with its input", function()
    local case = gains.case {}
    for message, opts in pairs {
      ["slots has 3 entries"] = { slots = { 1, 1, 1 } },
      ["step must be"] = { step = 0 },
      ["did you mean 'full_jones'"] = { mode = "fulljones" },
      ["in two groups"] = { groups = { { 1, 2 }, { 2, 3 } } },
      ["list of lists"] = { groups = { 1, 2 } },
      ["no antenna"] = { reference = "Nowhere" },
      ["the start has shape 3x2"] = { start = rille.ones { 3, 2 } },
      ["at least 2 channel blocks"] = { mode = "tec", nchan = 0 },
      ["not both"] = { phase_only = true, amplitude_only = true },
    } do
      expect.failure(message, rille.gains.solve, case.vis, case.model, opts)
    end
    expect.failure(
      "shape 2x84x5x4, but the data are 84x6x4",
      rille.gains.solve,
      case.vis,
      case.model[{ {}, {}, { 2 } }]
    )
    expect.failure("the model must be", rille.gains.solve, case.vis)
  end)
end)
