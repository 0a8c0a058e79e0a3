-- Sparse matrices. Their fields are read from the engine, so none can fall out of step with it.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local names = require "rille.files.names"
local options = require "rille.options"
local public = require "rille.public"
local saving = require "rille.files.saving"
local shaping = require "rille.shaping"

local matrix = {}

---@class rille.sparse.Matrix: rille.SparseMatrix
---@field handle userdata
---@field is_reordered? boolean its values are in another order than they were given in
local Matrix = {}
local class

---@param handle userdata
---@param is_reordered? boolean
---@return rille.sparse.Matrix
local function wrap(handle, is_reordered)
  local self = { handle = handle, is_reordered = is_reordered or nil }
  return setmetatable(self, class) --[[@as rille.sparse.Matrix]]
end
matrix.wrap = wrap

--- Values without a pattern could be meant in the order that was given, or in the sorted one.
---@param owner {is_reordered?: boolean} a matrix, or its solver
function matrix.check_order(owner)
  if not owner.is_reordered then return end
  check.fail(
    "the matrix's entries were sorted when it was made, so the order of these values is unclear; "
      .. "make a new matrix of them in the same way, or if they are in the order of "
      .. "A.values, start from A:sorted_indices()"
  )
end

--- An array on the device and of the type that the options ask for; itself if it is so already.
---@param values rille.Array
---@param opts table
---@return rille.Array
function matrix.place(values, opts)
  if opts.dtype and opts.dtype ~= values.dtype then values = core.copy(values, opts.dtype) end
  return core.to(values, opts.device)
end

--- Likewise a matrix, from its handle.
---@param handle userdata
---@param opts table
---@return rille.sparse.Matrix
function matrix.new(handle, opts)
  return wrap(core.sparse_with(handle, matrix.place(core.sparse_parts(handle), opts)))
end

---@param value any
---@param what string
---@return rille.sparse.Matrix
function matrix.check(value, what)
  return check.object(value, what, "sparse_matrix", "a sparse matrix")
end

--- The options for a matrix made from these values: by default, their own device and precision.
---@param values any
---@param opts table
---@return table
function matrix.like(values, opts)
  local is_array = check.is_array(values)
  return {
    device = opts.device or is_array and values.context or nil,
    dtype = opts.dtype or is_array and values.dtype == "float32" and "float32" or nil,
  }
end

