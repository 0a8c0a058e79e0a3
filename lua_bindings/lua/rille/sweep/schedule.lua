-- Which points are still to be computed, and in what order. A point that was running when a process
-- died may be innocent, so it is put off until the others are safe, then run alone, and only then
-- given up.
local cells = require "rille.sweep.cells"
local check = require "rille.check"
local keys = require "rille.sweep.keys"
local report = require "rille.sweep.report"
local units = require "rille.units"
local writer = require "rille.sweep.writer"

local most_crashes, block = 3, 1024

---@class rille.sweep.Point
---@field position integer
---@field values any[]
---@field key string
---@field seed integer
---@field crashes integer
---@field ending? string how its last process ended, if that is known

---@class rille.sweep.Schedule
---@field writer rille.sweep.Writer
---@field design rille.sweep.Design
---@field parameters string
---@field report rille.sweep.Report
---@field left integer points without an outcome
---@field position integer the last that was looked at
---@field kept? string the query for positions that need no work, if there are any
---@field skipped table<integer, true> those of the present block
---@field crashes table<integer, integer> by seed
---@field suspects rille.sweep.Point[][] by their count of crashes
local Schedule = {}
Schedule.__index = Schedule

local joined = " FROM chosen JOIN points ON points.id = point "

--- Leaves in `chosen` those of the design's points that a sweep has, and gives their number.
---@param sweep integer
---@return integer
function Schedule:choose(sweep)
  local own = self.writer
  local any_point = "SELECT 1 FROM points WHERE sweep = ? LIMIT 1"
  if not own:query({ "DELETE FROM chosen", any_point, sweep })[1] then return 0 end
  for position = 1, self.design.count do
    own:queue { writer.choose, position, sweep, { (select(2, self.design.point(position))) } }
  end
  own:flush()
  return own:query({ "SELECT count(*) FROM chosen" })[1]
end

--- Gives the number of points that are kept, and how many of those had failed.
---@param version rille.sweep.Version
---@param retry? boolean
---@return integer, integer
function Schedule:match_stored(version, retry)
  local before = version.former and self:choose(version.former) or 0
  local now = self:choose(version.sweep)
  if before > now then
    local text = "%s: %s, so %s will be computed again; "
      .. "reuse = true would keep the old, which stay as sweep %d"
    local count = units.count_text(before - now, "point")
    warn((text:format(self.writer.path, version.change, count, version.former):gsub("%c", "?")))
  end
  if now == 0 then return 0, 0 end
  local condition = retry and "WHERE status = 'done' " or "WHERE 1 "
  self.kept = "SELECT position" .. joined .. condition .. "AND position BETWEEN ? AND ?"
  local counts =
    self.writer:query { "SELECT count(*), count(nullif(status, 'done'))" .. joined .. condition }
  return counts[1], counts[2]
end

---@param position integer
---@return boolean
function Schedule:is_kept(position)
  if self.kept and position % block == 1 then
    self.skipped = {}
    for _, kept in ipairs(self.writer:query { self.kept, position, position + block - 1 }) do
      self.skipped[kept] = true
    end
  end
  return self.skipped[position]
end

---@param fault string
---@param seconds number|false
---@param device string|false
---@return rille.sweep.Outcome
local function failure(fault, seconds, device)
  return { fault = fault, seconds = seconds, device = device, inputs = {}, cells = {} }
end

---@param point rille.sweep.Point
---@param outcome rille.sweep.Outcome
---@param status? "crashed"
function Schedule:finish(point, outcome, status)
  if outcome.is_carried then
    local text = "the function adds to '%s' from point to point, but points are computed "
      .. "apart and in any order; return each point's part, and add up results:column afterwards"
    check.fail(text, outcome.changed)
  end
  if not self.writer:admit_names(outcome) then
    local fault = ("a sweep's results have at most %d names"):format(cells.most_names)
    outcome = failure(fault, outcome.seconds, outcome.device)
  end
  self.writer:record(point, status or outcome.fault and "failed" or "done", outcome)
  self.left = self.left - 1
  if outcome.fault then self.report:failure(self:describe(point), outcome.fault) end
  if outcome.changed then self.report:change(outcome.changed) end
  self.report:advance(self.left)
end

---@param point rille.sweep.Point
---@param timeout number
function Schedule:time_out(point, timeout)
  self:finish(
    point,
    failure(("it timed out, at the timeout of %g s"):format(timeout), timeout, false)
  )
end

---@param point rille.sweep.Point
---@return string
function Schedule:describe(point) return cells.point_text(self.design.names, point.values) end

---@param point rille.sweep.Point
function Schedule:put_off(point)
  if point.crashes < most_crashes then return table.insert(self.suspects[point.crashes], point) end
  local fault = ("its process died %d times"):format(point.crashes)
  self:finish(
    point,
    failure(point.ending and fault .. ": " .. point.ending or fault, false, false),
    "crashed"
  )
end

--- Its process has died.
---@param point rille.sweep.Point
---@param ending string
function Schedule:crash(point, ending)
  self.writer:count_crash(point.seed)
  point.crashes, point.ending = point.crashes + 1, ending
  self:put_off(point)
end

--- Nil if there is none for now.
---@param is_quiet boolean whether no other point is running
---@return rille.sweep.Point?
function Schedule:next(is_quiet)
  while self.position < self.design.count and self.left > 0 do
    self.position = self.position + 1
    if not self:is_kept(self.position) then
      local values, key = self.design.point(self.position)
      local seed = keys.seed(self.parameters, key)
      local point = { position = self.position, values = values, key = key, seed = seed }
      point.crashes = self.crashes[seed] or 0
      if point.crashes == 0 then return point end
      self:put_off(point)
    end
  end
  local suspect = table.remove(self.suspects[1]) or is_quiet and table.remove(self.suspects[2])
  if suspect then self.writer:flush() end
  return suspect or nil
end

---@param own rille.sweep.Writer
---@param design rille.sweep.Design
---@param opts table
---@param version rille.sweep.Version
---@return rille.sweep.Schedule
return function(own, design, opts, version)
  local self = setmetatable({
    writer = own,
    design = design,
    parameters = keys.text(design.names),
    position = 0,
    skipped = {},
    crashes = {},
    suspects = { {}, {} },
  }, Schedule)
  local counts = own:query { "SELECT seed, count FROM crashes WHERE sweep = ?", own.sweep }
  for k = 1, #counts, 2 do
    self.crashes[counts[k]] = counts[k + 1]
  end
  local kept, failed = self:match_stored(version, opts.retry)
  self.left = design.count - kept
  self.report = report.new(design.count, self.left, failed, opts.progress ~= false)
  return self
end
