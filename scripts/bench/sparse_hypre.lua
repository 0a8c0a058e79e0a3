-- The multigrid against hypre's BoomerAMG under PETSc, on one thread. Each time is of a set-up and
-- a solve from nothing, until the plain residual has fallen by the tolerance.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"
local systems = require "systems"

local data = os.getenv "RILLE_TEST_DATA"

---@param name string
---@param make fun(): rille.SparseMatrix, rille.Array
---@param opts table of the solver
---@return rille.Benchmark
local function against_hypre(name, make, opts)
  local function measure()
    local a, b = make()
    local x, info
    local seconds = harness.time(1, function() x, info = rille.sparse.solve(a, b, opts) end)
    return seconds, answers.relative(a * x, b), ("%g iterations"):format(info.iterations)
  end
  local function baseline()
    local command = "OMP_NUM_THREADS=1 python3 " .. harness.root .. "/tests/baselines/sparse.py"
    return rivals.has_python_module "petsc4py" and rivals.on_system(command, name, make()) or ""
  end
  return {
    name = name,
    device = "cpu",
    measure = harness.on_one_thread(name, measure),
    tolerance = 1.1 * opts.tolerance,
    baseline = baseline,
  }
end

local amg = { method = "cg", preconditioner = "amg", tolerance = 1e-8, rule = "flow" }
local cpr =
  { method = "bicgstab", preconditioner = "cpr", pressure = 2, tolerance = 1e-6, rule = "flow" }

return {
  against_hypre("sparse.hypre.square", function() return systems.poisson { 800, 800 } end, amg),
  against_hypre("sparse.hypre.cube", function() return systems.poisson { 80, 80, 80 } end, amg),
  against_hypre("sparse.hypre.rough", function() return systems.lognormal { 80, 80, 80 } end, amg),
  data and against_hypre("sparse.hypre.reek", function() return systems.reek(data) end, cpr),
}
