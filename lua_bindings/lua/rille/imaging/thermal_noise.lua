-- The noise that an image would have with no emission in it, judged from residual visibilities.
--
-- The scatter of an image's pixels cannot tell that, for sidelobes and emission that fills the
-- field scatter too. In the uv plane the two differ. Emission from within the image is alike in
-- samples that lie closer than half the reciprocal of its width, and noise is not.
local core = require "rille.core"

local op = core.operations

local least_pairs, pairs_beside_weights = 20, 100 -- to go by at all, and rather than by weights
local alike_share = 0.5 -- of the variance, below which neighbours differ less than noise does
local few_samples = 300 -- whose scatter a handful of sources can make look like noise

--- Variances are those of a sample of weight 1, in its real part.
---@class rille.imaging.ThermalNoise
---@field places rille.Array of the samples that count, flat
---@field weight rille.Array of each, as the data give it
---@field is_mirrored rille.Array whether each is taken at -u and -v, and so conjugated
---@field first rille.Array the first of each pair of neighbours
---@field second rille.Array
---@field to_image number the variance of a pixel, for a variance of 1
---@field fallback number the variance if there are too few pairs
local Thermal = {}
Thermal.__index = Thermal

--- The variance of Gaussian noise, from the median of its |V|^2 times the weight. That is hardly
--- moved by emission that only some baselines see.
---@param values rille.Array
---@param weight rille.Array
---@return number
local function variance_of(values, weight)
  return (op.abs(values) ^ 2 * weight):median() / math.log(4)
end

--- Gives the thermal noise of the image, or a bound on it that falls as the emission is removed;
--- the mean of the samples' squares; and the part of that which is beyond the thermal noise.
---@param residual rille.Array [row, channel]
---@return number, number, number
function Thermal:measure(residual)
  local values, weight = core.reshape(residual, -1)[self.places], self.weight
  local power = (op.abs(values) ^ 2 * weight):mean() / 2
  local overall = variance_of(values, weight)
  local variance = math.min(self.fallback, overall)
  if #self.first >= (self.fallback == 1 and pairs_beside_weights or least_pairs) then
    values = op.where(self.is_mirrored, op.conj(values), values)
    local joint = 1 / (1 / weight[self.first] + 1 / weight[self.second])
    local unlike = variance_of(values[self.first] - values[self.second], joint)
    local common = variance_of(values[self.first] + values[self.second], joint)
    local share = unlike / (alike_share * math.max(common, power))
    -- Between neighbours that are plainly alike, what differs may still be emission.
    variance = share < 1 and math.min(variance, share * unlike) or math.min(unlike, overall)
  end
  return math.sqrt(variance * self.to_image), power, power - variance
end

--- Pairs of samples that share a uv cell of half the usual width.
---@param u rille.Array in wavelengths
---@param v rille.Array
---@param opts table
---@return rille.Array, rille.Array
local function neighbours(u, v, opts)
  local ny, nx = table.unpack(opts.size)
  local cells = op.floor(2 * nx * opts.pixel[2] * u) * (2 * ny)
    + op.floor(2 * ny * opts.pixel[1] * v)
  local order = cells:argsort()
  local at = op.eq(cells[order]:diff(), 0):nonzero()
  return order[at], order[at + 1]
end

--- Without neighbours, weights are taken for the reciprocals of variances, unless all are 1.
--- Without those either, a few samples are taken to have no noise.
---@param vis rille.Visibilities
---@param samples rille.imaging.Samples
---@param opts table
---@return rille.imaging.ThermalNoise
return function(vis, samples, opts)
  local imaging = core.reshape(samples.weights, -1)
  local places = op.gt(imaging, 0):nonzero()
  local function at_places(values) return core.reshape(values, -1)[places] end
  local waves = vis.frequency / core.light_speed
  local u, v =
    at_places(vis.uvw[{ {}, { 1, 1 } }] * waves), at_places(vis.uvw[{ {}, { 2, 2 } }] * waves)
  local self = { places = places, is_mirrored = op.lt(v, 0) }
  self.weight = at_places((select(2, core.samples(vis, opts))))
  self.first, self.second = neighbours(op.where(self.is_mirrored, -u, u), op.abs(v), opts)
  self.to_image = ((imaging[places] / samples.total) ^ 2 / self.weight):sum()
  local has_weights = vis.weight and (op.ne(vis.weight, 1) & op.gt(vis.weight, 0)):any()
  self.fallback = has_weights and 1 or #places <= few_samples and 0 or math.huge
  return setmetatable(self, Thermal)
end
