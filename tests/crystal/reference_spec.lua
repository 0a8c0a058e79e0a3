-- Results of VPSC, of published curves, and of an independent solver.
local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.spectral"

local crystal, with_data, columns = rille.crystal, files.with_data, support.columns
local nine = require("rille.spectral.database").crystal_names

local function texture(name) return crystal.read_texture(support.path("vpsc/" .. name)) end

local function as_tensors(six)
  return six[{ {}, rille.array { 1, 6, 5, 6, 2, 4, 5, 4, 3 } }]:reshape { -1, 3, 3 }
end

local function stresses(name)
  return as_tensors(
    columns("taylor/" .. name .. "_stress.csv", { "s11", "s22", "s33", "s23", "s13", "s12" })
  )
end

--- The largest relative error of any step's tensor.
local function stress_error(expected, actual)
  return support.error(
    expected:reshape({ -1, 9 }):transpose(),
    actual:reshape({ -1, 9 }):transpose()
  )
end

local function degrees_apart(a, b) return rille.degrees(a:disorientation(b)) end

local function case_of(name)
  if name == "history" then
    local lines = support.numbers("vpsc/rolling_with_shear_L.txt", 2)
    return texture "rand500.tex",
      { L = lines[{ {}, { 2, 10 } }]:reshape { -1, 3, 3 }, dt = lines[{ {}, 11 }] }
  elseif name == "al_general" then
    local weights = 1 + rille.arange(0, 955) % 4
    return crystal.texture { quaternions = texture("Al_roll.tex").quaternions, weights = weights },
      { L = support.general, dt = 20, steps = 50 }
  end
  return texture "rand500.tex",
    { L = name == "simple_shear" and support.shear or support.rolling, dt = 20, steps = 50 }
end

local function pole_directions(name)
  local angles = rille.radians(columns("taylor/" .. name .. "_poles.csv", { "polar", "azimuth" }))
  local polar, azimuth = angles[{ {}, 1 }], angles[{ {}, 2 }]
  return rille.stack(
    { polar:sin() * azimuth:cos(), polar:sin() * azimuth:sin(), polar:cos() },
    { axis = 2 }
  )
end

--- The nine values at the table's points, by the direct model.
local function single_crystals()
  local given = columns("taylor/single_crystal.csv", { "phi1", "Phi", "phi2", "theta" })
  local shifts = rille.array { -math.pi / 3, math.pi / 3, math.pi }
  local stretch = (2 / 3) ^ 0.5 * rille.cos(given[{ {}, { 4, 4 } }] + shifts)
  local response = crystal
    .texture({ euler = given[{ {}, { 1, 3 } }], unit = "radians", resistance = 1 })
    :response { L = stretch:reshape { -1, 3, 1 } * rille.eye(3) }
  local stress, spin = response.stress:reshape { -1, 9 }, response.spin:reshape { -1, 9 }
  return given,
    rille.concatenate({
      stress[{ {}, rille.array { 1, 5, 6, 3, 2 } }],
      spin[{ {}, rille.array { 2, 6, 3 } }],
      response.slip:reshape { -1, 1 },
    }, { axis = 2 })
end

