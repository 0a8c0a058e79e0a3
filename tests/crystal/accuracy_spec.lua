-- What a run refuses, and what it says of its own error.
local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local options = require "rille.options"
local rille = require "rille"
local support = require "support.spectral"
local warnings = require "support.warnings"

local crystal = rille.crystal
local tension = { { -0.5, 0, 0 }, { 0, -0.5, 0 }, { 0, 0, 1 } }

local function single(angles) return crystal.texture { euler = angles, unit = "degrees" } end

--- The largest relative error of any step's tensor.
local function stress_error(expected, actual)
  local function size(stress) return (stress ^ 2):sum({ axis = { 2, 3 } }):sqrt() end
  return (size(actual - expected) / size(expected)):max()
end

on_each_device("a polycrystal's run", function()
  it("refuses a material or a grain that cannot harden", function()
    expect.failure("s0 of 200 is above its s_s of 148", crystal.material, { s0 = 200, h0 = 1000 })
    expect.failure("cannot harden", crystal.material, { s_s = 10 })
    local hard = crystal.texture { euler = { 0, 0, 0 }, unit = "degrees", resistance = 200 }
    local opts = { L = tension, dt = 0.01, steps = 1 }
    expect.failure("resistance of 200 is above the material's s_s", crystal.taylor, hard, opts)
    opts.material = crystal.material { s0 = 200, h0 = 0 }
    expect.equal({ 200 }, crystal.taylor(hard, opts).texture.resistance)
  end)

  it("states the error of its steps, and warns once if they are too long", function()
    -- A cube grain in tension does not turn, and slips by sqrt 6 for each unit of strain.
    local material = crystal.material { m = 0.05, gdot0 = 6 ^ 0.5 / 8, a = 1 }
    for dt, reason in pairs { [0.01] = "converged", [0.3] = "inaccurate" } do
      local run, info
      local heard = warnings(function()
        local opts = { L = tension, dt = dt, steps = 4, material = material }
        run, info = crystal.taylor(single { 0, 0, 0 }, opts)
      end)
      local exact = 6 ^ 0.5 * (148 - 132 * rille.exp(-180 / 148 * 6 ^ 0.5 * run.strain))
      expect.relative(1.25 * rille.abs(run.von_mises / exact - 1):max(), info.flow_error, 1e-6)
      assert.equal(reason, info.reason)
      assert.equal(info.converged and 0 or 1, select(2, heard:gsub("take shorter steps", "")))
    end
  end)

  it("covers the part of a stress that rounding decides", function()
    local opts = { L = support.rolling, dt = 1, steps = 2, material = crystal.material { h0 = 0 } }
    local run, info = crystal.taylor(single { 0, 45, 0 }, opts)
    assert.is_true(info.converged)
    assert.is_true(math.abs(run.von_mises[2] / 16 / 2.42852 - 1) < info.error) -- by mpmath
  end)

  it("covers a free stress that wanders, in one grain or many", function()
    -- Each solve moves that part a little, so very many steps take it as far as it can go.
    local brass, shear = single { 35.26, 45, 0 }, { { 0, 2e-3, 0 }, { 0, 0, 0 }, { 0, 0, 0 } }
    local fine = crystal.taylor(brass, { L = shear, dt = 0.01, steps = 8000, quiet = true })
    local exact = fine.stress[1000 * rille.arange(8)]
    for _, count in ipairs { 1, 100 } do
      local grains = crystal.texture { quaternions = brass.quaternions:broadcast_to { count, 4 } }
      local run, info = crystal.taylor(grains, { L = shear, dt = 10, steps = 8, quiet = true })
      assert.is_true(stress_error(exact, run.stress) <= info.error)
      assert.matches("fewer than five systems", info.message)
    end
  end)

  it("gives a response the fields of every record", function()
    local response = single({ 10, 20, 30 }):response { L = tension }
    assert.same({ "converged", true }, { response.reason, response.seconds >= 0 })
  end)

  it("counts its error from the start of a run that it continues", function()
    for _, count in ipairs { 30, 600 } do
      local grains, opts = crystal.random_texture(count), { L = support.shear, dt = 20, steps = 4 }
      local whole = select(2, crystal.taylor(grains, opts))
      opts.steps = 2
      local first_run, first = crystal.taylor(grains, opts)
      local second = select(2, first_run:continue())
      expect.relative(whole.error, math.max(first.error, second.error), 0.01)
      expect.relative(whole.texture_error, second.texture_error, 0.01)
    end
  end)

  it("finds a database's error on the grains that have the weight", function()
    local db = crystal.database(nil, { size = 16, rows = 300 })
    local weights = rille.full(3000, 1e-7)
    weights[1777] = 1
    local grains = crystal.texture {
      quaternions = crystal.random_texture(3000, { seed = 1 }).quaternions,
      weights = weights,
    }
    local opts = { L = support.rolling, dt = 1, steps = 2, quiet = true }
    local direct = crystal.taylor(grains, opts)
    local run, info = crystal.taylor(grains, options.merge(opts, { database = db }))
    expect.relative(1.25 * stress_error(direct.stress, run.stress), info.error, 0.1)
    assert.equal("inaccurate", info.reason)
    assert.matches("a database with more rows", info.message)
  end)

  it("tells the material of a database that records none", function()
    local path = files.scratch "bare.hdf5"
    crystal.database(nil, { size = 16, rows = 100 }):save(files.scratch "own.hdf5")
    rille.save(path, (rille.load(files.scratch "own.hdf5")), { overwrite = true })
    local grains, db = crystal.random_texture(5), rille.spectral.read(path)
    local function run(changes)
      local opts = { L = tension, dt = 0.01, steps = 1, database = db, quiet = true }
      return crystal.taylor(grains, options.merge(opts, { material = crystal.material(changes) }))
    end
    assert.is_nil(db.material)
    assert.equal("spectral", select(2, run { s0 = 100, h0 = 5 }).model)
    for _, changes in ipairs { { lattice = "bcc" }, { m = 0.02 }, { m = 0.3 }, { gdot0 = 1 } } do
      expect.failure("records no material, and its values are not those of", run, changes)
    end
  end)

  it("goes on from a saved texture with its hardening", function()
    local opts = { L = support.rolling, dt = 20, steps = 5, quiet = true }
    local run, path = crystal.taylor(crystal.random_texture(20), opts), files.scratch "hard.tex"
    run.texture:save(path)
    local grains = crystal.read_texture(path)
    expect.equal(run.texture.resistance, grains.resistance)
    expect.near(run:continue().stress[{ { 6, 10 } }], crystal.taylor(grains, opts).stress, 1e-5)
  end)

  it("reads a fifth column as resistances only where a title says so", function()
    local path = "tests/data/hardened.tex"
    expect.equal({ 20, 30.5 }, crystal.read_texture(path).resistance)
    local stored = files.read(path)
    local other = stored:gsub("slip resistance", "Taylor factor")
    local both = files.write("both.tex", stored .. other .. stored)
    assert.is_nil(crystal.read_texture(both, { block = 2 }).resistance)
    expect.near({ 0.25, 0.75 }, crystal.read_texture(both, { block = 2 }).weights, 1e-15)
    expect.near({ 10, 20, 30 }, crystal.read_texture(both):euler({ unit = "degrees" })[1], 1e-12)
    local cut = files.write("cut.tex", (stored:gsub("%S+\n$", "\n")))
    expect.failure("the slip resistance is missing", crystal.read_texture, cut)
  end)
end)
