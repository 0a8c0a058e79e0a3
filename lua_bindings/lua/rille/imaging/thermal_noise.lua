-- The noise that an image would have with no emission in it, judged from residual visibilities.
--
-- The scatter of an image's pixels cannot tell that, for sidelobes and emission that fills the
-- field scatter too. In the uv plane the two differ. Emission from within the image is alike in
-- samples that lie closer than half the reciprocal of its width, and noise is not.
local core = require "rille.core"

local op = core.operations

local least_pairs = 20 -- to go by
local alike_share = 0.5 -- of the variance, below which neighbours differ less than noise does
local few_samples = 300 -- whose scatter a handful of sources can make look like noise
local most_components = 1 / 14 -- for each sample; what is left of more could pass for noise
local whole_component = 3 -- times the noise; a fainter pixel counts in proportion
local least_at_rest, most_at_rest = 1 / 3, 1.5 -- scatter, over the noise that the weights state
local next_to_nothing = 0.01 -- of the data's power
local chance = 2.5 -- standard deviations by which an estimate of the variance may miss

--- Variances are those of a sample of weight 1, in its real part.
---@class rille.imaging.ThermalNoise
---@field places rille.Array of the samples that count, flat
---@field weight rille.Array of each, as the data give it
---@field is_mirrored rille.Array whether each is taken at -u and -v, and so conjugated
---@field first rille.Array the first of each pair of neighbours
---@field second rille.Array
---@field to_image number the variance of a pixel, for a variance of 1
---@field is_plain boolean the samples are many, or have borne out their weights
---@field first_power? number the mean of their squares; this and the next two only if they are few
---@field is_short? rille.Array whether each is among the shorter half of the baselines
---@field has_weights? boolean other than 1, and enough samples to test them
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

--- Whether the samples are the noise that their weights state, if those are reciprocals of
--- variances. The short baselines and the long must each show that, in their mean and their median.
---@param values rille.Array
---@return boolean
function Thermal:bears_out_weights(values)
  if not self.has_weights then return false end
  for _, half in ipairs { self.is_short, ~self.is_short } do
    local own, weight = values[half], self.weight[half]
    if #own == 0 then return false end
    local slack = chance / math.sqrt(#own)
    local by_mean, by_median = (op.abs(own) ^ 2 * weight):mean() / 2, variance_of(own, weight)
    local fits = math.abs(math.log(by_mean)) <= slack
      and math.abs(math.log(by_median)) <= slack / math.log(2) -- a median scatters more
    if not fits then return false end
  end
  return true
end

--- Whether the weights explain why CLEAN cannot lower the residual of a few samples. It has come to
--- rest at their noise, or below that with next to nothing of the data left.
---@param scatter number of the image
---@param power number the mean of the samples' squares
---@return boolean
function Thermal:explains_rest(scatter, power)
  local ratio = scatter / math.sqrt(self.to_image)
  if not self.has_weights or ratio > most_at_rest then return false end
  return ratio >= least_at_rest or power <= next_to_nothing * self.first_power
end

--- The noise of the image that the weights state, while a residual could still bear that out. With
--- enough components it passes through any level, and then that proves nothing.
---@param model rille.Array
---@return number?
function Thermal:unproven_noise(model)
  if self.is_plain or not self.has_weights then return nil end
  local noise = math.sqrt(self.to_image)
  local components = op.minimum(op.abs(model) / (whole_component * noise), 1):sum()
  return components <= most_components * #self.places and noise or nil
end

--- Gives the thermal noise of the image, or a bound on it that falls as the emission is removed;
--- the mean of the samples' squares; and the part of that which is beyond the thermal noise.
---@param residual rille.Array [row, channel]
---@param model rille.Array the image that has left it
---@return number, number, number
function Thermal:measure(residual, model)
  local values, weight = core.reshape(residual, -1)[self.places], self.weight
  local power = (op.abs(values) ^ 2 * weight):mean() / 2
  local overall = variance_of(values, weight)
  if self:unproven_noise(model) then self.is_plain = self:bears_out_weights(values) end
  local variance = self.is_plain and overall or 0
  if #self.first >= least_pairs then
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

--- Without neighbours, a few samples are taken to have no noise unless they bear out their weights.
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
  self.is_plain = #places > few_samples
  setmetatable(self, Thermal)
  if not self.is_plain then
    local length = op.hypot(u, v)
    self.is_short = op.le(length, length:median())
    self.has_weights = vis.weight
      and #places >= 1 / most_components
      and (op.ne(vis.weight, 1) & op.gt(vis.weight, 0)):any()
    local data = at_places(samples.values)
    self.is_plain = self:bears_out_weights(data)
    self.first_power = (op.abs(data) ^ 2 * self.weight):mean() / 2
  end
  return self
end
