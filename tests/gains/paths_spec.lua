-- The quick ways through a solve, against the ordinary ones. A GPU passes over the sums of several
-- directions only for the plain method, and where there are many blocks.
local expect = require "support.expect"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local options = require "rille.options"
local rille = require "rille"

local function weighed(vis)
  local shape = vis.data.shape
  return vis:with {
    weight = 0.5 + rille.random.uniform(shape),
    flag = rille.lt(rille.random.uniform(shape), 0.01),
  }
end

on_each_device("the ways through rille.gains.solve", function()
  it("give the iterates and the stops of single steps, which a constraint forces", function()
    for _, way in ipairs {
      { antennas = 55, channels = 2, slots = { 1 }, strategy = "sums" },
      { antennas = 9, channels = 67, slots = { 1, 1 }, strategy = "sums" },
      { antennas = 7, channels = 3, slots = { 1, 2 }, strategy = "data" },
    } do
      local case = gains.case(options.merge(way, { steps = 5, nchan = 1, noise = 0.05 }))
      case.vis = case.vis:add_flags { antennas = 2 }
      case.vis.flag[{ { 1, #case.vis.data // 2 }, 2 }] = true
      for _, opts in ipairs {
        { step = 0.5, tolerance = 1e-2, min_fraction = 0.3 },
        { mode = "scalar", max_iterations = 40, stall = 1e3, step = 0.05 }, -- stops unforeseen
        { phase_only = true, min_iterations = 5, max_iterations = 5 },
      } do
        opts.method, opts.strategy, opts.solint = "plain", way.strategy, 3
        local found, info = gains.solve(case, opts)
        opts.constraint = function() end
        local expected, single = gains.solve(case, opts)
        gains.near(expected.gains, found.gains, 1e-5)
        gains.near(single.measures, info.measures, 1e-4)
        assert.equal(single.reason, info.reason)
      end
    end
  end)

  it("give the same iterates from the sums of many blocks as from the data", function()
    for _, shape in ipairs {
      { antennas = 3, steps = 513, channels = 264, nchan = 2, count = 2 }, -- two cells a baseline
      { antennas = 21, channels = 27, count = 6 },
      { antennas = 9, channels = 67, count = 19 },
      { antennas = 5, channels = 133, count = 26 },
    } do
      local slots = rille.ones(shape.count):totable()
      slots[2] = shape.steps and 1 or 2
      local case = gains.case(options.merge({ steps = 2, nchan = 1, slots = slots }, shape))
      local vis, chosen = case.vis, rille.arange(#case.vis.data) % 7
      case.vis = shape.steps and vis
        or vis:with { -- with some autocorrelations, and some baselines in reverse
          antenna1 = rille.where(rille.eq(chosen, 0), vis.antenna2, vis.antenna1),
          antenna2 = rille.where(rille.lt(chosen, 2), vis.antenna1, vis.antenna2),
        }
      local opts = { method = "plain", max_iterations = 3, step = 0.02, strategy = "data" }
      local expected = gains.solve(case, opts).gains
      opts.strategy = "sums"
      gains.near(expected, gains.solve(case, opts).gains, 1e-5)
    end
  end)

  it("go on from a centre beside a bright direction, with many blocks", function()
    local case = gains.case { antennas = 9, channels = 67, nchan = 1, steps = 6, flux = { 300, 1 } }
    local opts = { method = "plain", max_iterations = 12, strategy = "data" }
    opts.start = case.truth * rille.array { { 1 }, { 1.004 } }
    local expected = gains.solve(case, opts).gains
    opts.strategy = "sums"
    gains.near(expected, gains.solve(case, opts).gains, 1e-4)
  end)

  it("weigh samples as the formula does, whatever the flagged ones hold", function()
    for _, count in ipairs { 1, 3, 14 } do
      local slots = rille.ones(count):totable()
      local case = gains.case { antennas = 5, steps = 3, channels = 7, nchan = 3, slots = slots }
      local opts = { method = "plain", max_iterations = 2, strategy = "sums" }
      local vis = weighed(case.vis)
      for _, missing in ipairs { { weight = false }, { flag = false }, {} } do
        case.vis = vis:with(missing)
        gains.near(gains.iterate(case, 2), gains.solve(case, opts).gains, 1e-5)
      end
      vis.flag[{ { 1, 4 }, 2, 3 }] = true
      case.vis = vis
      local expected = gains.solve(case, opts).gains
      vis.data[vis.flag], vis.flag[{ { 1, 2 }, 2 }] = rille.nan, false
      vis.weight[{ 1, 2, 1 }], vis.weight[{ 2, 2, 4 }] = -1, rille.inf
      expect.equal(expected, gains.solve(case, opts).gains)
      vis.flag[{ 3, 2 }] = false -- now a NaN has no flag
      expect.equal(expected, gains.solve(case, opts).gains)
    end
  end)

  it("take a sky piece by piece as they take its model", function()
    for _, channels in ipairs { 3, 67 } do
      local case = gains.case { antennas = 9, steps = 3, channels = channels }
      for _, polarised in ipairs { 0, 0.5 } do
        local sources = {}
        for k = 1, 3 do
          sources[k] = { ra = 2 + 0.01 * k, dec = -0.5, flux = k, U = polarised }
        end
        local sky, vis = rille.radio.sky(sources), weighed(case.vis)
        local opts = { method = "plain", max_iterations = 3, nchan = 1, strategy = "sums" }
        opts.quiet, opts.memory = true, 3e4 * channels
        local expected = rille.gains.solve(vis, sky:predict(vis), opts).gains
        gains.near(expected, rille.gains.solve(vis, sky, opts).gains, 1e-6)
      end
    end
  end)
end)
