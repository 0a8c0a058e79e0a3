-- Fifty steps of copper in plane-strain compression, with all that a run needs to set up, and the
-- making of its database.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

local crystal, steps = rille.crystal, 50
local rolling = { { 0.001, 0, 0 }, { 0, 0, 0 }, { 0, 0, -0.001 } }
local newton_flops = 500 -- of one step for one grain, with each of its 13 powers counted as one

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

--- A step reads and writes a grain's quaternion and resistance, and the direct model's five
--- unknowns too, and reads its weight. Finding its angles or its frame, and turning it, take about
--- 350 operations. Beyond that come 27 cells of nine values, or two of Newton's steps.
---@param count integer
---@param dtype string
---@param is_spectral boolean
---@return table
local function work_of(count, dtype, is_spectral)
  return {
    bytes = count * (is_spectral and 11 or 21) * (dtype == "float32" and 4 or 8),
    flops = count * (350 + (is_spectral and 2 * 27 * 9 or 2 * newton_flops)),
    dtype = dtype,
  }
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

--- The part of the grid that symmetry leaves is solved, by ten of Newton's steps or more. Each of
--- nine datasets is then transformed on a sixteenth of the grid, by a real FFT of 2.5 n log2 n.
local generating_work = {
  flops = 64 * 33 * 32 * 64 * 10 * newton_flops + 9 * 2.5 * 2 ^ 24 * 24,
  dtype = "float64",
}

local baseline, benchmarks = rivals.built "spectral", {}
for _, case in ipairs {
  { "database" },
  { "spectral_step", count = 1 << 22, dtype = "float32", baseline = baseline },
  { "direct_step", count = 1 << 22, dtype = "float32", baseline = baseline },
  { "spectral_step_double", count = 1 << 22, dtype = "float64" },
  { "direct_step_double", count = 1 << 22, dtype = "float64" },
  { "database_cpu" },
  { "spectral_step_cpu", count = 1 << 18, dtype = "float32" },
  { "direct_step_cpu", count = 1 << 16, dtype = "float32" },
} do
  local name, count, dtype = case[1], case.count, case.dtype
  local is_spectral = name:find "^spectral" ~= nil
  benchmarks[#benchmarks + 1] = {
    name = "crystal." .. name,
    device = name:find "_cpu$" and "cpu" or "cuda",
    measure = count and stepping(count, dtype, is_spectral) or generating,
    work = count and work_of(count, dtype, is_spectral) or generating_work,
    tolerance = count and 1e-3 or 5e-3,
    baseline = case.baseline,
  }
end
return benchmarks
