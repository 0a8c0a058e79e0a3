local eda2 = require "support.eda2"
local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local snapshot, simulate = rille.imaging.snapshot, rille.radio.simulate

local function saved(image)
  image:save(files.scratch "image.fits")
  return rille.load(files.scratch "image.fits")
end

--- A pixel's direction in degrees from the header alone, by Calabretta and Greisen (2002).
local function sky_from_header(header, y, x)
  local dx, dy = x - header.CRPIX1, y - header.CRPIX2
  local east = math.rad(header.CDELT1 * ((header.PC1_1 or 1) * dx + (header.PC1_2 or 0) * dy))
  local north = math.rad(header.CDELT2 * ((header.PC2_1 or 0) * dx + (header.PC2_2 or 1) * dy))
  local l, m, n, dec = 0, 0, 1, math.rad(header.CRVAL2)
  for _ = 1, 50 do
    l, m = east - (header.PV2_1 or 0) * (1 - n), north - (header.PV2_2 or 0) * (1 - n)
    n = math.sqrt(1 - l * l - m * m)
  end
  local ra = header.CRVAL1 + math.deg(math.atan(l, n * math.cos(dec) - m * math.sin(dec)))
  return { ra % 360, math.deg(math.asin(m * math.cos(dec) + n * math.sin(dec))) }
end

local function degrees(ra, dec) return { math.deg(ra), math.deg(dec) } end

local function distance(a, b)
  return math.sqrt(((a[1] - b[1]) * math.cos(math.rad(a[2]))) ^ 2 + (a[2] - b[2]) ^ 2)
end

