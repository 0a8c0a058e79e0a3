-- The record of a solve.
local core = require "rille.core"
local record = require "rille.record"
local units = require "rille.units"

local records = {}

--- The whole solve has the gravest reason of any interval, which is the last here.
local reasons = { "no data", "converged", "singular", "stagnation", "iteration limit", "diverged" }
local gravity = {}
for rank, reason in ipairs(reasons) do
  gravity[reason] = rank
end

---@param a string
---@param b string
---@return string
function records.graver(a, b) return gravity[b] > gravity[a] and b or a end

local causes = {
  ["no data"] = "no sample is usable in all its products; look at the flags, weights and uv cuts, "
    .. 'or try correlations = "parallel"',
  singular = "the data do not determine the gains, as when no baseline joins two groups of "
    .. "antennas, a group has no triangle of baselines, or directions look alike; solve such "
    .. "groups apart, merge such directions, or raise solint or nchan",
  stagnation = "the gains stopped improving before they were within the tolerance; merge "
    .. "directions that look alike, or raise solint, nchan or the tolerance",
  ["iteration limit"] = "the gains were not yet shown to be within the tolerance; raise "
    .. "max_iterations, or give a better start",
  diverged = "the gains overflowed; give a start of about their size, or a smaller step",
}

local causes_in_one_direction = {
  singular = "the data do not determine the gains, as when no baseline joins two groups of "
    .. "antennas or a group has no triangle of baselines; solve such groups apart, or raise "
    .. "solint or nchan",
  stagnation = "the gains stopped improving before they were within the tolerance, as when there "
    .. "is too little signal; flag such data, or raise solint, nchan or the tolerance",
}

--- The cause, for the blocks of an interval that failed while its others did not.
---@param cause string
---@param failed integer[]
---@param frequencies number[] of all the blocks
---@return string
local function in_blocks(cause, failed, frequencies)
  if #failed == 0 or #failed == #frequencies then return cause end
  return ("in %d of %d blocks, first in block %d at %s, %s; or flag the channels there"):format(
    #failed,
    #frequencies,
    failed[1],
    units.frequency_text(frequencies[failed[1]]),
    cause
  )
end

--- Where a solve failed, why, and what to try.
---@param info table
---@param found rille.gains.Solution
---@return string?
local function message_of(info, found)
  local first, count = nil, 0
  for k, interval in ipairs(info.intervals) do
    if interval.reason == info.reason then
      first, count = first or k, count + 1
    end
  end
  local cause = #found.directions == 1 and causes_in_one_direction[info.reason]
    or causes[info.reason]
  local failed = cause and first and info.intervals[first].failed_blocks
  if failed then cause = in_blocks(cause, failed, core.totable(found.frequency)) end
  if not cause or count == #info.intervals then return cause end
  return ("in %d of %d intervals, first in number %d, %s"):format(
    count,
    #info.intervals,
    first,
    cause
  )
end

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
  for _, reason in ipairs(reasons) do
    parts[#parts + 1] = counts[reason] and counts[reason] .. " " .. reason
  end
  local each = #self.intervals > 1 and "; intervals: " .. table.concat(parts, ", ") or ""
  return record.text(self) .. each
end)

---@param result table from the engine
---@param fields table what the solver knows
---@param results table<integer, table> those of the constraint, by interval
---@param found rille.gains.Solution
---@param began number
---@return rille.gains.Record
function records.new(result, fields, results, found, began)
  local errors = core.totable(result.errors)
  fields.intervals, fields.iterations, fields.reason = result.intervals, 0, "no data"
  for k, interval in ipairs(fields.intervals) do
    local reason = interval.reason
    interval.results = results[k]
    if reason ~= "no data" then
      interval.error = errors[k] == errors[k] and errors[k] or math.huge
      fields.error = math.max(fields.error or 0, interval.error)
    end
    fields.iterations = math.max(fields.iterations, interval.iterations)
    fields.reason = records.graver(fields.reason, reason)
  end
  fields.message = message_of(fields, found)
  fields.measures = result.measures[{ {}, { 1, fields.iterations } }]
  return record.finish(fields, began, class)
end

return records
