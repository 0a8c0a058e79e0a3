local expect = require "support.expect"
local files = require "support.files"
local fits = require "support.fits"
local on_each_device = require "support.devices"
local rille = require "rille"
local warnings = require "support.warnings"

local function every_type()
  local columns = {}
  for dtype in ("bool uint8 int32 int64 float32 float64 complex64 complex128"):gmatch "%w+" do
    columns[dtype] = (rille.arange(12):reshape { 2, 3, 2 } % 5):astype(dtype):transpose()
  end
  columns.odd = rille.array { 0 / 0, -math.huge }
  return columns
end

on_each_device("files of several arrays", function(device)
  for _, name in ipairs { "a.npz", "a.h5", "a.fits" } do
    it("keep every type and shape in " .. name, function()
      local columns = every_type()
      rille.save(files.scratch(name), columns)
      local back = rille.load(files.scratch(name))
      for key, a in pairs(columns) do
        assert.same({ a.dtype, device }, { back[key].dtype, back[key].device })
        expect.equal(a, back[key], key)
      end
      rille.save(files.scratch(name), columns.int32, { overwrite = true })
      expect.equal(columns.int32, rille.load(files.scratch(name)))
    end)
  end
end)

describe("HDF5", function()
  before_each(function() rille.use "cpu" end)

  it("keeps groups, text and attributes, and adds a dataset without losing the others", function()
    local path = files.scratch "b.h5"
    local attributes = {
      title = "é 'x'",
      count = 3,
      good = true,
      ["/run/x"] = { units = "Jy", axes = { "t", "f" } },
    }
    rille.save(
      path,
      { run = { x = { 1, 2 }, names = { "a", "" } }, note = "hi" },
      { attributes = attributes }
    )
    rille.save(path, { 7 }, { dataset = "/more/y", attributes = { scale = 0.1 } })
    local back, found = rille.load(path)
    attributes["/more/y"] = { scale = 0.1 }
    assert.same({ attributes, { "a", "" }, "hi" }, { found, back["run/names"], back.note })
    expect.equal({ { 1, 2 }, { 7 } }, { back["run/x"], back["more/y"] })
    assert.equal("Jy", select(2, rille.load(path, { dataset = "run/x" })).units)
    expect.failure("it has no '/gone'", rille.load, path, { dataset = "gone" })
    expect.failure(
      "no '/a/gone' to hold",
      rille.save,
      files.scratch "gone.h5",
      { a = 1 },
      { attributes = { ["/a/gone"] = { b = 1 } } }
    )
    expect.failure("run", rille.save, path, { 1 }, { dataset = "run" })
    assert.equal("hi", rille.load(path).note)
  end)

  it("keeps a group that holds only attributes", function()
    local path, attributes = files.scratch "meta.h5", { ["/meta/run"] = { seed = 7 } }
    rille.save(path, { a = { 1 } }, { attributes = attributes })
    assert.same({ seed = 7 }, select(2, rille.load(path))["/meta/run"])
  end)
end)

describe("damaged archives", function()
  it("are refused, quietly", function()
    rille.save(files.scratch "c.npz", { x = rille.full(100, 1.5, { device = "cpu" }) })
    local bytes = files.read(files.scratch "c.npz")
    expect.failure(
      "checksum",
      rille.load,
      files.write("d.npz", (bytes:gsub("\xF8%?", "\xF9\x3F", 1)))
    )
    expect.failure("truncated", rille.load, files.write("d.npz", bytes:sub(1, 300)))
    local output = files.run(
      files.program .. " -e " .. files.quote(("rille.load %q"):format(files.write("d.h5", "text")))
    )
    assert.matches("^[^\n]*d.h5: HDF5: file signature not found\n$", output)
  end)
end)

describe("FITS tables", function()
  it("keep text, the order of columns and the header", function()
    local path = files.scratch "t.fits"
    rille.save(
      path,
      { ["it's"] = { "a b", "" }, z = { 1, 2 } },
      { columns = { "z", "it's" }, header = { TUNIT1 = "Jy" } }
    )
    local columns, header = rille.load(path, { device = "cpu" })
    rille.save(path, columns, { header = header })
    columns, header = rille.load(path, { device = "cpu" })
    assert.same({ { "a b", "" }, "z", "Jy" }, { columns["it's"], header.TTYPE1, header.TUNIT1 })
    expect.failure(
      "column 'b' has 1 rows, but 'a' has 2",
      rille.save,
      files.scratch "uneven.fits",
      { a = { 1, 2 }, b = { 1 } }
    )
  end)

  it("add a large offset exactly, and read the null of unsigned integers", function()
    local offset = (1 << 62) + 1
    local cards = { "TFIELDS", 2, "TFORM1", "J", "TZERO1", offset, "TFORM2", "K", "TNULL2", -1 }
    table.move({ "TZERO2", 0 }, 1, 2, #cards + 1, cards)
    local rows = string.pack(">i4i8i4i8", -3, math.mininteger + 5, 4, -1)
    local printed = ("%-30s"):format "TZERO2  = 9.223372036854776E18"
    local hdu = fits.binary(12, 2, cards, rows):gsub("TZERO2  =" .. ("."):rep(21), printed)
    local columns = rille.load(files.write("offset.fits", fits.empty_primary .. hdu))
    assert.same({ offset - 3, offset + 4 }, columns.column1:totable())
    expect.equal({ 5, 0 / 0 }, columns.column2)
  end)

  it("keep long identifiers exact in a column that may have nulls", function()
    local id = 4295806720123456789
    local table_hdu = fits.hdu({
      { "XTENSION", "BINTABLE", "BITPIX", 8, "NAXIS", 2, "NAXIS1", 16, "NAXIS2", 2, "PCOUNT", 0 },
      { "GCOUNT", 1, "TFIELDS", 2, "TTYPE1", "id", "TFORM1", "K", "TNULL1", -1 },
      { "TTYPE2", "count", "TFORM2", "K", "TNULL2", -1 },
    }, fits.pack("i8", { id, 7, -1, -1 }))
    local primary = fits.hdu({ { "SIMPLE", true, "BITPIX", 8, "NAXIS", 0 } }, "")
    local path, columns = files.write("ids.fits", primary .. table_hdu), nil
    local heard = warnings(function() columns = rille.load(path) end)
    assert.matches("the column id has 1 null", heard)
    assert.same({ id, -1 }, columns.id:totable())
    expect.equal({ 7, 0 / 0 }, columns.count)
    for _, ending in ipairs { "csv", "npz", "h5" } do
      local other = files.scratch("nulls." .. ending)
      expect.failure("id' has nulls", rille.save, other, columns)
      rille.save(other, (rille.load(path, { raw_nulls = true })))
    end
    expect.failure("has nulls", rille.save, files.scratch "nulls.npy", columns.id)
    rille.save(files.scratch "nulls.fits", columns)
    assert.equal(-1, select(2, rille.load(files.scratch "nulls.fits", { raw_nulls = true })).TNULL1)
    columns.id[2] = 0
    rille.save(files.scratch "nulls.npy", columns.id)
  end)
end)
