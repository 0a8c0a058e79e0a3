-- Fifty steps of copper in plane-strain compression, with all that a run needs to set up, and the
-- making of its database.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

local crystal, steps = rille.crystal, 50
local rolling = { { 0.001, 0, 0 }, { 0, 0, 0 }, { 0, 0, -0.001 } }

--- The error is that of one step's turn of each grain, which is its looked-up spin, or of the mean
--- stresses of a whole run if that is larger. It is against the exact sum or solve, in float64.
---@param opts table
---@return number
local function error_of(opts)
  local exact, own = { L = rolling, dt = 20, steps = 1 }, {}
  for name, value in pairs(opts) do
    own[name] = value
  end
  exact.database = opts.database and opts.database:with { dtype = "float64" }
  own.steps, own.method = 1, opts.database and "slice" or nil
  local grains = crystal.random_texture(2048, { seed = 4 })
  local expected, actual = crystal.taylor(grains, exact), crystal.taylor(grains, own)
  local start = grains.quaternions
  local wrong =
    answers.relative(actual.texture.quaternions - start, expected.texture.quaternions - start)
  local rest = { steps = steps - 1 }
  return answers.worse(
    wrong,
    answers.relative(actual:continue(rest).stress, expected:continue(rest).stress)
  )
end

---@param count integer
---@param dtype string
---@param is_spectral boolean
---@return fun(): number, number, string
local function stepping(count, dtype, is_spectral)
  return function()
    local context, opts = rille.use(), { L = rolling, dt = 20, steps = steps, dtype = dtype }
    if is_spectral then
      opts.database = crystal.database(crystal.copper, { rows = 8192, dtype = dtype })
      opts.tolerance = 1e-3
    end
    local grains = crystal.random_texture(count, { seed = 3, dtype = dtype })
    local info
    local function run()
      if is_spectral then opts.database:forget() end
      local made
      made, info = crystal.taylor(grains, opts)
      made.texture.quaternions:free()
      made.texture.resistance:free()
    end
    local seconds = harness.time(1, run) / steps
    assert(info.converged, info.message)
    collectgarbage()
    local before = context:memory({ reset_peak = true }).live -- with the slice
    local whole = crystal.taylor(grains, opts)
    local note = ("%s (order %d); %.0f bytes a grain"):format(
      info,
      info.order,
      (context:memory().peak - before) / count
    )
    answers.finite(whole.stress)
    answers.finite(whole.texture.quaternions)
    return seconds, error_of(opts), note
  end
end

--- A single run, with its FFT plans. The error is that of a random texture's Taylor factor.
---@return number, number
local function generating()
  local db
  local seconds = rille.time(
    function() db = crystal.database(crystal.copper) end,
    { runs = 1, warm_up = false }
  )
  local grains, opts =
    crystal.random_texture(4096, { even = true }), { L = rolling, dt = 0, steps = 1 }
  local exact = crystal.taylor(grains, opts).taylor_factor
  opts.database = db
  return seconds, answers.relative(crystal.taylor(grains, opts).taylor_factor, exact)
end

local baseline, benchmarks = rivals.built "spectral", {}
for _, case in ipairs {
  { "database", generating },
  { "spectral_step", stepping(1 << 22, "float32", true), baseline },
  { "direct_step", stepping(1 << 22, "float32", false), baseline },
  { "spectral_step_double", stepping(1 << 22, "float64", true) },
  { "direct_step_double", stepping(1 << 22, "float64", false) },
  { "database_cpu", generating },
  { "spectral_step_cpu", stepping(1 << 18, "float32", true) },
  { "direct_step_cpu", stepping(1 << 16, "float32", false) },
} do
  benchmarks[#benchmarks + 1] = {
    name = "crystal." .. case[1],
    device = case[1]:find "_cpu$" and "cpu" or "cuda",
    measure = case[2],
    tolerance = case[2] == generating and 5e-3 or 1e-3,
    baseline = case[3],
  }
end
return benchmarks
