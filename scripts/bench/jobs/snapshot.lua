-- A cube of snapshots from a file.
local vis = rille.radio.read "observation.uvfits"
rille.imaging.snapshot(vis, { size = 1024, pixel = "1arcmin", per = "time" }):save "cube.fits"
