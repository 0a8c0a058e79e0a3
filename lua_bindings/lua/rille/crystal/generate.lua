-- The database of a crystal, over (phi1, Phi, phi2, theta).
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local database = require "rille.spectral.database"
local material = require "rille.crystal.material"
local options = require "rille.options"

local generate = {}

local schemas, engine_schemas = contract.schemas "crystal"

---@param given? rille.Material
---@param opts? table
---@return rille.spectral.Database
function generate.database(given, opts)
  local own = given == nil and material.copper
    or check.object(given, "the first argument", "material", "from rille.crystal.material")
  opts = options.read(opts, schemas.CrystalDatabaseOptions)
  local settings = contract.for_engine(opts, engine_schemas.CrystalDatabaseOptions)
  local size = opts.size or 128
  return database.wrap(core.crystal_database(options.merge(own, settings), opts.device), {
    names = database.crystal_names,
    shape = { size, size, size, size },
    material = { lattice = own.lattice, m = own.m, gdot0 = own.gdot0 },
  }, opts)
end

return generate
