local expect = require "support.expect"
local files = require "support.files"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local picture = require "support.picture"
local rille = require "rille"

local turn = gains.turn

local function true_solution(case)
  return rille.gains.solution(case.vis, case.truth, { slots = case.slots, nchan = case.nchan })
end

on_each_device("a solution", function()
  it("corrupts and subtracts each direction in its own slots and blocks", function()
    local case = gains.case { steps = 7, channels = 11, nchan = 3, slots = { 1, 2, 3 } }
    local solution = true_solution(case)
    gains.near(case.vis.data, solution:predict(case.vis, case.model).data, 1e-6)
    assert.is_true(solution:subtract(case.vis, case.model).data:abs():max() < 1e-5)
    local left = solution:subtract(case.vis, case.model, { directions = { 1, "[direction3]" } })
    gains.near(case.model[2], solution:apply(left, { direction = 2 }).data, 1e-5)
    gains.near(
      left.data,
      solution:corrupt(left:with { data = case.model[2] }, { direction = 2 }).data,
      1e-5
    )
    expect.failure("say which direction", solution.apply, solution, case.vis)
    expect.failure("the model has 1 directions", solution.subtract, solution, case.vis, 1)
  end)

  it("flags what it cannot correct, and scales weights unless told not to", function()
    local vis = rille.radio.simulate { antennas = 3, products = { "XX", "YY", "XY", "YX" } }
    local solution = rille.gains.solution(
      vis,
      rille.array({ { 2, 3 }, { 1, 5 }, { 1, rille.nan } }):reshape { 3, 1, 2 }
    )
    local corrected = solution:apply(vis)
    expect.near({ 1 / 2, 1 / 15, 0, 0 }, corrected.data[{ 1, 1 }]:real(), 1e-7)
    expect.near({ 4, 225, 100, 9 }, corrected.weight[{ 1, 1 }], 1e-7)
    expect.equal({ 0, 4, 4 }, corrected.flag:sum { axis = { 2, 3 } })
    assert.is_nil(solution:apply(vis, { weights = false }).weight)
    assert.is_nil(solution:corrupt(vis).weight)
    assert.is_true(rille.gains.solution(vis, 1e-30):apply(vis).flag[{ 1, 1, 1 }])
    local lone = rille.gains.solution(vis:select { products = "YY" }, 2)
    expect.failure("of YY alone", lone.apply, lone, vis)
    assert.is_true(rille.gains.solution(vis, { 1, 2, 2, 4 }):apply(vis).flag:all())
  end)

  it("takes a sky apart by name, else by position, also after it was saved", function()
    local vis = rille.radio.simulate { antennas = 2, centre = { ra = 0, dec = 0 }, sources = {} }
    local sky = rille.radio.sky {
      { name = "a,1", ra = 0, dec = 0, flux = 1 },
      { name = "b", ra = 0, dec = 0, flux = 10 },
    }
    local function seen(values, names, opts)
      rille.gains.solution(vis, values, { directions = names }):save(files.scratch "parts.h5")
      return rille.gains.read(files.scratch "parts.h5"):predict(vis, sky, opts).data:real():item()
    end
    local two = { { 2 }, { 3 } }
    expect.near(
      { 44, 40, 40 },
      { seen(2), seen(2, { "b" }), seen(2, nil, { directions = { "b" } }) },
      1e-6
    )
    expect.near({ 94, 49 }, { seen(two), seen(two, { "b", "a,1" }) }, 1e-6)
  end)

  it("finds antennas by name", function()
    local vis = rille.radio
      .simulate({ antennas = 3, products = { "XX", "YY" } })
      :with { antennas = { "a", "b", "c" } }
    local solution = rille.gains.solution(vis, rille.array({ 2, 3, 5 }):reshape { 3, 1, 1 })
    local function first_hand(names, opts)
      local corrupted = solution:corrupt(vis:with { antennas = names }, opts)
      return rille.where(corrupted.flag, -1, corrupted.data:real())[{ {}, 1, 1 }]
    end
    expect.equal({ 10, 15, 6 }, first_hand { "c", "a", "b", "unused" })
    expect.equal({ 2, 6, 3 }, first_hand({ "a", "new", "b" }, { missing = "unit" }))
    expect.equal({ -1, 6, -1 }, first_hand({ "a", "new", "b" }, { missing = "flag" }))
    expect.failure("no antenna 'new'", first_hand, { "a", "new", "b" })
  end)

  it("interpolates amplitude and unwrapped phase", function()
    local vis = rille.radio.simulate { antennas = 2, time = { 100, 200 }, frequency = { 2e8, 1e8 } }
    local values = rille.array { { 1, 3 }, { 2, 4 } } * turn(rille.array { { 3 }, { -3 } })
    local solution =
      rille.gains.solution(vis, values:reshape { 2, 2, 1, 1, 1 }, { solint = 1, nchan = 1 })
    local function at(time, frequency, how)
      return solution:at(time, frequency, { interpolation = how })[{ 1, 1, 1, 1 }]
    end
    expect.near(2.75 * turn(3 + 0.25 * (2 * math.pi - 6)), at(125, 1.25e8, "linear"), 1e-12)
    expect.near(2 * turn(-3), at(999, "1GHz", "linear"), 1e-12)
    expect.near(3 * turn(3), at(125, 1.25e8), 1e-12)
    solution.gains[2] = rille.nan
    expect.near(3 * turn(3), at(125, 1e8, "linear"), 1e-12)
    assert.is_false(rille.isfinite(at(175, 1e8, "linear")))
  end)

  it("refers phases to an antenna, or to the next where that has none", function()
    local vis = rille.radio.simulate { antennas = 3, steps = 2, products = { "XX", "YY" } }
    local phases =
      rille.array({ { { 0.1, 0.2 }, { 0.4, 0.8 }, { 1, 2 } } }):broadcast_to({ 2, 3, 2 }):copy()
    phases[{ 2, 2 }] = rille.nan
    local solution =
      rille.gains.solution(vis, 2 * turn(phases):reshape { 2, 1, 3, 1, 2 }, { solint = 1 })
    local function first_antenna(...)
      return solution:reference(...).gains[{ {}, 1, 1, 1 }]:angle()
    end
    expect.near({ { -0.3, -0.6 }, { -0.9, -1.8 } }, first_antenna { 2, 3 }, 1e-12)
    expect.near(
      { { -0.3, -0.2 }, { 0, 0.1 } },
      first_antenna(2, { polarisations = "first" }),
      1e-12
    )
    expect.near(rille.ones { 3, 1, 2 }, solution:normalise().gains[{ 1, 1 }]:abs(), 1e-12)
  end)

  it("draws itself and its solve", function()
    local case = gains.case { nchan = 2 }
    local solution, info = gains.solve(case, { solint = 2 })
    for _, against in ipairs { "time", "frequency", "antenna", "both" } do
      local figure = solution:plot { against = against, direction = 2, antennas = { 1, 2, 5 } }
      assert.equal(against == "both" and 3 or 4, #figure.panels)
      figure:save(files.scratch "gains.svg")
    end
    assert.equal(7, #solution:plot({ show = "phase", polarisation = "yy" }).layers)
    assert.is_true(info:plot().settings.ylog)
    expect.failure("no TEC", solution.plot, solution, { show = "tec" })
  end)

  it("names the antennas that it draws side by side", function()
    local vis = rille.radio.simulate({ antennas = 3 }):with { antennas = { "Ef", "Wb", "On" } }
    local texts = picture(rille.gains.solution(vis, 2):plot { antennas = { "On", "Ef" } }).texts
    assert.is_true(texts.On.x < texts.Ef.x)
    assert.is_nil(texts.Wb)
  end)
end)
