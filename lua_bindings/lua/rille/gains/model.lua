-- Models, from the forms in which users give them.
local check = require "rille.check"
local core = require "rille.core"
local sky = require "rille.radio.sky"
local visibilities = require "rille.radio.visibilities"

local model = {}

---@class rille.gains.Model
---@field directions rille.Direction[]
---@field array? rille.Array [direction, row, channel, product]; or else
---@field sources? rille.Source[][] of each direction

--- An unpolarised point at the phase centre. It takes no memory.
---@param flux number
---@param vis rille.Visibilities
---@return rille.Array
local function point(flux, vis)
  local response = {}
  for k, name in ipairs(vis.products) do
    response[k] = (visibilities.sees_intensity[name] or 0) * check.finite(flux, "the model's flux")
  end
  local sample = core.from_table(response, "complex64", vis.data.context)
  return core.broadcast(sample, { 1, table.unpack(vis.data.shape) })
end

---@param given any
---@param vis rille.Visibilities
---@return rille.Array
local function array_of(given, vis)
  if type(given) == "number" then return point(given, vis) end
  if core.kind(given) == "visibilities" then
    if table.concat(given.products, " ") ~= table.concat(vis.products, " ") then
      check.fail(
        "the model has the products %s, but the data have %s",
        table.concat(given.products, " "),
        table.concat(vis.products, " ")
      )
    end
    given = given.data
  end
  if not check.is_array(given) then
    check.fail_type(
      "the model",
      "a sky, an array, visibilities, a list of these two, or a flux",
      given
    )
  end
  local shape, wanted = given.shape, table.concat(vis.data.shape, "x")
  if #shape == 3 then table.insert(shape, 1, 1) end
  if table.concat(shape, "x", 2) ~= wanted then
    check.fail(
      "the model has shape %s, but the data are %s; it must have that, after any axis of directions",
      table.concat(given.shape, "x"),
      wanted
    )
  end
  local dtype = core.promote(given.dtype, "complex64")
  return core.reshape(dtype == given.dtype and given or core.copy(given, dtype), shape)
end

--- Directions for a model that names none.
---@param count integer
---@param vis rille.Visibilities
---@param names? any
---@return rille.Direction[]
function model.directions(count, vis, names)
  if names and (type(names) ~= "table" or #names ~= count) then
    check.fail("without a sky, directions is a list of %d names", count)
  end
  local directions, centre = {}, vis.centre or {}
  for k = 1, count do
    local name = names and names[k] or count == 1 and "pointing" or "direction" .. k
    if type(name) ~= "string" then check.fail_type("a direction's name", "a string", name) end
    directions[k] = {
      name = "[" .. name .. "]",
      patches = names and { name },
      ra = centre.ra,
      dec = centre.dec,
    }
  end
  return directions
end

---@param given any
---@param vis rille.Visibilities
---@param directions? any the option of that name
---@return rille.gains.Model
function model.read(given, vis, directions)
  if core.kind(given) == "sky" then
    local found, sources = sky.directions(given, directions)
    return { directions = found, sources = sources }
  end
  local arrays = {}
  for k, part in ipairs(core.kind(given) == "table" and given[1] and given or { given or false }) do
    arrays[k] = array_of(part or nil, vis)
  end
  local array = #arrays == 1 and arrays[1] or core.concatenate(arrays, 1)
  return { directions = model.directions(#array, vis, directions), array = array }
end

--- One direction's [row, channel, product], on the device of the visibilities.
---@param self rille.gains.Model
---@param direction integer
---@param vis rille.Visibilities
---@param smearing? boolean
---@return rille.Array
function model.visibilities(self, direction, vis, smearing)
  if self.array then return core.to(self.array[direction], vis.data.context) end
  local prediction = sky.prediction({ self.sources[direction] }, vis, smearing)
  return core.predict_sky(prediction, vis, vis.data.dtype)[1]
end

return model
