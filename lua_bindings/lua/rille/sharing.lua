-- What Rille's objects do so that a sweep can send them to its workers, and share them among its
-- points. sweep/parcel.lua is the other side.
local core = require "rille.core"

local sharing = {}

---@return table
local function weak_keys() return setmetatable({}, { __mode = "k" }) end

--- An *attachment* is a weak table that keeps facts about objects outside them.
---@type table<string, table>
sharing.attachments = {}

--- The attachment of that name, whose entries travel with their objects.
---@param name string
---@return table
function sharing.attachment(name)
  sharing.attachments[name] = sharing.attachments[name] or weak_keys()
  return sharing.attachments[name]
end

--- The objects that all points of a sweep use, and that none may therefore free.
---@type table<any, true>
sharing.pinned = weak_keys()

--- What a sweep sends but leaves out of its digest, such as timings: a whole table, or a set of its
--- keys.
---@type table<table, true|table<string, true>>
sharing.incidental = weak_keys()

--- Whether the user has chosen the default GPU by its number, which then holds for workers too.
sharing.names_gpu = (os.getenv "RILLE_DEVICE" or ""):find ":" ~= nil

--- While a point is computed: what is to be called after it, each under the thing that it restores.
---@type table<any, fun()>?
sharing.undos = nil

--- Has `undo` called after the present point, unless that has changed the same thing before.
---@param thing any
---@param undo fun()
function sharing.undo_later(thing, undo)
  if sharing.undos then sharing.undos[thing] = sharing.undos[thing] or undo end
end

--- A metamethod `__send`, which gives the fields that a sweep sends. It marks a kind of object that
--- changes itself without changing its answers.
---@param ... string fields that are found again when they are missing
---@return fun(self: table): table
function sharing.all_but(...)
  local caches = { ... }
  return function(self)
    local fields = {}
    for name, value in next, self do
      fields[name] = value
    end
    for _, name in ipairs(caches) do
      fields[name] = nil
    end
    return fields
  end
end

--- A *recipe* says how to make one of the engine's objects again: `maker` names a function of
--- sweep/makers.lua, and the other fields are what that needs.
---@type table<userdata, table>
sharing.recipes = weak_keys()

--- For each table of a recipe, the count of writes that each of its arrays had.
---@type table<table, table<any, integer>>
local seals = weak_keys()

--- Nil for what holds no array, and -1 if it has been freed.
---@param value any
---@return integer?
local function writes_of(value)
  local kind = core.kind(value)
  if kind ~= "array" and kind ~= "sparse_handle" then return nil end
  if core.is_released(value) then return -1 end
  local values <close> = kind == "sparse_handle" and core.sparse_parts(value) or nil
  return core.writes(values or value)
end

--- A copy that nobody else can change. Its arrays are the caller's, as copies would cost memory.
---@param given table
---@return table
local function seal(given)
  if seals[given] then return given end
  local own, counts = {}, {}
  for key, value in pairs(given) do
    own[key], counts[key] = core.kind(value) == "table" and seal(value) or value, writes_of(value)
  end
  seals[own] = counts
  return own
end

--- Keeps the recipe for as long as the handle lives.
---@param handle userdata
---@param recipe table
---@return userdata handle
function sharing.note_recipe(handle, recipe)
  sharing.recipes[handle] = seal(recipe)
  return handle
end

--- Whether an array of a recipe has been changed or freed since it was noted.
---@param recipe table
---@return boolean
function sharing.is_spoilt(recipe)
  for key, value in pairs(recipe) do
    if seals[value] and sharing.is_spoilt(value) then return true end
    if seals[recipe][key] ~= writes_of(value) then return true end
  end
  return false
end

return sharing
