-- Each kind of object as an outer variable of a sweep's function. A timeout makes a worker compute
-- the points. What the function gives when it is called directly is the answer.
local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local sweep = require "support.sweep"
local warnings = require "support.warnings"

local radio, sparse, crystal = rille.radio, rille.sparse, rille.crystal

local function simulate()
  return radio.simulate {
    antennas = 6,
    steps = 2,
    noise = 0.1,
    seed = 3,
    centre = { ra = 1, dec = -0.5 },
  }
end

--- By name, what makes new objects and a function of k that uses them.
local jobs = {}

function jobs.views()
  local a = rille.arange(24):reshape { 2, 3, 4 }
  local z, tall = a * rille.i + 1, rille.arange(30000):reshape { 100, 300 }
  local views = {
    a:transpose(),
    a[{ 2, { 3, 1, -1 } }],
    z:imag(),
    tall[{ {}, 7 }],
    rille.gt(a, 5),
    a:astype "int32",
  }
  local empty, number = rille.zeros { 0, 3 }, 2 - 3 * rille.i
  return function(k)
    local parts = { rille.array { #empty, empty.shape[2], number.im } }
    for place, view in ipairs(views) do
      parts[place + 1] = k * view:astype("float64"):flatten()
    end
    return rille.concatenate(parts)
  end
end

jobs["a context of its own"] = function()
  local context = rille.context(nil, { memory_limit = 1e6 })
  local a = rille.full(3, 2, { device = context })
  return function(k)
    return (a + rille.full(3, k, { device = context })):sum() + context:memory().limit
  end
end

jobs["fused functions"] = function()
  local scale = 3
  local f = rille.fuse(function(x) return scale * rille.sin(x) end)
  local slope, sum = rille.grad(f), rille.arange(2).sum
  return function(k) return sum(f(rille.array { k }) + slope(rille.array { k })) end
end

jobs["a matrix, wells and a solver"] = function()
  local A = sparse.from_dense { { 4, 1 }, { 1, 7 } }
  local one = { ptr = { 1, 2 }, cells = { 2 }, B = { { { 1 } } }, C = { { { 2 } } } }
  one.D = { { 2 } }
  local wells = sparse.wells { multisegment = one }
  local solver = sparse.solver(A, { wells = wells, P = A * 2, precision = "float" })
  return function(k) return solver:solve { 6, k } + wells * (A * rille.array { 1, k }) end
end

jobs["a solver with older aggregates"] = function()
  local A, b = sparse.reservoir { 8, 8, 4 }
  local solver = sparse.solver(A, { preconditioner = "cpr", pressure = 1 })
  solver:update(A.values * (1 + 0.1 * rille.random.uniform(A.values.shape, { seed = 1 })))
  return function(k) return solver:precondition(k * b) end
end

jobs["an integrator"] = function()
  local regulator = rille.thermal.regulator "exp"
  local loop = rille.thermal.integrator(function(q, q0, k, p)
    local r, rate = regulator(q ^ 2, k)
    return rate / (q0 ^ 2 + q ^ 2 + r + p.m2)
  end)
  local request = loop:request { k = 1, T = 0.1, m2 = 1 }
  request:get()
  return function(k) return loop { k = 1, T = 0.1 * k, m2 = 1 } + request:get() end
end

jobs["a database"] = function()
  local x, y = rille.meshgrid(rille.arange(16), rille.arange(16))
  local db = rille.spectral.build(
    { wave = rille.exp(rille.cos(x * math.pi / 8) * rille.sin(y * math.pi / 8)) },
    { rows = 40 }
  )
  return function(k)
    return db:evaluate { { 0.1 * k, 0.2 } } + rille.zeros(1, { device = db.device })
  end
end

jobs["a texture, a material and a run"] = function()
  local opts = { material = crystal.material { h0 = 100 }, dt = 10, steps = 2 }
  opts.L = { { -0.0005, 0, 0 }, { 0, -0.0005, 0 }, { 0, 0, 0.001 } }
  local run, info = crystal.taylor(crystal.random_texture(8, { seed = 2 }), opts)
  return function(k)
    local stress = run:continue({ steps = k }).von_mises[-1]
    return stress + #tostring(info):sub(1, 1)
  end
end

jobs["imagers and an image"] = function()
  local vis = simulate()
  local wide = rille.imaging.imager(vis, { size = 16, pixel = "1deg" })
  local quick = rille.imaging.snapshot_imager(vis, { size = 32 })
  local image = quick:image(vis)
  return function(k)
    local scaled = vis:with { data = k * vis.data }
    return wide:dirty(scaled):peak()
      + quick:image(scaled).data:sum()
      + image:peak()
      + wide:predict(rille.ones { 16, 16 }).data:real():sum()
  end
end

jobs["a sky, a gain solver and a solution"] = function()
  local vis = simulate()
  local sky = radio.sky { { ra = vis.centre.ra, dec = vis.centre.dec, flux = 2 } }
  local solver = rille.gains.solver(vis, sky)
  local solution, info = solver:solve(vis, sky)
  return function(k)
    local again = solver:solve(vis:with { data = k * vis.data }, sky)
    return again.gains:abs():sum() + solution.gains:abs():sum() + #tostring(info):sub(1, 1)
  end
end

jobs["results and samples"] = function()
  local points = rille.samples({ x = { 0, 1 } }, { count = 3 })
  local first = rille.sweep(points, function(p) return { p.x, 1 } end):filter { status = "done" }
  return function(k)
    return first[k].value * #points + rille.sweep(points, function() end):column("x"):sum()
  end
end

on_each_device("a sweep's function", function()
  for name, job in pairs(jobs) do
    it("can use " .. name, function()
      local direct, grid = job(), { k = { 1, 2 } }
      local function run(opts)
        local f = job()
        return rille.sweep(grid, function(p) return (f(p.k)) end, opts)
      end
      local store = files.scratch "objects.db"
      os.remove(store)
      local heard = warnings(function()
        local here, there = run { store = store }, run { timeout = 600 }
        local tolerance = name:find "imagers" and 1e-6 or 0 -- gridding promises no bits
        for k = 1, 2 do
          expect.near(direct(k), here[k].value, tolerance)
          expect.near(direct(k), there[k].value, tolerance)
        end
        assert.equal(1, run({ store = store }).sweep)
      end)
      assert.equal("", heard)
    end)
  end

  sweep.in_and_out("writes through a view into its array and its matrix", function(opts)
    local A = sparse.from_dense { { 1, 0 }, { 0, 2 } }
    local values, a = A.values, rille.zeros { 2, 2 }
    local row, solver = a[2], sparse.solver(A)
    local double = rille.fuse(function(x) return 2 * x end)
    local heard = warnings(function()
      local results = rille.sweep({ k = { 1, 2, 3 } }, function(p)
        row[1] = row[1] + p.k
        double:into(values, values)
        if p.k == 2 then solver:update(A) end
        local x = solver:solve { 4, 4 }
        a:free()
        solver:free()
        return { a:sum(), (A * x):sum() }
      end, opts)
      expect.near({ { 1, 16 }, { 2, 8 }, { 3, 16 } }, results:column "value", 1e-12)
    end)
    assert.matches("function changes '", heard)
    expect.equal({ 0, 3 }, { a:sum(), values:sum() })
    expect.near({ 4, 2 }, solver:solve { 4, 4 }, 1e-12)
    assert.equal(
      1,
      #rille.sweep({ k = 1 }, function() return solver.levels + #solver:multiply { 1, 1 } end)
    )
  end)

  sweep.in_and_out("gives a solver new aggregates and weights for one point", function(opts)
    local A, b = sparse.reservoir { 8, 8, 4 }
    local solver = sparse.solver(A, { preconditioner = "cpr", pressure = 1 })
    local before, other = solver:precondition(b), A * 3
    local results = rille.sweep({ k = { 1, 2, 3 } }, function(p)
      if p.k == 2 then solver:update(other, { aggregate = true, weights = rille.ones(b.shape) }) end
      return solver:precondition(b)
    end, opts)
    expect.equal(
      { before, before, before },
      { results[1].value, results[3].value, solver:precondition(b) }
    )
    expect.equal(
      solver:update(other, { aggregate = true, weights = rille.ones(b.shape) }):precondition(b),
      results[2].value
    )
  end)

  sweep.in_and_out("takes back a set-up that a point's values have caused", function(opts)
    local A, b = sparse.reservoir { 8, 8, 4 }
    local solver = sparse.solver(A, { preconditioner = "cpr" }):update(A * 3)
    local before, other = solver:precondition(b), sparse.reservoir({ 8, 8, 4 }, { seed = 5 })
    local results = rille.sweep({ k = { 1, 2, 3 } }, function(p)
      if p.k == 2 then solver:update(other) end
      return solver:precondition(b)
    end, opts)
    local fresh = sparse.solver(other, { preconditioner = "cpr" }):precondition(b)
    expect.equal(
      { before, fresh, before, before },
      { results[1].value, results[2].value, results[3].value, solver:precondition(b) }
    )
  end)

  it("looks up a database as if no point had come before", function()
    local db = rille.spectral.build(
      { noise = rille.random.normal({ 16, 16 }, { seed = 1 }) },
      { rows = 100 }
    )
    local function look()
      local values, info = db:lookup { { 3, 4 }, { 5, 6 } }
      return { found = values, method = info.method }
    end
    local first = look()
    db:lookup({ { 1, 2 } }, { method = "table" })
    assert.equal("table", look().method)
    for _, row in rille.sweep({ k = rille.arange(300) }, look):rows() do
      assert.equal(first.method, row.method)
      expect.equal(first.found, row.found)
    end
  end)

  it("cannot use a solver whose matrix has changed since", function()
    local A = sparse.from_dense { { 1 } }
    local solver = sparse.solver(A)
    local function solve() return solver:solve({ 6 })[1] end
    A.values[1] = 2
    expect.failure(
      "'solver', which was made from arrays that have since",
      rille.sweep,
      { k = 1 },
      solve
    )
    solver:update(A)
    assert.equal(3, rille.sweep({ k = 1 }, solve, { timeout = 600 })[1].value)
    A:free()
    expect.failure("changed or freed", rille.sweep, { k = 1 }, solve)
  end)

  it("sends a column without the rest of its array, and keeps no array afterwards", function()
    local context = rille.context()
    local a = rille.zeros({ 1000, 1000 }, { device = context })
    local column = a[{ {}, 5 }]
    local own = require("rille.sweep.parcel").pack(function() return column end)
    assert.same({ 1, 8000 }, { #own.spans, #own.spans[1] })
    local b = rille.zeros(1e6, { device = context })
    rille.sweep({ k = 1 }, function() return #b end)
    local live = context:memory().live
    b:free()
    assert.is_true(context:memory().live <= live - 8e6)
  end)
end)

on_each_device("a point's own kernel", function(device)
  if device == "cpu" then return end
  sweep.in_and_out("writes into an outer array for that point alone", function(opts)
    local add, a =
      rille.kernel "__global__ void add(double *a, double x) { if (!threadIdx.x) a[0] += x; }",
      rille.zeros(1)
    warnings(function()
      local results = rille.sweep(
        { k = { 1, 2 } },
        function(p) return add(a, p.k) or a[1] end,
        opts
      )
      expect.equal({ 1, 2 }, results:column "value")
    end)
    assert.equal(0, a[1])
  end)
end)
