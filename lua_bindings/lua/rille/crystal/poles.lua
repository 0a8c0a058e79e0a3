-- Pole figures and inverse pole figures.
local check = require "rille.check"
local core = require "rille.core"
local creation = require "rille.creation"
local density = require "rille.crystal.density"
local described = require "rille.described"
local options = require "rille.options"
local rotations = require "rille.crystal.rotations"

local op = core.operations
local poles = {}

local pixels = 180

---@param self rille.crystal.Texture
---@param plane rille.ArrayLike
---@param directions rille.ArrayLike
---@param opts? table
---@return any
function poles.density(self, plane, directions, opts)
  local halfwidth = density.halfwidth(options.read(opts, described.TextureDensityOptions).halfwidth)
  local context = self.quaternions.context
  local sum = core.full({}, "bool", context, false)
  local normals = density.equivalents(rotations.direction(plane, "the plane", context))
  local shape = check.array(directions, "the directions", "cpu").shape
  local towards = rotations.directions(directions, "the directions", context)
  density.each_part(
    self,
    normals.shape[2],
    function(matrices, weights)
      sum = sum + density.at(density.poles(matrices, normals, weights), towards, halfwidth)
    end
  )
  table.remove(shape)
  return #shape == 0 and sum[1] or core.reshape(sum, shape)
end

--- Between the upper hemisphere and the unit disc.
---@class rille.crystal.Projection
---@field scale fun(z: any): any from a direction's x and y to the disc's
---@field height fun(square: any): any z, from the squared radius in the disc

---@type table<string, rille.crystal.Projection>
local projections = {
  equal_area = {
    scale = function(z) return 1 / op.sqrt(1 + z) end,
    height = function(square) return 1 - square end,
  },
  stereographic = {
    scale = function(z) return 1 / (1 + z) end,
    height = function(square) return (1 - square) / (1 + square) end,
  },
}

---@param direction any
---@return string
local function indices_text(direction)
  local words, joint = check.reals(direction, "the direction", "cpu"):flatten():totable(), ""
  for k, index in ipairs(words) do
    words[k] = ("%g"):format(index)
    joint = #words[k] > 1 and " " or joint
  end
  return table.concat(words, joint)
end

--- The density over a square of the disc, at the directions that are inside the region.
---@param all rille.crystal.Poles
---@param centres rille.Array of the pixels, along both axes
---@param is_inside fun(x: rille.Array, y: rille.Array, z: rille.Array): rille.Array
---@param opts table
---@return rille.plot.Figure
local function shade(all, centres, is_inside, opts)
  local across, up = core.reshape(centres, { 1, -1 }), core.reshape(centres, { -1, 1 })
  local projection = projections[opts.projection]
  local z = op.maximum(projection.height(across ^ 2 + up ^ 2), -0.5)
  local x, y = across / projection.scale(z), up / projection.scale(z)
  local inside, values = is_inside(x, y, z), core.full(z.shape, "float64", z.context, 0 / 0)
  values[inside] = density.at(all, rotations.join(x[inside], y[inside], z[inside]), opts.halfwidth)
  local settings = {
    x = centres,
    y = centres,
    aspect = "equal",
    frame = false,
    range = { opts.log and 0.01 or 0 },
    colorbar = "Multiples of random",
  }
  settings = options.merge(settings, opts)
  settings.halfwidth, settings.projection, settings.labels = nil, nil, nil
  local figure = require "rille.plot.figure"
  return figure.methods.image(figure.new(), values, settings)
end

local outline = { color = "black", width = 1.4 }

