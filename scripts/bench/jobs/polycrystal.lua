-- A texture from a file in tension: its Taylor factors, and the texture afterwards.
local tension = { { 1e-3, 0, 0 }, { 0, -5e-4, 0 }, { 0, 0, -5e-4 } }
local grains = rille.crystal.read_texture "start.tex"
local run, info = rille.crystal.taylor(grains, { L = tension, dt = 10, steps = 50 })
assert(info.converged, info.message)
run.texture:save "end.tex"
rille.save("factors.npy", run.taylor_factor)
