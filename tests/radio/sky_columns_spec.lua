-- Each column of makesourcedb's format is honoured or refused. tests/peers/test_sky.py asks DP3.
local directions_of = require("rille.radio.sky").directions
local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"

local degree, light = math.pi / 180, 299792458

local function read(text) return rille.radio.read_sky(files.write("columns.txt", text)) end

--- A source of 10 Jy at 0, 0 with further columns.
local function source_with(columns, values)
  local text = "format = Name, Type, Ra, Dec, I, %s\ns, POINT, 0, 0, 10, %s\n"
  return read(text:format(columns, values))
end

--- Stokes I, Q and U at a frequency.
local function stokes(sky, frequency)
  local vis = rille.radio.visibilities {
    data = rille.zeros({ 1, 1, 3 }, { device = "cpu" }),
    uvw = { { 0, 0, 0 } },
    frequency = { frequency },
    products = { "I", "Q", "U" },
    time = 0,
    antenna1 = { 1 },
    antenna2 = { 2 },
    centre = { ra = 0, dec = 0 },
  }
  return sky:predict(vis):real():flatten()
end

describe("a sky model's columns", function()
  it("take no field if they are fixed, and ignore the field if they are not known", function()
    for columns, values in pairs {
      ["ReferenceFrequency=fixed'1e8', SpectralIndex"] = "-1",
      ["SpectralIndex=FIXED'[-1, 0]', ReferenceFrequency='1e8', Q"] = ", 0",
      ['Category=fixed"2", ReferenceFrequency, SpectralIndex'] = "1e8, [-1]",
      ["dummy, Category, , ReferenceFrequency, dummy, SpectralIndex"] = "7, 2, x, 1e8, 9, -1",
      ["RefType, ReferenceFrequency, SpectralIndex"] = "J2000, 1e8, '[-1]'",
    } do
      expect.near({ 5, 0, 0 }, stokes(source_with(columns, values), 2e8), 1e-12, columns)
    end
  end)

  it("give a coordinate in parts", function()
    local function place(columns, values)
      local source = read(("format = Name, I, %s\ns, 1, %s"):format(columns, values)).sources[1]
      return { source.ra / degree, source.dec / degree }
    end
    local parts = "Rah, Ram, Ras, Decd, Decm, Decs"
    expect.near({ 37.625, -2.51 }, place(parts, "2, 30, 30, -2, 30, 36"), 1e-12)
    expect.near({ 30, -0.51 }, place(parts, "2, , , 0, -30, -36"), 1e-12)
    expect.near({ 12.5, 22.5 }, place("Rad, Dech, Decm", "12.5, 1, 30"), 1e-12)
    expect.near({ 22.5, 0 }, place("Ra, Decd", "1.5h, 0"), 1e-12)
    for _, values in ipairs { "-0, 30, 36", "-2, -30, -36", "0, -30, 36" } do
      expect.failure("the sign of Decd is ambiguous", place, parts, "2, 0, 0, " .. values)
    end
    expect.failure("out of range", place, parts, "2, 0, 0, 90, 1, 0")
    expect.failure("has no Dec", place, parts, "2, 0, 0, , 1, 0")
    expect.failure("both Ra and Ram", place, "Ra, Ram, Dec", "1, 1, 1")
    expect.failure("both Rah and Rad", place, "Rah, Rad, Dec", "1, 1, 1")
  end)

  it("turn Q and U by a rotation measure, from the wavelength at which they are given", function()
    local columns = "Q, U, RotationMeasure, ReferenceFrequency, ReferenceWavelength, SpectralIndex"
    for values, given_at in pairs { ["1e8, , -1"] = 1e8, ["1e8, 2, -1"] = light / 2 } do
      for _, measure in ipairs { 0, 3 } do
        local sky = source_with(columns, ("3, 4, %g, %s"):format(measure, values))
        expect.near({ 1e9 / given_at, 3, 4 }, stokes(sky, given_at), 1e-12)
        local turn = 2 * measure * ((light / 2e8) ^ 2 - (light / given_at) ^ 2)
        local z = (3 + 4 * rille.i) * given_at / 2e8 * rille.exp(rille.i * turn)
        expect.near({ 5, z.re, z.im }, stokes(sky, 2e8), 1e-12)
      end
    end
    expect.near({ 5, 3, 4 }, stokes(source_with(columns, "3, 4, , 1e8, , -1"), 2e8), 1e-12)
  end)

  it("are refused by name where they cannot be honoured", function()
    for _, case in ipairs {
      { "RefType is 'B1950'", "RefType", "B1950" },
      { "RefType is 'SUN'", "RefType=fixed'SUN'", "" },
      { "needs a ReferenceWavelength", "Q, RotationMeasure", "1, 2" },
      { "not both", "Q, PolarizedFraction, RotationMeasure", "1, 0.1, 2" },
      { "wavelength of 0", "PolarizedFraction, RotationMeasure, ReferenceWavelength", "0.1, 2, 1" },
      {
        "LogarithmicSI is true",
        "Q, RotationMeasure, ReferenceWavelength, ReferenceFrequency, SpectralIndex, LogarithmicSI",
        "1, 2, 1, 1e8, [1], false",
      },
      { "'Q U V' is several columns", "Q U V", "1 2 3" },
      { "did you mean ReferenceWavelength", "ReferenceFrequency, ReferenceWavelen", "1e8, 2" },
      { "in one column", "SpectralIndex:0", "1" },
    } do
      expect.failure(case[1], source_with, case[2], case[3])
    end
    expect.failure("no column Ra", read, "# (Name, Type, L, B, I) = format\ns, POINT, 1, 1, 1")
    local given = { ra = 0, dec = 0, flux = 1, Q = 1, rotation_measure = 2 }
    expect.failure("give polarised_fraction", rille.radio.sky, { given })
  end)

  it("give an empty place in a spectrum the term 0", function()
    for text, terms in pairs {
      ["[,0.3]"] = { 0, 0.3 },
      ["[ -0.7 , , 0.3 ]"] = { -0.7, 0, 0.3 },
      ["[,,0.3]"] = { 0, 0, 0.3 },
      ["[0.3,]"] = { 0.3 },
    } do
      local sky = source_with("ReferenceFrequency, SpectralIndex", "1e8, " .. text)
      assert.same(terms, sky.sources[1].spectrum)
    end
    local far = ("1e8, [%s1]"):format((","):rep(40))
    expect.failure("at most", source_with, "ReferenceFrequency, SpectralIndex", far)
  end)

  it("have the same separator in the header and in the rows", function()
    local separators = { blanks = " ", commas = ", ", semicolons = ";", tabs = "\t" }
    for above, first in pairs(separators) do
      for below, second in pairs(separators) do
        local header = table.concat({ "Name", "Type", "Ra", "Dec", "I" }, first)
        local text = ("format = %s\n%s"):format(header, ("s POINT 0 0 5"):gsub(" ", second))
        if above == below then
          assert.equal(5, read(text).sources[1].flux)
        else
          local message = "line 2: it has %s between its fields, but the header has %s"
          expect.failure(message:format(below, above), read, text)
        end
      end
    end
  end)

  it("give a Gaussian the format's default of 1 for an empty width or orientation", function()
    local source = read("s, GAUSSIAN, 0, 0, 1, , , , 7").sources[1]
    local shape = { source.major * 3600, source.minor * 3600, source.orientation }
    expect.near({ 7, 1, 1 }, rille.array(shape) / degree, 1e-12)
  end)
end)

