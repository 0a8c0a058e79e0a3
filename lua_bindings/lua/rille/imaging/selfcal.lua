-- Self-calibration, as a recipe: image, solve for gains against the model, correct, and again.
local check = require "rille.check"
local clean = require "rille.imaging.clean"
local core = require "rille.core"
local gains = require "rille.gains"
local imager = require "rille.imaging.imager"
local options = require "rille.options"

local selfcal = {}

local schema =
  options.merge(clean.schema, { rounds = "integer", phase_rounds = "integer", solve = "table" })

--- Each round solves from the data as they were observed. Amplitudes are normalised, since the
--- model lacks the faintest flux.
---@param vis rille.Visibilities
---@param given table
---@return rille.imaging.Cleaned, table
function selfcal.selfcal(vis, given)
  local opts = imager.read(vis, given, schema)
  local rounds = check.integer(opts.rounds or 6, "rounds", 1)
  local phase_rounds = check.integer(opts.phase_rounds or 2, "phase_rounds", 0)
  local plan <close> = imager.new(vis, opts)
  local cautious = options.merge(opts, { auto_mask = math.max(opts.auto_mask or 0, 6), sigma = 1 })
  local corrected, solution, noise = vis, nil, {}
  for round = 1, rounds do
    local result = clean.run(plan, corrected, cautious)
    if result.iterations == 0 then
      check.fail "no source stands 6 sigma above the noise, to calibrate on"
    end
    local model = plan:predict(result.model).data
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
