-- Parameter sweeps. Their parts are loaded on first use.
local core = require "rille.core"

local sweep = {}

function sweep.sweep(points, f, opts) return require "rille.sweep.run"(points, f, opts) end

function sweep.samples(ranges, opts) return require "rille.sweep.samples"(ranges, opts) end

function sweep.results(path, opts) return require("rille.sweep.results").open(path, opts) end

---@return integer?
function sweep.worker()
  local rank = core.team_place()
  return rank > 0 and rank or nil
end

-- A dealer on this machine has run the script's set-up before it starts a worker.
local rank, _, is_mpi = core.team_place()
if rank > 0 and not is_mpi then require("rille.sweep.replay").set(true) end

return sweep
