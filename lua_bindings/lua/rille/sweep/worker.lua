-- A process that computes the points that it is dealt, and runs no script. messages.lua has what
-- it says.
local copy = require "rille.sweep.copy"
local core = require "rille.core"
local messages = require "rille.sweep.messages"

local time_to_linger, deputy = 0.8, 1

--- Raised when the dealer no longer needs this worker for the job that it is loading.
local called_off = {}

---@param request any[]
---@return any[] answer
local function ask(request)
  core.team_send(0, request)
  while true do
    local rank, answer = core.team_receive(0.05, true)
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
      core.team_send(0, { "stopped" }) -- again, as the dealer's own interrupt may drop one
      local rank, answer = core.team_receive(0.05, true)
    until rank and not answer or core.clock() > deadline
  end,
})

---@param span integer
---@param first integer
---@return string
local function fetch(span, first) return ask({ "chunk", span, first })[2] or error(called_off) end

---@param job any[]
---@return rille.sweep.Copy
local function load_job(job) return copy.open(messages.read_job(job, fetch)) end

---@param job any[]
local function compute(job)
  local is_loaded, loaded = pcall(load_job, job)
  if not is_loaded and core.is_interrupted() then error(loaded, 0) end
  if not is_loaded then return loaded == called_off or ask { "fault", tostring(loaded) } end
  local own <close> = loaded
  local order = ask { "loaded" }
  while order[1] == "point" do
    order = ask(messages.result(own:compute({ table.unpack(order, 3) }, order[2])))
  end
end

--- What the deputy says next, or else how it has ended.
---@param most_seconds number
---@return any[]
local function hear_deputy(most_seconds)
  local deadline = core.clock() + most_seconds
  repeat
    local rank, request, ending = core.team_receive(0.05)
    if rank then return request or { "died", ending } end
  until core.clock() > deadline
  return { "died", false }
end

local kills_deputy = setmetatable({}, { __close = function() core.team_kill(deputy) end })

--- Killing one of MPI's ranks would end them all. So where points have a timeout, a rank passes
--- messages between the dealer and a deputy.
---@param job any[]
---@param timeout number
local function relay(job, timeout)
  local _ <close> = kills_deputy
  core.team_start(deputy)
  local request, order = hear_deputy(math.huge), job
  job[3] = false -- the deputy's own timeout
  if request[1] == "died" then order = ask(request) end
  while order[1] ~= "end" do
    core.team_send(deputy, order)
    request = hear_deputy(order[1] == "point" and timeout or math.huge)
    if request[1] == "died" then core.team_kill(deputy) end
    order = ask(request)
  end
end

local function take_job()
  local job = ask { "ready" }
  local timeout = messages.timeout_of(job)
  if timeout then
    relay(job, timeout)
  else
    compute(job)
  end
end

--- It ends only with the process.
return function()
  local _ <close> = farewell
  while true do
    take_job()
    collectgarbage() -- the next job may need the memory, and another worker the GPU's
  end
end
