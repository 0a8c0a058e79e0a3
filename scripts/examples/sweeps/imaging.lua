-- What a weighting costs in noise: rille [--jobs N] imaging.lua
local vis = rille.radio.simulate { antennas = 64, sources = { { flux = 0 } }, noise = 1, seed = 1 }

local grid = { weighting = { "natural", "uniform" }, cell = rille.linspace(0.5, 2, 7) }
local results = rille.sweep(grid, function(p)
  local image = rille.imaging.snapshot(vis, { size = 128, cell = p.cell, weighting = p.weighting })
  return { noise = image.data:std { skip_nan = true } }
end, { store = "imaging.db" })

print("the quietest image has " .. results:best("noise").weighting .. " weights")
results
  :plot("noise", { xlabel = "uv cell (wavelengths)", ylabel = "noise (Jy)" })
  :save "imaging.png"
