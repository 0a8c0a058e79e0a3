local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local crystal = rille.crystal
local two = { { 10, 20, 30 }, { 300.5, 150, 0.25 } }

local function of_degrees(angles, weights)
  return crystal.texture { euler = angles, unit = "degrees", weights = weights }
end

local function read(name, text, opts) return crystal.read_texture(files.write(name, text), opts) end

local function expect_two(weights, ...)
  local grains = read(...)
  expect.near(of_degrees(two):matrices(), grains:matrices(), 1e-5)
  expect.near(weights, grains.weights, 1e-12)
  return grains
end

local function ang_row(angles, confidence, phase)
  local format = "%.6f %.6f %.6f 0 0 900 %g %d 1 0.5\n"
  return format:format(
    math.rad(angles[1]),
    math.rad(angles[2]),
    math.rad(angles[3]),
    confidence,
    phase
  )
end

local ctf_header = "Channel Text File\nPhases\t2\n3;3;3\t90;90;90\tIron\t11\t229\n"
  .. "3;3;5\t90;90;120\tZinc\t9\t194\nPhase\tX\tY\tBands\tError\tEuler1\tEuler2\tEuler3\tMAD\n"

--- The image of a pole figure, and its pixels' centres.
local function image_of(draw)
  local methods, values, centres = require("rille.plot.figure").methods, nil, nil
  local real = methods.image
  methods.image = function(self, array, opts)
    values, centres = array, opts.x
    return real(self, array, opts)
  end
  local figure = draw()
  methods.image = real
  figure:save(files.scratch "poles.png")
  return values, centres
end

