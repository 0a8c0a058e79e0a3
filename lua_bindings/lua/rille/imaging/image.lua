-- Sky images and cubes of them.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local display = require "rille.display"
local files = require "rille.files"
local fits_cards = require "rille.files.fits_cards"
local options = require "rille.options"
local places = require "rille.radio.places"
local projection = require "rille.imaging.projection"
local public = require "rille.public"
local sky_header = require "rille.imaging.sky_header"
local units = require "rille.units"

local image = {}

---@class rille.imaging.Image: rille.Image
---@field stokes_code integer
---@field is_model? boolean in Jy per pixel
---@field baselines? rille.Baselines if the w term was dropped
local Image = {}
local class

---@param fields table
---@param samples any
---@param weight any
---@param outside any
---@return rille.imaging.Image, rille.ImagingInfo
function image.new(fields, samples, weight, outside)
  local function count(value)
    return check.is_array(value) and core.copy(value, "int64") or math.tointeger(value)
  end
  local info = { samples = count(samples), weight = weight, outside = count(outside) }
  return setmetatable(options.merge(fields, info), class), options.second_result(info)
end

--- The fields `start`, `finish` and `time` of one image that covers all these times.
---@param times rille.Array
---@return table
function image.span(times)
  local start, finish = times:min(), times:max()
  return { start = start, finish = finish, time = (start + finish) / 2 }
end

