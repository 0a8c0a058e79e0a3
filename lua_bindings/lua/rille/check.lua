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

--- An array as it is; a table or a number as a new array on `device`.
---@param value any
---@param what? string
---@param device? rille.Device
---@param dtype? string
---@return rille.Array
function check.array(value, what, device, dtype)
  local kind = core.kind(value)
  if kind == "array" then return value end
  if kind ~= "table" and kind ~= "number" and kind ~= "boolean" and kind ~= "complex" then
    check.fail_type(what or "the argument", "an array", value)
  end
  return core.from_table(value, dtype, device)
end

--- Two operands, where a table joins the other's device.
---@param a any
---@param b any
---@return rille.Array, rille.Array
function check.arrays(a, b)
  a = check.array(a, "the first argument", check.is_array(b) and b.context or nil)
  return a, check.array(b, "the second argument", a.context)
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
  if given ~= nil and type(given) ~= "table" then given = { given } end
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
