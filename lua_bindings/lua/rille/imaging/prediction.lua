-- Visibilities from a model image.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local places = require "rille.radio.places"
local request = require "rille.imaging.request"
local runs = require "rille.runs"
local slices = require "rille.imaging.slices"
local visibilities = require "rille.radio.visibilities"

local op = core.operations
local prediction = {}

--- What each Stokes parameter adds to the products of linear and circular feeds.
local responses = {
  I = visibilities.sees_intensity,
  Q = { Q = 1, XX = 1, YY = -1, RL = 1, LR = 1 },
  U = { U = 1, XY = 1, YX = 1, RL = core.i, LR = -core.i },
  V = { V = 1, XY = core.i, YX = -core.i, RR = 1, LL = -1 },
}

---@param model rille.imaging.Image
---@param vis rille.Visibilities
---@param pixel? number[]
local function check_placing(model, vis, pixel)
  local shape = model.data.shape
  if model.beam then check.fail "this image is in Jy per beam; predict from CLEAN's model" end
  for axis = 1, 2 do
    if model.origin[axis] ~= shape[#shape - 2 + axis] // 2 + 1 then
      check.fail "the model's phase centre must be its middle pixel, which that of a region is not"
    end
    if pixel and math.abs(pixel[axis] / model.pixel[axis] - 1) > 1e-12 then
      check.fail "the model has another size of pixel"
    end
  end
  if not (model.centre and vis.centre) then return end
  local l, m, n = places.cosines(vis.centre, model.centre.ra, model.centre.dec)
  if n < 0 or math.abs(l) > 0.01 * model.pixel[2] or math.abs(m) > 0.01 * model.pixel[1] then
    check.fail "the model and the visibilities have different phase centres"
  end
end

--- Its pixels and its product.
---@param model any an image or an array
---@param vis rille.Visibilities
---@param opts table
---@return rille.Array, string
function prediction.read_model(model, vis, opts)
  local is_image, context = core.kind(model) == "image", vis.data.context
  if is_image then check_placing(model, vis, opts.pixel) end
  local pixels = is_image and model.data or check.array(model, "the model", context)
  if pixels.ndim < 2 then check.fail "the model must be an image, or an array [y, x]" end
  local ny, nx = table.unpack(pixels.shape, pixels.ndim - 1)
  if not is_image and pixels.size == ny * nx then pixels = core.reshape(pixels, { ny, nx }) end
  local only = #vis.products == 1 and vis.products[1]
  return pixels, (is_image and model.product or opts.product or only or "I"):upper()
end

---@param vis rille.Visibilities
---@param values rille.Array [row, channel]
---@param product string
---@return rille.Visibilities
function prediction.as_visibilities(vis, values, product)
  local response, factors, is_seen = responses[product] or { [product] = 1 }, {}, false
  for k, name in ipairs(vis.products) do
    factors[k], is_seen = response[name] or 0, is_seen or response[name] ~= nil
  end
  if not is_seen then
    check.fail("a model of %s adds nothing to %s", product, table.concat(vis.products, ", "))
  end
  local data = core.reshape(values, { #values, values.shape[2], 1 })
  return vis:with { data = data * core.from_table(factors, values.dtype, values.context) }
end

--- Each image of a cube serves its own time or channel.
---@param model rille.imaging.Image
---@param vis rille.Visibilities
---@param degrid fun(part: rille.Visibilities, pixels: rille.Array): rille.Array
---@return rille.Array
local function from_cube(model, vis, degrid)
  local times, per_channel =
    check.is_array(model.time) and model.time or nil, check.is_array(model.frequency)
  for name, own in pairs {
    time = times and runs.distinct(vis.time),
    frequency = per_channel and vis.frequency or nil,
  } do
    if #own ~= #model[name] or not op.eq(own, model[name]):all() then
      check.fail("the cube's %s axis is not that of the visibilities", name)
    end
  end
  local ny, nx = table.unpack(model.data.shape, model.data.ndim - 1)
  local stack, done = core.reshape(model.data, { -1, ny, nx }), 0
  local values
  slices.each(vis, times, per_channel, function(part, index)
    done = done + 1
    local own = degrid(part, stack[done])
    values = values or core.full({ #vis.data, #vis.frequency }, own.dtype, own.context)
    values[index] = own
  end)
  return values
end

---@param model rille.imaging.Image|rille.ArrayLike
---@param vis rille.Visibilities
---@param given? table
---@return rille.Visibilities
function prediction.predict(model, vis, given)
  check.object(vis, "the second argument", "visibilities", "visibilities")
  local opts = options.read(given, request.schemas.ImagingPredictOptions)
  local is_image = core.kind(model) == "image"
  if not is_image then options.require(opts, "pixel") end
  opts.pixel = opts.pixel and request.pixel(opts.pixel) or model.pixel
  local pixels, product = prediction.read_model(model, vis, opts)
  local own = request.for_engine(opts, "ModelImageOptions")
  local function degrid(part, plane) return core.predict_image(part, own, plane) end
  local is_cube = is_image and pixels.ndim > 2
  local values = is_cube and from_cube(model --[[@as rille.imaging.Image]], vis, degrid)
    or degrid(vis, pixels)
  return prediction.as_visibilities(vis, values, product)
end

return prediction
