-- How a layer turns its values into colours.
local colours = require "rille.plot.colours"
local options = require "rille.options"
local scale = require "rille.plot.scale"

local shading = {}

---@class rille.plot.Shading
---@field colormap string
---@field range? number[]
---@field log? boolean
---@field colorbar boolean|string
---@field scale rille.plot.Scale
local Shading = {}
Shading.__index = Shading

---@param opts table
---@return rille.plot.Shading
function shading.new(opts)
  scale.check_limits(opts.range, "range", opts.log)
  local self = options.merge({ colormap = "viridis", colorbar = true }, opts)
  self.scale = scale.new({}, opts.range, opts.log)
  return setmetatable(self, Shading)
end

--- Spreads the map over these values, where the range leaves that open.
---@param values rille.Array
---@return rille.plot.Shading
function Shading:fit(values)
  self.scale = scale.new({ { values = values, tight = true } }, self.range, self.log)
  return self
end

--- The same for shadings that one colour bar explains.
---@return string
function Shading:key()
  local from, to = self.scale.from, self.scale.to
  return ("%s %s %s %a %a"):format(self.colormap, self.colorbar, not self.log, from, to)
end

---@param surface rille.plot.Surface
---@param values rille.Array
---@param opacity? number
---@return rille.Array
function Shading:paint(surface, values, opacity)
  return colours.map(surface.colour_map or self.colormap, self.scale:share(values), opacity)
end

return shading
