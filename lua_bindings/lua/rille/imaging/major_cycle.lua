-- CLEAN's major cycles (Schwab 1984), and when they end.
--
-- The *scatter* is image:noise of the residual. It is taken for noise only if the visibilities bear
-- that out. While it is well above their thermal noise, cycles go on that each halve the peak.
local core = require "rille.core"
local image = require "rille.imaging.image"
local thermal_noise = require "rille.imaging.thermal_noise"
local units = require "rille.units"

local op = core.operations

local most_scatter = 1.5 -- times the thermal noise, for both are estimates
local least_explained = 0.1 -- of the visibilities' power beyond noise, when the peak is halved
local most_unexplained = 3 -- times the thermal noise, for scatter that CLEAN cannot lower
local negligible = 1e-3 -- of the dirty peak, likewise
local significant = 7 -- times the noise, which no pixel of any image reaches by chance

--- What a major cycle leaves.
---@class rille.imaging.Residual
---@field pixels rille.Array NaN beyond the horizon
---@field values rille.Array of the samples
---@field known rille.Array the pixels, with 0 for NaN
---@field scatter number
---@field power number the sum of the squares of the pixels
---@field thermal? number this and the next two are from `ThermalNoise:measure`, once needed
---@field mean_square? number
---@field excess? number

--- What there was before the last cycle.
---@class rille.imaging.Checkpoint
---@field residual rille.imaging.Residual
---@field peak number
---@field restore function
---@field is_trial boolean the cycle dug below the scatter, and has not been judged yet

--- Gives the image and the samples that a model leaves.
---@alias rille.imaging.Subtract fun(model: rille.Array): rille.Array, rille.Array

---@class rille.imaging.MajorCycle
---@field minor rille.imaging.MinorCycle
---@field start rille.imaging.CleanStart
---@field opts table
---@field residual rille.imaging.Residual
---@field cycles integer
---@field floor number the peak that rounding leaves
---@field is_masking boolean the automatic mask is still growing
---@field trusts_scatter boolean it is cautious, or cannot lower the scatter
---@field gauge? rille.imaging.ThermalNoise
---@field last? rille.imaging.Checkpoint
local Major = {}
Major.__index = Major

---@param pixels rille.Array
---@param values rille.Array
---@return rille.imaging.Residual
local function residual_of(pixels, values)
  local known = op.where(op.isnan(pixels), 0, pixels)
  local power = (core.copy(known, "float64") ^ 2):sum()
  return {
    pixels = pixels,
    values = values,
    known = known,
    scatter = image.noise(pixels),
    power = power,
  }
end

--- The residual, with what its visibilities say of its noise.
---@return table
function Major:measured()
  local own = self.residual
  if not own.thermal then
    self.gauge = self.gauge or thermal_noise(self.start.vis, self.start.samples, self.opts)
    own.thermal, own.mean_square, own.excess = self.gauge:measure(own.values, self.minor.model)
  end
  return own
end

--- The level to stop at, and the reason that it would be.
---@param noise number
---@return number, string
function Major:level(noise)
  local opts = self.opts
  local sigma = self.is_masking and math.max(opts.sigma, opts.auto_mask) or opts.sigma
  local level = math.max(opts.threshold, sigma * noise, self.floor)
  return level,
    level == opts.threshold and "threshold" or level == self.floor and "accuracy" or "noise"
end

---@return number
function Major:noise()
  local scatter = self.residual.scatter
  return self.trusts_scatter and scatter
    or math.min(scatter, most_scatter * self:measured().thermal)
end

function Major:undo()
  self.last.restore()
  self.residual, self.last = self.last.residual, nil
end

--- Emission in the image accounts for the visibilities as it is removed. If the last cycle hardly
--- did, it has only dug into what no image can explain.
function Major:judge_trial()
  local before = self.last.residual
  if before.mean_square - self:measured().mean_square >= least_explained * before.excess then
    return
  end
  self:undo()
  self.trusts_scatter = true
end

--- Why scatter that CLEAN could not lower is no noise, if it is not.
---@return string?
function Major:doubt()
  if not self.trusts_scatter or self.opts.is_cautious then return end
  local own = self:measured()
  if own.scatter <= most_unexplained * own.thermal then return end
  if self.gauge and self.gauge:explains_rest(own.scatter, own.mean_square) then return end
  if op.abs(own.known):max() <= negligible * self.floor / self.opts.epsilon then return end
  local text = "the residual's scatter is %s, well above the thermal noise, and more components do "
    .. "not fit the visibilities; make the image or the mask larger, calibrate, or give a threshold"
  return text:format(units.flux_text(own.scatter))
end

--- Whether the peak is at its level; and if not, whether a cycle that halves it would dig below
--- the scatter.
---@param peak number
---@return boolean, boolean
function Major:has_arrived(peak)
  local level, reason = self:level(self.residual.scatter)
  -- Within an automatic mask the scatter will do, since the whole image is judged afterwards.
  local is_masked = self.opts.auto_mask and not self.is_masking
  if peak > 2 * level or reason ~= "noise" or is_masked then return peak <= level, false end
  local true_level = self:level(self:noise())
  return peak <= true_level, peak > true_level and (peak <= level or peak > 2 * true_level)
end

