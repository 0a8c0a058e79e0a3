-- The sparse solvers, to 1e-6 in double precision. The rivals get the same systems, through files.
-- Whole solves stop by Flow's rule, as the rivals' do. An iteration is timed by the default rule,
-- and so is "checked", which is a whole solve with its bound of the error.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

local sparse, duration = rille.sparse, require("rille.units").duration_text
local data = os.getenv "RILLE_TEST_DATA"

---@type table<string, fun(device?: string): rille.SparseMatrix, rille.Array>
local systems = {
  small = function(device) return sparse.reservoir({ 36, 56, 22 }, { device = device }) end,
  large = function(device) return sparse.reservoir({ 60, 220, 85 }, { device = device }) end,
  stiff = function(device)
    return sparse.reservoir({ 60, 220, 85 }, { device = device, stiff = true })
  end,
  spe9 = function(device)
    local function read(part)
      return sparse.read(("%s/sparse/spe9_%s.mm.gz"):format(data, part), { device = device })
    end
    return read "A", read "b"
  end,
}

---@param work "iteration"|"update"|"cpr"|"checked"
---@param system string
---@return fun(): number, number, string
local function measure(work, system)
  return function()
    local a, b = systems[system]()
    local cpr = { preconditioner = "cpr", pressure = system == "spe9" and 2 or 1 }
    local ilu0 = { method = "bicgstab", preconditioner = "ilu0" }
    local solver <close> = sparse.solver(a, (work == "cpr" or work == "checked") and cpr or ilu0)
    local by_flow = { tolerance = 1e-6, rule = "flow" }
    local timed = work == "cpr" and by_flow or { tolerance = 1e-6 }
    local x, info = solver:solve(b, by_flow)
    local iterations = work == "iteration" and select(2, solver:solve(b, timed)).iterations or 1
    local seconds = harness.time(1, function()
      if work ~= "iteration" then solver:update(a.values) end
      if work ~= "update" then solver:solve(b, timed):free() end
    end)
    answers.finite((solver:solve(b, timed))) -- by the timed rule, and after the timed updates
    local note = ("%g iterations; analysis %s, multigrid %s; uses %.2f times the matrix"):format(
      info.iterations,
      duration(solver.analysis_seconds),
      duration(solver.aggregation_seconds),
      solver.bytes / (8 * a.values.size + 4 * a.blocks)
    )
    return seconds / iterations, answers.relative(a * x, b), note
  end
end

---@param name string
---@return string
local function petsc(name)
  local command = "OMP_NUM_THREADS=1 python3 " .. harness.root .. "/tests/baselines/sparse.py"
  if not rivals.has_python_module "petsc4py" then return "" end
  return rivals.on_system(command, name, systems.small "cpu")
end

---@param system string
---@return rille.Baseline
local function cusparse(system)
  local program = harness.programs .. "/baseline_sparse"
  return function(name)
    if not rivals.has_program(program) then return "" end
    return rivals.on_system(program, name, systems[system] "cpu")
  end
end

local benchmarks = {
  {
    name = "sparse.checked.large",
    device = "cuda",
    measure = measure("checked", "large"),
    tolerance = 1.1e-6,
  },
  {
    name = "sparse.iteration_cpu",
    device = "cpu",
    measure = harness.on_one_thread("sparse.iteration_cpu", measure("iteration", "small")),
    tolerance = 1.1e-6,
    baseline = petsc,
  },
  -- The rival's ILU0 does not converge on this one.
  {
    name = "sparse.cpr.stiff",
    device = "cuda",
    measure = measure("cpr", "stiff"),
    tolerance = 1.1e-6,
  },
}
for _, work in ipairs { "iteration", "update", "cpr" } do
  for _, system in ipairs { "small", "large", data and "spe9" } do
    benchmarks[#benchmarks + 1] = {
      name = ("sparse.%s.%s"):format(work, system),
      device = "cuda",
      measure = measure(work, system),
      tolerance = 1.1e-6,
      baseline = cusparse(system),
    }
  end
end
return benchmarks
