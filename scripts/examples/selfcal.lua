-- Self-calibrates an observation, and images it: rille selfcal.lua FILE [NAME=VALUE ...]
package.path = (arg[0]:match "(.*)/" or ".") .. "/?.lua;" .. package.path
local observation = require "observation"

local path, opts =
  observation.arguments "  gains      rounds=6  phase_rounds=2  solint=1  nchan=0  mode=diagonal\n"
local vis, prefix = observation.open(path, opts)
opts.solve = observation.take(opts, "solint nchan mode")
opts.solve.solint = opts.solve.solint or 1

local result, info = rille.imaging.selfcal(vis, opts)
for round, noise in ipairs(info.history) do
  print(("noise after %d rounds: %.3g Jy/beam"):format(round - 1, noise))
end
observation.report(result, prefix)
result.solution:save(prefix .. "-solutions.h5")
print("wrote " .. prefix .. "-solutions.h5")
