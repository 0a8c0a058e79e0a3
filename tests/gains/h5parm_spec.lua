local expect = require "support.expect"
local files = require "support.files"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local rille = require "rille"
local warnings = require "support.warnings"

local path = files.scratch "solutions.h5"

--- Writes tables {title, axes, val, ...} by name, as other programs might.
local function write_tables(tables)
  local attributes = {}
  for name, content in pairs(tables) do
    attributes["/" .. name], attributes["/" .. name .. "/val"] =
      { TITLE = content.title }, { AXES = content.axes }
    content.title, content.axes = nil, nil
  end
  rille.save(path, { set = tables }, { attributes = { ["/set"] = attributes }, overwrite = true })
end

on_each_device("H5parm", function()
  before_each(function() os.remove(path) end)

  it("gives each sample the gain that it had, for any grid", function()
    for trial = 1, 12 do
      local steps, channels = math.random(1, 9), math.random(1, 9)
      local vis =
        gains.case({ antennas = 3, steps = steps, channels = channels, slots = { 1 } }).vis
      if trial % 3 == 0 then
        vis = vis:with { frequency = rille.random.uniform(channels) * 1e8 + 1e8 }
      end
      local solint = math.random(1, steps)
      local grid =
        { solint = solint, nchan = math.random(1, channels), slots = { 1, math.random(1, solint) } }
      local shape =
        rille.gains.solution(vis, rille.ones(({ 1, 2, 4 })[trial % 3 + 1]), grid).gains.shape
      local solution = rille.gains.solution(vis, gains.uniform(shape, -1, 1), grid)
      solution.gains[{ 1, 1, 2 }] = rille.nan
      solution:save(path)
      for direction = 1, 2 do
        local before, after =
          solution:corrupt(vis, { direction = direction }),
          rille.gains.read(path):corrupt(vis, { direction = direction })
        expect.near(before.data, after.data, 1e-6)
        expect.equal(before.flag, after.flag)
      end
    end
  end)

  it("holds TEC as DP3 does, and a phase beside it", function()
    local case = gains.case { nchan = 1, slots = { 1 }, scalar = true }
    for _, mode in ipairs { "tec", "tec_and_phase" } do
      local solution = gains.solve(case, { mode = mode, solint = 2, max_iterations = 3 })
      solution:save(path)
      local content, attributes = rille.load(path)
      assert.equal("time,ant,dir,freq", attributes["/sol000/tec000/val"].AXES)
      expect.equal(solution.tec:reshape { 2, 7, 1, 1 }, content["sol000/tec000/val"])
      assert.is_nil(content["sol000/amplitude000/val"])
      assert.equal(mode ~= "tec", content["sol000/phase000/val"] ~= nil)
      gains.near(solution:apply(case.vis).data, rille.gains.read(path):apply(case.vis).data, 1e-6)
    end
  end)

  it("is read by AXES and TITLE, with weights, clocks and any order", function()
    write_tables {
      a = {
        title = "phase",
        axes = "pol,ant",
        ant = { "p", "q" },
        pol = { "YY", "XX" },
        val = { { 0.1, 0.2 }, { 0.3, 0.4 } },
        weight = { { 1, 0 }, { 1, 1 } },
      },
      b = {
        title = "clock",
        axes = "ant,time",
        ant = { "p", "q" },
        time = { 20, 10 },
        val = { { 1e-9, 0 }, { 0, 0 } },
      },
    }
    local phases = rille.gains.read(path):at({ 10, 20 }, 2e8):angle()
    local turned = 0.4 * math.pi
    expect.near({
      { { { 0.3, 0.1 }, { 0.4, rille.nan } } },
      { { { 0.3 + turned, 0.1 + turned }, { 0.4, rille.nan } } },
    }, phases, 1e-12)
  end)

  it("asks where it is ambiguous, and names what is wrong", function()
    local function phases(ant, val)
      return { title = "phase", axes = "ant", ant = ant, val = val or { 1, 2 } }
    end
    write_tables { a = phases { "p", "q" }, b = phases { "q", "p" } }
    expect.failure("a (phase), b (phase)", rille.gains.read, path)
    expect.failure("differ along ant", rille.gains.read, path, { tables = { "a", "b" } })
    expect.near({ 1, 2 }, rille.gains.read(path, { tables = "b" }).gains:angle():flatten(), 1e-12)
    write_tables { a = phases({ "p", "q" }, { 1, 2, 3 }) }
    expect.failure("solutions.h5: set/a/ant does not fit", rille.gains.read, path)
    rille.save(path, rille.ones(2), { overwrite = true })
    expect.failure("no H5parm", rille.gains.read, path)
    local solution = rille.gains.solution(rille.radio.simulate { antennas = 2 }, 2)
    solution:save(path)
    solution:save(path, { set = "second" })
    expect.failure("already has the set", solution.save, solution, path, { set = "second" })
    expect.failure("second, sol000", rille.gains.read, path)
    expect.equal({ 2, 2 }, rille.gains.read(path, { set = "second" }).gains:real():flatten())
  end)

  it("replaces only its own unnamed set, and else adds the next free one", function()
    local vis = rille.radio.simulate { antennas = 2 }
    local function save(gain, opts) return rille.gains.solution(vis, gain):save(path, opts) end
    local function gain_of(set) return rille.gains.read(path, { set = set }).gains:real():mean() end
    assert.same({ "sol000", "sol000", 3 }, { save(2), save(3), gain_of() })
    save(4, { set = "sol001" })
    assert.matches("its set 'sol002'", warnings(function() save(5) end))
    save(6, { set = "sol001", overwrite = true })
    assert.same({ 3, 6, 5 }, { gain_of "sol000", gain_of "sol001", gain_of "sol002" })
    expect.failure("overwrite is false", save, 7, { overwrite = false })
    assert.same({ "sol000", 8 }, { save(8, { overwrite = true }), gain_of() })
    os.remove(path)
    save(9, { set = "sol000" })
    warnings(function() save(10) end)
    assert.same({ 9, 10 }, { gain_of "sol000", gain_of "sol001" })
  end)

  it("passes over errors, and turns diagonal gains by a rotation", function()
    write_tables {
      a = {
        title = "amplitude",
        axes = "ant,pol",
        ant = { "p" },
        pol = { "XX", "YY" },
        val = { { 2, 3 } },
      },
      e = { title = "error", axes = "ant", ant = { "p" }, val = { 7 } },
      r = { title = "rotation", axes = "ant", ant = { "p" }, val = { 0.5 } },
    }
    local cos, sin = math.cos(0.5), math.sin(0.5)
    local found = rille.gains.read(path).gains:real():flatten()
    expect.near({ 2 * cos, -2 * sin, 3 * sin, 3 * cos }, found, 1e-15)
    expect.failure("e is none of", rille.gains.read, path, { tables = "e" })
  end)

  it("opens a stored file of version 2, and refuses a later version", function()
    local solution = rille.gains.read "tests/data/h5parm_2.h5"
    expect.near({ 2, 3, 2, 3 }, solution.gains:abs():flatten(), 1e-15)
    expect.near({ 0, math.pi / 2, 0, math.pi / 2 }, solution.gains:angle():flatten(), 1e-15)
    solution:save(path)
    rille.save(path, { y = 0 }, { dataset = "sol000", attributes = { rille_format = 3 } })
    expect.failure("a later Rille wrote it", rille.gains.read, path)
  end)

  files.with_data("has the layout and the values of the reference file", function()
    local dd, reference = gains.load "dd", files.data "gains/dd/solutions.h5"
    local opts = { nchan = 3, slots = dd.intervals, directions = { "P0", "P1", "P2" } }
    rille.gains.solution(dd.vis, dd.gains_converged, opts):save(path)
    local ours, our_attributes = rille.load(path)
    local theirs, their_attributes = rille.load(reference)
    their_attributes["/sol000"].rille_format = 2
    assert.same(their_attributes, our_attributes)
    for name, value in pairs(theirs) do
      assert.same({ #value, value.shape }, { #ours[name], ours[name].shape })
      if name:find "val$" or name:find "weight$" or name:find "freq$" then
        expect.near(value, ours[name], 1e-12, name)
      end
    end
    assert.same(theirs["sol000/phase000/dir"], ours["sol000/phase000/dir"])
    gains.near(
      dd.gains_converged[{ {}, {}, rille.array { 1, 3, 6 } }],
      rille.gains.read(reference).gains[8],
      1e-12
    )
  end)

  files.with_data("reads a LOFAR bandpass", function()
    local solution = rille.gains.read(files.data "gains/h5parm/3C48.h5")
    local g = solution.gains
    assert.same({ { 1, 345, 74, 1, 2 }, "CS001HBA0" }, { g.shape, solution.antennas[1].name })
    expect.near({ 162.87889850481446, 163.5426069655225 }, g[{ 1, 1, 1, 1 }]:real(), 1e-15)
    assert.equal(2307, g:isnan():sum())
    expect.near(159.87153161156235, g[g:isfinite()]:real():mean(), 1e-12)
    assert.equal(187498478.18359375, solution.frequency[-1])
  end)
end)
