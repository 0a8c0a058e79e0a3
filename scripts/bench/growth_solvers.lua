-- The solvers' cases for growth.lua. Counts of iterations are fixed, so each method needs ten times
-- the work, or with an FFT or a sort about twelve.

---@type rille.GrowthCase[]
local cases = {}

--- `inputs` gives something to call, and its arguments.
---@param name string
---@param inputs fun(scale: integer): any, ...
local function add(name, inputs)
  local function prepare(scale)
    local call = table.pack(inputs(scale))
    return function() return call[1](table.unpack(call, 2, call.n)) end
  end
  cases[#cases + 1] = { name = name, prepare = prepare }
end

local normal = rille.random.normal

--- Of a square with `scale` times the area.
---@param usual integer
---@param scale integer
---@return integer
local function side(usual, scale) return 2 * math.floor(usual * math.sqrt(scale) / 2 + 0.5) end

---@param antennas integer
---@param steps integer
---@return rille.Visibilities
local function observe(antennas, steps)
  return rille.radio.simulate {
    antennas = antennas,
    steps = steps,
    frequency = 150e6 + 1e5 * rille.arange(8),
    products = { "XX", "XY", "YX", "YY" },
    centre = { ra = 1, dec = -0.5 },
    noise = 1,
    seed = 1,
  }
end

---@param count integer
---@param patches integer
---@return rille.Sky
local function sky_of(count, patches)
  local sources = {}
  for k = 1, count do
    local patch = k % patches
    sources[k] = { patch = tostring(patch), ra = 1 + 0.1 * patch, dec = -0.5 + k * 1e-5, flux = 1 }
  end
  return rille.radio.sky(sources)
end

add("array.sort", function(scale) return rille.sort, normal(1e6 * scale) end)
add("array.fft", function(scale) return rille.fft.fftn, normal { 1000 * scale, 1000 } end)

add(
  "snapshot.times",
  function(scale)
    return rille.imaging.snapshot, observe(64, 20 * scale), { size = 256, per = "time" }
  end
)
add(
  "imaging.samples",
  function(scale)
    return rille.imaging.dirty, observe(64, 20 * scale), { size = 256, pixel = 1e-3, robust = 0 }
  end
)
add("imaging.pixels", function(scale)
  local size = side(512, scale)
  return rille.imaging.dirty, observe(64, 4), { size = size, pixel = 0.25 / size }
end)
add("imaging.clean", function(scale)
  local size = side(256, scale)
  local opts = { size = size, pixel = 0.5 / size, max_iterations = 100, max_cycles = 1 }
  return rille.imaging.clean, observe(64, 4), opts
end)

add("sky.sources", function(scale)
  local sky = sky_of(200 * scale, 1)
  return sky.predict, sky, observe(64, 4)
end)

local twenty = { min_iterations = 20, max_iterations = 20, solint = 4, nchan = 4, quiet = true }
add(
  "gains.times",
  function(scale) return rille.gains.solve, observe(64, 8 * scale), sky_of(4, 4), twenty end
)
add(
  "gains.baselines",
  function(scale) return rille.gains.solve, observe(side(64, scale), 8), sky_of(4, 4), twenty end
)

for _, preconditioner in ipairs { "ilu0", "cpr" } do
  add("sparse." .. preconditioner, function(scale)
    local a, b = rille.sparse.reservoir { side(36, scale), side(56, scale), 22 }
    local pressure = preconditioner == "cpr" and 1 or nil
    local opts = { preconditioner = preconditioner, pressure = pressure, max_iterations = 5 }
    opts.quiet = true
    return rille.sparse.solve, a, b, opts
  end)
end

add("thermal.integrals", function(scale)
  local loop = rille.thermal.integrator(
    function(q, q0, _, p) return 1 / (q0 ^ 2 + q ^ 2 + p.m2) end,
    { x_extent = 1 }
  )
  return loop, { k = 1, T = 0.1, m2 = rille.linspace(0.1, 1, 4096 * scale) }
end)
add(
  "thermal.flows",
  function(scale) return rille.thermal.quark_meson, { T = rille.linspace(0.1, 0.2, 8 * scale) } end
)

add(
  "spectral.build",
  function(scale)
    return rille.spectral.build, { height = normal { 64, 64, 64 * scale } }, { rows = 8192 }
  end
)
add("spectral.points", function(scale)
  local db = rille.spectral.build({ height = normal { 32, 32, 32 } }, { rows = 1024 })
  return db.evaluate, db, normal { 50000 * scale, 3 }
end)

add("crystal.grains", function(scale)
  local rolling = { { 1e-3, 0, 0 }, { 0, 0, 0 }, { 0, 0, -1e-3 } }
  local grains = rille.crystal.random_texture(10000 * scale, { seed = 1 })
  return rille.crystal.taylor, grains, { L = rolling, dt = 20, steps = 10 }
end)
add("crystal.pole_figure", function(scale)
  local grains = rille.crystal.random_texture(10000 * scale, { seed = 1 })
  return grains.pole_figure, grains, { 1, 1, 1 }
end)

return cases
