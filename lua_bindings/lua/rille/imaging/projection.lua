-- Between an image's plane and the sky: the slant orthographic (SIN) projection of FITS.
local check = require "rille.check"
local core = require "rille.core"
local places = require "rille.radio.places"

local op = core.operations
local projection = {}

---@class rille.Projection: rille.Centre
---@field north number the position angle of the image's y axis
---@field slant number[] PV2_1 and PV2_2: a source appears at (l, m) + slant (1 - n)

local flat_enough = 0.1 -- the share of w, in rms, that may lie off the fitted plane

--- Baselines in one plane have w = a u + b v. Dropping w then moves sources by a known amount.
---@param baselines? {uvw: rille.Array, time: rille.Array, at?: number}
---@return number[]
local function fit_slant(baselines)
  if not baselines then return { 0, 0 } end
  local usable = op.isfinite(baselines.uvw):all { axis = 2 }
  local uvw = baselines.uvw[baselines.at and usable & op.eq(baselines.time, baselines.at) or usable]
  local function moment(i, j) return (uvw[{ {}, i }] * uvw[{ {}, j }]):sum() end
  local uu, uv, vv, uw, vw, ww =
    moment(1, 1), moment(1, 2), moment(2, 2), moment(1, 3), moment(2, 3), moment(3, 3)
  local determinant = uu * vv - uv * uv
  local a, b = (uw * vv - vw * uv) / determinant, (vw * uu - uw * uv) / determinant
  local is_flat = determinant > 1e-12 * uu * vv and ww - a * uw - b * vw < flat_enough ^ 2 * ww
  return is_flat and { -a, -b } or { 0, 0 }
end

--- Whether the image is a cube whose centre differs from time to time.
---@param image rille.Image
---@return boolean
function projection.drifts(image)
  return not image.centre and image.site ~= nil and check.is_array(image.time) and #image.time > 1
end

local known = setmetatable({}, { __mode = "k" })

--- Nil if it is not known where the image points. A drifting cube has that of its first time.
---@param image rille.Image
---@return rille.Projection?
function projection.of(image)
  if known[image] then return known[image] end
  local centre, site = image.centre, image.site
  if centre then
    known[image] = {
      ra = centre.ra,
      dec = centre.dec,
      frame = centre.frame,
      equinox = centre.equinox,
      north = 0,
    }
  elseif site then
    local time = check.is_array(image.time) and image.time[1] or image.time
    local ra, dec, north = table.unpack(core.zenith(site.latitude, site.longitude, time))
    known[image] = { ra = ra, dec = dec, frame = "ICRS", equinox = 2000, north = north }
  end
  if known[image] then known[image].slant = fit_slant(image.baselines) end
  return known[image]
end

---@param l number
---@param m number
---@param angle number
---@return number, number
local function turn(l, m, angle)
  return l * math.cos(angle) + m * math.sin(angle), m * math.cos(angle) - l * math.sin(angle)
end

--- Right ascension and declination, from a place on the image in radians east and north.
---@param self rille.Projection
---@param east number
---@param north number
---@return number, number
function projection.to_sky(self, east, north)
  local x, y = turn(east, north, self.north)
  local xi, eta = table.unpack(self.slant)
  -- 1 - n is the lesser root of a quadratic, written so that it does not cancel.
  local a, b, c = 1 + xi * xi + eta * eta, 1 + x * xi + y * eta, x * x + y * y
  local drop = c / (b + math.sqrt(b * b - a * c))
  local l, m, n = x - xi * drop, y - eta * drop, 1 - drop
  local outwards = n * math.cos(self.dec) - m * math.sin(self.dec)
  local polewards = m * math.cos(self.dec) + n * math.sin(self.dec)
  return (self.ra + math.atan(l, outwards)) % (2 * math.pi),
    math.atan(polewards, math.sqrt(l * l + outwards ^ 2))
end

--- The inverse.
---@param self rille.Projection
---@param ra number
---@param dec number
---@return number, number
function projection.to_plane(self, ra, dec)
  local l, m, n = places.cosines(self, ra, dec)
  local xi, eta = table.unpack(self.slant)
  if n + xi * l + eta * m < 0 then return math.abs(0 / 0), math.abs(0 / 0) end
  return turn(l + xi * (1 - n), m + eta * (1 - n), -self.north)
end

return projection
