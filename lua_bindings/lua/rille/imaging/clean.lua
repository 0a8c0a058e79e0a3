-- CLEAN with major cycles (Schwab 1984): its options, its stopping rules, and its inputs.
local beam = require "rille.imaging.beam"
local check = require "rille.check"
local cleaned = require "rille.imaging.cleaned"
local core = require "rille.core"
local files = require "rille.files"
local gridding = require "rille.imaging.gridding"
local image = require "rille.imaging.image"
local imager = require "rille.imaging.imager"
local minor_cycle = require "rille.imaging.minor_cycle"
local options = require "rille.options"
local runs = require "rille.runs"
local units = require "rille.units"

local op = core.operations
local clean = {}

clean.schema = {
  threshold = "number|string",
  sigma = "number",
  auto_mask = "number",
  mask = "any",
  gain = "number",
  major_gain = "number",
  max_iterations = "integer",
  max_cycles = "integer",
  scales = "boolean|table",
  scale_bias = "number",
  beam = "number|string|table",
}

local defaults =
  { gain = 0.1, major_gain = 0.8, max_iterations = 1000000, max_cycles = 50, scale_bias = 0.6 }
local largest_side, most_scales = 16384, 16

--- The PSF's outskirts only steer the minor cycle, so they need little accuracy.
defaults.psf_epsilon = 1e-4

---@param given table
---@return table
local function complete(given)
  local opts = options.merge(defaults, given)
  for _, name in ipairs { "gain", "major_gain", "scale_bias" } do
    if check.positive(opts[name], name) > 1 then check.fail_type(name, "at most 1", opts[name]) end
  end
  opts.sigma = opts.sigma or not opts.threshold and (opts.auto_mask and 1 or 3) or 0
  opts.threshold = units.flux(opts.threshold or 0, "threshold")
  for _, name in ipairs { "threshold", "sigma", "auto_mask", "max_iterations", "max_cycles" } do
    if check.finite(opts[name] or 0, name) < 0 then
      check.fail_type(name, "0 or more", opts[name])
    end
  end
  opts.beam = opts.beam and beam.read(opts.beam)
  return opts
end

--- True where components may go; nil for everywhere.
---@param given any a file's name, an image or an array
---@param dirty rille.Array
---@return rille.Array?
local function read_mask(given, dirty)
  local sky = op.isfinite(dirty)
  if given == nil then return not sky:all() and sky or nil end
  if type(given) == "string" then given = files.load(given, { device = dirty.context }) end
  local mask = core.kind(given) == "image" and given.data
    or check.array(given, "mask", dirty.context)
  local own, wanted = table.concat(mask.shape, "x"), table.concat(dirty.shape, "x")
  if mask.size ~= dirty.size or own:match "%d+x%d+$" ~= wanted then
    check.fail("the mask has shape %s, but the image has %s", own, wanted)
  end
  mask = sky
    & op.gt(
      op.abs(core.reshape(core.copy(core.to(mask, dirty.context), "float64"), dirty.shape)),
      0
    )
  return mask:any() and mask or check.fail "the mask is empty"
end

