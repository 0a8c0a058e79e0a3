-- Tables of text whose head declares their units, their types or the places of their columns.
local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"

local nan = 0 / 0

local function ecsv(header, rows)
  return files.write("a.ecsv", ("%ECSV 1.0\n---\n" .. header):gsub("[^\n]+", "# %0") .. rows)
end

describe("ECSV", function()
  before_each(function() rille.use "cpu" end)

  it("has the types and units of its header", function()
    local header = [[
datatype:
- {name: id, datatype: string}
- {name: '2020', description: 'it''s {unit: s}, and
    more', unit: km / s, datatype: float32}
- name: n
  datatype: int16
  meta:
    unit: s
  unit: '%'
- {name: m, datatype: int64}
- {name: ok, datatype: bool}
- {name: z, datatype: complex128}
delimiter: ','
meta: {unit: s}
]]
    local rows = "id,2020,n,m,ok,z\n#1,0.5,1,,True,(1+2j)\n"
      .. "'=1,1.5,2,4,False,3j\nTotal,2,3,4,True,0j\n"
    local columns, about = rille.load(ecsv(header, rows))
    assert.same({ ["2020"] = "km / s", n = "%" }, about.units)
    assert.same({ "#1", "'=1", "Total" }, columns.id)
    local types = { columns["2020"].dtype, columns.n.dtype, columns.ok.dtype }
    assert.same({ "float32", "int32", "bool" }, types)
    expect.equal({ { nan, 4, 4 }, { 2, 3, 0 } }, { columns.m, columns.z:imag() })
  end)

  it("is refused if its rows are not as declared, and is not written", function()
    local header = "datatype:\n- {name: a, datatype: float64}\n"
    expect.failure("lists 1 columns, but line 5 names 2", rille.load, ecsv(header, "a b\n1 2\n"))
    expect.failure("'x' in column 'a' is not a number", rille.load, ecsv(header, "a\nx\n"))
    expect.failure("ending of another format", rille.save, files.scratch "b.ecsv", { a = { 1 } })
  end)

  it("gives antennas in metres", function()
    local entry = "- {name: %s, unit: %s, datatype: float64}\n"
    local header = "datatype:\n- {name: name, datatype: string}\n"
      .. entry:rep(3):format("east", "km", "north", "km", "height", "m")
    local antennas = rille.radio.read_antennas(ecsv(header, "name east north height\nA 1 2 3\n"))
    assert.same({ 1000, 2000, 3 }, antennas[1].position)
  end)
end)

describe("a column of units", function()
  local function position(name, first, second)
    local form = "name east north height %s\nA 1 2 3 %s\nB 4 5 6 %s\n"
    local text = form:format(name, first, second or first)
    return rille.radio.read_antennas(files.write("a.txt", text))[1].position
  end

  it("is honoured or refused", function()
    assert.same({ 1000, 2000, 3000 }, position("Unit", "km"))
    assert.same({ 1, 2, 3000 }, position("height_unit", "km"))
    assert.same({ 1, 2, 3 }, position("unit", "7", "8"))
    assert.same({ 1, 2, 3 }, position("cable_unit", "ft"))
    expect.failure("the unit 'deg' in the column 'units'", position, "units", "deg")
    expect.failure("changes in line 3", position, "unit", "m", "km")
  end)
end)

describe("a table with columns in fixed places", function()
  before_each(function() rille.use "cpu" end)

  local function load(text) return rille.load(files.write("a.txt", text)) end

  it("has blanks and gaps in its cells", function()
    for _, text in ipairs {
      "name   f\n---- ---\nµ HD    \n   b 2.5\n",
      "==== ===\nname   f\n==== ===\nµ HD\n   b 2.5\n==== ===\n",
      "\\ a note\n|name|     f|\n|char|double|\n|    |    Jy|\n|null|   -99|\n"
        .. " µ HD    -99\n    b    2.5\n",
    } do
      local columns = load(text)
      assert.same({ "µ HD", "b" }, columns.name)
      expect.equal({ nan, 2.5 }, columns.f)
    end
  end)

  it("is not assumed of rows that ignore the rule, and may not cross IPAC's bars", function()
    expect.equal({ 2, 4 }, load("x     y\n----- -----\n1 2\n3 4\n").y)
    assert.same({ "\\mu", "a b" }, load "s   y\n--- -\n\\mu 1\na b 2\n".s)
    expect.failure("line 2 is not aligned", load, "|a  |b  |\n 12345 6\n")
  end)
end)
