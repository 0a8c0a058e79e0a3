-- Rules for the sum over frequencies.
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local options = require "rille.options"

local schemas, engine_schemas = contract.schemas "thermal"

---@param given table
---@return rille.Array, rille.Array, number
return function(given)
  local opts = options.read(given, schemas.ThermalRuleOptions)
  local own = contract.for_engine(opts, engine_schemas.ThermalRuleOptions, check.context "cpu")
  local columns = core.to(core.transpose(core.matsubara_rule(own), { 2, 1 }), opts.device)
  return core.copy(columns[1]), core.copy(columns[2]), opts.statistics == "fermion" and 0 or opts.T
end
