local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local picture = require "support.picture"
local rille = require "rille"
local support = require "support.sparse"

local sparse, matmul = rille.sparse, rille.linalg.matmul

on_each_device("a sparse matrix", function()
  it("has blocks that are row-major", function()
    local a = sparse.bsr {
      ptr = { 0, 1, 1, 2 },
      col = { 1, 0 },
      values = rille.arange(8),
      block = 2,
      base = 0,
      shape = { 6, 4 },
    }
    local zeros = { 0, 0, 0, 0 }
    expect.equal(
      { { 0, 0, 1, 2 }, { 0, 0, 3, 4 }, zeros, zeros, { 5, 6, 0, 0 }, { 7, 8, 0, 0 } },
      a:dense()
    )
    expect.equal({ { 1, 2, 2, 3 }, { 2, 1 } }, { a.ptr, a.col })
    expect.equal({ 11, 25, 0, 0, 17, 23 }, a * { 1, 2, 3, 4 })
  end)

  it("sums repeated triplets, and keeps zeros in its pattern", function()
    local a = sparse.coo { row = { 3, 1, 3, 1 }, col = { 1, 3, 1, 1 }, values = { 2, 0, 5, 1 } }
    expect.equal({ { 1, 0, 0 }, { 0, 0, 0 }, { 7, 0, 0 } }, a:dense())
    assert.equal(3, a.blocks)
    expect.equal(
      { 0, 0 },
      sparse.coo { row = {}, col = {}, values = {}, shape = { 2, 3 } } * { 1, 2, 3 }
    )
  end)

  it("multiplies, adds and transposes as its dense form does", function()
    for block = 1, 6 do
      for dtype, tolerance in pairs { float64 = 1e-13, float32 = 1e-5 } do
        local a, b =
          support.scattered(19, block):astype(dtype), support.scattered(19, block):astype(dtype)
        local x = rille.random.normal(19 * block, { dtype = dtype })
        assert.equal(dtype, (a * x).dtype)
        assert.is_true(support.error(matmul(a:dense(), x), a * x) < tolerance)
        expect.equal(a:dense() - 2 * b:dense():transpose(), (a - 2 * b:transpose()):dense())
      end
    end
  end)

  it("is saved and read to the last bit, gzipped or not", function()
    local a, b = support.scattered(9, 3), rille.random.normal(27) * 1e-200
    for _, name in ipairs { "a.mtx", "a.MM.gz" } do
      rille.save(files.scratch(name), a)
      local back = rille.load(files.scratch(name))
      expect.equal({ a.ptr, a.col, a.values }, { back.ptr, back.col, back.values })
      rille.save(files.scratch(name), b, { block = 3 })
      expect.equal(b, sparse.read(files.scratch(name)))
    end
    assert.matches(
      "^%%%%MatrixMarket matrix array real general\n%% ISTL_STRUCT blocked 3 1\n27 1\n",
      (files.run("gzip -dc " .. files.quote(files.scratch "a.MM.gz")))
    )
  end)

  it("has a picture with its first row on top", function()
    local shown = picture(sparse.coo({ row = { 1, 3 }, col = { 2, 3 }, values = 1 }):plot())
    assert.same({ true, false }, { shown.at(2, 1) ~= 0, shown.at(1, 2) ~= 0 })
    assert.is_true(select(2, shown.place(1, 1)) < select(2, shown.place(1, 3)))
  end)

  it("refuses a pattern that is out of range", function()
    local function bsr(ptr, col) return sparse.bsr { ptr = ptr, col = col, values = { 1, 2 } } end
    expect.failure(
      "col[2] is 3, but must be a whole number from 1 to 2",
      bsr,
      { 1, 2, 3 },
      { 1, 3 }
    )
    expect.failure("give base = 0", bsr, { 0, 1, 2 }, { 0, 1 })
    expect.failure("ptr must rise from 1 to 3", bsr, { 1, 2, 2 }, { 1, 2 })
    expect.failure(
      "blocks have a size of 1 to",
      sparse.coo,
      { row = { 1 }, col = { 1 }, values = 1, block = 13 }
    )
    local a = bsr({ 1, 2, 3 }, { 1, 2 })
    expect.failure("has 3 elements, but needs 2", function() return a * { 1, 2, 3 } end)
    expect.failure("cannot be set", function() a.values = 1 end)
  end)
end)

describe("Matrix Market", function()
  before_each(function() rille.use "cpu" end)

  local banner = "%%MatrixMarket matrix coordinate real "
  local function read(text) return sparse.read(files.write("a.txt", text)) end

  it("reads the same however it was saved", function()
    for _, text in ipairs {
      banner .. "general\n2 2 3\n1 1 150\n1 2 -.5\n2 1 -0.5\n",
      "%%MatrixMarket matrix coordinate double symmetric\n2 2 2\n1.0e+00 1.0 150\n2. 1 -.5\n",
      "\xEF\xBB\xBF"
        .. banner:upper()
        .. "SYMMETRIC\r\n%"
        .. ("x y"):rep(9000)
        .. "\r\n\r\n2\t2 2\r\n1 1 1.5D+02\r\n1 2 -5.-1",
      "\n%%MatrixMarket matrix array real symmetric\r2 2\r+150.\r-5e-1\r% note\r0\r\r",
    } do
      expect.equal({ { 150, -0.5 }, { -0.5, 0 } }, read(text):dense())
    end
  end)

  it("names the line at fault", function()
    expect.failure("line 1: it must start with a banner", read, "2 2 1\n1 1 1\n")
    expect.failure("line 1: 'hermitian' matrices", read, banner .. "hermitian\n1 1 0\n")
    expect.failure(
      "line 3: the column '3' is not from 1 to 2",
      read,
      banner .. "general\n2 2 1\n1 3 1\n"
    )
    expect.failure("line 3: '1e999' is not a number", read, banner .. "general\n2 2 1\n1 1 1e999\n")
    expect.failure("entries on both sides", read, banner .. "symmetric\n2 2 2\n2 1 1\n1 2 1\n")
    expect.failure(
      "line 3: a skew-symmetric matrix has no",
      read,
      banner .. "skew-symmetric\n2 2 1\n1 1 1\n"
    )
    expect.failure(
      "line 3: the file ends after 1 of its 9000000000",
      read,
      banner .. "general\n2 2 9000000000\n1 1 1\n"
    )
    expect.failure(
      "line 2: more than 2^24 rows",
      read,
      banner .. "general\n2000000000 2000000000 1\n1 1 1\n"
    )
    support.scattered(40, 3):save(files.scratch "a.mtx.gz")
    local whole = files.read(files.scratch "a.mtx.gz")
    expect.failure("gzip stream is cut off", read, whole:sub(1, #whole // 2))
    expect.failure("gzip stream is cut off", read, whole:sub(1, -4))
  end)

  it("describes itself, as do its solver and the record", function()
    local a, b = sparse.reservoir { 3, 2, 1 }
    local solver = sparse.solver(a)
    assert.matches("^18x18 sparse float64 on .*: 20 blocks of 3x3$", tostring(a))
    assert.matches("^bicgstab solver with ilu0 on .*: 4 levels$", tostring(solver))
    a:free()
    assert.equal("freed sparse matrix", tostring(a))
    assert.matches("^converged after [%d.]+ iterations", tostring(select(2, solver:solve(b))))
  end)
end)