describe("a sky model's patches", function()
  local header = "format = Name, Type, Patch, Ra, Dec, I\n"

  it("are one if they have one name, wherever they are declared", function()
    local sky = read(header .. [[
a, POINT, late, 0, 0, 1
twin, POINT, , 0, 0, 2
, , late
, , other
twin, POINT, , 0, 0, 4
, , late
a, POINT, other, 0, 0, 8
late, POINT, , 0, 0, 16
]])
    assert.same({ "twin", "late", "other" }, {
      sky.patches[1].name,
      sky.patches[2].name,
      sky.patches[3].name,
      sky.patches[4],
    })
    expect.equal({ 6, 0, 0, 17, 0, 0, 8, 0, 0 }, stokes(sky, 1e8))
  end)

  it("give a direction at the mean of their sources, weighted by flux", function()
    local function ra_of(first, second)
      local rows = ", , p, 0, 0\na, POINT, p, -30deg, 0, %g\nb, POINT, p, 30deg, 0, %g"
      local directions = directions_of(read(header .. rows:format(first, second)))
      return (directions[1].ra + math.pi) % (2 * math.pi) - math.pi
    end
    local function expected(share) return math.atan(share * math.tan(30 * degree)) end
    expect.near(
      { expected(0.5), expected(0.5), expected(2), 0, 0 },
      { ra_of(1, 3), ra_of(-1, -3), ra_of(-1, 3), ra_of(-1, 1), ra_of(0, 0) },
      1e-12
    )
  end)
end)
