-- What tells points and sweeps apart. Stores hold these keys and seeds, so they must never change.
local check = require "rille.check"
local core = require "rille.core"

local keys = {}

local sign_bit, deepest = 1 << 63, 16

--- To 12 digits. The nudge moves the points where rounding flips away from short decimals.
---@param x number
---@return number
local function rounded(x) return tonumber(("%.12g"):format(x * (1 + 2 ^ -44))) or x end

--- A value's part of a key. Keys sort, byte by byte, as their values do.
---@param value number|string|boolean
---@return string
function keys.part(value)
  if type(value) == "boolean" then return value and "b1" or "b0" end
  if type(value) == "string" then return "s" .. value:gsub("%z", "\0\1") .. "\0\0" end
  local is_exact = math.type(value) == "integer"
  local real = (is_exact and value or rounded(value)) + 0.0
  local bits = ("i8"):unpack(("d"):pack(real))
  local beyond_real = is_exact and value - (math.tointeger(real) or math.mininteger) or 0
  return (">c1i8I2"):pack("n", bits < 0 and ~bits or bits | sign_bit, 0x8000 + beyond_real)
end

--- The inverse of joining parts.
---@param key string
---@return string[]
function keys.split(key)
  local parts, first = {}, 1
  while first <= #key do
    local tag = key:sub(first, first)
    local last = tag == "n" and first + 10
      or tag == "b" and first + 1
      or key:find("\0\0", first) + 1
    parts[#parts + 1], first = key:sub(first, last), last + 1
  end
  return parts
end

--- SplitMix64's last step, after which each bit depends on all that came in.
---@param bits integer
---@return integer
function keys.mix(bits)
  bits = (bits ~ bits >> 30) * 0xbf58476d1ce4e5b9
  bits = (bits ~ bits >> 27) * 0x94d049bb133111eb
  return bits ~ bits >> 31
end

--- Of 53 bits, so that it survives as a float.
---@param parameters string their names, as `keys.text` gives them
---@param key string
---@return integer
function keys.seed(parameters, key) return keys.mix(core.hash(parameters .. key)) >> 11 end

---@param x number
---@return string
local function number_text(x)
  if x ~= x then return "nan" end
  if check.is_whole(x) then return tostring(math.tointeger(x)) end
  local short = ("%.15g"):format(x)
  return ((tonumber(short) == x and short or ("%.17g"):format(x)):gsub(",", "."))
end

---@param value table
---@param depth integer
---@return string
local function table_text(value, depth)
  local list, named = {}, {}
  if depth > deepest then check.fail("'depends' is more than %d tables deep", deepest) end
  for k, item in ipairs(value) do
    list[k] = keys.text(item, depth)
  end
  for key, item in pairs(value) do
    if not list[key] then
      local name = type(key) == "string" and key:match "^[A-Za-z_][A-Za-z0-9_]*$"
      name = name or ("[%s]"):format(keys.text(key, depth))
      named[#named + 1] = name .. " = " .. keys.text(item, depth)
    end
  end
  return "{" .. table.concat(table.move(keys.sort(named), 1, #named, #list + 1, list), ", ") .. "}"
end

---@param a string
---@param b string
---@return boolean
local function by_bytes(a, b)
  local k = 1
  while k <= #a and a:byte(k) == b:byte(k) do
    k = k + 1
  end
  return (a:byte(k) or -1) < (b:byte(k) or -1)
end

--- Sorts strings by their bytes, where Lua's < would go by the locale.
---@param list string[]
---@return string[] list
function keys.sort(list)
  table.sort(list, os.setlocale(nil, "collate") ~= "C" and by_bytes or nil)
  return list
end

--- One text for equal values, whatever the order of their keys.
---@param value any
---@param depth? integer
---@return string
function keys.text(value, depth)
  local kind = core.kind(value)
  if kind == "number" then return number_text(value) end
  if kind == "string" or kind == "boolean" then return ("%q"):format(value) end
  if kind == "complex" then return number_text(value.re) .. "+" .. number_text(value.im) .. "i" end
  if kind == "array" then
    local digest = core.hash(core.to_bytes(value, math.maxinteger) --[[@as string]])
    return ("<%s %s %016x>"):format(value.dtype, table.concat(value.shape, "x"), digest)
  end
  if kind ~= "table" and kind ~= "material" then
    check.fail_type("what 'depends' holds", "numbers, text, booleans, arrays or tables", value)
  end
  return table_text(value, (depth or 0) + 1)
end

return keys
