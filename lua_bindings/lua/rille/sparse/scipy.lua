-- The .npz files of scipy.sparse.save_npz. The member "format" says what the others mean.
local check = require "rille.check"
local core = require "rille.core"
local items = require "rille.files.items"
local matrix = require "rille.sparse.matrix"
local numpy = require "rille.files.numpy"

local scipy = {}

local operations = core.operations

---@param members table<string, any>
---@param name string
---@param rank integer
---@return rille.Array
local function member(members, name, rank)
  local array = members[name]
  if not check.is_array(array) or array.ndim ~= rank then
    check.fail("the member '%s' is missing, or is no array of rank %d", name, rank)
  end
  return array
end

---@param members table<string, any>
---@param values rille.Array
---@param shape integer[]
---@return rille.sparse.Matrix
local function compressed(members, values, shape)
  local ptr, col = member(members, "indptr", 1), member(members, "indices", 1)
  return matrix.bsr { ptr = ptr, col = col, values = values, shape = shape, base = 0 }
end

--- Each gives a matrix on the CPU.
---@type table<string, fun(members: table<string, any>, shape: integer[]): rille.sparse.Matrix>
local readers = {}

function readers.csr(members, shape)
  return compressed(members, member(members, "data", 1), shape)
end

function readers.csc(members, shape)
  return readers.csr(members, { shape[2], shape[1] }):transpose()
end

function readers.coo(members, shape)
  local coords = not members.row and member(members, "coords", 2)
  return matrix.coo {
    row = coords and coords[1] or member(members, "row", 1),
    col = coords and coords[2] or member(members, "col", 1),
    values = member(members, "data", 1),
    shape = shape,
    base = 0,
  }
end

--- Blocks that are oblong, or too large, become single entries.
function readers.bsr(members, shape)
  local values = member(members, "data", 3)
  local height, width = values.shape[2], values.shape[3]
  if height == width and height <= core.largest_block() then
    return compressed(members, values, shape)
  end
  if height * width == 0 or shape[1] % height ~= 0 or shape[2] % width ~= 0 then
    check.fail("blocks of %dx%d do not fit the shape %s", height, width, check.shape_text(shape))
  end
  local grid = { shape[1] // height, shape[2] // width }
  compressed(members, core.full(#values, "float32", "cpu", 0), grid):free() -- to check the pattern
  local start, column = core.copy(members.indptr, "int64"), core.copy(members.indices, "int64")
  local row, col, flat = matrix.triplets(values, start, column)
  return matrix.coo { row = row, col = col, values = flat, shape = shape }
end

--- data[k, j] is in column j. Zeros are left out, as SciPy does, since nothing else marks a gap.
function readers.dia(members, shape)
  local data, offsets = member(members, "data", 2), member(members, "offsets", 1)
  if #data ~= #offsets then check.fail("there are %d diagonals for %d offsets", #data, #offsets) end
  local which, col = data:nonzero()
  local row = col - offsets[which]
  local inside = operations.ge(row, 1) & operations.le(row, shape[1]) & operations.le(col, shape[2])
  local values = data[{ which, col }][inside]
  return matrix.coo { row = row[inside], col = col[inside], values = values, shape = shape }
end

--- The rule on rows is that of Matrix Market, so that a wrong shape cannot exhaust the memory.
---@param members table<string, any>
---@param shape integer[]
local function check_data(members, shape)
  local data = members.data
  if not check.is_array(data) then check.fail "the member 'data' is missing" end
  if data.dtype:find "complex" then check.fail "the matrix is complex, and Rille's are real" end
  if data.dtype == "int64" and operations.ge(operations.abs(data + 0.5), 2 ^ 53):any() then
    check.fail "float64 would round its integers"
  end
  local lists_rows = members.format == "csr" or members.format == "bsr"
  if not lists_rows and shape[1] > math.max(2 ^ 24, 16 * data.size) then
    check.fail "more than 2^24 rows need an entry for every 16 of them; save it as csr"
  end
end

---@param members table<string, any>
---@param opts table
---@return rille.sparse.Matrix
local function from_members(members, opts)
  local read = readers[members.format]
  if not read then
    check.fail "it is no matrix of SciPy's csr, csc, bsr, coo or dia; rille.load gives its arrays"
  end
  local shape = check.list(member(members, "shape", 1):totable(), "the shape", check.integer)
  if #shape ~= 2 then check.fail("a matrix has two axes, not %d", #shape) end
  check_data(members, shape)
  local a = read(members, shape)
  local keeps_order = not a.is_reordered and (members.format == "csr" or a.block > 1)
  if opts.block and opts.block ~= a.block then
    a, keeps_order = a:tobsr(opts.block), false
  end
  return matrix.wrap(matrix.new(a.handle, opts).handle, not keeps_order)
end

---@param path string
---@param opts table
---@return rille.sparse.Matrix
function scipy.load(path, opts)
  local members = items.by_name(path, items.readable(path, core.read_npz(path)), "cpu")
  return check.about(path, from_members, members, opts)
end

---@param path string
---@param a rille.sparse.Matrix
---@param opts table
function scipy.save(path, a, opts)
  numpy.npz.save(path, {
    format = check.live(a).block > 1 and "bsr" or "csr",
    shape = core.from_table(a.shape, "int64", "cpu"),
    indptr = a.indptr,
    indices = a.indices,
    data = a.data,
    _is_array = true,
  }, opts)
end

return scipy
