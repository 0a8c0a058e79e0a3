-- The layers that are made of vectors: lines, points, bands, histograms and notes.
local check = require "rille.check"
local colours = require "rille.plot.colours"
local core = require "rille.core"
local fitting = require "rille.plot.fitting"
local input = require "rille.plot.input"
local interpolation = require "rille.interpolation"
local options = require "rille.options"
local page = require "rille.plot.page"
local shading = require "rille.plot.shading"
local shaping = require "rille.shaping"

local op, vector = core.operations, page.vector
local series = {}

---@class rille.plot.Layer
---@field kind? string
---@field label? string
---@field takes_turn? boolean
---@field look? string equal for layers that a legend cannot tell apart, if Rille chose their colour
---@field x rille.plot.Demand[]
---@field y rille.plot.Demand[]
---@field draw fun(surface: rille.plot.Surface, plan: rille.plot.Plan)
---@field prepare? fun(surface: rille.plot.Surface, plan: rille.plot.Plan) once the box is known
---@field sample? fun(surface: rille.plot.Surface) for the legend, in a unit square
---@field shading? rille.plot.Shading

--- A kind of layer is made from its arguments, its checked options, whose turn of colour it is,
--- and the set of kinds under it. It may give settings for the axes too.
---@class rille.plot.Kind
---@field arguments string in words
---@field takes_turn? boolean whether the next layer gets the next colour
---@field least integer how many arguments it needs
---@field most integer
---@field options string the class in api/ that describes them
---@field make fun(given: any[], opts: table, turn: integer, under: table): rille.plot.Layer, table?

local markers = { "circle", "square", "diamond", "triangle", "plus", "cross", "ring" }
local styles = { "solid", "dashed", "dotted" }

