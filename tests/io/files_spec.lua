local expect = require "support.expect"
local files = require "support.files"
local fits = require "support.fits"
local on_each_device = require "support.devices"
local rille = require "rille"

local function npy(descr, shape, bytes)
  local header = ("{'shape': %s, 'fortran_order': False, 'descr': '%s'}\n"):format(shape, descr)
  return files.write("made.npy", "\x93NUMPY\1\0" .. string.pack("<s2", header) .. bytes)
end

local function image(bitpix, length, cards, bytes)
  local start = { "SIMPLE", true, "BITPIX", bitpix, "NAXIS", 1, "NAXIS1", length }
  return files.write("made.fits", fits.hdu({ start, cards }, bytes))
end

local widened = { int16 = "int32", uint16 = "int32", float16 = "float32" }

--- The array that a row of expected.csv speaks of.
local function load_item(name, item)
  local path, hdu, column = files.data("files/" .. name), item:match "^hdu(%d+):?(.*)$"
  if item:find "^/" then return rille.load(path, { dataset = item }) end
  local content, key = rille.load(path, { hdu = hdu and tonumber(hdu) + 1 }), column or item
  return key == "" and content or content[key]
end

local declined = {
  ["random_groups.fits"] = "random groups",
  ["structured.npy"] = "records",
  ["lzf.h5"] = "filter 'lzf'",
}

local function check_sample(name, item, shape, dtype, first, _, sum, sum_im, weighted, not_finite)
  if declined[name] then return expect.failure(declined[name], load_item, name, item) end
  local a = load_item(name, item)
  assert.same(
    { shape, widened[dtype] or dtype },
    { a.ndim > 0 and table.concat(a.shape, "x") or "scalar", a.dtype },
    name
  )
  local flat = a:flatten()
  local finite = rille.isfinite(flat)
  local kept = rille.where(finite, flat, 0):astype "complex128"
  if a.size > 0 then
    expect.near(tonumber(first) or 0 / 0, flat:real():astype("float64")[1], 1e-15, name)
  end
  local found = {
    kept:sum().re,
    kept:sum().im,
    (kept:real() * rille.arange(a.size)):sum(),
    a.size - finite:sum(),
  }
  expect.near(
    { tonumber(sum), tonumber(sum_im) or 0, tonumber(weighted), tonumber(not_finite) },
    found,
    1e-11,
    name
  )
end

