-- Dirty images and PSFs in one call: by w-gridding or by the exact sum, alone or as cubes.
local check = require "rille.check"
local core = require "rille.core"
local gridding = require "rille.imaging.gridding"
local image = require "rille.imaging.image"
local imager = require "rille.imaging.imager"
local options = require "rille.options"
local request = require "rille.imaging.request"
local runs = require "rille.runs"
local shaping = require "rille.shaping"
local slices = require "rille.imaging.slices"
local weights = require "rille.imaging.weights"

local dirty = {}

local schema = { region = "table", method = { "grid", "direct" }, per = "string|table" }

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

---@param vis rille.Visibilities
---@param samples rille.imaging.Samples
---@param values rille.Array|number
---@param opts table
---@return rille.Array
local function by_sum(vis, samples, values, opts)
  local shape = { #vis.data, #vis.frequency, 1 }
  local one =
    options.merge(vis, { products = { "I" }, weight = core.reshape(samples.weights, shape) })
  one.data, one.flag = core.reshape(0 * samples.values + values, shape), nil
  return (core.dirty_direct(one, options.merge(opts, { product = "I" })))
end

---@param vis rille.Visibilities
---@param samples rille.imaging.Samples
---@param values rille.Array|number
---@param opts table
---@return rille.Array
local function by_gridding(vis, samples, values, opts)
  local gridder <close> = gridding.plan(vis, core.operations.gt(samples.weights, 0), opts)
  local pixels = imager.grid(gridder, samples, values, opts)
  return opts.region and core.copy(pixels[opts.region]) or pixels
end

--- The pixels, which are NaN if there is no sample, and the tally.
---@param vis rille.Visibilities
---@param opts table
---@param value? number in place of the data
---@return rille.Array, number[]
local function make_one(vis, opts, value)
  local samples, make =
    weights.samples(vis, opts), opts.method == "direct" and by_sum or by_gridding
  local pixels = samples.count > 0 and make(vis, samples, value or samples.values, opts)
    or core.full(
      opts.count,
      opts.method == "direct" and "float64" or opts.dtype,
      vis.data.context,
      0 / 0
    )
  return pixels, { samples.count, samples.weight, samples.outside }
end

---@param vis rille.Visibilities
---@param opts table
---@param value? number
---@param fields table
---@return rille.Array[] tallies
local function make_cube(vis, opts, value, fields)
  local images, tallies, times = {}, {}, opts.per_time and runs.distinct(vis.time) or nil
  local shape = slices.each(vis, times, opts.per_channel, function(part)
    images[#images + 1], tallies[#tallies + 1] = make_one(part, opts, value)
  end)
  local all = core.from_table(tallies, "float64", vis.data.context)
  for column = 1, 3 do
    tallies[column] = core.reshape(core.copy(all[{ {}, column }]), shape)
  end
  fields.data = core.reshape(shaping.stack(images), table.move(opts.count, 1, 2, #shape + 1, shape))
  fields.time = times or fields.time
  if opts.per_channel then
    fields.frequency, fields.bandwidth = vis.frequency[{}], fields.channel_width
  end
  return tallies
end

---@param vis rille.Visibilities
---@param given table
---@param value? number
---@return rille.imaging.Image, rille.ImagingInfo
local function make(vis, given, value)
  local opts = imager.read(vis, given, schema)
  if vis.data.size == 0 then check.fail "the visibilities have no rows or no channels" end
  request.read_per(opts)
  read_region(opts)
  local fields = imager.fields(vis, opts)
  local tally
  if opts.per_time or opts.per_channel then
    tally = make_cube(vis, opts, value, fields)
    imager.report(vis, opts, tally[1]:sum(), tally[3]:sum())
  else
    fields.data, tally = make_one(vis, opts, value)
    imager.report(vis, opts, tally[1], tally[3])
  end
  for axis = 1, 2 do
    fields.pixel[axis] = opts.pixel[axis] * opts.step[axis]
    fields.origin[axis] = (opts.size[axis] // 2 - opts.first[axis]) / opts.step[axis] + 1
  end
  return image.new(fields, tally[1], tally[2], tally[3])
end

function dirty.dirty(vis, given) return make(vis, given) end

function dirty.psf(vis, given) return make(vis, given, 1.0) end

return dirty
