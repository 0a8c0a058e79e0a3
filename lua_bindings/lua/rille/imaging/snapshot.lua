-- Snapshot imaging: each sample goes to its nearest uv cell, and an FFT makes the image.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local image = require "rille.imaging.image"
local options = require "rille.options"
local public = require "rille.public"
local request = require "rille.imaging.request"
local sharing = require "rille.sharing"
local visibilities = require "rille.radio.visibilities"

local snapshot = {}

---@class rille.imaging.Imager: rille.SnapshotImager
---@field package engine userdata
---@field package opts table
---@field package longest number in metres: no longer baseline is used
---@field package shared table the fields that all its images have
---@field package first_rows any an index to the first row of each time
---@field package may_lose boolean whether any baseline misses the grid and the user is yet to hear
local Imager = {}

local cure = "use a larger cell or size"

--- What the images of `vis` have in common. For a cube over time, none of it waits for the device.
---@param self rille.imaging.Imager
---@param vis any
---@return table
local function describe(self, vis)
  core.snapshots(self.engine, visibilities.check(vis), 0, 0) -- no images, but every check
  local rows = self.first_rows
  local times = self.opts.per_time
    and {
      time = core.copy(vis.time[check.is_array(rows) and core.to(rows, vis.time.context) or rows]),
    }
  local fields = options.merge(self.shared, request.pointing(vis), times or image.span(vis.time))
  -- Views, so that the user may free the originals.
  fields.baselines = {
    uvw = vis.uvw[{}],
    time = vis.time[{}],
    flag = vis.flag and vis.flag[{}],
    longest = self.longest,
  }
  if self.opts.per_channel then
    fields.frequency, fields.bandwidth = vis.frequency[{}], fields.channel_width
  end
  return fields
end