on_each_device("the crystal models", function(device)
  it("solve single crystals #slow", function()
    local _, values = single_crystals()
    assert.is_true(rille.abs(values - columns("taylor/single_crystal.csv", nine)):max() < 1e-7)
  end)

  with_data("repeat VPSC's Taylor runs #slow", function()
    local material = crystal.material { m = 0.05, gdot0 = 1, s0 = 1, h0 = 0 }
    for name, sign in pairs { compression = 1, tension = -1 } do
      local gradient = sign * rille.eye(3) * rille.array { 0.5, 0.5, -1 }
      local run = crystal.taylor(
        texture "rand500.tex",
        { material = material, L = gradient, dt = 0.02, steps = 50 }
      )
      assert.is_true(degrees_apart(run.texture, texture(name .. "_final.tex")):max() < 0.02)
      local expected =
        as_tensors(support.numbers("vpsc/" .. name .. "_stress.txt", 1)[{ {}, { 9, 14 } }])
      assert.is_true(rille.abs(run:continue({ steps = 1 }).stress - expected):max() < 1e-4)
    end
  end)

  for _, name in ipairs { "simple_shear", "plane_strain_compression", "al_general", "history" } do
    with_data("follow the case " .. name .. " #slow", function()
      local grains, opts = case_of(name)
      local run, info = crystal.taylor(grains, opts)
      assert.is_true(info.converged)
      assert.is_true(stress_error(stresses(name), run.stress) < 1e-6)
      local final = columns("taylor/" .. name .. "_grains.csv", { "phi1", "Phi", "phi2", "s" })
      local expected = crystal.texture { euler = final[{ {}, { 1, 3 } }], unit = "degrees" }
      assert.is_true(degrees_apart(run.texture, expected):max() < 1e-4)
      expect.relative(final[{ {}, 4 }], run.texture.resistance, 1e-6)
      for _, plane in ipairs { { 1, 1, 1 }, { 1, 0, 0 }, { 1, 1, 0 } } do
        local densities = columns("taylor/" .. name .. "_poles.csv", { "p" .. table.concat(plane) })
        expect.near(
          densities:flatten(),
          run.texture:pole_density(plane, pole_directions(name)),
          1e-6
        )
      end
      opts.dtype = "float32"
      run, info = crystal.taylor(grains, opts)
      assert.is_true(info.converged and stress_error(stresses(name), run.stress) < 2e-3)
    end)
  end

  with_data("follow the spectral runs, by the sum and by a slice #slow", function()
    for _, dtype in ipairs { "float64", "float32" } do
      local db <close> =
        rille.spectral.read(support.path "hpp/copper128_unified.hdf5", { dtype = dtype })
      for _, name in ipairs { "simple_shear", "plane_strain_compression" } do
        for _, method in ipairs { "sum", "slice" } do
          local grains, opts = case_of(name)
          opts.database, opts.method, opts.tolerance = db, method, 1e-3
          assert.is_true(
            stress_error(stresses(name .. "_copper128"), crystal.taylor(grains, opts).stress) < 1e-3
          )
        end
      end
    end
  end)

  with_data("lie within 5 % of the published curves #slow", function()
    local grains = crystal.random_texture(4096, { even = true })
    local shear = crystal.taylor(grains, { L = support.shear, dt = 20, steps = 50 })
    local rolled = crystal.taylor(grains, { L = support.rolling, dt = 20, steps = 50 }).stress
    local difference = rolled[{ {}, 1, 1 }] - rolled[{ {}, 3, 3 }]
    for name, ours in pairs {
      mihaila2014_simple_shear = shear.stress[{ {}, 1, 2 }],
      mihaila2014_plane_strain_compression = difference,
      savage2015_plane_strain_compression = 3 ^ 0.5 / 2 * difference,
    } do
      local curve = support.numbers("literature/" .. name .. "_iterative.csv", 0)
      curve = curve[rille.ge(curve[{ {}, 1 }], 0.1) & rille.le(curve[{ {}, 1 }], 1)]
      expect.relative(
        curve[{ {}, 2 }],
        rille.interp(curve[{ {}, 1 }], shear.time / 1000, ours),
        0.05
      )
    end
  end)

  --- The rows of a table of errors whose grid this device can generate in a moment.
  local function each_database(name, visit)
    local known, made = rille.load(support.path("taylor/" .. name), { device = "cpu" }), {}
    for row = 1, #known.grid do
      local size, own = known.grid[row], {}
      for key, column in pairs(known) do
        own[key] = column[row]
      end
      if size <= (device == "cpu" and 32 or 128) and own.lookup ~= "nearest" then
        made[size] = made[size] or crystal.database(crystal.copper, { size = size })
        visit(made[size]:truncate { rows = own.rows }, own)
      end
    end
    assert.is_not_nil(next(made))
  end

  with_data("generate databases with the known errors at points #slow", function()
    local points, exact = single_crystals()
    each_database("spectral_point_error.csv", function(db, known)
      local values = db:evaluate(points)
      for kind, range in pairs { stress = { 1, 5 }, spin = { 6, 8 }, slip = { 9, 9 } } do
        local wrong = support.error(exact[{ {}, range }]:flatten(), values[{ {}, range }]:flatten())
        expect.relative(known[kind .. "_pct"], 100 * wrong, 0.15) -- at other points, and fewer
      end
    end)
  end)

  with_data("generate databases with the known errors in runs #slow", function()
    each_database("spectral_error.csv", function(db, known)
      local grains, opts = case_of(known.case)
      local direct = crystal.taylor(grains, opts)
      opts.database = db
      local run = crystal.taylor(grains, opts)
      expect.relative(known.stress_max_pct, 100 * stress_error(direct.stress, run.stress), 0.15)
      expect.relative(
        known.median_degrees,
        degrees_apart(direct.texture, run.texture):median(),
        0.1
      )
    end)
  end)

  with_data("read the reference textures", function()
    local first =
      crystal.texture { quaternions = texture("rand500.tex").quaternions[{ { 1, 10 } }] }
    for _, name in ipairs { "ten.ang", "ten.ctf", "ten_kocks.tex", "ten_roe.tex" } do
      local grains = crystal.read_texture(support.path("ebsd/" .. name))
      expect.near(first:matrices(), grains:matrices(), math.rad(0.001))
      assert.equal(name:find "tex" and 0 or 2, grains.dropped)
    end
    for block, angles in ipairs { { 103.90, 126.61, 28.86 }, { 116.50, 110.94, 29.35 } } do
      local grains = crystal.read_texture(support.path "vpsc/two_blocks.tex", { block = block })
      assert.same({ 500, 2 }, { #grains, grains.blocks })
      expect.near(angles, grains:euler({ unit = "degrees" })[1], 1e-12)
    end
  end)
end)
