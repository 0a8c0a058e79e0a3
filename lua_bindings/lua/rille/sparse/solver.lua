-- Solvers, and the records of their solves.
local check = require "rille.check"
local core = require "rille.core"
local linalg = require "rille.linalg"
local matrix = require "rille.sparse.matrix"
local options = require "rille.options"
local public = require "rille.public"
local recipe = require "rille.sparse.recipe"
local record = require "rille.record"
local sharing = require "rille.sharing"

local solver = {}

---@class rille.sparse.Solver: rille.Solver
---@field handle userdata
---@field context rille.Context
---@field limits table the options of a solve
---@field exact? rille.sparse.Matrix the caller's float64 matrix, where the solver rounds it
---@field wells? any
local Solver = {}
local class

local limit_schema = {
  tolerance = "amount",
  absolute_tolerance = "amount",
  rule = { "error", "residual", "flow" },
  max_iterations = "natural",
  history = "boolean",
  quiet = "boolean",
}
local solve_schema = options.merge(limit_schema, { guess = "array|table" })
local system_schema = { P = "sparse_matrix", wells = "wells|false", weights = "array|table" }
local schema = options.merge(limit_schema, system_schema, {
  method = { "bicgstab", "gmres", "fgmres", "cg" },
  preconditioner = { "ilu0", "dilu", "jacobi", "cpr", "none" },
  precision = { "double", "mixed", "float" },
  ordering = "string|array|table",
  partition = "array|table",
  base = "base",
  restart = "count",
  replace_zeros = "boolean",
  pressure = "count",
  correction = "positive",
})

local Record = {}

---@param opts? table
---@return rille.plot.Figure
function Record:plot(opts) return require("rille.sparse.pictures").convergence(self, opts) end

local record_class = record.class("solve_info", Record, function(self)
  local bound = self.error and (", and the error is below %.2g"):format(self.error) or ""
  return ("%s; the residual fell to %.2g%s"):format(record.text(self), self.reduction, bound)
end)

--- What the engine takes: handles in place of objects.
---@param a rille.sparse.Matrix?
---@param opts table
---@param context rille.Context
---@return table
local function system_of(a, opts, context)
  return {
    matrix = a and check.live(a).handle,
    P = opts.P and opts.P.handle,
    wells = opts.wells and opts.wells.handle,
    weights = opts.weights and check.array(opts.weights, "weights", context),
    aggregate = opts.aggregate,
  }
end

---@param self rille.sparse.Solver
---@return rille.sparse.Solver
local function refresh(self)
  for name, value in pairs(core.solver_facts(self.handle)) do
    self[name] = value
  end
  return self
end

---@param a any
---@param opts table checked
---@return rille.sparse.Solver
local function new(a, opts)
  local dtype = opts.precision == "float" and "float32" or opts.precision and "float64"
  a = matrix.check(a, "the first argument")
  local exact = dtype == "float32" and a.dtype == "float64" and a:astype "float64" or nil
  a = dtype and dtype ~= a.dtype and a:astype(dtype) or a
  if opts.preconditioner == "cpr" and not opts.pressure and a.block > 1 then
    check.fail "CPR needs the option 'pressure': its place in a block, 2 in OPM Flow's dumps"
  end
  local self = {
    method = opts.method or "bicgstab",
    preconditioner = opts.preconditioner or "ilu0",
    context = a.context,
    exact = exact,
    wells = opts.wells,
    limits = {
      tolerance = opts.tolerance or a.dtype == "float32" and 1e-4 or 1e-8,
      max_iterations = opts.max_iterations or 1000,
      absolute_tolerance = opts.absolute_tolerance or 0,
      rule = opts.rule or "error",
      history = opts.history,
      quiet = opts.quiet,
    },
  }
  local ordering = opts.ordering or "natural"
  self.handle = recipe.new_solver(
    system_of(a, opts, self.context),
    self.method,
    self.preconditioner,
    type(ordering) == "string"
        and options.choice(ordering, "ordering", { "natural", "multicolor", "rcm" })
      or check.array(ordering, "ordering", "cpu"),
    opts.partition and check.array(opts.partition, "partition", "cpu"),
    opts.base or 1,
    opts.restart or 30,
    opts.precision == "mixed",
    opts.replace_zeros,
    opts.pressure or 1,
    opts.correction or 1.5
  )

  return refresh(setmetatable(self, class))
