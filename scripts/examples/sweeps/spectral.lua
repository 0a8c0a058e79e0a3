-- How many rows a series needs as its peak narrows: rille [--jobs N] spectral.lua
local axis = rille.arange(0, 63) * math.pi / 32
local x, y = rille.meshgrid(axis, axis)

local grid = { sharpness = { 1, 4, 16 }, rows = { 4, 9, 16, 36, 64, 144, 256 } }
local results = rille.sweep(grid, function(p)
  local peak = rille.exp(p.sharpness * (x:cos() + y:cos()))
  return { truncation = rille.spectral.build({ peak = peak }, { rows = p.rows }).errors.peak }
end, { store = "spectral.db" })

local good = results:filter(function(row) return row.truncation < 0.01 end)
print(good:best("rows").rows .. " rows are enough for the widest peak")
results:plot({ xlog = true, ylog = true }):save "spectral.png"
