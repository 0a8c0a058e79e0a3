-- A process's own copy of a sweep's function, and computing a point with it. The script's values
-- are never touched, with workers or without.
local cells = require "rille.sweep.cells"
local check = require "rille.check"
local core = require "rille.core"
local display = require "rille.display"
local inputs = require "rille.sweep.inputs"
local items = require "rille.files.items"
local libraries = require "rille.libraries"
local sharing = require "rille.sharing"
local substitutes = require "rille.sweep.substitutes"
local undo = require "rille.sweep.undo"
local unpack_nodes = require "rille.sweep.unpacking"

local copy = {}

---@class rille.sweep.Outcome
---@field fault string|false
---@field seconds number|false
---@field device string|false
---@field is_lost? boolean whether a GPU is
---@field changed? string|false a variable that the point changed, in vain
---@field is_carried? boolean that is a sum, a count or a list, which was meant to outlast the point
---@field inputs string[] as inputs.lua lists them
---@field cells any[] each result's name, kind and stored value

---@class rille.sweep.Copy
---@field f function
---@field names string[] of the parameters
---@field parcel rille.sweep.Parcel
---@field objects any[] by node
---@field series userdata[] the databases, whose lookups would depend on earlier ones
---@field replaced any[][] the library, key and former value of each entry that it has set
---@field undo? rille.sweep.Undo
---@field outer {globals: table, undos?: table} those of a point whose function runs this sweep
local Copy = {}
Copy.__index = Copy

---@param library table
---@param entries table
function Copy:patch(library, entries)
  for key, value in next, entries do
    table.insert(self.replaced, { library, key, rawget(library, key) })
    rawset(library, key, value)
  end
end

---@param id integer
---@param object any
function Copy:adopt(id, object)
  local kind = core.kind(object)
  if self.parcel.nodes[id].values[1] == "globals" then substitutes.globals = object end
  if kind == "series_handle" then table.insert(self.series, object) end
  if kind ~= type(object) and kind ~= "array" then sharing.pinned[object] = true end
  if kind == "database" then rawset(object, "device", object.context.name) end
end

--- It must be closed, since it changes Lua's libraries meanwhile.
---@param own rille.sweep.Parcel
---@param names string[]
---@return rille.sweep.Copy
function copy.open(own, names)
  local objects, root = unpack_nodes(own), own.nodes[1]
  local outer = { globals = substitutes.globals, undos = sharing.undos }
  local self = setmetatable({
    f = objects[root.links[2]],
    names = names,
    parcel = own,
    objects = objects,
    series = {},
    replaced = {},
    outer = outer,
  }, Copy)
  substitutes.globals = substitutes.new_globals()
  for id, object in pairs(objects) do
    self:adopt(id, object)
  end
  for library, entries in pairs(substitutes.in_libraries) do
    self:patch(library, entries)
  end
  for k = 3, #root.links, 2 do
    self:patch(libraries.tables[root.values[root.links[k] - 1]], objects[root.links[k + 1]])
  end
  self.undo = undo.start(own, objects)
  return self
end

--- It follows the arrays' restoring, as a solver takes its values from them.
function Copy:undo_effects()
  local undos = sharing.undos
  sharing.undos = self.outer.undos
  if undos == self.outer.undos then return end
  for _, own in pairs(undos or {}) do
    own()
  end
end

--- After an interrupt, the script's arrays and solvers must be as they were too.
function Copy:__close()
  for k = #self.replaced, 1, -1 do
    rawset(table.unpack(self.replaced[k], 1, 3))
  end
  substitutes.globals = self.outer.globals
  local restored = pcall(self.undo.restore_arrays, self.undo)
  self.undo:close()
  if restored then self:undo_effects() end
  for _, object in pairs(self.objects) do -- or they would keep arrays that the script frees
    if check.is_array(object) then getmetatable(object).__gc(object) end
  end
end

---@param list any[]
---@param results any
---@param given table<string, any>
local function add_results(list, results, given)
  if results == nil or core.kind(results) == "table" and next(results) == nil then return end
  local bytes = 0
  for name, value in pairs(items.is_named(results) and results or { value = results }) do
    if given[name] == nil then
      local kind, stored = cells.encode(cells.check_name(name), value)
      table.move({ name, kind, stored }, 1, 3, #list + 1, list)
      bytes = bytes + (type(stored) == "string" and #stored or 0)
    elseif given[name] ~= value then
      check.fail("the result '%s' has the name of a parameter", name)
    end
  end
  if bytes > cells.most_bytes then check.fail "the results have more than 512 MiB" end
end

--- The function gets a table of its own, which it may change and return.
---@param list any[] for the results
---@param values any[]
---@param seed integer
function Copy:attempt(list, values, seed)
  local given, own = {}, {}
  for k, name in ipairs(self.names) do
    given[name], own[name] = values[k], values[k]
  end
  for _, series in ipairs(self.series) do
    core.start_afresh(series)
  end
  math.randomseed(seed)
  local results, message = self.f(own, seed)
  if not results and type(message) == "string" then error(message, 0) end
  add_results(list, results, given)
end

--- It waits for the devices, so that a kernel's fault is laid to the point that launched it.
---@param values any[]
---@param seed integer
---@return rille.sweep.Outcome
function Copy:compute(values, seed)
  local outcome, start = { fault = false, cells = {} }, core.clock()
  sharing.undos = {}
  local reading <close> = inputs.begin()
  local ran, fault = pcall(self.attempt, self, outcome.cells, values, seed)
  local finished, late_fault = pcall(core.sync_all)
  if not (ran and finished) then
    local text = display.value(ran and late_fault or fault)
    if core.is_interrupted() or text:find "interrupted!$" then error(fault, 0) end -- stock Lua's
    outcome.fault, outcome.cells = utf8.len(text) and text or (text:gsub("[\128-\255]", "?")), {}
  end
  outcome.seconds, outcome.device, outcome.is_lost = core.clock() - start, core.device_in_use()
  outcome.inputs = reading:finish()
  if not outcome.is_lost then
    outcome.changed, outcome.is_carried = self.undo:restore()
    self:undo_effects()
  end
  return outcome
end

return copy
