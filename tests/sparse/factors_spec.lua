local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.sparse"

local sparse, matmul = rille.sparse, rille.linalg.matmul

local function check_inverse(m, solver, tolerance)
  local r = rille.random.normal(#m)
  local error = support.error(support.dense_solve(m, r), solver:precondition(r))
  assert.is_true(error < (tolerance or 1e-12), tostring(solver) .. ": " .. error)
end

--- The matrix with stored zeros wherever dense elimination makes fill up to a level (Saad 2003,
--- algorithm 10.5).
local function with_fill(a, fill)
  local rows, ptr, col, level = a.shape[1] // a.block, a.ptr:totable(), a.col:totable(), {}
  local row_of, col_of = {}, {}
  for i = 1, rows do
    level[i] = {}
    for k = ptr[i], ptr[i + 1] - 1 do
      level[i][col[k]] = 0
    end
    for k = 1, i - 1 do
      for j, theirs in pairs(level[i][k] and level[k] or {}) do
        if j > k and level[i][k] + theirs < fill then
          level[i][j] = math.min(level[i][j] or fill, level[i][k] + theirs + 1)
        end
      end
    end
    for j in pairs(level[i]) do
      row_of[#row_of + 1], col_of[#col_of + 1] = i * a.block, j * a.block
    end
  end
  return a + sparse.coo { row = row_of, col = col_of, values = 0, block = a.block }
end

--- One unknown is coupled to all the others, which form a chain.
local function with_hub(n, hub)
  local i, o = rille.arange(n), rille.full(n, hub):astype "int64"
  local row = rille.concatenate { i, i[{ { 2, n } }], i[{ { 1, n - 1 } }], i, o }
  local col = rille.concatenate { i, i[{ { 1, n - 1 } }], i[{ { 2, n } }], o, i }
  local values = rille.concatenate {
    4 + n * i:eq(hub):astype "float64",
    -rille.ones(2 * n - 2),
    -0.01 * rille.ones(2 * n),
  }
  return sparse.coo { row = row, col = col, values = values }
end

--- M x for ILU0 of a matrix with blocks of 1, by elimination in tables.
local function times_factors(a, x)
  local ptr, col, values = a.ptr:totable(), a.col:totable(), a.values:reshape({ -1 }):totable()
  local rows, upper, product = {}, {}, {}
  for i = 1, #x do
    local row = {}
    rows[i], upper[i], product[i] = row, 0, 0
    for k = ptr[i], ptr[i + 1] - 1 do
      row[col[k]] = values[k]
    end
    for k = ptr[i], ptr[i + 1] - 1 do
      local j = col[k]
      if j < i then
        for later, entry in pairs(rows[j]) do
          if later > j and row[later] then row[later] = row[later] - row[j] / rows[j][j] * entry end
        end
        product[i] = product[i] + row[j] / rows[j][j] * upper[j]
      else
        upper[i] = upper[i] + row[j] * x[j]
      end
    end
    product[i] = product[i] + upper[i]
  end
  return product
end

local kershaw = { { 3, -2, 0, 2 }, { -2, 3, -2, 0 }, { 0, -2, 3, -2 }, { 2, 0, -2, 3 } }

on_each_device("incomplete factors", function()
  it("have the fill of dense elimination by levels", function()
    for _, case in ipairs { { 1, 1 }, { 1, 2 }, { 1, 4 }, { 2, 1 }, { 3, 2 }, { 7, 1 } } do
      local block, fill = table.unpack(case)
      local a = support.scattered(block == 1 and 60 or 25, block)
      local m = support.incomplete(with_fill(a, fill))
      local solver = sparse.solver(a, { preconditioner = "ilu", fill = fill > 1 and fill or nil })
      check_inverse(m, solver)
      check_inverse(2 * m, solver:update(2 * a))
      check_inverse(support.incomplete(a), sparse.solver(a, { preconditioner = "ilu", fill = 0 }))
    end
  end)

  it("take their fill in the order of elimination, and within parts", function()
    local a, order = support.scattered(40, 1), rille.random.uniform(40):argsort()
    local part = rille.arange(40) % 2
    local function permuted(dense, by) return dense[{ by:reshape { -1, 1 }, by }] end
    local within = permuted(a:dense() * part:eq(part:reshape { -1, 1 }), order)
    local m = support.incomplete(with_fill(sparse.from_dense(within), 2))
    local opts = { preconditioner = "ilu", fill = 2, ordering = order, partition = part }
    check_inverse(permuted(m, order:argsort():to "cpu"), sparse.solver(a, opts))
  end)

  it("refuse fill that cannot fit, or that the preconditioner does not have", function()
    local a = with_hub(100000, 1)
    expect.failure("lower the fill", sparse.solver, a, { preconditioner = "ilu" })
    expect.failure("fill is for", sparse.solver, a, { preconditioner = "dilu", fill = 1 })
  end)

  it("are the textbook's for wide blocks, in each precision", function()
    for _, block in ipairs { 7, 9, 12 } do
      local a, x = support.scattered(14, block), rille.random.normal(14 * block)
      -- Exchanging the equations of each cell calls for pivoting.
      a = a:with(a.values[{ {}, rille.arange(block) % block + 1 }])
      for name, m in pairs { ilu0 = support.incomplete(a), dilu = support.incomplete(a, true) } do
        for precision, tolerance in pairs { double = 1e-12, mixed = 1e-6, float = 1e-5 } do
          local solver = sparse.solver(a, { preconditioner = name, precision = precision })
          check_inverse(m, solver, tolerance)
          assert.is_true(support.error(matmul(a:dense(), x), solver:multiply(x)) < tolerance)
        end
      end
      local b = matmul(a:dense(), x)
      assert.is_true(support.error(b, a * x) < 1e-13)
      local opts = { preconditioner = "cpr", pressure = block, tolerance = 1e-10 }
      assert.is_true(support.error(x, (sparse.solve(a, b, opts))) < 1e-8)
      a.values[{ { a.ptr[9], a.ptr[10] - 1 } }] = 0
      expect.failure("singular pivot in block row 9", sparse.solver, a)
    end
  end)

  it("are ILU0 across many bands and chunks, with faults, wells and one-way links", function()
    local grid, n, row, col = support.diffusion(40, 300, { wind = 1 }), 12000, {}, {}
    for _ = 1, 1500 do
      local i = math.random(n - 1500)
      local j = i + ({ 2, 41, 81, 700, 1300 })[math.random(5)]
      local is_upper = math.random() < 0.5
      row[#row + 1], col[#col + 1] = is_upper and i or j, is_upper and j or i
    end
    for first, cells in pairs { [500] = 9, [3003] = 20, [6010] = 140 } do
      for k = 0, cells * cells - 1 do
        row[#row + 1], col[#col + 1] = first + 39 * (k // cells), first + 39 * (k % cells)
      end
    end
    local a = grid + sparse.coo { row = row, col = col, values = 0.01, shape = { n, n } }
    local x = rille.random.normal(n)
    local solver = sparse.solver(a, { preconditioner = "ilu0" })
    assert.is_true(support.error(x, solver:precondition(times_factors(a, x:totable()))) < 1e-11)
    assert.is_true(support.error(a * x, solver:multiply(x)) < 1e-14)
  end)

  it("are exact with one unknown coupled to all, if it is the last", function()
    local last, x = with_hub(20000, 20000), rille.random.normal(20000)
    local solver = sparse.solver(last, { preconditioner = "ilu" })
    assert.is_true(support.error(x, solver:precondition(last * x)) < 1e-12)
    local first = with_hub(300, 1)
    x = rille.random.normal(300)
    solver = sparse.solver(first, { preconditioner = "ilu0" })
    assert.is_true(support.error(x, solver:precondition(times_factors(first, x:totable()))) < 1e-12)
  end)

  it("are Cholesky's within the pattern where no pivot fails", function()
    for _, block in ipairs { 1, 3, 8 } do
      local a = support.scattered(20, block)
      a = a + a:transpose()
      check_inverse(support.incomplete(a), sparse.solver(a, { preconditioner = "ic" }))
      local filled = sparse.solver(a, { preconditioner = "ic", fill = 1 })
      check_inverse(support.incomplete(with_fill(a, 1)), filled)
    end
  end)

  it("shift the diagonal of Kershaw's matrix until M is positive definite", function()
    -- The last pivot is positive once the diagonal exceeds sqrt(12), and 1.256 is the first such
    -- factor among 1 + 2^k / 1000.
    for _, block in ipairs { 1, 2 } do
      local spread = rille.array(kershaw):reshape { 4, 1, 4, 1 }
        * rille.eye(block):reshape { 1, block, 1, block }
      local dense = spread:reshape { 4 * block, 4 * block }
      local a = sparse.from_dense(dense, { block = block })
      local shifted = sparse.from_dense(dense + 0.256 * 3 * rille.eye(#dense), { block = block })
      local solver = sparse.solver(a, { preconditioner = "ic", method = "cg" })
      check_inverse(support.incomplete(shifted), solver)
      local x = rille.arange(#dense) * 1.0
      expect.near(x, (solver:solve(matmul(dense, x))), 1e-7)
    end
  end)

  it("let CG solve a plate, whose stiffness is the square of a Laplacian", function()
    local laplacian = support.diffusion(14, 14):dense()
    local a, x = sparse.from_dense(matmul(laplacian, laplacian)), rille.random.normal(196)
    local solver = sparse.solver(a, { preconditioner = "ic", method = "cg", tolerance = 1e-12 })
    assert.is_true(support.error(x, (solver:solve(a * x))) < 1e-6)
  end)

  it("refuse Cholesky for a matrix that is not symmetric or not positive", function()
    local opts, a = { preconditioner = "ic" }, support.diffusion(5, 5)
    local solver, windy = sparse.solver(a, opts), support.diffusion(5, 5, { wind = 1 })
    expect.failure("needs a symmetric", solver.update, solver, windy)
    expect.failure("needs a symmetric", solver.update, solver, a * (0 / 0))
    expect.failure("diagonal block of row 1", solver.update, solver, -1 * a)
    check_inverse(support.incomplete(a), solver:update(a))
    for _, case in ipairs {
      { "block row 1 is not", { { 2, 1 }, { 0, 2 } }, 1 },
      { "block row 1 is not", { { 2, 1 }, { 0, 2 } }, 2 },
      { "diagonal block of row 1", { { 1, 2 }, { 2, 1 } }, 2 },
      { "far larger", { { 1, 99 }, { 99, 1 } }, 1 },
    } do
      expect.failure(case[1], sparse.solver, sparse.from_dense(case[2], { block = case[3] }), opts)
    end
  end)

  it("take under three times the matrix's memory, with triangles and with blocks of 1", function()
    local a = sparse.reservoir { 30, 30, 10 }
    local ends = { 1, 5401 }
    local well =
      sparse.coo { row = ends, col = { 5401, 1 }, values = 0, shape = a.shape, block = 3 }
    for _, case in ipairs { { a + well, 2.1 }, { support.diffusion(120, 120), 3 } } do
      local matrix, most = table.unpack(case)
      local bytes = 8 * matrix.values.size + 4 * (matrix.blocks + #matrix.ptr)
      assert.is_true(sparse.solver(matrix, { preconditioner = "ilu0" }).bytes < most * bytes)
    end
  end)
end)

it("gives the same factors and sweeps on any number of threads", function()
  local code = [[local a, b = rille.sparse.reservoir { 20, 24, 12 }
    for _, name in ipairs { "ilu0", "ilu" } do
      local z = rille.sparse.solver(a, { preconditioner = name }):precondition(b)
      print(("%a"):format((z * rille.arange(#z)):sum()))
    end]]
  local command = files.program .. " --device cpu -e " .. files.quote(code)
  local one, status = files.run("OMP_NUM_THREADS=1 " .. command)
  assert.equal(0, status)
  assert.matches("^%-?0x.*\n%-?0x", one)
  for _, threads in ipairs { 2, 24 } do
    assert.equal(one, (files.run(("OMP_NUM_THREADS=%d %s"):format(threads, command))))
  end
end)
