-- The multigrid from nothing on a GPU: the analysis, the set-up and, but for "setup", a solve until
-- the plain residual has fallen by 1e-6.
local answers = require "answers"
local harness = require "harness"
local systems = require "systems"

local sparse, cube = rille.sparse, { 160, 160, 160 }

---@param name string
---@param make fun(): rille.SparseMatrix, rille.Array
---@param opts table of the solver
---@return rille.Benchmark
local function from_nothing(name, make, opts)
  opts.tolerance, opts.rule = 1e-6, "flow"
  local function measure()
    local a, b = make()
    local seconds = harness.time(1, function()
      local solver <close> = sparse.solver(a, opts)
      if not name:find "setup" then solver:solve(b):free() end
    end)
    local solver <close> = sparse.solver(a, opts)
    local x, info = solver:solve(b)
    local note = ("%g iterations; uses %.2f times the matrix"):format(
      info.iterations,
      solver.bytes / (8 * a.values.size + 4 * a.blocks)
    )
    return seconds, answers.relative(a * x, b), note
  end
  return { name = name, device = "cuda", measure = measure, tolerance = 1.1e-6 }
end

return {
  from_nothing(
    "sparse.setup.large",
    function() return sparse.reservoir { 60, 220, 85 } end,
    { preconditioner = "cpr" }
  ),
  from_nothing(
    "sparse.amg.cube",
    function() return systems.poisson(cube) end,
    { method = "cg", preconditioner = "amg" }
  ),
  from_nothing(
    "sparse.amg.rough",
    function() return systems.lognormal(cube) end,
    { method = "cg", preconditioner = "amg" }
  ),
}
