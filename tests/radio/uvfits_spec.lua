local expect = require "support.expect"
local files = require "support.files"
local fits = require "support.fits"
local on_each_device = require "support.devices"
local rille = require "rille"

local read, i, light = rille.radio.read, rille.i, 299792458

local function julian(seconds) return seconds / 86400 + 2400000.5 end

local function check_example(vis, one, example)
  local row = example.row + 1
  assert.same(
    { example.ant1, example.ant2 },
    { vis.antennas[vis.antenna1[row]].number, vis.antennas[vis.antenna2[row]].number }
  )
  expect.near(example.uvw_m, vis.uvw[row], 1e-12)
  expect.near(
    { example.vis, example.weight },
    { { one.data[{ row, 1, 1 }] }, one.weight[{ row, 1, 1 }] },
    1e-7
  )
end

local function check_facts(name, facts)
  local vis = read(files.data("imaging/" .. name))
  assert.same(
    { facts.rows, facts.ifs * facts.channels_per_if, #facts.stokes_codes },
    vis.data.shape
  )
  expect.near(
    { facts.ra_deg, facts.dec_deg },
    { math.deg(vis.centre.ra), math.deg(vis.centre.dec) },
    1e-14
  )
  expect.near(
    { facts.freq_first_hz, facts.freq_last_hz },
    { vis.frequency[1], vis.frequency[-1] },
    1e-14
  )
  expect.near(
    { facts.jd_min, facts.jd_max },
    { julian(vis.time:min()), julian(vis.time:max()) },
    1e-15
  )
  local present = rille.zeros(#vis.antennas)
  present[vis.antenna1], present[vis.antenna2] = 1, 1
  assert.equal(facts.antennas_in_data, present:sum())
  local one = vis:stokes(#vis.products == 1 and vis.products[1] or "I")
  local used = ~one.flag[{ {}, {}, 1 }]
  local length = rille.hypot(vis.uvw[{ {}, { 1, 1 } }], vis.uvw[{ {}, { 2, 2 } }])
    * vis.frequency
    / light
  assert.equal(facts.samples_used, used:sum())
  expect.near(
    { facts.weight_sum, facts.max_uv_wavelengths },
    { one.weight:astype("float64"):sum(), length[used]:max() },
    1e-12
  )
  check_example(vis, one, facts.example)
end

on_each_device("real UVFITS files", function()
  files.with_data("give the facts that astropy reads", function()
    local checked = 0
    for name, facts in
      pairs(require("dkjson").decode(files.read(files.data "imaging/expected/facts.json")).files)
    do
      check_facts(name, facts)
      checked = checked + 1
    end
    assert.equal(5, checked)
  end)

  files.with_data("give a range of channels, and say when Stokes I is not there", function()
    local path = files.data "imaging/vlba_j0414_8if.uvfits"
    local part, whole =
      read(path, { channels = { 15, 18 } }), read(path):select { channels = { 15, 18 } }
    expect.equal(
      { whole.frequency, whole.data, whole.flag },
      { part.frequency, part.data, part.flag }
    )
    expect.failure("channels 1 to 129 are not among its 128", read, path, { channels = { 1, 129 } })
    local paper = read(files.data "imaging/paper_miriad_xy.uvfits")
    assert.equal(2000, paper.centre.equinox)
    expect.failure("Stokes I cannot be formed from XY", paper.stokes, paper, "I")
  end)
end)

--- One row of one sample, with any of that replaced.
local function made(changes)
  local file = {
    axes = {
      { "COMPLEX", 3 },
      { "STOKES", 1, -5 },
      { "FREQ", 1, 1e8 },
      { "RA", 1, 10 },
      { "DEC", 1, -20 },
    },
    parameters = { "UU", "VV", "WW", "DATE", "BASELINE" },
    rows = { { 0, 0, 0, 2450000.5, 258, 1, 2, 3 } },
  }
  for key, value in pairs(changes) do
    file[key] = value
  end
  return fits.groups(file)
end

local function numbers(vis)
  local list = {}
  for row = 1, #vis.data do
    list[row] = { vis.antennas[vis.antenna1[row]].number, vis.antennas[vis.antenna2[row]].number }
  end
  return list
end

describe("UVFITS dialects", function()
  before_each(function() rille.use "cpu" end)

  it("scale and add parameters in float64, and scale data apart from them", function()
    local vis = read(made {
      bitpix = 16,
      parameters = {
        "BASELINE",
        { "UU---SIN", 1e-9, 0 },
        { "UU---SIN", 1e-12, 0 },
        "VV",
        "WW",
        { "DATE", 1, 2450000.5 },
        { "DATE", 1e-9, 0 },
      },
      rows = { { 258, 5, 7, 0, 0, 2, 3, 4, -6, 8 } },
      cards = { "BSCALE", 0.5, "BZERO", 1 },
    })
    expect.near(
      { { 5.007e-9 * light, 0, 0 }, 3 - 2 * i, 5 },
      { vis.uvw[1], vis.data:item(), vis.weight:item() },
      1e-14
    )
    expect.near(3e-9 * 86400, vis.time[1] - 50002 * 86400, 1e-6)
  end)

  it("decode each row's baseline, with labels that have gaps", function()
    local antennas = fits.table("AIPS AN", {
      { "ANNAME", { "far", "near" } },
      { "NOSTA", { 300, 2 } },
      { "STABXYZ", { { 1, 2, 3 }, { 4, 5, 6 } } },
    })
    local vis = read(made {
      rows = {
        { 0, 0, 0, 0, 7 * 256 + 2, 0, 0, 1 },
        { 0, 0, 0, 0, 65536 + 300 * 2048 + 2.01, 0, 0, 1 },
      },
      tables = { antennas },
    })
    assert.same({ { 7, 2 }, { 300, 2 } }, numbers(vis))
    assert.same({ name = "far", number = 300, position = { 1, 2, 3 } }, vis.antennas[1])
    local both = { "UU", "VV", "WW", "DATE", "BASELINE", "ANTENNA1", "ANTENNA2" }
    assert.same(
      { { 8, 9 } },
      numbers(read(made { parameters = both, rows = { { 0, 0, 0, 0, 258, 8, 9, 0, 0, 1 } } }))
    )
  end)

  it("keep the antennas of subarrays apart", function()
    local function listing(names, version)
      return fits.table("AIPS AN", { { "ANNAME", names }, { "NOSTA", { 1, 2 } } }, version)
    end
    local vis = read(made {
      rows = { { 0, 0, 0, 0, 258.01, 0, 0, 1 } },
      tables = { listing({ "a", "b" }, 1), listing({ "c", "d" }, 2) },
    })
    assert.equal("c", vis.antennas[vis.antenna1[1]].name)
  end)

  it("take axes in any order, two-part values, and a lower sideband", function()
    local setups = {
      { "FRQSEL", { 1 } },
      { "IF FREQ", { { 0, 5e6 } } },
      { "CH WIDTH", { { 1e6, 2e6 } } },
      { "SIDEBAND", { { 1, -1 } } },
    }
    local row = { 0, 0, 0, 0, 258 }
    for k = 1, 8 do
      table.move({ k, 0 }, 1, 2, #row + 1, row)
    end
    local axes =
      { { "COMPLEX", 2 }, { "IF", 2 }, { "FREQ", 2, 1e8, 7, 2 }, { "STOKES", 2, -1, -1 } }
    local vis =
      read(made { axes = axes, rows = { row }, tables = { fits.table("AIPS FQ", setups) } })
    expect.equal({ 99e6, 100e6, 107e6, 105e6 }, vis.frequency)
    expect.equal({ { 1, 5 }, { 3, 7 }, { 2, 6 }, { 4, 8 } }, vis.data[1]:real())
    assert.same({ { "RR", "LL" }, 8, nil }, { vis.products, vis.weight:sum(), vis.centre })
    expect.failure("AIPS FQ table", read, made { axes = axes, rows = { row } })
  end)

  it("flag weights that are not positive", function()
    local vis = read(made {
      rows = {
        { 0, 0, 0, 0, 258, 1, 1, -2 },
        { 0, 0, 0, 0, 258, 1, 1, 0 },
        { 0, 0, 0, 0, 258, 1, 1, 0 / 0 },
      },
    })
    expect.equal(
      { { true, true, true }, { 2, 0, 0 } },
      { vis.flag:flatten(), vis.weight:flatten() }
    )
  end)

  it("never mix sources or set-ups", function()
    local sources = {
      { "ID. NO.", { 4, 9 } },
      { "SOURCE", { "3C273", "M87" } },
      { "RAEPO", { 1, 2 } },
      { "DECEPO", { 3, 4 } },
      { "EPOCH", { 2000, 1950 } },
    }
    local path = made {
      parameters = { "UU", "VV", "WW", "DATE", "BASELINE", "SOURCE", "FREQSEL" },
      rows = {
        { 0, 0, 0, 0, 258, 4, 1, 1, 0, 1 },
        { 0, 0, 0, 0, 258, 9, 1, 2, 0, 1 },
        { 0, 0, 0, 0, 258, 9, 2, 3, 0, 1 },
      },
      tables = {
        fits.table("AIPS FQ", { { "FRQSEL", { 1, 2 } }, { "IF FREQ", { 0, 1e6 } } }),
        fits.table("AIPS SU", sources),
      },
    }
    expect.failure("2 sources (3C273, M87); choose one with the option 'source'", read, path)
    expect.failure("2 frequency set-ups (1, 2)", read, path, { source = 9 })
    expect.failure("no source 'Sun'", read, path, { source = "Sun" })
    local vis = read(path, { source = "m87", setup = 2 })
    assert.same(
      { "M87", "FK4", 3, 101e6 },
      { vis.object, vis.centre.frame, vis.data:item().re, vis.frequency[1] }
    )
    expect.near({ 2, 4 }, { math.deg(vis.centre.ra), math.deg(vis.centre.dec) }, 1e-15)
  end)

  it("make one choose by number between sources of one name", function()
    local path = made {
      parameters = { "UU", "VV", "WW", "DATE", "BASELINE", "SOURCE" },
      rows = { { 0, 0, 0, 0, 258, 1, 5, 0, 1 }, { 0, 0, 0, 0, 258, 2, 6, 0, 1 } },
      tables = { fits.table("AIPS SU", { { "ID. NO.", { 1, 2 } }, { "SOURCE", { "A", "A" } } }) },
    }
    expect.failure("2 of its sources are named 'A'", read, path, { source = "A" })
    assert.equal(6, read(path, { source = 2 }).data:item().re)
  end)

  it("name tables that are not applied", function()
    local tables = {
      fits.table("AIPS BP", { { "SOURCE", { 1 } } }),
      fits.table("AIPS SN", { { "TIME", { 1 } } }),
    }
    assert.equal("BP SN", read(made { tables = tables }).unapplied)
  end)

  it("apply a table of flags", function()
    local rows = {}
    for k, baseline in ipairs { 258, 259, 258, 515 } do
      rows[k] = { 0, 0, 0, 2450000.5 + k / 8, baseline, 1, 0, 1 }
    end
    local entries = {
      { "ANTS", { { 1, 0 }, { 3, 2 } } },
      { "TIME RANGE", { { 0.25, 0.3 }, { 0, 0 } } },
    }
    local file = { rows = rows, tables = { fits.table("AIPS FG", entries) } }
    expect.failure("DATE-OBS", read, made(file))
    file.cards = { "DATE-OBS", "1995-10-10" }
    expect.equal({ false, true, false, true }, read(made(file)).flag:flatten())
  end)

  --- A table of two antennas, with more cards.
  local function antenna_table(positions, ...)
    local columns = { { "STABXYZ", positions }, { "POLTYA", { "Y", "Y" } } }
    table.move({ { "POLTYB", { "X", "X" } }, { "POLAA", { 90, 90 } } }, 1, 2, 3, columns)
    columns[5] = { "POLAB", { 0, 0 } }
    return { fits.table("AIPS AN", columns, 1, { ... }) }
  end
  local positions = { { 6e6, 2e6, 1e6 }, { 0, 0, 0 } }

  it("turn atomic time into UTC, and refuse a scale that is not known", function()
    for _, keyword in ipairs { "TIMSYS", "TIMESYS" } do
      local vis = read(made { tables = antenna_table(positions, keyword, "IAT") })
      expect.equal({ 50000 * 86400 - 29, 29 }, { vis.time[1], vis.time_offset })
    end
    expect.failure("scale LST", read, made { tables = antenna_table(positions, "TIMSYS", "LST") })
  end)

  it("put positions on right-handed axes, and feeds in one order", function()
    local vis = read(made { tables = antenna_table(positions, "XYZHAND", "LEFT") })
    expect.equal({ 6e6, -2e6, 1e6 }, vis.antennas[1].position)
    expect.near({ 0, math.pi / 2 }, vis.antennas[1].feed_angles, 1e-15)
    assert.same({ "XY", nil }, { vis.antennas[1].feeds, vis.antennas[2].position })
    local absolute = { { -10, 6e6, 0 }, { 0, 6e6, 20 } }
    vis = read(made { tables = antenna_table(absolute, "ARRAYY", 6e6) })
    expect.near({ 0, 10, 0 }, vis.antennas[1].position, 1e-9)
  end)

  it("name the frame of their frequencies in three ways", function()
    local axes = { { "COMPLEX", 3 }, { "STOKES", 1, -5 }, { "FREQ-HEL", 1, 1e8 } }
    assert.equal("BARYCENT", read(made { axes = axes }).spectral_frame)
    assert.equal("LSRD", read(made { cards = { "SPECSYS", "LSRD" } }).spectral_frame)
    local of_casa = read(made { cards = { "VELREF", 257, "ORIGIN", "casacore" } })
    local of_aips = read(made { cards = { "VELREF", 257, "ORIGIN", "AIPS" } })
    assert.same({ "LSRK", nil }, { of_casa.spectral_frame, of_aips.spectral_frame })
    expect.failure("frame MARS", read, made { cards = { "SPECSYS", "MARS" } })
    expect.failure("in MHz", read, made { cards = { "CUNIT4", "MHz" } })
  end)

  it("have a centre only in a frame that is known", function()
    local centre = read(made { cards = { "RADESYS", "FK4" } }).centre
    assert.same({ "FK4", 1950 }, { centre.frame, centre.equinox })
    assert.is_nil(read(made { cards = { "RADESYS", "GAPPT" } }).centre)
    assert.is_nil(read(made { cards = { "EPOCH", -1 } }).centre)
    local planets = { fits.table("AIPS PO", { { "SOURCE_ID", { 1 } } }) }
    assert.is_true(read(made { tables = planets }).centre.moving)
  end)

  it("weigh and scale a compressed row by its parameters", function()
    local vis = read(made {
      axes = { { "COMPLEX", 2 }, { "STOKES", 1, -5 }, { "FREQ", 1, 1e8 } },
      parameters = { "UU", "VV", "WW", "DATE", "BASELINE", "WEIGHT", "SCALE" },
      rows = { { 0, 0, 0, 0, 258, 7, 0.5, 4, 6 } },
    })
    expect.equal({ 2 + 3 * i, 7 }, { vis.data:item(), vis.weight:item() })
  end)

  it("refuse NCP baselines, other FITS files and every cut", function()
    expect.failure(
      "NCP",
      read,
      made { parameters = { "UU---NCP", "VV---NCP", "WW---NCP", "DATE", "BASELINE" } }
    )
    expect.failure(
      "no DATE parameter",
      read,
      made { parameters = { "UU", "VV", "WW", "LST", "BASELINE" } }
    )
    expect.failure("truncated", read, made { claimed_rows = 1e12 })
    rille.save(files.scratch "image.fits", { 1 })
    expect.failure("not UVFITS", read, files.scratch "image.fits")
    local whole = files.read(made { tables = { fits.table("AIPS AN", { { "NOSTA", { 1, 2 } } }) } })
    for _, length in ipairs {
      #whole - 2880 + 4,
      #whole - 2880 - 100,
      #whole - 2 * 2880 + 100,
      #whole - 3 * 2880 + 10,
    } do
      expect.failure("truncated", read, files.write("cut.uvfits", whole:sub(1, length)))
    end
  end)
end)
