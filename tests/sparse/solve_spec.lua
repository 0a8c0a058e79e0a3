local expect = require "support.expect"
local on_each_device = require "support.devices"
local picture = require "support.picture"
local rille = require "rille"
local support = require "support.sparse"

local sparse, norm = rille.sparse, rille.linalg.norm
local methods = { "bicgstab", "gmres", "fgmres", "cg" }

local function record(a, b, opts)
  return select(2, sparse.solve(a, b, require("rille.options").merge({ quiet = true }, opts)))
end

local function symmetric(rows, block)
  local a = support.scattered(rows, block)
  return a + a:transpose()
end

on_each_device("a sparse solve", function()
  it("in float32 is judged by the system that was given", function()
    local a, b = sparse.from_dense { { 1, 1 }, { 1, 1.0001 } }, rille.array { 0, 1 }
    local solver = sparse.solver(a * 2, { precision = "float" }):update(a.values)
    local x, info = solver:solve(b, { quiet = true })
    expect.near(norm(a * x:astype "float64" - b), info.true_reduction, 1e-12)
    assert.equal("stagnation", info.reason)
    assert.is_false(record(a:astype "float32", { 1e-50, 1e-50 }).converged)
  end)

  it("with CPR handles a closed reservoir, whose matrix is singular", function()
    local cells = rille.arange(1600):reshape { 40, 40 }
    local from =
      rille.concatenate { cells[{ { 1, -2 } }]:flatten(), cells[{ {}, { 1, -2 } }]:flatten() }
    local to =
      rille.concatenate { cells[{ { 2, -1 } }]:flatten(), cells[{ {}, { 2, -1 } }]:flatten() }
    local flow, b = 1 + from * 7 % 5 / 3, rille.zeros(1600)
    local a = sparse.coo {
      row = rille.concatenate { from, to, from, to },
      col = rille.concatenate { from, to, to, from },
      values = rille.concatenate { flow, flow, -flow, -flow },
    }
    b[1], b[-1] = 1, -1
    local opts = { preconditioner = "cpr", max_iterations = 20 }
    assert.is_true(record(a, a * rille.random.uniform(1600), opts).converged)
    opts.method = "gmres" -- BiCGSTAB's count hangs on rounding when b has only two entries
    assert.is_true(record(a, b, opts).converged)
  end)

  it("keeps its weights, aggregates and matrix through failed updates", function()
    local a, b = sparse.reservoir { 12, 12, 4 }
    local weights = 1 + rille.random.uniform(#b)
    local solver = sparse.solver(a, { preconditioner = "cpr", pressure = 1, weights = weights })
    local before = solver:precondition(b)
    expect.failure("NaN", solver.update, solver, a * rille.nan, { aggregate = true })
    expect.equal(before, solver:update(a):precondition(b))
    solver = sparse.solver(a, { P = a })
    expect.failure("singular pivot", solver.update, solver, { P = a * 0 })
    assert.is_true(select(2, solver:update({ P = a }):solve(b)).converged)
    expect.failure("[cell, unknown]", solver.solve, solver, b:reshape { 3, -1 })
  end)

  it("agrees with a dense one, by every method and preconditioner", function()
    for _, method in ipairs(methods) do
      for k, preconditioner in ipairs {
        "ilu0",
        "dilu",
        "jacobi",
        "none",
        method ~= "cg" and "cpr" or nil,
      } do
        for precision, tolerance in pairs { double = 1e-10, mixed = 1e-10, float = 1e-5 } do
          local a = (method == "cg" and symmetric or support.scattered)(40, k)
          local b = rille.random.normal(40 * k)
          local x, info = sparse.solve(a, b, {
            method = method,
            preconditioner = preconditioner,
            precision = precision,
            tolerance = tolerance,
            pressure = 1,
            restart = 3,
          })
          assert.is_true(
            info.converged and support.error(support.dense_solve(a:dense(), b), x) < 30 * tolerance,
            tostring(info)
          )
          if precision ~= "float" then
            expect.near(0, norm(b - a * x) / norm(b) - info.true_reduction, 1e-15)
          end
        end
      end
    end
  end)

  it("keeps a record", function()
    local a, b = sparse.reservoir { 6, 5, 4 }
    local info = record(a, b, { max_iterations = 3 })
    assert.same(
      { false, "iteration limit", 3, 6, 0 },
      { info.converged, info.reason, info.iterations, #info.history, info.restarts }
    )
    expect.near({ info.reduction, info.reduction }, { info.history:min(), info.rate ^ 3 }, 1e-12)
    assert.is_true(picture(info:plot()).at(1.5, info.history[3]) ~= 0)
    assert.is_nil(record(a, b, { history = false }).history)
  end)

  it("ends at half an iteration with an exact preconditioner", function()
    local chain = support.random(30, 3, function(i, j) return math.abs(i - j) == 1 end)
    assert.equal(0.5, record(chain, rille.ones(90)).iterations)
    assert.equal(
      1,
      record(sparse.from_dense(rille.eye(3)), { 1, 2, 3 }, { method = "gmres" }).iterations
    )
  end)

  it("starts from a guess, and takes no step if that is exact", function()
    local a = sparse.from_dense { { 2, 1 }, { 1, 3 } }
    for _, method in ipairs(methods) do
      for _, case in ipairs { { { 0, 0 } }, { { 4, 7 }, { 1, 2 } } } do
        local x, info = sparse.solve(a, case[1], { method = method, guess = case[2] })
        expect.equal(
          { case[2] or case[1], true, 0, 0, 0 },
          { x, info.converged, info.iterations, info.reduction, info.rate }
        )
      end
      expect.near(
        { 1, 2 },
        (sparse.solve(a, { 4, 7 }, { method = method, guess = { 50, -9 } })),
        1e-12
      )
    end
  end)

  it("does not depend on the scale of b or of A", function()
    local a, b = sparse.reservoir { 5, 4, 3 }
    local x = sparse.solve(a, b)
    for _, scale in ipairs { 2 ^ -700, 2 ^ 700 } do
      expect.equal(x, sparse.solve(a, b * scale) / scale)
      expect.equal(x, sparse.solve(a * scale, b) * scale)
    end
    assert.equal("not finite", record(a * 2 ^ -700, b * 2 ^ 700).reason)
  end)

  it("reports a breakdown after one restart", function()
    local info = record(
      sparse.from_dense { { 0, 1 }, { -1, 0 } },
      { 1, 0 },
      { preconditioner = "none" }
    )
    assert.same({ false, "breakdown", 1 }, { info.converged, info.reason, info.restarts })
    local indefinite = sparse.from_dense { { 1, 0 }, { 0, -2 } }
    assert.equal(
      "breakdown",
      record(indefinite, { 1, 1 }, { method = "cg", preconditioner = "none" }).reason
    )
    local singular = sparse.from_dense { { 1, 0 }, { 0, 0 } }
    assert.equal(
      "breakdown",
      record(singular, { 0, 1 }, { method = "gmres", preconditioner = "none" }).reason
    )
  end)

  it("ends at once on NaN, and is none the worse for it", function()
    local a = symmetric(50, 2)
    local b = rille.ones(100)
    for _, method in ipairs(methods) do
      local solver, spoilt = sparse.solver(a, { method = method, quiet = true }), b:copy()
      local x = solver:solve(b)
      spoilt[7] = string.unpack("d", ("\255"):rep(8))
      assert.is_true(solver:precondition(spoilt):isnan():any())
      assert.equal("not finite", select(2, solver:solve(spoilt)).reason)
      expect.equal(x, (solver:solve(b)))
      local values = a.values:copy()
      values[2] = rille.inf
      local info = record(a:with(values), b, { method = method, preconditioner = "none" })
      assert.equal("not finite", info.reason)
      assert.is_true(info.iterations <= 1)
    end
  end)

  it("does not claim what single precision cannot reach", function()
    local a, b = sparse.reservoir({ 8, 7, 6 }, { dtype = "float32" })
    local x, info = sparse.solve(a, b, { tolerance = 1e-10, quiet = true })
    assert.same({ false, "stagnation" }, { info.converged, info.reason })
    expect.near(1, norm(b - a:astype "float64" * x) / norm(b) / info.true_reduction, 1e-5)
  end)

  it("gives the same bits again, changes no input, and keeps no more memory", function()
    local a, b = sparse.reservoir { 20, 30, 10 }
    local values, right = a.values:copy(), b:copy()
    local solver = sparse.solver(a, { preconditioner = "cpr", pressure = 1 })
    local x, bytes = solver:solve(b), solver.bytes
    solver:update(values * 3):solve(b + 1)
    assert.is_true(
      x:eq((solver:update(a):solve(b))):all() and values:eq(a.values):all() and right:eq(b):all()
    )
    assert.equal(bytes, solver.bytes)
  end)

  it("refuses another pattern, and goes on with its own", function()
    local a = sparse.from_dense { { 2, 1 }, { 0, 4 } }
    local solver = sparse.solver(a)
    expect.failure("another pattern", solver.update, solver, a:transpose())
    expect.failure("has 4 elements, but needs 3", solver.update, solver, { 1, 2, 3, 4 })
    expect.failure("b has 1 elements, but needs 2", solver.solve, solver, { 1 })
    expect.failure("CG cannot use it", sparse.solver, a, { method = "cg", preconditioner = "cpr" })
    expect.equal({ 1, 1 }, (solver:solve { 3, 4 }))
  end)
end)
