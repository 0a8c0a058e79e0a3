-- Roots, minima and least squares. Parameters reach the user's function in the form in which they
-- were given.
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local options = require "rille.options"
local record = require "rille.record"

local op = core.operations
local optimise = {}

--- The start as a list of numbers, a function that gives such a list the start's form, and its
--- keys.
---@param start any a number, a list, a table by name, or an array
---@return number[], (fun(list: number[]): any), any[]?
local function flatten(start)
  if type(start) == "number" then
    return { start }, function(list) return list[1] end
  end
  if check.is_array(start) then
    local shape, context = start.shape, start.context
    return core.totable(core.reshape(start, -1)),
      function(list) return core.reshape(core.from_table(list, "float64", context), shape) end
  end
  if core.kind(start) ~= "table" then
    check.fail_type("the start", "a number, a table or an array", start)
  end
  local keys, values = check.sorted_keys(start), {}
  if #keys == #start then table.sort(keys) end
  for k, key in ipairs(keys) do
    values[k] = check.finite(start[key], "parameter " .. core.describe(key))
  end
  return values,
    function(list)
      local named = {}
      for k, key in ipairs(keys) do
        named[key] = list[k]
      end
      return named
    end,
    keys
end

local schemas = contract.schemas "analysis"

--- Completes a search's record, and warns if it failed.
---@param name string
---@param info table
---@param quiet? boolean
---@return table
local function conclude(name, info, quiet)
  record.warn(name, record.finish(info), quiet)
  return info
end

--- A number as the engine takes it, or an array as it is.
---@param value number|rille.Array
---@return rille.Array
local function boxed(value)
  if type(value) ~= "number" then return value end
  return core.full({}, "float64", "cpu", value + 0.0)
end

---@param array rille.Array
---@return any
local function unboxed(array)
  if array.ndim == 0 then return core.item(array) end
  return array
end

---@param f function
---@param opts table
---@return any, table
function optimise.root(f, opts)
  f, opts = check.callable(f, "the first argument"), options.read(opts, schemas.RootOptions)
  local ends = opts.bracket or {}
  if #ends ~= 2 then
    check.fail "give bracket = {low, high}, between which the function changes sign"
  end
  local function value_at(x)
    local value = f(x)
    if type(value) == "number" or check.is_array(value) then return boxed(value) end
    check.fail_type("the function's value", "a number or an array", value)
  end
  opts.bracket = nil
  local x, info =
    core.root(value_at, opts, boxed(op.divide(ends[1], 1)), boxed(op.divide(ends[2], 1)))
  info.error, info.found, info.value = unboxed(info.error), unboxed(info.found), unboxed(info.value)
  return unboxed(x), conclude("root", info, opts.quiet)
end

---@param f function
---@param start any
---@param opts? table
---@return any, table
function optimise.minimize(f, start, opts)
  f, opts = check.callable(f, "the first argument"), options.read(opts, schemas.MinimizeOptions)
  local values, shape = flatten(start)
  local function height(list)
    local value = f(shape(list))
    return check.is_array(value) and core.item(value) or value
  end
  local best, info = core.search(height, opts, values)
  info.error = shape(core.totable(info.error))
  return shape(best), conclude("minimize", info, opts.quiet)
end

--- Complex residuals count as two each.
---@param value any
---@return rille.Array, boolean whether they were in single precision
local function as_residuals(value)
  local a = core.reshape(check.array(value, "the residuals", "cpu"), -1)
  if a.dtype:find "complex" then a = core.concatenate({ op.real(a), op.imag(a) }, 1) end
  return core.copy(a, "float64"), a.dtype == "float32"
end

---@param residuals function
---@param start any
---@param opts? table
---@return any, table
function optimise.fit(residuals, start, opts)
  check.callable(residuals, "the first argument")
  opts = options.read(opts, schemas.FitOptions)
  local values, shape, keys = flatten(start)
  local first, single = as_residuals(residuals(shape(values)))
  if not op.isfinite(first):all() then
    check.fail("residual %d is not finite at the start", op.isfinite(first):argmin())
  end
  local function at(list) return (as_residuals(residuals(shape(list)))) end
  opts.dtype = single and "float32" or nil
  local best, info = core.search(at, opts, values, #first)
  info.error, info.stderr = shape(core.totable(info.error)), shape(core.totable(info.stderr))
  info.names = keys
  return shape(best), conclude("fit", info, opts.quiet)
end

return optimise
