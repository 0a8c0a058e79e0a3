-- Krylov methods with the caller's own operator, preconditioner and monitor.
local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"
local sweep = require "support.sweep"

local sparse, norm = rille.sparse, rille.linalg.norm

--- -x[i-1] + 2 x[i] - x[i+1], with zeros beyond both ends.
local function second_difference(x)
  local zero = x[{ { 1, 1 } }] * 0
  local before = rille.concatenate { zero, x[{ { 1, -2 } }] }
  return 2 * x - before - rille.concatenate { x[{ { 2, -1 } }], zero }
end

local function chain(count)
  local place = rille.arange(count):astype "float64"
  return rille.full(count, 2.0), place * (count + 1 - place)
end

local function chain_matrix(count)
  local rows = {}
  for k = 1, count do
    rows[k] = second_difference(rille.eye(count)[k]):totable()
  end
  return sparse.from_dense(rows)
end

on_each_device("a solve with callbacks", function()
  it("takes a function for A, at any scale and by every method", function()
    local b, exact = chain(40)
    for _, method in ipairs { "bicgstab", "gmres", "fgmres", "cg", "minres" } do
      for _, scale in ipairs { 1e-30, 1, 1e30 } do
        local function multiply(x) return scale * second_difference(x) end
        local x, info = sparse.solve(multiply, b, { method = method, restart = 40 })
        assert.is_true(info.converged, method)
        assert.is_true(norm(x * scale - exact) <= info.error * norm(exact), method)
      end
    end
  end)

  it("gives the function vectors with the shape of b", function()
    local weights = rille.arange(12):reshape { 3, 4 }
    local x = sparse.solve(function(v) return v * weights end, rille.full({ 3, 4 }, 1.0))
    expect.near(1 / weights, x, 1e-7)
  end)

  it("claims no more accuracy than it has, for random operators", function()
    local converged = 0
    for seed = 1, 40 do
      math.randomseed(seed)
      local count = 3 + seed % 17
      local rows = 10 ^ (rille.random.uniform { count, 1 } * (seed % 5) * 3)
      local a = rows * (rille.random.normal { count, count } + (seed % 3) * 3 * rille.eye(count))
      local exact = rille.random.normal(count)
      local function multiply(x) return rille.linalg.matmul(a, x) end
      local opts = { quiet = true, method = seed % 2 == 0 and "gmres" or "bicgstab" }
      local x, info = sparse.solve(multiply, multiply(exact), opts)
      assert.is_true(not info.converged or norm(x - exact) <= info.error * norm(x), seed)
      converged = converged + (info.converged and 1 or 0)
    end
    assert.is_true(converged >= 20, converged)
  end)

  it("fails, and says why, for a function that is not linear", function()
    local b = chain(9) * 1000
    for _, f in ipairs {
      function(x) return second_difference(x) - rille.eye(9)[1] * 1e-3 end,
      function(x) return second_difference(x) + 1e-9 * x ^ 2 end,
    } do
      local x, info = sparse.solve(f, b, { method = "gmres", quiet = true })
      assert.equal("stagnation", info.reason)
      assert.matches("not linear", info.message)
      expect.near(norm(b - f(x)) / norm(b), info.true_reduction, 1e-10)
    end
  end)

  it("sees a small row that fixes the constant, and a ring that has none", function()
    local function ring(x) return 2 * x - rille.roll(x, 1) - rille.roll(x, -1) end
    local exact, first = 5 + rille.sin(rille.arange(10)), rille.eye(10)[1]
    local function pinned(x) return 1e20 * ring(x) * (1 - first) + first * x end
    local x, info = sparse.solve(pinned, pinned(exact))
    assert.same({ true, false }, { info.converged, info.closed })
    expect.near(exact, x, 1e-6)
    x, info = sparse.solve(ring, ring(exact), { method = "cg" })
    assert.same({ true, true }, { info.converged, info.closed })
    expect.near(exact - exact:mean(), x - x:mean(), 1e-6)
  end)

  -- The constant has an eigenvalue of 1e-6, and at these sizes a small share of the probe.
  it("does not trust a probe whose steps ran out", function()
    local function ring(x) return 2.000001 * x - rille.roll(x, 1) - rille.roll(x, -1) end
    for _, count in ipairs { 257, 370 } do
      local a = sparse.from_dense(rille.eye(count) * 4)
      local exact = 1 + rille.cos(rille.arange(count) * (2 * math.pi * (count // 4) / count))
      local opts = { multiply = ring, method = "gmres", tolerance = 1e-4, quiet = true }
      local x, info = sparse.solve(a, ring(exact), opts)
      assert.is_true(not info.converged or norm(x - exact) <= info.error * norm(x), count)
    end
  end)

  it("solves for the function, and preconditions with the matrix", function()
    local b, exact = chain(40)
    local shift = 0
    local function multiply(x) return second_difference(x) + shift * x end
    local solver = sparse.solver(chain_matrix(40) * 1.1, { multiply = multiply })
    local x, info = solver:solve(b)
    expect.near(exact, x, 1e-7)
    assert.is_true(info.iterations <= 2)
    shift = -2 + 2 * math.cos(math.pi / 41) -- minus the least eigenvalue
    assert.is_false(select(2, solver:solve(b, { quiet = true })).converged)
    expect.near(multiply(b), solver:multiply(b), 1e-15)
  end)

  it("takes another solver for its preconditioner", function()
    local b, exact = chain(40)
    local inner = sparse.solver(chain_matrix(40))
    local function precondition(r) return inner:precondition(r) end
    for _, a in ipairs { second_difference, chain_matrix(40) } do
      local x, info = sparse.solve(a, b, { precondition = precondition, method = "fgmres" })
      expect.near(exact, x, 1e-7)
      assert.same({ 1, "none" }, { info.iterations, info.preconditioner })
    end
    expect.near(exact, sparse.solve(second_difference, b, { P = chain_matrix(40) }), 1e-7)
  end)

  it("tells a monitor each step of the history", function()
    local steps, reductions = {}, {}
    local _, info = sparse.solve(chain_matrix(30), chain(30), {
      preconditioner = "jacobi",
      monitor = function(iteration, reduction)
        steps[#steps + 1], reductions[#steps + 1] = iteration, reduction
      end,
    })
    expect.equal(rille.arange(2 * info.iterations) / 2, rille.array(steps))
    expect.equal(reductions, info.history)
  end)

  it("passes a callback's error on, and goes on working", function()
    local b, exact = chain(9)
    local solver, own = sparse.solver(chain_matrix(9), { preconditioner = "none" }), {}
    for _, name in ipairs { "multiply", "precondition", "monitor" } do
      local opts = { [name] = function() error(own) end }
      assert.equal(own, select(2, pcall(solver.solve, solver, b, opts)))
      expect.near(exact, solver:solve(b), 1e-7)
    end
  end)

  it("survives a callback that frees what it uses", function()
    local b, exact = chain(9)
    local solver, guess = sparse.solver(chain_matrix(9), { precision = "float" }), b * 1
    local function monitor()
      solver:free()
      b:free()
      guess:free()
      collectgarbage()
    end
    local opts = { monitor = monitor, guess = guess, rule = "flow" }
    expect.near(exact, solver:solve(b, opts), 1e-4)
  end)

  it("refuses what it cannot do right", function()
    local a, b = chain_matrix(9), chain(9)
    local solver = sparse.solver(a)
    local function refused(text, f, opts) expect.failure(text, sparse.solve, f, b, opts) end
    refused("must return 9 elements, not 2", function() return { 1, 2 } end)
    refused("must return an array, not nil", function() end)
    refused("must return float64", function(x) return x:astype "float32" end)
    refused("must work in float64", second_difference, { precision = "float" })
    refused("needs a matrix", second_difference, { preconditioner = "ilu0" })
    refused("either 'precondition' or 'P'", a, { precondition = second_difference, P = a })
    refused("give the function once", second_difference, { multiply = second_difference })
    refused("is 'none'", a, { precondition = second_difference, preconditioner = "jacobi" })
    expect.failure("has 2 elements", solver.solve, solver, { 1, 2 }, { multiply = print })
    local function again() solver:solve(b) end
    expect.failure(
      "cannot use the solver that called it",
      solver.solve,
      solver,
      b,
      { monitor = again }
    )
  end)
end)

describe("a solver's callback", function()
  sweep.in_and_out("sees the values of its own point", function(opts)
    rille.use "cpu"
    local mass = 0
    local function multiply(x) return mass * x end
    local solver = sparse.solver(sparse.from_dense { { 1 } }, { multiply = multiply })
    require "support.warnings"(function()
      local results = rille.sweep({ m = { 2, 4 } }, function(p)
        mass = p.m
        return solver:solve({ 1 })[1]
      end, opts)
      expect.near({ 0.5, 0.25 }, results:column "value", 1e-12)
    end)
  end)
end)
