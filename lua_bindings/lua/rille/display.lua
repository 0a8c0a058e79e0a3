-- Values as text for people.
local check = require "rille.check"
local core = require "rille.core"

local display = {}

local whole_up_to, edge = 200, 3 -- a larger array shows only this many elements at each end
local table_entries = { 100, 12, 6 } -- how many are shown at each depth

--- The fewest and the most significant digits of an array's elements, and of a table's numbers.
local array_digits, lua_digits, all_digits = 6, 14, 17

---@param x number
---@param digits integer
---@return string
local function rounded_text(x, digits) return ("%." .. digits .. "g"):format(x) end

--- It stops short of `digits` once the text gives the number back, so that 0.3 stays 0.3.
---@param x number
---@param digits integer
---@param is_single? boolean the number is a float32
---@return string
local function real_text(x, digits, is_single)
  if x ~= x then return "nan" end
  if math.type(x) == "integer" then return tostring(x) end
  for fewer = is_single and array_digits or lua_digits + 1, digits - 1 do
    local back = tonumber(rounded_text(x, fewer))
    if back and (is_single and string.unpack("f", string.pack("f", back)) or back) == x then
      return rounded_text(x, fewer)
    end
  end
  return rounded_text(x, digits)
end

---@param value any
---@param digits integer
---@param is_single? boolean
---@return string
local function element_text(value, digits, is_single)
  if type(value) == "number" then return real_text(value, digits, is_single) end
  if type(value) == "boolean" then return tostring(value) end
  local re, im = real_text(value.re, digits, is_single), real_text(value.im, digits, is_single)
  return ("%s%s%si"):format(re, im:find "^%-" and "" or "+", im)
end

---@param z rille.Complex
---@return string
function display.complex(z) return element_text(z, lua_digits) end

--- A number's or a complex value's real and imaginary parts.
---@param value any
---@return number, number
local function parts_of(value)
  if type(value) == "number" then return value, 0 end
  return value.re, value.im
end

--- The sum of the sizes of the parts of a - b.
---@param a any
---@param b any
---@return number
local function distance(a, b)
  local a_re, a_im = parts_of(a)
  local b_re, b_im = parts_of(b)
  return math.abs(a_re - b_re) + math.abs(a_im - b_im)
end

--- The largest difference that is no more than rounding error, beside the spread of the values.
--- To show such a one would turn every array with a repeated result into 17 digits of noise.
---@param values any[]
---@param is_single? boolean
---@return number
local function noise_of(values, is_single)
  local first, spread = nil, 0
  for _, value in ipairs(values) do
    if distance(value, 0) < math.huge then
      first = first or value
      spread = math.max(spread, distance(value, first))
    end
  end
  return spread < math.huge and spread * 2 ^ (is_single and -21 or -48) or 0
end

--- Whether no two values that differ by more than noise look the same with so many digits.
---@param values any[]
---@param digits integer
---@param noise number
---@return boolean
local function are_told_apart(values, digits, noise)
  local seen = {}
  for _, value in ipairs(values) do
    local text = element_text(value, digits)
    seen[text] = seen[text] or value
    if distance(seen[text], value) > noise then return false end
  end
  return true
end

--- One digit more than tells the values apart, since the first digit that differs may do so only
--- by rounding, and then says little about the difference.
---@param values any[] floats or complex values
---@param least integer
---@param is_single? boolean
---@return integer
local function digits_for(values, least, is_single)
  local noise = noise_of(values, is_single)
  for digits = least, all_digits - 1 do
    if are_told_apart(values, digits - 1, noise) and are_told_apart(values, digits, noise) then
      return digits
    end
  end
  return all_digits
end

---@param value any
---@return boolean
local function is_inexact(value)
  return math.type(value) == "float" or core.kind(value) == "complex"
end

--- The ends of each long axis, so that only what is shown leaves the device. It also says which
--- axes were cut.
---@param a rille.Array
---@return rille.Array, boolean[]
local function abridge(a)
  local cut, long = {}, a.size > whole_up_to
  local index, shape = {}, a.shape
  for axis, length in ipairs(shape) do
    local keep = axis >= #shape - 1 and edge or 1
    cut[axis] = long and length > 2 * keep
    local positions, spread = {}, {}
    for k = 1, cut[axis] and 2 * keep or length do
      positions[k] = cut[axis] and k > keep and length - 2 * keep + k or k
    end
    for k = axis, #shape do
      spread[k - axis + 1] = k == axis and #positions or 1
    end
    index[axis] = long and core.reshape(core.from_table(positions, "int64", a.context), spread)
  end
  return long and a[index] or a, cut
end

