-- Self-calibration, as a recipe: image, solve for gains against the model, correct, and again.
local check = require "rille.check"
local clean = require "rille.imaging.clean"
local core = require "rille.core"
local gains = require "rille.gains"
local imager = require "rille.imaging.imager"
local options = require "rille.options"
local record = require "rille.record"
local sampling = require "rille.gains.sampling"
local visibilities = require "rille.radio.visibilities"

local selfcal = {}

--- Gains would take up any artefact that enters the model, and keep it. So early models have only
--- what stands far above the scatter.
---@param plan rille.imaging.WideImager
---@param vis rille.Visibilities
---@param round integer
---@param opts table
---@return rille.imaging.Cleaned
local function cautious_clean(plan, vis, round, opts)
  local cautious = options.merge(opts, { caution = 60 / 2 ^ round, quiet = true })
  local result = clean.run(plan, vis, cautious, core.clock())
  if result.iterations > 0 then return result end
  return check.fail("CLEAN found no model to calibrate on, and stopped by %s", result.reason)
end

--- Applying gains leaves a weak antenna little weight, but uniform and Briggs weights would give
--- that back to its noise. So for those its gains are dropped.
---@param solution rille.gains.Solution
local function drop_weak_gains(solution)
  local sizes = core.operations.abs(sampling.with_polarisations(solution.gains, 2))
  local least = sampling.usual_sizes(sizes[core.operations.isfinite(sizes)])
  local is_weak = core.operations.lt(sizes, least):any { axis = 5, keepdims = true }
  solution.gains = core.operations.where(is_weak, 0 / 0, solution.gains)
end

--- The gains for a model, and their record.
---@param vis rille.Visibilities
---@param model rille.Array
---@param is_phase boolean
---@param opts table
---@return rille.GainSolution, rille.GainInfo
local function calibrate(vis, model, is_phase, opts)
  local settings = options.merge({ phase_only = is_phase }, opts.solve or {}, { quiet = true })
  local found, info =
    gains.solve(vis, core.reshape(model, { 1, table.unpack(model.shape) }), settings)
  if info.reason == "no data" then check.fail("no gains could be solved for: %s", info.message) end
  local solution = found:normalise()
  if opts.robust or (opts.weighting or "natural") ~= "natural" then drop_weak_gains(solution) end
  return solution, info
end

--- Each round solves from the data as they were observed. Amplitudes are normalised, since the
--- model lacks the faintest flux.
---@param vis rille.Visibilities
---@param given table
---@return rille.imaging.Cleaned, table
function selfcal.selfcal(vis, given)
  local began, opts = core.clock(), clean.read(vis, given, "SelfcalOptions")
  local rounds, phase_rounds = opts.rounds or 6, opts.phase_rounds or 2
  if not visibilities.sees_intensity[core.product(vis, opts)] then
    check.fail "the product must be I or a parallel hand, since the model is unpolarised"
  end
  local plan <close> = imager.new(vis, opts)
  local corrected, solution, solved, noise = vis, nil, nil, {}
  for round = 1, rounds do
    local result = cautious_clean(plan, corrected, round, opts)
    result.model.product = "I"
    local model = plan:predict(result.model).data
    solution, solved = calibrate(vis, model, round <= phase_rounds, opts)
    corrected, noise[round] = solution:apply(vis), result.noise
    core.progress("self-calibration", round, rounds)
  end
  local result, info = clean.run(plan, corrected, options.merge(opts, { quiet = true }), began)
  noise[rounds + 1] = result.noise
  result.solution, result.corrected, info.history = solution, corrected, noise
  -- What the data leave open of the gains has no part in correcting those same data.
  if not (solved.converged or solved.reason == "singular") then
    for _, each in ipairs { result, info } do
      each.converged, each.reason = false, solved.reason
      each.message = "in the last solve for gains, " .. solved.message
    end
  end
  record.warn("selfcal", info, opts.quiet)
  return result, info
end

return selfcal
