-- CLEAN: its options and its inputs.
local beam = require "rille.imaging.beam"
local check = require "rille.check"
local cleaned = require "rille.imaging.cleaned"
local core = require "rille.core"
local files = require "rille.files"
local gridding = require "rille.imaging.gridding"
local image = require "rille.imaging.image"
local imager = require "rille.imaging.imager"
local major_cycle = require "rille.imaging.major_cycle"
local minor_cycle = require "rille.imaging.minor_cycle"
local options = require "rille.options"
local record = require "rille.record"
local runs = require "rille.runs"
local units = require "rille.units"

local op = core.operations
local clean = {}

clean.schema = {
  threshold = "number|string",
  sigma = "amount",
  auto_mask = "amount",
  mask = "any",
  gain = "positive",
  major_gain = "positive",
  max_iterations = "natural",
  max_cycles = "natural",
  scales = "boolean|table",
  scale_bias = "positive",
  beam = "number|string|table",
  quiet = "boolean",
}

local defaults =
  { gain = 0.1, major_gain = 0.8, max_iterations = 1000000, max_cycles = 50, scale_bias = 0.6 }
local largest_side, most_scales = 16384, 16

--- The PSF's outskirts only steer the minor cycle, so they need little accuracy.
defaults.psf_epsilon = 1e-4

--- Fills in the defaults, and finds any slip before the work.
---@param given table the options of CLEAN and of its imager
---@return table
function clean.complete(given)
  local opts = options.merge(defaults, given)
  if math.max(table.unpack(opts.size)) > largest_side then
    check.fail("CLEAN takes up to %d pixels a side", largest_side)
  end
  for _, name in ipairs { "gain", "major_gain", "scale_bias" } do
    if opts[name] > 1 then check.fail_type(name, "at most 1", opts[name]) end
  end
  opts.sigma = opts.sigma or not opts.threshold and (opts.auto_mask and 1 or 3) or 0
  opts.threshold = units.flux(opts.threshold or 0, "threshold")
  if opts.threshold < 0 then check.fail_type("threshold", "0 or more", opts.threshold) end
  check.finite(opts.sigma, "sigma")
  check.finite(opts.auto_mask or 0, "auto_mask")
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
  local own, wanted = check.shape_text(mask.shape), check.shape_text(dirty.shape)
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
    local listed = check.list(given, "scales", check.finite)
    widths = runs.distinct(check.array(listed, nil, "cpu")):totable()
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

--- The data of one CLEAN, weighed and imaged.
---@class rille.imaging.CleanStart
---@field plan rille.imaging.WideImager
---@field vis rille.Visibilities
---@field samples rille.imaging.Samples
---@field dirty rille.imaging.Image
---@field began number

---@param plan rille.imaging.WideImager
---@param given? rille.Visibilities by default the plan's own
---@return rille.imaging.CleanStart
function clean.start(plan, given)
  local began, samples, vis = core.clock(), imager.samples_of(plan, given)
  local dirty = imager.image(plan, samples, vis, samples.values)
  return { plan = plan, vis = vis, samples = samples, dirty = dirty, began = began }
end

--- What follows from the weights alone.
---@class rille.imaging.Responses
---@field weights rille.Array
---@field psf rille.Array
---@field wide rille.Array of twice the size, for the minor cycle, with the exact one in its middle
---@field beam rille.Beam

---@param start rille.imaging.CleanStart
---@param opts table
---@param earlier? rille.imaging.Responses of the same plan, which serve if the weights are the same
---@return rille.imaging.Responses
function clean.responses(start, opts, earlier)
  local plan, samples = start.plan, start.samples
  if earlier and op.eq(earlier.weights, samples.weights):all() then return earlier end
  local function make_psf(size, pixel)
    local own = { size = size, pixel = pixel, epsilon = opts.psf_epsilon }
    local gridder <close> = gridding.plan(start.vis, plan.used, opts, own)
    return imager.grid(gridder, samples, 1.0, opts)
  end
  local psf, ny, nx = imager.grid(plan.gridder, samples, 1.0, opts), table.unpack(opts.size)
  local fitted = opts.beam or beam.fit(psf, opts.pixel, make_psf)
  local wide, top, left = make_psf { 2 * ny, 2 * nx }, ny - ny // 2, nx - nx // 2
  wide[{ { top + 1, top + ny }, { left + 1, left + nx } }] = psf
  return { weights = samples.weights, psf = psf, wide = without_nan(wide), beam = fitted }
end

---@param start rille.imaging.CleanStart
---@param given table completed options
---@param kept? rille.imaging.Responses
---@return rille.imaging.Cleaned, table
function clean.run(start, given, kept)
  local gridder, samples, opts = start.plan.gridder, start.samples, options.merge(given)
  local mask, own = read_mask(opts.mask, start.dirty.data), kept or clean.responses(start, opts)
  opts.beam_pixels = math.sqrt(own.beam.major * own.beam.minor / (opts.pixel[1] * opts.pixel[2]))
  local scales = read_scales(opts.scales, opts.beam_pixels, opts.size)
  local minor = minor_cycle(own.wide, scales, mask, opts)
  if not kept then own.wide:free() end
  local function subtract(model)
    local values = samples.values - core.degrid(gridder, model)
    return imager.grid(gridder, samples, values, opts), values
  end
  local residual, outcome = major_cycle(minor, start, subtract, opts)
  local dirty = image.with(start.dirty, { beam = own.beam })
  local result, info = cleaned(dirty, own.psf, residual, minor, outcome, start.began)
  record.warn("clean", info, opts.quiet)
  return result, info
end

---@param vis rille.Visibilities
---@param given table
---@return rille.imaging.Cleaned, table
function clean.clean(vis, given)
  local began, opts = core.clock(), clean.complete(imager.read(vis, given, clean.schema))
  local plan <close> = imager.new(vis, opts)
  return clean.run(options.merge(clean.start(plan), { began = began }), opts)
end

return clean
