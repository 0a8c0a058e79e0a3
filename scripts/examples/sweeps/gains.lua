-- How long a solution interval the noise calls for: rille [--jobs N] gains.lua
local grid = { noise = { 0.1, 0.3, 1 }, solint = { 1, 2, 4, 8, 16 } }
local results = rille.sweep(grid, function(p, seed)
  local vis =
    rille.radio.simulate { steps = 16, products = { "XX", "YY" }, noise = p.noise, seed = seed }
  local solution, info = rille.gains.solve(vis, 1, { solint = p.solint })
  return { gain_error = (solution.gains:abs() - 1):std(), converged = info.converged }
end, { store = "gains.db" })

print(("the least gain error is %.4f"):format(results:best("gain_error").gain_error))
results:plot("gain_error", { xlog = true, ylog = true }):save "gains.png"
