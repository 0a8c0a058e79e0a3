-- rille.sparse
return require("rille.public").on_first_use("rille.sparse", {
  matrix = "bsr coo from_dense",
  sources = "read reservoir",
  solver = "solver solve",
  wells = "wells",
})
