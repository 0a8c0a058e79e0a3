-- Sparse arithmetic against the same on dense arrays, or on plain lists.
local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local systems = dofile "scripts/bench/systems.lua"

local sparse, matmul = rille.sparse, rille.linalg.matmul

--- Small whole numbers, so that all arithmetic is exact. Gives the matrix and its dense form.
local function random(rows, columns, block, share)
  local dense = {}
  for i = 1, rows do
    dense[i] = {}
    for j = 1, columns do
      dense[i][j] = math.random() < (share or 0.15) and math.random(-9, 9) or 0
    end
  end
  return sparse.from_dense(dense, { block = block }), rille.array(dense)
end

--- The matrix has those entries, is on the device in use, and has rising columns.
local function holds(expected, a)
  expect.equal(expected, a:dense())
  assert.equal(rille.use().name, a.device)
  local again = sparse.bsr { ptr = a.ptr, col = a.col, values = a.values, shape = a.shape }
  again:with(a.values) -- which refuses a matrix that had to be sorted
end

on_each_device("sparse arithmetic", function()
  it("multiplies each column of an array", function()
    for block = 1, 3 do
      local a, dense = random(12, 18, block)
      for count = 2, 4 do
        local _, x = random(18, count, 1, 1)
        expect.equal(matmul(dense, x), a * x)
      end
    end
  end)

  before_each(function() math.randomseed(22) end)

  it("makes identities and diagonals, and reads them", function()
    holds({ { 0, 0 }, { 1, 0 }, { 0, 1 } }, sparse.eye(3, { columns = 2, offset = -1 }))
    assert.equal(2, sparse.eye(6, { block = 3 }).blocks)
    local a =
      sparse.diags({ { 1, 2 }, 7, { 3, 0, 4 } }, { offsets = { -1, 0, 1 }, shape = { 3, 4 } })
    holds({ { 7, 3, 0, 0 }, { 1, 7, 0, 0 }, { 0, 2, 7, 4 } }, a)
    assert.equal(7, a.blocks)
    assert.equal(2, sparse.diags({ 0, 0 }).blocks)
    holds({ { 0, 5 }, { 0, 0 } }, sparse.diags({ 5 }, { offsets = 1 }))
    assert.equal("float32", sparse.diags(rille.ones(2, { dtype = "float32" })).dtype)
    local b, dense = random(6, 9, 3, 0.3)
    for offset = -6, 9 do
      local expected = {}
      for i = math.max(1, 1 - offset), math.min(6, 9 - offset) do
        expected[#expected + 1] = dense[{ i, i + offset }]
      end
      expect.equal(expected, b:diagonal(offset))
    end
  end)

  it("adds, multiplies, scales and transposes in blocks of any two sizes", function()
    for _, blocks in ipairs { { 1, 1 }, { 3, 3 }, { 1, 3 }, { 2, 3 }, { 6, 2 } } do
      local a, dense_a = random(12, 18, blocks[1])
      local b, dense_b = random(12, 18, blocks[2])
      local c, dense_c = random(18, 5 * blocks[2], blocks[2])
      holds(dense_a + dense_b, a + b)
      holds(dense_a - dense_b / 4, a - b / 4)
      holds(-3 * dense_a, -a - 2 * a)
      assert.equal(math.max(blocks[1], blocks[2]), (a + b).block)
      holds(matmul(dense_a, dense_c), a * c)
      holds(dense_c:transpose(), c:transpose())
      holds(dense_a, a:tobsr(blocks[2]))
      local rows, columns = rille.arange(12), rille.arange(18) - 4
      holds(dense_a * columns, a:scale { columns = columns })
      holds(dense_a * rows:reshape { 12, 1 } * columns, a:scale { rows = rows, columns = columns })
    end
  end)

  it("keeps entries that cancel, and float32 only among its like", function()
    local a = random(8, 8, 2):astype "float32"
    local b = a:transpose()
    assert.equal((a + b).blocks, (a - b + b - a).blocks)
    local scaled = a:scale { rows = rille.ones(8) }
    for _, result in ipairs { a + a, a + b, a * b, sparse.kron(a, b), scaled } do
      assert.equal("float32", result.dtype)
    end
    for _, result in ipairs { a + a:astype "float64", a * sparse.eye(8) } do
      assert.equal("float64", result.dtype)
    end
  end)

  it("takes long rows, many rows and none", function()
    local a, dense = random(150, 150, 1, 0.95)
    holds(matmul(dense, dense), a * a)
    local none = sparse.coo { row = {}, col = {}, values = {}, shape = { 2, 2 } }
    for _, result in ipairs {
      none + none,
      none * none,
      none:transpose(),
      none:scale { rows = { 1, 2 }, columns = { 3, 4 } },
      sparse.kron(none, { { 1 } }),
    } do
      holds({ { 0, 0 }, { 0, 0 } }, result)
    end
    local wide = sparse.coo { row = { 1 }, col = { 2e9 }, values = 2, shape = { 1, 2e9 } }
    expect.equal({ 2e9 }, (sparse.eye(1) * wide).col)
  end)

  it("forms Kronecker products", function()
    for _, blocks in ipairs { { 1, 1 }, { 2, 3 }, { 2, 1 } } do
      local a, dense_a = random(4, 6, blocks[1], 0.4)
      local b, dense_b = random(3, 9, blocks[2], 0.4)
      local expected = dense_a:reshape { 4, 1, 6, 1 } * dense_b:reshape { 3, 1, 9 }
      holds(expected:reshape { 12, 54 }, sparse.kron(a, b))
      assert.equal(blocks[2], sparse.kron(a, b).block)
    end
  end)

  it("gives Poisson's matrix its known eigenvectors", function()
    local function line(n)
      return sparse.diags({ -1, 2, -1 }, { offsets = { -1, 0, 1 }, shape = { n, n } })
    end
    local function mode(n) return rille.sin(rille.arange(n) * math.pi / (n + 1)) end
    local function value(n) return 2 - 2 * math.cos(math.pi / (n + 1)) end
    local x = (mode(3):reshape { 3, 1, 1 } * mode(4):reshape { 4, 1 } * mode(5)):flatten()
    local composed = sparse.kronsum(sparse.kronsum(line(5), line(4)), line(3))
    for _, a in ipairs { composed, (systems.poisson { 5, 4, 3 }) } do
      expect.near((value(3) + value(4) + value(5)) * x, a * x, 1e-14)
      assert.equal(7 * 60 - 2 * (20 + 15 + 12), a.blocks)
    end
    holds({ { 4.5, -1.5 }, { -1.5, 10.5 } }, (systems.diffusion({ 2, 1 }, rille.array { 1, 3 })))
  end)

  it("takes submatrices", function()
    local a, dense = random(9, 12, 3, 0.3)
    local rows, columns = rille.array { 9, 1, 1, 4 }, rille.array { 2, 12, 2, 7, 3 }
    holds(dense:take(rows, { axis = 1 }):take(columns, { axis = 2 }), a:submatrix(rows, columns))
    local whole = a:submatrix({ 7, 8, 9, 1, 2, 3 }, rille.gt(rille.arange(12), 3))
    holds(dense:take({ 7, 8, 9, 1, 2, 3 }, { axis = 1 })[{ {}, { 4, 12 } }], whole)
    assert.same({ 3, 1 }, { whole.block, a:submatrix({ 2, 3, 4 }).block })
    holds(dense[{ {}, { 5, 5 } }], a:submatrix(nil, { 5 }))
  end)

  it("joins matrices", function()
    local a, dense_a = random(4, 4, 2, 0.4)
    local b, dense_b = random(8, 4, 4, 0.4)
    local function beside(...) return rille.concatenate({ ... }, { axis = 2 }) end
    local top = beside(dense_a, dense_b:transpose())
    local stokes = sparse.bmat { { a, b:transpose() }, { b } }
    holds(rille.concatenate { top, beside(dense_b, rille.zeros { 8, 8 }) }, stokes)
    assert.equal(2, stokes.block)
    holds(top, sparse.hstack { dense_a, b:transpose() })
    holds(rille.concatenate { dense_a, dense_b, dense_a }, sparse.vstack { a, b, a })
    holds({ { 0, 1 }, { 2, 0 } }, sparse.bmat { { nil, { { 1 } } }, { { { 2 } }, false } })
    holds({ { 1, 2, 0 }, { 0, 0, 3 } }, sparse.block_diag { { { 1, 2 } }, { { 3 } } })
  end)

  it("sorts columns and sums repeats, and then takes no values of unclear order", function()
    local function made(values)
      return sparse.bsr { ptr = { 1, 4, 5 }, col = { 2, 1, 2, 2 }, values = values }
    end
    local a = made { 1, 4, 2, 8 }
    holds({ { 4, 3 }, { 0, 8 } }, a)
    for _, b in ipairs { a, 2 * a, a + a, a:astype "float32", a:to(rille.use()) } do
      local solver = sparse.solver(b)
      expect.failure("order of these values is unclear", b.with, b, { 1, 2, 3 })
      expect.failure("order of these values is unclear", solver.update, solver, { 1, 2, 3 })
    end
    expect.near({ 1, 1 }, sparse.solver(a):update(made { 1, 2, 1, 4 }):solve { 4, 4 }, 1e-12)
    holds({ { 1, 2 }, { 0, 3 } }, a:sorted_indices():with { 1, 2, 3 })
  end)

  it("is saved as SciPy's .npz and read again", function()
    for block, dtype in ipairs { "float32", "float64" } do
      local a, dense = random(4, 6, block, 0.4)
      rille.save(files.scratch "sparse.npz", a:astype(dtype))
      local back = sparse.read(files.scratch "sparse.npz", { dtype = dtype })
      holds(dense, back)
      assert.equal(block, back.block)
      assert.equal(block == 1 and "csr" or "bsr", rille.load(files.scratch "sparse.npz").format)
    end
  end)

  it("names what does not fit", function()
    local a, b = sparse.eye(2), sparse.eye(3)
    expect.failure("the shapes 2x2 and 3x3 differ", function() return a + b end)
    expect.failure("needs a column for each row", function() return a * b end)
    expect.failure("must be a sparse matrix", function() return a + 1 end)
    expect.failure("rows has 3 elements, but needs 2", a.scale, a, { rows = { 1, 2, 3 } })
    expect.failure("rows[1] is 3", a.submatrix, a, { 3 })
    expect.failure("must have 2 elements", a.submatrix, a, { true })
    expect.failure("no diagonal with the offset -3", a.diagonal, a, -3)
    expect.failure("cannot be cut into blocks of 2", b.tobsr, b, 2)
    expect.failure("one number or 1", sparse.diags, { { 1, 2 }, { 3, 4 } }, { offsets = { 0, 1 } })
    expect.failure("give 'shape'", sparse.diags, 1)
    expect.failure("has 3 rows, but another in that row has 2", sparse.hstack, { a, b })
    expect.failure("column 2 has no matrix", sparse.bmat, { { a, false } })
    expect.failure("there is no matrix", sparse.vstack, {})
    local long = sparse.from_dense(rille.ones { 1, 50000 })
    expect.failure("columns, not 2500000000", sparse.kron, long, long)
    expect.failure("fewer than 2^31 blocks", sparse.kron, long, long:transpose())
    if a.device ~= "cpu" then expect.failure("do not mix", function() return a + a:to "cpu" end) end
  end)
end)
