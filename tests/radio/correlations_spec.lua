local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local i, nan = rille.i, 0 / 0

local function read(changes)
  local opts = {
    real = { { 9, 1, 2 }, { nan, 9, 3 }, { nan, nan, 9 } },
    imag = { { 9, 4, nan }, { nan, 9, 6 }, { nan, nan, 9 } },
    antennas = { { 0, 0, 0 }, { 1, 2, 0.25 }, { 10, 20, 0 } },
    frequency = 299792458,
  }
  for key, value in pairs(changes) do
    opts[key] = value or nil
  end
  return rille.radio.read_correlations(opts)
end

on_each_device("correlation matrices", function()
  it("give the conjugate of the upper triangle, and flag NaN", function()
    local vis = read {}
    expect.equal({ 1 - 4 * i, 3 - 6 * i }, vis.data[~vis.flag])
    expect.equal({ { -1, -2, -0.25 }, { -10, -20, 0 }, { -9, -18, 0.25 } }, vis.uvw)
    expect.equal({ { 1, 1, 2 }, { 2, 3, 3 } }, { vis.antenna1, vis.antenna2 })
  end)

  it("take matrices of u, v and w, and stacks over time and channel", function()
    local u = rille.arange(9):reshape { 3, 3 }
    local stack = rille.arange(4):reshape { 2, 2, 1, 1 } * rille.ones { 3, 3 }
    local vis = read {
      antennas = false,
      u = u,
      v = -u,
      w = 0 * u,
      real = stack,
      imag = stack,
      frequency = { 1e8, 2e8 },
      time = 100,
      interval = 2,
    }
    expect.equal(
      { { 6, -6, 0 }, { 100, 100, 100, 102, 102, 102 }, { 3, 4 } },
      { vis.uvw[6], vis.time, vis.data[{ 4, {}, 1 }]:real() }
    )
  end)

  it("are multiplied by gains, and lose dead antennas", function()
    local gains = files.write("gains.txt", "# gains\n2 0 0 1 0\n0 2 90 1 0 0 0\n1 3 0 5 0\n")
    local vis = read { gains = gains }
    expect.near(rille.conj(2 * i * (1 + 4 * i) * 3), vis.data[{ 1, 1, 1 }], 1e-14)
    expect.equal({ false, true, true }, vis.flag:flatten())
    expect.near(5 - 20 * i, read({ gains = gains, product = "yy" }).data[{ 1, 1, 1 }], 1e-14)
  end)

  it("can have the delays of height and cables taken out", function()
    expect.near((1 - 4 * i) * i, read({ fringe_stop = true }).data[{ 1, 1, 1 }], 1e-14)
    expect.near((1 - 4 * i) * i, read({ cables = { 10.25, 10, 10 } }).data[{ 1, 1, 1 }], 1e-14)
  end)

  it("say what does not match", function()
    expect.failure(
      "there are 2 antennas, but the matrices have 3",
      read,
      { antennas = { { 0, 0, 0 }, { 1, 1, 1 } } }
    )
    expect.failure("gains has 2 values", read, { gains = { 1, 1 } })
    expect.failure("real square matrices", read, { real = { { 1, 2 } } })
    expect.failure("give antennas, or the matrices", read, { antennas = false })
    expect.failure("a site needs a time", read, { site = { latitude = 0, longitude = 0 } })
  end)
end)
