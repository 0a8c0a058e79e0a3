-- Compares preconditioners on a system in Matrix Market files: rille solve.lua A.mm b.mm
-- With `ones` for b.mm, b is the matrix times a vector of ones.
-- block=N overrides the file's block size. CPR is tried with each unknown of a block as the
-- pressure, unless pressure=N says which. rule=flow stops as OPM Flow does.
-- The convergence figure goes into the current folder.
local args = rille.args {
  "matrix",
  "rhs",
  block = 0,
  pressure = 0,
  method = "bicgstab",
  tolerance = 1e-6,
  max_iterations = 1000,
  rule = "error",
  out = "convergence.png",
}

local a = rille.sparse.read(args.matrix, { block = args.block > 0 and args.block or nil })
if not a.block then error(args.matrix .. " holds a vector; give the matrix first", 0) end
local b = args.rhs == "ones" and a * rille.ones(a.shape[2]) or rille.sparse.read(args.rhs)
if b.block and math.min(table.unpack(b.shape)) == 1 then b = b:dense():flatten() end
if b.block or #b ~= a.shape[1] then
  error(("%s must hold a vector of %d numbers"):format(args.rhs, a.shape[1]), 0)
end

---@type [string, table][]
local trials = {
  { "Jacobi", { preconditioner = "jacobi" } },
  { "DILU", { preconditioner = "dilu" } },
  { "ILU0", { preconditioner = "ilu0" } },
  { "ILU0, mixed", { precision = "mixed" } },
  { "ILU0, multicolour", { ordering = "multicolor" } },
}
if a.block == 1 then trials[#trials + 1] = { "AMG", { preconditioner = "amg" } } end
for place = 1, args.method == "cg" and 0 or a.block do
  if args.pressure == 0 or args.pressure == place then
    trials[#trials + 1] =
      { "CPR, pressure " .. place, { preconditioner = "cpr", pressure = place } }
  end
end

local figure = rille.plot.figure { title = args.matrix:match "[^/]*$" }

--- The second update and solve are timed, since the first load a GPU's code.
---@param name string
---@param opts table
---@return string
local function try(name, opts)
  opts.method, opts.tolerance, opts.max_iterations =
    args.method, args.tolerance, args.max_iterations
  opts.rule, opts.quiet = args.rule, true
  local solver <close> = rille.sparse.solver(a, opts)
  solver:solve(b, { max_iterations = 1 })
  local _, info = solver:update(a):solve(b)
  info:plot { figure = figure, label = name }
  return ("%10g %9.1e %9s %11.2f %10.2f %10.2f  %s"):format(
    info.iterations,
    info.reduction,
    info.error and ("%.1e"):format(info.error) or "",
    1e3 * (solver.analysis_seconds + solver.aggregation_seconds),
    1e3 * solver.update_seconds,
    1e3 * info.seconds,
    info.reason
  )
end

print(a)
print(
  ("%-18s %10s %9s %9s %11s %10s %10s"):format(
    "",
    "iterations",
    "residual",
    "error",
    "set-up, ms",
    "update, ms",
    "solve, ms"
  )
)
local any_ran = false
for _, trial in ipairs(trials) do
  local ran, line = pcall(try, table.unpack(trial))
  print(("%-18s %s"):format(trial[1], ran and line or tostring(line):gsub("^.-:%d+: ", "")))
  any_ran = any_ran or ran
end
if not any_ran then os.exit(1, true) end
figure:save(args.out)
print("The residuals are drawn in " .. args.out)