end

--- A point of a sweep is about to update a solver that all points share. New aggregates or weights
--- cannot be taken back, so for those the point gets a solver of its own.
---@param self rille.sparse.Solver
---@param system table
local function undo_later(self, system)
  local shared, exact, wells = self.handle, self.exact, self.wells
  local before = sharing.recipes[shared]
  sharing.undo_later(self, function()
    if self.handle ~= shared then core.release(self.handle) end
    self.handle, self.exact, self.wells = shared, exact, wells
    recipe.restore(shared, before)
    refresh(self)
  end)
  local is_lasting = system.aggregate or system.weights and not before.present.weights
  if is_lasting and sharing.pinned[shared] then self.handle = recipe.make(before) end
end

---@param values? any
---@param opts? table
---@return rille.sparse.Solver
function Solver:update(values, opts)
  if core.kind(values) == "table" and values[1] == nil then
    values, opts = nil, values
  end
  opts = options.read(opts, options.merge(system_schema, { aggregate = "boolean" }))
  local system =
    system_of(core.kind(values) == "sparse_matrix" and values or nil, opts, self.context)
  system.values = not system.matrix and values and check.array(values, "the values", self.context)
    or nil
  if sharing.pinned[self] then undo_later(self, system) end
  recipe.update(self.handle, system)
  if opts.wells ~= nil then self.wells = opts.wells end
  if self.exact and values then
    local given = system.values or values.values
    self.exact = self.exact:with(core.reshape(core.copy(given, "float64"), self.exact.values.shape))
  end
  return refresh(self)
end

--- The engine has judged the system as it rounded it to float32. This judges the caller's own.
---@param self rille.sparse.Solver
---@param b rille.Array
---@param x rille.Array
---@param opts table with the guess as an array
---@param info table
local function judge_unrounded(self, b, x, opts, info)
  local function multiply(vector)
    vector = core.reshape(core.copy(vector, "float64"), b.shape)
    local product = self.exact and self.exact * vector or self:multiply(vector)
    return self.exact and self.wells and product - self.wells * vector or product
  end
  local is_flow = opts.rule == "flow"
  local first, last = is_flow and opts.guess and b - multiply(opts.guess) or b, b - multiply(x)
  local function reduction(scales)
    local before = linalg.norm(first * scales)
    return before == 0 and 0 or linalg.norm(last * scales) / before
  end
  local ones = core.full(b.shape, "float32", self.context, 1)
  local scales = core.copy(core.apply_solver(self.handle, ones, "scale rows"), "float64")
  info.true_reduction, info.reduction = reduction(1), reduction(is_flow and 1 or scales)
  local agrees = info.reduction <= 1.1 * opts.tolerance
    or linalg.norm(last) <= opts.absolute_tolerance
  if info.reason == "converged" and not agrees then
    info.reason, info.error = "stagnation", nil
  elseif info.closed and self.exact then -- rounding may have lost what fixes the constant
    local row_sums = multiply(ones) * scales
    if linalg.norm(row_sums) > 1e-15 * math.sqrt(b.size) then
      info.reason, info.error, info.closed = "inaccurate", nil, false
    end
  end
end

--- What to try where the method makes no headway. Incomplete factors can be unstable, or indefinite
--- though the matrix is not, and Jacobi's cannot.
---@param self rille.sparse.Solver
---@return string
local function other_ways(self)
  local is_incomplete = self.preconditioner ~= "jacobi" and self.preconditioner ~= "none"
  local other = ("preconditioner = '%s'"):format(is_incomplete and "jacobi" or "ilu0")
  if self.method == "cg" then
    return ("if the matrix is positive definite try %s, and else method = 'gmres'"):format(other)
  end
  local general = self.method == "bicgstab" and "method = 'gmres'" or "a larger restart"
  local text = "for a positive definite matrix try method = 'cg', with preconditioner = 'ilu0' or "
    .. "else 'jacobi'; for another try %s, or %s"
  return text:format(general, other)
