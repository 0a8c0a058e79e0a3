-- Making the engine's objects again on a worker's own device, each from its recipe (see
-- sharing.lua).
local core = require "rille.core"
local options = require "rille.options"
local sharing = require "rille.sharing"

local makers = {}

--- A gain solver and a snapshot imager take from the data only their shape and type.
---@param recipe table
---@return table
local function blank_visibilities(recipe)
  local blank = core.full({}, recipe.dtype, recipe.context, 0)
  return options.merge(recipe.labels, { data = core.broadcast(blank, recipe.shape) })
end

--- By a recipe's `maker`. The first result is the handle.
---@type table<string, fun(recipe: table): userdata, any>
local by_name = {}

--- The second step keeps the values' own storage, which a point may write to.
function by_name.sparse(recipe)
  local pattern <close> = core.sparse(recipe.start, recipe.column, recipe.values, recipe.columns, 0)
  return core.sparse_with(pattern, recipe.values)
end

function by_name.wells(recipe) return core.wells(recipe.groups, recipe.base, recipe.context) end

function by_name.solver(recipe) return require("rille.sparse.recipe").make(recipe) end

function by_name.series(recipe)
  return core.series(recipe.grid, recipe.lists, nil, recipe.opts, recipe.context)
end

function by_name.imager(recipe) return (core.imager(recipe.vis, recipe.opts)) end

function by_name.snapshot_imager(recipe)
  return core.snapshot_imager(blank_visibilities(recipe), recipe.opts, recipe.context)
end

function by_name.gains_solver(recipe)
  return core.gains_solver(blank_visibilities(recipe), recipe.opts, recipe.context)
end

---@param recipe table
---@return userdata
function makers.make(recipe) return sharing.note_recipe(by_name[recipe.maker](recipe), recipe) end

--- Nil unless it is a live handle that can be made again. A matrix can always say what it holds.
---@param value userdata
---@return table?
function makers.recipe_of(value)
  local is_matrix = core.kind(value) == "sparse_handle"
  if not (is_matrix or sharing.recipes[value]) or core.is_released(value) then return nil end
  if not is_matrix then
    local past = sharing.recipes[value].aggregated
    if past and sharing.is_spoilt(past) then require("rille.sparse.recipe").forget_past(value) end
    return sharing.recipes[value]
  end
  local values, start, column, columns = core.sparse_parts(value)
  return { maker = "sparse", values = values, start = start, column = column, columns = columns }
end

return makers
