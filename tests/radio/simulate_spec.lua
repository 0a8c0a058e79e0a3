local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local simulate = rille.radio.simulate

on_each_device("the simulator", function()
  it("follows the measurement equation", function()
    local vis = simulate {
      antennas = { { 3, 4, 1 }, { 0, 0, 0 } },
      frequency = 2 * 299792458,
      sources = { { flux = 2, l = 0.1, m = -0.2 }, { flux = 0.5 } },
      products = { "XX", "XY" },
      dtype = "complex128",
    }
    local phase = 2 * math.pi * 2 * (3 * 0.1 - 4 * 0.2 + math.sqrt(0.95) - 1)
    expect.near(
      { 0.5 + 2 * math.cos(phase) + 2 * math.sin(phase) * rille.i, 0 * rille.i },
      vis.data:flatten(),
      1e-14
    )
    expect.equal({ { 3, 4, 1 } }, vis.uvw)
  end)

  it("tracks a centre as the textbook's hour angle has it", function()
    -- At noon on 1 January 2000 the axes of date are those of the ICRS but for nutation.
    local latitude, longitude, ra, dec, east, north, height = -0.5, 2, 1, -0.3, 100, 200, 30
    local vis = simulate {
      antennas = { { east, north, height }, { 0, 0, 0 } },
      site = { latitude = latitude, longitude = longitude },
      centre = { ra = ra, dec = dec },
      time = "2000-01-01 12:00",
      steps = 3,
      interval = 3600,
    }
    local x = height * math.cos(latitude) - north * math.sin(latitude)
    local z = height * math.sin(latitude) + north * math.cos(latitude)
    for step = 1, 3 do
      local hour = math.rad(280.46061837 + 360.98564737 * (step - 1) / 24) + longitude - ra
      local e = x * math.cos(hour) - east * math.sin(hour)
      local uvw = {
        x * math.sin(hour) + east * math.cos(hour),
        z * math.cos(dec) - e * math.sin(dec),
        e * math.cos(dec) + z * math.sin(dec),
      }
      expect.image(uvw, vis.uvw[step], 1e-4)
    end
  end)

  it("adds seeded noise, with weights to match", function()
    local opts = { antennas = 200, sources = {}, noise = 0.5, seed = 3 }
    local vis = simulate(opts)
    expect.near(
      { 0.5, 0.5, 4 },
      { vis.data:real():std(), vis.data:imag():std(), vis.weight:mean() },
      0.01
    )
    assert.is_true(rille.eq(vis.data, simulate(opts).data):all())
  end)

  it("refuses what it cannot simulate", function()
    expect.failure("beyond the horizon", simulate, { sources = { { l = 1 } } })
    expect.failure("list of sources", simulate, { sources = { flux = 1 } })
    expect.failure("at most 16384 antennas", simulate, { antennas = 1e9 })
    expect.failure("two antennas", simulate, { antennas = 1 })
  end)
end)
