local expect = require "support.expect"
local files = require "support.files"
local json = require "dkjson"
local on_each_device = require "support.devices"
local rille = require "rille"

local degree, hands = math.pi / 180, { "XX", "XY", "YX", "YY" }

local function read(text) return rille.radio.read_sky(files.write("sky.txt", text)) end

local function baselines(uvw, frequency, centre, products)
  uvw, frequency, products = rille.array(uvw), rille.array(frequency), products or hands
  return rille.radio.visibilities {
    data = rille.zeros { #uvw, #frequency, #products },
    uvw = uvw,
    frequency = frequency,
    channel_width = 1e6,
    products = products,
    time = 0,
    antenna1 = rille.ones(#uvw),
    antenna2 = rille.full(#uvw, 2),
    centre = { ra = centre[1], dec = centre[2] },
  }
end

describe("a sky model's file", function()
  local clean = "format = Name, Type, Patch, Ra, Dec, I, ReferenceFrequency='150e6', "
    .. [[
SpectralIndex='[]', MajorAxis, MinorAxis, Orientation
, , west, 08:00:00, 48.00.00
a1, GAUSSIAN, west, 08:13:36, +48.13.30.5, 33.5, , [-0.5, -0.04], 3.6, 7.2, 135
a2, POINT, west, -1:00:00, -00.30.00.0, -0.004, , , 5, 5
a3, POINT, , 1.5, 12.5deg, 2
]]

  it("gives sources and patches in radians", function()
    local sky = read(clean)
    local a1, a2, a3 = table.unpack(sky.sources)
    expect.near(
      { 123.4, 48 + 13 / 60 + 30.5 / 3600, 0.001, 0.002, 135 },
      rille.array { a1.ra, a1.dec, a1.major, a1.minor, a1.orientation } / degree,
      1e-12
    )
    assert.same(
      { 33.5, 150e6, { -0.5, -0.04 }, "west" },
      { a1.flux, a1.frequency, a1.spectrum, a1.patch }
    )
    expect.near(
      { 345 * degree, -0.5 * degree, 1.5, 12.5 * degree },
      { a2.ra % (2 * math.pi), a2.dec, a3.ra, a3.dec },
      1e-12
    )
    assert.is_nil(a2.major)
    assert.same({ "west", "a3" }, { sky.patches[1].name, sky.patches[2].name })
  end)

  it("is the same however it was saved", function()
    local expected = read(clean)
    for _, text in ipairs {
      clean:gsub("\n", "\r\n"),
      "\239\187\191# A title\n\n" .. clean:gsub("\n", ",,\n\n"),
      clean:gsub("format = ([^\n]*)", "# (%1) = FORMAT"),
      clean:gsub("format = ", "# "),
      clean:gsub(" Patch", "\u{a0}Patch"),
      "Sky model of one point source\n"
        .. clean:gsub("MajorAxis", "Major Axis"):gsub("SpectralIndex", "spectral_index"),
      clean:gsub("GAUSSIAN", "Gaussian"):gsub("Name, Type", "name, TYPE"),
      (clean:gsub("08:13:36,", "8h13m36s,"):gsub(", ", ",")),
    } do
      assert.same(expected.sources, read(text).sources)
    end
    assert.same({ 3, 0.5 }, {
      read("s, POINT, 0, 0, 3, 0.5").sources[1].flux,
      read("s, POINT, 0, 0, 3, 0.5").sources[1].Q,
    })
  end)

  it("names the line of a bad row", function()
    for _, row in ipairs {
      "b, POINT, west, 1, 1, nan",
      "b, SHAPELET, west, 1, 1, 1",
      "b, POINT, east, 1, 1, 1",
      "b, POINT, west, 1, 48:13:00, 1",
      "b, POINT, west, 1, 91.00.00, 1",
      "b, POINT, west, , 1, 1",
      ", POINT, east, 1, 1, 7",
      "#REF!, POINT, west, #REF!, 1, 1",
      "b, POINT, west, 1, 1, 1, , [-0.7.1]",
      "b, POINT, west, 1, 1, 1, , '-0,7'",
      "b, POINT, west, 1, 1, 1, 0, [-0.7]",
      "b, POINT, west, 1, 1, 1, , [-0.7",
    } do
      expect.failure("line 6", read, clean .. row)
    end
    expect.failure("did you mean SpectralIndex", read, (clean:gsub("SpectralIndex", "SpectralIdx")))
    expect.failure("line 1", read, "a, SHAPELET, 08:13:36.0, +48:13:03, 83.1")
    expect.failure("line 2", read, "format = Name, Type, Ra, Dec, I\na, GAUSSIAN, 1, 1, 1")
    expect.failure("sky.txt", read, "")
  end)
end)

on_each_device("prediction from a sky", function()
  it("follows the formula for a Gaussian far away, with smearing", function()
    local source = {
      ra = 1.3,
      dec = 0.6,
      flux = 2,
      major = 2e-5,
      minor = 1e-5,
      orientation = 0.4,
      frequency = 1e8,
      spectrum = { -0.7, 0.2 },
    }
    local l, m =
      math.cos(0.6) * math.sin(0.3),
      math.sin(0.6) * math.cos(0.5) - math.cos(0.6) * math.sin(0.5) * math.cos(0.3)
    local uvw = (rille.random.uniform { 5, 3 } - 0.5) * 1e5
    for _, f in ipairs { rille.linspace(1e8, 2e8, 37), 1e8 + 1e8 * rille.random.uniform(5) } do
      local function along(axis) return uvw[{ {}, { axis, axis } }] * f / 299792458 end
      local u, v, w, x = along(1), along(2), along(3), f / 1e8
      local turns = u * l + v * m + w * (math.sqrt(1 - l * l - m * m) - 1)
      local major, minor =
        2e-5 * (u * math.sin(0.4) + v * math.cos(0.4)),
        1e-5 * (u * math.cos(0.4) - v * math.sin(0.4))
      local expected = 2
        * x ^ (-0.7 + 0.2 * x:log10())
        * rille.exp(
          2 * math.pi * rille.i * turns - math.pi ^ 2 / math.log(16) * (major ^ 2 + minor ^ 2)
        )
      local sky, vis = rille.radio.sky { source }, baselines(uvw, f, { 1, 0.5 }, { "I" })
      expect.near(expected, sky:predict(vis)[{ 1, {}, {}, 1 }], 1e-9)
      local single = sky:predict(baselines(uvw, f, { 1, 0.5 }), { dtype = "complex64" })[1]
      expect.near(expected:expand_dims { axis = 3 } * rille.array { 1, 0, 0, 1 }, single, 1e-6)
      local y = math.pi * turns * 1e6 / f
      expect.near(
        expected * y:sin() / y,
        sky:predict(vis, { smearing = true })[{ 1, {}, {}, 1 }],
        1e-9
      )
    end
  end)

  it("sums plain points by direction, for any count of rows and channels", function()
    for _, shape in ipairs { { 1, 1 }, { 33, 16 }, { 150, 37 } } do
      local uvw = (rille.random.uniform { shape[1], 3 } - 0.5) * 1e4
      local f = 1e8 + 2e5 * rille.arange(shape[2])
      local function along(axis) return uvw[{ {}, { axis, axis } }] * f / 299792458 end
      local sources, expected = {}, { 0, 0 }
      for k = 1, shape[1] == 33 and 67 or 3 do -- a GPU takes 64 of a direction at a time
        local patch, ra = k == 2 and 2 or 1, 0.1 * k ^ 0.5
        sources[k] = { patch = tostring(patch), ra = ra, dec = 0, flux = 1 / k }
        local turns = along(1) * math.sin(ra) + along(3) * (math.cos(ra) - 1)
        expected[patch] = expected[patch] + rille.exp(2 * math.pi * rille.i * turns) / k
      end
      expect.near(
        rille.stack(expected):expand_dims { axis = 4 } * rille.array { 1, 0, 0, 1 },
        rille.radio.sky(sources):predict(baselines(uvw, f, { 0, 0 }), { dtype = "complex64" }),
        1e-6
      )
    end
  end)

  it("forms each product from the Stokes parameters", function()
    local function at_centre(source, products, frequency)
      source.ra, source.dec = 0, 0
      local values = rille.radio
        .sky({ source })
        :predict(baselines({ { 9, 9, 9 } }, { frequency or 1e8 }, { 0, 0 }, products))
        :flatten()
      return { values:real(), values:imag() }
    end
    local source = { flux = 10, Q = 1, U = 2, V = 3 }
    expect.near({ { 11, 2, 2, 9 }, { 0, 3, -3, 0 } }, at_centre(source, hands), 1e-12)
    expect.near(
      { { 13, 7, 1, 1 }, { 0, 0, 2, -2 } },
      at_centre(source, { "RR", "LL", "RL", "LR" }),
      1e-12
    )
    source = {
      flux = 10,
      frequency = 1e8,
      spectrum = { 2, 4 },
      polynomial = true,
      polarised_fraction = 0.5,
      polarisation_angle = 0.1,
      rotation_measure = 3,
    }
    local angle = 2 * (0.1 + 3 * (299792458 / 1.5e8) ^ 2)
    expect.near(
      { 12, 6 * math.cos(angle), 6 * math.sin(angle) },
      at_centre(source, { "I", "Q", "U" }, 1.5e8)[1],
      1e-12
    )
  end)

  it("groups patches into directions", function()
    local sky = rille.radio.sky {
      { ra = 0, dec = 0, flux = 1, patch = "a" },
      { ra = 0, dec = 0, flux = 2, patch = "b" },
      { ra = 0, dec = 0, flux = 4, patch = "a" },
      { ra = 0, dec = 0, flux = 8, name = "c" },
    }
    local vis = baselines({ { 1, 2, 3 } }, { 1e8 }, { 0, 0 }, { "I" })
    local function fluxes(directions)
      return sky:predict(vis, { directions = directions }):real():flatten()
    end
    expect.equal(
      { { 5, 2, 8 }, { 15 }, { 10, 5 } },
      { fluxes(), fluxes "merged", fluxes { { "c", "b" }, "a" } }
    )
    expect.failure("no patch", fluxes, { "d" })
    expect.failure("twice", fluxes, { "a", { "a", "b" } })
    expect.failure("a centre", sky.predict, sky, vis:with { centre = false })
  end)

  files.with_data("matches the references for real sky models, and WSClean", function()
    local function load(name) return rille.load(files.data("gains/predict/" .. name .. ".npy")) end
    for name, facts in pairs((json.decode(files.read(files.data "gains/predict/expected.json")))) do
      local sky = rille.radio.read_sky(files.data("gains/sky/" .. name))
      local vis = baselines(load "uvw", load "freq", facts.centre_rad)
      local function check(reference)
        local wrong = (sky:predict(vis, { directions = "merged" })[1] - load(reference)):abs():max()
        assert.is_true(wrong < 1e-5 * facts.flux_120MHz, reference .. ": " .. wrong)
      end
      assert.equal(facts.sources, #sky.sources)
      check(name:match "[^.]+")
      for _, source in ipairs(sky.sources) do
        source.absolute = true
      end
      if name:find "^tNDPPP" then check "tNDPPP-generic-skymodel_absolute" end
    end
    local vis = baselines(
      load "wsclean_uvw",
      load "wsclean_freq",
      { 0.426245723639, 0.578746973718 },
      { "XX" }
    )
    local model = rille.radio.read_sky(files.data "gains/sky/foursources.skymodel"):predict(vis)
    assert.is_true((model:sum { axis = { 1, 4 } } - load "wsclean_xx"):abs():max() < 0.01)
  end)
end)
