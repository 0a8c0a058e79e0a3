-- rille.imaging. The parts beyond snapshots are loaded on first use.
local snapshot = require "rille.imaging.snapshot"

local imaging = { snapshot = snapshot.snapshot, snapshot_imager = snapshot.imager }

for name, module in pairs {
  dirty = "dirty",
  psf = "dirty",
  imager = "imager",
  predict = "prediction",
  clean = "clean",
  selfcal = "selfcal",
} do
  imaging[name] = function(...) return require("rille.imaging." .. module)[name](...) end
end

return imaging
