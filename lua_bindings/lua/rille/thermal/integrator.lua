-- Integrators, and their requests.
local check = require "rille.check"
local core = require "rille.core"
local inputs = require "rille.thermal.inputs"
local make_plan = require "rille.thermal.plan"
local options = require "rille.options"
local public = require "rille.public"
local results = require "rille.thermal.results"
local rules = require "rille.thermal.rules"
local watch = require "rille.watch"

---@class rille.thermal.Integrator: rille.Integrator
---@field integrand function
---@field opts table as the engine takes them
---@field context? rille.Context
---@field plans rille.thermal.Plan[] the latest first
---@field checked table<integer, boolean>
local Integrator = {}

---@class rille.thermal.Future: rille.Future
---@field handle userdata
---@field plan rille.thermal.Plan
---@field opts table
---@field outcome? table
local Future = {}

local schema = options.merge(rules.schema, {
  d = "number",
  x_extent = "number",
  angles = "integer",
  constant = "number|complex|function|table",
  breaks = "function|table",
  parameters = "table",
  tolerance = "number",
  max_nodes = "number",
  radial = "count",
  theta_nodes = "count",
  phi_nodes = "count",
  dtype = options.real_dtypes,
  device = options.device,
})

local most_plans = 8
local value_alone = { names = {}, order = 0, key = "" }

--- A plan that fits the arguments, and those as its operands.
---@param self rille.thermal.Integrator
---@param given any
---@param wish rille.thermal.Wish
---@return rille.thermal.Plan, any[]
local function plan_for(self, given, wish)
  if type(given) ~= "table" then
    check.fail_type("the argument", "a table such as {k = 1, T = 0.1}", given)
  end
  local values = self.opts.parameters and options.merge(self.opts.parameters, given) or given
  local context = self.context or inputs.context(values)
  for k, plan in ipairs(self.plans) do
    local operands = plan.context == context
      and plan.wish.key == wish.key
      and inputs.operands(plan.signature, values)
    if operands and watch.holds(plan.snapshot) then return plan, operands end
    if operands then table.remove(self.plans, k) end
    if operands then break end
  end
  local plan = make_plan(check.live(self), values, wish, context)
  table.insert(self.plans, 1, plan)
  self.plans[most_plans + 1] = nil
  return plan, inputs.operands(plan.signature, values) --[[@as any[] ]]
end

---@param self rille.thermal.Integrator
---@param given any
---@param wish rille.thermal.Wish
---@return any ...
local function integrate(self, given, wish)
  local began = core.clock()
  local plan, operands = plan_for(self, given, wish)
  return results.of_integral(plan, self.opts, began, core.integrate(plan.handle, operands))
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
    self.outcome = table.pack(core.finish_request(self.handle))
    core.release(self.handle)
  end
  return results.of_integral(self.plan, self.opts, self.began, table.unpack(self.outcome, 1, 3))
end

local future_class = public.class(
  "future",
  Future,
  function(self) return Future.ready(self) and "future, ready" or "future, running" end
)

---@param given table
---@param names? string|string[]
---@return rille.thermal.Future
function Integrator:request(given, names)
  local plan, operands = plan_for(self, given, names and wish_for(names, 1) or value_alone)
  return setmetatable(
    { handle = core.request(plan.handle, operands), plan = plan, opts = self.opts, began = core.clock() },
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
  return ("%s integrator in d = %g, up to x = %g, %s"):format(
    opts.is_fermionic and "fermionic" or "bosonic",
    opts.d,
    opts.x_extent,
    opts.rule == 0 and ("to %g"):format(opts.tolerance) or "with a fixed rule"
  )
end)
class.__call = public.guard(
  "integrator",
  function(self, given) return integrate(self, given, value_alone) end,
  true
)

---@param opts table
local function check_fixed(opts)
  local is_fixed = opts.rule
    or opts.radial
    or opts.frequencies
    or opts.theta_nodes
    or opts.phi_nodes
  if
    is_fixed
    and opts.tolerance
    and (opts.frequencies or (opts.rule or opts.window and "wide") ~= "wide")
  then
    check.fail "a fixed rule has no tolerance; give node counts, or a tolerance, but not both"
  end
  rules.for_engine(opts, is_fixed ~= nil)
end

---@param integrand function
---@param given? table
---@return rille.thermal.Integrator
return function(integrand, given)
  check.callable(integrand, "the integrand")
  local opts = options.merge(
    { d = 4, x_extent = 1, angles = 0, dtype = "float64" },
    options.read(given, schema)
  )
  check_fixed(opts)
  if opts.max_nodes ~= math.huge then check.positive(opts.max_nodes or 1, "max_nodes") end
  opts.tolerance = opts.tolerance or opts.dtype == "float32" and 1e-4 or 1e-10
  for _, x in ipairs(type(opts.breaks) == "table" and opts.breaks or {}) do
    check.positive(x, "each break")
  end
  core.check_integrator(opts, opts.dtype)
  local context = opts.device and check.context(opts.device)
  return setmetatable(
    { integrand = integrand, opts = opts, context = context, plans = {}, checked = {} },
    class
  )
end