---@param given table
---@return rille.sparse.Matrix
function matrix.bsr(given)
  local opts = options.read(given, described.BsrOptions)
  options.require(opts, "ptr", "col", "values")
  local ptr, col = check.array(opts.ptr, "ptr", "cpu"), check.array(opts.col, "col", "cpu")
  local values =
    matrix.place(check.array(opts.values, "values", "cpu"), matrix.like(opts.values, opts))
  if opts.block then
    values = core.reshape(values, { col.size, opts.block, opts.block })
  end
  local block, rows = values.shape[3] or 1, ptr.size - 1
  local shape = opts.shape or { rows * block, rows * block }
  if
    shape[1] ~= rows * block or check.integer(shape[2], "the number of columns", 1) % block ~= 0
  then
    check.fail("the shape must have %d rows, and a multiple of %d columns", rows * block, block)
  end
  return wrap(core.sparse(ptr, col, values, shape[2] // block, opts.base or 1))
end

---@param given table
---@return rille.sparse.Matrix
function matrix.coo(given)
  local opts = options.read(given, described.CooOptions)
  options.require(opts, "row", "col", "values")
  local row, col = check.positions(opts.row, "row", "cpu"), check.positions(opts.col, "col", "cpu")
  local values, base, block =
    check.array(opts.values, "values", "cpu"), opts.base or 1, opts.block or 1
  local shape = opts.shape
  if not shape then
    if row.size == 0 or col.size == 0 then check.fail "a matrix without entries needs a shape" end
    local size = -(-(math.max(row:max(), col:max(), base) + 1 - base) // block) * block
    shape = { size, size }
  end
  values = values.ndim == 0 and core.broadcast(values, row.shape) or values
  return matrix.new(
    core.assemble(row, col, values, shape[1], shape[2], block, base),
    matrix.like(opts.values, opts)
  )
end

---@param dense rille.ArrayLike
---@param opts? table
---@return rille.sparse.Matrix
function matrix.from_dense(dense, opts)
  opts = options.read(opts, described.SparseOptions)
  local a = check.array(dense, "the matrix", opts.device)
  if a.ndim ~= 2 then check.fail("a matrix has two axes, not %d", a.ndim) end
  local row, col = a:nonzero()
  return matrix.coo(
    options.merge(opts, { row = row, col = col, values = a[{ row, col }], shape = a.shape })
  )
end

--- The block row of each block, counted from 0.
---@param start rille.Array where each row starts, on the CPU and from 0
---@return rille.Array
local function rows_of(start)
  local filled = start:diff():nonzero()
  local steps = core.full(start[-1], "int64", "cpu", 0)
  steps[start[filled] + 1] =
    core.concatenate({ core.from_table({ 1 }, "int64", "cpu"), filled }, 1):diff()
  return steps:cumsum()
end

--- Likewise from a matrix.
---@param self rille.sparse.Matrix
---@return rille.Array
function matrix.block_rows(self) return rows_of((select(2, core.sparse_parts(self.handle)))) end

--- The entries of compressed rows that count from 0. Their blocks need not be square.
---@param values rille.Array
---@param start rille.Array
---@param column rille.Array
---@return rille.Array, rille.Array, rille.Array
function matrix.triplets(values, start, column)
  local function spread(blocks, size, shape)
    local places = core.reshape(blocks, { #column, 1, 1 }) * size
      + core.reshape(core.sequence(size, "int64", "cpu", 1, 1), shape)
    return core.to(shaping.flatten(core.broadcast(places, values.shape)), values.context)
  end
  return spread(rows_of(start), values.shape[2], { -1, 1 }),
    spread(column, values.shape[3], { 1, -1 }),
    shaping.flatten(values)
end

---@return rille.Array, rille.Array, rille.Array
function Matrix:triplets()
  local values, start, column = core.sparse_parts(self.handle)
  return matrix.triplets(values, start, column)
end

---@return rille.Array
function Matrix:dense()
  local dense = core.full(self.shape, self.dtype, self.context, 0)
  local row, col, values = self:triplets()
  dense[{ row, col }] = values
  return dense
end

--- For values that were computed from the matrix's own, and so are in their order.
---@param self rille.sparse.Matrix
---@param values rille.Array
---@return rille.sparse.Matrix
local function with_own(self, values)
  return wrap(core.sparse_with(self.handle, values), self.is_reordered)
end

---@param values rille.ArrayLike
---@return rille.sparse.Matrix
function Matrix:with(values)
  matrix.check_order(self)
  return with_own(self, check.array(values, "the values", self.context, self.dtype))
end

---@return rille.sparse.Matrix
function Matrix:sorted_indices()
  return wrap(core.sparse_with(self.handle, core.copy(self.values, self.dtype)))
end

---@param device rille.Device
---@return rille.sparse.Matrix
function Matrix:to(device) return with_own(self, self.values:to(device)) end

---@param dtype string
---@return rille.sparse.Matrix
function Matrix:astype(dtype)
  return with_own(self, core.copy(self.values, options.choice(dtype, "dtype", options.real_dtypes)))
end

---@return rille.sparse.Matrix
function Matrix:transpose() return wrap(core.sparse_transpose(self.handle)) end

---@param offset? integer
---@return rille.Array
function Matrix:diagonal(offset) return core.sparse_diagonal(self.handle, offset or 0) end

---@param self rille.sparse.Matrix
---@param factor number
---@param rows? rille.Array
---@param columns? rille.Array
---@return rille.sparse.Matrix
local function scale(self, factor, rows, columns)
  return wrap(core.sparse_scale(self.handle, factor, rows, columns), self.is_reordered)
end

---@param opts table
---@return rille.sparse.Matrix
function Matrix:scale(opts)
  opts = options.read(opts, described.SparseScaleOptions)
  if not (opts.rows or opts.columns) then check.fail "give 'rows', 'columns' or both" end
  local function factors(name) return opts[name] and check.array(opts[name], name, self.context) end
  return scale(self, 1, factors "rows", factors "columns")
end

--- Positions from a list of them, or from a mask.
---@param given any
---@param what string
---@param length integer
---@return rille.Array?
local function chosen(given, what, length)
  if given == nil then return nil end
  local array = check.array(given, what, "cpu")
  if array.dtype ~= "bool" then return check.positions(array, what) end
  if array.ndim ~= 1 or array.size ~= length then
    local shape = check.shape_text(array.shape)
    check.fail("a mask of %s must have %d elements, not %s", what, length, shape)
  end
  return (array:nonzero())
end

---@param rows? rille.ArrayLike
---@param columns? rille.ArrayLike
---@return rille.sparse.Matrix
function Matrix:submatrix(rows, columns)
  rows, columns = chosen(rows, "rows", self.shape[1]), chosen(columns, "columns", self.shape[2])
  return wrap(core.submatrix(self.handle, rows, columns))
end

---@param block integer
---@return rille.sparse.Matrix
function Matrix:tobsr(block) return wrap(core.sparse_reblock(self.handle, block)) end

---@param path string
---@param opts? table
function Matrix:save(path, opts)
  opts = options.read(opts, described.OverwriteOptions)
  if type(path) == "string" and names.format(path) == "npz" then
    return require("rille.sparse.scipy").save(path, self, opts)
  end
  saving.replace(path, "mtx", opts.overwrite, function() core.write_market(path, self.handle) end)
end

---@param opts? table
---@return rille.plot.Figure
function Matrix:plot(opts) return require("rille.sparse.pictures").pattern(self, opts) end

function Matrix:free() core.release(self.handle) end

---@type table<string, fun(values: rille.Array, ...: any): any>
local fields = {
  values = function(values) return values end,
  ptr = function(_, start) return start + 1 end,
  col = function(_, _, column) return column + 1 end,
  indptr = function(_, start) return core.copy(start, "int32") end,
  indices = function(_, _, column) return core.copy(column, "int32") end,
  data = function(values) return values.shape[2] > 1 and values or core.reshape(values, { -1 }) end,
  block = function(values) return values.shape[2] end,
  blocks = function(values) return #values end,
  shape = function(values, start, _, columns)
    return { (#start - 1) * values.shape[2], columns * values.shape[2] }
  end,
}
for _, name in ipairs { "dtype", "device", "context" } do
  fields[name] = function(values) return values[name] end
end

---@param self rille.sparse.Matrix
---@return string
local function summary(self)
  local content = self.block > 1 and ("blocks of %dx%d"):format(self.block, self.block) or "entries"
  return ("%s sparse %s on %s: %d %s"):format(
    check.shape_text(self.shape),
    self.dtype,
    self.device,
    self.blocks,
    content
  )
end

class = public.class("sparse_matrix", Matrix, summary)
local methods = class.__index

class.__index = core.guard(
  "sparse matrix",
  function(self, key)
    return fields[key] and fields[key](core.sparse_parts(check.live(self).handle)) or methods[key]
  end
)
class.__newindex = core.guard(
  "sparse matrix",
  function() check.fail "its fields cannot be set; use A:with(values), or write into A.values" end
)

class.__mul = core.guard("A * x", function(a, b)
  if type(a) == "number" then
    a, b = b, a
  end
  matrix.check(a, "the left operand")
  if type(b) == "number" then return scale(a, b) end
  if core.kind(b) == "sparse_matrix" then
    return wrap(core.sparse_product(a.handle, check.live(b).handle))
  end
  local x = check.array(b, "the right operand", a.context)
  local y = core.sparse_multiply(a.handle, x)
  if x.ndim < 2 or y.ndim == 2 then return y end
  if x.ndim > 2 or x.shape[2] ~= a.block then
    check.fail("x is a vector, [block row, %d], or %d rows of vectors", a.block, a.shape[2])
  end
  return core.reshape(y, { -1, a.block })
end)

class.__div = core.guard("A / number", function(a, b)
  matrix.check(a, "the left operand")
  if type(b) ~= "number" then check.fail_type("the divisor", "a number", b) end
  return with_own(a, a.values / b)
end)

class.__unm = core.guard("-A", function(a) return scale(check.live(a), -1) end)

---@param a any
---@param b any
---@param sign number
---@return rille.sparse.Matrix
local function add(a, b, sign)
  a, b = matrix.check(a, "the left operand"), matrix.check(b, "the right operand")
  return wrap(core.sparse_add(a.handle, sign, b.handle), a.is_reordered or b.is_reordered)
end

class.__add = core.guard("A + B", function(a, b) return add(a, b, 1) end)
class.__sub = core.guard("A - B", function(a, b) return add(a, b, -1) end)

return matrix
