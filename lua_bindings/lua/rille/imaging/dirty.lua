-- Dirty images by the exact sum.
local check = require "rille.check"
local core = require "rille.core"
local image = require "rille.imaging.image"
local options = require "rille.options"
local request = require "rille.imaging.request"
local units = require "rille.units"

local schema = { region = "table", method = { "direct" }, weighting = { "natural" } }

--- Sets the first pixel (from 0), the step and the count along each axis.
---@param opts table
local function read_region(opts)
  local region = opts.region or { {}, {} }
  if #region ~= 2 or type(region[1]) ~= "table" or type(region[2]) ~= "table" then
    check.fail "region is two ranges, as in {{1, 64}, {100, 163}}"
  end
  opts.first, opts.step, opts.count = {}, {}, {}
  for axis, range in ipairs(region) do
    local size = opts.size[axis]
    local count = #core.broadcast(core.full({}, "bool", "cpu"), size)[{ range }]
    if count == 0 or (range[3] or 1) < 0 then
      check.fail "a region's ranges must rise, and not be empty"
    end
    opts.first[axis], opts.step[axis], opts.count[axis] =
      (range[1] or 1) - 1, count > 1 and range[3] or 1, count
    if opts.first[axis] < 0 then opts.first[axis] = opts.first[axis] + size + 1 end
  end
end

--- The naturally weighted dirty image in float64, with the w term. It costs pixels times samples.
---@param vis rille.Visibilities
---@param given rille.DirtyOptions
---@return rille.imaging.Image, rille.ImagingInfo
return function(vis, given)
  local opts = request.read(vis, given, schema)
  options.require(opts, "pixel")
  opts.pixel = request.pair(opts.pixel, "pixel", units.angle)
  read_region(opts)
  local data, samples, weight, outside = core.dirty_direct(vis, opts)
  local cure = "use a smaller pixel"
  if samples == 0 then request.fail_empty(vis, opts, outside, cure) end
  request.warn_outside(outside, samples, cure)
  local fields = options.merge(request.band(vis, opts), request.pointing(vis), image.span(vis.time))
  fields.data, fields.weighting, fields.pixel, fields.origin = data, "natural", {}, {}
  for axis = 1, 2 do
    fields.pixel[axis] = opts.pixel[axis] * opts.step[axis]
    fields.origin[axis] = (opts.size[axis] // 2 - opts.first[axis]) / opts.step[axis] + 1
  end
  return image.new(fields, samples, weight, outside)
end
