local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.sparse"

local sparse, matmul = rille.sparse, rille.linalg.matmul

local function check_inverse(m, solver, tolerance)
  local r = rille.random.normal(#m)
  local error = support.error(support.dense_solve(m, r), solver:precondition(r))
  assert.is_true(error < (tolerance or 1e-12), tostring(solver) .. ": " .. error)
end

local patterns = {
  chain = function(i, j) return math.abs(i - j) == 1 end,
  grid = function(i, j)
    return math.abs(i - j) == 9 or math.abs(i - j) == 1 and math.min(i, j) % 9 ~= 0
  end,
  ["upper triangle"] = function(i, j) return j == i + 1 or j == i + 5 end,
  arrow = function(i, j) return i == 40 or j == 40 end,
  ["arrow to the end"] = function(i, j) return i == 81 or j == 81 end,
  clique = function(i, j) return i % 8 ~= 0 and j % 8 ~= 0 end,
}

on_each_device("a preconditioner", function()
  it("is the textbook's ILU0 or DILU, for each block size and precision", function()
    for block = 1, 6 do
      local a = support.scattered(45, block)
      for name, m in pairs { ilu0 = support.incomplete(a), dilu = support.incomplete(a, true) } do
        for precision, tolerance in pairs { double = 1e-12, mixed = 1e-6, float = 1e-5 } do
          check_inverse(
            m,
            sparse.solver(a, { preconditioner = name, precision = precision }),
            tolerance
          )
        end
      end
    end
  end)

  for name, linked in pairs(patterns) do
    it("is so on the pattern of a " .. name .. (name == "clique" and " #slow" or ""), function()
      local a, x = support.random(81, 2, linked), rille.random.normal(162)
      check_inverse(support.incomplete(a), sparse.solver(a))
      check_inverse(support.incomplete(a, true), sparse.solver(a, { preconditioner = "dilu" }))
      assert.is_true(support.error(matmul(a:dense(), x), sparse.solver(a):multiply(x)) < 1e-13)
    end)
  end

  it("keeps the blocks within a partition, or the diagonal ones, or those of P", function()
    local a, p = support.scattered(40, 1), support.scattered(40, 1)
    local part = rille.arange(40) % 3
    local within = sparse.from_dense(a:dense() * part:eq(part:reshape { -1, 1 }))
    local parted, own = sparse.solver(a, { partition = part }), sparse.solver(a, { P = p })
    check_inverse(support.incomplete(within), parted)
    check_inverse(support.incomplete(within) * 2, parted:update(2 * a))
    check_inverse(a:dense() * rille.eye(40), sparse.solver(a, { preconditioner = "jacobi" }))
    check_inverse(rille.eye(40), sparse.solver(a, { preconditioner = "none" }))
    check_inverse(support.incomplete(p), own:update(2 * a))
    check_inverse(support.incomplete(p) * 3, own:update { P = 3 * p })
    expect.near((2 * a) * part, own:multiply(part), 1e-13)
  end)

  it("factorises the permuted matrix under another ordering", function()
    local a, order = support.scattered(30, 1), rille.random.uniform(30):argsort()
    local function permuted(dense, by) return dense[{ by:reshape { -1, 1 }, by }] end
    local m = support.incomplete(sparse.from_dense(permuted(a:dense(), order)))
    check_inverse(permuted(m, order:argsort():to "cpu"), sparse.solver(a, { ordering = order }))
    expect.failure("block row 1 twice", sparse.solver, a, { ordering = rille.ones(30) })
  end)

  it("has two levels in red and black, and is exact on a shuffled chain after RCM", function()
    assert.equal(2, sparse.solver(sparse.reservoir { 4, 5, 3 }, { ordering = "multicolor" }).levels)
    local place = rille.random.uniform(50):argsort():totable()
    local chain = support.random(
      50,
      2,
      function(i, j) return patterns.chain(place[i], place[j]) end
    )
    check_inverse(chain:dense(), sparse.solver(chain, { ordering = "rcm" }))
  end)

  it("pivots within a block, at any scale", function()
    local a = sparse.from_dense({ { 0, 1e-200 }, { 1e-200, 1e-190 } }, { block = 2 })
    expect.near({ 1, 2e-10 }, sparse.solver(a):precondition { 2e-210, 3e-200 }, 1e-12)
  end)

  it("names a missing diagonal and the lowest singular pivot, and recovers", function()
    expect.failure(
      "block row 2 of the matrix has no diagonal",
      sparse.solver,
      sparse.from_dense { { 1, 1 }, { 1, 0 } },
      { preconditioner = "ilu0" }
    )
    local a = support.random(20, 2, patterns.chain)
    local solver, values = sparse.solver(a, { preconditioner = "ilu0" }), a.values:copy()
    values[{ { 18, 20 } }], values[{ { 42, 44 } }] = 0, 49
    values[42] = 0
    expect.failure("singular pivot in block row 7", solver.update, solver, values)
    expect.failure("last update failed", solver.solve, solver, rille.ones(40))
    values[{ { 18, 20 } }] = a.values[{ { 18, 20 } }]
    expect.failure("singular pivot in block row 15", solver.update, solver, values)
    check_inverse(a:dense(), solver:update(a))
  end)

  it("rescues an equation of zeros if asked, in its own copy", function()
    local a = sparse.from_dense({ { 2, 0 }, { 0, 0 } }, { block = 2 })
    local solver = sparse.solver(a, { replace_zeros = true })
    expect.equal(
      { 1, { 3, 0 }, 0 },
      { solver.replaced_zeros, (solver:solve { 6, 0 }), a.values[{ 1, 2, 2 }] }
    )
  end)
end)
