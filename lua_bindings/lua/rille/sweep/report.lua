-- Telling how a sweep is going: a bar on a terminal, and now and then a line in a job's log.
local core = require "rille.core"
local units = require "rille.units"

local first_line, between_lines, failures_shown = 10, 60, 3 -- seconds, seconds, and a count

---@class rille.sweep.Report
---@field count integer of all points
---@field due integer of those that this run computes
---@field failed integer
---@field shown integer failures
---@field shows_progress boolean
---@field start number
---@field next_line number
local Report = {}
Report.__index = Report

--- A log is read later, so its lines give the time of day at which the sweep should end.
---@param left integer
function Report:advance(left)
  if not self.shows_progress then return end
  core.progress("sweep", self.count - left, self.count)
  local now = core.clock()
  if now < self.next_line or left == self.due or left == 0 then return end
  self.next_line = now + between_lines
  local seconds_left = math.ceil((now - self.start) * left / (self.due - left))
  local ending = os.date("%Y-%m-%d %H:%M:%S %Z", os.time() + seconds_left)
  local text = "sweep: %d of %d points; it should end at %s\n"
  io.stderr:write(text:format(self.count - left, self.count, ending))
end

--- The first are told at once, as a slip in the function would spoil the whole night.
---@param point string
---@param fault string
function Report:failure(point, fault)
  self.failed, self.shown = self.failed + 1, self.shown + 1
  if self.shown > failures_shown then return end
  warn((("the point %s failed: %s"):format(point, fault):gsub("%c", " ")))
end

function Report:conclude()
  if self.failed == 0 then return end
  local text = "%d of %s failed; results.failed has them, and retry = true runs them again"
  warn(text:format(self.failed, units.count_text(self.count, "point")))
end

function Report:__close()
  if self.shows_progress and not core.is_interrupted() then
    core.progress("sweep", self.count, self.count)
  end
end

---@param count integer
---@param due integer
---@param failed integer among the others
---@param shows_progress boolean
---@return rille.sweep.Report
return function(count, due, failed, shows_progress)
  local start = core.clock()
  local self = setmetatable({
    count = count,
    due = due,
    failed = failed,
    shown = 0,
    shows_progress = shows_progress,
    start = start,
    next_line = core.terminal_size(2) and math.huge or start + first_line,
  }, Report)
  self:advance(due)
  return self
end
