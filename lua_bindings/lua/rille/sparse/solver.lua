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
---@field is_reordered? boolean as its matrix
---@field own table `quiet`, and the options that are functions, which the engine gets at each call
local Solver = {}
local class

local schemas = contract.schemas "sparse"

local Record = {}

---@param opts? table
---@return rille.plot.Figure
function Record:plot(opts) return require("rille.sparse.pictures").convergence(self, opts) end

--- As "cg with amg".
---@param way {method: string, preconditioner: string}
---@return string
local function way_text(way)
  return way.method == "direct" and "direct" or way.method .. " with " .. way.preconditioner
end

local record_class = record.class("solve_info", Record, function(self)
  local bound = self.error and (", and the error is below %.2g"):format(self.error) or ""
  local text = ("%s by %s; the residual fell to %.2g%s"):format(
    record.text(self),
    way_text(self),
    self.reduction,
    bound
  )
  if self.column_converged then
    text = ("the worst of %d columns: %s"):format(#self.column_converged, text)
  end
  return self.tried and text .. "; tried first: " .. self.tried or text
end)

--- A worker that makes the solver again must take the same method and preconditioner, whatever the
--- matrix has become. A solver that has changed them has been set up from its present system.
---@param self rille.sparse.Solver
---@param has_changed? boolean
local function note_way(self, has_changed)
  local old = sharing.recipes[self.handle]
  if not old or self.fallback == "none" and old.settings.method then return end
  local way =
    { method = self.method, preconditioner = self.preconditioner, fallback = self.fallback }
  has_changed = has_changed or not old.settings.fallback
  for name, value in pairs(way) do
    has_changed = has_changed or old.settings[name] ~= value
  end
  if not has_changed then return end
  local new = options.merge(old, { settings = options.merge(old.settings, way) })
  new.aggregated = nil
  sharing.note_recipe(self.handle, new)
end

---@param self rille.sparse.Solver
---@param has_changed? boolean whether a solve has set it up again
---@return rille.sparse.Solver
local function refresh(self, has_changed)
  self.factors = nil
  for name, value in pairs(core.solver_facts(self.handle)) do
    self[name] = value
  end
  note_way(self, has_changed)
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
  -- The engine would draw the same from the functions themselves.
  given.preconditioner = given.preconditioner or own.precondition and "none"
  given.method = given.method or own.multiply and "bicgstab"
  local handle = is_function and core.solver(nil, given, holder.size, holder.context)
    or recipe.new_solver(holder.handle, given)
  local size = is_function and holder.size or holder.shape[1]
  local self = { handle = handle, context = holder.context, size = size, own = own }
  self.is_reordered = not is_function and holder.is_reordered or nil
  return refresh(setmetatable(self, class))
end

--- A point of a sweep is about to change a solver that all points share. What cannot be taken back
--- is done to a solver of the point's own.
---@param self rille.sparse.Solver
---@param is_lasting? boolean
local function undo_later(self, is_lasting)
  local shared = self.handle
  local before = sharing.recipes[shared]
  sharing.undo_later(self, function()
    if self.handle ~= shared then core.release(self.handle) end
    self.handle = shared
    if sharing.recipes[shared] ~= before then recipe.restore(shared, before) end
    refresh(self)
  end)
  if is_lasting and sharing.pinned[shared] then self.handle = recipe.make(before) end
end

--- New aggregates or weights cannot be taken back, and nor can another way of solving.
---@param self rille.sparse.Solver
---@param given table the options of an update
---@return boolean
local function would_last(self, given)
  local before = sharing.recipes[self.handle]
  return self.fallback ~= "none" or given.aggregate or given.weights and not before.present.weights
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
    matrix.check_order(self)
    values = check.array(values, "the values", self.context)
  end
  if sharing.pinned[self] then undo_later(self, would_last(self, given)) end
  recipe.update(self.handle, values or nil, given)
  return refresh(self)
end

---@param self rille.sparse.Solver
---@param b rille.Array
---@param given table
---@return rille.Array, table
local function run(self, b, given)
  local x, info = core.sparse_solve(self.handle, b, self.dtype, given)
  info.tried_bytes = nil
  return x, record.finish(info, nil, record_class)
end

--- A solver that the points of a sweep share keeps its way, so that none depends on another.
---@param self rille.sparse.Solver
---@param name string the function, for a warning
---@param b rille.ArrayLike
---@param opts table checked
---@return rille.Array, table
local function solve(self, name, b, opts)
  local given =
    contract.for_engine(options.merge(self.own, opts), schemas.SolveOptions, self.context)
  b = check.array(b, "b", self.context)
  local x, info
  if sharing.pinned[self.handle] and self.fallback ~= "none" then
    x, info = run(self, b, options.merge(given, { fallback = "none" }))
    if info.converged or given.fallback == "none" then
      record.warn(name, info, given.quiet)
      return x, info
    end
    undo_later(self, true)
  end
  x, info = run(self, b, given)
  if info.tried and not core.is_released(self.handle) then refresh(self, true) end
  record.warn(name, info, given.quiet)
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
  if self.factors then
    return ("direct solver on %s: %s factors of %.1f MiB on the host"):format(
      self.context.name,
      self.factors == "lu" and "LU" or "Cholesky",
      self.factor_bytes / 2 ^ 20
    )
  end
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
  local began = core.clock()
  local once <close> = new(a, opts, b)
  local x, info = solve(once, "sparse.solve", b, { guess = opts.guess })
  info.seconds = core.clock() - began
  return x, info
end

return solver