on_each_device("a texture", function()
  it("has the matrices of its Bunge angles, also where Phi is 0 or pi", function()
    local function about(first, second, angle)
      local turn = rille.eye(3)
      turn[{ first, first }], turn[{ second, second }] = math.cos(angle), math.cos(angle)
      turn[{ first, second }], turn[{ second, first }] = -math.sin(angle), math.sin(angle)
      return turn
    end
    for _, angles in ipairs { { 1, 2, 3 }, { 5, 0, 1 }, { -1, math.pi, 2 }, { 0.3, 4, 7 } } do
      local grains, matmul =
        crystal.texture { euler = angles, unit = "radians" }, rille.linalg.matmul
      local expected =
        matmul(matmul(about(1, 2, angles[1]), about(2, 3, angles[2])), about(1, 2, angles[3]))
      expect.near(expected, grains:matrices()[1], 1e-14)
      expect.near(expected, of_degrees(grains:euler { unit = "degrees" }):matrices()[1], 1e-14)
    end
  end)

  it("is random over all rotations", function()
    for _, even in ipairs { false, true } do
      local grains = crystal.random_texture(40000, { even = even, seed = 5 })
      expect.near(rille.full({ 3, 3 }, 1 / 3), (grains:matrices() ^ 2):mean { axis = 1 }, 0.006)
      -- Mackenzie's mean and greatest disorientation.
      local angles = rille.degrees(grains:disorientation(of_degrees { 0, 0, 0 }))
      assert.is_true(math.abs(angles:mean() - 40.736) < 0.2 and angles:max() < 62.8)
      -- A ball of this angle holds 24 (angle - sin angle) / pi of them; S has four variants.
      local ball, fractions =
        24 * (math.rad(8) - math.sin(math.rad(8))) / math.pi, grains:fractions { within = "8deg" }
      expect.relative(
        rille.array { 1, 1, 2, 4 } * ball,
        rille.array { fractions.cube, fractions.goss, fractions.brass, fractions.S },
        0.25
      )
    end
  end)

  it("is read back from its own file", function()
    local grains = crystal.texture {
      quaternions = crystal.random_texture(50).quaternions,
      weights = rille.logspace(-9, 0, 50),
    }
    grains:save(files.scratch "own.tex")
    local back = crystal.read_texture(files.scratch "own.tex")
    expect.near(grains:matrices(), back:matrices(), 1e-9)
    expect.relative(grains.weights, back.weights, 1e-8)
    expect.failure("end the name in .tex", grains.save, grains, files.scratch "own.ang")
  end)

  it("reads VPSC files as people keep them", function()
    local rows, weights = "10 20 30 1\n300.5 150 0.25 3\n", { 0.25, 0.75 }
    for _, text in ipairs {
      "a\nb\nc\nB 2\n" .. rows,
      "\r\n\r\n\r\nb   2 more words\r\n10 20 30 1 7\r\n\r\n-59.5 150 0.25 3 7\r\n\26",
      "A title\nB 12 was rolled\n1.0 1.0 1.0\n0 0 0 <-- angles\nBunge 2\n" .. rows,
      "B 2\n" .. rows .. "\n",
      "a;;\nb;;\nc;;\nB;2;\n10;20;30;1\n300,5;150;0,25;3\n",
      "a\nb\nc\nK 2\n-80 20 60 1\n210.5 150 89.75 3\n",
      "a\nb\nc\nr 2\n-80 20 120 1\n210.5 150 90.25 3\n",
      "a\nb\nc\nB 1\n1 2 3 4\nd\n1 1 1\n0 0 0\nB 2\n" .. rows,
    } do
      expect_two(weights, "TEX_PH1.OUT", text)
    end
    expect_two(
      weights,
      "x.WTS",
      "a\nb\nc\nB 2\n" .. rows .. "a\nb\nc\nB 1\n1 2 3 4\n",
      { block = 1 }
    )
  end)

  it("reads maps without their unindexed points", function()
    local halves, lost = { 0.5, 0.5 }, { 720, 720, 720 }
    local text = "# Phase 1\n# Symmetry 43\n"
      .. ang_row(two[1], 0.9, 0)
      .. ang_row(lost, -1, 0)
      .. ang_row(two[2], 0.5, 0)
    assert.equal(1, expect_two(halves, "map.ANG", text).dropped)
    assert.equal(1, #read("map.ang", text, { min_confidence = 0.6 }))
    expect_two(halves, "map.ang", text .. ang_row(two[1], 1, 2), { phase = 0 })
    expect.failure(
      "phases 0 and 2 (line 6); choose one with 'phase'",
      read,
      "map.ang",
      text .. ang_row(two[1], 1, 2)
    )
    expect.failure("is not cubic", read, "map.ang", (text:gsub("43", "62", 1)))
    local points = "1\t0\t0\t8\t0\t10\t20\t30\t0\n0\t1\t0\t0\t3\t0\t0\t0\t0\n"
      .. "1\t2\t0\t8\t0\t300.5\t150\t0.25\t0\n"
    expect_two(halves, "map.ctf", ctf_header .. points)
    expect_two(halves, "map.ctf", ctf_header .. points:gsub("%.", ","))
    local zinc = ctf_header .. points .. "2\t3\t0\t8\t0\t1\t2\t3\t0\n"
    assert.equal(2, expect_two(halves, "map.ctf", zinc, { phase = 1 }).dropped)
    expect.failure("phase 2 (line 9) is not cubic", read, "map.ctf", zinc, { phase = 2 })
    expect.failure("all its 4 points", read, "map.ctf", zinc, { phase = 3 })
  end)

  it("reads plain columns in the unit that is stated", function()
    local degrees = { unit = "degrees" }
    expect_two({ 0.5, 0.5 }, "a.txt", "My grains\n10 20 30\n\n300.5 150 0.25\n", degrees)
    expect_two(
      { 0.2, 0.8 },
      "a.csv",
      "id,PHI2,Phi,phi1,Volume\n1,30,20,10,1\n2,0.25,150,300.5,4\n",
      degrees
    )
    expect.near(
      { { 1, 2, 3 } },
      read("a.txt", "1 2 3", { unit = "radians" }):euler { unit = "radians" },
      1e-14
    )
    local half_turn = read("a.txt", "x,y,z,w\n1,0,0,0\n", { format = "quaternions" })
    expect.near({ { { 1, 0, 0 }, { 0, -1, 0 }, { 0, 0, -1 } } }, half_turn:matrices(), 0)
    expect.failure("give the angles' 'unit'", read, "a.txt", "1 2 3")
    expect.failure(
      "line 1: 200 radians is more than two turns",
      read,
      "a.txt",
      "1 2 200",
      { unit = "radians" }
    )
    expect.failure("'block' has no meaning in the format 'ang'", read, "a.ang", "", { block = 1 })
  end)

  it("understands the usual headings, and refuses others", function()
    local degrees, rows = { unit = "degrees" }, "10,20,30,1\n300.5,150,0.25,4\n"
    for _, name in ipairs { "w", "vol", "VF", "Volume Fraction", "intensity" } do
      expect_two({ 0.2, 0.8 }, "a.csv", "phi1,Phi,phi2," .. name .. "\n" .. rows, degrees)
    end
    for _, heading in ipairs {
      "grain,Euler1,Euler2,Euler3",
      "# id phi1 Phi phi2",
      "id phi_1 (deg) PHI (deg) phi_2 [deg]",
    } do
      local text = heading .. "\n1 10 20 30\n2 3.005D+02 1.5d2 0.25\n"
      expect_two({ 0.5, 0.5 }, "a.txt", text, degrees)
    end
    local cells =
      "note\tphi1\tPhi\tphi2\tw\tCI\na b\t10\t20\t30\t1\t0.9\n\t300.5\t150\t0.25\t4\t0.5\n"
    expect_two({ 0.2, 0.8 }, "a.txt", cells, degrees)
    local turn = read("a.txt", "qx,qy,qz,qw\n1,0,0,0\n", { format = "quaternions" })
    expect.near({ { { 1, 0, 0 }, { 0, -1, 0 }, { 0, 0, -1 } } }, turn:matrices(), 0)
    for heading, message in pairs {
      ["phi1,Phi,phi2,share"] = "the column 'share' is not known",
      ["id,alpha,beta,gamma"] = "the heading 'id,alpha,beta,gamma' has no column phi1",
      ["phi1 (rad),Phi (rad),phi2 (rad),w"] = "the angles are in radians, but 'unit' does not",
    } do
      expect.failure(message, read, "a.csv", heading .. "\n" .. rows, degrees)
    end
  end)

  it("does not take a spreadsheet's error for a comment", function()
    for _, wrong in ipairs { "#DIV/0!", "#N/A", "#VALUE!", "#NAME?" } do
      local text = "1 2 3\n" .. wrong .. " 2 3\n"
      expect.failure("line 2: phi1 is '" .. wrong, read, "a.txt", text, { unit = "degrees" })
      text = "1 2 3 " .. wrong
      expect.failure("line 1: weight is '" .. wrong, read, "a.txt", text, { unit = "degrees" })
    end
  end)

  it("refuses angles in the wrong unit", function()
    expect.failure("more than two turns", crystal.texture, { euler = two, unit = "radians" })
    local grains = of_degrees(two)
    expect.failure("write degrees as '15deg'", grains.fractions, grains, { within = 15 })
    expect.failure("write degrees as '-90deg'", grains.rotate, grains, { 0, 0, 1 }, -90)
    expect.near(grains:matrices(), grains:rotate({ 0, 0, 1 }, "720deg"):matrices(), 1e-14)
    expect.failure("end the name in .tex", grains.save, grains, files.scratch "own.csv")
  end)

  it("names the line of a bad row", function()
    local head = "a\nb\nc\nB 2\n1 2 3 1\n"
    for text, message in pairs {
      [head .. "1 x 3 1\n"] = "line 6: angle 2 is 'x'",
      [head .. "1 2\n"] = "line 6: it ends after 2 columns; angle 3 is missing",
      [head .. "1 2 3\n"] = "line 6: give every grain a weight, or none",
      [head .. "1 2 3 -1\n"] = "line 6: the weight must be finite",
      [head .. "1 nan 3 1\n"] = "line 6: the orientation is not finite",
      [head] = "line 4 promises 2 grains, but only 1 follow",
      [head .. "1 2 3 1\nnext\n1 1 1\n"] = "line 8 has numbers, but no line such as 'B 500'",
      ["B 1\n1 2 3 0\n"] = "all the weights are 0",
      ["1 2 3 1\n"] = "it has no line such as 'B 500'",
    } do
      expect.failure("bad.tex: " .. message, read, "bad.tex", text)
    end
    expect.failure("there is no block 2; it has 1", read, "bad.tex", "B 1\n1 2 3\n", { block = 2 })
    expect.failure(
      "line 1: 90 radians is more than a turn",
      read,
      "bad.ang",
      "90 1 1 0 0 1 1 0"
    )
    expect.failure(
      "line 6: Euler2 is '?'",
      read,
      "bad.ctf",
      ctf_header .. "1\t0\t0\t8\t0\t10\t?\t30\t0\n"
    )
    expect.failure("no line names the columns", read, "bad.ctf", "1 2 3\n")
    expect.failure(
      "line 1: the quaternion's length is 2",
      read,
      "bad.txt",
      "1 1 1 1",
      { format = "quaternions" }
    )
    expect.failure("say whether the angles' 'unit'", crystal.texture, { euler = two })
    expect.failure("3 values of 'weights' for 2 grains", of_degrees, two, { 1, 2, 3 })
  end)

  it("has pole densities by the formula", function()
    local sharpness = math.log(2) / (1 - math.cos(math.rad(10)))
    local cube, opts = of_degrees { 0, 0, 0 }, { halfwidth = "10deg" }
    local off = { math.sin(math.rad(10)), 0, -math.cos(math.rad(10)) }
    expect.near(
      { sharpness / 3, sharpness / 6 },
      cube:pole_density({ 2, 0, 0 }, { { 0, 5, 0 }, off }, opts),
      1e-9
    )
    expect.near(sharpness / 4, cube:pole_density({ 1, 1, 1 }, { -1, 1, 1 }, opts), 1e-9)
    expect.failure("must be finite, and not zero", cube.pole_density, cube, { 0, 0, 0 }, off)
    expect.failure("give 1 to 90 degrees", cube.pole_figure, cube, { 1, 1, 1 }, { halfwidth = 7.5 })
  end)

  it("draws pole figures whose mean is 1, with x to the right and y up #slow", function()
    local grain = of_degrees({ 0, 0, 0 }):rotate({ -1, 2, 0 }, "30deg")
    for projection, radius in pairs {
      equal_area = 2 ^ 0.5 * math.sin(math.rad(15)),
      stereographic = math.tan(math.rad(15)),
    } do
      local values, centres = image_of(
        function() return grain:pole_figure({ 1, 0, 0 }, { projection = projection }) end
      )
      local x, y = rille.meshgrid(centres, centres)
      local peak = rille.where(rille.lt(rille.hypot(x, y), 0.5), values, 0):argmax()
      expect.near(
        { 2 * radius / 5 ^ 0.5, radius / 5 ^ 0.5 },
        { x:flatten()[peak], y:flatten()[peak] },
        0.007
      )
      if projection == "equal_area" then expect.near(1, values:mean { skip_nan = true }, 0.01) end
    end
  end)

  it("draws many grains as the exact sum would #slow", function()
    local grains = crystal.taylor(
      crystal.random_texture(8000),
      { L = rille.eye(3) * { 1, 0, -1 }, dt = 0.1, steps = 8, dtype = "float32", quiet = true }
    ).texture
    local values, centres = image_of(function() return grains:pole_figure { 1, 1, 1 } end)
    local x, y = centres[{ { 20, 160 } }], centres[100]
    local z = 1 - x ^ 2 - y ^ 2
    local directions = rille.stack({ x * (1 + z) ^ 0.5, y * (1 + z) ^ 0.5, z }, { axis = 2 })
    expect.image(grains:pole_density({ 1, 1, 1 }, directions), values[{ 100, { 20, 160 } }], 0.005)
  end)

  it("draws inverse pole figures in the standard triangle #slow", function()
    local values = image_of(
      function()
        return crystal.random_texture(5000, { even = true }):inverse_pole_figure { 1, 2, 3 }
      end
    )
    assert.is_true(rille.abs(values - 1):max { skip_nan = true } < 0.05)
    -- A Goss grain has <100> along x, and <110> along z.
    local goss, sharpness = of_degrees { 0, 45, 0 }, math.log(2) / (1 - math.cos(math.rad(7.5)))
    expect.relative(
      sharpness / 3,
      image_of(function() return goss:inverse_pole_figure { 1, 0, 0 } end)[{ 1, 1 }],
      0.01
    )
    expect.relative(
      sharpness / 6,
      image_of(function() return goss:inverse_pole_figure { 0, 0, 1 } end)[{ 1, -1 }],
      0.01
    )
  end)
end)
