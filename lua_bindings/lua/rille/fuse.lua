-- One kernel from a Lua function, and its derivatives. The function is traced anew at every call,
-- so a changed upvalue is never stale; the compiled kernel is found again by the graph's structure.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local public = require "rille.public"
local tracing = require "rille.tracing"

local fuse = {}

---@class rille.fuse.Fused: rille.Fused
---@field body function
---@field original? rille.fuse.Fused of a derivative, where a snapshot finds what that reaches
local Fused = {}

--- The results of a fused function within another, which may ignore some of several.
---@param ... any
---@return any ...
local function pass_on(...)
  if tracing.current and select("#", ...) > 1 then core.take_up(tracing.current.trace, ...) end
  return ...
end

---@param self rille.fuse.Fused
---@param ... any
---@return any ...
local function call(self, ...)
  if tracing.current then return pass_on(self.body(...)) end
  local trace <close> = core.trace()
  local arguments, any_array = table.pack(...), false
  local results = tracing.record(self.body, trace, arguments)
  tracing.evaluate(trace, results)
  for k = 1, arguments.n do
    any_array = any_array or check.is_array(arguments[k])
  end
  for k = 1, any_array and 0 or results.n do
    if check.is_array(results[k]) and results[k].ndim == 0 then
      results[k] = core.item(results[k])
    end
  end
  return table.unpack(results, 1, results.n)
end

--- Writes the results into an existing array, or a list of them, which may also be arguments.
---@param out rille.Array|rille.Array[]
---@param ... any
---@return rille.Array ...
function Fused:into(out, ...)
  if tracing.current then check.fail "it cannot be called inside another fused function" end
  local targets = core.kind(out) == "table" and out or { out }
  local trace <close> = core.trace()
  local results = tracing.record(self.body, trace, table.pack(...))
  if results.n ~= #targets then
    check.fail("the function has %d results, but there are %d arrays for them", results.n, #targets)
  end
  return core.evaluate(trace, results, targets)
end

local class = public.class(
  "fused",
  Fused,
  function(self) return self.original and "fused derivative" or "fused function" end
)
class.__call = core.guard("fuse", call)

--- A function of arrays that runs as one kernel, with the types and values of `f` itself.
---@param f function|rille.fuse.Fused
---@return rille.fuse.Fused
function fuse.fuse(f)
  if core.kind(f) == "fused" then
    return f --[[@as rille.fuse.Fused]]
  end
  return setmetatable({ body = check.callable(f, "the argument") }, class)
end

--- The inexact type that a Lua number takes beside these arguments.
---@param arguments table packed
---@return string
local function number_dtype(arguments)
  local dtype
  for k = 1, arguments.n do
    if core.kind(arguments[k]) == "traced" then
      dtype = core.promote(dtype or "float32", arguments[k].dtype)
    end
  end
  return (dtype == "float32" or dtype == "complex64") and "float32" or "float64"
end

--- Makes the chosen arguments variables, in place, and lists them.
---@param arguments table packed
---@param chosen? integer[]
---@return any[]
local function make_variables(arguments, chosen)
  local variables, real = {}, number_dtype(arguments)
  for k = 1, chosen and #chosen or arguments.n do
    local place = chosen and chosen[k] or k
    local value, kind = arguments[place], core.kind(arguments[place])
    local dtype = kind == "number" and real
      or kind == "complex" and core.promote(real, "complex64")
      or nil
    if dtype or kind == "traced" or kind == "array" then
      arguments[place] = core.variable(core.traced(tracing.current.trace, value, dtype))
      variables[#variables + 1] = arguments[place]
    elseif chosen then
      check.fail_type("argument " .. place, "an array or a number", value)
    end
  end
  return variables
end

--- A fused function that gives, element by element, the derivative of `f` by each argument.
---@param f function|rille.fuse.Fused with one result
---@param opts? {arguments?: integer|integer[]} which to differentiate by; by default all
---@return rille.fuse.Fused
function fuse.grad(f, opts)
  local original = fuse.fuse(f)
  local chosen = options.read(opts, { arguments = "count|table" }).arguments
  local function position(place, what) return check.integer(place, what, 1) end
  chosen = type(chosen) == "number" and { chosen }
    or chosen and check.list(chosen, "arguments", position)
  local derivative = fuse.fuse(function(...)
    local arguments = table.pack(...)
    local slopes = make_variables(arguments, chosen)
    local results = table.pack(original.body(table.unpack(arguments, 1, arguments.n)))
    if results.n ~= 1 then
      check.fail("grad needs a function with one result, not %d", results.n)
    end
    for k, variable in ipairs(slopes) do
      local value = results[1]
      -- A constant takes the variable's shape and type.
      if core.kind(value) ~= "traced" then value = core.operations.where(true, value, variable) end
      slopes[k] = core.derivative(value, variable)
    end
    return table.unpack(slopes)
  end)
  derivative.original = original
  return derivative
end

return fuse
