-- No other convention, unit or phase may pass for Bunge angles of a cubic one.
local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"
local warnings = require "support.warnings"

local crystal, degrees = rille.crystal, { unit = "degrees" }

local function read(name, text, opts) return crystal.read_texture(files.write(name, text), opts) end

local function expect_degrees(angles, ...) expect.near(angles, read(...):euler(degrees), 1e-9) end

local function expect_radians(angles, ...)
  expect.near(angles, read(...):euler { unit = "radians" }, 1e-12)
end

describe("a table of orientations", function()
  before_each(function() rille.use "cpu" end)

  it("is read as pandas, R and NumPy write it", function()
    for _, text in ipairs {
      ",phi1,Phi,phi2\n0,10,20,30\n1,40,50,60\n",
      ",0,1,2\n0,10,20,30\n1,40,50,60\n",
      "0,1,2\n10.0,20.0,30.0\n40.0,50.0,60.0\n",
      '"phi2" "Phi" "phi1"\n"1" 30 20 10\n"2" 60 50 40\n',
      '"V1" "V2" "V3"\n"1" 10 20 30\n"2" 40 50 60\n',
      "# phi2 Phi phi1\n3e1 2e1 1e1\n6e1 5e1 4e1\n",
      "phi1,Phi,phi2\ndeg,deg,deg\n10,20,30\n40,50,60\n",
      "My two grains of 2020\n10 20 30\n40 50 60\n",
    } do
      expect_degrees({ { 10, 20, 30 }, { 40, 50, 60 } }, "a.txt", text, degrees)
    end
  end)

  it("needs no unit where its heading has one", function()
    expect_radians({ { 1, 2, 3 } }, "a.csv", "phi1_rad,Phi_rad,phi2_rad\n1,2,3\n")
    expect_degrees({ { 1, 2, 3 } }, "a.csv", "φ1 (°),Φ (°),φ2 (°)\n1,2,3\n")
  end)

  it("is refused if anything points to another meaning", function()
    local rows = "10 20 30\n40 50 60\n"
    for text, message in pairs {
      ["psi theta phi\n" .. rows] = "has no column phi1",
      ["# Psi Theta phi\n" .. rows] = "speaks of 'Psi' and 'Theta'",
      ["# Kocks angles, as measured\n" .. rows] = "says 'Kocks'",
      ["Roe convention\nEuler1 Euler2 Euler3\n" .. rows] = "says 'Roe'",
      ["a\nb\nc\nK 2\n" .. rows] = 'give format = "vpsc"',
      ["# r1 r2 r3\n" .. rows] = "has no column phi1",
      ["# phi2 Phi phi1 of each grain\n" .. rows] = "in an unusual order",
      ["# hexagonal zinc\n" .. rows] = "only cubic grains are read",
      ["# all angles in radians\n1 2 3\n"] = "the angles are in radians",
      ["phi1,Phi,phi2\nrad,rad,rad\n1,2,3\n"] = "the angles are in radians",
      ["phi1 (gon),Phi,phi2\n1,2,3\n"] = "phi1 cannot be read in the unit '(gon)'",
      [("1.5 0.5 6.1\n"):rep(8)] = "no angle is more than 2 pi",
      ["0.5 0.5 0.5 0.5\n0.6 0 0 -0.8\n"] = "as quaternions do",
      ["1 10 20 30\n2 40 50 60\n"] = "may count the rows",
      ["# phi1 Phi phi2\n1 10 20 30\n2 40 50 60\n"] = "may count the rows",
      ["phi1 Phi phi2\n1 10 20 30\n2 40 50 60\n"] = "its heading has 3 names",
      ["odf phi1 Phi phi2\n0.5 10 20 30\n"] = "the column 'odf' is not known",
    } do
      expect.failure(message, read, "a.txt", text, degrees)
    end
  end)

  it("of four columns without names is refused unless the last must be a weight", function()
    for text, message in pairs {
      ["7,10.5,20.5,30.5\n2,40.5,50.5,60.5\n"] = "may count the rows",
      ["1 10.5 20.5 30.5\n1 40.5 50.5 60.5\n"] = "or give their phase",
      ["2 10 20 30\n3 40 50 60\n7 10 20 35\n8 40 50 65\n"] = "may count the rows",
      ["0.5 200 20 30\n1.5 40 50 60\n"] = "beyond the range of Phi",
      [("10 20 30 1\n40 50 60 2\n"):rep(2)] = "may be a weight or a phase",
    } do
      expect.failure(message, read, "a.txt", text, degrees)
    end
    for _, text in ipairs {
      "0 35.26 45 70\n59 37 63 30\n",
      "5 10 15 12.5\n10 10 15 40.25\n",
      "10 20 30 1\n40 50 60 3\n",
      "phi1 Phi phi2 weight\n7 200.5 30 20\n2 50 60 10\n",
    } do
      assert.equal(2, #read("a.txt", text, degrees))
    end
  end)

  it("is refused if a column names a phase that is not cubic", function()
    local function read_as(name, phase)
      return read("a.csv", ("phi1,Phi,phi2,%s\n10,20,30,%s\n"):format(name, phase), degrees)
    end
    for _, phase in ipairs { "hcp", "Ti-Hex", "Titanium (Alpha)", "Magnesium", "Quartz-new" } do
      expect.failure("only cubic grains are read", read_as, "Phase", phase)
    end
    for _, phase in ipairs { "Iron bcc", "Titanium (Beta)", "Magnesium oxide", "TiN", "Copper" } do
      assert.equal(1, #read_as("Phase", phase))
    end
    expect.failure("the phase is '6/mmm'", read_as, "Point group", "6/mmm")
    assert.equal(1, #read_as("Point group", "m-3m"))
  end)

  it("keeps its phases apart, and leaves out unindexed points", function()
    local text = "Phase,X,Euler1,Euler2,Euler3\n1,0,10,20,30\n0,1,0,0,0\n"
    expect_degrees({ { 10, 20, 30 } }, "a.csv", text, degrees)
    text = text .. "2,2,40,50,60\n"
    expect.failure("phases 1 and 2 (line 4)", read, "a.csv", text, degrees)
    expect_degrees({ { 40, 50, 60 } }, "a.csv", text, { unit = "degrees", phase = 2 })
    text = "phi1,Phi,phi2,phase\n10,20,30,Iron\n0,0,0,Zero solution\n40,50,60,Zinc\n"
    expect.failure("phases Iron and Zinc", read, "a.csv", text, degrees)
    expect_degrees({ { 10, 20, 30 } }, "a.csv", "phi1,Phi,phi2,CI\n10,20,30,1\n0,0,0,-1\n", degrees)
  end)
end)

describe("a VPSC file", function()
  before_each(function() rille.use "cpu" end)

  it("gives as many grains as its count, and warns of the rest", function()
    local text = "a\nb\nc\nB 1 0\n10 20 30 1\n40 50 60 1\n70 80 90 1\n"
    local said = warnings(function() expect_degrees({ { 10, 20, 30 } }, "a.tex", text) end)
    assert.matches("2 rows beyond the count", said)
  end)

  it("is not taken for degrees if it seems to hold radians", function()
    local text = "a\nb\nc\nB 8\n" .. ("1.5 0.5 6 1\n"):rep(8)
    expect.failure("none of these is more than 2 pi", read, "a.tex", text)
    expect.failure("its titles speak of radians", read, "a.tex", "in radians\nB 1\n1 2 3\n")
    expect_radians({ { 1, 2, 3 } }, "a.tex", "in radians\nB 1\n1 2 3\n", { unit = "radians" })
    local small = read("a.tex", text, degrees)
    small:save(files.scratch "small.tex")
    local back = crystal.read_texture(files.scratch "small.tex")
    expect.near({ 1.5, 0.5, 6 }, back:euler(degrees)[8], 1e-7)
  end)
end)

describe("a map", function()
  before_each(function() rille.use "cpu" end)

  local iron = "# Phase 1\n# MaterialName \tIron\n# Symmetry 43\n"
  local zinc = "# Phase 2\n# MaterialName \tZinc\n# Symmetry 62\n"
  local function ang_row(first, phase) return ("%g 2 3 0 0 900 0.9 %d\n"):format(first, phase) end

  local copper = "3.6;3.6;3.6\t90;90;90\tCopper\t11\t225\n"
  local function ctf(grid, phase, rows)
    local form = "Channel Text File\n%sPhases\t1\n%sPhase\tX\tEuler1\tEuler2\tEuler3\n%s"
    return form:format(grid, phase, rows)
  end

  it("of one phase answers to the number in its header", function()
    expect_radians({ { 1, 2, 3 } }, "a.ang", iron .. ang_row(1, 0), { phase = 1 })
    local mixed = iron .. ang_row(1, 0) .. ang_row(2, 1) .. ang_row(3, 0)
    expect_radians({ { 2, 2, 3 } }, "a.ang", mixed, { phase = 1 })
  end)

  it("of several phases has no grain of phase 0", function()
    expect_radians({ { 2, 2, 3 } }, "a.ang", iron .. zinc .. ang_row(1, 0) .. ang_row(2, 1))
  end)

  it("is read in OIM's older layouts, and gzipped", function()
    expect_radians({ { 1, 2, 3 } }, "a.ang", iron .. "1 2 3 0 0 900\n")
    local path = files.write("old.ang", iron .. "1 2 3 0 0 900 0.9\n0 0 0 1 0 0 -1\n")
    files.run("gzip -f " .. files.quote(path))
    assert.equal(1, #crystal.read_texture(path .. ".gz"))
    expect.failure("no column to tell them apart", read, "a.ang", iron .. zinc .. "1 2 3 0 0 9 1\n")
  end)

  it("is refused for a lattice that is not cubic, with advice only where that helps", function()
    expect.failure("it is Zinc; choose another", read, "a.ang", zinc .. iron .. ang_row(1, 2))
    expect.failure("(Zinc) is not cubic, and only", read, "a.ang", zinc .. ang_row(1, 0))
    local lattice = "# LatticeConstants 3.2 3.2 5.2 90 90 120\n"
    expect.failure("is not cubic", read, "a.ang", lattice .. ang_row(1, 0))
    expect.failure("is not cubic", read, "a.ang", "# Symmetry 6/mmm\n" .. ang_row(1, 0))
    expect.failure("does not describe phase 3", read, "a.ang", iron .. ang_row(1, 3))
    assert.equal(1, #read("a.ctf", ctf("", copper:gsub("Copper", ""), "1 0 10 20 30\n")))
    local blanks = "3.2;3.2;5.2 90;90;120 Mg 9 194\n"
    expect.failure("is not cubic", read, "a.ctf", ctf("", blanks, "1 0 10 20 30\n"))
  end)

  it("of Oxford's has radians only as a block, or when told", function()
    local small, large = "1\t0\t1.5\t0.5\t6\n", "1\t0\t10.5\t20\t30\n"
    expect_radians({ { 1.5, 0.5, 6 } }, "a.ctf", ctf("ZCells\t1\n", copper, small))
    expect_degrees({ { 10.5, 20, 30 } }, "a.ctf", ctf("ZCells\t1\n", copper, large))
    expect.failure("give the 'unit'", read, "a.ctf", ctf("", copper, small))
    expect_degrees({ { 1.5, 0.5, 6 } }, "a.ctf", ctf("", copper, small), degrees)
  end)

  it("is refused when it was cut short", function()
    local hexagons = iron .. "# GRID: HexGrid\n# NCOLS_ODD: 3\n# NCOLS_EVEN: 2\n# NROWS: 3\n"
    assert.equal(8, #read("a.ang", hexagons .. ang_row(1, 0):rep(8)))
    expect.failure("7 of the 8 points", read, "a.ang", hexagons .. ang_row(1, 0):rep(7))
    expect.failure("or was cut short", read, "a.ang", iron .. ang_row(1, 1) .. "1 2 3 0 0 90")
    local gap = ctf("", copper, "1\t0\t10\t20\t30\t1\n1\t\t10\t20\t30\t1\n")
    expect.failure("line 6 has 5 columns, and the first row 6", read, "a.ctf", gap)
    local block = ctf("XCells\t2\nYCells\t1\nZCells\t2\n", copper, ("1\t0\t10\t20\t30\n"):rep(2))
    expect.failure("2 of the 4 points", read, "a.ctf", block)
    assert.equal(2, #read("a.ctf", block, { partial = true }))
  end)

  it("does not pass for a table under another name", function()
    local oxford = ctf("XCells\t2\nYCells\t1\n", copper, "1\t0\t10\t20\t30\n")
    expect.failure('give format = "ctf"', read, "a.txt", oxford, degrees)
    expect.failure('give format = "ctf"', read, "a.txt", oxford:match "\n(.*)", degrees)
    local edax = zinc .. "# phi1 Phi phi2 x y iq ci phase\n" .. ang_row(1, 0)
    expect.failure('give format = "ang"', read, "a.txt", edax, { unit = "radians" })
  end)

  it("in a binary format is named for what it is", function()
    rille.save(files.scratch "map.h5", { Phi = { 0.5 } })
    expect.failure("it is an HDF5 file", crystal.read_texture, files.scratch "map.h5")
    expect.failure("export a map as .ang or .ctf", read, "a.osc", "\1\0\0\0")
  end)
end)
