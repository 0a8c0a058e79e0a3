-- rille.gains. Most runs calibrate nothing, so its parts are loaded on first use.
local gains = {}

function gains.solve(vis, model, opts)
  return require("rille.gains.solver").solve(vis, model, opts)
end

function gains.solver(vis, model, opts)
  return require("rille.gains.solver").solver(vis, model, opts)
end

function gains.solution(vis, values, opts)
  return require("rille.gains.solution").from_gains(vis, values, opts)
end

function gains.read(path, opts) return require "rille.gains.h5parm_read"(path, opts) end

return gains
