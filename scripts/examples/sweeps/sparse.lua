-- How each preconditioner scales with the reservoir: rille [--jobs N] sparse.lua
local grid = { preconditioner = { "jacobi", "ilu0", "cpr" }, side = { 8, 12, 16, 24 } }
local results = rille.sweep(grid, function(p)
  local A, b = rille.sparse.reservoir { p.side, p.side, 8 }
  local _, info = rille.sparse.solve(A, b, {
    preconditioner = p.preconditioner,
    pressure = p.preconditioner == "cpr" and 1 or nil,
    tolerance = 1e-6,
  })
  assert(info.converged, info.reason)
  return { iterations = info.iterations }
end, { store = "sparse.db" })

print("fewest iterations: " .. results:filter({ side = 24 }):best("iterations").preconditioner)
results:plot():save "sparse.png"
