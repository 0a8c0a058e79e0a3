local elasticity = require "support.elasticity"
local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.sparse"
local systems = dofile "scripts/bench/systems.lua"

local sparse = rille.sparse

local function amg(a, opts)
  opts = opts or {}
  opts.method, opts.preconditioner = opts.method or "cg", "amg"
  return sparse.solver(a, opts)
end

--- The iterations in which the residual, found afresh, falls by 1e-8.
local function iterations(a, b, opts)
  local x, info = amg(a, opts):solve(b, { rule = "flow" })
  assert.is_true(support.error(b, a * x) <= 1.1e-8, tostring(info))
  return info.iterations
end

local function at_most(most, count) assert.is_true(count <= most, count .. " iterations") end

local function dot(a, b) return (a * b):sum() end

on_each_device("the multigrid", function(device)
  local large = device ~= "cpu" or os.getenv "RILLE_TEST_LARGE"
  for name, sizes in pairs {
    square = { { 100, 100 }, large and { 3162, 3162 } or { 300, 300 } },
    cube = { { 22, 22, 22 }, large and { 215, 215, 215 } or { 45, 45, 45 } },
  } do
    it(("solves Poisson's equation on a %s of any size in 15 iterations"):format(name), function()
      local few, many = iterations(systems.poisson(sizes[1])), iterations(systems.poisson(sizes[2]))
      at_most(15, few)
      at_most(math.min(15, few + 4), many)
    end)
  end

  it("solves rough and anisotropic diffusion in 30", function()
    local cells = large and { 100, 100, 100 } or { 24, 24, 24 }
    at_most(30, iterations(systems.lognormal(cells)))
    at_most(30, iterations(systems.inclusions(cells)))
    at_most(30, iterations(systems.poisson(cells, { 1, 1e3, 1 })))
    at_most(30, iterations(systems.poisson(cells, { 1e3, 1, 1e3 })))
  end)

  it("is linear, symmetric and positive, and the same each time, for any size", function()
    local stiffness, modes = elasticity { 7, 4, 5 }
    local cases = { { stiffness, { near_null = modes } }, { stiffness } }
    for seed = 1, 8 do
      local cells = { math.random(1, 40), math.random(1, 20), math.random(1, 9) }
      table.insert(cases, { (systems.lognormal(cells, seed % 4, seed)) })
    end
    for _, case in ipairs(cases) do
      local solver, size = amg(case[1], case[2]), case[1].shape[1]
      local u, v = rille.random.normal(size), rille.random.normal(size)
      local mu, mv = solver:precondition(u), solver:precondition(v)
      assert.is_true(dot(u, mu) > 0 and dot(v, mv) > 0)
      expect.near(0, (dot(v, mu) - dot(u, mv)) / math.sqrt(dot(u, mu) * dot(v, mv)), 1e-10)
      assert.is_true(support.error(mu - 3 * mv, solver:precondition(u - 3 * v)) < 1e-10)
      expect.equal(mu, amg(case[1], case[2]):precondition(u))
      assert.is_true(support.error(mu / 4, solver:update(4 * case[1]):precondition(u)) < 1e-10)
      assert.equal(1, solver.setups)
    end
  end)

  it("gives Poisson's known answer, at any scale and sign, in each precision", function()
    local wave = rille.sin(rille.arange(40) * math.pi / 41)
    local exact = (wave:reshape { 40, 1 } * wave):flatten()
    local a, eigenvalue = systems.poisson { 40, 40 }, 4 - 4 * math.cos(math.pi / 41)
    for _, scale in ipairs { 1, 1e-120, 1e120, -1 } do
      local solver = amg(a * scale, { method = scale < 0 and "bicgstab" or "cg" })
      local x, info = solver:solve(exact * eigenvalue * scale)
      assert.is_true(support.error(exact, x) <= info.error and info.iterations <= 15)
    end
    local x = amg(a, { precision = "float", tolerance = 1e-3 }):solve(exact * eigenvalue)
    assert.is_true(x.dtype == "float32" and support.error(exact, x) < 1e-3)
  end)

  it("bends a beam quickly with its rigid motions, wherever their origin is", function()
    local stiffness, modes = elasticity { 40, 4, 4 }
    local load = modes[{ {}, 3 }]:copy()
    local with = iterations(stiffness, load, { near_null = modes })
    local without = iterations(stiffness, load)
    at_most(math.min(30, without / 1.5), with)
    local moved = modes:copy()
    moved[{ {}, { 4, 6 } }] = modes[{ {}, { 4, 6 } }] + 1000 * modes[{ {}, { 1, 3 } }]
    at_most(with + 2, iterations(stiffness, load, { near_null = moved }))
    local twice = modes:take({ 1, 2, 3, 1, 2, 3 }, { axis = 2 })
    at_most(1.5 * without, iterations(stiffness, load, { near_null = twice }))
    expect.failure("a block for each node", amg, stiffness:tobsr(1), { near_null = modes })
    expect.failure("[3000 unknowns, 1 to 12", amg, stiffness, { near_null = modes:transpose() })
  end)

  it("takes a scalar system's own mode", function()
    local a, b = systems.poisson { 50, 50 }
    local scale = rille.exp(rille.random.normal(2500))
    a = a:scale { rows = scale, columns = scale }
    at_most(25, iterations(a, b, { near_null = 1 / scale }))
  end)

  it("copes with a closed system, wind, penalties and a chain", function()
    local closed = support.diffusion(60, 50, { edge = 0 })
    at_most(15, iterations(closed, closed * rille.random.normal(3000)))
    local b = rille.ones(3000)
    at_most(15, iterations(support.diffusion(60, 50, { wind = 5 }), b, { method = "bicgstab" }))
    at_most(15, iterations(support.diffusion(60, 50, { edge = 1e30 }), b))
    at_most(20, iterations(support.diffusion(3000, 1), b))
  end)

  it("follows a vortex, however strong", function()
    local n, shape = 80, { shape = { 80, 80 }, offsets = { -1, 0, 1 } }
    local second, first = sparse.diags({ -1, 2, -1 }, shape), sparse.diags({ -0.5, 0, 0.5 }, shape)
    local line, unit = rille.linspace(-1, 1, n), sparse.eye(n)
    local x, y = line:reshape { 1, n }, line:reshape { n, 1 }
    local function upwind(speed, widen)
      speed = speed:flatten()
      return widen(second):scale { rows = 1 + rille.abs(speed) / 2 }
        + widen(first):scale { rows = speed }
    end
    for _, peclet in ipairs { 10, 1000 } do
      local a = upwind(peclet * y * (1 - x * x), function(m) return sparse.kron(unit, m) end)
        + upwind(-peclet * x * (1 - y * y), function(m) return sparse.kron(m, unit) end)
      at_most(25, iterations(a, rille.ones(n * n), { method = "bicgstab" }))
    end
  end)

  it("undoes the scales of the rows", function()
    local a, b = systems.lognormal({ 20, 20, 12 }, 2)
    for _, rows in ipairs { 1 / a:diagonal(), rille.exp(4 * rille.random.normal(#b)) } do
      local solver = amg(a:scale { rows = rows }, { method = "bicgstab", rule = "residual" })
      local x, info = solver:solve(b * rows)
      assert.is_true(support.error(b, a * x) < 1e-5)
      at_most(15, info.iterations)
    end
  end)

  it("leaves out a row that is coupled to all, and takes long ones", function()
    local a, b = systems.poisson { 60, 60 }
    for _, count in ipairs { 3599, 700 } do
      local others = 3601 - rille.arange(count) * (3599 // count)
      local star = sparse.coo {
        row = rille.concatenate { rille.arange(count), rille.arange(count) },
        col = rille.concatenate { others, rille.full(count, 1) },
        values = rille.concatenate { rille.ones(count), -rille.ones(count) },
        shape = { count, 3600 },
      }
      local whole = a + star:transpose() * star * 0.5
      at_most(20, iterations(whole, b))
      assert.is_true(amg(whole).bytes < 10 * 12 * whole.blocks)
    end
  end)

  it("only smooths what needs no coarse level", function()
    local i = rille.arange(999)
    local solver = amg(sparse.coo { row = i, col = i, values = i })
    assert.same({ 999 }, solver.amg_rows)
    expect.near(rille.ones(999), solver:solve(i), 1e-14)
  end)

  it("is made from P, if there is one", function()
    local a, b = systems.lognormal({ 30, 30 }, 0.2)
    local near = systems.poisson { 30, 30 }
    local solver = amg(a, { P = near })
    expect.equal(amg(near):precondition(b), solver:precondition(b))
    assert.is_true(support.error(support.dense_solve(a:dense(), b), (solver:solve(b))) < 1e-6)
    expect.equal(amg(near):precondition(b) / 2, solver:update({ P = 2 * near }):precondition(b))
  end)

  it("sets up again when a few coefficients jump, or the time step grows", function()
    local cells, k = { 60, 60 }, rille.ones(3600)
    local a, b = systems.diffusion(cells, k)
    local solver = amg(a + 100 * sparse.eye(3600), { rule = "flow" })
    for _, storage in ipairs { 0.1, 0.001, 0 } do
      at_most(12, select(2, solver:update(a + storage * sparse.eye(3600)):solve(b)).iterations)
    end
    k[{ { 1, 3600, 97 } }], k[{ { 2, 3600, 97 } }] = 1e6, 1e6
    k[{ { 3, 3600, 97 } }] = 1e-6
    at_most(20, select(2, solver:update((systems.diffusion(cells, k))):solve(b)).iterations)
    assert.equal(5, solver.setups)
  end)

  it("names a row that it cannot smooth, and goes on with sound values", function()
    local a, b = systems.poisson { 20, 20 }
    local solver = amg(a)
    local before = solver:precondition(b)
    for _, bad in ipairs { 0, rille.nan, math.huge } do
      local values = a.values:copy()
      values[5] = bad
      expect.failure("row 2 has a zero on the diagonal, or NaN", solver.update, solver, values)
      expect.failure("last update failed", solver.solve, solver, b)
    end
    expect.equal(before, solver:update(a):precondition(b))
  end)
end)
