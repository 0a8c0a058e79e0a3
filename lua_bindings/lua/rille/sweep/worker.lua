-- A process that computes the points that it is dealt. dealer.lua has the messages.
local check = require "rille.check"
local core = require "rille.core"
local evaluate = require "rille.sweep.evaluate"
local replay = require "rille.sweep.replay"

local worker = {}

local time_to_linger = 0.8
local reached = 0

--- A worker that is dismissed leaves the rest of the script to the dealer.
---@param request any[]
---@return any[] answer
local function ask(request)
  core.team_send(0, request)
  while true do
    local rank, answer = core.team_receive(0.05)
    if rank then return answer or os.exit(0) end
  end
end

--- After an interrupt it waits for the dealer to go first: its own end would be laid to its point,
--- and under MPI would end the dealer before that has committed.
local farewell = setmetatable({}, {
  __close = function()
    if not core.is_interrupted() then return end
    local deadline = core.clock() + time_to_linger
    repeat
      core.team_send(0, { "stopped", reached }) -- again, as the dealer's own interrupt may drop one
      local rank, answer = core.team_receive(0.05)
    until rank and not answer or core.clock() > deadline
  end,
})

--- The dealer alone has the store open, so it runs the queries.
---@param number integer
---@return fun(script: any[]): any[]
local function forward_queries(number)
  return function(script)
    local answer = ask(table.move(script, 1, #script, 3, { "query", number }))
    if table.remove(answer, 1) == "fault" then check.fail("%s", answer[1]) end
    return answer
  end
end

--- Computes the points of the call, if it is the sweep being dealt, and gives its source.
---@param signature string
---@param hints string[]
---@param job? rille.sweep.Job
---@return rille.sweep.Source
function worker.follow(signature, hints, job)
  local _ <close> = farewell
  core.team_join()
  local answer = ask { "ready", reached + 1, signature, table.unpack(hints) }
  replay.set(false)
  while job and answer[1] == "point" do
    reached = answer[2]
    local outcome = evaluate(job.f, job.design.names, { table.unpack(answer, 4) }, answer[3])
    answer = ask(table.move(outcome, 1, #outcome, 3, { "result", reached }))
  end
  replay.set(true)
  reached = answer[2]
  if answer[1] == "fault" then check.fail("%s", answer[3]) end
  local sweep, path, is_grid = table.unpack(answer, 3)
  return { query = forward_queries(reached), sweep = sweep, path = path or nil, is_grid = is_grid }
end

return worker
