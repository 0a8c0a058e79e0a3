-- A sweep's values as arrays: one for each row, or laid out on the parameters' axes.
local check = require "rille.check"
local core = require "rille.core"
local keys = require "rille.sweep.keys"
local options = require "rille.options"

local columns = {}

local nan = math.abs(0 / 0)
local dtypes = { integer = "int64", float = "float64", boolean = "bool", complex = "complex128" }

--- The type and shape that hold each of the values, if any do.
---@param values any[] with holes
---@param count integer
---@return string?, integer[]?
local function common_form(values, count)
  local dtype, shape, present = nil, nil, 0
  for _, value in pairs(values) do
    local is_array = check.is_array(value)
    local own = is_array and value.dtype or dtypes[math.type(value) or core.kind(value)]
    local own_shape = is_array and table.concat(value.shape, " ") or ""
    if not own or own_shape ~= (shape or own_shape) then return nil end
    dtype, shape = dtype and own ~= dtype and core.promote(dtype, own) or own, own_shape
    present = present + 1
  end
  local holds_nan = dtype and (dtype:find "float" or dtype:find "complex")
  return (present < count or not dtype) and not holds_nan and "float64" or dtype,
    shape and shape ~= "" and select(2, next(values)).shape or {}
end

--- On the CPU, with NaN in the holes. Nil if they are text, or arrays of several shapes.
---@param values any[]
---@param count integer
---@return rille.Array?
function columns.stack(values, count)
  local dtype, shape = common_form(values, count)
  if not (dtype and shape) then return nil end
  if #shape == 0 then
    local list = {}
    for k = 1, count do
      local value = values[k]
      list[k] = value == nil and nan or check.is_array(value) and core.item(value) or value
    end
    return core.from_table(list, dtype, "cpu")
  end
  local stacked = core.full({ count, table.unpack(shape) }, dtype, "cpu")
  for k = 1, count do
    stacked[k] = values[k] or nan
  end
  return stacked
end

--- An array on the CPU if the values make one; else a list, with "" in the holes of text and false
--- in other holes.
---@param values any[]
---@param count integer
---@return any
function columns.of(values, count)
  local stacked = columns.stack(values, count)
  if stacked then return stacked end
  local hole = type(select(2, next(values))) == "string" and "" or false
  for k = 1, count do
    if values[k] == nil then values[k] = hole end
  end
  return values
end

---@class rille.sweep.Axis
---@field values any[] each once
---@field places integer[] of each row among them

--- A parameter's values: as a grid gave them, or else rising.
---@param view rille.sweep.View
---@param name string
---@param parts string[]
---@return rille.sweep.Axis
function columns.axis(view, name, parts)
  local all, distinct, row_of, place_of = view:values(name), {}, {}, {}
  for k, part in ipairs(parts) do
    if not row_of[part] then
      distinct[#distinct + 1], row_of[part] = part, k
    end
  end
  local axis = { values = {}, places = {} }
  for place, part in ipairs(view.source.is_grid and distinct or keys.sort(distinct)) do
    axis.values[place], place_of[part] = all[row_of[part]], place
  end
  for k, part in ipairs(parts) do
    axis.places[k] = place_of[part]
  end
  return axis
end

---@param parts string[]
---@return boolean
function columns.varies(parts)
  for _, part in ipairs(parts) do
    if part ~= parts[1] then return true end
  end
  return false
end

---@param view rille.sweep.View
---@param names any[]
---@return rille.sweep.Axis[]
local function read_axes(view, names)
  local axes, parts = {}, view:key_parts()
  for k, name in ipairs(names) do
    local own = parts[options.choice(name, "parameter", view.parameters)]
    if not own then check.fail("the axis '%s' is named twice", name) end
    axes[k], parts[name] = columns.axis(view, name, own), nil
  end
  for _, name in ipairs(check.sorted_keys(parts)) do
    if columns.varies(parts[name]) then
      check.fail("'%s' varies too; make it an axis, or choose a value with filter", name)
    end
  end
  return axes
end

--- On the CPU. Gives each axis's values too.
---@param view rille.sweep.View
---@param name string
---@param axis_names string[]
---@return rille.Array, any[][]
function columns.grid(view, name, axis_names)
  local values, axes = view:values(name), read_axes(view, axis_names)
  local shape, listed, size, placed = {}, {}, 1.0, {}
  for k, axis in ipairs(axes) do
    shape[k], listed[k], size = #axis.values, axis.values, size * #axis.values
  end
  if size > math.max(1e6, 100 * view.count) then
    check.fail("these %d points lie on no grid; use column", view.count)
  end
  for row, value in pairs(values) do
    local place = 0
    for _, axis in ipairs(axes) do
      place = place * #axis.values + axis.places[row] - 1
    end
    placed[place + 1] = value
  end
  local stacked = columns.stack(placed, math.floor(size))
    or check.fail("'%s' holds text, or arrays of several shapes; use column", name)
  return core.reshape(stacked, table.move(stacked.shape, 2, stacked.ndim, #shape + 1, shape)),
    listed
end

return columns
