-- Files that libraries would trust too far, and what fuzzing has found.
local expect = require "support.expect"
local files = require "support.files"
local fits = require "support.fits"
local rille = require "rille"
local warnings = require "support.warnings"

local function load_fits(bytes) return rille.load(files.write("made.fits", bytes)) end

--- The same bytes, with the last card of that key replaced.
local function with_card(bytes, key, card)
  local at = bytes:match(".*()" .. ("%-8s="):format(key))
  return bytes:sub(1, at - 1) .. ("%-80s"):format(card) .. bytes:sub(at + 80)
end

local function table_of(cards, width, rows, data, heap)
  return fits.empty_primary .. fits.binary(width, rows, cards, data, heap)
end

describe("FITS", function()
  before_each(function() rille.use "cpu" end)

  local numbers = table_of({ "TFIELDS", 1, "TFORM1", "J" }, 4, 1, "\0\0\0\7")

  it("is refused where a header's sizes are wrong", function()
    for _, case in ipairs {
      { "NAXIS2", "NAXIS2  = -1", "NAXIS2 is '-1'" },
      { "NAXIS1", "NAXIS1  = 1E300", "NAXIS1 is '1E300'" },
      { "NAXIS", "NAXIS   = 100", "NAXIS is '100'" },
      { "PCOUNT", "COMMENT", "PCOUNT is not in its place" },
      { "PCOUNT", "PCOUNT  = -2884", "PCOUNT is '-2884'" },
      { "TFIELDS", "TFIELDS = 1000000000", "TFIELDS is '1000000000'" },
      { "NAXIS2", "NAXIS2  = 4611686018427387904", "its header promises more than 2^58" },
    } do
      local bytes = with_card(numbers, case[1], case[2])
      expect.failure("HDU 2 is damaged: " .. case[3], load_fits, bytes)
      bytes = with_card(bytes, "XTENSION", "XTENSIONAL= 'BINTABLE'")
      expect.failure("HDU 2 is damaged: " .. case[3], load_fits, bytes)
    end
  end)

  it("is refused where it stops inside a header, but not for padding", function()
    for _, length in ipairs { 80, 2880 + 4, 2880 + 400, 2 * 2880 - 1 } do
      expect.failure("truncated inside the header", load_fits, numbers:sub(1, length))
    end
    for _, padding in ipairs { "\n", ("\0"):rep(2880), (" "):rep(100) } do
      expect.equal({ 7 }, load_fits(numbers .. padding).column1)
    end
  end)

  it("is refused where its tiles are wrong", function()
    expect.failure("tiles have no size", load_fits, fits.tiles { ZTILE2 = 0 })
    expect.failure("a size that cannot be read", load_fits, fits.tiles { ZVAL2 = 3 })
    expect.failure("truncated", load_fits, fits.tiles { places = { 5, 0, 5, 9000 } })
  end)

  it("gives true or false for any byte of a logical column", function()
    local flags = load_fits(table_of({ "TFIELDS", 1, "TFORM1", "L" }, 1, 4, "TF\0\1")).column1
    assert.equal(2, flags:astype("int32"):sum())
  end)

  it("gives texts that are longer than cfitsio's buffer", function()
    local text, cards = ("abc "):rep(20000) .. "d", { "TFIELDS", 1, "TFORM1", "1PA" }
    local places = fits.pack("i4", { #text, 0, 0, 0 })
    assert.same({ text, "" }, load_fits(table_of(cards, 8, 2, places, text)).column1)
    local path = files.scratch "a.fits"
    expect.failure("a text has at most 28799 bytes", rille.save, path, { a = { text } })
    text = text:sub(-28799):gsub("^ ", "x")
    rille.save(path, { a = { text, "b" } })
    assert.same({ text, "b" }, rille.load(path).a)
  end)

  it("gives the first of two cards of one key", function()
    local start = { "SIMPLE", true, "BITPIX", 8, "NAXIS", 1, "NAXIS1", 1 }
    local _, header = load_fits(fits.hdu({ start, { "NOTE", "one", "NOTE", "two" } }, "a"))
    assert.equal("one", header.NOTE)
  end)

  it("keeps its shape whatever a key is disguised as", function()
    local header = { ["HIERARCH NAXIS1"] = 1, ["NAXIS1    "] = 1, ["HIERARCH ESO A"] = 2 }
    rille.save(files.scratch "a.fits", { 1, 2, 3 }, { header = header })
    local image, back = rille.load(files.scratch "a.fits")
    assert.same({ { 1, 2, 3 }, 2 }, { image:totable(), back["ESO A"] })
  end)

  it("keeps a table of more rows than one pass takes", function()
    local count, names = 9001, {}
    for k = 1, count do
      names[k] = "n" .. k
    end
    local columns = { a = rille.arange(2 * count):reshape { -1, 2 }, name = names }
    rille.save(files.scratch "rows.fits", columns)
    local back = rille.load(files.scratch "rows.fits")
    assert.same({ true, names }, { rille.eq(columns.a, back.a):all(), back.name })
  end)
end)

describe("an array of several pieces", function()
  for ending in ("npy npz fits h5"):gmatch "%S+" do
    it("is kept in ." .. ending, function()
      local path = files.scratch("large." .. ending)
      local a <close> = rille.arange(1, 2200000, { device = "cpu" }):astype "float64"
      rille.save(path, a:reshape { 1, 1100, 2000 })
      assert.is_true(rille.eq(rille.load(path, { device = "cpu" }):flatten(), a):all())
      os.remove(path)
    end)
  end
end)

describe("HDF5", function()
  before_each(function() rille.use "cpu" end)

  local function made(kind)
    local path = files.scratch(kind .. ".h5")
    rille.save(files.scratch "other.h5", { 5 })
    rille.save(path, { own = { 1 } }, { overwrite = true })
    local command = "%s/bin/make_hdf5 %s %s outside"
    assert.equal("", (files.run(command:format(files.quote(files.build), files.quote(path), kind))))
    return path
  end

  it("neither reads nor writes through a link into another file", function()
    local path, message = made "external", "is a link into another file"
    assert.matches(
      "left out outside",
      warnings(function() expect.equal({ 1 }, rille.load(path).own) end)
    )
    expect.failure(message, rille.load, path, { dataset = "outside/data" })
    expect.failure(message, rille.save, path, { 6 }, { dataset = "outside/data" })
    expect.equal({ 5 }, rille.load(files.scratch "other.h5"))
  end)

  it(
    "refuses a virtual dataset, which would be zeros without its sources",
    function()
      expect.failure(
        "outside: its data lie in other files",
        rille.load,
        made "virtual",
        { dataset = "outside" }
      )
    end
  )

  it("does not take a set of gains that it cannot read for a missing one", function()
    local vis = rille.radio.simulate { antennas = 3, steps = 1 }
    local solution = rille.gains.solution(vis, rille.full({ 3, 1, 1 }, 2))
    local path, opts = made "virtual", { set = "outside" }
    expect.failure("already has the set 'outside'", solution.save, solution, path, opts)
  end)

  it("keeps large attributes, and long names", function()
    local path, name = files.scratch "long.h5", ("n"):rep(3000)
    rille.save(path, { 1 }, { attributes = { [name] = rille.arange(10000) } })
    assert.equal(10000 * 10001 / 2, select(2, rille.load(path))[name]:sum())
  end)
end)

describe("text", function()
  before_each(function() rille.use "cpu" end)

  local function load(text) return rille.load(files.write("a.csv", text)) end

  it("has the same lines wherever the window ends", function()
    for shift = 0, 7 do
      local text = "#" .. (" "):rep(shift) .. "\r\n" .. ("1 2 3\r\n"):rep(9361) .. "1 2 x\r\n"
      local path = files.write("a.txt", text)
      expect.failure("line 9363: phi2", rille.crystal.read_texture, path, { unit = "degrees" })
    end
    assert.same({ "a\r\nb\rc" }, load('t,v\r\n"a\r\nb\rc",1\r\n\26').t)
  end)

  it("does not end at DOS's mark in the middle", function()
    local path = files.write("a.txt", "a 1 2 3\n\26\nb 1 2 3\n")
    expect.failure("line 2: it ends after 1 of 4", rille.radio.read_antennas, path)
  end)

  it("spells numbers alike for every reader", function()
    local function each_reader(number)
      local function path(name, text) return files.write(name, text:format(number)) end
      local banner = "%%%%MatrixMarket matrix array real general\n1 1\n%s"
      return {
        function() return rille.load(path("a.csv", "x\n1\n%s")).x[2] end,
        function() return rille.load(path("a.mtx", banner))[1] end,
        function() return rille.radio.read_antennas(path("a.txt", "a %s 0 0"))[1].position[1] end,
        function() return rille.radio.read_sky(path("a.sky", "a POINT 0 0 %s")).sources[1].flux end,
      }
    end
    for number in ("150 +150. 1.5e2 1.5D+02 1.5d2 15D+1 .15E3"):gmatch "%S+" do
      for _, read in ipairs(each_reader(number)) do
        assert.equal(150, read(), number)
      end
    end
    for number in ("0x96 3d5 1.5e 1_5"):gmatch "%S+" do
      for _, read in ipairs(each_reader(number)) do
        expect.failure("'" .. number .. "'", read)
      end
    end
  end)

  it("is quoted without its control bytes, and has no endless line", function()
    expect.failure("line 3: '?[2J'", load, "x\n1\n\27[2J\n")
    local path = files.write("long.mtx", ("%"):rep((64 << 20) + 1))
    expect.failure("line 1 is longer than 64.0 MiB", rille.load, path)
    os.remove(path)
  end)

  it("lists no more antennas than there may be", function()
    local path = files.write("a.txt", ("a 1 2 3\n"):rep(16385))
    expect.failure("line 16385: there are at most 16384", rille.radio.read_antennas, path)
  end)
end)