on_each_device("files", function(device)
  files.with_data("every sample file has the values that other readers find", function()
    local checked = 0
    for line in io.lines(files.data "files/expected.csv") do
      local row = {}
      for field in (line .. ","):gmatch "([^,]*)," do
        row[#row + 1] = field
      end
      checked = checked + 1
      if checked > 1 then check_sample(table.unpack(row)) end
    end
    assert.equal(53, checked)
  end)

  files.with_data("headers come as tables, and other content is declined by name", function()
    local function load(name, opts) return rille.load(files.data("files/" .. name), opts) end
    local _, header = load "1904-66_AZP.fits"
    assert.same({ "RA---AZP", 192, true }, { header.CTYPE1, header.NAXIS1, header.SIMPLE })
    assert.equal("SCI", select(2, load "o4sp040b0_raw.fits").EXTNAME)
    assert.equal(440, select(2, load "comp.fits").NAXIS1)
    assert.equal((1 << 53) + 1, load("i64_large.npy")[1])
    expect.failure("rille.radio.read", load, "random_groups.fits")
    expect.failure("records", load, "structured.npy")
    assert.same({ "Sirius", "Canopus", "Rigil Kent" }, load("btable.fits").name)
    expect.equal({ 2, 3 }, load("variable_length_table.fits")["var.lengths"])
    assert.same(
      { units = "Jy", freq_hz = 1.4e9, fixed = "abc" },
      select(2, load "variants.h5")["/f64"]
    )
    assert.equal(300, load("variants.h5", { dataset = "group/" })["sub/i32"]:sum())
    expect.failure("HDU 1 holds no image", load, "comp.fits", { hdu = 1 })
    for _, key in ipairs { "ZTILE1  ", "ZTILE2  ", "ZVAL1   ", "ZNAXIS2 " } do
      local bytes = files
        .read(files.data "files/comp.fits")
        :gsub(key .. "= " .. ("."):rep(20), key .. ("= %20d"):format(0))
      expect.failure("tiles have no size", rille.load, files.write("tiles.fits", bytes))
    end
    expect.failure("there is no HDU 9", load, "comp.fits", { hdu = 9 })
  end)

  it("name a damaged HDU, and do not take a table in its place", function()
    rille.save(files.scratch "table.fits", { a = { 1, 2 } })
    local sound = files.read(files.scratch "table.fits")
    local damaged = sound:sub(2881):gsub("(BITPIX  = +) 8", "%1-9")
    local path = files.write("damaged.fits", sound .. damaged)
    for _, opts in ipairs { {}, { hdu = 3 }, { hdu = 4 } } do
      expect.failure("HDU 3: it is not valid FITS", rille.load, path, opts)
    end
    expect.equal({ 1, 2 }, rille.load(path, { hdu = 2 }).a)
    path = files.write("records.fits", sound .. ("note"):rep(720))
    expect.equal({ 1, 2 }, rille.load(path).a)
    expect.failure("there is no HDU 3; it has 2", rille.load, path, { hdu = 3 })
  end)

  it("keep every type and value", function()
    for dtype in ("bool uint8 int32 int64 float32 float64 complex64 complex128"):gmatch "%w+" do
      local a = (rille.arange(24):reshape { 2, 3, 4 } % 5):astype(dtype):transpose()
      rille.save(files.scratch "a.npy", a)
      local back = rille.load(files.scratch "a.npy")
      assert.same({ dtype, device }, { back.dtype, back.device })
      expect.equal(a, back)
      if dtype:find "[it]%d" then
        rille.save(files.scratch "a.FITS", a)
        expect.equal(a, rille.load(files.scratch "a.FITS"))
      end
    end
    local odd = rille.array({ 0 / 0, math.huge, 2 ^ -140 }, { dtype = "float32" })
    rille.save(files.scratch "odd.fits", odd)
    rille.save(files.scratch "odd.npy", rille.load(files.scratch "odd.fits"))
    expect.equal(odd, rille.load(files.scratch "odd.npy"))
  end)
end)

describe("files", function()
  before_each(function() rille.use "cpu" end)

  it("are written as the .npy format lays down", function()
    rille.save(files.scratch "a.npy", rille.array({ 1, -2 }, { dtype = "int32" }))
    local bytes = files.read(files.scratch "a.npy")
    assert.matches(
      "^\x93NUMPY\1\0..{'descr': '<i4', 'fortran_order': False, 'shape': %(2,%)} +\n",
      bytes
    )
    assert.equal(string.pack("<i4i4", 1, -2), bytes:sub(10 + string.unpack("<I2", bytes, 9) + 1))
    assert.equal(8, #bytes % 64)
  end)

  it("widen narrow and unsigned integers", function()
    expect.equal({ -2, 300 }, rille.load(npy(">i2", "(2,)", string.pack(">i2i2", -2, 300))))
    expect.equal({ 4e9 }, rille.load(npy("<u4", "(1,)", string.pack("<I4", 4e9))))
    expect.failure("which int64 cannot", rille.load, npy("<u8", "(1,)", string.pack("<i8", -1)))
    expect.equal({ -128, 127 }, rille.load(image(8, 2, { "BZERO", -128 }, "\0\255")))
    expect.equal(
      { 2 ^ 32 - 1 },
      rille.load(image(32, 1, { "BZERO", 2 ^ 31 }, fits.pack("i4", { 2 ^ 31 - 1 })))
    )
  end)

  it("are refused when damaged, before anything is allocated", function()
    expect.failure("truncated", rille.load, npy("<f8", "(1000000, 1000000)", "12345678"))
    expect.failure("truncated", rille.load, image(-64, 1e12, {}, "12345678"))
    expect.failure("header is damaged", rille.load, npy("<f8", "(1, x)", ""))
    expect.failure("'O' is no number", rille.load, npy("|O", "(1,)", "pickle"))
    expect.failure("not a .npy file", rille.load, files.write("text.npy", "1 2 3"))
    expect.failure("cannot be read as FITS", rille.load, files.write("text.fits", "1 2 3"))
    expect.failure("gone.fits: No such file", rille.load, files.scratch "gone.fits")
    expect.failure("must end in .fits", rille.load, "notes.doc")
  end)

  it("take names literally", function()
    for _, name in ipairs { "r[1].fits", "a(b.fits).fits", "!a.fits", " a+1.fits" } do
      rille.save(files.scratch(name), { #name })
      assert.equal(2 * 2880, #files.read(files.scratch(name)))
      expect.equal({ #name }, rille.load(files.scratch(name)))
    end
  end)

  it("keep a header's text as text and its numbers to the last bit", function()
    local header = {
      OBJECT = "it's / = END",
      CDELT1 = -1e-9 / 3,
      COUNT = 1 << 40,
      GOOD = false,
      LONG = ("ab'c "):rep(40) .. "x",
    }
    header.HISTORY, header["LONGER KEY"], header.BSCALE, header.NAXIS1 =
      { "one", "two" }, 2.0, 5, 99
    header.PROVENANCE = ("x"):rep(56)
    rille.save(files.scratch "h.fits", { 1 }, { header = header })
    local a, back = rille.load(files.scratch "h.fits")
    header.BSCALE, header.NAXIS1 = nil, 1
    for key, value in pairs(header) do
      assert.same(value, back[key])
    end
    expect.equal({ 1 }, a)
  end)

  it("leave the old file whole when a save fails", function()
    local path = files.scratch "kept.fits"
    rille.save(path, { 7 })
    expect.failure(
      "header key 'NOTE': FITS text is printable",
      rille.save,
      path,
      { 1 },
      { header = { NOTE = "a\nEND" } }
    )
    expect.failure("a key is", rille.save, path, { 1 }, { header = { ["A=B"] = 1 } })
    expect.failure(
      "do not fit on one card",
      rille.save,
      path,
      { 1 },
      { header = { PROVENANCE = ("x"):rep(57) } }
    )
    expect.failure("cannot be complex", rille.save, path, { rille.i })
    expect.failure("No such file", rille.save, files.scratch "no/folder.npy", { 1 })
    expect.equal({ 7 }, rille.load(path))
    assert.not_matches(".rille-", files.run("ls -a " .. files.quote(files.scratch "")), 1, true)
  end)
end)
