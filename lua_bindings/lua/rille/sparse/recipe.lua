-- A sparse solver's recipe (see sharing.lua). CPR's aggregates come from earlier values than the
-- present ones, so it has two systems. In each, a part is a list of one, and is sealed by itself.
local core = require "rille.core"
local options = require "rille.options"
local sharing = require "rille.sharing"

local recipe = {}

---@class rille.sparse.Recipe
---@field maker "solver"
---@field settings table the arguments of core.solver after the first, packed
---@field pattern table
---@field present table<string, any[]> the system as it is now
---@field aggregated? table<string, any[]> as it was when CPR chose its aggregates

--- An update leaves the parts that it does not name as they were.
---@param old table<string, any[]>
---@param system table as the engine takes it
---@return table<string, any[]>
local function updated(old, system)
  local new = options.merge(old)
  if system.matrix or system.values then new.values = { system.matrix or system.values } end
  for _, name in ipairs { "P", "weights", "wells" } do
    if system[name] ~= nil then new[name] = system[name] and { system[name] } or nil end
  end
  return new
end

--- Makes a solver, and notes how.
---@param system table
---@param ... any
---@return userdata
function recipe.new_solver(system, ...)
  local handle = core.solver(system, ...)
  local values <close>, start, column, columns = core.sparse_parts(system.matrix)
  local pattern = {
    start = start,
    column = column,
    columns = columns,
    shape = values.shape,
    dtype = values.dtype,
  }
  return sharing.note_recipe(handle, {
    maker = "solver",
    settings = table.pack(...),
    pattern = pattern,
    present = updated({}, system),
  })
end

--- Updates a solver, and notes that.
---@param handle userdata
---@param system table
function recipe.update(handle, system)
  core.update_solver(handle, system)
  local old = sharing.recipes[handle]
  local new = options.merge(old, { present = updated(old.present, system) })
  local keeps_aggregates = old.settings[2] == "cpr" and not system.aggregate
  new.aggregated = keeps_aggregates and (old.aggregated or old.present) or nil
  sharing.note_recipe(handle, new)
end

---@param parts table<string, any[]>
---@return table as the engine takes it
local function system_of(parts)
  local system = { wells = false }
  for name, part in pairs(parts) do
    system[core.kind(part[1]) == "sparse_handle" and name == "values" and "matrix" or name] =
      part[1]
  end
  return system
end

--- Gives a solver back the system of a recipe. Its aggregates and weights must be unchanged.
---@param handle userdata
---@param own rille.sparse.Recipe
function recipe.restore(handle, own)
  core.update_solver(handle, system_of(own.present))
  sharing.note_recipe(handle, own)
end

---@param own rille.sparse.Recipe
---@return userdata
function recipe.make(own)
  local first, pattern = system_of(own.aggregated or own.present), own.pattern
  local values = first.values
    and core.reshape(core.copy(first.values, pattern.dtype), pattern.shape)
  local made <close> = values
    and core.sparse(pattern.start, pattern.column, values, pattern.columns, 0)
  first.matrix, first.values = made or first.matrix, nil
  local handle = core.solver(first, table.unpack(own.settings, 1, own.settings.n))
  if own.aggregated then core.update_solver(handle, system_of(own.present)) end
  return sharing.note_recipe(handle, own)
end

return recipe
