local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local path = files.scratch "saved.uvfits"

local function simulate(opts)
  opts.centre, opts.noise, opts.steps, opts.antennas =
    { ra = 1, dec = -0.5 }, 1, 2, opts.antennas or 4
  return rille.radio.simulate(opts)
end

local function expect_same(vis)
  vis:save(path)
  local back = rille.radio.read(path):select { products = vis.products }
  for _, name in ipairs { "data", "weight", "antenna1", "antenna2" } do
    assert.is_true(rille.eq(vis[name], back[name]):all(), name)
  end
  assert.equal(vis.flag and vis.flag:sum() or 0, back.flag and back.flag:sum() or 0)
  expect.near(vis.frequency, back.frequency, 1e-13)
  assert.is_true((vis.uvw - back.uvw):abs():max() <= 1e-7 * vis.uvw:abs():max())
  assert.is_true((vis.time - back.time):abs():max() < 1e-4)
  expect.near({ vis.centre.ra, vis.centre.dec }, { back.centre.ra, back.centre.dec }, 1e-14)
  for k, antenna in ipairs(vis.antennas) do
    assert.equal(antenna.name, back.antennas[k].name)
  end
  return back
end

on_each_device("vis:save", function()
  it("keeps samples, flags and labels, for any bands and products", function()
    for _, frequency in ipairs {
      { 1e8 },
      { 3e8, 2e8, 1e8 },
      { 1e8, 1.1e8, 2e8, 2.1e8 },
      { 1e8, 1.3e8, 1.4e8 },
    } do
      for _, products in ipairs { { "I" }, { "XX", "XY", "YX", "YY" }, { "LL", "RR" } } do
        expect_same(
          simulate({ frequency = frequency, products = products }):add_flags { antennas = 2 }
        )
      end
    end
    expect_same(simulate { antennas = 260, dtype = "complex128" })
  end)

  it("turns east, north and height into geocentric positions", function()
    local site = { latitude = "30deg", longitude = "90deg" }
    local back =
      expect_same(simulate { antennas = { { 1, 0, 0 }, { 0, 2, 0 }, { 0, 0, 2 } }, site = site })
    local positions =
      { back.antennas[1].position, back.antennas[2].position, back.antennas[3].position }
    local ground = rille.array { 0, 5528256.639, 3170373.735 } -- WGS84
    local offsets = { { -1, 0, 0 }, { 0, -1, 3 ^ 0.5 }, { 0, 3 ^ 0.5, 1 } }
    expect.near(offsets, rille.array(positions) - ground, 1e-3)
    expect.equal({ 0, 0, 0 }, back.origin)
  end)

  it("keeps widths, feeds and mounts, and names its frame as pyuvdata needs", function()
    local antennas = { { name = "a", feed_angles = { math.pi / 2, 0 }, mount = 6 }, "b" }
    local vis = simulate { antennas = 2, frequency = { 1e8, 1.02e8 } }
    local back = expect_same(vis:with { antennas = antennas, channel_width = 1e6 })
    expect.near(
      { { 1e6, 1e6 }, { math.pi / 2, 0 }, 6 },
      { back.channel_width, back.antennas[1].feed_angles, back.antennas[1].mount },
      1e-7
    )
    assert.same(
      { "icrs", "ICRS" },
      { files.read(path):match "RADESYS = '(%a+)", back.centre.frame }
    )
  end)

  it("keeps frames, units and exposures, through a selection and an average", function()
    local vis = simulate {}
    vis = vis:with { spectral_frame = "LSRK", rest_frequency = 1.42e9, unit = "K", exposure = 4 }
    local back = expect_same(vis:select({ antennas = { 1, 2 } }):average { seconds = 60 })
    assert.same({ "LSRK", 1.42e9, "K" }, { back.spectral_frame, back.rest_frequency, back.unit })
    expect.equal({ 8 }, back.exposure)
  end)

  it("replaces its own kind alone, and only under a name of its own kind", function()
    local vis, image = simulate {}, files.scratch "image_first.fits"
    vis:save(path)
    expect.failure("overwrite is false", vis.save, vis, path, { overwrite = false })
    rille.save(image, { 1 }, { overwrite = true })
    expect.failure("holds FITS data that are not UVFITS", vis.save, vis, image)
    vis:save(image, { overwrite = true })
    expect.equal(vis.data, rille.radio.read(image).data)
    expect.failure("another format", vis.save, vis, files.scratch "vis.h5")
    expect.failure("is for Measurement Sets", vis.save, vis, path, { window = 1 })
  end)

  it("refuses what UVFITS cannot hold, and leaves the old file", function()
    local vis = simulate {}
    vis:save(path)
    local before = files.read(path)
    expect.failure("a centre", vis.save, vis:with { centre = false }, path)
    expect.failure("ASCII", vis.save, vis:with { object = "Ω Cen" }, path)
    expect.failure("vis:save", rille.save, "x.fits", vis)
    assert.equal(before, files.read(path))
  end)

  files.with_data("keeps a real scan", function()
    local vis = rille.radio.read(files.data "gains/vla/j1008.uvfits")
    local back = expect_same(vis)
    local function on_earth(set) return rille.gains.solution(set, 1).antennas end
    for k, antenna in ipairs(on_earth(vis)) do
      expect.near(antenna.position, on_earth(back)[k].position, 1e-14)
      vis.antennas[k].position, back.antennas[k].position = nil, nil
    end
    assert.same({ vis.antennas, vis.object }, { back.antennas, back.object })
  end)
end)
