-- Each sample gets the gains, and the model, of its own time, window and direction.
local expect = require "support.expect"
local files = require "support.files"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local rille = require "rille"

local counting = gains.counting
local path = files.scratch "matching.h5"

local function through_file(solution)
  solution:save(path, { overwrite = true })
  return rille.gains.read(path)
end

--- One baseline, on which every visibility is 1.
local function observe(megahertz, time)
  local frequency = rille.array(megahertz) * 1e6
  return rille.radio.simulate { antennas = 2, frequency = frequency, time = time or { 5e9 } }
end

--- The gain that each sample gets.
local function given(solution, vis, opts)
  local ones = vis:with { data = rille.ones(vis.data.shape) }
  return solution:corrupt(ones, opts).data:real():flatten() ^ 0.5
end

local function expect_given(expected, solution, vis, opts)
  expect.near(expected, given(solution, vis, opts), 1e-6)
end

on_each_device("gains in frequency", function()
  it("stay with their own window where windows share channels", function()
    local vis = observe { 100, 101, 102, 103, 102, 103, 104, 105 }
    local solution = counting(vis, { nchan = 4 })
    for _, opts in ipairs { {}, { interpolation = "linear" } } do
      expect_given({ 1, 1, 1, 1, 2, 2, 2, 2 }, solution, vis, opts)
      expect_given({ 2, 2, 2, 2 }, solution, observe { 102, 103, 104, 105 }, opts)
      expect_given({ 2, 2, 2, 1, 1, 1 }, solution, observe { 102, 103, 104, 101, 102, 103 }, opts)
      expect_given({ 1, 2 }, solution, observe { 100.5, 104.5 }, opts)
      expect.failure("may be of either", given, solution, observe { 102, 103 }, opts)
      expect.failure("may be of either", given, solution, observe { 102.5 }, opts)
    end
    expect.failure("solve each window alone", through_file, solution)
    solution:plot():save(files.scratch "windows.svg")
  end)

  it("of identical windows serve both together, and neither alone", function()
    local vis, one = observe { 100, 101, 102, 100, 101, 102 }, observe { 100, 101, 102 }
    local solution = counting(vis, { nchan = 1 })
    expect_given({ 1, 2, 3, 4, 5, 6 }, solution, vis)
    expect.failure("may be of either", given, solution, one)
    expect.failure("one gain for each frequency", through_file, solution)
    expect_given({ 1, 1, 1 }, through_file(counting(vis, { combine = "windows" })), one)
  end)

  it("of interleaved windows serve their own channels, also from a file", function()
    local vis = observe { 100, 102, 104, 106, 101, 103, 105, 107 }
    local solution = counting(vis, { nchan = 4 })
    for _, each in ipairs { solution, through_file(through_file(solution)) } do
      expect_given({ 1, 1, 1, 1, 2, 2, 2, 2 }, each, vis)
      expect_given({ 2, 2 }, each, observe { 103, 105 }, { interpolation = "linear" })
      expect.failure("may be of either", given, each, observe { 103.4 })
    end
  end)

  it("serve finer channels of falling windows that were averaged unevenly", function()
    local vis = observe { 104, 103, 102, 101, 100, 114, 113, 112, 111, 110 }
    local solution =
      counting(vis:with({ channel_width = 1e6 }):average { channels = 2 }, { nchan = 1 })
    expect_given({ 1, 1, 2, 2, 3, 4, 4, 5, 5, 6 }, through_file(solution), vis)
  end)

  it("end one block beyond their band, unless they are asked to go on", function()
    local solution = counting(observe { 100, 101, 102, 103 }, { nchan = 2 })
    for _, each in ipairs { solution, through_file(solution) } do
      expect_given({ 1, 2 }, each, observe { 98.6, 104.4 })
      expect.failure("extrapolate = true", given, each, observe { 98.4 })
      expect.failure("extrapolate = true", each.subtract, each, observe { 104.6 }, 1)
      expect_given({ 1, 2 }, each, observe { 45, 300 }, { extrapolate = true })
    end
  end)

  it("serve any band if they are TEC, whatever the windows", function()
    local frequency = rille.array { 100, 110, 120, 130, 120, 130, 140, 150 } * 1e6
    local tec = rille.array({ 0, 0.01, 0.02, -0.01 }):reshape { -1, 1, 1 }
    local function disturbed(at)
      local vis = rille.radio.simulate { antennas = 4, frequency = at }
      local phase = -8.44797245e9 * tec / at:reshape { -1, 1, 1, 1 }
      return rille.gains.solution(vis, gains.turn(phase), { nchan = 1 }):corrupt(vis)
    end
    local solution = rille.gains.solve(disturbed(frequency), 1, { mode = "tec" })
    for _, each in ipairs { solution, through_file(solution) } do
      assert.is_true((each:apply(disturbed(frequency / 3)).data - 1):abs():max() < 1e-3)
    end
  end)
end)

