-- An order for keys that are tables, functions or arrays, which have none of their own. They are
-- sorted by what they hold, a few levels deep. Two that are alike so far may come in either order,
-- which at worst gives an unchanged function a new digest.
local builtins = require "rille.sweep.builtins"
local core = require "rille.core"
local keys = require "rille.sweep.keys"

local likeness = {}

local deepest = 6

---@class rille.sweep.Comparison
---@field ids table<any, integer> of the objects that have their place already
---@field reached rille.sweep.Reach
---@field known table<any, string>[] by depth

local describe

---@param self rille.sweep.Comparison
---@param object any
---@param depth integer
---@return any[]
local function contents(self, object, depth)
  object = self.reached.recipes[object] or object
  local list, fields, code = {}, self.reached.fields[object], self.reached.codes[object]
  if core.kind(object) == "complex" then return { object.re, object.im } end
  if core.kind(object) == "array" and not core.is_released(object) then
    return { core.digest(object), object.dtype, table.unpack(object.shape) }
  end
  if self.reached:is_incidental(object) then return list end
  for key, value in next, fields or {} do
    if not self.reached:is_incidental(object, key) then
      list[#list + 1] = describe(self, key, depth) .. describe(self, value, depth)
    end
  end
  keys.sort(list)
  if fields then list[#list + 1] = describe(self, debug.getmetatable(object), depth) end
  for k = 1, code and #code.uses or 0 do
    list[k] = describe(self, select(2, debug.getupvalue(object --[[@as function]], k)), depth)
  end
  list[#list + 1] = code and code.text
  return list
end

---@param self rille.sweep.Comparison
---@param value any
---@param depth integer
---@return string
function describe(self, value, depth)
  local kind = type(value)
  if kind ~= "table" and kind ~= "function" and kind ~= "userdata" then
    return kind == "thread" and kind or core.digest { value }
  end
  if self.ids[value] then return ("#%012d"):format(self.ids[value]) end
  if depth == deepest then return kind end
  self.known[depth] = self.known[depth] or {}
  local known = self.known[depth]
  known[value] = known[value]
    or builtins.name(value)
    or core.digest(contents(self, value, depth + 1))
  return known[value]
end

---@param list any[] keys of `fields`
---@param fields table
---@param ids table<any, integer>
---@param reached rille.sweep.Reach
---@return any[]
function likeness.sort(list, fields, ids, reached)
  local self, texts, by_text = { ids = ids, reached = reached, known = {} }, {}, {}
  for k, key in ipairs(list) do
    texts[k] = ("%s %s %d"):format(
      describe(self, key, 1),
      describe(self, rawget(fields, key), 1),
      k
    )
    by_text[texts[k]] = key
  end
  for k, text in ipairs(keys.sort(texts)) do
    list[k] = by_text[text]
  end
  return list
end

return likeness
