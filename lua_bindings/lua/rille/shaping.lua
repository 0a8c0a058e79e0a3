-- Rearranging arrays: views, joins, copies and conversions.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"

local shaping = {}

local axis_option = { axis = "integer" }

--- An index that applies `entry` to one axis and takes the others whole.
---@param axis integer
---@param entry any
---@return table
local function on_axis(axis, entry)
  local index = {}
  for k = 1, axis - 1 do
    index[k] = {}
  end
  index[axis] = entry
  return index
end

---@param a rille.ArrayLike
---@param shape rille.Shape
---@param extra nil a length, from those who write the shape as NumPy allows
---@return rille.Array
function shaping.reshape(a, shape, extra)
  if extra ~= nil then check.fail "give the shape as one table, as in a:reshape{2, 3}" end
  return core.reshape(check.array(a), shape)
end

---@param a rille.ArrayLike
---@return rille.Array
function shaping.flatten(a) return core.reshape(core.copy(check.array(a)), -1) end

---@param a rille.ArrayLike
---@param order? integer[]|{axes: integer[]}
---@return rille.Array
function shaping.transpose(a, order)
  a = check.array(a)
  if order and core.kind(order) == "table" and order[1] == nil then
    order = options.read(order, { axes = "table" }).axes
  end
  local axes = check.axes(order, a.ndim)
  if #axes ~= a.ndim then check.fail("the order must name all %d axes", a.ndim) end
  for k = 1, order and 0 or a.ndim do
    axes[k] = a.ndim + 1 - k
  end
  return core.transpose(a, axes)
end

---@param a rille.ArrayLike
---@param opts? {axis?: integer|integer[]}
---@return rille.Array
function shaping.squeeze(a, opts)
  a = check.array(a)
  local named = options.read(opts, { axis = "integer|table" }).axis
  local shape, axes = a.shape, check.axes(named, a.ndim)
  table.sort(axes)
  for k = #axes, 1, -1 do
    if shape[axes[k]] == 1 then
      table.remove(shape, axes[k])
    elseif named then
      check.fail("axis %d has length %d, not 1", axes[k], shape[axes[k]])
    end
  end
  return core.reshape(a, shape)
end

---@param a rille.ArrayLike
---@param opts? {axis?: integer}
---@return rille.Array
function shaping.expand_dims(a, opts)
  a = check.array(a)
  local shape = a.shape
  table.insert(shape, check.axis(options.read(opts, axis_option).axis or 1, a.ndim + 1), 1)
  return core.reshape(a, shape)
end

---@param a rille.ArrayLike
---@param shape rille.Shape
---@return rille.Array
function shaping.broadcast_to(a, shape) return core.broadcast(check.array(a), shape) end

---@param a rille.ArrayLike
---@param opts? {axis?: integer|integer[]}
---@return rille.Array
function shaping.flip(a, opts)
  a = check.array(a)
  for _, axis in ipairs(check.axes(options.read(opts, { axis = "integer|table" }).axis, a.ndim)) do
    a = a[on_axis(axis, { nil, nil, -1 })]
  end
  return a
end

---@param a rille.ArrayLike
---@param shift integer
---@param opts? {axis?: integer}
---@return rille.Array
function shaping.roll(a, shift, opts)
  a = check.array(a)
  local axis = options.read(opts, axis_option).axis
  if not axis then
    return core.reshape(shaping.roll(core.reshape(a, -1), shift, { axis = 1 }), a.shape)
  end
  axis = check.axis(axis, a.ndim)
  local length = a.shape[axis]
  local stay = length - check.integer(shift, "the shift") % math.max(1, length)
  return core.concatenate(
    { a[on_axis(axis, { stay + 1, length })], a[on_axis(axis, { 1, stay })] },
    axis
  )
end

