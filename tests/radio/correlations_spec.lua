local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local i, nan = rille.i, 0 / 0

local function read(changes)
  local opts = {
    real = { { 9, 1, 2 }, { nan, 9, 3 }, { nan, nan, 9 } },
    imag = { { 9, 4, nan }, { nan, 9, 6 }, { nan, nan, 9 } },
    antennas = { { 0, 0, 0 }, { 1, 2, 0.25 }, { 10, 20, 0 } },
    frequency = 299792458,
  }
  for key, value in pairs(changes) do
    opts[key] = value or nil
  end
  return rille.radio.read_correlations(opts)
end

on_each_device("correlation matrices", function()
  it("give the conjugate of the upper triangle, and flag NaN", function()
    local vis = read {}
    expect.equal({ 1 - 4 * i, 3 - 6 * i }, vis.data[~vis.flag])
    expect.equal({ { -1, -2, -0.25 }, { -10, -20, 0 }, { -9, -18, 0.25 } }, vis.uvw)
    expect.equal({ { 1, 1, 2 }, { 2, 3, 3 } }, { vis.antenna1, vis.antenna2 })
  end)

  it("take matrices of u, v and w, and stacks over time and channel", function()
    local u = rille.arange(9):reshape { 3, 3 }
    local stack = rille.arange(4):reshape { 2, 2, 1, 1 } * rille.ones { 3, 3 }
    local vis = read {
      antennas = false,
      u = u,
      v = -u,
      w = 0 * u,
      real = stack,
      imag = stack,
      frequency = { 1e8, 2e8 },
      time = 100,
      interval = 2,
    }
    expect.equal(
      { { 6, -6, 0 }, { 100, 100, 100, 102, 102, 102 }, { 3, 4 } },
      { vis.uvw[6], vis.time, vis.data[{ 4, {}, 1 }]:real() }
    )
  end)

  it("are multiplied by gains, and lose dead antennas", function()
    local gains = files.write("gains.txt", "# gains\n2 0 0 1 0\n0 2 90 1 0 0 0\n1 3 0 5 0\n")
    local vis = read { gains = gains }
    expect.near(rille.conj(2 * i * (1 + 4 * i) * 3), vis.data[{ 1, 1, 1 }], 1e-14)
    expect.equal({ false, true, true }, vis.flag:flatten())
    expect.near(5 - 20 * i, read({ gains = gains, product = "yy" }).data[{ 1, 1, 1 }], 1e-14)
  end)

  it("can have the delays of height and cables taken out", function()
    expect.near((1 - 4 * i) * i, read({ fringe_stop = true }).data[{ 1, 1, 1 }], 1e-14)
    expect.near((1 - 4 * i) * i, read({ cables = { 10.25, 10, 10 } }).data[{ 1, 1, 1 }], 1e-14)
  end)

  it("say what does not match", function()
    expect.failure(
      "there are 2 antennas, but the matrices have 3",
      read,
      { antennas = { { 0, 0, 0 }, { 1, 1, 1 } } }
    )
    expect.failure("gains has 2 values", read, { gains = { 1, 1 } })
    expect.failure("real square matrices", read, { real = { { 1, 2 } } })
    expect.failure("give antennas, or the matrices", read, { antennas = false })
    expect.failure("a site needs a time", read, { site = { latitude = 0, longitude = 0 } })
  end)
end)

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
      "b 4 50 6.25 1\na1 1.5 -2 3 0\n",
    } do
      assert.same(clean, antennas(text), text)
    end
    assert.same({ { name = "a 0", number = 0, position = { 1, 2, 0 } } }, antennas "a 0\t1\t2\t0\n")
  end)

  it("name the line that is wrong", function()
    expect.failure("line 1: north is 'x'", antennas, "a 1 x 3\n")
    expect.failure("line 3: it ends after 3 of 4 columns", antennas, "a 1 2 3\n\nb 1 2\n")
    expect.failure("line 2: east is '1,250'", antennas, "a\t1.5\t2\t3\nb\t1,250\t2\t3\n")
    expect.failure("line 1: 'North' heads column 2", antennas, "dish North East up\na 1 2 3\n")
    expect.failure("line 2: index 0 is given twice", antennas, "a 1 2 3 0\nb 1 2 3 0\n")
    expect.failure("line 2: the index is 2", antennas, "a 1 2 3 1\nb 1 2 3 2\n")
    expect.failure("line 1: the position is not finite", antennas, "a nan 2 3\n")
    expect.failure("line 1: east is '#REF!'", antennas, "a,#REF!,2,3\nb,1,2,3\n")
    expect.failure("UTF-16", antennas, "\xFF\xFEa\0 \0")
    expect.failure("no rows", antennas, "# nothing\n")
  end)
end)
