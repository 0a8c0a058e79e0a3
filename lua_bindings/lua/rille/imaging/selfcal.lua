-- Self-calibration, as a recipe: image, solve for gains against the model, correct, and again.
local check = require "rille.check"
local clean = require "rille.imaging.clean"
local core = require "rille.core"
local gains = require "rille.gains"
local image = require "rille.imaging.image"
local imager = require "rille.imaging.imager"
local options = require "rille.options"
local visibilities = require "rille.radio.visibilities"

local selfcal = {}

local schema =
  options.merge(clean.schema, { rounds = "integer", phase_rounds = "integer", solve = "table" })

--- Gains would take up any artefact that enters the model, and keep it. So early models have only
--- what stands far above the noise.
---@param plan rille.imaging.WideImager
---@param vis rille.Visibilities
---@param round integer
---@param opts table
---@return rille.imaging.Cleaned
local function cautious_clean(plan, vis, round, opts)
  local dirty = plan:dirty(vis)
  local contrast = dirty:peak() / image.noise(dirty.data) --[[@as number]]
  if contrast <= 6 then check.fail "no source stands 6 sigma above the noise, to calibrate on" end
  local level = math.max(6, math.min(contrast / 2, 60 / 2 ^ round))
  local result = clean.run(plan, vis, options.merge(opts, { auto_mask = level, sigma = 1 }))
  if result.iterations > 0 then return result end
  return check.fail("CLEAN found no model to calibrate on, and stopped by %s", result.reason)
end

--- Each round solves from the data as they were observed. Amplitudes are normalised, since the
--- model lacks the faintest flux.
---@param vis rille.Visibilities
---@param given table
---@return rille.imaging.Cleaned, table
function selfcal.selfcal(vis, given)
  local opts = imager.read(vis, given, schema)
  local rounds = check.integer(opts.rounds or 6, "rounds", 1)
  local phase_rounds = check.integer(opts.phase_rounds or 2, "phase_rounds", 0)
  if not visibilities.sees_intensity[core.product(vis, opts)] then
    check.fail "the product must be I or a parallel hand, since the model is unpolarised"
  end
  local plan <close> = imager.new(vis, opts)
  local corrected, solution, noise = vis, nil, {}
  for round = 1, rounds do
    local result = cautious_clean(plan, corrected, round, opts)
    local model =
      plan:predict(image.with(result.model --[[@as rille.imaging.Image]], { product = "I" })).data
    local settings = options.merge({ phase_only = round <= phase_rounds }, opts.solve or {})
    solution =
      gains.solve(vis, core.reshape(model, { 1, table.unpack(model.shape) }), settings):normalise()
    corrected, noise[round] = solution:apply(vis), result.noise
    core.progress("self-calibration", round, rounds)
  end
  local result, info = clean.run(plan, corrected, opts)
  noise[rounds + 1] = result.noise
  result.solution, result.corrected, info.history = solution, corrected, noise
  return result, info
end

return selfcal
