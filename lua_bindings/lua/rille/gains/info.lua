-- The record of a solve.
local core = require "rille.core"
local record = require "rille.record"

--- In the engine's order. The whole solve has the gravest reason of any interval.
local reasons = { [0] = "converged", "stalled", "limit", "no data", "diverged" }
local gravity = { ["no data"] = 1, converged = 2, stalled = 3, limit = 4, diverged = 5 }

---@class rille.gains.Record: rille.GainInfo
---@field step number
local Record = {}

---@return table<string, rille.Array>
function Record:statistics()
  local interval, iteration = core.operations.isfinite(self.measures):nonzero()
  local measure = self.measures[{ interval, iteration }]
  return {
    interval = interval,
    iteration = iteration,
    measure = measure,
    change = measure * self.step,
  }
end

---@param opts? table
---@return rille.plot.Figure
function Record:plot(opts) return require("rille.gains.pictures").convergence(self, opts) end

local class = record.class("gain_info", Record, function(self)
  local counts, parts = {}, {}
  for _, interval in ipairs(self.intervals) do
    counts[interval.reason] = (counts[interval.reason] or 0) + 1
  end
  for k = 0, #reasons do
    parts[#parts + 1] = counts[reasons[k]] and counts[reasons[k]] .. " " .. reasons[k]
  end
  local each = #self.intervals > 1 and "; intervals: " .. table.concat(parts, ", ") or ""
  return record.text(self) .. each
end)

---@param result table from the engine
---@param fields table what the solver knows
---@param results table<integer, table> those of the constraint, by interval
---@param began number
---@return rille.gains.Record
return function(result, fields, results, began)
  fields.intervals, fields.iterations, fields.reason = {}, 0, "no data"
  for k, outcome in ipairs(core.totable(result.outcomes)) do
    local iterations, reason = outcome[1], reasons[outcome[2]]
    fields.intervals[k] = { iterations = iterations, reason = reason, results = results[k] }
    fields.iterations = math.max(fields.iterations, iterations)
    if gravity[reason] > gravity[fields.reason] then fields.reason = reason end
  end
  fields.measures = result.measures[{ {}, { 1, fields.iterations } }]
  return record.finish(fields, began, class)
end
