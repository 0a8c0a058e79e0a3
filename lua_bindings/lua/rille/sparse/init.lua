-- rille.sparse
return require("rille.public").on_first_use("rille.sparse", {
  matrix = "bsr coo from_dense",
  compose = "eye diags kron kronsum bmat hstack vstack block_diag",
  sources = "read reservoir",
  solver = "solver solve",
  wells = "wells",
})
