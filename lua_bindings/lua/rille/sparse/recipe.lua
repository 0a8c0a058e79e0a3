-- A sparse solver's recipe (see sharing.lua). A multigrid may have been set up for earlier values
-- than the present ones, so it has two systems. In each, a part is a list of one, and is sealed by
-- itself.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local sharing = require "rille.sharing"

local recipe = {}

---@class rille.sparse.Recipe
---@field maker "solver"
---@field settings table the options that it was made with, less the parts of the system
---@field pattern table
---@field present table<string, any[]> the system as it is now
---@field aggregated? table<string, any[]> as it was when the multigrid was last set up

--- The options that an update may replace.
local parts = { "P", "weights", "wells" }

--- An update leaves the parts that it does not name as they were.
---@param old table<string, any[]>
---@param values any a matrix's handle, an array or nil
---@param given table options as the engine takes them
---@return table<string, any[]>
local function updated(old, values, given)
  local new = options.merge(old, { values = values and { values } })
  for _, name in ipairs(parts) do
    if given[name] ~= nil then new[name] = given[name] and { given[name] } or nil end
  end
  return new
end

--- Makes a solver, and notes how.
---@param matrix userdata
---@param given table
---@return userdata
function recipe.new_solver(matrix, given)
  local handle, settings = core.solver(matrix, given), options.merge(given)
  local values <close>, start, column, columns = core.sparse_parts(matrix)
  local is_widened = (given.precision or "float") ~= "float"
  local pattern = {
    start = start,
    column = column,
    columns = columns,
    shape = values.shape,
    dtype = is_widened and "float64" or values.dtype,
  }
  for _, name in ipairs(parts) do
    settings[name] = nil
  end
  settings.quiet = nil
  settings.pressure = core.solver_facts(handle).pressure -- which later values must not change
  return sharing.note_recipe(handle, {
    maker = "solver",
    settings = settings,
    pattern = pattern,
    present = updated({}, matrix, given),
  })
end

--- Updates a solver, and notes that.
---@param handle userdata
---@param values any
---@param given table
function recipe.update(handle, values, given)
  local setups = core.solver_facts(handle).setups
  core.update_solver(handle, values, given)
  local old = sharing.recipes[handle]
  local new = options.merge(old, { present = updated(old.present, values, given) })
  local keeps_setup = setups > 0 and setups == core.solver_facts(handle).setups
  new.aggregated = keeps_setup and (old.aggregated or old.present) or nil
  sharing.note_recipe(handle, new)
end

--- For a solver whose earlier values have been overwritten or freed, as a Newton iteration's are.
--- Its multigrid is set up for the present ones, so that a worker can make the same.
---@param handle userdata
function recipe.forget_past(handle) recipe.update(handle, nil, { aggregate = true }) end

--- The values and the options of an update that leads to this system.
---@param system table<string, any[]>
---@return any, table
local function update_to(system)
  local given = { wells = false }
  for _, name in ipairs(parts) do
    given[name] = system[name] and system[name][1] or given[name]
  end
  return system.values[1], given
end

--- Gives a solver back the system of a recipe. If it had no weights, it must have none.
---@param handle userdata
---@param own rille.sparse.Recipe
function recipe.restore(handle, own)
  local now, basis = sharing.recipes[handle], own.aggregated or own.present
  if (now.aggregated or now.present) ~= basis and core.solver_facts(handle).setups > 0 then
    local values, given = update_to(basis)
    core.update_solver(handle, values, options.merge(given, { aggregate = true }))
  end
  core.update_solver(handle, update_to(own.present))
  sharing.note_recipe(handle, own)
end

--- The first matrix decided the solver's precision, so later values are given its type.
---@param own rille.sparse.Recipe
---@return userdata
function recipe.make(own)
  local pattern, values, given = own.pattern, update_to(own.aggregated or own.present)
  if not check.is_array(values) then values = core.sparse_parts(values) end
  if values.dtype ~= pattern.dtype then values = core.copy(values, pattern.dtype) end
  local matrix <close> = core.sparse(
    pattern.start,
    pattern.column,
    core.reshape(values, pattern.shape),
    pattern.columns,
    0
  )
  local handle = core.solver(matrix, options.merge(own.settings, given))
  if own.aggregated then core.update_solver(handle, update_to(own.present)) end
  return sharing.note_recipe(handle, own)
end

return recipe