--- The outcome once the peak is at its level. That peak is only of the mask and the scales, so this
--- looks at every pixel.
---@return string reason
---@return string? message
function Major:verdict()
  local sizes, mask = op.abs(self.residual.known), self.minor.mask
  local level, reason = self:level(self.residual.scatter)
  if reason == "noise" then
    level, reason = self:level(self:noise())
  end
  local doubt = reason == "noise" and self:doubt()
  if doubt then return "stagnation", doubt end
  local has_points, inside = self.minor.scales[1].size == 0, (mask and sizes * mask or sizes):max()
  local function stands_out(peak) return peak > 2 * level and peak > significant * self:noise() end
  if not has_points and stands_out(inside) then
    local text = "a peak of %s is left, which is smaller than any scale; add 0 to the scales"
    return "stagnation", text:format(units.flux_text(inside))
  end
  if mask and reason == "noise" and sizes:max() > inside and stands_out(sizes:max()) then
    local text = "a peak of %s is left outside the mask; widen the mask, or give a threshold"
    return "stagnation", text:format(units.flux_text(sizes:max()))
  end
  return reason
end

--- Cleaning within the automatic mask lowers the noise, and may so bring further sources to light.
---@return boolean
function Major:mask_must_grow()
  if not self.opts.auto_mask or self.opts.is_cautious then return false end
  local peak = self.minor:choose(self.residual.known, true).peak
  local level = 1.2 * math.max(self.opts.threshold, self.floor)
  local sigma = 1.2 * math.max(self.opts.auto_mask, self.opts.sigma)
  return peak > level and peak > sigma * self:noise()
end

--- Cleans down to a goal, and images what is left. Gives false if no component could be added.
---@param choice rille.imaging.Choice
---@param is_trial boolean
---@param subtract rille.imaging.Subtract
---@return boolean
function Major:run_cycle(choice, is_trial, subtract)
  local minor, own, peak = self.minor, self.residual, choice.peak
  local level = is_trial and math.max(peak / 2, (self:level(0))) or self:level(own.scatter)
  local goal = math.max(0.995 * level, is_trial and 0 or (1 - self.opts.major_gain) * peak)
  -- A pause at the noise that the weights state lets the residual show whether that is true.
  local stated = self.gauge and self.gauge:unproven_noise(minor.model)
  if stated and peak > self:level(stated) then goal = math.max(goal, 0.995 * self:level(stated)) end
  local iterations = minor.iterations
  self.last = { residual = own, peak = peak, restore = minor:checkpoint(), is_trial = is_trial }
  minor:run(own.known, choice, goal)
  if minor.iterations == iterations then return false end
  self.residual, self.cycles = residual_of(subtract(minor.model)), self.cycles + 1
  return true
end

--- The outcome if a limit has been reached.
---@param peak number
---@return string?, string?
function Major:limit(peak)
  local name = self.cycles >= self.opts.max_cycles and "max_cycles"
    or self.minor.iterations >= self.opts.max_iterations and "max_iterations"
  if not name then return end
  local text =
    "a peak of %s is left; raise %s, give a threshold, or for extended emission scales = true"
  return "iteration limit", text:format(units.flux_text(peak), name)
end

--- Whether the last cycle has left the residual brighter, stronger, and further from the data.
---@param peak number
---@return boolean
function Major:has_diverged(peak)
  local last, own = self.last, self.residual
  if not last or peak <= last.peak or own.power <= last.residual.power then return false end
  local function misfit(values) return (op.abs(values) ^ 2 * self.start.samples.weights):sum() end
  local fits_better = misfit(own.values) <= misfit(last.residual.values)
  return not fits_better
end

--- One cycle, or one change of course. A cycle that has diverged is undone.
---@param subtract rille.imaging.Subtract
---@return string? reason if it has ended
---@return string? message
function Major:advance(subtract)
  local choice, last = self.minor:choose(self.residual.known), self.last
  if self:has_diverged(choice.peak) then
    self:undo()
    return "diverged", "a major cycle raised the residual; try a smaller major_gain, or a mask"
  end
  local has_arrived, is_trial = self:has_arrived(choice.peak)
  if not has_arrived and self:limit(choice.peak) then return self:limit(choice.peak) end
  if not has_arrived and last and last.is_trial then
    last.is_trial = false
    return self:judge_trial()
  end
  if not has_arrived then
    if self:run_cycle(choice, is_trial, subtract) then return end
    return "stagnation", "no component lowers the peak; try other scales"
  end
  if not self.is_masking and not self:mask_must_grow() then return self:verdict() end
  self.is_masking, self.last = not self.is_masking, nil
  self.minor:freeze_masks(not self.is_masking)
end

--- Gives the residual image, and a record with the reason, any message, and the cycles.
---@param minor rille.imaging.MinorCycle
---@param start rille.imaging.CleanStart
---@param subtract rille.imaging.Subtract
---@param opts table
---@return rille.Array, table
return function(minor, start, subtract, opts)
  local self = setmetatable({ minor = minor, start = start, opts = opts, cycles = 0 }, Major)
  self.residual = residual_of(start.dirty.data, start.samples.values)
  self.floor = opts.epsilon * op.abs(self.residual.known):max()
  self.is_masking, self.trusts_scatter = opts.auto_mask ~= nil, opts.is_cautious or false
  local reason, message
  repeat
    reason, message = self:advance(subtract)
  until reason
  return self.residual.pixels, { reason = reason, message = message, cycles = self.cycles }
end
