-- What the imagers share: reading a request, and explaining what became of its samples.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local units = require "rille.units"
local visibilities = require "rille.radio.visibilities"

local request = {}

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

--- Sets `per_time` and `per_channel`.
---@param opts table
function request.read_per(opts)
  for _, axis in pairs(type(opts.per) == "table" and opts.per or { opts.per }) do
    opts["per_" .. options.choice(axis, "axis in per", { "time", "channel" })] = true
  end
end

--- The checked options, with `size` as a pair.
---@param vis any
---@param given any
---@param schema rille.Schema beyond those that every imager has
---@return table<string, any>
function request.read(vis, given, schema)
  visibilities.check(vis)
  local common = { size = "integer|table", pixel = "number|string|table" }
  local opts = options.read(given, options.merge(visibilities.sample_schema, common, schema))
  options.require(opts, "size")
  opts.size = request.pair(
    opts.size,
    "size",
    function(value, what) return check.integer(value, what, 1) end
  )
  return opts
end

--- What an image knows of the product and the band that it was made from.
---@param vis rille.Visibilities
---@param opts table
---@return table
function request.band(vis, opts)
  local product, code = core.product(vis, opts)
  local lowest, highest = vis.frequency:min(), vis.frequency:max()
  local widths = vis.channel_width or #vis.frequency > 1 and vis.frequency:sort():diff()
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

--- Fails with the reason why an image has no samples.
---@param vis rille.Visibilities
---@param opts table
---@param outside number
---@param cure string for samples that do not fit
function request.fail_empty(vis, opts, outside, cure)
  if outside > 0 then check.fail("none of the %d samples fits the image; %s", outside, cure) end
  local function any_with(choice)
    local _, weights = core.samples(vis, options.merge({ product = opts.product }, choice))
    return weights:any()
  end
  if any_with { autocorrelations = opts.autocorrelations } then
    check.fail "no sample lies between min_uv and max_uv, which are in wavelengths"
  end
  if any_with { autocorrelations = true } then
    check.fail "the only usable samples are autocorrelations"
  end
  check.fail "no sample is usable: each is flagged, has no weight, or is not finite"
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
