-- Sparse matrices. Their fields are read from the engine, so none can fall out of step with it.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local options = require "rille.options"
local public = require "rille.public"
local saving = require "rille.files.saving"
local shaping = require "rille.shaping"

local matrix = {}

---@class rille.sparse.Matrix: rille.SparseMatrix
---@field handle userdata
local Matrix = {}
local class

---@param handle userdata
---@return rille.sparse.Matrix
local function wrap(handle)
  return setmetatable({ handle = handle }, class) --[[@as rille.sparse.Matrix]]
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
local function like(values, opts)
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
  local values = matrix.place(check.array(opts.values, "values", "cpu"), like(opts.values, opts))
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
    like(opts.values, opts)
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

--- The block row of each block, on the CPU and counted from 0.
---@param self rille.sparse.Matrix
---@return rille.Array
function matrix.block_rows(self)
  local _, start, column = core.sparse_parts(self.handle)
  local filled = start:diff():nonzero()
  local steps = core.full(#column, "int64", "cpu", 0)
  steps[start[filled] + 1] =
    core.concatenate({ core.from_table({ 1 }, "int64", "cpu"), filled }, 1):diff()
  return steps:cumsum()
end

---@return rille.Array, rille.Array, rille.Array
function Matrix:triplets()
  local values, _, column = core.sparse_parts(self.handle)
  local within = core.sequence(self.block, "int64", "cpu", 1, 1)
  local function spread(blocks, shape)
    local places = core.reshape(blocks, { #column, 1, 1 }) * self.block
      + core.reshape(within, shape)
    return core.to(shaping.flatten(core.broadcast(places, values.shape)), values.context)
  end
  return spread(matrix.block_rows(self), { -1, 1 }),
    spread(column, { 1, -1 }),
    shaping.flatten(values)
end

---@return rille.Array
function Matrix:dense()
  local dense = core.full(self.shape, self.dtype, self.context, 0)
  local row, col, values = self:triplets()
  dense[{ row, col }] = values
  return dense
end

---@param values rille.ArrayLike
---@return rille.sparse.Matrix
function Matrix:with(values)
  return wrap(
    core.sparse_with(self.handle, check.array(values, "the values", self.context, self.dtype))
  )
end

---@param device rille.Device
---@return rille.sparse.Matrix
function Matrix:to(device) return self:with(self.values:to(device)) end

---@param dtype string
---@return rille.sparse.Matrix
function Matrix:astype(dtype)
  return self:with(core.copy(self.values, options.choice(dtype, "dtype", options.real_dtypes)))
end

---@return rille.sparse.Matrix
function Matrix:transpose()
  local row, col, values = self:triplets()
  return matrix.coo {
    row = col,
    col = row,
    values = values,
    shape = { self.shape[2], self.shape[1] },
    block = self.block,
  }
end

---@param path string
---@param opts? table
function Matrix:save(path, opts)
  local overwrite = options.read(opts, described.OverwriteOptions).overwrite
  saving.replace(path, "mtx", overwrite, function() core.write_market(path, self.handle) end)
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
  if type(b) == "number" then return a:with(a.values * b) end
  local x = check.array(b, "the right operand", a.context)
  local y = core.sparse_multiply(a.handle, x)
  if x.ndim < 2 then return y end
  if x.ndim > 2 or x.shape[2] ~= a.block then
    check.fail("x is a vector, or [block row, %d]", a.block)
  end
  return core.reshape(y, { -1, a.block })
end)

--- The sum has the blocks of both patterns.
---@param a any
---@param b any
---@param sign number
---@return rille.sparse.Matrix
local function add(a, b, sign)
  local shape = matrix.check(a, "the left operand").shape
  if check.shape_text(matrix.check(b, "the right operand").shape) ~= check.shape_text(shape) then
    check.fail("the shapes %s and %s differ", check.shape_text(shape), check.shape_text(b.shape))
  end
  local left, right = { a:triplets() }, { (b * sign):triplets() }
  local function joined(k) return core.concatenate({ left[k], right[k] }, 1) end
  return matrix.coo {
    row = joined(1),
    col = joined(2),
    values = joined(3),
    shape = shape,
    block = a.block,
  }
end

class.__add = core.guard("A + B", function(a, b) return add(a, b, 1) end)
class.__sub = core.guard("A - B", function(a, b) return add(a, b, -1) end)

return matrix