--- The floats and complex values in nested lists, added to `list`.
---@param rows table
---@param list any[]
---@return any[]
local function flatten(rows, list)
  for _, value in ipairs(rows) do
    if type(value) == "table" then
      flatten(value, list)
    elseif is_inexact(value) then
      list[#list + 1] = value
    end
  end
  return list
end

--- Turns the elements into text in place, and gives the greatest width.
---@param rows table
---@param digits integer
---@param is_single boolean
---@return integer
local function write_elements(rows, digits, is_single)
  local width = 0
  for k, value in ipairs(rows) do
    if type(value) == "table" then
      width = math.max(width, write_elements(value, digits, is_single))
    else
      rows[k] = element_text(value, digits, is_single)
      width = math.max(width, #rows[k])
    end
  end
  return width
end

---@param rows table
---@param cut boolean[]
---@param axis integer
---@param width integer
---@return string
local function lay_out(rows, cut, axis, width)
  local parts, indent = {}, ("\n" .. (" "):rep(axis))
  for k, row in ipairs(rows) do
    parts[k] = axis < #cut and lay_out(row, cut, axis + 1, width) or (" "):rep(width - #row) .. row
  end
  if cut[axis] then table.insert(parts, #parts // 2 + 1, "...") end
  local per_line = axis < #cut and 1 or math.max(2 * edge + 1, 80 // (width + 2))
  for k = 1, #parts - 1 do
    parts[k] = parts[k] .. (k % per_line == 0 and "," .. indent or ", ")
  end
  return "{" .. table.concat(parts) .. "}"
end

--- As "2x3 float64 on cpu".
---@param a rille.Array
---@return string
function display.heading(a)
  if core.is_released(a) then return "freed array" end
  return ("%s %s on %s"):format(
    a.ndim > 0 and table.concat(a.shape, "x") or "0-d",
    a.dtype,
    a.device
  )
end

---@param a rille.Array
---@return string
function display.array(a)
  local heading = display.heading(a)
  if core.is_released(a) or a.size == 0 then return heading end
  if a.ndim == 0 then return heading .. "\n" .. element_text(core.item(a), array_digits) end
  local shown, cut = abridge(a)
  local rows = core.totable(shown)
  local is_single = a.dtype == "float32" or a.dtype == "complex64"
  local digits = digits_for(flatten(rows, {}), array_digits, is_single)
  local width = write_elements(rows, digits, is_single)
  return heading .. "\n" .. lay_out(rows, cut, 1, width)
end

---@param value any
---@return boolean
local function is_plain_table(value)
  local metatable = getmetatable(value)
  return type(value) == "table" and not (type(metatable) == "table" and metatable.__tostring)
end

---@type fun(value: any, depth: integer): string
local entry_text

--- The texts of a list's first entries. Lua's own 14 digits may not tell its floats apart.
---@param list table
---@param count integer
---@param depth integer
---@return string[]
local function list_parts(list, count, depth)
  local parts, inexact = {}, {}
  for k = 1, count do
    parts[k] = entry_text(list[k], depth + 1)
    if is_inexact(list[k]) then inexact[#inexact + 1] = list[k] end
  end
  local digits = digits_for(inexact, lua_digits)
  for k = 1, digits > lua_digits and count or 0 do
    if is_inexact(list[k]) then parts[k] = element_text(list[k], digits) end
  end
  return parts
end

--- The list first, and then the other keys in order.
---@param value table
---@param depth integer
---@return string[]
local function table_parts(value, depth)
  local length, most = rawlen(value), table_entries[depth + 1]
  local parts = list_parts(value, math.min(length, most), depth)
  local keys = length > most and {} or check.sorted_keys(value)
  for _, key in ipairs(keys) do
    if #parts < most and not (math.type(key) == "integer" and key >= 1 and key <= length) then
      local name = type(key) == "string" and key:match "^[%a_][%w_]*$"
        or "[" .. entry_text(key, depth + 1) .. "]"
      parts[#parts + 1] = name .. " = " .. entry_text(value[key], depth + 1)
    end
  end
  local left_out = math.max(length, #keys) - #parts
  parts[#parts + 1] = left_out > 0 and ("... (%d more)"):format(left_out) or nil
  return parts
end

function entry_text(value, depth)
  if type(value) == "string" then return (("%q"):format(value):gsub("\\\n", "\\n")) end
  if check.is_array(value) then return "<" .. display.heading(value) .. ">" end
  if not is_plain_table(value) then return (tostring(value):gsub("\n.*", " ...")) end
  if depth == #table_entries then return "{...}" end
  local parts = table_parts(value, depth)
  local line = "{" .. table.concat(parts, ", ") .. "}"
  if depth > 0 or #line <= 80 or type(value[1]) == "number" then return line end
  return "{\n  " .. table.concat(parts, ",\n  ") .. "\n}"
end

--- Like `tostring`, but a plain table shows its content.
---@param value any
---@return string
function display.value(value)
  return is_plain_table(value) and entry_text(value, 0) or tostring(value)
end

return display
