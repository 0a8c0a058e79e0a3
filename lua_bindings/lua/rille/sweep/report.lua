-- Telling how a sweep is going: a bar on a terminal, and now and then a line in a job's log.
local core = require "rille.core"
local sharing = require "rille.sharing"
local units = require "rille.units"

local report = {}

--- The sweeps with failed points that the script has not looked at. The rille program fails if any
--- are left at its end.
---@type table<any, true>
report.unseen = {}

local keys = setmetatable({}, { __mode = "k" })

local first_line, between_lines, failures_shown = 10, 60, 3 -- seconds, seconds, and a count

---@class rille.sweep.Report
---@field count integer of all points
---@field due integer of those that this run computes
---@field failed integer
---@field shown integer failures
---@field has_warned? boolean of a change to a variable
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

---@param name string
function Report:change(name)
  if self.has_warned then return end
  self.has_warned = true
  local text = "the sweep's function changes '%s', but neither the next point nor the script "
    .. "sees that; return what is to be kept, or make it local to the function"
  warn((text:format(name):gsub("%c", "?")))
end

--- What a source goes by in `unseen`. A store's sweep has one key however it is opened.
---@param source rille.sweep.Source
---@return any
local function key_of(source)
  if source.path and source.sweep then return source.sweep .. " " .. source.path end
  keys[source] = keys[source] or {}
  return keys[source]
end

--- The script has looked at the points that failed.
---@param source rille.sweep.Source
function report.acknowledge(source)
  report.unseen[key_of(source)] = nil
  for _, member in ipairs(source.members or {}) do
    report.acknowledge(member)
  end
end

--- The failures of a sweep within a point are that point's affair.
---@param source rille.sweep.Source
---@param has_retried? boolean
function Report:conclude(source, has_retried)
  if has_retried then report.acknowledge(source) end
  if self.failed == 0 then return end
  if not sharing.undos then report.unseen[key_of(source)] = true end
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
function report.new(count, due, failed, shows_progress)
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

return report
