-- The direct method, MINRES, and several right-hand sides.
local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.sparse"
local systems = require "support.systems"
local warnings = require "support.warnings"

local sparse, solve, normal = rille.sparse, systems.solve, rille.random.normal
local direct = { method = "direct" }

on_each_device("the direct method", function()
  it("agrees with LAPACK nearly to rounding, whatever the blocks and the rows' scales", function()
    for block = 1, 4 do
      local a = support.scattered(25, block)
      a = a:with(normal(a.values.shape))
      local b, solver = normal(25 * block), sparse.solver(a, direct)
      local x, info = solver:solve(b, { tolerance = 1e-3 })
      assert.is_true(support.error(support.dense_solve(a:dense(), b), x) <= 1e-10)
      assert.is_true(info.converged and info.iterations <= 2 and solver.factor_bytes > 0)
      assert.is_true(support.error(x, solver:precondition(b)) <= 1e-8)
    end
    local rows = 10 ^ (40 * rille.random.uniform(100) - 20)
    assert.is_true(solve(support.scaled(systems.helmholtz(10, 0.9), rows), direct).error < 1e-9)
    solve(support.diffusion(8, 8, { wind = 1 }), { method = "direct", precision = "float" })
  end)

  it("takes Cholesky's factors only of a definite matrix, and follows new values", function()
    local solver = sparse.solver(support.diffusion(12, 12), direct)
    for _, case in ipairs {
      { "cholesky", support.diffusion(12, 12, { shift = 1 }) },
      { "lu", systems.helmholtz(12, 0.05) },
      { "lu", support.diffusion(12, 12, { wind = 1 }) },
      { "cholesky", support.diffusion(12, 12) * -3 },
    } do
      local a, b = case[2], normal(144)
      assert.is_true(solve(a, nil, solver:update(a)).error < 1e-9)
      assert.equal(case[1], solver.factors)
      expect.equal(sparse.solve(a, b, direct), (solver:solve(b)))
    end
    local spoilt = support.diffusion(12, 12) * rille.nan
    expect.failure("row 1 of the matrix has NaN", solver.update, solver, spoilt)
    expect.failure("last update failed", solver.solve, solver, normal(144))
  end)

  it("takes wells into its factors, though A alone is singular", function()
    local a, segments = support.diffusion(20, 20, { edge = 0 }), 300
    local perforations = -rille.ones { segments, 1, 1 }
    local long = { ptr = rille.arange(segments + 1), cells = rille.arange(segments) }
    long.B, long.C = perforations, perforations * 0.5
    long.D = support.diffusion(segments, 1, { shift = -5, wind = 0.2 })
    local short = { ptr = { 1, 3 }, cells = { 7, 390 }, Dinv = { { { 2 } } } }
    short.B, short.C = { { { 1 } }, { { 2 } } }, { { { -3 } }, { { -1 } } }
    local solver = sparse.solver(a, direct)
    for _, others in ipairs { {}, { long } } do
      local given = { standard = short, multisegment = others, device = a.context }
      local wells, exact = sparse.wells(given), normal(400)
      solver:update { wells = wells }
      assert.is_true(support.error(exact, solver:precondition(a * exact - wells * exact)) < 1e-9)
    end
    local exact = normal(400)
    local x, info = solver:update({ wells = false }):solve(a * exact)
    assert.is_true(info.converged and info.closed)
    expect.near(exact - exact:mean(), x - x:mean(), 1e-9)
  end)

  it("tells a singular matrix, and refuses what it cannot afford or use", function()
    local a = sparse.from_dense { { 1, 2 }, { 2, 4 } }
    for _, b in ipairs { { 1, 2 }, { 1, 0 } } do
      local _, info = sparse.solve(a, b, { method = "direct", quiet = true })
      assert.equal("singular", info.reason)
    end
    a = support.diffusion(30, 30, { wind = 1 })
    expect.failure("raise 'memory'", sparse.solver, a, { method = "direct", memory = 5e5 })
    for name, value in pairs { preconditioner = "ilu0", P = a, ordering = "rcm" } do
      local opts = { method = "direct", [name] = value }
      expect.failure("takes no preconditioner", sparse.solver, a, opts)
    end
    expect.failure("method needs a matrix", sparse.solve, function(x) return x end, { 1 }, direct)
  end)
end)

on_each_device("MINRES", function()
  it("takes the steps of GMRES, which minimises the same residual", function()
    local a, b = systems.helmholtz(8, 1), normal(64)
    local opts = { preconditioner = "none", rule = "flow", max_iterations = 12, quiet = true }
    opts.method = "gmres"
    local x, by_gmres = sparse.solve(a, b, opts)
    opts.method = "minres"
    local y, info = sparse.solve(a, b, opts)
    expect.near({ x, by_gmres.history }, { y, info.history }, 1e-9)
  end)

  it("solves indefinite systems, whatever their units", function()
    for _, a in ipairs { systems.stokes(8), systems.helmholtz(12, 0.5), systems.kershaw() * -1 } do
      local plain = solve(a, { method = "minres" })
      assert.equal("scaling", plain.preconditioner)
      local units = 10 ^ (2 * rille.random.uniform(a.shape[1]))
      local scaled = solve(support.scaled(a, units, units) * 1e40, { method = "minres" })
      assert.is_true(scaled.iterations <= 2 * plain.iterations)
    end
  end)

  it("needs a positive definite preconditioner", function()
    local opts = { method = "minres", preconditioner = "jacobi", quiet = true }
    local _, info = sparse.solve(sparse.from_dense { { 1, 1 }, { 1, -1 } }, { 0, 1 }, opts)
    assert.matches("not positive definite", info.message)
  end)
end)

on_each_device("several right-hand sides", function()
  it("are the columns of b, each solved as if alone", function()
    local a = support.scattered(20, 3)
    local b, solver = normal { 60, 3 }, sparse.solver(a)
    local x, info = solver:solve(b)
    expect.near(support.dense_solve(a:dense(), b), x, 1e-6)
    for k = 1, 3 do
      local alone, own = solver:solve(b[{ {}, k }])
      expect.equal(
        { alone, true, own.iterations, own.reduction, own.error },
        {
          x[{ {}, k }],
          info.column_converged[k],
          info.column_iterations[k],
          info.column_reductions[k],
          info.column_errors[k],
        }
      )
    end
    assert.equal(info.column_errors:max(), info.error)
    assert.matches("^the worst of 3 columns: converged", tostring(info))
    expect.equal({ 0, 0, 0 }, select(2, solver:solve(b, { guess = x })).column_iterations)
    expect.equal(x[{ {}, 1 }]:reshape { 20, 3 }, (solver:solve(b[{ {}, 1 }]:reshape { 20, 3 })))
    expect.failure("60, but b has 60x3", solver.solve, solver, b, { guess = normal(60) })
    expect.failure("60 rows with a column for each", solver.solve, solver, b:transpose())
  end)

  it("name the column that fails, in one warning, and give the others", function()
    local a, b = sparse.from_dense { { 2, 1 }, { 0, 4 } }, { { 3, rille.nan, 0 }, { 4, 1, 0 } }
    local x, info
    local heard = warnings(function() x, info = sparse.solve(a, b) end)
    assert.matches("^[^\n]*%(not finite%): in column 2, [^\n]*$", heard)
    expect.equal({ true, false, true }, info.column_converged)
    expect.near({ { 1, 0 }, { 1, 0 } }, x[{ {}, { 1, 3, 2 } }], 1e-12)
  end)
end)
