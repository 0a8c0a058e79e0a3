-- rille.imaging
local snapshot = require "rille.imaging.snapshot"

return {
  dirty = require "rille.imaging.dirty",
  snapshot = snapshot.snapshot,
  snapshot_imager = snapshot.imager,
}
