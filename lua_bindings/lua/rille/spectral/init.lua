-- rille.spectral. Its parts are loaded on first use.
local spectral = {}

function spectral.build(...) return require("rille.spectral.build").build(...) end

function spectral.read(...) return require "rille.spectral.read"(...) end

return spectral
