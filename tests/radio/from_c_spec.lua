-- A C program gets Lua's bits, since every step that decides a number is in the engine.
local expect = require "support.expect"
local from_c = require "support.radio_from_c"
local on_each_device = require "support.devices"
local rille = require "rille"

local names =
  "antenna1 antenna2 channel_width data exposure flag frequency scan time uvw weight window"

on_each_device("averaging from C", function()
  --- Two scans of four steps, and two windows of three channels. The times of one step lie a few
  --- seconds apart, as in an average by CASA.
  local function observe()
    local vis = rille.radio.simulate {
      antennas = 4,
      steps = 8,
      frequency = { 100e6, 101e6, 102e6, 120e6, 121e6, 122e6 },
      noise = 1,
      seed = 1,
    }
    local step = rille.arange(0, #vis.data - 1) // 6
    return vis:with {
      time = 10.0 * step + 1000 * (step // 4) + vis.antenna1,
      flag = rille.lt(rille.random.uniform(vis.data.shape, { seed = 2 }), 0.3),
      weight = false,
      channel_width = false,
      products = { "I" },
    }
  end

  local function average_both(opts)
    local vis = observe()
    local printed = from_c.run_on("defaults_radio", vis, { uvw = vis.uvw }, opts)
    local mean, present = vis:average(opts), ""
    for name in names:gmatch "%S+" do
      if mean[name] then
        from_c.wrote(name, name:find "^antenna" and mean[name] - 1 or mean[name])
        present = present .. name .. " "
      end
    end
    assert.equal(present, printed)
    return mean
  end

  it("has Lua's bits over channels, and keeps within windows", function()
    expect.equal({ 100.5e6, 102e6, 120.5e6, 122e6 }, average_both({ channels = 2 }).frequency)
  end)

  it("has Lua's bits over time, and keeps within scans", function()
    local mean = average_both { seconds = 20 }
    expect.equal({ 7, 27, 1047, 1067 }, mean.time[{ { 1, -1, 6 } }])
    expect.equal({ 1, 1, 2, 2 }, mean.scan[{ { 1, -1, 6 } }])
    expect.equal({ 20, 20, 20, 20 }, mean.exposure[{ { 1, -1, 6 } }])
  end)

  it("has Lua's bits over both", function() average_both { channels = 3, seconds = 30 } end)
end)
