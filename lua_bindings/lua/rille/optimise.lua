-- Minimising and fitting. Parameters reach the user's function in the form in which they were
-- given.
local check = require "rille.check"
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

local schema = { tolerance = "positive", max_iterations = "count", quiet = "boolean" }

local cures = {
  minimize = {
    ["iteration limit"] = "raise max_iterations, or start nearer",
    ["no minimum"] = "the function goes on falling; start nearer, or check its sign",
    singular = "the function is flat along some direction; start nearer, or drop a parameter "
      .. "that it does not use",
    inaccurate = "rounding hides where the function is least (see info.error); drop a redundant "
      .. "parameter, subtract a large constant, or compute in float64",
    ["not finite"] = "the lowest point lies against a wall that involves several parameters; "
      .. "choose parameters that have a bound each, or none",
  },
  fit = {
    ["iteration limit"] = "raise max_iterations, or start nearer",
    singular = "here the data do not fix every parameter; start nearer, or drop a redundant one",
    stagnation = "no step lowers the residuals, though their slopes say that one should; start "
      .. "nearer, and check that the model is smooth",
    ["not finite"] = "the best point lies at the edge of where the residuals are finite; choose "
      .. "parameters that have no bounds, such as a logarithm",
  },
}

--- Completes a search's record, and warns if it failed.
---@param name "minimize"|"fit"
---@param info table
---@param shape fun(list: number[]): any
---@param began number
---@param quiet? boolean
---@return table
local function conclude(name, info, shape, began, quiet)
  info.error, info.message = shape(info.error), cures[name][info.reason]
  record.warn(name, record.finish(info, began), quiet)
  return info
end

---@param f function
---@param start any
---@param opts? table
---@return any, table
function optimise.minimize(f, start, opts)
  f, opts = check.callable(f, "the first argument"), options.read(opts, schema)
  local began, values, shape = core.clock(), flatten(start)
  local function height(list)
    local value = f(shape(list))
    return check.is_array(value) and core.item(value) or value
  end
  local limit = opts.max_iterations or (2000 * (#values + 1))
  local best, info = core.minimize(height, values, opts.tolerance or 1e-8, limit)
  return shape(best), conclude("minimize", info, shape, began, opts.quiet)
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
  opts = options.read(opts, options.merge(schema, { absolute_sigma = "boolean" }))
  local began, values, shape, keys = core.clock(), flatten(start)
  local tolerance, limit = opts.tolerance or 1e-10, opts.max_iterations or 500
  local first, single = as_residuals(residuals(shape(values)))
  if not op.isfinite(first):all() then
    check.fail("residual %d is not finite at the start", op.isfinite(first):argmin())
  end
  local function at(list) return (as_residuals(residuals(shape(list)))) end
  local best, info, covariance =
    core.fit(at, values, tolerance, limit, #first, single and 5e-3 or 6e-6)
  info.chi_square, info.value, info.dof, info.names = info.value, nil, #first - #values, keys
  local variance = opts.absolute_sigma and 1
    or info.dof > 0 and info.chi_square / info.dof
    or math.huge
  info.covariance = op.where(op.isfinite(covariance), covariance * variance, covariance)
  info.stderr =
    shape(core.totable(op.sqrt(core.reshape(info.covariance, -1)[{ { 1, -1, #values + 1 } }])))
  return shape(best), conclude("fit", info, shape, began, opts.quiet)
end

return optimise
