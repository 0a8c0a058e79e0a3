local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local i = rille.i

--- Baselines 1-2, 1-3 and 2-2 at two times; the value of a sample is its row-major position.
local function small(changes)
  local fields = {
    data = rille.arange(36):reshape { 6, 3, 2 },
    uvw = rille.arange(18):reshape { 6, 3 },
    time = { 0, 0, 0, 10, 10, 10 },
    antenna1 = { 1, 1, 2, 1, 1, 2 },
    antenna2 = { 2, 3, 2, 2, 3, 2 },
    antennas = { "A", "B", "C" },
    frequency = { 1e8, 2e8, 3e8 },
    products = { "xx", "yy" },
    centre = { ra = "12h30m", dec = "-0d30m" },
    object = "field",
  }
  for key, value in pairs(changes or {}) do
    fields[key] = value
  end
  return rille.radio.visibilities(fields)
end

local function first_values(vis) return vis.data[{ {}, 1, 1 }]:real() end

on_each_device("visibilities", function(device)
  it("take arrays or tables, and angles with units", function()
    local vis = small {
      weight = 2,
      antenna1 = { 0, 0, 1, 0, 0, 1 },
      antenna2 = { 1, 2, 1, 1, 2, 1 },
      base = 0,
    }
    assert.same(
      { "complex128", device, { "XX", "YY" }, 72 },
      { vis.data.dtype, vis.time.device, vis.products, vis.weight:sum() }
    )
    expect.equal({ 1, 1, 2, 1, 1, 2 }, vis.antenna1)
    expect.near({ 187.5, -0.5 }, { math.deg(vis.centre.ra), math.deg(vis.centre.dec) }, 1e-15)
    assert.matches("6 rows of 3 antennas; XX YY", tostring(vis))
    assert.equal("cpu", vis:to("cpu").uvw.device)
    assert.equal(59534 * 86400 + 73800, small({ time = "2021-11-16T20:30:00" }).time[6])
  end)

  it("say which field is wrong", function()
    expect.failure(
      "uvw has shape 6x2, but data of shape 6x3x2 needs 6x3",
      small,
      { uvw = rille.ones { 6, 2 } }
    )
    expect.failure("frequency has shape 2", small, { frequency = { 1, 2 } })
    expect.failure("positive number of hertz", small, { frequency = { 1, 0, 2 } })
    expect.failure("needs 2 products, not 1", small, { products = { "I" } })
    expect.failure("unknown product 'ZZ'", small, { products = { "XX", "ZZ" } })
    expect.failure("pass base = 0", small, { antenna1 = { 0, 0, 1, 0, 0, 1 } })
    expect.failure("only 2 antennas", small, { antennas = { "A", "B" } })
    expect.failure("over a turn", small, { centre = { ra = 180, dec = 0.5 } })
    expect.failure("past the pole", small, { centre = { ra = 0, dec = -26.7 } })
    expect.failure("UTC as", small, { time = "2021-02-30 00:00" })
  end)

  it("are selected by every criterion, and keep the rest", function()
    local vis = small()
    expect.equal({ 1, 13, 19, 31 }, first_values(vis:select { antennas = { "a", 2 } }))
    expect.equal({ 19, 25 }, first_values(vis:select { time = { 5 }, autocorrelations = false }))
    expect.equal({ 31, 1 }, first_values(vis:select { rows = rille.array { 5, 0 }, base = 0 }))
    expect.equal({ 7 }, first_values(vis:select { length = { 3, 7 } }))
    local part = vis:select {
      rows = 2,
      channels = { 2, 3 },
      frequency = { nil, "250MHz" },
      products = "YY",
    }
    assert.same(
      { 10, 2e8, { "YY" }, "field", vis.centre },
      { part.data:item().re, part.frequency:item(), part.products, part.object, part.centre }
    )
    assert.same({ 0, 3, 2 }, vis:select({ time = { 20, 30 } }).data.shape)
    expect.equal({ 1e8, 2e8 }, vis:select({ channels = { 0, 1 }, base = 0 }).frequency)
    expect.failure("give a list as rille.array", vis.select, vis, { rows = { 1, 3, 5 } })
    expect.failure("there is no antenna 'D'", vis.select, vis, { antennas = "D" })
  end)

  it("are flagged without changing the original", function()
    local vis = small()
    local flagged =
      vis:add_flags({ antennas = "C", channels = 2 }):add_flags { rows = 1, products = "XX" }
    expect.equal(
      { { 3, 2, 0, 0, 2, 0 }, { 1, 5, 1 } },
      { flagged.flag:sum { axis = { 2, 3 } }, flagged.flag:sum { axis = { 1, 3 } } }
    )
    assert.is_nil(vis.flag)
    assert.is_nil(flagged:with({ flag = false }).flag)
  end)

  it("form Stokes parameters from either kind of feed", function()
    local I, Q, U, V = 10, 3, 2, 1
    for _, feed in ipairs {
      { { "XX", "YY", "XY", "YX" }, { I + Q, I - Q, U + V * i, U - V * i } },
      { { "LR", "RL", "LL", "RR" }, { Q - U * i, Q + U * i, I - V, I + V } },
    } do
      local vis = small {
        data = rille.ones { 6, 3, 1 } * feed[2],
        products = feed[1],
        weight = { { { 1, 2, 3, 4 } } },
      }
      for name, value in pairs { I = I, Q = Q, U = U, V = V } do
        expect.equal(value + 0 * i, vis:stokes(name).data[{ 3, 1, 1 }], name)
      end
      assert.equal(feed[1][1] == "XX" and 2 or 6, vis:stokes().weight[{ 1, 1, 1 }])
    end
  end)

  it("are averaged over channels by weight, without flagged or NaN samples", function()
    local vis = small({ weight = { { { 1 }, { 3 }, { 1 } } } }):add_flags {
      rows = 2,
      channels = { 1, 2 },
    }
    vis.data[{ 3, 2, 1 }] = 0 / 0
    local mean = vis:average { channels = 2 }
    expect.equal({ { 2.5, 5 }, { 0, 11 }, { 13, 17 } }, mean.data[{ { 1, 3 }, {}, 1 }]:real())
    expect.equal(
      { { 4, 0, 1 }, { false, true, false } },
      { mean.weight[{ { 1, 3 }, 1, 1 }], mean.flag[{ { 1, 3 }, 1, 1 }] }
    )
    expect.equal({ 1.5e8, 3e8 }, mean.frequency)
    local with_gap = small { frequency = { 1e8, 8e8, 9e8 }, channel_width = 1e8 }
    expect.equal({ 1e8, 8.5e8 }, with_gap:average({ channels = 3 }).frequency)
  end)

  it("keep the uvw of an average in which one row has none", function()
    local vis = rille.radio.simulate { antennas = 2, steps = 3, interval = 10 }
    local uvw = rille.array { { 1, 2, 3 }, { 0 / 0, 0 / 0, 0 / 0 }, { 3, 4, 7 } }
    expect.near({ { 2, 3, 5 } }, vis:with({ uvw = uvw }):average({ seconds = 30 }).uvw, 1e-12)
  end)

  it("are averaged over time, baseline by baseline", function()
    local vis = small():add_flags { rows = 5 }
    local mean = vis:average { seconds = 20 }
    expect.equal(
      { { 10, 7, 22 }, { 5.5, 4, 11.5 }, { 5, 5, 5 }, { 2, 3, 2 } },
      { first_values(mean), mean.uvw[{ {}, 1 }], mean.time, mean.antenna2 }
    )
    expect.equal(vis.time, vis:average({ seconds = 10 }).time)
  end)
end)
