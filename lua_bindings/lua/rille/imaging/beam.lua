-- The restoring beam: a Gaussian that is fitted to the PSF's main lobe.
local check = require "rille.check"
local convolution = require "rille.imaging.convolution"
local core = require "rille.core"
local linalg = require "rille.linalg"
local units = require "rille.units"

local beam = {}

local lobe_level, fewest_pixels, farthest, finer = 0.35, 9, 128, 4

--- The pixels above the level that join the centre edge to edge, as {y, x, value} from there.
---@param psf rille.Array
---@return number[][]
local function main_lobe(psf)
  local ranges, middle = {}, {}
  for axis, length in ipairs(psf.shape) do
    local centre = length // 2 + 1
    ranges[axis] = { math.max(1, centre - farthest), math.min(length, centre + farthest) }
    middle[axis] = centre - ranges[axis][1] + 1
  end
  local rows, lobe = psf[ranges]:totable(), {}
  local function visit(y, x)
    local row = rows[middle[1] + y]
    if (row and row[middle[2] + x] or 0) > lobe_level then
      lobe[#lobe + 1], row[middle[2] + x] = { y, x, row[middle[2] + x] }, 0
    end
  end
  visit(0, 0)
  for _, pixel in ipairs(lobe) do -- which grows meanwhile
    for _, step in ipairs { { 0, 1 }, { 1, 0 }, { 0, -1 }, { -1, 0 } } do
      visit(pixel[1] + step[1], pixel[2] + step[2])
    end
  end
  return lobe
end

--- Fits -ln P = A l^2 + 2 B l m + C m^2. Nil if the lobe is too small to say.
---@param psf rille.Array
---@param pixel number[]
---@return rille.Beam?
local function fit(psf, pixel)
  local lobe, terms, sides, rows, columns = main_lobe(psf), {}, {}, false, false
  for k, found in ipairs(lobe) do
    local l, m, value = -found[2], found[1] * pixel[1] / pixel[2], found[3]
    terms[k], sides[k] =
      { value * l * l, 2 * value * l * m, value * m * m }, -value * math.log(value)
    rows, columns = rows or m ~= 0, columns or l ~= 0
  end
  if #lobe < fewest_pixels or not (rows and columns) then return nil end
  local solution =
    linalg.lstsq(core.from_table(terms, "float64", "cpu"), core.from_table(sides, "float64", "cpu"))
  local a, b, c = table.unpack(solution:totable())
  local mean, spread = (a + c) / 2, math.sqrt(((a - c) / 2) ^ 2 + b * b)
  if mean - spread <= 1e-9 * mean then return nil end
  local function width(eigenvalue) return 2 * math.sqrt(math.log(2) / eigenvalue) * pixel[2] end
  return {
    major = width(mean - spread),
    minor = width(mean + spread),
    angle = math.atan(-2 * b, a - c) / 2,
  }
end

---@param psf rille.Array
---@param pixel number[]
---@param make_psf fun(size: integer[], pixel: number[]): rille.Array
---@return rille.Beam
function beam.fit(psf, pixel, make_psf)
  local fine = { pixel[1] / finer, pixel[2] / finer }
  return fit(psf, pixel)
    or fit(make_psf({ farthest, farthest }, fine), fine)
    or check.fail "no Gaussian fits the PSF; give 'beam'"
end

--- From one width, from {major, minor, angle}, or from another beam.
---@param given any
---@return rille.Beam
function beam.read(given)
  if type(given) ~= "table" then given = { given } end
  local major = check.positive(units.angle(given.major or given[1], "the beam"), "the beam")
  local minor =
    check.positive(units.angle(given.minor or given[2] or major, "the beam"), "the beam")
  if minor > major then
    check.fail "a beam is {major, minor, angle}, with the larger width first"
  end
  return {
    major = major,
    minor = minor,
    angle = units.angle(given.angle or given[3] or 0, "the beam's angle"),
  }
end

--- A model in Jy per pixel as Jy per beam.
---@param model rille.Array
---@param own rille.Beam
---@param pixel number[]
---@return rille.Array
function beam.smooth(model, own, pixel)
  local y, x = convolution.offsets(model.shape, model)
  local sin, cos, dy, dx = math.sin(own.angle), math.cos(own.angle), pixel[1], -pixel[2]
  local along = x * (dx * sin / own.major) + y * (dy * cos / own.major)
  local across = x * (dx * cos / own.minor) - y * (dy * sin / own.minor)
  local kernel = core.operations.exp(-4 * math.log(2) * (along ^ 2 + across ^ 2))
  return convolution.of(model)(convolution.spectrum(kernel))
end

return beam