---@param arguments any[] x and y, or y alone
---@return rille.Array, rille.Array
local function read_points(arguments)
  local x = arguments[2] and input.vector(arguments[1], "x")
  local y = input.vector(arguments[#arguments], "y", x and #x)
  return x or core.sequence(#y, "float64", "cpu", 1, 1), y
end

--- One line through the two ends of each bar, with a gap after it.
---@param from rille.Array
---@param to rille.Array
---@return rille.Array
local function bars(from, to)
  return core.reshape(shaping.stack({ from, to, from * (0 / 0) }, { axis = 2 }), -1)
end

---@param layer rille.plot.Layer
---@param axis "x"|"y"
---@param errors any a size, or {below = , above = }
---@return fun(plan: rille.plot.Plan): rille.Array, rille.Array
local function add_errors(layer, axis, errors)
  local centre, name = layer[axis][1].values, axis .. "err"
  local is_uneven = core.kind(errors) == "table" and errors[1] == nil
  local below = input.vector(is_uneven and errors.below or errors, name, #centre)
  local above = is_uneven and input.vector(errors.above, name .. ".above", #centre) or below
  if (op.lt(below, 0) | op.lt(above, 0)):any() then check.fail("%s cannot be negative", name) end
  local x, y = layer.x[1].values, layer.y[1].values
  local ends = { x = bars(x, x), y = bars(y, y) }
  ends[axis] = bars(centre - below, centre + above)
  table.insert(layer[axis], { values = ends[axis] })
  return function(plan)
    -- On a log scale, a bar that reaches zero runs off the edge.
    local shown =
      options.merge(ends, plan[axis].log and { [axis] = op.maximum(ends[axis], 1e-305) } or {})
    return plan.x:flatten(shown.x), plan.y:flatten(shown.y)
  end
end

---@param arguments any[]
---@param opts table
---@param turn integer
---@return rille.plot.Layer
local function points(arguments, opts, turn)
  local x, y = read_points(arguments)
  local values = opts.values and input.vector(opts.values, "values", #x)
  local colour = colours.read(opts.color or values and "gray", turn, opts.alpha)
  local width, size = opts.width or 1.3, opts.size or 4
  local layer, errors = { x = { { values = x } }, y = { { values = y } } }, {}
  for _, axis in ipairs { "x", "y" } do
    errors[#errors + 1] = opts[axis .. "err"] and add_errors(layer, axis, opts[axis .. "err"])
  end
  layer.shading = values and shading.new(opts):fit(values)
  if not opts.color and not values then
    layer.look = ("%x %s %s %s %s"):format(colour, opts.style, opts.marker, width, size)
  end
  local function trace(surface, across, up, paint)
    if opts.style then surface:line(across, up, colour, width, opts.style) end
    if opts.marker then surface:markers(across, up, paint, opts.marker, size) end
  end
  function layer.draw(surface, plan)
    for _, ends in ipairs(errors) do
      local across, up = ends(plan)
      surface:line(across, up, colour, 0.9)
    end
    local paint = values and layer.shading:paint(surface, values, opts.alpha) or colour
    trace(surface, plan.x:flatten(x), plan.y:flatten(y), paint)
  end
  function layer.sample(surface)
    trace(surface, vector { -9, 0.5, 9 }, vector { 0.4, 0.4, 0.4 }, colour)
  end
  return layer
end

series.line = {
  arguments = "x and y, or y alone,",
  takes_turn = true,
  least = 1,
  most = 2,
  options = "PlotLineOptions",
  make = function(arguments, opts, turn)
    local lap = opts.color and 0 or turn // colours.in_turn -- colours repeat, so the style changes
    return points(arguments, options.merge({ style = styles[lap % #styles + 1] }, opts), turn)
  end,
}

series.scatter = {
  arguments = "x and y, or y alone,",
  takes_turn = true,
  least = 1,
  most = 2,
  options = "PlotScatterOptions",
  make = function(arguments, opts, turn)
    local lap = opts.label and not (opts.color or opts.values) and turn // colours.in_turn or 0
    return points(arguments, options.merge({ marker = markers[lap % #markers + 1] }, opts), turn)
  end,
}

---@param x rille.Array
---@param low rille.Array
---@param high rille.Array
---@param colour integer
---@return rille.plot.Layer
local function filled(x, low, high, colour)
  local function flatten(axis, values)
    return axis:flatten(axis.log and op.maximum(values, 0) or values)
  end
  return {
    x = { { values = x } },
    y = { { values = low }, { values = high } },
    draw = function(surface, plan)
      surface:band(flatten(plan.x, x), flatten(plan.y, low), flatten(plan.y, high), colour)
    end,
    sample = function(surface)
      surface:band(vector { 0, 1 }, vector { 0.2, 0.2 }, vector { 0.8, 0.8 }, colour)
    end,
  }
end

series.band = {
  arguments = "x, low and high",
  least = 3,
  most = 3,
  options = "PlotBandOptions",
  make = function(arguments, opts, turn)
    local x = input.vector(arguments[1], "x")
    local low, high = input.vector(arguments[2], "low", #x), input.vector(arguments[3], "high", #x)
    return filled(x, low, high, colours.read(opts.color, turn, opts.alpha or 0.3))
  end,
}

---@param values rille.Array
---@return rille.Array
local function doubled(values)
  return core.reshape(shaping.stack({ values, values }, { axis = 2 }), -1)
end

series.histogram = {
  arguments = "one array",
  takes_turn = true,
  least = 1,
  most = 1,
  options = "PlotHistogramOptions",
  make = function(arguments, opts, turn)
    local values = input.real(arguments[1], "the array")
    local bins = opts.bins or math.max(5, math.min(100, math.ceil(2 * values.size ^ (1 / 3))))
    local counts, edges = interpolation.histogram(
      values,
      { bins = bins, range = opts.range, weights = opts.weights, density = opts.density }
    )
    local x, zero = doubled(input.vector(edges, "edges")), vector { 0 }
    local y = shaping.concatenate { zero, doubled(input.vector(counts, "counts")), zero }
    local layer = filled(
      x,
      op.minimum(y, 0),
      op.maximum(y, 0),
      colours.read(opts.color, turn, opts.alpha or 0.4)
    )
    local fill, outline = layer.draw, colours.read(opts.color, turn)
    layer.y = { { values = y, tight = 0 } }
    function layer.draw(surface, plan)
      fill(surface, plan)
      surface:line(
        plan.x:flatten(x),
        plan.y:flatten(plan.y.log and op.maximum(y, 1e-305) or y),
        outline,
        1
      )
    end
    return layer
  end,
}

local anchors = { left = 0, center = 0.5, right = 1 }

series.text = {
  arguments = "x, y and the text",
  least = 3,
  most = 3,
  options = "PlotTextOptions",
  make = function(arguments, opts)
    local x, y = check.finite(arguments[1], "x"), check.finite(arguments[2], "y")
    local text = input.text(arguments[3], "the text")
    local font =
      { colour = colours.read(opts.color or "black", 0), along = anchors[opts.align or "left"] }
    return {
      x = { { values = vector { x } } },
      y = { { values = vector { y } } },
      draw = function(surface, plan)
        local box, across, up = plan.box, plan.x:share(x), plan.y:share(y)
        if not (across >= 0 and across <= 1 and up >= 0 and up <= 1) then
          return warn(("the text '%s' lies outside the axes, and is not drawn"):format(text))
        end
        local half = surface.row / 2 -- at the top or the bottom, half of it would be cut off
        local down = math.max(half, math.min((1 - up) * box.height, box.height - half))
        fitting.draw(surface, text, box.left + across * box.width, box.top + down, font, box)
      end,
    }
  end,
}

return series
