-- The process that hands out points. A worker sends a request and waits; the request starts with a
-- verb and the number of the call in the history that the worker has reached.
--
--   "ready", signature, hints...   answered by "point", number, seed, values...; or, once the call
--   "result", outcome...             is past, by "over", number, source... or "fault", number, text
--   "query", script...             answered by "rows", values... or by "fault", text
--   "stopped"                      not answered: it was interrupted, through no fault of its point
--
-- Workers that wait for a point are left waiting when a sweep ends. Only a later sweep wakes them,
-- so the end of the script runs once.
local check = require "rille.check"
local core = require "rille.core"
local history = require "rille.sweep.history"

local dealer = {}

local most_false_starts, time_to_stop = 3, 0.3

---@class rille.sweep.Member
---@field rank integer
---@field point? rille.sweep.Point that it is computing
---@field reached? integer the number of the sweep at which it waits
---@field false_starts integer deaths since it last was ready
---@field is_replaceable? boolean it has been told to leave, and another may take its place

local calls = history.calls

---@class rille.sweep.Team
---@field members table<integer, rille.sweep.Member> by rank
---@field vacant rille.sweep.Member[] that could be started
---@field idle rille.sweep.Member[] that wait for a point
---@field present integer
---@field is_mpi boolean
local team

local function form_team()
  local _, workers, is_mpi = core.team_place()
  team =
    { members = {}, vacant = {}, idle = {}, present = is_mpi and workers or 0, is_mpi = is_mpi }
  for rank = workers, 1, -1 do
    team.members[rank] = { rank = rank, false_starts = 0 }
    team.vacant[#team.vacant + 1] = not is_mpi and team.members[rank] or nil
  end
end

---@param member rille.sweep.Member
---@param number integer
local function send_past(member, number)
  local source = calls[number].source
  local over = source
    and { "over", number, source.sweep, source.path or false, source.is_grid or false }
  core.team_send(member.rank, over or { "fault", number, calls[number].fault })
end

---@param member rille.sweep.Member
---@param request any[]
local function answer_query(member, request)
  local ran, rows = pcall(calls[request[2]].source.query, table.move(request, 3, #request, 1, {}))
  local answer = ran and table.move(rows, 1, #rows, 2, { "rows" }) or { "fault", tostring(rows) }
  core.team_send(member.rank, answer)
end

---@class rille.sweep.Round the dealing of one sweep
---@field schedule rille.sweep.Schedule
---@field busy integer
---@field trouble string why the last worker went
local Round = {}
Round.__index = Round

--- Gives the point that it had.
---@param member rille.sweep.Member
---@return rille.sweep.Point?
function Round:relieve(member)
  local point = member.point
  if not point then return nil end
  member.point, self.busy = nil, self.busy - 1
  self.schedule.writer:mark(member.rank)
  return point
end

---@param member rille.sweep.Member
---@param trouble string
---@param is_replaceable boolean
function Round:dismiss(member, trouble, is_replaceable)
  member.is_replaceable, self.trouble = is_replaceable, trouble
  core.team_send(member.rank, {})
end

---@param member rille.sweep.Member
---@param ending string|integer|nil a signal's name, or an exit code
function Round:note_departure(member, ending)
  local point, is_killed = self:relieve(member), type(ending) == "string"
  if point then
    self.schedule:crash(point, (is_killed and "%s" or "exit code %d"):format(ending))
  end
  if point then self.trouble = "they died during their points; run it again to go on" end
  for k = #team.idle, 1, -1 do
    if team.idle[k] == member then table.remove(team.idle, k) end
  end
  team.present, member.false_starts = team.present - 1, member.false_starts + 1
  local deserves_another = point or is_killed and member.false_starts < most_false_starts
  if member.is_replaceable ~= nil then deserves_another = member.is_replaceable end
  if deserves_another and not team.is_mpi then table.insert(team.vacant, member) end
  member.is_replaceable = nil
end

---@param member rille.sweep.Member
---@param request any[]
function Round:serve(member, request)
  local verb, number = request[1], request[2]
  if verb == "query" then return answer_query(member, request) end
  if verb == "stopped" then return self.schedule.writer:mark(member.rank) end
  if verb == "ready" then
    number = history.find(number, request[3], { table.unpack(request, 4) })
  end
  if number and number < #calls then return send_past(member, number) end
  if not number then
    local trouble = "a worker found another script, or other points or 'depends'"
    warn(trouble)
    return self:dismiss(member, trouble, false)
  end
  member.false_starts, member.reached = 0, number
  if verb == "result" then
    local outcome = table.move(request, 3, #request, 1, {})
    self.schedule:finish(self:relieve(member) --[[@as rille.sweep.Point]], outcome)
    if outcome[4] then return self:dismiss(member, "they lost their GPUs", true) end
  end
  table.insert(team.idle, member)
end

function Round:hand_out()
  while team.idle[1] do
    local point = self.schedule:next(self.busy == 0)
    if not point then return end
    local member = table.remove(team.idle)
    member.point, self.busy = point, self.busy + 1
    self.schedule.writer:mark(member.rank, point)
    core.team_send(member.rank, { "point", #calls, point.seed, table.unpack(point.values) })
  end
end

--- No more are started than there are points for.
function Round:recruit()
  while team.vacant[1] and team.present < self.schedule.left do
    core.team_start(team.vacant[#team.vacant].rank)
    team.vacant[#team.vacant], team.present = nil, team.present + 1
  end
  if team.present == 0 then check.fail("no worker is left: %s", self.trouble) end
end

--- MPI's launcher interrupts all ranks when one dies. Those that live to say so are innocent.
function Round:__close()
  local deadline = core.clock() + time_to_stop
  self.schedule.writer.keeps_marks = team.is_mpi and core.is_interrupted()
  while self.schedule.writer.keeps_marks and self.busy > 0 and core.clock() < deadline do
    local rank, request = core.team_receive(0.02)
    if request then self:relieve(team.members[rank]) end
  end
  for _, member in ipairs(team.members) do
    member.point = nil
  end
end

---@param schedule rille.sweep.Schedule
function dealer.deal(schedule)
  if schedule.left == 0 then return end
  if not team then form_team() end
  local trouble = "they ended before they reached this sweep"
  local self <close> = setmetatable({ schedule = schedule, busy = 0, trouble = trouble }, Round)
  while team.idle[1] do
    local member = table.remove(team.idle)
    send_past(member, member.reached)
  end
  while schedule.left > 0 do
    self:recruit()
    local rank, request, ending = core.team_receive(0.05)
    if request then
      self:serve(team.members[rank], request)
    elseif rank then
      self:note_departure(team.members[rank], ending)
    end
    self:hand_out()
  end
end

return dealer
