-- Values as text for people.
local check = require "rille.check"
local core = require "rille.core"

local display = {}

local whole_up_to, edge = 200, 3 -- a larger array shows only this many elements at each end
local table_entries = { 100, 12, 6 } -- how many are shown at each depth

---@param x number
---@param digits integer
---@return string
local function real_text(x, digits)
  if x ~= x then return "nan" end
  return math.type(x) == "integer" and tostring(x) or ("%." .. digits .. "g"):format(x)
end

---@param z rille.Complex
---@param digits? integer
---@return string
function display.complex(z, digits)
  local im = real_text(z.im, digits or 14)
  return ("%s%s%si"):format(real_text(z.re, digits or 14), im:find "^%-" and "" or "+", im)
end

---@param value any
---@return string
local function element_text(value)
  if type(value) == "number" then return real_text(value, 6) end
  return type(value) == "boolean" and tostring(value) or display.complex(value, 6)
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

--- Turns the elements into text in place, and gives the greatest width.
---@param rows table
---@return integer
local function write_elements(rows)
  local width = 0
  for k, value in ipairs(rows) do
    if type(value) ~= "table" then rows[k] = element_text(value) end
    width = math.max(width, type(value) == "table" and write_elements(value) or #rows[k])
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
  if a.ndim == 0 then return heading .. "\n" .. element_text(core.item(a)) end
  local shown, cut = abridge(a)
  local rows = core.totable(shown)
  return heading .. "\n" .. lay_out(rows, cut, 1, write_elements(rows))
end

---@param value any
---@return boolean
local function is_plain_table(value)
  local metatable = getmetatable(value)
  return type(value) == "table" and not (type(metatable) == "table" and metatable.__tostring)
end

---@type fun(value: any, depth: integer): string
local entry_text

--- The list first, and then the other keys in order.
---@param value table
---@param depth integer
---@return string[]
local function table_parts(value, depth)
  local parts, length, most = {}, rawlen(value), table_entries[depth + 1]
  for k = 1, math.min(length, most) do
    parts[k] = entry_text(value[k], depth + 1)
  end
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
