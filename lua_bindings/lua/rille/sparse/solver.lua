-- Solvers, and the records of their solves.
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local matrix = require "rille.sparse.matrix"
local options = require "rille.options"
local public = require "rille.public"
local recipe = require "rille.sparse.recipe"
local record = require "rille.record"
local sharing = require "rille.sharing"

local solver = {}

---@class rille.sparse.Solver: rille.Solver
---@field handle userdata
---@field own table `quiet`, and the options that are functions, which the engine gets at each call
local Solver = {}
local class

local schemas = contract.schemas "sparse"

local Record = {}

---@param opts? table
---@return rille.plot.Figure
function Record:plot(opts) return require("rille.sparse.pictures").convergence(self, opts) end

local record_class = record.class("solve_info", Record, function(self)
  local bound = self.error and (", and the error is below %.2g"):format(self.error) or ""
  return ("%s; the residual fell to %.2g%s"):format(record.text(self), self.reduction, bound)
end)

---@param self rille.sparse.Solver
---@return rille.sparse.Solver
local function refresh(self)
  for name, value in pairs(core.solver_facts(self.handle)) do
    self[name] = value
  end
  return self
end

--- In a sweep a point shares the handle but has its own copy of each function, so the handle must
--- hold none.
---@param a any a matrix, or the function that multiplies by one
---@param opts table checked
---@param b? rille.Array which gives the size of such a function
---@return rille.sparse.Solver
local function new(a, opts, b)
  local is_function = b and core.kind(a) ~= "sparse_matrix" and check.is_callable(a)
  if is_function and opts.multiply then check.fail "give the function once, or a matrix with it" end
  local holder = is_function and b or matrix.check(a, "the first argument") --[[@as any]]
  local given = contract.for_engine(opts, schemas.SolverOptions, holder.context)
  local own = { quiet = opts.quiet, multiply = is_function and a or nil }
  for name, rule in pairs(schemas.SolverOptions) do
    if rule == "callable" then
      own[name], given[name] = own[name] or given[name], nil
    end
  end
  given.preconditioner = given.preconditioner or own.precondition and "none"
  local handle = is_function and core.solver(nil, given, holder.size, holder.context)
    or recipe.new_solver(holder.handle, given)
  local size = is_function and holder.size or holder.shape[1]
  local self = { handle = handle, context = holder.context, size = size, own = own }
  return refresh(setmetatable(self, class))
end

--- A point of a sweep is about to update a solver that all points share. New aggregates or weights
--- cannot be taken back, so for those the point gets a solver of its own.
---@param self rille.sparse.Solver
---@param given table the options of the update
local function undo_later(self, given)
  local shared = self.handle
  local before = sharing.recipes[shared]
  sharing.undo_later(self, function()
    if self.handle ~= shared then core.release(self.handle) end
    self.handle = shared
    recipe.restore(shared, before)
    refresh(self)
  end)
  local is_lasting = given.aggregate or given.weights and not before.present.weights
  if is_lasting and sharing.pinned[shared] then self.handle = recipe.make(before) end
end

---@param values? any
---@param opts? table
---@return rille.sparse.Solver
function Solver:update(values, opts)
  if core.kind(values) == "table" and values[1] == nil then
    values, opts = nil, values
  end
  local schema = schemas.UpdateOptions
  local given = contract.for_engine(options.read(opts, schema), schema, self.context)
  if core.kind(values) == "sparse_matrix" then
    values = check.live(values).handle
  elseif values then
    values = check.array(values, "the values", self.context)
  end
  if sharing.pinned[self] then undo_later(self, given) end
  recipe.update(self.handle, values or nil, given)
  return refresh(self)
end

---@param self rille.sparse.Solver
---@param name string the function, for a warning
---@param b rille.ArrayLike
---@param opts table checked
---@return rille.Array, table
local function solve(self, name, b, opts)
  local given =
    contract.for_engine(options.merge(self.own, opts), schemas.SolveOptions, self.context)
  local x, info =
    core.sparse_solve(self.handle, check.array(b, "b", self.context), self.dtype, given)
  record.warn(name, record.finish(info, nil, record_class), given.quiet)
  return x, info
end

---@param b rille.ArrayLike
---@param opts? table
---@return rille.Array, table
function Solver:solve(b, opts)
  return solve(self, "solve", b, options.read(opts, schemas.SolveOptions))
end

---@param self rille.sparse.Solver
---@param vector rille.Array
---@param preconditions boolean
---@return rille.Array
local function apply(self, vector, preconditions)
  local given = contract.for_engine(self.own, schemas.CallbackOptions)
  return core.apply_solver(self.handle, vector, preconditions, given)
end

---@param x rille.ArrayLike
---@return rille.Array
function Solver:multiply(x) return apply(self, check.array(x, "x", self.context), false) end

---@param r rille.ArrayLike
---@return rille.Array
function Solver:precondition(r) return apply(self, check.array(r, "r", self.context), true) end

function Solver:free() core.release(self.handle) end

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
function solver.solver(a, opts) return new(a, options.read(opts, schemas.SolverOptions)) end

---@param a rille.sparse.Matrix|function
---@param b rille.ArrayLike
---@param opts? table
---@return rille.Array, table
function solver.solve(a, b, opts)
  opts = options.read(opts, schemas.SolveOnceOptions)
  b = check.array(b, "b", core.kind(a) == "sparse_matrix" and a.context or nil)
  local once <close> = new(a, opts, b)
  return solve(once, "sparse.solve", b, { guess = opts.guess })
end

return solver
