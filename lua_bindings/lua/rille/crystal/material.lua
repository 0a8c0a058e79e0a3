-- Materials. They cannot be changed, so that a run and a database keep what they were made with.
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local options = require "rille.options"
local public = require "rille.public"
local sharing = require "rille.sharing"

local material = {}

---@type table<rille.Material, table>
local values = sharing.attachment "constants"

local class = public.class("material", {}, function(self)
  local text = "%s material: m = %g, gdot0 = %g, s0 = %g, h0 = %g, s_s = %g, a = %g"
  return text:format(self.lattice:upper(), self.m, self.gdot0, self.s0, self.h0, self.s_s, self.a)
end)

function class.__index(self, name) return values[self][name] end

function class.__pairs(self) return next, options.merge(values[self]) end

class.__newindex = core.guard(
  "material",
  function(_, name)
    check.fail("it cannot be changed; use rille.crystal.material { base = old, %s = ... }", name)
  end
)

---@param given table the constants that differ from the engine's defaults
---@return rille.Material
local function make(given)
  local self, own = setmetatable({}, class), core.material(given)
  for name, value in pairs(own) do
    own[name] = given[name] or math.tointeger(value) or value -- 148 prints as it is written
  end
  values[self] = own
  return self
end

---@param opts? table
---@return rille.Material
function material.new(opts)
  opts = options.read(opts, contract.schemas("crystal").CrystalMaterialOptions)
  local given = options.merge(opts.base or {}, opts)
  given.base, given.lattice = nil, given.lattice and given.lattice:lower()
  return make(given)
end

material.copper = make {}

return material
