-- Running a Lua function on stand-ins that record a graph.
local branches = require "rille.branches"
local check = require "rille.check"
local core = require "rille.core"

---@class rille.Tracing
---@field current? userdata the trace being recorded, which fused functions called within it join
local tracing = {}

local ending = { __close = function() tracing.current = nil end }

--- The results of the body, with traced values in place of the arrays among its arguments.
---@param body function
---@param arguments table packed
---@param trace userdata
---@return table
local function record(body, arguments, trace)
  local _ <close> = setmetatable({}, ending)
  tracing.current = trace
  local traced = table.move(arguments, 1, arguments.n, 1, {})
  for k = 1, arguments.n do
    if check.is_array(traced[k]) then traced[k] = core.traced(trace, traced[k]) end
  end
  return table.pack(body(table.unpack(traced, 1, arguments.n)))
end

--- Replaces the traced results by arrays.
---@param trace userdata
---@param results table packed
function tracing.evaluate(trace, results)
  local values, places = {}, {}
  for k = 1, results.n do
    if core.kind(results[k]) == "traced" then
      values[#values + 1], places[#places + 1] = results[k], k
    elseif type(results[k]) == "table" then
      check.fail "a fused function returns its values one by one, not in a table"
    end
  end
  for k, array in ipairs(#values > 0 and { core.evaluate(trace, values) } or {}) do
    results[places[k]] = array
  end
end

---@param body function
---@param arguments table packed
---@return table
local function run_unchecked(body, arguments)
  local trace <close> = core.trace()
  local results = record(body, arguments, trace)
  tracing.evaluate(trace, results)
  return results
end

--- Traces the function, and checks each new graph for branches that the trace cannot see.
---@param self {body: function, checked: table<integer, boolean>, original?: function}
---@param trace userdata
---@param arguments table packed
---@return table
function tracing.record_checked(self, trace, arguments)
  local results = record(self.body, arguments, trace)
  if core.take_up(trace, table.unpack(results, 1, results.n)) > 0 then
    check.fail(
      "the function branches on a traced condition (with if, and, or, not), or never uses one; "
        .. "use rille.where(condition, a, b)"
    )
  end
  local fingerprint = core.fingerprint(trace)
  if not self.checked[fingerprint] then
    branches.check(self.original or self.body, arguments, self.original ~= nil, run_unchecked)
    self.checked[fingerprint] = true
  end
  return results
end

return tracing
