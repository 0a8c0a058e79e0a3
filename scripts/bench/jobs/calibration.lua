-- Gains in each direction of a sky model, with the default acceleration and checks.
local vis, sky = rille.radio.read "observation.uvfits", rille.radio.read_sky "field.skymodel"
local solution, info = rille.gains.solve(vis, sky, { nchan = 4 })
assert(info.converged, info.message)
solution:save "gains.h5"
