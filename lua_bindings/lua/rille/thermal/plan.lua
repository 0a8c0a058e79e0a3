-- From an integrand to the engine's integrator, with any derivatives.
local check = require "rille.check"
local core = require "rille.core"
local inputs = require "rille.thermal.inputs"
local watch = require "rille.watch"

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
---@field is_fixed boolean in any axis
---@field is_plain boolean it gives one real number in float64, and no derivative
---@field dtype string
---@field quiet? boolean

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
    local values, keys = listed(loop.integrand(q, q0, k, p))
    if #values == 0 then check.fail "the integrand returns nothing" end
    plan.count, plan.keys = #values, keys
    local constants, breaks =
      constants_of(loop.opts.constant, keys, k, constant_p),
      breaks_of(loop.opts.breaks, k, constant_p)
    table.move(constants, 1, #constants, #values + 1, values)
    return table.unpack(table.move(breaks, 1, #breaks, #values + 1, values))
  end
end

--- The values, the constants and the breaks, from the list of them all.
---@param trace userdata
---@param results table packed
---@param count integer of values
---@param real string
---@return any[], any[], any[]
local function parts_of(trace, results, count, real)
  local parts, names = { {}, {}, {} }, { "what the integrand returns", "the constant", "a break" }
  for k = 1, results.n do
    local part = math.min((k - 1) // count + 1, 3)
    table.insert(parts[part], inputs.traced(trace, results[k], names[part], real))
  end
  return parts[1], parts[2], parts[3]
end

--- Those that the engine takes, and the furthest extent of any.
---@param notes rille.TracingNotes
---@return rille.Profile[], number
local function profiles_of(notes)
  local profiles, extent = {}, 0
  for _, profile in ipairs(notes.profiles) do
    profiles[#profiles + 1] = profile.kind and profile or nil
    extent = math.max(extent, profile.x_extent or 0)
  end
  return profiles, extent
end

---@param plan rille.thermal.Plan
---@return integer[]
local function places_to_vary(plan)
  local places = {}
  for k, name in ipairs(plan.wish.names) do
    places[k] = plan.signature.place[name]
      or check.fail("there is no parameter %s to differentiate by", core.describe(name))
  end
  return places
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
  local variables, results, notes =
    inputs.record(plan.signature, { trace = trace, f = flattened(loop, plan), real = opts.dtype })
  local nodes = {
    q = variables[1],
    q0 = variables[2],
    cos_theta = variables[3],
    phi = variables[4],
    parameters = { table.unpack(variables, 5) },
    order = wish.order,
    by = places_to_vary(plan),
    names = wish.names,
  }
  nodes.results, nodes.constants, nodes.breaks = parts_of(trace, results, plan.count, opts.dtype)
  nodes.profiles, nodes.x_extent = profiles_of(notes)
  plan.handle, plan.is_complex, plan.is_fixed =
    core.integrator(trace, nodes, loop.for_engine, context)
  plan.components = 0
  for _, is_complex in ipairs(plan.is_complex) do
    plan.components = plan.components + (is_complex and 2 or 1)
  end
  plan.dtype, plan.quiet = opts.dtype, plan.signature.others.quiet
  if plan.quiet == nil then plan.quiet = opts.quiet end
  plan.is_plain = plan.components == 1 and not plan.keys and opts.dtype == "float64"
  local roots = { loop.integrand, opts.constant, opts.breaks, plan.signature.others }
  plan.snapshot = watch.take(roots, notes)
  return plan
end
