-- Writes the files that fuzzing starts from: rille tests/fuzz/seeds.lua FOLDER. Each is read back,
-- since a seed that is refused would leave most of its reader unvisited.
package.path = "tests/?.lua;" .. package.path
local fits = require "support.fits"
local rille = require "rille"

local top = assert(arg[1], "give a folder")

--- Gives a function that adds a seed, from its bytes or from a function that saves it.
local function seeds_of(reader, read)
  local folder = rille.mkdir(top .. "/" .. reader)
  return function(name, content, opts)
    local path = folder .. "/" .. name
    if type(content) == "function" then
      content(path)
    else
      assert(io.open(path, "wb")):write(content):close()
    end
    read(path, opts)
  end
end

local function saved(content, opts)
  return function(path) rille.save(path, content, opts) end
end

local function npy(version, descr, order, shape, bytes)
  local header = ("{'descr': '%s', 'fortran_order': %s, 'shape': %s}\n"):format(descr, order, shape)
  return "\x93NUMPY" .. string.pack(version == 1 and "<I2s2" or "<I2s4", version, header) .. bytes
end

local cube = rille.arange(12):reshape { 2, 3, 2 }

local add = seeds_of("npy", rille.load)
add("cube.npy", saved(cube * rille.i))
add("half.npy", npy(1, ">f2", "True", "(2, 2)", "\x3C\0\x7C\0\0\1\xFC\1"))
add("unsigned.npy", npy(2, "<u8", "False", "(1L,)", string.pack("<I8", 7)))
add("flag.npy", npy(3, "|b1", "False", "()", "\2"))

add = seeds_of("npz", rille.load)
add("two.npz", saved { a = cube, b = rille.gt(cube, 3) })

add = seeds_of("csv", rille.load)
add("named.csv", 'Run 7\n# note\nname,T,ok\n"a ""b""\nc",1.5,true\n\'=x,NA,false\n')
add("european.csv", "\xEF\xBB\xBFsep=;\r\nid;v\r\n4295806720123456789;1,5\r\n2;-4,0e1\r\n")
add("declared.dat", "# %ECSV 1.0\n# datatype:\n# - {name: a, unit: 'm', datatype: int8}\na\n1\n")
add("ipac.dat", "\\ note\n|a   |b  |\n|char|int|\n x y    1\n")
add("ruled.dat", "a   b\n--- -\nx y 1\n")
add("matrix.dat", "1.0D+03  2 3\r4 nan -inf\r")

add = seeds_of("market", rille.load)
local banner = "%%MatrixMarket matrix "
add("a.mtx", banner .. "coordinate real general\n% ISTL_STRUCT blocked 2 2\n4 4 1\n1 3 5.-1\n")
add("b.mtx", banner .. "coordinate pattern symmetric\r\n3 3 2\r\n1 1\r\n3.0 1\r\n")
add("c.mtx", banner .. "array integer skew-symmetric\n3 3\n1\n2\n3\n")
add("d.mtx.gz", saved(rille.arange(5)))

add = seeds_of("sky", rille.radio.read_sky)
add(
  "patches.txt",
  [[
# (Name, Type, Patch, Ra, Dec, I, Q, MajorAxis, SpectralIndex, ReferenceFrequency='1e8') = format
, , A, 08:13:36.0, +48.13.03
"one", POINT, A, 12h30m10s, 45d30m10s, 83.1, , , [-0.699, -0.110] # note
two, GAUSSIAN, A, 123.4deg, -0.5, 2, 0.1, 30
]]
)
add(
  "parts.txt",
  "format = Name, Rah, Ram, Decd, I, Q, RotationMeasure=fixed'2', ReferenceWavelength\n"
    .. "a, 1, 30, -2, 5, 1, 2\na, 1, 31, 0, 5\n"
)
add("bare.txt", "My sky\r\na POINT 1.2rad 0 1\r\n")
add(
  "polarised.txt",
  "Name;Ra;Dec;I;RotationMeasure;PolarizedFraction;LogarithmicSI\na;1;1;1;2;0.5;false\n"
)

