-- Values as a store keeps them: a kind, which is false for numbers and text, and what SQLite holds.
local check = require "rille.check"
local core = require "rille.core"
local items = require "rille.files.items"

local cells = { most_names = 500, most_bytes = 512 << 20 }

---@param name any
---@return string
function cells.check_name(name)
  if
    type(name) ~= "string"
    or name == ""
    or #name > 200
    or name:find "%c"
    or not utf8.len(name)
  then
    check.fail_type("a name", "one line of text, of 1 to 200 bytes", name)
  end
  return name
end

--- SQLite would turn NaN into NULL, and its clients would stumble on text that is not UTF-8.
---@param name string
---@param value any
---@return string|false kind
---@return any stored
function cells.encode(name, value)
  local kind = core.kind(value)
  if kind == "number" then return value ~= value and "nan", value == value and value end
  if kind == "boolean" then return kind, value and 1 or 0 end
  if kind == "string" then
    return (not utf8.len(value) or value:find "%z") and "bytes" or false, value
  end
  if kind == "complex" then return kind, ("<dd"):pack(value.re, value.im) end
  if kind ~= "array" and (kind ~= "table" or items.is_named(value)) then
    check.fail_type(
      ("the result '%s'"):format(name),
      "a number, text, a boolean or an array",
      value
    )
  end
  local array = items.array(value, name)
  local bytes = core.to_bytes(array, cells.most_bytes)
  if not bytes then check.fail("the result '%s' has more than 512 MiB", name) end
  return table.concat({ array.dtype, table.unpack(array.shape) }, " "), bytes
end

---@param kind string|false
---@return boolean
function cells.is_blob(kind) return kind and kind ~= "nan" and kind ~= "boolean" end

---@param kind string|false
---@param stored any
---@param device? rille.Device for an array
---@return any
function cells.decode(kind, stored, device)
  if not kind or kind == "bytes" then return stored end
  if kind == "nan" then return math.abs(0 / 0) end
  if kind == "boolean" then return stored ~= 0 end
  if kind == "complex" then return core.item(core.from_bytes(stored, "complex128", {}, "cpu")) end
  local shape = {}
  for length in kind:gmatch " (%d+)" do
    shape[#shape + 1] = tonumber(length)
  end
  return core.from_bytes(stored, kind:match "%w+", shape, device)
end

--- Such as "T = 0.1, mu = 0".
---@param names string[]
---@param values any[]
---@return string
function cells.point_text(names, values)
  local parts = {}
  for k, name in ipairs(names) do
    parts[k] = (math.type(values[k]) == "float" and "%s = %.12g" or "%s = %s"):format(
      name,
      values[k]
    )
  end
  return table.concat(parts, ", ")
end

return cells
