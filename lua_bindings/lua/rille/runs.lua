-- Runs of equal values in a sorted list.
local core = require "rille.core"

local runs = {}

--- Whether each value differs from the one before.
---@param sorted rille.Array not empty
---@return rille.Array
function runs.starts(sorted)
  local first = core.full(1, "bool", sorted.context, true)
  return core.concatenate({ first, core.operations.ne(sorted:diff(), 0) }, 1)
end

--- Each value of a list once, rising.
---@param values rille.Array
---@return rille.Array
function runs.distinct(values)
  local sorted = values:sort()
  return #sorted > 0 and sorted[runs.starts(sorted)] or sorted
end

return runs
