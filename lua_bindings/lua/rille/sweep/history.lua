-- The dealer's record of each sweep and each rille.results so far. Workers reach them later, when
-- stores and files have changed, and must get what the dealer got.
local core = require "rille.core"

local history = {}

---@class rille.sweep.Call
---@field signature string equal in every process that makes the same call
---@field hints string[] most of which are equal too
---@field source? rille.sweep.Source
---@field fault? string if there is no source

---@type rille.sweep.Call[]
history.calls = {}

--- Whether a point is being computed; its calls are its own affair.
history.is_inside_sweep = false

--- "dealer", "worker", or nil for a process on its own. MPI's ranks are so until they have joined.
---@return string?
function history.role()
  local rank, workers = core.team_place()
  if workers == 0 or history.is_inside_sweep then return nil end
  return rank == 0 and "dealer" or "worker"
end

---@param signature string
---@param hints string[]
---@param make fun(): rille.sweep.Source
---@return rille.sweep.Source
function history.record(signature, hints, make)
  local call = { signature = signature, hints = hints, fault = "the dealer was interrupted" }
  table.insert(history.calls, call)
  local ran, made = pcall(make)
  call.source, call.fault = ran and made or nil, not ran and tostring(made) or nil
  return call.source or error(made, 0)
end

--- The number of the call that a worker is making. It may have passed over some, as when a script
--- skips the sweeps whose files exist.
---@param first integer the one after its last
---@param signature string
---@param hints string[]
---@return integer?
function history.find(first, signature, hints)
  local best, fewest = nil, math.huge
  for number = first, #history.calls do
    local call, differences = history.calls[number], 0
    for k, hint in ipairs(hints) do
      differences = differences + (hint == call.hints[k] and 0 or 1)
    end
    if call.signature == signature and differences < fewest then
      best, fewest = number, differences
    end
    if fewest == 0 then break end
  end
  return best
end

--- Notes that the script has saved into a file after reading it. A worker, which runs the script
--- again, would read something else.
---@param path string
function history.changed_input(path)
  if not history.is_inside_sweep then history.unrepeatable = history.unrepeatable or path end
end

return history
