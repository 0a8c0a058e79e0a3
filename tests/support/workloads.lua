-- Small work for every solver, as { name, prepare }. `prepare` makes the inputs on the device in
-- use, and gives a function that does the work and returns an array.
local files = require "support.files"
local rille = require "rille"

local workloads = {}

-- Work with thousands of allocations has only every `stride`-th of them failed.
local function add(name, prepare, stride)
  workloads[#workloads + 1] = { name = name, prepare = prepare, stride = stride or 1 }
end

local function observe(steps)
  return rille.radio.simulate {
    antennas = 6,
    steps = steps or 2,
    frequency = { 150e6, 151e6 },
    products = { "XX", "XY", "YX", "YY" },
    centre = { ra = 1, dec = -0.5 },
    noise = 0.01,
    seed = 1,
  }
end

add("array arithmetic", function()
  local a = rille.random.normal({ 8, 6 }, { seed = 1 })
  local slope = rille.grad(rille.fuse(function(x) return x * rille.exp(-x) end))
  return function()
    local b = slope(a) + a:sort():cumsum { axis = 2 } - a:mean { axis = 1 }
    b[rille.lt(b, 0)] = 1
    return b
  end
end)

add("transforms and dense algebra", function()
  local a = rille.random.normal({ 6, 6 }, { seed = 1 })
  return function()
    local square = rille.linalg.matmul(a, a:transpose())
    local x = rille.linalg.solve(square, (rille.linalg.eigh(square)))
    return rille.fft.irfftn(rille.fft.rfftn((rille.linalg.lstsq(a, x))))
  end
end)

add("a fit", function()
  local x = rille.arange(5)
  local function residuals(p) return p.slope * x - 2 * x end
  return function() return x * rille.fit(residuals, { slope = 1 }).slope end
end)

add("reading arrays", function()
  local paths = {}
  for ending in ("npy npz fits h5 csv"):gmatch "%S+" do
    paths[ending] = files.scratch("workload." .. ending)
    rille.save(paths[ending], ending == "npy" and rille.ones(2) or { x = { 1, 2 } })
  end
  local function x(ending) return rille.load(paths[ending]).x end
  return function() return rille.load(paths.npy) + x "npz" + x "fits" + x "h5" + x "csv" end
end)

add("reading the sciences' files", function()
  local uvfits, market = files.scratch "workload.uvfits", files.scratch "workload.mm"
  local sky = files.write("workload.skymodel", "a, POINT, 1, -0.5, 2\n")
  local texture = files.write("workload.txt", "10 20 30\n")
  observe():save(uvfits)
  rille.sparse.from_dense({ { 4, 1 }, { 0, 3 } }):save(market)
  return function()
    local model = rille.radio.read_sky(sky):predict(rille.radio.read(uvfits))
    local grains = rille.crystal.read_texture(texture, { unit = "degrees" })
    return rille.sparse.read(market) * { model:abs():sum(), grains.quaternions:sum() }
  end
end)

add("a root", function()
  local ones = rille.ones { 2 }
  return function() return (rille.root(function(x) return x - ones end, { bracket = { 0, 2 } })) end
end, 5)

add("a snapshot", function()
  local vis = observe()
  return function() return rille.imaging.snapshot(vis, { size = 8, per = "time" }).data end
end)

add("a kept snapshot imager", function()
  local vis = observe(64)
  local imager = rille.imaging.snapshot_imager(vis, { size = 8, per = "time" })
  return function() return imager:image(vis).data end
end)

add("a dirty image", function()
  local vis = observe()
  local opts = { size = 8, pixel = "1deg", robust = 0 }
  return function() return rille.imaging.dirty(vis, opts).data end
end)

add("a kept imager's prediction", function()
  local imager = rille.imaging.imager(observe(), { size = 8, pixel = "1deg" })
  return function() return imager:predict(rille.eye(8)).data end
end)

add("a kept imager's CLEAN", function()
  local vis = observe()
  local imager = rille.imaging.imager(vis, { size = 8, pixel = "1deg" })
  return function() return imager:clean(vis, { max_iterations = 2, beam = "2deg" }).model.data end
end)

add("CLEAN on two scales, with a fitted beam", function()
  local vis = observe()
  local opts = { size = 8, pixel = "1deg", scales = { 0, 3 }, auto_mask = 3, quiet = true }
  opts.gain, opts.max_iterations = 1, 1
  return function() return rille.imaging.clean(vis, opts).restored.data end
end, 5)

add("an average of rows with times of their own", function()
  local vis = observe()
  vis = vis:with { time = vis.time + vis.antenna1 }
  return function() return vis:average({ channels = 2, seconds = 100 }).data end
end)

add("gains from a sky", function()
  local vis = observe()
  local sky =
    rille.radio.sky { { ra = 1, dec = -0.5, flux = 2 }, { ra = 1.1, dec = -0.5, flux = 1 } }
  local opts = { method = "plain", max_iterations = 2, nchan = 1, smoothness = 2e6 }
  return function() return rille.gains.solve(vis, sky, opts).gains end
end)

add("gains that are checked", function()
  local vis = observe()
  return function() return rille.gains.solve(vis, 2, { method = "plain", step = 0.5 }).gains end
end)

add("gains whose blocks are solved one by one", function()
  local vis, opts = observe(1), { nchan = 1, start = 1e200, quiet = true } -- it overflows at once
  return function()
    local solution, info = rille.gains.solve(vis, vis.data, opts)
    assert(info.intervals[1].failed_blocks)
    return solution.frequency
  end
end)

add("a kept solver of full Jones gains", function()
  local vis = observe()
  local solver = rille.gains.solver(vis, 2, { mode = "full_jones", max_iterations = 3 })
  return function() return solver:solve(vis, 2):apply(vis).data end
end)

local function with_wells()
  local one = { { { 1e-3, 0, 0 } } }
  return rille.sparse.wells {
    standard = { ptr = { 1, 2 }, cells = { 2 }, B = one, C = one, Dinv = { { { 0.5 } } } },
    multisegment = { { ptr = { 1, 2 }, cells = { 3 }, B = one, C = one, D = { { 2 } } } },
  }
end

add("sparse arithmetic", function()
  local sparse = rille.sparse
  local a = sparse.bsr { ptr = { 1, 3, 4 }, col = { 2, 1, 2 }, values = { 1, 4, 3 } }
  return function()
    local b = sparse.kron(a, sparse.eye(2, { block = 2 })):scale { rows = { 1, 2, 3, 4 } }
    local c = sparse.block_diag { a, a } * b:transpose() + b
    return c:submatrix({ 2, 1 }, { 1, 3 }):diagonal()
  end
end, 3)

add("ILU0 with wells", function()
  local a, b = rille.sparse.reservoir { 3, 3, 2 }
  return function()
    local opts = { wells = with_wells(), ordering = "rcm" }
    return a * rille.sparse.solve(a, b, opts)
  end
end)

add("a solve in float32, and one with callbacks", function()
  local a, b = rille.sparse.reservoir { 2, 2, 1 }
  local opts = { max_iterations = 1, quiet = true, precondition = function(r) return r end }
  return function()
    local rounded = rille.sparse.solve(a, b, { precision = "float", quiet = true })
    return rounded + rille.sparse.solve(function(x) return a * x end, b, opts)
  end
end)

add("a sparse solve that goes on to the direct method", function()
  local a = rille.sparse.from_dense { { 1, 0 }, { 0, -2 } }
  local opts = { method = "cg", preconditioner = "none", fallback = "both" }
  return function() return (rille.sparse.solve(a, { { 1, 1 }, { 1, 2 } }, opts)) end
end)

add("CPR with GMRES", function()
  local a, b = rille.sparse.reservoir { 8, 8, 4 }
  local opts = { preconditioner = "cpr", pressure = 1, method = "gmres", max_iterations = 3 }
  return function() return (rille.sparse.solve(a, b, opts)) end
end)

add("a minimum", function()
  local opts = { max_iterations = 9, quiet = true }
  local function height(p) return (p[1] - 1) ^ 2 + math.abs(p[2]) end
  return function() return rille.array((rille.minimize(height, { 2, 1 }, opts))) end
end)

add("a badly scaled dense system", function()
  local a = rille.array { { 1, 1e20, 0 }, { 0, 1, 1e20 }, { 0, 0, 1 } }
  local tall = rille.array { { 1, 1e-20 }, { 1, 2e-20 }, { 1, 4e-20 } }
  return function() return (rille.linalg.lstsq(tall, rille.linalg.solve(a, { 1, 2, 3 }))) end
end)

add("a kept sparse solver", function()
  local a, b = rille.sparse.reservoir { 8, 8, 4 }
  local solver = rille.sparse.solver(a, { preconditioner = "cpr", pressure = 1 })
  return function()
    solver:update(a, { aggregate = true })
    return (solver:solve(b, { max_iterations = 2 }))
  end
end)

local function tadpole(q, q0, _, p) return 1 / (q0 ^ 2 + q ^ 2 + p.m2) end

add("a thermal integral", function()
  local arguments = { k = 1, T = 0.1, m2 = rille.array { 1, 2 } }
  local function edged(q, q0, k, p) return rille.maximum(p.m2 - q, 0) * tadpole(q, q0, k, p) end
  return function()
    return (rille.thermal.integrator(edged, { tolerance = 1e-4 }):hessian(arguments, "m2"))
  end
end)

add("a kept integrator's request", function()
  local loop = rille.thermal.integrator(tadpole, { x_extent = 1, radial = 8, frequencies = 4 })
  local arguments = { k = 1, T = 0.1, m2 = rille.array { 1, 2 } }
  return function() return select(2, loop:request(arguments, "m2"):get()).m2 end
end)

add("a flow", function()
  local opts = { m2 = 0.5, lambda = 8, T = rille.array { 0.1, 0.2 }, cells = 8, to = 0.9 }
  return function() return rille.thermal.o_n(opts).u end
end)

add("a spectral database", function()
  local samples = { height = rille.random.normal({ 4, 4 }, { seed = 1 }) }
  return function() return rille.spectral.build(samples):evaluate { { 0.1, 0.2 }, { 1, 2 } } end
end)

add("a kept database's tables", function()
  local db = rille.spectral.build { height = rille.random.normal({ 4, 4 }, { seed = 1 }) }
  return function()
    db:forget()
    return db:lookup({ { 1, 2 }, { 3, 2 } }, { method = "table" })
      + db:evaluate({ { 0.1, 2 }, { 1, 2 } }, { method = "slice", tolerance = 1e-3 })
  end
end)

local rolling = { { 1e-3, 0, 0 }, { 0, 0, 0 }, { 0, 0, -1e-3 } }

add("a polycrystal", function()
  local grains = rille.crystal.random_texture(4, { seed = 1 })
  local opts = { L = rolling, dt = 20, steps = 2 }
  return function() return rille.crystal.taylor(grains, opts).stress end
end)

add("a polycrystal with a sample", function()
  local grains = rille.crystal.texture {
    quaternions = rille.crystal.random_texture(520, { seed = 1 }).quaternions,
    resistance = 20,
  }
  local opts = { L = rolling, dt = 1, steps = 1, material = rille.crystal.material { m = 1 } }
  return function() return rille.crystal.taylor(grains, opts).stress end
end)

add("a crystal's database", function()
  local material, opts = rille.crystal.material { m = 1 }, { size = 8, rows = 20 }
  return function() return rille.crystal.database(material, opts).lists[1].coefficients end
end)

add("a spectral polycrystal", function()
  local grains = rille.crystal.random_texture(4, { seed = 1 })
  local db = rille.crystal.database(rille.crystal.copper, { size = 8, rows = 20 })
  local opts = { L = rolling, dt = 20, steps = 2, database = db, quiet = true }
  return function() return rille.crystal.taylor(grains, opts).stress end
end)

return workloads