on_each_device("gains in time", function()
  local times = 5e9 + 10 * rille.arange(6, { device = "cpu" })

  it("go to the same instants on any clock", function()
    local utc = observe({ 100 }, times:totable())
    local tai = utc:with { time_offset = 35 }
    for _, source in ipairs { utc, tai } do
      local solution = counting(source, { solint = 1 })
      for _, each in ipairs { solution, through_file(through_file(solution)) } do
        expect_given({ 1, 2, 3, 4, 5, 6 }, each, utc)
        expect_given({ 1, 2, 3, 4, 5, 6 }, each, tai)
        expect.equal(times, each.time)
      end
      expect.equal(times + (source.time_offset or 0), rille.load(path)["sol000/phase000/time"])
    end
  end)

  it("of another program count on the clock of the data", function()
    local table_of = { ant = { "p", "q" }, time = { 135, 145 }, val = { { 1, 1 }, { 2, 2 } } }
    local attributes = { ["/s/a"] = { TITLE = "amplitude" }, ["/s/a/val"] = { AXES = "time,ant" } }
    rille.save(path, { s = { a = table_of } }, { attributes = attributes, overwrite = true })
    local solution = rille.gains.read(path)
    local vis = observe({ 100 }, { 100, 110 }):with { antennas = { "p", "q" }, time_offset = 35 }
    expect_given({ 1, 2 }, solution, vis)
    expect_given({ 1, 2 }, through_file(solution), vis)
  end)

  it("from an average go to the samples that made it, saved or not", function()
    for _ = 1, 12 do
      local steps, channels = math.random(2, 9), math.random(2, 9)
      local solint, nchan = math.random(1, steps), math.random(1, channels)
      local vis = observe(100 + rille.arange(4 * channels), 5e9 + rille.arange(4 * steps))
      local solution =
        counting(vis:average { seconds = 4, channels = 4 }, { solint = solint, nchan = nchan })
      local blocks = channels // nchan
      local interval = rille.arange(0, 4 * steps - 1) // (4 * solint)
      local block = ((rille.arange(0, 4 * channels - 1) // 4 + 1) * blocks - 1) // channels + 1
      local expected = (interval:reshape { -1, 1 } * blocks + block):flatten()
      expect_given(expected, solution, vis)
      expect_given(expected, through_file(solution), vis)
    end
  end)

  it("are solved by integration where baselines have times of their own", function()
    local even = rille.radio.simulate { antennas = 6, steps = 3, interval = 30 }
    local truth = 0.5 + rille.random.uniform { 3, 1, 6, 1, 1 }
    even = rille.gains.solution(even, truth, { solint = 1 }):corrupt(even)
    local function ragged(vis)
      return vis:with { time = vis.time + 20 * rille.random.uniform(#vis.data) }
    end
    local vis = ragged(even)
    local solver <close> = rille.gains.solver(vis, 1, { solint = 1, tolerance = 1e-7 })
    for _, each in ipairs { vis, ragged(even), even } do
      local solution = solver:solve(each, 1)
      gains.near(truth, solution.gains:abs(), 1e-5)
      assert.is_true((through_file(solution):apply(each).data - 1):abs():max() < 1e-4)
    end
    local first = vis:select { rows = { 1, 15 } }
    gains.near(truth[{ { 1, 1 } }], rille.gains.solve(first, 1, { solint = 1 }).gains:abs(), 1e-3)
    assert.equal(2, #rille.gains.solution(vis, 1, { solint = 2 }).time)
  end)

  it("are solved apart for subarrays that take turns, and for scans far apart", function()
    local function intervals(time, antenna1, antenna2)
      local vis = rille.radio.visibilities {
        data = rille.ones { #time, 1, 1 },
        time = time,
        antenna1 = antenna1,
        antenna2 = antenna2,
        frequency = 1e8,
        products = "I",
      }
      return #rille.gains.solution(vis, 1, { solint = 1 }).time
    end
    assert.equal(2, intervals({ 0, 0, 0, 9, 9, 9 }, { 1, 1, 2, 3, 3, 4 }, { 2, 3, 3, 4, 5, 5 }))
    assert.equal(4, intervals({ 0, 10, 900, 910 }, { 1, 1, 2, 2 }, { 2, 2, 3, 3 }))
  end)
end)

on_each_device("a model", function()
  local centre = { ra = 1, dec = -0.5 }

  it("is refused if its rows or channels are not the data's", function()
    local vis = rille.radio.simulate { antennas = 4, steps = 2, frequency = { 1e8, 2e8 } }
    vis = vis:with { antennas = { "a", "b", "c", "d" } }
    local solution, solver <close> = rille.gains.solution(vis, 1), rille.gains.solver(vis, vis)
    for message, model in pairs {
      ["row 1 of the model has another antenna1"] = vis:select { rows = { 12, 1, -1 } },
      ["another antenna2"] = vis:with { antennas = { "a", "b", "c", "e" } },
      ["another time"] = vis:with { time = vis.time + 1 },
      ["channel 2 of the model"] = vis:with { frequency = { 1e8, 2.1e8 } },
    } do
      expect.failure(message, rille.gains.solve, vis, model)
      expect.failure(message, rille.gains.solve, vis, { vis, model })
      expect.failure(message, solver.solve, solver, vis, model)
      expect.failure(message, solution.subtract, solution, vis, model)
      expect.failure(message, solution.predict, solution, vis, model)
    end
    local renumbered = vis:with {
      antennas = { "unused", "a", "b", "c", "d" },
      antenna1 = vis.antenna1 + 1,
      antenna2 = vis.antenna2 + 1,
      time = vis.time + 1e-4,
    }
    assert.equal(0, solution:subtract(vis, renumbered).data:abs():max())
  end)

  it("is predicted alike before and after the phases are referred", function()
    for _, case in ipairs {
      { products = { "XX", "XY", "YX", "YY" }, crossed = "U", parallel = "Q" },
      { products = { "RR", "RL", "LR", "LL" }, crossed = "Q", parallel = "V" },
    } do
      local blank = rille.radio.simulate { antennas = 6, centre = centre, products = case.products }
      for _, stokes in ipairs { case.crossed, case.parallel } do
        local sky = rille.radio.sky { { ra = 1, dec = -0.5, flux = 10, [stokes] = 2 } }
        local truth = rille.gains.solution(blank, gains.turn(rille.array { 0.3, 1 }))
        local vis = truth:predict(blank, sky)
        gains.near(vis.data, truth:reference(2):predict(vis, sky).data, 1e-6)
        for _, model in ipairs { sky, sky:predict(vis) } do
          for _, mode in ipairs { "diagonal", "full_jones" } do
            local opts = { mode = mode, start = truth, max_iterations = 3 }
            local free = rille.gains.solve(vis, model, opts)
            opts.reference = 2
            local referred = rille.gains.solve(vis, model, opts)
            local stored = through_file(free)
            for _, each in ipairs { referred, free:reference(2), stored:reference(2) } do
              gains.near(vis.data, each:predict(vis, model).data, 1e-5)
            end
            local last = referred.gains[{ 1, 1, 2, 1 }]:angle()[-1]
            expect.near(stokes == case.crossed and 0.7 or 0, last, 1e-5)
          end
        end
      end
    end
  end)

  it("is not divided by a name that was cut short, until the patches are listed", function()
    local vis = rille.radio.simulate { antennas = 2, centre = centre }
    local sources = {}
    for k, name in ipairs { "a", "b", "bc", "d" } do
      sources[k] = { name = name, ra = 1, dec = -0.5, flux = 10 ^ (k - 1) }
    end
    local sky = rille.radio.sky(sources)
    for _, name in ipairs { "[a,b", "[a,", "[a,bc" } do
      local solution = rille.gains.solution(vis, { { 1 }, { 2 } }, { directions = { "d", "x" } })
      solution.directions[2].name = name
      solution = through_file(solution)
      expect.failure("cut the name of direction 2 short", solution.subtract, solution, vis, sky)
      expect_given({ 2 }, solution, vis, { direction = "a" })
      expect.failure("no direction", given, solution, vis, { direction = "b" })
      solution.directions[2].patches = { "a", "bc" }
      expect.near({ 1404 }, solution:predict(vis, sky).data:real():flatten(), 1e-6)
    end
  end)
end)