on_each_device("images", function()
  for name, centre in pairs {
    ["at the zenith"] = false,
    ["far from it"] = { ra = "120deg", dec = "10deg" },
  } do
    it("place a source truly when a flat array looks " .. name, function()
      local source = centre and { 126, 17 } or { 105, -40 }
      local vis = simulate {
        antennas = 60,
        radius = 100,
        centre = centre or nil,
        sources = { { ra = math.rad(source[1]), dec = math.rad(source[2]) } },
      }
      local image = snapshot(vis, { size = { 1024, 900 }, pixel = { "0.08deg", "0.1deg" } })
      local _, y, x = image:peak()
      local _, header = saved(image)
      assert.is_true(distance(source, degrees(image:sky(y, x))) < 0.09)
      expect.near(sky_from_header(header, y, x), degrees(image:sky(y, x)), 1e-12)
      expect.near({ y, x }, { image:locate(image:sky(y, x)) }, 1e-10)
      assert.equal(centre and true, header.PV2_1 ~= nil)
    end)
  end

  it("follow a tilted array's slant, whatever flagged rows hold", function()
    local antennas = rille.random.uniform({ 40, 3 }, { seed = 1 }) * 40
    antennas[{ {}, 3 }] = 0.1 * antennas[{ {}, 1 }]
    local vis =
      simulate({ antennas = antennas, sources = { { ra = "100deg", dec = "10deg" } } }):add_flags {
        rows = 1,
      }
    local clean = snapshot(vis, { size = 512 })
    vis.uvw[1] = { 1e6, 0, 3e4 }
    assert.same(clean.cell, snapshot(vis, { size = 512 }).cell)
    local image = snapshot(vis, { size = 1024, cell = 0.25 })
    local _, y, x = image:peak()
    assert.is_true(distance({ 100, 10 }, degrees(image:sky(y, x))) < 0.3)
    expect.near(sky_from_header(select(2, saved(image)), y, x), degrees(image:sky(y, x)), 1e-12)
  end)

  it("give each time of a tracking array its own slant", function()
    local sources = { { ra = "160deg", dec = "25deg" } }
    local vis = simulate {
      antennas = 40,
      centre = { ra = "150deg", dec = "10deg" },
      steps = 3,
      interval = 3600,
      sources = sources,
    }
    local cube = snapshot(vis, { size = 512, cell = 0.25, per = "time" })
    expect.failure("the sky moves by", cube.sky, cube, 1, 1)
    for time = 1, 3 do
      local image = cube:at(time)
      assert.is_true(distance({ 160, 25 }, degrees(image:sky(select(2, image:peak())))) < 0.6)
    end
    local y, x = select(2, cube:at(1):peak())
    assert.is_true(distance({ 160, 25 }, sky_from_header(select(2, saved(cube)), y, x)) < 0.6)
  end)

  it("are saved with the axes and cards of a radio image", function()
    local vis = simulate {
      centre = { ra = "10deg", dec = "-20deg" },
      steps = 2,
      frequency = { 1e8, 1.1e8, 1.2e8 },
    }
    local cube = snapshot(
      vis:with { object = "M 87" },
      { size = { 7, 8 }, pixel = "1arcsec", per = { "time", "channel" } }
    )
    local data, header = saved(cube)
    expect.equal(cube.data, data[{ {}, 1 }])
    for key, value in pairs {
      CTYPE1 = "RA---SIN",
      CTYPE2 = "DEC--SIN",
      CTYPE3 = "FREQ",
      CTYPE4 = "STOKES",
      CTYPE5 = "TIME",
      CRPIX1 = 5,
      CRPIX2 = 4,
      CRVAL1 = 10,
      CRVAL2 = -20,
      CDELT1 = -1 / 3600,
      CDELT2 = 1 / 3600,
      CRVAL3 = 1e8,
      CDELT3 = 1e7,
      CRVAL4 = 1,
      CDELT5 = 10,
      BUNIT = "JY/BEAM",
      LONPOLE = 180,
      RADESYS = "ICRS",
      OBJECT = "M 87",
      ["DATE-OBS"] = "2025-01-01T16:00:00.000",
    } do
      expect.near(value, header[key], 1e-15, key)
    end
    assert.equal(3e7, select(2, saved(cube:mean())).CDELT3)
    assert.matches("cube of M 87 in Stokes I, 2x3x7x8 float32", tostring(cube))
  end)

  it("claim no coordinates that they do not have", function()
    local vis = simulate { frequency = { 1e8, 1.1e8, 1.5e8 }, steps = 2, interval = 600 }
    local _, header = saved(snapshot(vis:with { site = false }, { size = 8, per = "channel" }))
    assert.same({ "L", "CHANNEL", 1.1e8 }, { header.CTYPE1, header.CTYPE3, header.FREQ0002 })
    local cube = snapshot(vis, { size = 8, per = "time" })
    expect.failure("the sky moves by", cube.sky, cube, 1, 1)
    expect.near(600 * 360.9856 / 86400, math.deg(cube:at(2):sky(5, 5) - cube:at(1):sky(5, 5)), 2e-3)
  end)

  files.with_data("show Hydra A where WSClean finds it", function()
    local vis = rille.radio.read(files.data "imaging/mwa_hydra_offset.uvfits")
    local hydra = { 139.51854736386207, -12.110854036452144 }
    local exact = rille.imaging.dirty(
      vis,
      { size = 1024, pixel = "0.01deg", region = { { 691, 710 }, { 209, 228 } } }
    )
    local _, y, x = exact:peak()
    assert.same({ 10, 10 }, { y, x })
    expect.near(
      { hydra, hydra },
      { degrees(exact:sky(y, x)), sky_from_header(select(2, saved(exact)), y, x) },
      1e-12
    )
    -- Without its slant, the snapshot would be 0.1 degrees out.
    local quick = snapshot(vis, { size = 2048, pixel = "0.01deg" })
    assert.is_true(distance(hydra, degrees(quick:sky(select(2, quick:peak())))) < 0.015)
  end)

  files.with_data("put EDA2's zenith and sources where astropy does", function()
    local image = snapshot(eda2 "20211116", { size = 180, cell = 0.5 })
    assert.is_true(distance({ 120.072, -26.648 }, degrees(image:sky(91, 91))) < 0.007)
    for _, source in ipairs {
      { 139.524, -12.0956, 0.3261, 0.2256 },
      { 201.365, -43.019, 0.7216, -0.5615 },
      { 83.633, 22.0145, -0.5493, 0.6706 },
    } do
      local y, x = image:locate(math.rad(source[1]), math.rad(source[2]))
      expect.near({ source[3], source[4] }, { (91 - x) / 90, (y - 91) / 90 }, 2e-4)
    end
  end)
end)
