-- What the imagers share: reading a request, and explaining what became of its samples.
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local options = require "rille.options"
local units = require "rille.units"
local visibilities = require "rille.radio.visibilities"

local request = {}

local schemas, engine_schemas = contract.schemas "imaging"
request.schemas = schemas

--- {y, x} from one value or two.
---@param given any
---@param what string
---@param parse fun(value: any, what: string): number
---@return number[]
function request.pair(given, what, parse)
  if type(given) ~= "table" then given = { given, given } end
  if #given ~= 2 then check.fail("%s is one value, or two as {y, x}", what) end
  return { parse(given[1], what), parse(given[2], what) }
end

---@param given any
---@return number[] radians
function request.pixel(given)
  return request.pair(given, "pixel", function(value, what)
    local angle = check.positive(units.angle(value, what), what)
    if angle <= 2 then return angle end -- direction cosines run from -1 to 1
    return check.fail('pixel is %g radians, wider than the sky; give a unit, as "2arcsec"', angle)
  end)
end

--- The checked options of a group in options.def, with pairs written out and angles in radians. For
--- `per` it sets `per_time` and `per_channel`.
---@param vis any
---@param given any
---@param group string
---@return table<string, any>
function request.read(vis, given, group)
  visibilities.check(vis)
  local opts = options.read(given, schemas[group])
  options.require(opts, "size")
  opts.size = request.pair(
    opts.size,
    "size",
    function(value, what) return check.integer(value, what, 1) end
  )
  opts.pixel = opts.pixel and request.pixel(opts.pixel)
  opts.taper = opts.taper and units.angle(opts.taper, "taper")
  for _, axis in pairs(type(opts.per) == "table" and opts.per or { opts.per }) do
    opts["per_" .. options.choice(axis, "axis in per", { "time", "channel" })] = true
  end
  return opts
end

--- Those of the options that the engine takes in a group, with the product as its code.
---@param opts table
---@param group string
---@param vis? rille.Visibilities if the group has a product
---@return table
function request.for_engine(opts, group, vis)
  local own = contract.for_engine(opts, engine_schemas[group], "cpu")
  own.product = own.product and vis and select(2, core.product(vis, opts))
  return own
end

--- What an image knows of the product and the band that it was made from.
---@param vis rille.Visibilities
---@param opts table
---@return table
function request.band(vis, opts)
  local product, code = core.product(vis, opts)
  -- So few values are not worth compiling a GPU's kernels for.
  local frequency = core.to(vis.frequency, "cpu")
  local lowest, highest = frequency:min(), frequency:max()
  local widths = vis.channel_width and core.to(vis.channel_width, "cpu")
    or #frequency > 1 and frequency:sort():diff()
  local width = widths and core.operations.abs(widths):median() or nil
  return {
    product = product,
    stokes_code = code,
    frequency = (lowest + highest) / 2,
    channel_width = width,
    lowest_frequency = lowest,
    bandwidth = highest - lowest + (width or 0),
  }
end

--- What it knows of where the array looked, and of what its numbers mean.
---@param vis rille.Visibilities
---@return table
function request.pointing(vis)
  local fields = {}
  for name in ("centre site object telescope spectral_frame rest_frequency unit"):gmatch "%S+" do
    fields[name] = vis[name]
  end
  return fields
end

---@param outside number
---@param used number
---@param cure string
function request.warn_outside(outside, used, cure)
  if outside == 0 then return end
  warn(
    ("%d of %d samples do not fit the image and were left out; %s"):format(
      outside,
      outside + used,
      cure
    )
  )
end

return request
