-- The process that hands out points, and alone writes the store. messages.lua has what it says.
local check = require "rille.check"
local core = require "rille.core"
local messages = require "rille.sweep.messages"
local spans = require "rille.sweep.spans"

local dealer = {}

local most_false_starts, time_to_stop, between_looks = 3, 0.3, 0.05

---@class rille.sweep.Member
---@field rank integer
---@field round? rille.sweep.Round whose job it has
---@field point? rille.sweep.Point that it is computing
---@field began? number when it got that
---@field is_dismissed? boolean it has been told to leave
---@field false_starts integer deaths since it last loaded a job

---@class rille.sweep.Team
---@field members table<integer, rille.sweep.Member> by rank
---@field vacant rille.sweep.Member[] that could be started
---@field ready rille.sweep.Member[] that wait for a job
---@field present integer
---@field is_mpi boolean

---@param workers integer
---@param is_mpi boolean
---@return rille.sweep.Team
local function form_team(workers, is_mpi)
  local team =
    { members = {}, vacant = {}, ready = {}, present = is_mpi and workers or 0, is_mpi = is_mpi }
  for rank = workers, 1, -1 do
    team.members[rank] = { rank = rank, false_starts = 0 }
    team.vacant[#team.vacant + 1] = not is_mpi and team.members[rank] or nil
  end
  return team
end

--- The workers of --jobs or MPI, who stay from one sweep to the next.
---@type rille.sweep.Team?
local standing

---@param list any[]
---@param member any
local function remove_from(list, member)
  for k = #list, 1, -1 do
    if list[k] == member then table.remove(list, k) end
  end
end

---@class rille.sweep.Round the dealing of one sweep
---@field team rille.sweep.Team
---@field schedule rille.sweep.Schedule
---@field job any[] the message
---@field spans rille.Array[]
---@field timeout? number
---@field idle rille.sweep.Member[] that wait for a point
---@field engaged integer that have the job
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
function Round:disengage(member)
  if member.round == self then self.engaged = self.engaged - 1 end
  member.round = nil
  remove_from(self.idle, member)
  remove_from(self.team.ready, member)
end

--- Its process has gone, and one on this machine can be replaced.
---@param member rille.sweep.Member
function Round:vacate(member)
  local team = self.team
  self:disengage(member)
  team.present = team.present - 1
  if not team.is_mpi and member.false_starts < most_false_starts then
    table.insert(team.vacant, member)
  end
end

--- The process that computed for it has ended.
---@param member rille.sweep.Member
---@param ending string|integer|false a signal's name, an exit code, or false for the timeout
function Round:note_death(member, ending)
  local point = self:relieve(member)
  local how = ending and (type(ending) == "string" and "%s" or "exit code %d"):format(ending)
  if point and how then
    self.schedule:crash(point, how)
    self.trouble = "they died during their points; run it again to go on"
  elseif point then
    self.schedule:time_out(point, self.timeout --[[@as number]])
  elseif not member.is_dismissed then
    member.false_starts = member.false_starts + 1
    self.trouble = ("they ended before their first point (%s)"):format(how)
  end
  member.is_dismissed = nil
end

---@param member rille.sweep.Member
---@param trouble string
function Round:dismiss(member, trouble)
  member.is_dismissed, self.trouble = true, trouble
  core.team_send(member.rank, {})
end

--- By a request's verb, for a member that has this round's job.
local answers = {}

---@param self rille.sweep.Round
---@param member rille.sweep.Member
---@param request any[]
function answers.chunk(self, member, request)
  local chunk <close> = spans.chunk(self.spans[request[2]], request[3])
  local here <close> = core.to(chunk, "cpu")
  core.team_send(member.rank, { "bytes", here })
end

---@param self rille.sweep.Round
---@param member rille.sweep.Member
function answers.loaded(self, member)
  member.false_starts = 0
  table.insert(self.idle, member)
end

---@param self rille.sweep.Round
---@param member rille.sweep.Member
---@param request any[]
function answers.result(self, member, request)
  local outcome = messages.read_result(request)
  if not outcome.is_lost then table.insert(self.idle, member) end
  self.schedule:finish(self:relieve(member) --[[@as rille.sweep.Point]], outcome)
  if outcome.is_lost then self:dismiss(member, "they lost their GPUs") end
end

---@param self rille.sweep.Round
---@param member rille.sweep.Member
---@param request any[]
function answers.fault(self, member, request)
  table.insert(self.idle, member)
  check.fail("a worker could not take the function: %s", request[2])
end

---@param self rille.sweep.Round
---@param member rille.sweep.Member
---@param request any[]
function answers.died(self, member, request)
  self:note_death(member, request[2])
  self:disengage(member)
  if member.false_starts >= most_false_starts then return self:dismiss(member, self.trouble) end
  core.team_send(member.rank, { "end" })
end

--- Gives whether anything came.
---@param most_seconds number
---@return boolean
function Round:serve(most_seconds)
  local rank, request, ending = core.team_receive(most_seconds)
  local member = self.team.members[rank]
  if not member then return false end
  if not request then
    self:note_death(member, ending --[[@as string|integer]])
    self:vacate(member)
  elseif request[1] == "ready" then
    table.insert(self.team.ready, member)
  elseif request[1] == "stopped" then
    self.schedule.writer:mark(member.rank)
  elseif member.round == self then
    answers[request[1]](self, member, request)
  else
    core.team_send(member.rank, { "end" })
  end
  return true
end

--- No more are started, or sent the job, than there are points for.
function Round:recruit()
  local team, left = self.team, self.schedule.left
  while team.vacant[1] and team.present < left do
    core.team_start(team.vacant[#team.vacant].rank)
    team.vacant[#team.vacant], team.present = nil, team.present + 1
  end
  if team.present == 0 then check.fail("no worker is left: %s", self.trouble) end
  while team.ready[1] and self.engaged < left do
    local member = table.remove(team.ready)
    member.round, self.engaged = self, self.engaged + 1
    core.team_send(member.rank, self.job)
  end
end

function Round:hand_out()
  while self.idle[1] do
    local point = self.schedule:next(self.busy == 0)
    if not point then return end
    local member = table.remove(self.idle)
    member.point, member.began, self.busy = point, core.clock(), self.busy + 1
    self.schedule.writer:mark(member.rank, point)
    core.team_send(member.rank, { "point", point.seed, table.unpack(point.values) })
  end
end

--- Results that have come are read first, since the dealer itself may have been held up.
function Round:end_overdue()
  local earliest = core.clock() - self.timeout
  while self:serve(0) do
  end
  for _, member in ipairs(self.team.members) do
    if member.point and member.began < earliest then
      core.team_kill(member.rank)
      self:note_death(member, false)
      self:vacate(member)
    end
  end
end

--- MPI's launcher interrupts all ranks when one dies. Those that live to say so are innocent.
function Round:hear_last_words()
  local deadline = core.clock() + time_to_stop
  self.schedule.writer.keeps_marks = true
  while self.busy > 0 and core.clock() < deadline do
    local rank, request = core.team_receive(0.02)
    if request then self:relieve(self.team.members[rank]) end
  end
end

--- After an error or an interrupt, workers on this machine are killed, and the next sweep starts
--- others. So is a deputy, which serves one sweep.
---@param fault any
function Round:__close(fault)
  local team = self.team
  core.team_lend_cores(false)
  if team.is_mpi and core.is_interrupted() then self:hear_last_words() end
  for _, member in ipairs(team.members) do
    member.point, member.round = nil, nil
    if not team.is_mpi and (fault ~= nil or team ~= standing) then core.team_kill(member.rank) end
  end
  if not team.is_mpi and fault ~= nil and team == standing then standing = nil end
  for _, member in ipairs(team == standing and self.idle or {}) do
    core.team_send(member.rank, { "end" })
  end
end

--- Without workers, it deals to a deputy.
---@param schedule rille.sweep.Schedule
---@param job rille.sweep.Job
function dealer.deal(schedule, job)
  local _, workers, is_mpi = core.team_place()
  standing = standing or workers > 0 and form_team(workers, is_mpi) or nil
  local team, timeout = standing or form_team(1, false), job.opts.timeout
  local self <close> = setmetatable({
    team = team,
    schedule = schedule,
    job = messages.job(job.parcel, job.design.names, team.is_mpi and timeout or nil),
    spans = job.parcel.spans,
    timeout = timeout,
    idle = {},
    engaged = 0,
    busy = 0,
    trouble = "they went in an earlier sweep",
  }, Round)
  core.team_lend_cores(true)
  local next_look = timeout and not team.is_mpi and 0 or math.huge
  while schedule.left > 0 do
    self:recruit()
    self:serve(between_looks)
    if core.clock() >= next_look then
      self:end_overdue()
      next_look = core.clock() + between_looks
    end
    self:hand_out()
  end
end

return dealer
