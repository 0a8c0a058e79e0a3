-- The options that every use of the gridder has.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local sharing = require "rille.sharing"

local gridding = {}

gridding.schema = { epsilon = "number", dtype = options.real_dtypes, memory = "bytes" }

--- Fills in the defaults, which follow the data's precision.
---@param opts table
---@param vis rille.Visibilities
function gridding.complete(opts, vis)
  opts.dtype = opts.dtype or vis.data.dtype == "complex64" and "float32" or "float64"
  opts.epsilon = opts.epsilon or opts.dtype == "float32" and 1e-5 or 1e-10
end

---@param vis rille.Visibilities
---@param used? rille.Array
---@param ... table options; later ones win
---@return any gridder
---@return table plan
function gridding.plan(vis, used, ...)
  if not vis.uvw then check.fail "the visibilities have no uvw" end
  local given = options.merge(...)
  local gridder, plan = core.gridder(vis.uvw, vis.frequency, used, given)
  local opts = {
    dtype = given.dtype,
    epsilon = given.epsilon,
    memory = given.memory,
    size = given.size,
    pixel = given.pixel,
  }
  local recipe =
    { maker = "gridder", uvw = vis.uvw, frequency = vis.frequency, used = used, opts = opts }
  return sharing.note_recipe(gridder, recipe), plan
end

return gridding
