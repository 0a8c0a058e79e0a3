-- A C program gets Lua's bits, since every step that decides a number is in the engine.
local from_c = require "support.radio_from_c"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local rille = require "rille"

on_each_device("calibration from C", function()
  --- Solves both ways, and gives Lua's results.
  local function solve_both(vis, model, opts)
    opts = opts or {}
    local arrays = { model = model, antennas = rille.array { #vis.antennas } }
    local printed = from_c.run_on("defaults_gains", vis, arrays, opts)
    opts.quiet = true
    local solution, info = rille.gains.solve(vis, model, opts)
    local record = { info.reason, info.iterations, info.error, info.message or "" }
    assert.equal(("%s %d %a [%s]"):format(table.unpack(record)), printed)
    from_c.wrote("gains", solution.gains)
    from_c.wrote("measures", info.measures)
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
  assert.equal(expected, from_c.run "example_gains")
end)
