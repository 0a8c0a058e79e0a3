-- a[key] by NumPy's rules. A key's entries come one by one: numbers, arrays, lists, slices as
-- {start, stop, step, is_slice = true}, "..." and nil.
local core = require "rille.core"
local rille = require "rille"

local indexing = {}

--- Python shows this as an IndexError.
---@param format string
---@param ... any
local function fail(format, ...) error("index: " .. format:format(...), 0) end

---@param bound integer
---@param length integer
---@param least integer
---@param most integer
---@return integer
local function cut(bound, length, least, most)
  if bound < 0 then bound = bound + length end
  return bound < least and least or bound > most and most or bound
end

--- A slice is cut to the axis, and becomes a range.
---@param slice table
---@param length integer
---@return integer[]
local function range_of(slice, length)
  local step = slice.step
  local least, most = step > 0 and 0 or -1, step > 0 and length or length - 1
  local start, stop = cut(slice.start, length, least, most), cut(slice.stop, length, least, most)
  step = math.max(-length - 1, math.min(step, length + 1))
  local count = (stop - start + step - (step > 0 and 1 or -1)) // step
  if count <= 0 then return { 1, 0 } end
  return { start + 1, start + 1 + (count - 1) * step, step }
end

--- Lists become arrays, and all arrays come to the device of `a`. Gives how many axes the entries
--- name, and whether any is an array.
---@param a rille.Array
---@param entries table packed
---@return integer, boolean
local function gather_arrays(a, entries)
  local named, any_array = 0, false
  for k = 1, entries.n do
    local entry = entries[k]
    if core.kind(entry) == "table" and not entry.is_slice then
      entry = core.from_table(entry, nil, a.context)
    end
    if core.kind(entry) == "array" then
      entries[k], any_array = core.to(entry, a.context), true
      named = named + (entry.dtype == "bool" and entry.ndim or 1)
    elseif entry ~= nil and entry ~= "..." then
      named = named + 1
    end
  end
  if named > a.ndim then fail("%d indices are too many for %d axes", named, a.ndim) end
  return named, any_array
end

--- The array with any new axes, the key for it, and what that counts from. Numbers count as the
--- arrays beside them do.
---@param a rille.Array
---@param ... any
---@return rille.Array, table, integer
local function resolve(a, ...)
  local entries, key, axis = table.pack(...), {}, 1
  local named, any_array = gather_arrays(a, entries)
  local skipped, shape = a.ndim - named, a.shape
  for k = 1, entries.n do
    local entry, span = entries[k], 1
    if entry == nil then
      a, entry = rille.expand_dims(a, { axis = axis }), {}
      shape = a.shape
    elseif entry == "..." then
      for _ = 1, skipped do
        key[#key + 1] = {}
      end
      entry, span, skipped = nil, skipped, 0
    elseif math.type(entry) == "integer" then
      if entry < -shape[axis] or entry >= shape[axis] then
        fail("%d is out of bounds for axis %d, of length %d", entry, axis - 1, shape[axis])
      end
      entry = (any_array or entry < 0) and entry or entry + 1
    elseif core.kind(entry) == "array" then
      span = entry.dtype == "bool" and entry.ndim or 1
    elseif core.kind(entry) == "table" then
      entry = range_of(entry, shape[axis])
    else
      fail("it takes whole numbers, slices, ..., None and arrays, not %s", core.describe(entry))
    end
    key[#key + 1], axis = entry, axis + span
  end
  return a, key, any_array and 0 or 1
end

---@param a rille.Array
---@param ... any
---@return any
function indexing.get(a, ...)
  local first, is_alone = ..., select("#", ...) == 1
  local kind, length = is_alone and core.kind(first), a.shape[1]
  if kind == "traced" then return a[first + 1] end
  if length and kind == "table" and first.is_slice then -- the commonest keys take the shortest way
    return a[{ range_of(first, length) }]
  end
  if length and is_alone and math.type(first) == "integer" and first >= 0 and first < length then
    return a[first + 1]
  end
  local view, key, base = resolve(a, ...)
  return core.get(view, key, nil, base)
end

---@param a rille.Array
---@param value any
---@param ... any
function indexing.set(a, value, ...)
  local view, key, base = resolve(a, ...)
  core.set(view, key, core.kind(value) == "array" and core.to(value, a.context) or value, base)
end

return indexing