--- The mean of the images that have samples, over all the cubes that `next_part` gives.
---@param fields table
---@param next_part fun(): rille.imaging.Image?
---@return rille.imaging.Image, rille.ImagingInfo
function image.mean(fields, next_part)
  local total, count, tally, dtype = 0, 0, { 0, 0, 0 }, nil ---@type any, integer, number[], string?
  for part in next_part do
    local shape = part.data.shape
    local stack = core.reshape(part.data, { -1, shape[#shape - 1], shape[#shape] })
    total, dtype =
      core.copy(stack:sum { axis = 1, skip_nan = true }, "float64") + total, stack.dtype
    count = count + core.operations.gt(check.array(part.samples), 0):sum()
    for k, name in ipairs { "samples", "weight", "outside" } do
      tally[k] = tally[k] + check.array(part[name]):sum()
    end
  end
  if count == 0 then check.fail "no image has a usable sample" end
  fields.data, fields.grid, fields.weight_grid = core.copy(total / count, dtype), nil, nil
  return image.new(fields, table.unpack(tally))
end

--- The mean of a cube's images, leaving out those without samples.
---@return rille.imaging.Image, rille.ImagingInfo
function Image:mean()
  local fields, parts = options.merge(self), { self }
  if self.data.ndim == 2 then return image.new(fields, self.samples, self.weight, self.outside) end
  if check.is_array(self.time) then fields = options.merge(fields, image.span(self.time)) end
  if check.is_array(self.frequency) then
    local lowest, highest = self.frequency:min(), self.frequency:max()
    fields.frequency, fields.bandwidth =
      (lowest + highest) / 2, highest - lowest + (self.bandwidth or 0)
  end
  return image.mean(fields, function() return table.remove(parts) end)
end

--- One image of a cube, which shares its pixels.
---@param ... integer a position for each axis before y and x
---@return rille.imaging.Image, rille.ImagingInfo
function Image:at(...)
  local index, fields = { ... }, options.merge(self)
  if #index ~= self.data.ndim - 2 then
    check.fail(
      "the data have shape %s, so give %d positions",
      check.shape_text(self.data.shape),
      self.data.ndim - 2
    )
  end
  for k, position in ipairs(index) do
    index[k] = check.integer(position, "a position")
  end
  for _, name in ipairs { "data", "grid", "weight_grid", "samples", "weight", "outside" } do
    if check.is_array(self[name]) then fields[name] = self[name][index] end
  end
  if check.is_array(self.frequency) then fields.frequency = self.frequency[index[#index]] end
  if check.is_array(self.time) then
    local time = self.time[index[1]]
    fields.time, fields.start, fields.finish = time, time, time
  end
  return image.new(fields, fields.samples, fields.weight, fields.outside)
end

--- The largest value, and then its position along each axis.
---@return number, integer ...
function Image:peak()
  local shape, positions = self.data.shape, {}
  local rest = self.data:argmax { skip_nan = true } - 1
  for axis = #shape, 1, -1 do
    positions[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
  end
  return self.data[positions], table.unpack(positions)
end

--- The deviation of the pixels, which sources do not disturb; for each image of a cube.
---@return number|rille.Array
function Image:noise() return core.image_noise(self.data) end

local warned = setmetatable({}, { __mode = "k" })

--- Says, once, if no one set of coordinates is true of all the image's times.
---@param self rille.imaging.Image
---@param tell fun(message: string) how to say it for a cube
local function report_movement(self, tell)
  local _, pixels = projection.of(self)
  if pixels <= 1 or warned[self] then return end
  local moves = ("the sky moves by %.1f pixels from the first time to the last"):format(pixels)
  if check.is_array(self.time) then
    return tell(moves .. "; cube:at(...) gives each image its own coordinates")
  end
  warned[self] = true
  warn(moves .. ", so sources are smeared and misplaced; image shorter times")
end

---@param self rille.imaging.Image
---@return rille.Projection
local function check_projection(self)
  report_movement(self, core.fail)
  return projection.of(self)
    or check.fail "the visibilities have no centre, and no site with a time"
end

--- The right ascension and declination of a pixel, in radians; NaN beyond the horizon.
---@param y number
---@param x number
---@return number, number
function Image:sky(y, x)
  local l, m =
    (self.origin[2] - check.finite(x, "x")) * self.pixel[2],
    (check.finite(y, "y") - self.origin[1]) * self.pixel[1]
  return projection.to_sky(check_projection(self), l, m)
end

--- The pixel y, x at which a direction falls, with fractions; NaN on the far side of the sky.
---@param ra number|string
---@param dec number|string
---@return number, number
function Image:locate(ra, dec)
  local l, m = projection.to_plane(
    check_projection(self),
    places.longitude(ra, "ra"),
    places.latitude(dec, "dec")
  )
  return self.origin[1] + m / self.pixel[1], self.origin[2] - l / self.pixel[2]
end

--- Writes FITS with world coordinates, or the bare pixels as .npy.
---@param path string
---@param opts? {header?: rille.Header, overwrite?: boolean} the header has further cards
function Image:save(path, opts)
  opts = options.read(opts, described.ImageSaveOptions)
  if type(path) == "string" and path:lower():find "%.npy$" then
    return files.save(path, self.data, opts)
  end
  local header, shape = sky_header(self)
  fits_cards.is_generated[header] = not opts.header
  for key, value in pairs(opts.header or {}) do
    header[type(key) == "string" and key:upper() or key] = value
  end
  files.save(path, core.reshape(self.data, shape), { header = header, overwrite = opts.overwrite })
  report_movement(
    self,
    function(message) warn(path, " is true of its first time alone: ", message) end
  )
end

---@param opts? table
---@return rille.plot.Figure
function Image:plot(opts)
  local picture = require "rille.imaging.sky_plot"(self, opts)
  report_movement(self, warn)
  return picture
end

---@param self rille.imaging.Image
---@return string
local function summary(self)
  local function total(value) return check.is_array(value) and value:sum() or value end
  local pixel = units.angle_text(self.pixel[2])
  if self.pixel[1] ~= self.pixel[2] then
    pixel = units.angle_text(self.pixel[1]) .. " by " .. pixel
  end
  local outside = total(self.outside)
  return ("%s of %s%s, %s\n  pixels of %s; %s weighting of %d samples%s"):format(
    self.data.ndim > 2 and "cube" or "image",
    self.object and self.object .. " in " or "",
    self.stokes_code > 0 and "Stokes " .. self.product or self.product,
    display.heading(self.data),
    pixel,
    self.weighting,
    total(self.samples),
    outside > 0 and (", and %d that do not fit"):format(outside) or ""
  )
end

class = public.class("image", Image, summary)

return image
