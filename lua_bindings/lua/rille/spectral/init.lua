-- rille.spectral
return require("rille.public").on_first_use("rille.spectral", { build = "build", read = "read" })
