-- Checks of what users pass in. A failure names the value and the cure; the guard round the public
-- function adds its name and the user's line.
local core = require "rille.core"

local check = {}

---@param format string
---@param ... any
---@return any
function check.fail(format, ...) core.fail(format:format(...)) end

--- Calls f, and puts a file's name before any failure of it.
---@param path string
---@param f function
---@param ... any
---@return any
function check.about(path, f, ...)
  local succeeded, result = pcall(f, ...)
  if succeeded then return result end
  if type(result) == "userdata" then check.fail("%s: %s", path, result) end
  error(result, 0)
end

---@param what string
---@param expected string
---@param value any
---@return any
function check.fail_type(what, expected, value)
  check.fail("%s must be %s, not %s", what, expected, core.describe(value))
end

---@param value any
---@return boolean
function check.is_array(value) return core.kind(value) == "array" end

---@param value any
---@return boolean
function check.is_whole(value) return type(value) == "number" and math.tointeger(value) ~= nil end

---@param value any
---@param what string
---@param least? integer
---@return integer
function check.integer(value, what, least)
  if not check.is_whole(value) or value < (least or math.mininteger) then
    check.fail_type(what, "a whole number" .. (least and (" of at least " .. least) or ""), value)
  end
  return math.tointeger(value) --[[@as integer]]
end

---@param value any
---@param what string
---@return number
function check.finite(value, what)
  if type(value) ~= "number" or value - value ~= 0 then
    check.fail_type(what, "a finite number", value)
  end
  return value
end

---@param value any
---@param what string
---@return number
function check.positive(value, what)
  if check.finite(value, what) <= 0 then check.fail_type(what, "positive", value) end
  return value
end

--- As "2x3".
---@param shape integer[]
---@return string
function check.shape_text(shape) return shape[1] and table.concat(shape, "x") or "{}" end

---@param value any
---@param what string
---@return string
function check.string(value, what)
  if type(value) ~= "string" then check.fail_type(what, "a string", value) end
  return value
end

--- Whether it is a function, fused or not.
---@param value any
---@return boolean
function check.is_callable(value)
  return type(value) == "function" or core.kind(value) == "fused"
end

---@param value any
---@param what string
---@return function
function check.callable(value, what)
  if not check.is_callable(value) then check.fail_type(what, "a function", value) end
  return value
end

--- A plain table with no keys but 1 to its length. If `each` is given, it checks the entries.
---@param value any
---@param what string
---@param each? fun(entry: any, what: string): any
---@return any[] a copy
function check.list(value, what, each)
  if core.kind(value) ~= "table" then check.fail_type(what, "a list", value) end
  local list = {}
  for k, entry in ipairs(value) do
    list[k] = each and each(entry, ("entry %d of %s"):format(k, what)) or entry
  end
  for key in pairs(value) do
    if list[key] == nil then
      check.fail("%s must be a list without gaps, but has the key %s", what, core.describe(key))
    end
  end
  return list
end

--- Fails for an object whose `free` has been called.
---@generic T
---@param value T
---@return T
function check.live(value)
  if type(value) == "table" and rawget(value, "is_freed") then
    check.fail("the %s has been freed", (core.kind(value):gsub("_", " ")))
  end
  return value
end

--- A live object of one kind.
---@param value any
---@param what string
---@param kind string
---@param expected string that kind in words
---@return any
function check.object(value, what, kind, expected)
  if core.kind(value) ~= kind then check.fail_type(what, expected, value) end
  return check.live(value)
end

--- A handle of its own on the context that a device names; for nil, on the default.
---@param device? rille.Device
---@return rille.Context
function check.context(device) return core.full(0, "bool", device).context end

--- An array as it is; a table or a number as a new array on `device`.
---@param value any
---@param what? string
---@param device? rille.Device
---@param dtype? string
---@param is_beside_integers? boolean so that integers become int64, and not float64
---@return rille.Array
function check.array(value, what, device, dtype, is_beside_integers)
  local kind = core.kind(value)
  if kind == "array" then return value end
  if kind ~= "table" and kind ~= "number" and kind ~= "boolean" and kind ~= "complex" then
    check.fail_type(what or "the argument", "an array", value)
  end
  return core.from_table(value, dtype, device, is_beside_integers)
end

--- A float64 copy of real values, on `device` if there is one.
---@param value any
---@param what string
---@param device? rille.Device
---@return rille.Array
function check.reals(value, what, device)
  local array = check.array(value, what, device)
  if array.dtype:find "complex" then check.fail("%s must be real, not %s", what, array.dtype) end
  return core.copy(device and core.to(array, device) or array, "float64")
end

--- Like `check.array`, for positions. They may have any real type, but are no mask.
---@param value any
---@param what string
---@param device? rille.Device
---@return rille.Array
function check.positions(value, what, device)
  local array = check.array(value, what, device)
  if array.dtype == "bool" or array.dtype:find "complex" then
    check.fail("%s must hold whole numbers, not %s values", what, array.dtype)
  end
  return array
end

--- Two operands, where a table joins the other's device.
---@param a any
---@param b any
---@return rille.Array, rille.Array
function check.arrays(a, b)
  local integers = core.keeps_integers(a) or core.keeps_integers(b)
  a = check.array(a, "the first argument", check.is_array(b) and b.context or nil, nil, integers)
  return a, check.array(b, "the second argument", a.context, nil, integers)
end

--- An axis from 1 to `rank`. Negatives count from the last.
---@param axis any
---@param rank integer
---@return integer
function check.axis(axis, rank)
  axis = check.integer(axis, "an axis")
  if axis == 0 or axis > rank or axis < -rank then
    check.fail("there is no axis %d; the array has %d, counted from 1", axis, rank)
  end
  return axis < 0 and axis + rank + 1 or axis
end

--- A list of distinct axes, from one axis or a list. Nil means them all.
---@param given any
---@param rank integer
---@return integer[]
function check.axes(given, rank)
  local axes, seen = {}, {}
  if given ~= nil and core.kind(given) ~= "table" then given = { given } end
  for k = 1, given and #given or rank do
    local axis = given and check.axis(given[k], rank) or k
    if seen[axis] then check.fail("axis %d is named twice", axis) end
    axes[k], seen[axis] = axis, true
  end
  return axes
end

--- The keys of a table, in an order that is the same in every run.
---@param map table
---@return any[]
function check.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

return check