add = seeds_of("texture", rille.crystal.read_texture)
add("a.tex", "a\nb\nc\nB 1\n1 2 3 4\nd\n1 1 1\n0 0 0\nKocks 2\n10 20 30 1\n3D+2;1,5;0;3\n\26")
add("a.ang", "# Phase 1\n# Symmetry 43\n1 2 3 0 0 900 0.9 0 1\n12.566 12.566 12.566 0 0 0 -1 0\n")
add(
  "a.ctf",
  "XCells\t2\nYCells\t1\nPhases\t1\n3;3;3\t90;90;90\tIron\t11\t229\n"
    .. "Phase\tX\tEuler1\tEuler2\tEuler3\n1\t0\t10\t20\t30\n0\t1\t0\t0\t0\n"
)
add("euler.csv", 'id,"phi1 (deg)",Phi [deg],phi2,vol\n1,10,20,30,1\n', { unit = "degrees" })
add("turns.txt", "# qx qy qz qw\n1 0 0 0\n", { format = "quaternions" })

add = seeds_of("antennas", rille.radio.read_antennas)
add("indexed.txt", '# name E N H index\n"Ant 1"  1.5 2 0 1 # note\nAnt2\t-3 4e1 0 0\n')
add("headed.csv", "Title\r\nnorth;name;east;height\r\n1,5;a;2;3\r\n")
add("gains.txt", "0 1.0 10 1.1 1\n1 0 0 0 0\n")

add = seeds_of("fits", rille.load)
local header = { OBJECT = ("it's "):rep(30), GAIN = 2 + rille.i, HISTORY = "x", ["LONG KEY"] = 1 }
add("image.fits", saved(cube, { header = header }))
add("table.fits", saved { a = cube * rille.i, name = { "x", "yz" }, ok = rille.gt(cube, 3) })
add("tiles.fits", fits.tiles {})
local image = { "SIMPLE", true, "BITPIX", 16, "NAXIS", 1, "NAXIS1", 2, "BSCALE", 2, "BLANK", 1 }
add("scaled.fits", fits.hdu({ image }, "\0\1\0\2"))
local forms =
  { "TFIELDS", 4, "TFORM1", "1PJ", "TFORM2", "1PA", "TFORM3", "9X", "TFORM4", "K", "TNULL4", 0 }
local row = string.pack(">i4i4i4i4i2i8", 2, 0, 3, 8, 5, 1 << 60)
add("heap.fits", fits.empty_primary .. fits.binary(#row, 1, forms, row, "12345678abc"))
add("ascii.fits", fits.empty_primary .. fits.hdu({
  { "XTENSION", "TABLE", "BITPIX", 8, "NAXIS", 2, "NAXIS1", 12, "NAXIS2", 1, "PCOUNT", 0 },
  { "GCOUNT", 1, "TFIELDS", 3, "TBCOL1", 1, "TFORM1", "A3", "TBCOL2", 4, "TFORM2", "I3" },
  { "TBCOL3", 7, "TFORM3", "E6.2", "TNULL2", "*" },
}, "abc 12 1.5E1"))

add = seeds_of("uvfits", rille.radio.read)
local simulated = rille.radio.simulate {
  antennas = 3,
  steps = 1,
  frequency = { 1e8, 2e8, 5e8 },
  centre = { ra = 1, dec = 0 },
}
add("saved.uvfits", function(path) simulated:save(path) end)
local places =
  { { "ID. NO.", { 1, 2 } }, { "SOURCE", { "first", "second" } }, { "RAEPO", { 1, 2 } } }
add(
  "sources.uvfits",
  fits.group_bytes {
    bitpix = 16,
    axes = { { "COMPLEX", 2 }, { "STOKES", 1, -5 }, { "FREQ", 2, 1e8 }, { "RA", 1 }, { "DEC", 1 } },
    parameters = { "UU", "VV", "WW", { "DATE", 1, 2450000.5 }, "BASELINE", "SOURCE", "FREQSEL" },
    rows = { { 0, 0, 0, 0, 258, 1, 1, 1, 2, 3, 4 }, { 0, 0, 0, 1, 259, 2, 1, 1, 2, 3, 4 } },
    cards = { "EQUINOX", "B1950" },
    tables = { fits.table("AIPS SU", places) },
  },
  { source = "second" }
)
