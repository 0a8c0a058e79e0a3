-- Positions between Lua, which counts from 1, and Python, which counts from 0. The description's
-- types say where they are, in lists, records and callbacks too. A *shift* copies a value of one
-- type with `by` added to each position: 1 on the way in, and -1 on the way out.
local catalogue = require "rille.help.catalogue"
local check = require "rille.check"
local core = require "rille.core"

local positions = {}

---@alias python.Shift fun(value: any, by: integer): any

--- How many positions have come in, so that a failure can tell if its message may quote one.
positions.count = 0

--- Going in, a negative position counts from the end, as it does in Lua.
---@param a rille.Array
---@param by integer
---@return rille.Array
local function shift_array(a, by)
  if a.dtype == "bool" then return a end
  if a.dtype == "uint8" then a = core.copy(a, "int32") end
  return by < 0 and a - 1 or a + core.operations.ge(a, 0)
end

--- Lua's range for a slice of an axis whose length is not known here.
---@param slice {start: integer, stop: integer, step: integer}
---@return integer[]
local function range_of(slice)
  local start, stop, step = slice.start, slice.stop, slice.step
  if step < 0 and stop == -1 then check.fail "that slice is empty" end
  local first = start == math.maxinteger and -1 or start < 0 and start or start + 1
  local last = stop == math.maxinteger and -1
    or stop == math.mininteger and 1
    or stop + (stop >= 0 and 1 or 0) - (step > 0 and 1 or -1)
  return { first, last, step ~= 1 and step or nil }
end

--- For a type that names a position itself. Names and masks pass as they are.
---@param type_text string
---@return python.Shift
local function shift_positions(type_text)
  local in_pixels, takes_range = type_text:find "InPixels", type_text:find "PositionRange"
  local function shift(value, by)
    positions.count = positions.count + (by > 0 and value ~= nil and 1 or 0)
    if type(value) == "number" then
      return (by < 0 or value >= 0 or in_pixels) and value + by or value
    end
    local kind = core.kind(value)
    if kind == "array" then return shift_array(value, by) end
    if kind ~= "table" then return value end
    if value.is_slice then
      if not takes_range then check.fail "give those positions as a list, and not as a slice" end
      return range_of(value)
    end
    if takes_range and type(value[1]) ~= "table" then -- Lua would take the list for a range
      if not type_text:find "PositionArray" then check.fail "give a range as slice(start, stop)" end
      local dtype = type(value[1]) ~= "boolean" and "int64" or nil
      return shift_array(core.from_table(value, dtype, "cpu"), by)
    end
    local copy = {}
    for key, entry in pairs(value) do
      copy[key] = shift(entry, by)
    end
    return copy
  end
  return shift
end

--- Shifts each value by the shift in its place. One at `rest` serves those after the last.
---@param shifts table<integer|"rest", python.Shift|false>
---@param by integer
---@param ... any
---@return any ...
function positions.shift_each(shifts, by, ...)
  local values, count = { ... }, select("#", ...)
  for k = 1, count do
    local shift = shifts[k] or shifts[k] == nil and shifts.rest
    if shift and values[k] ~= nil then values[k] = shift(values[k], by) end
  end
  return table.unpack(values, 1, count)
end

--- For a type such as "fun(x:A,state:B):C". Its arguments go the other way than the function does.
---@param type_text string
---@return python.Shift|false
local function shift_function(type_text)
  local given, returned = type_text:match "^fun(%b()):?(.*)"
  local of_arguments, of_results, any = {}, {}, false
  for kind in (given or ""):gmatch ":([^,)]+)" do
    of_arguments[#of_arguments + 1] = positions.shift_of(kind)
    any = any or of_arguments[#of_arguments] ~= false
  end
  for kind in (returned or ""):gmatch "[^,]+" do
    of_results[#of_results + 1] = positions.shift_of(kind)
    any = any or of_results[#of_results] ~= false
  end
  return any and function(f, by)
    return function(...)
      return positions.shift_each(of_results, by, f(positions.shift_each(of_arguments, -by, ...)))
    end
  end
end

--- For a plain table with the fields of a class, or a list of such. An object's fields are shifted
--- when they are read.
---@param class rille.help.Class
---@return python.Shift|false
local function shift_record(class)
  local shifts = {}
  for _, field in ipairs(next(class.methods) and {} or catalogue.fields(class)) do
    shifts[field.name] = positions.shift_of(field.type) or nil
  end
  local function shift(value, by)
    if core.kind(value) ~= "table" then return value end
    local copy = {}
    for key, entry in pairs(value) do
      local own = shifts[key] or math.type(key) and shift
      copy[key] = entry
      if own then copy[key] = own(entry, by) end
    end
    if by > 0 and type(copy.base) == "number" then
      if copy.base ~= 0 then check.fail "positions count from 0 in Python, so leave out 'base'" end
      copy.base = nil
    end
    return copy
  end
  return (next(shifts) or catalogue.field(class, "base")) and shift or false
end

---@type table<string, python.Shift|false>
local known = {}

--- False if the type holds no position.
---@param type_text string
---@return python.Shift|false
function positions.shift_of(type_text)
  if known[type_text] ~= nil then return known[type_text] end
  known[type_text] = false -- for a class that holds itself
  if type_text:find "^fun%(" then
    known[type_text] = shift_function(type_text)
  elseif type_text:find "rille%.Position" then
    known[type_text] = shift_positions(type_text)
  else
    for name in catalogue.spell_out(type_text):gmatch "rille%.%a+" do
      local class = catalogue.manual().classes[name]
      known[type_text] = known[type_text] or class and shift_record(class) or false
    end
  end
  return known[type_text]
end

--- The shifts of a function's parameters or results; nil if none has one.
---@param fields rille.help.Field[]
---@return table<integer|"rest", python.Shift|false>?
function positions.shifts_of(fields)
  local shifts, any = {}, false
  for k, field in ipairs(fields) do
    local shift = positions.shift_of(field.type)
    shifts[field.name == "..." and "rest" or k], any = shift, any or shift ~= false
  end
  return any and shifts or nil
end

return positions
