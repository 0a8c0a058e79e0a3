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

return sweep
