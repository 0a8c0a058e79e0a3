-- From an integrand to the engine's integrator, with any derivatives.
local check = require "rille.check"
local core = require "rille.core"
local edges = require "rille.thermal.edges"
local inputs = require "rille.thermal.inputs"
local options = require "rille.options"
local watch = require "rille.watch"

local op = core.operations

---@class rille.thermal.Wish which derivatives are wanted
---@field names string[]
---@field order integer
---@field key string

---@class rille.thermal.Plan
---@field handle userdata
---@field signature rille.thermal.Signature
---@field context rille.Context
---@field wish rille.thermal.Wish
---@field snapshot? rille.Snapshot
---@field keys? any[] of the results, unless the integrand gives just one
---@field count integer how many it gives
---@field is_complex boolean[] for each result, and then for each of their derivatives
---@field components integer

--- Several values, or one table of them, as a list with its keys.
---@param ... any
---@return any[], any[]?
local function listed(...)
  local given, values = core.kind((...)) == "table" and (...) or { ... }, {}
  local keys = check.sorted_keys(given)
  if select("#", ...) > 1 and (given == ... or #keys < select("#", ...)) then
    check.fail "return one table, or several numbers with no nil among them"
  end
  if #keys == #given then table.sort(keys) end
  for k, key in ipairs(keys) do
    values[k] = given[key]
  end
  return values, (#keys > 1 or given == ...) and keys or nil
end

--- A constant term may be one for each result, or if there is one result, a number.
---@param constant any
---@param keys any[]?
---@param k any
---@param p table
---@return any[]
local function constants_of(constant, keys, k, p)
  local given = type(constant) == "function" and { constant(k, p) } or { constant }
  local is_table = core.kind(given[1]) == "table"
  if keys and not is_table and #given > 0 and #given < #keys then
    check.fail("the integrand has %d results; give a constant for each, or a table", #keys)
  end
  given = is_table and given[1] or given
  local values = {}
  for place, key in ipairs(keys or { 1 }) do
    values[place] = given[key] or 0
  end
  for key in pairs(given) do
    local is_known = not keys and key == 1
    for _, own in ipairs(keys or {}) do
      is_known = is_known or own == key
    end
    if not is_known then
      check.fail("the constant has the entry %s, but the integrand has not", core.describe(key))
    end
  end
  return values
end

---@param breaks any a function that gives momenta, or a list of x
---@param k any
---@param p table
---@return any[]
local function breaks_of(breaks, k, p)
  if type(breaks) == "function" then return (listed(breaks(k, p))) end
  local momenta = {}
  for place, x in ipairs(breaks or {}) do
    momenta[place] = k * math.sqrt(x)
  end
  return momenta
end

--- The values, constants and breaks as one function of plain arguments. It notes their layout.
---@param loop rille.thermal.Integrator
---@param plan rille.thermal.Plan
---@return function
local function flattened(loop, plan)
  return function(q, q0, cos_theta, phi, k, ...)
    local p = inputs.table(plan.signature, k, ...)
    local constant_p = inputs.table(plan.signature, k, ...)
    if loop.opts.angles >= 1 then p.cos_theta = cos_theta end
    if loop.opts.angles == 2 then p.phi = phi end
    local met, returned = edges.of(loop.integrand, q, q0, k, p)
    local values, keys = listed(table.unpack(returned, 1, returned.n))
    for _, edge in ipairs(met) do
      edges.check(edge, values, options.merge(p, { q0 }), plan.wish)
    end
    if #values == 0 then check.fail "the integrand returns nothing" end
    if not plan.count then
      plan.count, plan.keys = #values, keys
    end
    local constants, breaks =
      constants_of(loop.opts.constant, keys, k, constant_p),
      breaks_of(loop.opts.breaks, k, constant_p)
    table.move(constants, 1, #constants, #values + 1, values)
    return table.unpack(table.move(breaks, 1, #breaks, #values + 1, values))
  end
end

--- Gives each parameter that is differentiated by an identity of its own. As k or T varies, the
--- nodes move with it, and the measure grows.
---@param variables any[]
---@param plan rille.thermal.Plan
---@param dimension number
---@return any[], any, any[] the arguments, the growth of the measure, and the variables
local function vary(variables, plan, dimension)
  local arguments, growth, chosen = { table.unpack(variables) }, 1, {}
  for k, name in ipairs(plan.wish.names) do
    local place = plan.signature.place[name]
      or check.fail("there is no parameter %s to differentiate by", core.describe(name))
    local fixed = variables[4 + place]
    chosen[k] = core.variable(fixed)
    arguments[4 + place] = chosen[k]
    if place <= 2 then
      local ratio = 1
        + op.where(op.gt(fixed, 0), (chosen[k] - fixed) / op.where(op.gt(fixed, 0), fixed, 1), 0)
      arguments[place], growth =
        arguments[place] * ratio, growth * ratio ^ (place == 1 and dimension - 1 or 1)
    end
  end
  return arguments, growth, chosen
end

--- The values; then their derivatives by each variable; then by each pair.
---@param values any[]
---@param chosen any[]
---@param order integer
---@return any[]
local function with_derivatives(values, chosen, order)
  local count, all = #values, { table.unpack(values) }
  local function add(first, variable)
    for k = 1, count do
      all[#all + 1] = core.derivative(all[first + k], variable)
    end
  end
  for _, variable in ipairs(chosen) do
    add(0, variable)
  end
  for a = 1, order == 2 and #chosen or 0 do
    for b = a, #chosen do
      add(a * count, chosen[b])
    end
  end
  return all
end

---@param loop rille.thermal.Integrator
---@param values table<string, any>
---@param wish rille.thermal.Wish
---@param context rille.Context
---@return rille.thermal.Plan
return function(loop, values, wish, context)
  local opts, trace <close> = loop.opts, core.trace()
  local plan =
    { signature = inputs.signature(values, { "k", "T" }), wish = wish, context = context }
  local growth, chosen
  local variables, results = inputs.record(plan.signature, {
    trace = trace,
    f = flattened(loop, plan),
    real = opts.dtype,
    checked = loop.checked,
    adjust = function(given)
      given, growth, chosen = vary(given, plan, opts.d)
      return given
    end,
  })
  local parts = { {}, {}, {} }
  for k = 1, results.n do
    local part = math.min((k - 1) // plan.count + 1, 3)
    local value = inputs.traced(
      trace,
      results[k],
      ({ "what the integrand returns", "the constant", "a break" })[part],
      opts.dtype
    )
    table.insert(parts[part], part == 1 and value * growth or value)
  end
  plan.handle, plan.is_complex = core.integrator(trace, {
    q = variables[1],
    q0 = variables[2],
    cos_theta = variables[3],
    phi = variables[4],
    parameters = { table.unpack(variables, 5) },
    results = with_derivatives(parts[1], chosen, wish.order),
    constants = with_derivatives(parts[2], chosen, wish.order),
    breaks = parts[3],
  }, opts, context)
  plan.components = 0
  for _, is_complex in ipairs(plan.is_complex) do
    plan.components = plan.components + (is_complex and 2 or 1)
  end
  local roots = { loop.integrand, opts.constant, opts.breaks, plan.signature.others }
  plan.snapshot = watch.take(roots)
  return plan
end
