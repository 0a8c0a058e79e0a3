-- Dirty images and PSFs in one call: by w-gridding or by the exact sum, alone or as cubes.
local check = require "rille.check"
local core = require "rille.core"
local image = require "rille.imaging.image"
local imager = require "rille.imaging.imager"
local request = require "rille.imaging.request"
local runs = require "rille.runs"
local shaping = require "rille.shaping"
local slices = require "rille.imaging.slices"

local dirty = {}

--- The first pixel (from 0), the step and the count along each axis.
---@param opts table
---@return integer[][]
local function read_region(opts)
  local region = opts.region or { {}, {} }
  if #region ~= 2 or type(region[1]) ~= "table" or type(region[2]) ~= "table" then
    check.fail "region is two ranges, as in {{1, 64}, {100, 163}}"
  end
  local ranges = {}
  for axis, range in ipairs(region) do
    local size = opts.size[axis]
    local count = #core.broadcast(core.full({}, "bool", "cpu"), size)[{ range }]
    if count == 0 or (range[3] or 1) < 0 then
      check.fail "a region's ranges must rise, and not be empty"
    end
    local first = range[1] or 1
    ranges[axis] = { first > 0 and first - 1 or first + size, count > 1 and range[3] or 1, count }
  end
  return ranges
end

---@param vis rille.Visibilities
---@param opts table
---@param make_plane fun(part: rille.Visibilities): rille.Array, number[]
---@param fields table
---@return rille.Array[] tallies
local function make_cube(vis, opts, make_plane, fields)
  local images, tallies, times = {}, {}, opts.per_time and runs.distinct(vis.time) or nil
  local shape = slices.each(vis, times, opts.per_channel, function(part)
    images[#images + 1], tallies[#tallies + 1] = make_plane(part)
  end)
  local all = core.from_table(tallies, "float64", vis.data.context)
  for column = 1, 3 do
    tallies[column] = core.reshape(core.copy(all[{ {}, column }]), shape)
  end
  table.move(images[1].shape, 1, 2, #shape + 1, shape)
  fields.data = core.reshape(shaping.stack(images), shape)
  fields.time = times or fields.time
  if opts.per_channel then
    fields.frequency, fields.bandwidth = vis.frequency[{}], fields.channel_width
  end
  return tallies
end

---@param vis rille.Visibilities
---@param given table
---@param is_psf boolean
---@return rille.imaging.Image, rille.ImagingInfo
local function make(vis, given, is_psf)
  local opts = imager.read(vis, given, "DirtyOptions")
  if vis.data.size == 0 then check.fail "the visibilities have no rows or no channels" end
  opts.region = read_region(opts)
  local fields, own = imager.fields(vis, opts), request.for_engine(opts, "SingleImageOptions", vis)
  local function make_plane(part)
    local pixels, samples, weight, outside = core.image_plane(part, own, is_psf)
    return pixels, { samples, weight, outside }
  end
  local tally
  if opts.per_time or opts.per_channel then
    tally = make_cube(vis, opts, make_plane, fields)
    imager.report(vis, opts, tally[1]:sum(), tally[3]:sum())
  else
    fields.data, tally = make_plane(vis)
    imager.report(vis, opts, tally[1], tally[3])
  end
  for axis = 1, 2 do
    local first, step = table.unpack(opts.region[axis])
    fields.pixel[axis] = opts.pixel[axis] * step
    fields.origin[axis] = (opts.size[axis] // 2 - first) / step + 1
  end
  return image.new(fields, tally[1], tally[2], tally[3])
end

function dirty.dirty(vis, given) return make(vis, given, false) end

function dirty.psf(vis, given) return make(vis, given, true) end

return dirty
