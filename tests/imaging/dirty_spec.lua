local eda2 = require "support.eda2"
local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local wide_field = require "support.wide_field"

local function dirty(vis, opts)
  opts.method = "direct"
  return rille.imaging.dirty(vis, opts)
end

on_each_device("the direct sum", function()
  it("reads 1 for a 1 Jy source anywhere, and NaN beyond the horizon", function()
    local sources = { { l = 0.6, m = -0.5 } }
    local vis = rille.radio.simulate {
      antennas = 9,
      radius = 2,
      centre = { ra = 0, dec = 0 },
      sources = sources,
      dtype = "complex128",
    }
    local image = dirty(vis, { size = { 21, 24 }, pixel = 0.1 })
    expect.near({ 1, 11 - 5, 13 - 6 }, { image:peak() }, 1e-13)
    assert.same(
      { true, false },
      { rille.isnan(image.data[{ 11, 3 }]), rille.isnan(image.data[{ 11, 4 }]) }
    )
  end)

  it("equals a snapshot when every baseline lies on a cell", function()
    local vis = rille.radio.simulate {
      antennas = { { 0, 0, 0 }, { 20, 10, 0 }, { -10, 30, 0 } },
      frequency = 299792458,
      noise = 1,
      dtype = "complex128",
    }
    expect.image(
      rille.imaging.snapshot(vis, { size = 9, cell = 10 }).data,
      dirty(vis, { size = 9, pixel = 1 / 90 }).data,
      1e-13
    )
    local _, info = dirty(vis, { size = 9, pixel = 1 / 50 })
    assert.same({ samples = 1, weight = 1, outside = 2 }, info)
    expect.failure("use a smaller pixel", dirty, vis, { size = 9, pixel = "10deg" })
    expect.failure("text with a unit", dirty, vis, { size = 9, pixel = "3 parsec" })
  end)

  local function real(name)
    return function() return wide_field.real(name) end
  end
  for name, case in pairs {
    mojave_natural = { real "vlba_m87_mojave", { size = 128, pixel = "0.3mas" } },
    j0414_natural = { real "vlba_j0414_8if", { size = 48, pixel = "0.5 mas" } },
    hydra_natural_every16 = {
      real "mwa_hydra_offset",
      { size = 1024, pixel = "0.01deg", region = { { 1, -1, 16 }, { 1, -1, 16 } } },
    },
    hydra_natural_cutout = {
      real "mwa_hydra_offset",
      { size = 1024, pixel = "0.01deg", region = { { 668, 731 }, { 186, 249 } } },
    },
    eda2_20211116_allsky = { function() return eda2 "20211116" end, { size = 96, pixel = 0.021 } },
  } do
    files.with_data(
      "gives " .. name .. " #slow",
      function()
        expect.image(
          rille.load(files.data("imaging/expected/" .. name .. ".npy")),
          dirty(case[1](), case[2]).data,
          1e-9
        )
      end
    )
  end
end)
