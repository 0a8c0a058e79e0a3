local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.spectral"
local warnings = require "support.warnings"

local crystal, matmul = rille.crystal, rille.linalg.matmul
local tension = { { -0.5, 0, 0 }, { 0, -0.5, 0 }, { 0, 0, 1 } }

--- Most of these runs are too coarse to be accurate, and test something else.
local function taylor(grains, opts)
  return crystal.taylor(grains, require("rille.options").merge({ quiet = true }, opts))
end

local function single(angles) return crystal.texture { euler = angles, unit = "degrees" } end

--- b n^T of the twelve systems, [system, 3, 3].
local function systems(lattice)
  local list = {}
  for _, plane in ipairs { { 1, 1, 1 }, { -1, 1, 1 }, { 1, -1, 1 }, { 1, 1, -1 } } do
    local x, y, z = table.unpack(plane)
    for _, direction in ipairs { { 0, y, -z }, { x, 0, -z }, { x, -y, 0 } } do
      local dyad = rille.array(direction):reshape { 3, 1 } * rille.array(plane) / 6 ^ 0.5
      list[#list + 1] = lattice == "fcc" and dyad or dyad:transpose()
    end
  end
  return rille.stack(list)
end

on_each_device("a single crystal", function()
  it("has a stress whose slip makes up the stretching and the spin", function()
    for _, m in ipairs { 1, 0.3, 0.05, 0.012, 0.002 } do
      for _, lattice in ipairs { "fcc", "bcc" } do
        local material = crystal.material { lattice = lattice, m = m }
        local grains, gradients = crystal.random_texture(200), rille.random.normal { 200, 3, 3 }
        gradients = gradients
          - (gradients * rille.eye(3)):sum { axis = { 2, 3 }, keepdims = true } / 3 * rille.eye(3)
        local response = grains:response { L = gradients, material = material }
        local turns = grains:matrices():reshape { -1, 1, 3, 3 }
        local dyads = matmul(matmul(turns, systems(lattice)), turns:transpose { 1, 2, 4, 3 })
        local resolved = (dyads * response.stress:reshape { -1, 1, 3, 3 }):sum {
          axis = { 3, 4 },
          keepdims = true,
        }
        local rates = 0.001 * rille.abs(resolved / 16) ^ (1 / m) * rille.sign(resolved)
        local plastic = (rates * dyads):sum { axis = 2 }
        expect.near(
          (gradients + gradients:transpose { 1, 3, 2 }) / 2 + response.spin,
          plastic,
          1e-10
        )
        expect.near(rille.abs(rates):sum { axis = { 2, 3, 4 } }, response.slip, 1e-10)
      end
    end
  end)

  it("converges at symmetric orientations, in both precisions", function()
    local steps = rille.arange(0, 1727)
    local angles = 15 * rille.stack({ steps // 144, steps // 12 % 12, steps % 12 }, { axis = 2 })
    for _, gradient in ipairs { tension, support.rolling, support.shear } do
      for _, m in ipairs { 0.1, 0.012, 0.002 } do
        local opts, factors = { L = gradient, material = crystal.material { m = m } }, {}
        for k, dtype in ipairs { "float64", "float32" } do
          local response =
            crystal.texture({ euler = angles, unit = "degrees", dtype = dtype }):response(opts)
          assert.is_true(response.converged)
          factors[k] = response.taylor_factor
        end
        expect.relative(factors[1], factors[2], 2e-3)
      end
    end
  end)

  it("has the classical Taylor factors #slow", function()
    expect.near(6 ^ 0.5, single({ 0, 0, 0 }):response({ L = tension }).mean_taylor_factor, 1e-12)
    expect.near(
      6 ^ 0.5 * 1.5,
      single({ 0, 54.735610317, 45 }):response({ L = tension }).mean_taylor_factor,
      1e-9
    )
    local grains = crystal.random_texture(20000, { even = true })
    expect.near(3.067, grains:response({ L = tension }).mean_taylor_factor, 5e-4)
    expect.near(
      2.879,
      taylor(grains, { L = support.rolling, dt = 0, steps = 1 }).taylor_factor[1],
      5e-4
    )
  end)
end)

on_each_device("a Taylor polycrystal", function()
  it("hardens a cube grain in tension as the formula says", function()
    local run = taylor(single { 0, 0, 0 }, { L = tension, dt = { 0.01, 0.02, 0.04 } })
    local resistance, expected = 16, {}
    for step, dt in ipairs { 0.01, 0.02, 0.04 } do
      resistance = resistance + 180 * (1 - resistance / 148) ^ 2.25 * 6 ^ 0.5 * dt
      expected[step] = 6 ^ 0.5 * resistance * (6 ^ 0.5 / 8 / 0.001) ^ 0.012
    end
    expect.near(expected, run.von_mises, 1e-12)
    expect.near({ 0.01, 0.03, 0.07 }, run.strain, 1e-14)
    expect.near({ resistance }, run.texture.resistance, 1e-12)
  end)

  it("only turns under a spin, however far", function()
    local grains = crystal.random_texture(7)
    for _, angle in ipairs { 0, 1e-3, 0.1, 2, math.pi, 2 * math.pi, 40 } do
      local run =
        taylor(grains, { L = { { 0, -1, 0 }, { 1, 0, 0 }, { 0, 0, 0 } }, dt = angle, steps = 1 })
      local turned = grains:rotate({ 0, 0, 1 }, angle % (2 * math.pi))
      expect.near(turned:matrices(), run.texture:matrices(), 1e-13)
      expect.equal(rille.zeros { 1, 3, 3 }, run.stress)
      expect.equal(rille.full(7, 16), run.texture.resistance)
    end
  end)

  it("does not depend on the frame, and counts a weight as so many grains", function()
    local grains, turn =
      crystal.random_texture(30), single({ 0, 0, 0 }):rotate({ 1, 2, 3 }, 1):matrices()[1]
    local function turned(tensor) return matmul(matmul(turn, tensor), turn:transpose()) end
    local run = taylor(grains, { L = support.general, dt = 30, steps = 8 })
    local opts = { L = turned(support.general), dt = 30, steps = 8 }
    expect.near(turned(run.stress), taylor(grains:rotate({ 1, 2, 3 }, 1), opts).stress, 1e-8)
    local repeated =
      crystal.texture { quaternions = grains.quaternions[rille.array { 1, 1, 1, 2 }] }
    local weighted =
      crystal.texture { quaternions = grains.quaternions[{ { 1, 3 } }], weights = { 6, 2, 0 } }
    expect.near(taylor(repeated, opts).stress, taylor(weighted, opts).stress, 1e-12)
  end)

  it("goes on as if it had not stopped, and leaves its input alone", function()
    local grains = crystal.random_texture(40)
    local before = grains.quaternions:copy()
    local loads = { support.shear, support.shear, -rille.array(support.shear), support.general }
    loads[3] = loads[3]:totable()
    local whole = taylor(grains, { L = loads, dt = 25 })
    local parts = taylor(grains, { L = support.shear, dt = 25, steps = 1 })
      :continue()
      :continue { L = { loads[3], loads[4] } }
    for _, name in ipairs { "stress", "von_mises", "strain", "time", "taylor_factor" } do
      expect.near(whole[name], parts[name], 1e-8, name)
    end
    expect.near(whole.texture:matrices(), parts.texture:matrices(), 1e-10)
    expect.equal(before, grains.quaternions)
  end)

  it("returns many grains in their own order, by either model #slow", function()
    local db = crystal.database(crystal.copper, { size = 16, rows = 40, dtype = "float32" })
    local count = 270001
    local grains = crystal.texture {
      quaternions = crystal.random_texture(count).quaternions,
      weights = rille.random.uniform(count),
      resistance = 16 + rille.random.uniform(count),
    }
    local some = { { 1, -1, 9000 } }
    local few = crystal.texture {
      quaternions = grains.quaternions[some],
      resistance = grains.resistance[some],
    }
    local means = {}
    for k, opts in ipairs {
      { database = db, method = "sum" },
      { database = db, method = "slice", tolerance = 1e-4 },
      { dtype = "float32", material = crystal.material { m = 0.5 } },
    } do
      opts.L, opts.dt, opts.steps = support.general, 20, 4
      local run, expected = taylor(grains, opts), taylor(few, opts).texture
      expect.near(expected.quaternions, run.texture.quaternions[some], 1e-5)
      expect.near(expected.resistance, run.texture.resistance[some], 1e-5)
      means[k] = run.stress
    end
    expect.image(means[1], means[2], 1e-4)
  end)

  it("gets the direct model's values from a whole database at its grid", function()
    for _, lattice in ipairs { "fcc", "bcc" } do
      local material = crystal.material { lattice = lattice, m = 0.25 }
      local db = crystal.database(material, { size = 12 })
      assert.equal(0, db.errors.W_p_02)
      local grains = single(30 * rille.floor(12 * rille.random.uniform { 60, 3 }))
      for _, gradient in ipairs { support.rolling, rille.eye(3) * { 0, 0.05, -0.05 } } do
        local opts = {
          material = crystal.material { base = material, gdot0 = 3 },
          L = gradient,
          dt = 1,
          steps = 1,
        }
        local direct = taylor(grains, opts)
        opts.database = db
        local run, info = taylor(grains, opts)
        assert.same({ "spectral", "sum" }, { info.model, info.method })
        expect.near(direct.stress, run.stress, 1e-10)
        expect.near(direct.texture:matrices(), run.texture:matrices(), 1e-10)
      end
    end
  end)

  it("interpolates within its tolerance, under a load that changes #slow", function()
    local db = crystal.database(crystal.copper, { size = 16, rows = 300 })
    local grains = crystal.random_texture(300)
    local opts = {
      database = db,
      L = { support.general, support.rolling, rille.zeros({ 3, 3 }):totable(), tension },
      dt = { 20, 20, 1, 0.02 },
    }
    local exact = taylor(grains, opts)
    for _, tolerance in ipairs { 0.1, 3e-3, 1e-5 } do
      opts.tolerance, opts.method = tolerance, "slice"
      local run, info = taylor(grains, opts)
      assert.is_true(info.spline_error <= tolerance)
      expect.image(exact.stress, run.stress, tolerance)
      assert.is_true(run.texture:disorientation(exact.texture):max() < 0.2 * tolerance)
    end
  end)

  it("takes a database in any of HPP's layouts, for its own material", function()
    local db, path =
      crystal.database(crystal.copper, { size = 8, rows = 60 }), files.scratch "crystal.hdf5"
    local grains, opts =
      crystal.random_texture(20), { L = support.general, dt = 20, steps = 3, database = db }
    local expected = taylor(grains, opts).stress
    for layout, name in pairs { unified = "W_p_01_vals", per_dataset = "W_p_vals", raw = "W_p" } do
      db:save(path, { layout = layout })
      opts.database, opts.material = rille.spectral.read(path), nil
      assert.equal(layout == "unified" and 60 or 3, #rille.load(path)[name])
      assert.same(db.names, opts.database.names)
      expect.near(db.errors.W_p_12, opts.database.errors.W_p_12, 0.05)
      expect.near(expected, taylor(grains, opts).stress, 1e-10)
      opts.material = crystal.material { lattice = "BCC" }
      expect.failure("is for fcc with m = 0.012, but the material is bcc", taylor, grains, opts)
    end
  end)

  it("reports a grain that does not converge, and steps the others", function()
    local grains, opts = crystal.random_texture(5), { L = support.shear, dt = 20, steps = 2 }
    local sound = taylor(grains, opts)
    grains.quaternions[4] = 0 / 0
    local heard = warnings(function()
      local run, info = crystal.taylor(grains, opts)
      assert.same(
        { false, "iteration limit", { 4 } },
        { info.converged, info.reason, info.failed:totable() }
      )
      expect.equal(sound.texture.quaternions[5], run.texture.quaternions[5])
    end)
    assert.matches("1 grain did not converge, from step 1 on; the first is grain 4", heard)
    assert.is_false(grains:response({ L = tension, quiet = true }).converged)
  end)

  it("reports grains that are no rotations, instead of looking them up", function()
    local grains, db = crystal.random_texture(4), crystal.database(nil, { size = 8, rows = 60 })
    grains.quaternions[1], grains.quaternions[2], grains.quaternions[4] = 0 / 0, 0, 1e300
    for _, method in ipairs { "sum", "slice" } do
      warnings(function()
        local opts = { L = tension, dt = 0.01, steps = 2, database = db, method = method }
        opts.tolerance = 0.01
        expect.equal({ 1, 2, 4 }, select(2, taylor(grains, opts)).failed)
      end)
    end
  end)

  it("never hardens past saturation", function()
    local run = taylor(crystal.random_texture(5), { L = tension, dt = 50, steps = 1 })
    expect.relative(crystal.copper.s_s, run.texture.resistance, 1e-14)
  end)

  it("continues with the loading that it had, by either model", function()
    local grains, gradient = crystal.random_texture(5), rille.array(tension)
    local opts = { L = gradient, dt = 0.01, steps = 2, tolerance = 0.1 }
    opts.database = crystal.database(nil, { size = 8, rows = 60 })
    local run = taylor(grains, opts)
    gradient[{ {} }] = 0
    local longer, info = run:continue { database = false }
    assert.equal("direct", info.model)
    expect.near({ 0.01, 0.02, 0.03, 0.04 }, longer.strain, 1e-14)
    run = taylor(grains, { L = { tension, tension }, dt = 0.01 })
    expect.failure("'L' is a list for 2 steps; give a new one", run.continue, run, { steps = 3 })
  end)

  it("tells of a trace, and leaves it out", function()
    local grains = crystal.random_texture(5)
    local plain = taylor(grains, { L = tension, dt = 0.01, steps = 2 }).stress
    local heard = warnings(function()
      expect.near(
        plain,
        taylor(grains, { L = tension + rille.eye(3), dt = 0.01, steps = 2 }).stress,
        1e-9
      )
      expect.equal({ 0 }, taylor(grains, { L = 0.1 * rille.eye(3), dt = 1, steps = 1 }).von_mises)
    end)
    assert.matches("L has a trace of 3", heard)
  end)

  it("refuses bad input by name", function()
    local grains = crystal.random_texture(3)
    local function refuses(text, changes)
      local opts = require("rille.options").merge({ L = tension, dt = 0.01, steps = 2 }, changes)
      expect.failure(text, taylor, grains, opts)
    end
    refuses("3x3 or [step, 3, 3]; its shape is 3", { L = { 1, 0, -1 } })
    refuses("L has entries that are not finite", { L = rille.array(tension) / 0 })
    refuses("'steps' gives 2 steps, but 'dt' gives 3", { dt = { 1, 2, 3 } })
    refuses("step 2: dt must be finite, and 0 or more", { dt = { 1, -1 } })
    refuses("up to 1000000 steps", { steps = 1e15 })
    refuses("option 'tolerance' is for a database", { tolerance = 1e-3 })
    refuses("must be a material", { material = { m = 1 } })
    refuses("has no 'sigma_prime_00'", { database = rille.spectral.build { a = { 1 } } })
    refuses(
      "the database is float64",
      { database = crystal.database(nil, { size = 8 }), dtype = "float32" }
    )
    expect.failure("give 'steps'", taylor, grains, { L = tension, dt = 1 })
    expect.failure("must be a texture", taylor, grains.quaternions, {})
    expect.failure("m must be from 0.002 to 1, not 83", crystal.material, { m = 83 })
    expect.failure("it cannot be changed", function() crystal.copper.h0 = 1 end)
    expect.failure(
      "a multiple of 4 from 8 to 256",
      crystal.database,
      crystal.copper,
      { size = 1000 }
    )
  end)
end)
