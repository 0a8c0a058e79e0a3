-- The text files of antennas and of their gains.
local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"

describe("antenna files", function()
  local function antennas(text)
    return rille.radio.read_antennas(files.write("antennas.txt", text))
  end
  local clean = {
    { name = "a1", number = 0, position = { 1.5, -2, 3 } },
    { name = "b", number = 1, position = { 4, 50, 6.25 } },
  }

  it("read the same however they were saved", function()
    for _, text in ipairs {
      "# name x y z\na1 1.5 -2 3\nb 4 5e1 6.25 # far\n",
      "\xEF\xBB\xBFa1\t1.5\t-2\t3\r\n\r\n  b \t 4  50\t6.25",
      'Layout of 2020\rName,East,North,Height\r"a1", 1.5, -2, 3,\r,,,\rb,4,50,6.25\r',
      "a1;1,5;-2;3\nb;4;50;6,25\n",
      "a1\t1,5\t-2\t3\nb\t4\t50\t6,25\n",
      "Height,note,NAME,north,east\n3,x y,a1,-2,1.5\n6.25,,b,50,4\n",
      "name\tmy note\teast\tnorth\theight\tcable\na1\tx y\t1.5\t-2\t3\t\nb\t\t4\t50\t6.25\t150\n",
      "name\teast\tnorth\theight\na1\t\t1.5\t-2\t\t3\nb 4 50 6.25\n",
      "# name north east height\na1 -2 1.5 3\nb 50 4 6.25\n",
      "Tile,Northing,Easting,U\na1,-2,1.5,3\nb,50,4,6.25\n",
      "dish North East up\na1 -2 1.5 3\nb 50 4 6.25\n",
      "# name north east height\n# surveyed twice\na1 -2 1.5 3 0\nb 50 4 6.25 1\n",
      ",name,east,north,height\n0,a1,1.5,-2,3\n1,b,4,50,6.25\n",
      '"east" "north" "height"\n"a1" 1.5 -2 3\n"b" 4 50 6.25\n',
      "name,east,north,height\n,m,m,m\na1,1.5,-2,3\nb,4,50,6.25\n,,,\nTotal,5.5,48,9.25\n",
      "Layout of 2020\n'a1' 1.5 -2 3\n#c 7 8 9\nb 4 50 6.25\n",
      "b 4 50 6.25 1\na1 1.5 -2 3 0\n",
    } do
      assert.same(clean, antennas(text), text)
    end
    assert.same({ { name = "a 0", number = 0, position = { 1, 2, 0 } } }, antennas "a 0\t1\t2\t0\n")
  end)

  it("have the unit that their heading gives", function()
    for text, position in pairs {
      ["name,east (km),north (km),height (m)\nA,1.5,2,3\n"] = { 1500, 2000, 3 },
      ["name E_km N_km U_km\nA 1.5 2 3\n"] = { 1500, 2000, 3000 },
      ["# name east [cm] north [cm] up [cm]\nA 100 200 300\n"] = { 1, 2, 3 },
      ["# name east north up\n# - km km m\nA 1 2 3\n"] = { 1000, 2000, 3 },
      ["name;east;north;height\n;ft;ft;ft\nA;10;0;0\n"] = { 3.048, 0, 0 },
      ["# 5 km from town, at latitude -26.7, longitude 116.6\nA 1 2 3\n"] = { 1, 2, 3 },
    } do
      expect.near(position, antennas(text)[1].position, 1e-12, text)
    end
  end)

  it("are refused if they hold other coordinates", function()
    for text, message in pairs {
      ["name,lat,lon,alt\nA,-26.7,116.6,377\n"] = "has no column east",
      ["# name lon lat height\nA 116.6 -26.7 377\n"] = "has no column east",
      ["# latitude and longitude of each tile\nA -26.7 116.6 377\n"] = "speaks of 'latitude'",
      ["name,east (deg),north (deg),up\nA,1,2,3\n"] = "east cannot be read in the unit '(deg)'",
      ["name,east (km),north,up\nA,1,2,3\n"] = "does not give east and north the same unit",
      ["name,east (km),north (km),up\nA,1,2,3\n"] = "does not give east and height the same",
      ["# positions in wavelengths\nA 1 2 3\n"] = "speaks of wavelengths",
      ["# north, then east, then the height\nA 1 2 3\n"] = "it needs the columns name, east",
      ["name,east,north,height\nA,1,2,3,0\n"] = "its heading has 4 names",
      ["A,1,2,3\nB 4 5 6\n"] = "line 1",
      ["# all positions in km\nA 1 2 3\n"] = "speaks of km",
      ["name x y z\nA 3826577 461022 5064892\n"] = "line 2: the position is from the Earth's",
      ["name east north east up\nA 1 2 3 4\n"] = "the heading 'east' repeats another",
    } do
      expect.failure(message, antennas, text)
    end
  end)

  it("name the line that is wrong", function()
    expect.failure("line 1: north is 'x'", antennas, "a 1 x 3\n")
    expect.failure("line 3: it ends after 3 of 4 columns", antennas, "a 1 2 3\n\nb 1 2\n")
    expect.failure("line 2: east is '1,250'", antennas, "a\t1.5\t2\t3\nb\t1,250\t2\t3\n")
    expect.failure("line 2: index 0 is given twice", antennas, "a 1 2 3 0\nb 1 2 3 0\n")
    expect.failure("line 2: the index is 2", antennas, "a 1 2 3 1\nb 1 2 3 2\n")
    expect.failure("line 1: the position is not finite", antennas, "a nan 2 3\n")
    expect.failure("line 1: east is '#REF!'", antennas, "a,#REF!,2,3\nb,1,2,3\n")
    expect.failure("UTF-16", antennas, "\xFF\xFEa\0 \0")
    expect.failure("no rows", antennas, "# nothing\n")
  end)
end)

describe("gain files", function()
  before_each(function() rille.use "cpu" end)

  --- What a visibility of 1 becomes: conj(g_0) g_1.
  local function factor(text)
    return rille.radio.read_correlations({
      real = rille.ones { 2, 2 },
      imag = rille.zeros { 2, 2 },
      antennas = { { 0, 0, 0 }, { 1, 0, 0 } },
      frequency = 1e8,
      gains = files.write("gains.txt", text),
    }).data[{ 1, 1, 1 }]
  end

  it("are read by their heading's names and units", function()
    for _, text in ipairs {
      "0 2 0 1 0\n1 3 90 1 0\n",
      "# ANT PHASE_XX AMP_XX AMP_YY PHASE_YY\n0 0 2 1 0\n1 90 3 1 0\n",
      "ant,ampX,ampY,phaseX (rad),phaseY (rad)\n1,3,1,1.5707963267949,0\n0,2,1,0,0\n",
      ",ampX,phaseX,ampY,phaseY\n,,deg,,deg\n0,2,0,1,0\n1,3,90,1,0\n",
    } do
      expect.near(6 * rille.i, factor(text), 1e-12, text)
    end
  end)

  it("are refused if they hold anything else", function()
    for heading, message in pairs {
      ["index reX imX reY imY"] = "has no column ampX",
      ["# real and imaginary parts of both feeds"] = "speaks of 'real' and 'imaginary'",
      ["# all phases are in radians"] = "speaks of radians",
      ["# amplitudes in dB"] = "speaks of db",
      ["index ampX (dB) phaseX ampY (dB) phaseY"] = "ampX cannot be read in the unit '(dB)'",
    } do
      expect.failure(message, factor, heading .. "\n0 2 0 1 0\n1 3 1 1 0\n")
    end
  end)
end)
