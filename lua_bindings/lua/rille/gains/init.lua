-- rille.gains
return require("rille.public").on_first_use(
  "rille.gains",
  { solver = "solve solver", solution = "solution", h5parm_read = "read" }
)