end

--- The cause of a failure, and its cure.
---@param self rille.sparse.Solver
---@param info table
---@param is_single boolean
---@return string?
local function message_of(self, info, is_single)
  if info.reason == "converged" then return nil end
  local ways, wider = other_ways(self), is_single and "solve in float64, or " or ""
  local hidden = "the error of x could not be bounded; "
  if info.error then
    hidden = ("x may be off by %.2g of its size; "):format(info.error)
    local enough = ("if that will do, give tolerance = %.0e; else "):format(4 * info.error ^ 2)
    hidden = hidden .. (info.error < 0.1 and enough or "")
  end
  local cures = {
    ["iteration limit"] = "raise max_iterations, or " .. ways,
    stagnation = ("rounding allows no less; %sraise the tolerance above that"):format(wider),
    diverged = "it then grew, so x is the best iterate; check that there is a solution; " .. ways,
    breakdown = self.method == "cg"
        and "the matrix or its preconditioner is not positive definite; " .. ways
      or "the method then divided by zero; check that there is a solution; " .. ways,
    ["not finite"] = "look for NaN, infinity or overflow in the matrix and in b",
    singular = "but the matrix is singular to working precision, so other x do as well; if any "
      .. "will do, give rule = 'residual'",
    inaccurate = ("but the matrix is so ill-conditioned that %s%s%s"):format(hidden, wider, ways)
      .. "; if only the residual matters, give rule = 'residual'",
  }
  return ("the residual fell to %.2g; %s"):format(info.reduction, cures[info.reason])
end

---@param self rille.sparse.Solver
---@param name string the function, for a warning
---@param b rille.ArrayLike
---@param opts table checked
---@return rille.Array, table
local function solve(self, name, b, opts)
  opts = options.merge(self.limits, opts)
  opts.guess = opts.guess and check.array(opts.guess, "the guess", self.context)
  b = check.array(b, "b", self.context)
  local x, history, info = core.iterate(
    self.handle,
    b,
    opts.guess,
    opts.tolerance,
    opts.max_iterations,
    opts.rule,
    opts.absolute_tolerance
  )
  if self.exact or x.dtype == "float32" and b.dtype ~= "float32" then
    judge_unrounded(self, b, x, opts, info)
  end
  info.history = opts.history ~= false and history or nil
  info.rate = info.iterations > 0 and info.reduction ^ (1 / info.iterations) or 0
  info.method, info.preconditioner = self.method, self.preconditioner
  info.message = message_of(self, info, x.dtype == "float32")
  record.warn(name, record.finish(info, nil, record_class), opts.quiet)
  return x, info
end

---@param b rille.ArrayLike
---@param opts? table
---@return rille.Array, table
function Solver:solve(b, opts) return solve(self, "solve", b, options.read(opts, solve_schema)) end

---@param x rille.ArrayLike
---@return rille.Array
function Solver:multiply(x)
  return core.apply_solver(self.handle, check.array(x, "x", self.context), "multiply")
end

---@param r rille.ArrayLike
---@return rille.Array
function Solver:precondition(r)
  return core.apply_solver(self.handle, check.array(r, "r", self.context), "precondition")
end

function Solver:free()
  core.release(self.handle)
  if self.exact then self.exact:free() end
end

class = public.class("solver", Solver, function(self)
  local grids = self.amg_rows[1]
      and "; multigrid of " .. table.concat(self.amg_rows, ", ") .. " rows"
    or ""
  return ("%s solver with %s on %s: %d levels%s"):format(
    self.method,
    self.preconditioner,
    self.context.name,
    self.levels,
    grids
  )
end)
class.__send = sharing.all_but()

---@param a rille.sparse.Matrix
---@param opts? table
---@return rille.sparse.Solver
function solver.solver(a, opts) return new(a, options.read(opts, schema)) end

---@param a rille.sparse.Matrix
---@param b rille.ArrayLike
---@param opts? table
---@return rille.Array, table
function solver.solve(a, b, opts)
  opts = options.read(opts, options.merge(schema, solve_schema))
  local once <close> = new(a, opts)
  return solve(once, "sparse.solve", b, { guess = opts.guess })
end

return solver
