-- `pairs` and `next` for a sweep's function. Lua's own follow hashes that differ in each process,
-- so that even a sum over a table would round differently in each worker.
local keys = require "rille.sweep.keys"

local ordered = {}

--- The order among keys that are tables or functions, where it is known.
---@type table<any, integer>
ordered.ranks = setmetatable({}, { __mode = "k" })

--- A text that is the same for tables that hold the same, so many levels deep.
---@param value any
---@param depth integer
---@return string
local function content_of(value, depth)
  local kind, parts = type(value), {}
  if kind == "number" or kind == "string" or kind == "boolean" then return ("%q"):format(value) end
  if kind ~= "table" or depth == 0 then return kind end
  for key, entry in next, value do
    parts[#parts + 1] = content_of(key, 0) .. "=" .. content_of(entry, depth - 1)
  end
  return "{" .. table.concat(keys.sort(parts), ",") .. "}"
end

--- Keys that were sent keep their order. Those that the point has made go by what they hold.
---@param list any[]
---@param t table
local function sort_objects(list, t)
  local texts = {}
  for _, key in ipairs(list) do
    local rank = ordered.ranks[key]
    texts[key] = rank and ("%012d"):format(rank)
      or content_of(key, 2) .. content_of(rawget(t, key), 2)
  end
  table.sort(list, function(a, b) return texts[a] < texts[b] end)
end

--- Numbers, then strings, then the rest.
---@param t table
---@return any[]
function ordered.keys(t)
  local numbers, strings, others, is_rising = {}, {}, {}, true
  for key in next, t do
    local kind = type(key)
    local list = kind == "number" and numbers or kind == "string" and strings or others
    is_rising = is_rising and (list ~= numbers or key == #numbers + 1)
    list[#list + 1] = key
  end
  if not is_rising then table.sort(numbers) end
  if #others > 1 then sort_objects(others, t) end
  table.move(keys.sort(strings), 1, #strings, #numbers + 1, numbers)
  return table.move(others, 1, #others, #numbers + 1, numbers)
end

--- The first entry after a place in a list of keys. As in Lua, entries may be removed on the way.
---@param t table
---@param list any[]
---@param place integer
---@return integer, any, any
local function after(t, list, place)
  for k = place + 1, #list do
    local value = rawget(t, list[k])
    if value ~= nil then return k, list[k], value end
  end
  return #list, nil, nil
end

--- For each table that `next` is going through, its keys and the place of each.
---@type table<table, {list: any[], places: table<any, integer>}>
local walks = setmetatable({}, { __mode = "k" })

---@param t table
---@param key any
---@return any, any
function ordered.next(t, key)
  local walk = walks[t]
  if key == nil or not walk or not walk.places[key] then
    walk = { list = ordered.keys(t), places = {} }
    for place, own in ipairs(walk.list) do
      walk.places[own] = place
    end
    walks[t] = walk
  end
  if key ~= nil and not walk.places[key] then error("invalid key to 'next'", 2) end
  local _, found, value = after(t, walk.list, walk.places[key] or 0)
  if found == nil then return nil end
  return found, value
end

---@param t any
---@return function, any, any
function ordered.pairs(t)
  local metatable = debug.getmetatable(t)
  if metatable and rawget(metatable, "__pairs") then return pairs(t) end
  if type(t) ~= "table" then error(("pairs needs a table, not %s"):format(type(t)), 2) end
  local list, place = ordered.keys(t), 0
  local function step(own, key)
    if not rawequal(own, t) or not rawequal(key, list[place]) then return ordered.next(own, key) end
    local value
    place, key, value = after(t, list, place)
    return key, value
  end
  return step, t, nil
end

return ordered
