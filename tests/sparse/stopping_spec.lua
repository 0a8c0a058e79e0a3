local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.sparse"
local systems = require "support.systems"
local warnings = require "support.warnings"

local sparse, norm = rille.sparse, rille.linalg.norm
local methods = { "bicgstab", "gmres", "fgmres", "cg", "minres", "direct" }

local function record(a, b, opts) return select(2, sparse.solve(a, b, opts)) end
local function wave(count) return rille.cos(rille.arange(count) * (3 / count)) end

on_each_device("the stopping rule", function()
  it("gives the same iterates however the rows are scaled", function()
    local a, b = support.diffusion(12, 9, { wind = 2 }), wave(108)
    -- A GPU's powers of two are not exact.
    local powers = 2.0 ^ (rille.arange(108, { device = "cpu" }) * 37 % 201 - 100)
    local rows = powers:to(b.device)
    for _, method in ipairs { "bicgstab", "gmres" } do
      local x, info = sparse.solve(a, b, { method = method })
      local same, other = sparse.solve(support.scaled(a, rows), b * rows, { method = method })
      expect.equal({ x, info.history, true }, { same, other.history, other.converged })
    end
  end)

  it("is not misled by penalty rows", function()
    local a, place = support.diffusion(20, 8, { edge = 1e25 }), rille.arange(0, 159) % 20
    local b = rille.where(place:eq(0), 3e25, 1)
    for _, method in ipairs(methods) do
      local x, info = sparse.solve(a, b, { method = method })
      assert.is_true(info.converged)
      expect.near(3 + place * (39 - place) / 2, x, 1e-6)
    end
  end)

  it("ends at once on a good guess, and is not loosened by a bad one", function()
    local a, exact = support.diffusion(15, 15), wave(225)
    for _, method in ipairs(methods) do
      local solver = sparse.solver(a, { method = method })
      local x, first = solver:solve(a * exact)
      assert.is_true(first.check_iterations > 0 and support.error(exact, x) <= first.error)
      for _, guess in ipairs { x, exact * (1 + 1e-12) } do
        local _, info = solver:solve(a * exact, { guess = guess })
        expect.equal({ true, 0, 0 }, { info.converged, info.iterations, info.check_iterations })
      end
      for _, size in ipairs { 1e9, 1e300, rille.nan } do
        expect.equal(x, (solver:solve(a * exact, { guess = rille.full(225, size) })))
      end
      expect.equal(exact * 0, (solver:solve(exact * 0, { guess = exact })))
    end
  end)

  it("finds the error that a small residual hides", function()
    -- The far cells hang on one weak link, so their level hardly shows in the residual.
    local a =
      support.diffusion(40, 1, { conductivity = function(i) return i > 20 and 1e7 or 1 end })
    local exact = rille.ones(40)
    local b = a * exact
    local opts = { guess = 1 + rille.minimum(rille.arange(40) / 20.5, 1), tolerance = 1e-6 }
    opts.rule = "residual"
    local x, info = sparse.solve(a, b, opts)
    assert.is_true(info.converged and not info.error and support.error(exact, x) > 0.1)
    opts.rule = nil
    x, info = sparse.solve(a, b, opts)
    assert.is_true(info.converged and support.error(exact, x) <= info.error and info.error <= 1e-4)
  end)

  it("leaves out the constant of a closed system, and reports any other freedom", function()
    local a, exact = support.diffusion(12, 12, { edge = 0 }), wave(144)
    local x, info = sparse.solve(a, a * exact)
    assert.is_true(info.converged and info.closed)
    expect.near(exact - exact:mean(), x - x:mean(), 1e-6)
    assert.is_true(record(a, a * exact, { precision = "float" }).converged)
    local leaky = support.diffusion(12, 12, { edge = 0, shift = 1e-9 })
    info = record(leaky, leaky * exact, { precision = "float", quiet = true })
    assert.equal("inaccurate", info.reason)
    a = support.scaled(a, rille.ones(144), 2 + exact)
    assert.equal("singular", record(a, a * exact, { quiet = true }).reason)
    assert.is_true(record(a, a * exact, { rule = "residual" }).converged)
  end)

  it("refuses sources that do not balance, and covers a small imbalance", function()
    -- With these sources each link of a chain carries what is left after the mean is taken out.
    local a, place = support.diffusion(40, 1, { edge = 0 }), rille.arange(0, 39)
    local function sources(gap) return place:eq(0) * 1.0 - place:eq(39) * (1 - gap) end
    for _, method in ipairs(methods) do
      for _, tolerance in ipairs { 1e-8, 0.2 } do
        local opts = { method = method, tolerance = tolerance, quiet = true }
        local info = record(a, sources(0.5), opts)
        assert.same({ "singular" }, { info.reason, info.error })
        assert.matches("does not sum to zero but to 0.33 ", info.message)
      end
      local x, info = sparse.solve(a, sources(1e-7), { method = method, tolerance = 1e-4 })
      local exact = 1e-7 * place * (place + 1) / 80 - place
      assert.is_true(support.error(x - x:mean(), exact - exact:mean()) <= info.error)
    end
    local rows = 2 + wave(40)
    a = support.scaled(a, rows)
    for _, method in ipairs { "bicgstab", "direct" } do
      local opts = { method = method, tolerance = 0.05, quiet = true }
      assert.is_false(record(a, rows * sources(0.1), opts).converged)
      assert.is_true(record(a, rows * sources(0), opts).converged)
    end
  end)

  it("bounds the error where rounding keeps the residual from the tolerance", function()
    local t, above = rille.arange(300) * 1.0, sparse.eye(300, { offset = 1 })
    local a = sparse.eye(300) * 2 - above - above:transpose()
    local exact = t * (301 - t) * (301 ^ 2 + 1 + t * (301 - t)) / 24 -- a beam on two supports
    for tolerance, reason in pairs { [1e-9] = "converged", [1e-16] = "stagnation" } do
      local x, info = sparse.solve(a * a, rille.ones(300), { tolerance = tolerance, quiet = true })
      assert.is_true(info.reduction > 2 * tolerance and support.error(exact, x) <= info.error)
      assert.equal(reason, info.reason)
    end
  end)

  it("accepts an accurate direct solve whose unknowns differ in their units", function()
    local units = 1e7 ^ rille.cos(rille.arange(144) * 2.0)
    local a, exact = systems.helmholtz(12, 0.7), 2 + wave(144)
    local x, info = sparse.solve(support.scaled(a, units, units), units * (a * exact))
    assert.is_true(info.converged and support.error(exact / units, x) <= info.error)
    assert.is_true(info.error < 1e-9)
  end)

  it("solves a closed chain, whose last pivot cancels", function()
    for _, contrast in ipairs { 1, 3.7 } do
      local function conductivity(i) return contrast ^ (i % 3) end
      local a, exact = support.diffusion(30, 1, { edge = 0, conductivity = conductivity }), wave(30)
      local x, info = sparse.solve(a, a * exact)
      assert.is_true(info.converged and info.closed)
      expect.near(exact - exact:mean(), x - x:mean(), 1e-9)
    end
  end)

  it("does not let a strong well outweigh the other rows", function()
    local a, exact = support.diffusion(12, 12, { edge = 0 }), 200 + wave(144)
    local well = { ptr = { 1, 2 }, cells = { 7 }, B = { { { 1 } } }, Dinv = { { { 1 } } } }
    well.C = { { { -1e10 } } }
    local wells, solver = sparse.wells { standard = well, device = a.context }, sparse.solver(a)
    solver:solve(a * exact) -- so that it has scales without the well
    solver:update { wells = wells }
    for _, rule in ipairs { "residual", "error" } do
      local x, info = solver:solve(wells:merge(a) * exact, { rule = rule })
      assert.is_true(info.converged and support.error(exact, x) <= (info.error or 1e-4))
    end
  end)

  it("ends at once on an exact guess under Flow's rule", function()
    local a, exact = support.diffusion(15, 15, { wind = 0.3 }), wave(225)
    local x, info = sparse.solve(a, a * exact, { guess = exact, rule = "flow" })
    expect.equal({ exact, true, 0 }, { x, info.converged, info.iterations })
  end)

  it("advises nothing that has already been tried", function()
    local a, b = systems.kershaw(), { 0, 0, 0, 1 }
    local opts = { method = "cg", preconditioner = "ilu0", quiet = true }
    assert.matches("= 'amg'", record(a, b, opts).message)
    assert.is_true(record(a, b, { method = "cg", preconditioner = "amg" }).converged)
    local info = record(support.diffusion(9, 9), wave(81), { tolerance = 1e-40, quiet = true })
    assert.same({ "stagnation" }, { info.reason, info.message:find "float64" })
  end)

  it("takes an absolute tolerance, and Flow's rule", function()
    local a, b = sparse.reservoir { 8, 7, 6 }
    for _, rule in ipairs { "error", "residual", "flow" } do
      local goal = 1e-3 * norm(b)
      local x, info = sparse.solve(a, b, { rule = rule, tolerance = 0, absolute_tolerance = goal })
      local residual = norm(a * x - b)
      assert.is_true(info.converged and residual <= goal and residual > goal / 1000)
    end
    local guess = sparse.solve(a, b, { tolerance = 1e-4 })
    local x, info = sparse.solve(a, b, { rule = "flow", tolerance = 1e-2, guess = guess })
    expect.near(norm(a * x - b) / norm(a * guess - b), info.reduction, 1e-6)
    assert.is_true(info.converged and info.reduction <= 1.1e-2)
    expect.failure("between 0 and 1", sparse.solve, a, b, { tolerance = 0 })
  end)

  it("calls divergence that, early, and gives the best iterate", function()
    local a, counts = support.diffusion(30, 30, { edge = 0 }), {}
    for seed = 1, 9 do -- there is no solution, so rounding decides the path
      local b = wave(900) / 10 + 1 + 1e-15 * rille.random.normal(900, { seed = seed })
      local x, info = sparse.solve(a, b, { rule = "flow", quiet = true })
      assert.equal("diverged", info.reason)
      assert.equal("singular", record(a, b, { preconditioner = "ilu0", quiet = true }).reason)
      assert.is_true(norm(a * x - b) / norm(b) <= 1.001)
      counts[seed] = info.iterations
    end
    assert.is_true(rille.median(counts) < 500)
  end)

  it("warns once when it fails, unless it is quiet", function()
    local a, b = sparse.reservoir { 5, 4, 3 }
    local heard = warnings(function() sparse.solve(a, b, { max_iterations = 1 }) end)
    assert.matches("^[^\n]*solve did not converge %(iteration limit%)[^\n]*max_iter[^\n]*$", heard)
    local solver = sparse.solver(a, { max_iterations = 1, quiet = true })
    assert.equal("", warnings(function() solver:solve(b) end))
    assert.matches("converge", warnings(function() solver:solve(b, { quiet = false }) end))
  end)
end)
