-- Tiny files that claim huge sizes, and disks that fill up.
local expect = require "support.expect"
local files = require "support.files"
local fits = require "support.fits"
local rille = require "rille"

local function checksum(bytes)
  local sum = 0xFFFFFFFF
  for k = 1, #bytes do
    sum = sum ~ bytes:byte(k)
    for _ = 1, 8 do
      sum = (sum >> 1) ~ (sum & 1) * 0xEDB88320
    end
  end
  return sum ~ 0xFFFFFFFF
end

--- One stored block, by RFC 1952.
local function gzip(bytes, claimed)
  local block = string.pack("<BI2I2", 1, #bytes, #bytes ~ 0xFFFF) .. bytes
  local trailer = string.pack("<I4I4", checksum(bytes), claimed or #bytes)
  return "\x1F\x8B\8\0\0\0\0\0\0\3" .. block .. trailer
end

--- One stored member, a.npy.
local function zip(bytes, claimed)
  local sizes = string.pack("<I4I4I4I2I2", checksum(bytes), #bytes, claimed or #bytes, 5, 0)
  local facts = "\20" .. ("\0"):rep(9) .. sizes
  local member = "PK\3\4" .. facts .. "a.npy" .. bytes
  local list = "PK\1\2\20\0" .. facts .. ("\0"):rep(14) .. "a.npy"
  return member .. list .. "PK\5\6" .. string.pack("<I4I2I2I4I4I2", 0, 1, 1, #list, #member, 0)
end

local function npy(shape)
  local header = ("{'descr': '<f8', 'fortran_order': False, 'shape': (%s)}\n"):format(shape)
  return "\x93NUMPY\1\0" .. string.pack("<s2", header) .. "12345678"
end

local function image(width, height)
  local start = { "SIMPLE", true, "BITPIX", -64, "NAXIS", 2, "NAXIS1", width, "NAXIS2", height }
  return fits.hdu({ start }, "12345678")
end

local function column(form, width, rows, data, heap)
  local cards = { "TFIELDS", 1, "TFORM1", form }
  return fits.empty_primary .. fits.binary(width, rows, cards, data, heap)
end

local function groups(rows, channels)
  return fits.group_bytes {
    axes = { { "COMPLEX", 3 }, { "STOKES", 1, -5 }, { "FREQ", channels, 1e8 } },
    parameters = { "UU", "VV", "WW", "DATE", "BASELINE" },
    rows = { { 0, 0, 0, 2450000.5, 258, 1, 2, 3 } },
    claimed_rows = rows,
  }
end

local function hdf5(kind, name, length)
  local path = files.scratch "claim.h5"
  local program = files.quote(files.build .. "/bin/make_hdf5")
  os.remove(path)
  local command = table.concat({ program, files.quote(path), kind, name, length }, " ")
  assert.equal(0, select(2, files.run(command)))
  return files.read(path)
end

local function market(format, size)
  return ("%%%%MatrixMarket matrix %s real general\n%s\n1%s\n"):format(
    format,
    size,
    format == "array" and "" or " 1 1"
  )
end

local truncated, claims = "it is truncated", "it claims"
local readers = {
  uvfits = "rille.radio.read(path)",
  h5parm = "rille.gains.read(path)",
  hdf5 = "rille.spectral.read(path)",
  tex = "rille.crystal.read_texture(path)",
  matrices = "rille.radio.read_correlations { real = path, imag = path, frequency = 1e8 }",
}

--- Each has a file's name, whose stem or ending chooses the reader, its bytes, and the message.
local function cases(count)
  local side, heap = math.ceil(count ^ 0.5), fits.pack("i8", { count, 0 })
  local in_tiles = { math.min(count, 0x7FFFFFFF), 0, 5, 0 }
  return {
    { "image.fits", image(count, 1), truncated },
    { "image.fits.gz", gzip(image(count, 1)), truncated },
    { "trailer.fits.gz", gzip(image(1, 1), 0xFFFFFFF0), "the gzip stream is damaged" },
    { "pixels.fits", fits.tiles { ZNAXIS1 = count, ZTILE1 = count }, claims },
    { "tiles.fits", fits.tiles { ZTILE1 = count }, claims },
    { "packed.fits", fits.tiles { places = in_tiles }, truncated },
    { "rows.fits", column("D", 8, count, "12345678"), truncated },
    { "empty.fits", column("0A", 0, count, ""), truncated },
    { "cells.fits", column(count .. "D", 8 * count, 1, "12345678"), truncated },
    { "heap.fits", column("1QD", 16, 1, heap, "12345678"), truncated },
    { "text.fits", column("1QA", 16, 1, heap, "12345678"), truncated },
    { "rows.uvfits", groups(count, 1), truncated },
    { "channels.uvfits", groups(1, count), truncated },
    { "array.npy", npy(count .. ","), truncated },
    { "shape.npz", zip(npy(count .. ",")), truncated },
    { "member.npz", zip(npy "500000000,", 0xFFFFFFF0), claims },
    { "numbers.h5", hdf5("unwritten", "a", count), claims },
    { "texts.h5", hdf5("text", "a", count), claims },
    { "chunks.h5", hdf5("chunked", "a", count // 100), claims },
    { "gains.h5parm", hdf5("unwritten", "sol000/phase000/val", count), claims },
    { "database.hdf5", hdf5("unwritten", "grid_dims", count), claims },
    { "rows.mtx", market("coordinate", count .. " 2 1"), "rows" },
    { "entries.mtx", market("coordinate", "9 9 " .. count), "the file ends after 1 of" },
    { "dense.mtx.gz", gzip(market("array", side .. " " .. side)), "the file ends after 1 of" },
    { "grains.tex", ("B %d\n1 2 3\n"):format(count), "grains, but only 1 follow" },
    { "matrices.fits", image(side, side), truncated },
  }
end

local function code_for(case)
  local stem, ending = case[1]:match "^(%w+)%.(.*)$"
  local call = readers[stem] or readers[ending] or "rille.load(path)"
  local path = files.write(case[1], case[2])
  return ("local rille, path = require 'rille', %q; %s"):format(path, call)
end

--- What the program prints under a limit of the shell's.
local function run_limited(limit, code)
  local command = "ulimit %s; OMP_NUM_THREADS=1 timeout 60 %s --device cpu -e %s"
  return files.run(command:format(limit, files.program, files.quote(code)))
end

describe("a tiny file", function()
  before_each(function() rille.use "cpu" end)

  it("of each kind that is made here is read when it is honest", function()
    local value = string.unpack("<d", "12345678")
    expect.equal({ value }, rille.load(files.write("a.npz", zip(npy "1,"))).a)
    expect.equal({ 1 }, rille.load(files.write("a.mtx.gz", gzip(market("array", "1 1")))))
    assert.same({ 1, 1 }, rille.load(files.write("a.fits.gz", gzip(image(1, 1)))).shape)
    expect.equal(rille.full({ 2, 8 }, 7), rille.load(files.write("a.fits", fits.tiles {})))
    expect.equal({ 0, 0, 0 }, rille.load(files.write("a.h5", hdf5("chunked", "a", 3))).a)
  end)

  for size, count in pairs { large = 500000000, absurd = 1 << 50 } do
    it("that claims a size that is " .. size .. " is refused", function()
      for _, case in ipairs(cases(count)) do
        expect.failure(case[3], load(code_for(case)))
      end
    end)

    it("that claims a size that is " .. size .. " is refused in 1 GB of memory #slow", function()
      for _, case in ipairs(cases(count)) do
        local output, status = run_limited("-v 1000000", code_for(case))
        assert.matches(case[3], output, 1, true)
        assert.equal(1, status, case[1])
      end
    end)
  end
end)

describe("a save on a full disk", function()
  local saves = {
    ["a.uvfits"] = "rille.radio.simulate { antennas = 9, centre = { ra = 1, dec = 0 } }:save(path)",
    ["a.tex"] = "rille.crystal.random_texture(999):save(path)",
    ["table.fits"] = "rille.save(path, { x = rille.arange(9999), y = rille.arange(9999) })",
  }
  for ending in ("fits npy npz h5 csv mtx mtx.gz"):gmatch "%S+" do
    saves["a." .. ending] = "rille.save(path, rille.random.normal({ 9999 }, { seed = 1 }))"
  end

  for name, save in pairs(saves) do
    it("leaves the old " .. name .. " whole, however late it fails #slow", function()
      os.remove(files.scratch(name))
      local code = ("local path = %q; %s"):format(files.scratch(name), save)
      assert.equal(0, select(2, run_limited("-f unlimited", code)))
      for _, blocks in ipairs { 1, (#files.read(files.scratch(name)) - 1) // 512 } do
        local path = files.write(name, "old")
        local output, status = run_limited("-f " .. blocks, code)
        assert.same({ 1, "old" }, { status, files.read(path):sub(1, 9) }, output)
        assert.matches("^[^\n]*" .. name .. "[^\n]*\n$", output)
      end
      assert.not_matches(".rille-", files.run("ls -a " .. files.quote(files.scratch "")), 1, true)
    end)
  end
end)