--- Refuses a list of long integers that is to be joined to floats, as within one list.
---@param list any[] as it was given
---@param arrays rille.Array[]
local function check_not_rounded(list, arrays)
  local dtype, long = "bool", nil
  for k, a in ipairs(arrays) do
    dtype = core.promote(dtype, a.dtype)
    if not check.is_array(list[k]) and a.dtype == "int64" and core.keeps_integers(list[k]) then
      long = k
    end
  end
  if long and dtype ~= "int64" then
    check.fail("%s would round the integers of entry %d; convert that first", dtype, long)
  end
end

---@param list any
---@return rille.Array[]
local function check_list(list)
  if core.kind(list) ~= "table" then
    check.fail_type("the first argument", "a list of arrays", list)
  end
  if #list == 0 then check.fail "there are no arrays to join" end
  local arrays, context, integers = {}, nil, false
  for k = #list, 1, -1 do
    context = check.is_array(list[k]) and list[k].context or context
    integers = integers or core.keeps_integers(list[k])
  end
  for k = 1, #list do
    arrays[k] = check.array(list[k], "entry " .. k, context, nil, integers)
  end
  check_not_rounded(list, arrays)
  return arrays
end

---@param list rille.ArrayLike[]
---@param opts? {axis?: integer}
---@return rille.Array
function shaping.concatenate(list, opts)
  local arrays = check_list(list)
  return core.concatenate(
    arrays,
    check.axis(options.read(opts, axis_option).axis or 1, arrays[1].ndim)
  )
end

---@param list rille.ArrayLike[]
---@param opts? table
---@return rille.Array
function shaping.stack(list, opts)
  local arrays = check_list(list)
  local first = check.shape_text(arrays[1].shape)
  for k, a in ipairs(arrays) do
    local shape = check.shape_text(a.shape)
    if shape ~= first then
      check.fail("array %d has shape %s, but the first has %s", k, shape, first)
    end
    arrays[k] = shaping.expand_dims(a, opts)
  end
  return shaping.concatenate(arrays, opts)
end

---@param a rille.ArrayLike
---@param opts? {axis?: integer, n?: integer}
---@return rille.Array
function shaping.diff(a, opts)
  a, opts = check.array(a), options.read(opts, { axis = "integer", n = "natural" })
  local axis = check.axis(opts.axis or -1, a.ndim)
  local subtract = a.dtype == "bool" and core.operations.ne or core.operations.subtract
  local length = a.shape[axis]
  for left = length, length + 1 - math.min(length, opts.n or 1), -1 do
    a = subtract(a[on_axis(axis, { 2, left })], a[on_axis(axis, { 1, left - 1 })])
  end
  return a
end

--- The index for `take` and `put`, and what it indexes.
---@param a any
---@param positions any
---@param opts any
---@return rille.Array, table, integer?
local function positional(a, positions, opts)
  a, opts = check.array(a), options.read(opts, { axis = "integer", base = "base" })
  if not opts.axis and a.ndim ~= 1 then a = core.reshape(a, -1) end
  positions = check.array(positions, "the positions", a.context, "int64")
  return a, on_axis(check.axis(opts.axis or 1, a.ndim), positions), opts.base
end

---@param a rille.ArrayLike
---@param positions rille.ArrayLike
---@param opts? {axis?: integer, base?: 0|1}
---@return any
function shaping.take(a, positions, opts)
  local source, index, base = positional(a, positions, opts)
  return core.get(source, index, nil, base)
end

---@param a rille.Array
---@param positions rille.ArrayLike
---@param values rille.ArrayLike
---@param opts? {axis?: integer, base?: 0|1}
function shaping.put(a, positions, values, opts)
  check.object(a, "the first argument", "array", "an array")
  local target, index, base = positional(a, positions, opts)
  core.set(target, index, values, base)
  -- Flattening a view may have copied it.
  if target.ndim ~= a.ndim then a[{}] = core.reshape(target, a.shape) end
end

---@param x rille.ArrayLike
---@param y rille.ArrayLike
---@return rille.Array, rille.Array
function shaping.meshgrid(x, y)
  x, y = check.arrays(x, y)
  local shape = { y.size, x.size }
  return core.broadcast(core.reshape(x, -1), shape),
    core.broadcast(core.reshape(y, { -1, 1 }), shape)
end

return shaping
