-- The method and the preconditioner that Rille chooses, and what it does when they fail.
local expect = require "support.expect"
local on_each_device = require "support.devices"
local options = require "rille.options"
local rille = require "rille"
local support = require "support.sparse"
local sweep = require "support.sweep"
local systems = require "support.systems"
local warnings = require "support.warnings"

local sparse, solve = rille.sparse, systems.solve

local function way(of) return of.method .. " " .. of.preconditioner end

local function rough(side)
  return support.diffusion(side, side, { conductivity = function() return 1e4 ^ math.random() end })
end

on_each_device("the default sparse solve", function()
  it("starts from what the matrix is", function()
    local pressure, windy = rough(30), support.diffusion(12, 12, { wind = 3 })
    local noise = 4e-16 * rille.random.normal(pressure.values.shape)
    for _, case in ipairs {
      { "cg amg", pressure },
      { "cg amg", pressure * -1 },
      { "cg amg", pressure:with(pressure.values * (1 + noise)) },
      { "bicgstab ilu0", windy },
      { "bicgstab ilu0", (sparse.reservoir { 5, 4, 3 }) },
      { "direct none", systems.helmholtz(20, 0.7) },
      { "direct none", systems.stokes(10) },
      { "direct none", systems.rolled(windy, 40) },
    } do
      local info = solve(case[2])
      assert.same({ case[1] }, { way(info), info.tried })
    end
    assert.matches("by cg with amg; the residual", tostring(solve(pressure)))
  end)

  it("sees one entry that is not symmetric, wherever it is", function()
    local a = support.diffusion(6, 5)
    local row, col = a:triplets()
    for _ = 1, 10 do
      local values, k = a.values:copy(), math.random(#row)
      values[k] = values[k] * (1 + 1e-9)
      assert.equal(row[k] == col[k] and "cg" or "bicgstab", sparse.solver(a:with(values)).method)
    end
  end)

  it("keeps what is named or implied, and completes the rest", function()
    local a = support.diffusion(9, 8)
    for _, case in ipairs {
      { "cg amg preconditioner", { method = "cg" } },
      { "cg ic none", { method = "cg", ordering = "rcm" } },
      { "gmres ilu0 preconditioner", { method = "gmres" } },
      { "minres scaling none", { method = "minres" } },
      { "cg amg method", { preconditioner = "amg" } },
      { "bicgstab dilu none", { preconditioner = "dilu" } },
      { "bicgstab ilu0 none", { P = a } },
      { "bicgstab ilu0 none", { partition = rille.arange(72) // 9 } },
      { "bicgstab ilu0 none", { replace_zeros = true } },
      { "bicgstab ilu0 none", { precision = "mixed" } },
      { "bicgstab ilu0 none", { rule = "flow" } },
      { "bicgstab ilu none", { fill = 2 } },
      { "bicgstab ilu0 preconditioner", { multiply = function(x) return a * x end } },
    } do
      local solver = sparse.solver(a, case[2])
      assert.equal(case[1], way(solver) .. " " .. solver.fallback)
      solve(a, { rule = "error" }, solver)
    end
    expect.failure("'fallback' needs", sparse.solver, a, { P = a, fallback = "both" })
  end)

  it("gives CG a definite preconditioner, and never replaces a method that is named", function()
    local x = sparse.solve(systems.kershaw(), { 1, 2, 3, 4 }, { method = "cg" })
    expect.near({ -1, 14, 21, 16 }, x, 1e-7)
    local a = systems.helmholtz(20, 0.7)
    local _, info = sparse.solve(a, rille.ones(400), { method = "cg", quiet = true })
    assert.same({ "breakdown", "cg" }, { info.reason, info.method })
  end)

  it("moves on from a failure, says so, and stays with what worked", function()
    local a = systems.helmholtz(20, 0.04) -- only a few eigenvalues are negative
    local solver, values = sparse.solver(a), a.values:copy()
    assert.equal("cg amg", way(solver))
    a.values[{}] = 0 -- the solver has its own copy
    a = a:with(values)
    local b = rille.ones(400)
    for _, opts in ipairs { { fallback = "none" }, { rule = "flow" }, { max_iterations = 0 } } do
      assert.is_false(select(2, solver:solve(b, options.merge(opts, { quiet = true }))).converged)
      assert.equal("cg amg", way(solver))
    end
    local info
    assert.equal("", warnings(function() info = solve(a, nil, solver) end))
    assert.matches("by direct.*tried first: cg with amg %(breakdown", tostring(info))
    assert.matches("^direct solver.*LU factors", tostring(solver))
    expect.equal(sparse.solve(a, b, { method = "direct" }), (solver:solve(b)))
    a = support.diffusion(20, 20)
    info = solve(a, nil, solver:update(a))
    assert.same({ "direct" }, { info.method, info.tried })
  end)

  it("keeps the way that it had when none succeeds", function()
    local a, b = support.diffusion(20, 20), rille.ones(400)
    local solver = sparse.solver(a, { method = "cg", quiet = true })
    for _, bad in ipairs { support.diffusion(20, 20, { wind = 9 }), systems.helmholtz(20, 1.5) } do
      assert.is_false(select(2, solver:update(bad):solve(b)).converged)
    end
    assert.equal("cg amg", way(solve(a, nil, solver:update(a))))
    assert.is_false(select(2, solver:update(systems.helmholtz(20, 0.7)):solve(b)).converged)
    assert.equal("cg amg", way(solver))
    a = systems.helmholtz(20, 4) -- its diagonal is zero, but at the edges
    assert.equal("direct", sparse.solver(support.diffusion(20, 20)):update(a).method)
  end)

  it("does not give up CG for being slow with the preconditioner that is named", function()
    local function conductivity() return 1e7 ^ math.random() end
    local a = support.diffusion(60, 60, { conductivity = conductivity })
    local info = solve(a, { preconditioner = "ic", max_iterations = 9000 })
    assert.same({ "cg ic" }, { way(info), info.tried })
    local solver = sparse.solver(support.diffusion(20, 20), { preconditioner = "amg" })
    a = support.diffusion(20, 20, { wind = 9 })
    assert.equal("bicgstab amg", way(solve(a, nil, solver:update(a))))
  end)

  it("works on after an error in the midst of a change", function()
    local a, b = systems.helmholtz(20, 0.04), rille.ones(400)
    local opts = { method = "gmres", preconditioner = "none", restart = 1, fallback = "both" }
    for _, is_updated in ipairs { false, true } do
      local solver, last = sparse.solver(a, opts), 0
      local function monitor(iteration)
        assert(iteration > last, "the count starts again")
        last = iteration
      end
      expect.failure("starts again", solver.solve, solver, b, { monitor = monitor })
      if is_updated then solver:update(a) end
      assert.matches("^gmres with none", solve(a, nil, solver).tried)
    end
  end)

  it("reads its matrix back from any layout", function()
    for block = 1, 3 do
      for _, first in ipairs { "jacobi", "none", "scaling" } do
        local a = support.random(40, block, function() return math.random() < 0.2 end)
        a = a:with(rille.random.normal(a.values.shape)) -- GMRES(1) stalls on it
        local opts = { method = "gmres", preconditioner = first, restart = 1, fallback = "both" }
        assert.matches("^gmres with " .. first, solve(a, opts).tried)
      end
    end
  end)

  it("moves on from a singular pivot, at the start or at an update", function()
    local rows = rille.array { { 1, 0, 1, 2 }, { 0, 0, 3, 1 }, { 1, 5, 1, 0 }, { 2, 1, 0, 1 } }
    local a = sparse.from_dense(rows, { block = 2 })
    assert.matches("^bicgstab with ilu0 %(singular pivot in block row 1%)", solve(a).tried)
    local solver = sparse.solver(sparse.from_dense(rows + 9 * rille.eye(4), { block = 2 }))
    expect.failure("singular pivot", solver.update, solver, a * rille.nan)
    expect.failure("last update failed", solver.solve, solver, rille.ones(4))
    assert.matches("singular pivot", solve(a, nil, solver:update(a)).tried)
  end)

  it("gives up early on a slow method, and keeps within its memory", function()
    local a = systems.stokes(12)
    local info = solve(a, { memory = 1e4 })
    assert.equal("minres scaling", way(info))
    assert.matches("^direct %(the factors would take", info.tried)
    a = support.diffusion(400, 1, { wind = 1e-3 })
    info = solve(a, { method = "gmres", preconditioner = "none", restart = 2, fallback = "both" })
    assert.is_true(tonumber(info.tried:match "^gmres with none %(too slow after (%d+)") <= 160)
  end)

  it("goes back to a slow method if there is no other", function()
    local a, b = support.diffusion(600, 1), rille.ones(600)
    local opts = { method = "cg", preconditioner = "scaling", fallback = "method" }
    opts.max_iterations = 5000
    local x, info = sparse.solve(a, b, opts)
    local place = rille.arange(600)
    expect.near(place * (1201 - place) / 2, x, 1e-6)
    assert.is_true(info.converged and info.tried:find "too slow" ~= nil)
  end)

  it("still says that a system is singular, or has no solution", function()
    local a = support.diffusion(12, 12, { edge = 0 })
    local x, info = sparse.solve(a, rille.ones(144), { quiet = true })
    assert.same({ "singular", true }, { info.reason, x:isfinite():all() })
    assert.matches("no x meets this b", info.message)
    assert.is_true(info.reduction <= 1)
    a = sparse.from_dense { { 0, 1, 2 }, { 1, 0, 3 }, { 1, 1, 5 } }
    assert.equal("singular", select(2, sparse.solve(a, { 3, 4, 7 }, { quiet = true })).reason)
    a = sparse.from_dense({ { 2, 0 }, { 0, 0 } }, { block = 2 })
    expect.failure("replace_zeros", sparse.solver, a)
    a = sparse.from_dense { { 0, 1, 0 }, { 1, 0, 0 }, { 0, 0, 0 } }
    expect.failure("empty row: block row 3", sparse.solver, a)
  end)
end)

describe("a solver that chooses", function()
  sweep.in_and_out("keeps its way for each point of a sweep", function(opts)
    rille.use "cpu"
    local hard, easy = systems.helmholtz(20, 0.04), support.diffusion(20, 20)
    local b = rille.ones(400)
    local solver, moved = sparse.solver(hard), sparse.solver(hard)
    moved:solve(b)
    moved:update(easy)
    local results = rille.sweep({ k = { 1, 2, 3 } }, function(p)
      local before = solver.method
      if p.k == 2 then solver:update(easy) end
      local _, info = solver:solve(b)
      return ("%s %s %s"):format(before, info.method, select(2, moved:solve(b)).method)
    end, opts)
    for k, expected in ipairs { "cg direct direct", "cg cg direct", "cg direct direct" } do
      assert.equal(expected, results[k].value)
    end
    assert.equal("cg", solver.method)
  end)
end)
