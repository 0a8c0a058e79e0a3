-- The record of a solve.
local core = require "rille.core"
local record = require "rille.record"

--- In the order in which a summary lists them.
local reasons = { "no data", "converged", "singular", "stagnation", "iteration limit", "diverged" }

---@class rille.gains.Record: rille.GainInfo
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
  for _, reason in ipairs(reasons) do
    parts[#parts + 1] = counts[reason] and counts[reason] .. " " .. reason
  end
  local each = #self.intervals > 1 and "; intervals: " .. table.concat(parts, ", ") or ""
  return record.text(self) .. each
end)

--- Completes the engine's record.
---@param info table
---@param results table<integer, table> those of the constraint, by interval
---@param began number
---@return rille.gains.Record
return function(info, results, began)
  for k, own in pairs(results) do
    info.intervals[k].results = own
  end
  info.seconds = nil -- the caller's time includes the planning
  return record.finish(info, began, class)
end
