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
  options.merge(clean.schema, { rounds = "count", phase_rounds = "natural", solve = "table" })

--- Gains would take up any artefact that enters the model, and keep it. So early models have only
--- what stands far above the noise.
---@param start rille.imaging.CleanStart
---@param responses rille.imaging.Responses
---@param round integer
---@param opts table
---@return rille.imaging.Cleaned
local function cautious_clean(start, responses, round, opts)
  local contrast = start.dirty:peak() / image.noise(start.dirty.data) --[[@as number]]
  if contrast <= 6 then check.fail "no source stands 6 sigma above the noise, to calibrate on" end
  local level = math.max(6, math.min(contrast / 2, 60 / 2 ^ round))
  local result = clean.run(start, options.merge(opts, { auto_mask = level, sigma = 1 }), responses)
  if result.iterations > 0 then return result end
  return check.fail("CLEAN found no model to calibrate on, and stopped by %s", result.reason)
end

--- Each round solves from the data as they were observed. Amplitudes are normalised, since the
--- model lacks the faintest flux.
---@param vis rille.Visibilities
---@param given table
---@return rille.imaging.Cleaned, table
function selfcal.selfcal(vis, given)
  local began, opts = core.clock(), clean.complete(imager.read(vis, given, schema))
  local rounds, phase_rounds = opts.rounds or 6, opts.phase_rounds or 2
  if not visibilities.sees_intensity[core.product(vis, opts)] then
    check.fail "the product must be I or a parallel hand, since the model is unpolarised"
  end
  local plan <close> = imager.new(vis, opts)
  local corrected, solution, noise = vis, nil, {}
  local start = clean.start(plan)
  local responses = clean.responses(start, opts)
  for round = 1, rounds do
    local result = cautious_clean(start, responses, round, opts)
    local model =
      plan:predict(image.with(result.model --[[@as rille.imaging.Image]], { product = "I" })).data
    local settings = options.merge({ phase_only = round <= phase_rounds }, opts.solve or {})
    solution =
      gains.solve(vis, core.reshape(model, { 1, table.unpack(model.shape) }), settings):normalise()
    corrected, noise[round] = solution:apply(vis), result.noise
    start = clean.start(plan, corrected)
    responses = clean.responses(start, opts, responses)
    core.progress("self-calibration", round, rounds)
  end
  start.began = began
  local result, info = clean.run(start, opts, responses)
  noise[rounds + 1] = result.noise
  result.solution, result.corrected, info.history = solution, corrected, noise
  return result, info
end

return selfcal