--- The images from the `first` on, as many as fill leading axes of `shape`.
---@param self rille.imaging.Imager
---@param vis rille.Visibilities
---@param fields table
---@param first integer from 0
---@param shape integer[]
---@return rille.imaging.Image, rille.ImagingInfo
local function run(self, vis, fields, first, shape)
  local count = (shape[1] or 1) * (shape[2] or 1)
  local data, tallies, grid, weight_grid =
    core.snapshots(self.engine, vis, first, count, self.opts.grids)
  local full = table.move(self.opts.size, 1, 2, #shape + 1, { table.unpack(shape) })
  for name, stack in pairs { data = data, grid = grid, weight_grid = weight_grid } do
    fields[name] = core.reshape(stack, full)
    core.release(stack) -- so that freeing the image's array frees its memory
  end
  local tally = #shape == 0 and core.totable(tallies[1]) or {}
  for column = #tally + 1, 3 do
    tally[column] = core.reshape(tallies[{ {}, column }], shape)
  end
  if tally[1] == 0 then core.explain_no_samples(vis, self.opts, tally[3], cure) end
  if self.may_lose then
    local totals = core.totable(tallies:sum { axis = 1 })
    request.warn_outside(totals[3], totals[1], cure)
    self.may_lose = totals[3] == 0
  end
  return image.new(fields, table.unpack(tally))
end

---@param self rille.imaging.Imager
---@return integer[]
local function cube_shape(self)
  local shape = { self.opts.per_time and self.times or nil }
  shape[#shape + 1] = self.opts.per_channel and self.channels or nil
  return shape
end

--- The image, or the cube [time, channel, y, x] with those of the first two axes that `per` names.
---@param vis rille.Visibilities with the baselines and channels that the imager was made for
---@return rille.imaging.Image, rille.ImagingInfo
function Imager:image(vis) return run(self, vis, describe(self, vis), 0, cube_shape(self)) end

--- For `for cube, time, channel in imager:chunks(vis)`: the same cube a part at a time, each with
--- the position of its first image. Only one part need fit in memory.
---@param vis rille.Visibilities
---@return fun(): rille.imaging.Image?, integer?, integer?
function Imager:chunks(vis)
  local common, opts, done = describe(self, vis), self.opts, 0
  return core.guard("chunks", function()
    local time, channel = done // self.channels + 1, done % self.channels + 1
    if time > self.times then return nil end
    local times = math.max(1, math.min(self.chunk // self.channels, self.times + 1 - time))
    local channels = math.min(self.chunk, self.channels + 1 - channel)
    local fields, shape = options.merge(common), {}
    if opts.per_time then
      shape[1], fields.time = times, common.time[{ { time, time + times - 1 } }]
    end
    if opts.per_channel then
      shape[#shape + 1], fields.frequency =
        channels, common.frequency[{ { channel, channel + channels - 1 } }]
    end
    local part = run(self, vis, fields, done, shape)
    done = done + times * channels
    return part, time, channel
  end)
end

--- The mean of the images that have samples, without ever holding them all.
---@param vis rille.Visibilities
---@return rille.imaging.Image, rille.ImagingInfo
function Imager:mean(vis)
  local fields = options.merge(describe(self, vis), self.shared, image.span(vis.time))
  return image.mean(fields, self:chunks(vis))
end

--- Each image's peak, where that is, and its noise. The images never leave the working device.
---@param vis rille.Visibilities
---@param given? table
---@return table<string, any>
function Imager:statistics(vis, given)
  local is_robust = options.read(given, described.SnapshotStatisticsOptions).noise ~= "std"
  local count, width, parts = self.times * self.channels, self.opts.size[2], { {}, {}, {} }
  for first = 0, count - 1, self.chunk do
    local length = math.min(self.chunk, count - first)
    local images <close> =
      core.snapshots(self.engine, visibilities.check(vis), first, length, false, true)
    local flat <close> = core.reshape(images, { length, -1 })
    table.insert(parts[1], flat:max { axis = 2 })
    table.insert(parts[2], flat:argmax { axis = 2 } - 1)
    table.insert(parts[3], is_robust and core.image_noise(images) or flat:std { axis = 2 })
  end
  local found = {}
  for k, name in ipairs { "peak", "x", "noise" } do
    local all =
      core.reshape(core.to(core.concatenate(parts[k], 1), vis.data.context), cube_shape(self))
    found[name] = all.ndim == 0 and core.item(all) or all
  end
  found.y, found.x = found.x // width + 1, found.x % width + 1
  return found
end

--- Releases the imager's tables now.
function Imager:free() core.release(self.engine) end

local class = public.class("snapshot_imager", Imager, function(self)
  local size, images = self.opts.size, self.times * self.channels
  return ("snapshot imager: %d of %dx%d pixels, cells of %.4g wavelengths"):format(
    images,
    size[1],
    size[2],
    self.cell[2]
  )
end)
class.__call, class.__send = class.__index.image, sharing.all_but()

--- The options as the engine takes them.
---@param opts table
---@param vis rille.Visibilities
---@return table
local function for_engine(opts, vis)
  local own = request.for_engine(options.merge(opts, { per = "none" }), "SnapshotOptions", vis)
  if opts.per_time then own.per = "time" end
  if opts.per_channel then own.per = opts.per_time and "both" or "channel" end
  return own
end

--- A range where the rows are evenly spaced, since that needs no check on the device.
---@param rows rille.Array from 0
---@return any
local function as_index(rows)
  local step = #rows > 1 and rows[2] - rows[1] or 1
  local even = core.operations.eq(rows:diff(), step):all()
  return even and { { rows[1] + 1, rows[-1] + 1, step } } or rows + 1
end

--- An imager for the baselines and channels of `vis`, to be called for any data on them.
---@param vis rille.Visibilities
---@param given rille.SnapshotOptions
---@return rille.imaging.Imager
function snapshot.snapshot_imager(vis, given)
  local opts = request.read(vis, given, "SnapshotOptions")
  opts.cell = opts.cell and request.pair(opts.cell, "cell", check.positive)
  local planned = for_engine(opts, vis)
  local engine, plan = core.snapshot_imager(vis, planned, opts.device or vis.data.context)
  local shared, ny, nx = request.band(vis, opts), table.unpack(opts.size)
  shared.cell, shared.pixel =
    { plan.cell_v, plan.cell_u }, { 1 / (ny * plan.cell_v), 1 / (nx * plan.cell_u) }
  shared.origin, shared.weighting =
    { ny // 2 + 1, nx // 2 + 1 }, opts.weighting or "natural"
  planned.cell, planned.pixel = check.array(shared.cell, nil, "cpu"), nil
  sharing.note_recipe(engine, visibilities.recipe("snapshot_imager", vis, planned, opts.device))
  opts.product = shared.product
  return setmetatable({
    cell = shared.cell,
    pixel = shared.pixel,
    times = plan.times,
    channels = plan.channels,
    chunk = plan.chunk,
    engine = engine,
    opts = opts,
    shared = shared,
    longest = math.min(opts.max_uv or math.huge, ny * plan.cell_v + nx * plan.cell_u)
      * core.light_speed
      / shared.lowest_frequency,
    first_rows = as_index(plan.first_rows),
    may_lose = plan.outside > 0,
  }, class)
end

--- One image, or one for each time or channel.
---@param vis rille.Visibilities
---@param given rille.SnapshotOptions
---@return rille.imaging.Image, rille.ImagingInfo
function snapshot.snapshot(vis, given)
  local imager <close> = snapshot.snapshot_imager(vis, given)
  return imager:image(vis)
end

return snapshot
