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
---@field is_point? boolean it was given as a flux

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

--- The labels of data that each array of a model's labels was found to match. Comparing waits for
--- the device, which a solver that is called again must not do.
local matched = setmetatable({}, { __mode = "kv" })

--- The data's number for each antenna of a model, by name. Nothing if those are its own numbers, or
--- if no name is in common.
---@param given rille.Visibilities
---@param vis rille.Visibilities
---@return integer[]?
local function antenna_numbers(given, vis)
  local place_of, numbers, any_known, any_moved = {}, {}, false, false
  for k, antenna in ipairs(vis.antennas) do
    place_of[antenna.name] = k
  end
  for k, antenna in ipairs(given.antennas) do
    local is_in_place = vis.antennas[k] and vis.antennas[k].name == antenna.name
    numbers[k] = is_in_place and k or place_of[antenna.name] or 0
    any_known, any_moved = any_known or numbers[k] > 0, any_moved or not is_in_place
  end
  return any_known and any_moved and numbers or nil
end

--- Refuses a model whose rows or channels are not those of the data, which have the same shape.
--- Times and frequencies may differ by the rounding of a UVFITS file.
---@param given rille.Visibilities
---@param vis rille.Visibilities
local function check_labels(given, vis)
  local op, renumbering = core.operations, antenna_numbers(given, vis)
  for _, name in ipairs { "antenna1", "antenna2", "time", "frequency" } do
    local own, wanted = given[name], vis[name]
    local numbers = name:find "^antenna" and renumbering
    if (numbers or own ~= wanted) and matched[own] ~= wanted then
      local values = core.to(own, wanted.context)
      if numbers then values = core.from_table(numbers, "int32", wanted.context)[values] end
      local slack = name == "time" and 0.01 or name == "frequency" and 1e-7 * wanted or 0
      local wrong = op.logical_not(op.le(op.abs(values - wanted), slack)):nonzero()
      if #wrong > 0 then
        local part = name == "frequency" and "channel" or "row"
        check.fail(
          "%s %d of the model has another %s than that of the data; give the model the same %ss in "
            .. "the same order, or pass its array `data` if it does fit",
          part,
          wrong[1],
          name,
          part
        )
      end
      matched[own] = wanted
    end
  end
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
    if check.shape_text(given.data.shape) == check.shape_text(vis.data.shape) then
      check_labels(given, vis)
    end
    given = given.flag and core.operations.where(given.flag, 0 / 0, given.data) or given.data
  end
  if not check.is_array(given) then
    check.fail_type(
      "the model",
      "a sky, an array, visibilities, a list of these two, or a flux",
      given
    )
  end
  local shape, wanted = given.shape, check.shape_text(vis.data.shape)
  if #shape == 3 then table.insert(shape, 1, 1) end
  if table.concat(shape, "x", 2) ~= wanted then
    check.fail(
      "the model has shape %s, but the data are %s; only directions may come before that",
      check.shape_text(given.shape),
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
    check.string(name, "a direction's name")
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
  local named = model.directions(#array, vis, directions)
  return { directions = named, array = array, is_point = type(given) == "number" }
end

local is_cross_hand = { XY = true, YX = true, RL = true, LR = true }

--- The positions of the cross-hands among the products.
---@param vis rille.Visibilities
---@return integer[]
function model.cross_hands(vis)
  local found = {}
  for k, name in ipairs(vis.products) do
    if is_cross_hand[name] then found[#found + 1] = k end
  end
  return found
end

--- Whether the model is known to be 0 in the cross-hands. For an array that takes a pass over it,
--- so it is found only on request, and as an array of one element, for which nothing need wait.
---@param self rille.gains.Model
---@param vis rille.Visibilities
---@param reads_array boolean
---@return boolean|rille.Array
function model.lacks_cross_hands(self, vis, reads_array)
  local hands, op = model.cross_hands(vis), core.operations
  if #hands == 0 or self.is_point then return true end
  if self.array then
    local lacks = reads_array ---@type any
    for _, hand in ipairs(reads_array and hands or {}) do
      local values = self.array[{ {}, {}, {}, hand }]
      local is_set = op.ne(values, 0) & op.isfinite(values)
      lacks = ~is_set:any { axis = { 1, 2, 3 }, keepdims = true } & lacks
    end
    return lacks
  end
  local other = vis.products[1]:find "^[RL]" and "Q" or "V"
  for _, group in ipairs(self.sources) do
    for k = 1, #group do
      local source = group[k]
      local a, b, c = source.U or 0, source[other] or 0, source.polarised_fraction or 0
      if a ~= 0 or b ~= 0 or c ~= 0 then return false end
    end
  end
  return true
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
