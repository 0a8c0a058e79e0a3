local on_each_device = require "support.devices"
local rille = require "rille"
local strike = require "support.strike"
local workloads = require "support.workloads"

on_each_device("interrupted at each check in turn,", function()
  for _, workload in ipairs(workloads) do
    it(
      workload.name .. " stops cleanly, and then works",
      function()
        strike.in_turn(
          { point = "interrupt", lasts = 1, messages = { "interrupted" } },
          workload.prepare()
        )
      end
    )
  end
end)

local normal = rille.random.normal

local function observe(antennas, steps)
  local centre = { ra = 1, dec = -0.5 }
  return rille.radio.simulate { antennas = antennas, steps = steps, centre = centre, noise = 1 }
end

local function tadpole(q, q0, _, p) return 1 / (q0 ^ 2 + q ^ 2 + p.m2) end

local rolling = { { 1e-3, 0, 0 }, { 0, 0, 0 }, { 0, 0, -1e-3 } }

-- Each gives a function and its arguments. On a CPU, most would run for many minutes.
local long_calls = {
  ["a sum"] = function() return rille.sum, rille.broadcast_to(normal(1000), { 1e8, 1000 }) end,
  ["a sort"] = function() return rille.sort, normal(1e7) end,
  ["an FFT"] = function() return rille.fft.fftn, normal { 1000, 5003 } end,
  ["a matrix product"] = function()
    local a = rille.ones({ 10000, 10000 }, { dtype = "float32" })
    return rille.linalg.matmul, a, a
  end,
  ["a search for a minimum"] = function()
    return rille.minimize, function(p) return -p.x end, { x = 1 }, { max_iterations = 1e9 }
  end,
  ["a direct image"] = function()
    return rille.imaging.dirty, observe(128, 10), { size = 2048, pixel = 1e-4, method = "direct" }
  end,
  ["a wide image"] = function()
    local vis = rille.radio.simulate { radius = 3000, centre = { ra = 1, dec = 0.3 } }
    return rille.imaging.dirty, vis, { size = 2048, pixel = 5e-4, memory = 1e8 }
  end,
  ["CLEAN"] = function()
    local opts = { size = 64, pixel = "1deg", threshold = 0, gain = 1e-7, max_iterations = 1e9 }
    return rille.imaging.clean, observe(32, 1), opts
  end,
  ["snapshots"] = function()
    local vis = observe(8, 10000)
    local imager = rille.imaging.snapshot_imager(vis, { size = 1024, per = "time" })
    return imager.mean, imager, vis
  end,
  ["a sky's prediction"] = function()
    local sources = {}
    for k = 1, 20000 do
      sources[k] = { ra = 1 + k * 1e-6, dec = -0.5, flux = 1 }
    end
    local sky = rille.radio.sky(sources)
    return sky.predict, sky, observe(128, 100), { directions = "merged" }
  end,
  ["calibration"] = function()
    return rille.gains.solve, observe(256, 1), 1, { min_iterations = 1e5, max_iterations = 1e5 }
  end,
  ["a product of sparse matrices"] = function()
    local a = rille.sparse.from_dense(rille.ones { 1500, 1500 })
    return function() return a * a end
  end,
  ["a sparse solve"] = function()
    local a, b = rille.sparse.reservoir({ 40, 40, 20 }, { stiff = true })
    return rille.sparse.solve, a, b, { preconditioner = "none", max_iterations = 1e9 }
  end,
  ["thermal integrals"] = function()
    return rille.thermal.integrator(tadpole, { angles = 2, x_extent = 1 }),
      { k = 1, T = 0.01, m2 = rille.linspace(1, 2, 1e6) }
  end,
  ["a wait for a request"] = function()
    local arguments = { k = 1, T = 0.01, m2 = rille.linspace(1, 2, 4e6) }
    local loop = rille.thermal.integrator(tadpole, { x_extent = 1 })
    return function() return loop:request(arguments):get() end
  end,
  ["flows"] = function() return rille.thermal.quark_meson, { T = rille.linspace(0, 0.2, 2e4) } end,
  ["a spectral sum"] = function()
    local db = rille.spectral.build { height = normal { 512, 512 } }
    return db.evaluate, db, normal { 1e6, 2 }
  end,
  ["a crystal's database"] = function() return rille.crystal.database, rille.crystal.copper end,
  ["a polycrystal"] = function()
    local opts = { L = rolling, dt = 0.01, steps = 1e5 }
    return rille.crystal.taylor, rille.crystal.random_texture(1e5), opts
  end,
  ["a density of poles"] = function()
    local grains = rille.crystal.random_texture(1e5)
    return grains.pole_density, grains, { 1, 1, 1 }, normal { 1e5, 3 }
  end,
}

on_each_device("Ctrl-C #slow", function()
  for name, prepare in pairs(long_calls) do
    it("stops " .. name, function()
      local before = strike.live_arrays()
      local call = table.pack(prepare())
      local has_struck, _, message = strike.after(500, function()
        while true do
          call[1](table.unpack(call, 2, call.n))
          rille.use():sync()
        end
      end)
      rille.use():sync()
      assert.matches("interrupted", message)
      assert.is_true(has_struck)
      call = nil
      assert.same(before, strike.live_arrays())
      assert.equal(6, rille.arange(3):sum())
    end)
  end
end)
