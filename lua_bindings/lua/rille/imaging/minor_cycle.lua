-- CLEAN's minor cycle, on one scale or on several (Offringa and Smirnov 2017). Each pass chooses a
-- scale, cleans a list of its brightest pixels on the device, and then brings the whole residual up
-- to date by a convolution.
local convolution = require "rille.imaging.convolution"
local core = require "rille.core"

local op = core.operations

local pass_gain = 0.2 -- with several scales, a pass takes this share of its peak

---@class rille.imaging.Scale
---@field size number its full width in pixels
---@field bias number
---@field spectrum? rille.Array of its shape, whose sum is 1
---@field psf rille.Array smoothed twice by that, with a peak of 1
---@field response number what that peak was
---@field fluxes rille.Array of its components
---@field mask? rille.Array the automatic one

---@class rille.imaging.MinorCycle
---@field scales rille.imaging.Scale[]
---@field psf_spectrum rille.Array
---@field model rille.Array
---@field mask? rille.Array where the caller allows components
---@field iterations integer
---@field opts table
local Minor = {}
Minor.__index = Minor

--- A parabola, tapered by a Hann window.
---@param width number
---@param size integer[]
---@param like rille.Array
---@return rille.Array
local function shape_spectrum(width, size, like)
  local y, x = convolution.offsets(size, like)
  local radius = op.minimum(op.hypot(y, x) / (width / 2), 1)
  local shape = (1 - radius ^ 2) * (1 + op.cos(math.pi * radius))
  return op.real(convolution.spectrum(shape / shape:sum()))
end

---@class rille.imaging.Choice
---@field scale rille.imaging.Scale whose peak counts for most
---@field seen rille.Array the residual as it sees it
---@field peak number with its bias

---@param residual rille.Array
---@param ignores_own_masks? boolean
---@return rille.imaging.Choice
function Minor:choose(residual, ignores_own_masks)
  local convolve = self.scales[#self.scales].spectrum and convolution.of(residual)
  local best = { scale = self.scales[1], seen = residual, peak = -1 }
  for _, scale in ipairs(self.scales) do
    local seen = convolve and scale.spectrum and convolve(scale.spectrum) or residual
    local mask = not ignores_own_masks and scale.mask or self.mask
    if mask then seen = seen * mask end
    local peak = op.abs(seen):max() * scale.bias
    if peak > best.peak then best = { scale = scale, seen = seen, peak = peak } end
  end
  return best
end

--- The pixels above a level, in order. If they are too many, the level rises.
---@param sizes rille.Array flat
---@param level number
---@return rille.Array, number
local function brightest(sizes, level)
  local places = op.gt(sizes, level):nonzero()
  if #places <= core.most_peaks then return places, level end
  places = places[op.negative(sizes[places]):argsort()[{ { 1, core.most_peaks } }]]
  return places:sort(), math.max(level, math.min(sizes[places[-1]], 0.9 * sizes[places[1]]))
end

--- Gives what it has added to the model.
---@param scale rille.imaging.Scale
---@param seen rille.Array
---@param level number
---@return rille.Array?
function Minor:take_pass(scale, seen, level)
  local flat, width = core.reshape(core.copy(seen, "float64"), -1), seen.shape[2]
  local places, own_level = brightest(op.abs(flat), level)
  local offsets = (places - 1) + (places - 1) // width * width
  local most = self.opts.max_iterations - self.iterations
  local fluxes, iterations =
    core.clean_peaks(flat[places], offsets, scale.psf, self.opts.gain, own_level, most)
  if iterations == 0 then return nil end
  local added = core.full(seen.shape, seen.dtype, seen.context, 0)
  core.reshape(added, -1)[places] = core.copy(fluxes / scale.response, seen.dtype)
  self.iterations, scale.fluxes = self.iterations + iterations, scale.fluxes + added
  return scale.spectrum and convolution.of(added)(scale.spectrum) or added
end

--- Cleans down to a goal, or until the iterations are spent or the peak has doubled.
---@param residual rille.Array
---@param choice rille.imaging.Choice for that residual
---@param goal number
function Minor:run(residual, choice, goal)
  local ceiling = 2 * choice.peak
  while choice.peak > goal and choice.peak <= ceiling do
    local level = math.max(goal, self.scales[2] and (1 - pass_gain) * choice.peak or 0)
    local added = self:take_pass(choice.scale, choice.seen, level / choice.scale.bias)
    if not added then return end
    self.model = self.model + added
    if self.iterations >= self.opts.max_iterations then return end
    residual = residual - convolution.of(added)(self.psf_spectrum)
    choice = self:choose(residual)
  end
end

--- From now on each scale may have components only where it has some; or else again anywhere.
---@param freezes boolean
function Minor:freeze_masks(freezes)
  for _, scale in ipairs(self.scales) do
    scale.mask = freezes and op.ne(scale.fluxes, 0) or nil
  end
end

--- The function that brings back the components as they are now.
---@return function
function Minor:checkpoint()
  local model, iterations, fluxes = self.model, self.iterations, {}
  for k, scale in ipairs(self.scales) do
    fluxes[k] = scale.fluxes
  end
  return function()
    self.model, self.iterations = model, iterations
    for k, scale in ipairs(self.scales) do
      scale.fluxes = fluxes[k]
    end
  end
end

--- Scales that are hardly wider than the beam get no bias, or they would dig into the noise.
---@param psf rille.Array of twice the image's size
---@param widths number[] rising
---@param mask? rille.Array
---@param opts table
---@return rille.imaging.MinorCycle
return function(psf, widths, mask, opts)
  local size = { psf.shape[1] // 2, psf.shape[2] // 2 }
  local empty, spectrum = core.full(size, psf.dtype, psf.context, 0), convolution.spectrum(psf)
  local scales, smallest =
    {}, math.max(widths[1] > 0 and widths[1] or widths[2] or 0, 4 * opts.beam_pixels)
  for k, width in ipairs(widths) do
    local shape = width > 0 and shape_spectrum(width, size, psf) or nil
    local own = core.copy(shape and convolution.kernel(spectrum * shape ^ 2) or psf, "float64")
    local response = own[{ size[1] + 1, size[2] + 1 }]
    local bias = shape and opts.scale_bias ^ -math.max(0, 1 + math.log(width / smallest, 2)) or 1
    local scale =
      { size = width, bias = bias, spectrum = shape, psf = own / response, response = response }
    scale.fluxes = empty
    scales[#scales + 1] = (k == 1 or response > 10 * opts.psf_epsilon) and scale or nil
  end
  local self = { scales = scales, psf_spectrum = spectrum, model = empty, mask = mask, opts = opts }
  self.iterations = 0
  return setmetatable(self, Minor)
end
