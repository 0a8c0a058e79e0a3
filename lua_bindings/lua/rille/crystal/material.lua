-- Materials. They cannot be changed, so that a run and a database keep what they were made with.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local public = require "rille.public"
local sharing = require "rille.sharing"

local material = {}

--- Kalidindi, Bronkhorst and Anand's annealed copper, in MPa and seconds.
local copper = { lattice = "fcc", m = 0.012, gdot0 = 0.001, s0 = 16, h0 = 180, s_s = 148, a = 2.25 }
local schema = { base = "material", lattice = "string" }
for name in pairs(copper) do
  schema[name] = schema[name] or "number"
end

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

---@param opts? table
---@return rille.Material
function material.new(opts)
  opts = options.read(opts, schema)
  local own = options.merge(opts.base or copper, opts)
  own.base, own.lattice = nil, options.choice(own.lattice:lower(), "lattice", { "fcc", "bcc" })
  core.check_material(own)
  local self = setmetatable({}, class)
  values[self] = own
  return self
end

material.copper = material.new()

return material
