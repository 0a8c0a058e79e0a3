-- rille.imaging
return require("rille.public").on_first_use("rille.imaging", {
  snapshot = "snapshot snapshot_imager",
  dirty = "dirty psf",
  imager = "imager",
  prediction = "predict",
  clean = "clean",
  selfcal = "selfcal",
})
