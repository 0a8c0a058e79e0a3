-- Integrators, and their requests.
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local inputs = require "rille.thermal.inputs"
local make_plan = require "rille.thermal.plan"
local options = require "rille.options"
local public = require "rille.public"
local results = require "rille.thermal.results"
local watch = require "rille.watch"

---@class rille.thermal.Integrator: rille.Integrator
---@field integrand function
---@field opts table with the engine's defaults
---@field for_engine table those that were given, as it takes them
---@field context? rille.Context
---@field plans rille.thermal.Plan[] the latest first
local Integrator = {}

---@class rille.thermal.Future: rille.Future
---@field handle userdata
---@field plan rille.thermal.Plan
---@field began number
---@field outcome? table
local Future = {}

local schemas, engine_schemas = contract.schemas "thermal"

local most_plans = 8
local value_alone = { names = {}, order = 0, key = "" }

--- A plan that fits the arguments, and those as its operands.
---@param self rille.thermal.Integrator
---@param given any
---@param wish rille.thermal.Wish
---@param may_defer? boolean the check of a plan's snapshot
---@return rille.thermal.Plan, any[], rille.Snapshot? which the caller has still to check
local function plan_for(self, given, wish, may_defer)
  if type(given) ~= "table" then
    check.fail_type("the argument", "a table such as {k = 1, T = 0.1}", given)
  end
  local values = self.opts.parameters and options.merge(self.opts.parameters, given) or given
  local context = self.context or inputs.context(values)
  for k = 1, #self.plans do
    local plan = self.plans[k]
    local operands = plan.context == context
      and plan.wish.key == wish.key
      and inputs.operands(plan.signature, values)
    if operands and may_defer and plan.snapshot then return plan, operands, plan.snapshot end
    if operands and watch.holds(plan.snapshot) then return plan, operands end
    if operands then table.remove(self.plans, k) end
    if operands then break end
  end
  local plan = make_plan(check.live(self), values, wish, context)
  self.plans = { plan, table.unpack(self.plans, 1, math.min(#self.plans, most_plans - 1)) }
  return plan, inputs.operands(plan.signature, values) --[[@as any[] ]]
end

--- Nil if the integrand has changed.
---@param snapshot? rille.Snapshot
---@return table?
local function start_record(snapshot)
  return (not snapshot or watch.holds(snapshot)) and results.blank() or nil
end

--- The integrand has nearly always stayed as it was, so a GPU starts before that is checked.
---@param self rille.thermal.Integrator
---@param given any
---@param wish rille.thermal.Wish
---@param has_changed? boolean
---@return any ...
local function integrate(self, given, wish, has_changed)
  local began, plan, operands, snapshot = core.clock(), plan_for(self, given, wish, not has_changed)
  local info, rows, reason, message = core.integrate(plan.handle, operands, start_record, snapshot)
  if not info then return integrate(self, given, wish, true) end
  return results.of_integral(plan, began, info, rows, reason, message)
end

---@param names any
---@param order integer
---@return rille.thermal.Wish
local function wish_for(names, order)
  local list, seen = type(names) == "string" and { names } or names, {}
  if type(list) ~= "table" or #list == 0 then
    check.fail_type("the second argument", 'names of parameters, as in {"m2"}', names)
  end
  for _, name in ipairs(check.list(list, "the names")) do
    if type(name) ~= "string" or seen[name] then
      check.fail("each name is a string, given once, unlike %s", core.describe(name))
    end
    seen[name] = true
  end
  return { names = { table.unpack(list) }, order = order, key = order .. table.concat(list, "\0") }
end

---@param given table
---@param names string|string[]
---@return any ...
function Integrator:gradient(given, names) return integrate(self, given, wish_for(names, 1)) end

---@param given table
---@param names string|string[]
---@return any ...
function Integrator:hessian(given, names) return integrate(self, given, wish_for(names, 2)) end

---@return boolean
function Future:ready() return self.outcome ~= nil or core.request_is_ready(self.handle) end

---@return any ...
function Future:get()
  if not self.outcome then
    self.outcome = table.pack(
      results.of_integral(self.plan, self.began, results.blank(), core.finish_request(self.handle))
    )
    core.release(self.handle)
  end
  return table.unpack(self.outcome, 1, self.outcome.n)
end

local future_class = public.class(
  "future",
  Future,
  function(self) return Future.ready(self) and "future, ready" or "future, running" end
)

--- One that has given its result needs the engine no more.
function future_class.__send(self) return self.outcome and { outcome = self.outcome } or self end

---@param given table
---@param names? string|string[]
---@return rille.thermal.Future
function Integrator:request(given, names)
  local wish = names and wish_for(names, 1) or value_alone
  local began, plan, operands = core.clock(), plan_for(self, given, wish)
  return setmetatable(
    { handle = core.request(plan.handle, operands), plan = plan, began = began },
    future_class
  )
end

function Integrator:free()
  for _, plan in ipairs(self.plans) do
    core.release(plan.handle)
  end
  self.plans = {}
end

local class = public.class("integrator", Integrator, function(self)
  local opts = self.opts
  return ("%s integrator in d = %g, %s, %s"):format(
    opts.statistics .. "ic",
    opts.d,
    opts.x_extent and ("up to x = %g"):format(opts.x_extent) or "with no cutoff",
    opts.fixed and "with a fixed rule" or ("to %g"):format(opts.tolerance)
  )
end)
function class.__send(self) return options.merge(self, { plans = {} }) end
class.__call = public.guard(
  "integrator",
  function(self, given) return integrate(self, given, value_alone) end,
  true
)

---@param integrand function
---@param given? table
---@return rille.thermal.Integrator
return function(integrand, given)
  check.callable(integrand, "the integrand")
  local opts = options.read(given, schemas.ThermalIntegratorOptions)
  local own =
    contract.for_engine(opts, engine_schemas.ThermalIntegratorOptions, check.context "cpu")
  for _, x in ipairs(type(opts.breaks) == "table" and opts.breaks or {}) do
    check.positive(x, "each break")
  end
  return setmetatable({
    integrand = integrand,
    opts = options.merge(opts, core.check_integrator(own)),
    for_engine = own,
    context = opts.device and check.context(opts.device),
    plans = {},
  }, class)
end
