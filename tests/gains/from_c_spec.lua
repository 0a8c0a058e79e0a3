-- A C program gets Lua's bits, since every step that decides a number is in the engine.
local files = require "support.files"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local rille = require "rille"

--- What a program of the build prints. It must succeed.
local function run(name, ...)
  local program = files.quote(files.build .. "/bin/" .. name)
  local printed, code = files.run(table.concat({ program, ... }, " "))
  assert.equal(0, code, printed)
  return printed
end

--- The elements to the last bit. The sign of a NaN does not count.
local function digits(array)
  local words = {}
  for k, value in ipairs(rille.stack { array:real(), array:imag() }:flatten():totable()) do
    words[k] = value == value and ("%a"):format(value) or "nan"
  end
  return { array.shape, words }
end

on_each_device("calibration from C", function(device)
  --- Solves both ways, and gives Lua's results.
  local function solve_both(vis, model, opts)
    local folder = rille.mkdir(files.scratch "from_c")
    local function path(name) return ("%s/%s.npy"):format(folder, name) end
    for name, array in pairs {
      data = vis.data,
      flag = vis.flag or rille.zeros(vis.data.shape, { dtype = "bool" }),
      time = vis.time,
      antenna1 = vis.antenna1 - 1,
      antenna2 = vis.antenna2 - 1,
      frequency = vis.frequency,
      model = model,
    } do
      rille.save(path(name), array)
    end
    local words, given = { device, files.quote(folder), #vis.antennas }, { quiet = true }
    for name, value in pairs(opts or {}) do
      words[#words + 1], given[name] = ("%s %s"):format(name, value), value
    end
    local solution, info = rille.gains.solve(vis, model, given)
    assert.equal(
      ("%s %d %a [%s]"):format(info.reason, info.iterations, info.error, info.message or ""),
      run("defaults_gains", table.unpack(words))
    )
    assert.same(digits(solution.gains), digits(rille.load(path "gains")))
    assert.same(digits(info.measures), digits(rille.load(path "measures")))
    return solution, info
  end

  local function scaled(case, size) return case.vis:with { data = case.vis.data * size ^ 2 } end

  it("has Lua's defaults, for polarised directions and gains of any size", function()
    local case = gains.case { slots = { 1, 1, 1 }, antennas = 12 }
    for _, size in ipairs { 1, 1e-4, 3e3 } do
      local solution, info = solve_both(scaled(case, size), case.model)
      assert.is_true(info.converged)
      gains.near(gains.products(case.truth * size), gains.products(solution.gains), 1e-3)
    end
  end)

  it("chooses scalar gains for one product, and one channel a block for TEC", function()
    local case = gains.case { slots = { 1 }, scalar = true }
    local vis = scaled(case, 1e-3):select { products = { "XX" } }:with { products = { "I" } }
    local model = case.model[{ {}, {}, {}, { 1, 1 } }]:copy()
    assert.same({ 1, 1, 7, 1, 1 }, solve_both(vis, model).gains.shape)
    assert.same({ 1, 6, 7, 1, 1 }, solve_both(vis, model, { mode = "tec" }).gains.shape)
  end)

  it("starts as Lua does in the other modes", function()
    local case = gains.case { slots = { 1 } }
    for name, value in pairs { mode = "full_jones", phase_only = true, method = "plain" } do
      solve_both(scaled(case, 1e-2), case.model, { [name] = value })
    end
  end)

  it("solves the blocks of a failed interval one by one, and names the one that fails", function()
    local case = gains.case { slots = { 1 }, steps = 2, channels = 3 }
    -- In the second channel of the second step, only one antenna's baselines are left.
    local is_cut = rille.ne(case.vis.antenna1, 1) & rille.eq(case.step, 2)
    local is_second = rille.eq(rille.arange(3), 2):reshape { 1, 3, 1 }
    local vis = case.vis:with { flag = is_cut:reshape { -1, 1, 1 } & is_second }
    local _, info = solve_both(vis, case.model, { solint = 1, nchan = 1, mode = "scalar" })
    assert.matches("first in number 2, in 1 of 3 blocks, first in block 2 at 124 MHz", info.message)
  end)
end)

it("the example in C finds known gains", function()
  local expected = ("the last gain is %.5f at %.3f rad\n"):format(1e-3 * 1.7, 0.4 * 7)
  assert.equal(expected, run "example_gains")
end)
