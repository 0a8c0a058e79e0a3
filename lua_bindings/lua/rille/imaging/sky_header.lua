-- The FITS header of a sky image. Its axes are x, y, FREQ, STOKES, and TIME if it has several.
local check = require "rille.check"
local core = require "rille.core"
local projection = require "rille.imaging.projection"
local units = require "rille.units"

local most_listed = 9999

---@param header rille.Header
---@param axis integer
---@param name string
---@param value number
---@param step number
---@param unit? string
local function set_axis(header, axis, name, value, step, unit)
  header["CTYPE" .. axis], header["CUNIT" .. axis] = name, unit
  header["CRVAL" .. axis], header["CDELT" .. axis], header["CRPIX" .. axis] =
    value + 0.0, step + 0.0, 1.0
end

--- A linear axis would be false for uneven values. Those get an axis that only counts, and a card
--- each.
---@param header rille.Header
---@param axis integer
---@param name string
---@param values number[]
---@param lone_step number
---@param unit string
local function set_listed_axis(header, axis, name, values, lone_step, unit)
  local step = #values > 1 and (values[#values] - values[1]) / (#values - 1) or lone_step
  local even = step ~= 0
  for k, value in ipairs(values) do
    even = even and math.abs(value - values[1] - (k - 1) * step) <= 0.01 * math.abs(step)
  end
  if even then return set_axis(header, axis, name, values[1], step, unit) end
  set_axis(header, axis, name == "FREQ" and "CHANNEL" or "STEP", 1, 1)
  if #values > most_listed then
    check.fail(
      "a header lists at most %d uneven values of %s; save the cube in parts",
      most_listed,
      name
    )
  end
  for k, value in ipairs(values) do
    header[("%s%04d"):format(name, k)] = value
  end
end

--- Without a centre, the axes are the direction cosines themselves.
---@param header rille.Header
---@param image rille.imaging.Image
local function set_sky_axes(header, image)
  local sky, dy, dx = projection.of(image), image.pixel[1], image.pixel[2]
  if sky then
    set_axis(header, 1, "RA---SIN", math.deg(sky.ra), -math.deg(dx), "deg")
    set_axis(header, 2, "DEC--SIN", math.deg(sky.dec), math.deg(dy), "deg")
    header.RADESYS, header.EQUINOX, header.LONPOLE = sky.frame, sky.equinox + 0.0, 180.0
    if sky.slant[1] ~= 0 or sky.slant[2] ~= 0 then
      header.PV2_1, header.PV2_2 = table.unpack(sky.slant)
    end
    if sky.north ~= 0 then
      header.PC1_1, header.PC1_2 = math.cos(sky.north), -math.sin(sky.north) * dy / dx
      header.PC2_1, header.PC2_2 = math.sin(sky.north) * dx / dy, math.cos(sky.north)
    end
  else
    set_axis(header, 1, "L", 0, -dx)
    set_axis(header, 2, "M", 0, dy)
  end
  header.CRPIX2, header.CRPIX1 = image.origin[1] + 0.0, image.origin[2] + 0.0
end

---@param header rille.Header
---@param image rille.imaging.Image
---@return integer? how many times there are, if the data have that axis
local function set_times(header, image)
  local is_axis = check.is_array(image.time)
  local start = is_axis and image.time[1] or image.start
  if start ~= 0 then
    header["DATE-OBS"], header["MJD-OBS"], header.TIMESYS =
      units.time_text(start), start / 86400, "UTC"
  end
  if not is_axis then return nil end
  header.MJDREF = start / 86400
  set_listed_axis(header, 5, "TIME", core.totable(core.to(image.time, "cpu") - start), 1, "s")
  return #image.time
end

--- The header, and the shape that the data take in the file.
---@param image rille.imaging.Image
---@return rille.Header, integer[]
return function(image)
  local function printable(text) return text and (text:gsub("[^ -~]", "?")) end
  local unit = (image.unit or "Jy") == "Jy" and "JY" or printable(image.unit)
  local header = {
    BUNIT = unit .. (image.is_model and "/PIXEL" or "/BEAM"),
    SPECSYS = image.spectral_frame or "TOPOCENT",
    RESTFRQ = image.rest_frequency and image.rest_frequency + 0.0,
    OBJECT = printable(image.object),
    TELESCOP = printable(image.telescope),
    ORIGIN = "Rille " .. core.version,
    WEIGHTNG = image.weighting,
  }
  if image.beam then
    local beam = image.beam --[[@as rille.Beam]]
    header.BMAJ, header.BMIN, header.BPA =
      math.deg(beam.major), math.deg(beam.minor), math.deg(beam.angle)
  end
  set_sky_axes(header, image)
  local frequencies = check.is_array(image.frequency) and core.totable(image.frequency)
    or { image.frequency }
  set_listed_axis(
    header,
    3,
    "FREQ",
    frequencies,
    (image.bandwidth or 0) > 0 and image.bandwidth or 1,
    "Hz"
  )
  set_axis(header, 4, "STOKES", image.stokes_code, 1)
  local shape = { 1, #frequencies, table.unpack(image.data.shape, image.data.ndim - 1) }
  local times = set_times(header, image)
  if times then table.insert(shape, 1, times) end
  return header, shape
end