---@param self rille.crystal.Texture
---@param plane rille.ArrayLike
---@param opts? table
---@return rille.plot.Figure
function poles.figure(self, plane, opts)
  opts = options.read(opts, described.TexturePoleFigureOptions)
  local context, parts, labels = self.quaternions.context, {}, opts.labels or { "x", "y" }
  if type(labels[1]) ~= "string" or type(labels[2]) ~= "string" then
    check.fail_type("option 'labels'", "two names, such as {'RD', 'TD'}", labels)
  end
  local normals = density.equivalents(rotations.direction(plane, "the plane", context))
  opts.halfwidth, opts.projection =
    density.halfwidth(opts.halfwidth), opts.projection or "equal_area"
  opts.title = opts.title or ("{%s}"):format(indices_text(plane))
  density.each_part(
    self,
    normals.shape[2],
    function(matrices, weights)
      parts[#parts + 1] = density.merge(density.poles(matrices, normals, weights), opts.halfwidth)
    end
  )
  local all = density.merge(core.concatenate(parts, 1), opts.halfwidth)
  local centres = (core.sequence(pixels, "float64", context, 0.5, 1) * 2 / pixels) - 1
  local around = creation.linspace(0, 2 * math.pi, 181, { device = "cpu" })
  local picture = shade(all, centres, function(_, _, z) return op.ge(z, 0) end, opts) --[[@as any]]
  return picture
    :line(op.cos(around), op.sin(around), outline)
    :text(1.04, 0, labels[1])
    :text(0, 1.1, labels[2], { align = "center" })
    :axes { xlim = { -1.03, 1.3 }, ylim = { -1.03, 1.2 } }
end

--- The crystal directions that lie along one of the sample's, with all their equivalents.
---@param self rille.crystal.Texture
---@param along rille.Array
---@param halfwidth number
---@return rille.crystal.Poles
local function inverse_poles(self, along, halfwidth)
  local parts = {}
  density.each_part(self, 1, function(matrices, weights)
    local own =
      density.poles(matrices:transpose { 1, 3, 2 }, core.reshape(along, { 3, 1 }), weights)
    own[{ {}, { 1, 3 } }] = op.abs(own[{ {}, { 1, 3 } }]):sort { axis = 2 }
    parts[#parts + 1] = density.merge(own, halfwidth)
  end)
  local folded = core.concatenate(parts, 1)
  local cubic = core.reshape(rotations.matrices(rotations.cubic(along.context)), { -1, 3 })
  local images =
    core.reshape(core.matmul(folded[{ {}, { 1, 3 } }], cubic:transpose()), { -1, 24, 3 })
  local shares =
    core.broadcast(core.reshape(folded[{ {}, 4 }] / 24, { -1, 1, 1 }), { #folded, 24, 1 })
  return density.merge(core.reshape(core.concatenate({ images, shares }, 3), { -1, 4 }), halfwidth)
end

---@param self rille.crystal.Texture
---@param direction rille.ArrayLike
---@param opts? table
---@return rille.plot.Figure
function poles.inverse_figure(self, direction, opts)
  opts = options.read(opts, described.TextureFigureOptions)
  local along = rotations.direction(direction, "the direction", self.quaternions.context)
  local text = indices_text(direction)
  opts.halfwidth, opts.projection =
    density.halfwidth(opts.halfwidth), opts.projection or "stereographic"
  local axis = ({ ["100"] = "x", ["010"] = "y", ["001"] = "z" })[text]
  opts.title = opts.title or (axis and "Along %s" or "Along [%s]"):format(axis or text)
  -- The edge from 101 to 111.
  local rise = creation.linspace(0, 1, 31, { device = "cpu" })
  local z = 1 / op.sqrt(2 + rise ^ 2)
  local x = z * projections[opts.projection].scale(z)
  local width, corner, zero = x[1], x[-1], core.full(1, "float64", "cpu", 0)
  local margin = 0.12 * width
  local centres = core.sequence(pixels, "float64", along.context, 0.5, 1) * width / pixels
  local picture = shade(
    inverse_poles(self, along, opts.halfwidth),
    centres,
    function(px, py, pz) return op.le(py, px) & op.le(px, pz) end,
    opts
  ) --[[@as any]]
  return picture
    :line(
      core.concatenate({ zero, x, zero }, 1),
      core.concatenate({ zero, x * rise, zero }, 1),
      outline
    )
    :text(0, -margin / 2, "001", { align = "center" })
    :text(width, -margin / 2, "101", { align = "center" })
    :text(corner, corner + margin / 2, "111", { align = "center" })
    :axes { xlim = { -margin, width + margin }, ylim = { -margin, corner + margin } }
end

return poles
