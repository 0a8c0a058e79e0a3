-- Between an image's plane and the sky: the slant orthographic (SIN) projection of FITS.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local places = require "rille.radio.places"

local op = core.operations
local projection = {}

---@class rille.Projection: rille.Centre
---@field north number the position angle of the image's y axis
---@field slant number[] PV2_1 and PV2_2: a source appears at (l, m) + slant (1 - n)

local flat_enough = 0.1 -- the share of w, in rms, that may lie off the fitted plane
local most_for_cpu = 1 << 20 -- rows; fewer are fitted sooner than a GPU's dozen kernels compile

--- The rows of a snapshot, which say how its dropped w term moves the sky.
---@class rille.Baselines
---@field uvw rille.Array
---@field time rille.Array
---@field flag? rille.Array
---@field longest number metres

--- Baselines in one plane have w = a u + b v. Dropping w then moves sources by a known amount.
---@param baselines? rille.Baselines
---@param first number the rows' times
---@param last number
---@return number, number
local function fit_slant(baselines, first, last)
  if not baselines then return 0, 0 end
  local all, time, flag = baselines.uvw, baselines.time, baselines.flag
  local flagged = flag and flag:all { axis = { 2, 3 } }
  if #all <= most_for_cpu then
    all, time = core.to(all, "cpu"), core.to(time, "cpu")
    flagged = flagged and core.to(flagged, "cpu")
  end
  local used = op.le(op.hypot(all[{ {}, 1 }], all[{ {}, 2 }]), baselines.longest)
    & op.isfinite(all[{ {}, 3 }])
  if flagged then used = used & ~flagged end
  local uvw = all[used & op.ge(time, first) & op.le(time, last)]
  local function moment(i, j) return (uvw[{ {}, i }] * uvw[{ {}, j }]):sum() end
  local uu, uv, vv = moment(1, 1), moment(1, 2), moment(2, 2)
  local uw, vw, ww = moment(1, 3), moment(2, 3), moment(3, 3)
  local determinant = uu * vv - uv * uv
  local a, b = (uw * vv - vw * uv) / determinant, (vw * uu - uw * uv) / determinant
  local is_flat = determinant > 1e-12 * uu * vv and ww - a * uw - b * vw < flat_enough ^ 2 * ww
  return is_flat and -a or 0, is_flat and -b or 0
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

--- The projection of the rows from one time to another; nil if it is not known where they point.
---@param image rille.imaging.Image
---@param first number
---@param last number
---@return rille.Projection?
local function during(image, first, last)
  local centre, north, site = image.centre, 0, image.site
  if site and not centre then
    local zenith = core.zenith(site.latitude, site.longitude, (first + last) / 2)
    centre, north = places.centre { ra = zenith[1], dec = zenith[2] }, zenith[3]
  end
  if not centre then return nil end
  local xi, eta = fit_slant(image.baselines, first, last)
  return options.merge(centre, { north = north, slant = { turn(xi, eta, north) } })
end

--- How many pixels the sky moves between two projections, at the centre or halfway to an edge.
---@param image rille.imaging.Image
---@param from rille.Projection
---@param to rille.Projection
---@return number
local function movement(image, from, to)
  local shape, dy, dx, most = image.data.shape, image.pixel[1], image.pixel[2], 0
  local east, north =
    math.min(0.4, shape[#shape] * dx / 4), math.min(0.4, shape[#shape - 1] * dy / 4)
  for _, place in ipairs { { 0, 0 }, { east, 0 }, { -east, 0 }, { 0, north }, { 0, -north } } do
    local l, m = projection.to_plane(to, projection.to_sky(from, place[1], place[2]))
    local pixels = math.sqrt(((l - place[1]) / dx) ^ 2 + ((m - place[2]) / dy) ^ 2)
    most = math.max(most, pixels == pixels and pixels or math.huge)
  end
  return most
end

local known = setmetatable({}, { __mode = "k" })

--- The image's projection, and how many pixels the sky moves from its first time to its last. A
--- cube in which that is more than one has the projection of its first time.
---@param image rille.imaging.Image
---@return rille.Projection?, number
function projection.of(image)
  if not known[image] then
    local is_cube = check.is_array(image.time)
    local first, last =
      is_cube and image.time[1] or image.start, is_cube and image.time[-1] or image.finish
    local sky, moves = during(image, first, last), 0
    if sky and first < last then
      local at_first = during(image, first, first) --[[@as rille.Projection]]
      moves = movement(image, at_first, during(image, last, last) --[[@as rille.Projection]])
      sky = is_cube and moves > 1 and at_first or sky
    end
    known[image] = { sky, moves }
  end
  return known[image][1], known[image][2]
end

return projection
