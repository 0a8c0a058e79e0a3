-- Scans and spectral windows: what ends at their gaps, and how far beyond them gains reach.
local expect = require "support.expect"
local files = require "support.files"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local rille = require "rille"
local warnings = require "support.warnings"

local counting = gains.counting
local start, hour = 5.2e9, 3600

local function observe(seconds, megahertz, antennas)
  return rille.radio.simulate {
    antennas = antennas or 2,
    time = (start + rille.array(seconds)):totable(),
    frequency = 1e6 * rille.array(megahertz or { 100 }),
  }
end

local function given(solution, vis, opts)
  return solution:corrupt(vis, opts).data:real():flatten() ^ 0.5
end

local function and_saved(solution)
  solution:save(files.scratch "gaps.h5", { overwrite = true })
  return ipairs { solution, (rille.gains.read(files.scratch "gaps.h5")) }
end

--- Two to four runs of evenly spaced values with gaps between, and the run of each value.
local function draw_runs(first, spacing)
  local values, run_of = {}, {}
  for run = 1, math.random(2, 4) do
    for _ = 1, math.random(run == 1 and 4 or 1, 6) do
      values[#values + 1], run_of[#values + 1], first = first, run, first + spacing
    end
    first = first + spacing * math.random(2, 40)
  end
  return values, rille.array(run_of)
end

on_each_device("gaps between scans and windows", function()
  it("end intervals, slots and blocks of any size", function()
    for _ = 1, 12 do
      local seconds, scan = draw_runs(0, 10)
      local megahertz, window = draw_runs(100, 1)
      local clear = observe(seconds, megahertz, 5)
      local truth = (1 + gains.uniform({ 4, 4, 5, 1, 1 }, -0.4, 0.4)):take(scan, { axis = 1 })
      local vis = rille.gains
        .solution(clear, truth:take(window, { axis = 2 }), { solint = 1, nchan = 1 })
        :corrupt(clear)
      local opts =
        { solint = math.random(0, 7), nchan = math.random(0, 7), slots = { math.random(2) } }
      opts.smoothness = math.random(3) == 1 and "100MHz" or nil
      local solution, info = rille.gains.solve(vis, 1, opts)
      assert.is_true(info.converged)
      for _, each in and_saved(solution) do
        gains.near(clear.data, each:apply(vis).data, 3e-4)
        local blended = each:apply(vis, { interpolation = "linear" })
        gains.near(clear.data, rille.where(blended.flag, 1, blended.data), 3e-4)
      end
    end
  end)

  it("are not one missing step, nor a slower cadence, and can be combined", function()
    local function intervals(seconds, opts)
      return #rille.gains.solution(observe(seconds), 1, opts).time
    end
    assert.equal(1, intervals { 0, 10, 30, 40, 50 })
    assert.equal(2, intervals { 0, 10, 40, 50, 60 })
    assert.equal(2, intervals { 0, 2, 4, 6, 16, 26, 36, 46, 56 })
    assert.equal(1, intervals({ 0, 10, 900, 910 }, { combine = "scans" }))
    local brief = observe({ 0, 900, 1800 }, nil, 3):with { exposure = 10 }
    assert.equal(3, #rille.gains.solve(brief, 1).time)
    local apart = observe({ 0, 10, 900 }, { 1400, 5000 }, 3):with { channel_width = 8e6 }
    assert.same({ 2, 2, 3, 1, 1 }, rille.gains.solve(apart, 1).gains.shape)
    assert.same({ 1, 1, 3, 1, 1 }, rille.gains.solve(apart, 1, { combine = "both" }).gains.shape)
  end)

  it("are bridged by interpolation for a target between scans", function()
    for _, each in and_saved(counting(observe { 0, 10, 20, 1000, 1010, 1020 })) do
      expect.near(
        { 1, 1.25, 2 },
        given(each, observe { 20, 260, 1000 }, { interpolation = "linear" }),
        1e-6
      )
    end
  end)

  it("end averages", function()
    local vis = observe({ 0, 10, 20, 70, 80, 90 }, { 100, 101, 102, 110, 111, 112 })
    local mean = vis:average { seconds = 100, channels = 2 }
    expect.equal({ 10, 80 }, mean.time - start)
    expect.equal({ 100.5e6, 102e6, 110.5e6, 112e6 }, mean.frequency)
    assert.equal(2, #rille.gains.solution(mean, 1).frequency)
  end)

  it("outlast averages that leave one step or channel of each", function()
    local seconds, megahertz = {}, {}
    for k = 0, 31 do
      seconds[k + 1], megahertz[k + 1] = 10 * (k + k // 8 * 3), 100 + k + k // 8 * 2
    end
    local clear = observe(seconds, megahertz, 4)
    local vis = rille.gains.solution(clear, gains.uniform({ 4, 4, 4, 1, 1 }, 0.5, 2)):corrupt(clear)
    local mean = vis:average { seconds = 80, channels = 8 }
    for _, each in ipairs { mean, mean:average { seconds = 1000, channels = 4 } } do
      local solution = rille.gains.solve(each, 1)
      assert.same({ 4, 4, 4, 1, 1 }, solution.gains.shape)
      gains.near(clear.data, solution:apply(vis).data, 3e-4)
    end
    local some = mean:select { time = { start + 100, start + 500 }, channels = { 2, 3 } }
    assert.same({ 3, 2, 4, 1, 1 }, rille.gains.solve(some, 1).gains.shape)
    assert.same({ 1, 1, 4, 1, 1 }, rille.gains.solve(mean, 1, { combine = "both" }).gains.shape)
    expect.failure("one value for each", mean.with, mean, { scan = { 1, 2 } })
  end)

  it("of an average outlast UVFITS, or saving says so", function()
    local function scans_after(pause)
      local seconds, path = {}, files.scratch "mean.uvfits"
      for k = 0, 23 do
        seconds[k + 1] = start + 30 * k + k // 8 * pause
      end
      local vis =
        rille.radio.simulate { antennas = 3, time = seconds, centre = { ra = 1, dec = -0.5 } }
      local said = warnings(function() vis:average({ seconds = 240 }):save(path) end)
      return #rille.gains.solution(rille.radio.read(path), 1).time, said
    end
    assert.same({ 3, "" }, { scans_after(600) })
    assert.matches("where each scan", (select(2, scans_after(90))))
  end)

  it("must be where a solver's were", function()
    local solver <close> = rille.gains.solver(observe({ 0, 10, 20, 30 }, nil, 3), 1)
    expect.failure("other gaps", solver.solve, solver, observe({ 0, 10, 900, 910 }, nil, 3), 1)
  end)
end)

on_each_device("the reach of gains", function()
  local function expect_reach(solution, near, far)
    for _, each in and_saved(solution) do
      assert.is_true(given(each, near):isfinite():all())
      expect.failure("extrapolate = true", each.apply, each, far)
      expect.failure("extrapolate = true", each.subtract, each, far, 1)
      assert.is_false(each:apply(far, { extrapolate = true }).flag:any())
    end
  end

  it("is a night for a bandpass, and less for gains that follow the time", function()
    local band = { 100, 101, 102 }
    local calibrator = observe({ 0, 10, 1800, 1810 }, band)
    local night, next_night = observe({ -9 * hour, 11 * hour }, band), observe({ 20 * hour }, band)
    expect_reach(counting(calibrator, { nchan = 1 }), night, next_night)
    expect_reach(counting(calibrator, { combine = "scans" }), night, next_night)
    expect_reach(counting(calibrator), observe({ -hour, 900, 2 * hour }, band), night)
    local two_nights = counting(observe { 0, 10, 48 * hour, 48 * hour + 10 })
    expect_reach(two_nights, observe { hour, 47 * hour }, observe { 24 * hour })
    local long = observe((hour * rille.arange(0, 30)):totable())
    expect_reach(counting(long), long, observe { 44 * hour })
  end)

  it("is its own windows, and not the band between them", function()
    expect_reach(
      counting(observe({ 0 }, { 150 })),
      observe({ 0 }, { 153 }),
      observe({ 0 }, { 200 })
    )
    local vis = observe({ 0 }, { 100, 101, 102, 103, 200, 201, 202, 203 })
    for nchan = 0, 2 do
      expect_reach(counting(vis, { nchan = nchan }), vis, observe({ 0 }, { 150 }))
    end
    local wide = observe({ 0 }, { 30, 50, 70, 90 })
    expect_reach(counting(wide:average { channels = 4 }), wide, observe({ 0 }, { 150 }))
  end)

  it("is no wider for combining what lies far apart", function()
    local apart = observe({ 0, 10, 700 * hour, 700 * hour + 10 }, { 100, 101, 800, 801 })
    local solution = counting(apart, { combine = "both" })
    expect_reach(solution, apart, observe({ 350 * hour }, { 100 }))
    expect_reach(solution, observe({ hour }, { 102 }), observe({ 0 }, { 450 }))
  end)

  it("is unbounded along an axis that a file lacks", function()
    local path = files.scratch "constant.h5"
    local attributes = { ["/s/a"] = { TITLE = "amplitude" }, ["/s/a/val"] = { AXES = "ant" } }
    rille.save(
      path,
      { s = { a = { ant = { "p", "q" }, val = { 2, 2 } } } },
      { attributes = attributes }
    )
    local vis = observe({ 0 }, { 1400 }):with { antennas = { "p", "q" } }
    for _, each in and_saved(rille.gains.read(path)) do
      expect.near({ 2 }, given(each, vis), 1e-6)
    end
  end)
end)