--- In pixels. By default they double from four beams up to half the image.
---@param given boolean|number[]|nil
---@param beam_pixels number
---@param size integer[]
---@return number[]
local function read_scales(given, beam_pixels, size)
  local widths, side = { 0 }, math.min(size[1], size[2])
  if type(given) == "table" then
    widths = #given > 0 and runs.distinct(check.array(given, "scales", "cpu")):totable() or {}
    if
      #widths == 0
      or #widths > most_scales
      or not (widths[1] >= 0 and widths[#widths] <= 2 * side)
    then
      check.fail("scales is true, or 1 to %d widths from 0 to %d pixels", most_scales, 2 * side)
    end
  end
  while given == true and 2 ^ (#widths + 1) * beam_pixels <= side / 2 do
    widths[#widths + 1] = 2 ^ (#widths + 1) * beam_pixels
  end
  return widths
end

---@param pixels rille.Array
---@return rille.Array
local function without_nan(pixels) return op.where(op.isnan(pixels), 0, pixels) end

--- The level to stop at, and the reason that it would be.
---@param opts table
---@param noise number
---@param floor number
---@return number, string
local function stopping_level(opts, noise, floor)
  local level = math.max(opts.threshold, opts.sigma * noise, floor)
  return level, level == opts.threshold and "threshold" or level == floor and "accuracy" or "noise"
end

--- Gives the residual, the reason for stopping, and the number of major cycles. A cycle after which
--- the residual is both brighter and stronger is undone.
---@param minor rille.imaging.MinorCycle
---@param residual rille.Array
---@param residual_of fun(model: rille.Array): rille.Array
---@param opts table
---@return rille.Array, string, integer
local function cycle(minor, residual, residual_of, opts)
  local cycles, is_masking, last = 0, opts.auto_mask ~= nil, nil
  local floor = opts.epsilon * op.abs(without_nan(residual)):max()
  while true do
    local known, noise = without_nan(residual), image.noise(residual)
    local peak, power = select(3, minor:choose(known)), (known ^ 2):sum()
    if last and not (peak <= last.peak or power <= last.power) then
      last.restore()
      return last.residual, "diverged", cycles
    end
    local level, reason = stopping_level(opts, noise, floor)
    if is_masking then level = math.max(level, opts.auto_mask * noise) end
    if peak <= level and not is_masking then return residual, reason, cycles end
    if peak <= level then
      is_masking, last = false, nil
      minor:freeze_masks()
    elseif minor.iterations >= opts.max_iterations or cycles >= opts.max_cycles then
      return residual, cycles >= opts.max_cycles and "max_cycles" or "max_iterations", cycles
    else
      last = { peak = peak, power = power, residual = residual, restore = minor:checkpoint() }
      minor:run(known, math.max(0.995 * level, (1 - opts.major_gain) * peak))
      residual, cycles = residual_of(minor.model), cycles + 1
    end
  end
end

--- The PSF for the minor cycle, with the exact one in its middle.
---@param psf rille.Array
---@param make_psf fun(size: integer[], pixel?: number[]): rille.Array
---@return rille.Array
local function widen(psf, make_psf)
  local ny, nx = table.unpack(psf.shape)
  local wide, top, left = make_psf { 2 * ny, 2 * nx }, ny - ny // 2, nx - nx // 2
  wide[{ { top + 1, top + ny }, { left + 1, left + nx } }] = psf
  return without_nan(wide)
end

---@param plan rille.imaging.WideImager
---@param given_vis? rille.Visibilities
---@param given table
---@return rille.imaging.Cleaned, table
function clean.run(plan, given_vis, given)
  local opts, samples, vis =
    options.merge(plan.opts, complete(given)), imager.samples_of(plan, given_vis)
  if math.max(table.unpack(opts.size)) > largest_side then
    check.fail("CLEAN takes up to %d pixels a side", largest_side)
  end
  local function make_psf(size, pixel)
    local own = { size = size, pixel = pixel, epsilon = opts.psf_epsilon }
    local gridder <close> = gridding.plan(vis, plan.used, opts, own)
    return imager.grid(gridder, samples, 1.0, opts)
  end
  local function residual_of(model)
    return imager.grid(
      plan.gridder,
      samples,
      samples.values - core.degrid(plan.gridder, model),
      opts
    )
  end
  local dirty, psf =
    imager.image(plan, samples, vis, samples.values), imager.grid(plan.gridder, samples, 1.0, opts)
  local mask, fitted =
    read_mask(opts.mask, dirty.data), opts.beam or beam.fit(psf, opts.pixel, make_psf)
  opts.beam_pixels = math.sqrt(fitted.major * fitted.minor / (opts.pixel[1] * opts.pixel[2]))
  local minor = minor_cycle(
    widen(psf, make_psf),
    read_scales(opts.scales, opts.beam_pixels, opts.size),
    mask,
    opts
  )
  local residual, reason, cycles = cycle(minor, dirty.data, residual_of, opts)
  return cleaned(image.with(dirty, { beam = fitted }), psf, residual, minor, reason, cycles)
end

---@param vis rille.Visibilities
---@param given table
---@return rille.imaging.Cleaned, table
function clean.clean(vis, given)
  local opts = imager.read(vis, given, clean.schema)
  complete(opts) -- so that a slip is found before the work
  local plan <close> = imager.new(vis, opts)
  return clean.run(plan, nil, opts)
end

return clean
