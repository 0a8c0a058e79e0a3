-- An interval that fails is solved again block by block.
local gains = require "support.gains"
local on_each_device = require "support.devices"
local rille = require "rille"

on_each_device("the blocks of a failed interval", function()
  it("are named if they fail alone, and the others are right", function()
    local clear =
      rille.radio.simulate { antennas = 6, steps = 2, frequency = { 1e8, 1.01e8, 1.02e8 } }
    local truth = gains.uniform({ 1, 3, 6, 1, 1 }, 0.5, 2):real()
    local vis = rille.gains.solution(clear, truth, { nchan = 1 }):corrupt(clear)
    -- In the second channel of the second step, only one antenna's baselines are left.
    local is_cut = rille.ne(vis.antenna1, 1) & rille.gt(vis.time, vis.time:min())
    local is_second = rille.eq(rille.arange(3), 2):reshape { 1, 3, 1 }
    vis = vis:with { flag = is_cut:reshape { -1, 1, 1 } & is_second }
    for _, start in ipairs { false, 1.5 } do
      local opts = { solint = 1, nchan = 1, quiet = true, start = start or nil }
      local solution, info = rille.gains.solve(vis, 1, opts)
      assert.same({ "converged", "singular" }, { info.intervals[1].reason, info.reason })
      assert.same({ 2 }, info.intervals[2].failed_blocks)
      assert.matches("block 2 at 101 MHz", info.message)
      assert.is_nil(info.message:find "directions")
      gains.near(truth[{ 1, 3 }], solution.gains[{ 2, 3 }]:abs(), 1e-3)
    end
  end)
end)
