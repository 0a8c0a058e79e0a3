-- A boson's tadpole, cut off at q = k, over temperature and mass: rille [--jobs N] thermal.lua
local loop = rille.thermal.integrator(
  function(q, q0, _, p) return 1 / (q0 ^ 2 + q ^ 2 + p.m ^ 2) end,
  { x_extent = 1 }
)

local grid = { T = rille.linspace(0.05, 1, 20), m = rille.linspace(0.1, 1, 10) }
local results = rille.sweep(grid, function(p)
  local value, info = loop { k = 1, T = p.T, m = p.m }
  return { tadpole = value, uncertainty = info.error }
end, { store = "thermal.db" })

print(results)
results:save "thermal.csv"
results:plot("tadpole"):save "thermal.png"
