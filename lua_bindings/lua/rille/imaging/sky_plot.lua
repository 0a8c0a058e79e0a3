-- A sky image as a figure. Its coordinates are pixels, so that layers can be added where
-- image:locate says; only the ticks and the grid are of the sky.
local check = require "rille.check"
local colours = require "rille.plot.colours"
local core = require "rille.core"
local described = require "rille.described"
local figure = require "rille.plot.figure"
local graticule = require "rille.imaging.graticule"
local options = require "rille.options"
local page = require "rille.plot.page"
local projection = require "rille.imaging.projection"
local ticks = require "rille.plot.ticks"
local units = require "rille.units"

local op = core.operations

--- The pixels, with NaN for those that are no direction at all.
---@param image rille.imaging.Image
---@return rille.Array
local function above_horizon(image)
  local data, squares = image.data, {}
  for axis, length in ipairs(data.shape) do
    local step = image.pixel[axis]
    squares[axis] = core.sequence(
      length,
      "float64",
      data.context,
      (1 - image.origin[axis]) * step,
      step
    ) ^ 2
  end
  if squares[1]:max() + squares[2]:max() <= 1 then return data end
  return op.where(op.gt(squares[2], core.reshape(1 - squares[1], { -1, 1 })), 0 / 0, data)
end

--- Labels lines in the picture, where each passes nearest to a point off its middle.
---@param surface rille.plot.Surface
---@param plan rille.plot.Plan
---@param lines rille.imaging.SkyLine[]
---@param aim number[] as shares of the box
---@param taken number[][] the places that have labels
local function label_inside(surface, plan, lines, aim, taken)
  local box = plan.box
  for _, line in ipairs(lines) do
    local least, place = math.huge, nil
    for k = 1, #line.x do
      local across, up = plan.x:share(line.x[k]), plan.y:share(line.y[k])
      local apart = (across - aim[1]) ^ 2 + (up - aim[2]) ^ 2
      local x, y = box.left + across * box.width, box.top + (1 - up) * box.height
      local is_free = apart < least and (across - 0.5) ^ 2 + (up - 0.5) ^ 2 < 0.45 ^ 2
      for _, other in ipairs(is_free and taken or {}) do
        is_free = is_free
          and (
            math.abs(x - other[1]) > 3 * surface.row or math.abs(y - other[2]) > 1.5 * surface.row
          )
      end
      if is_free then
        least, place = apart, { x, y }
      end
    end
    taken[#taken + 1] = place
    if place then surface:text(line.label, place[1], place[2], { colour = colours.white }) end
  end
end

---@param picture rille.plot.Figure
---@param image rille.imaging.Image
---@param sky rille.Projection
local function add_sky(picture, image, sky)
  local origin, pixel, lines, inside = image.origin, image.pixel, {}, {}
  local chart = {
    to_sky = function(x, y)
      return projection.to_sky(sky, (origin[2] - x) * pixel[2], (y - origin[1]) * pixel[1])
    end,
    to_pixel = function(ra, dec)
      local east, north = projection.to_plane(sky, ra, dec)
      return origin[2] - east / pixel[2], origin[1] + north / pixel[1]
    end,
  }
  function picture.guide(plan, axis, count)
    lines[axis] = graticule.lines(chart, plan, axis, math.min(count, 6))
    local crossings = graticule.crossings(lines[axis], plan, axis)
    inside[axis] = #crossings < 2
    return inside[axis] and {} or crossings
  end
  local draw_pixels = picture.layers[1].draw
  picture.layers[1].draw = function(surface, plan)
    draw_pixels(surface, plan)
    local wanted, taken = picture.settings.grid, {}
    if surface.is_coarse or wanted == false or not (wanted or inside.x or inside.y) then return end
    for _, axis in ipairs { "y", "x" } do
      for _, line in ipairs(lines[axis]) do
        surface:line(
          page.vector(line.x),
          page.vector(line.y),
          colours.fade(colours.white, 0.4),
          0.5
        )
      end
      if inside[axis] then
        label_inside(
          surface,
          plan,
          lines[axis],
          axis == "x" and { 0.5, 0.68 } or { 0.5, 0.5 },
          taken
        )
      end
    end
  end
end

---@param picture rille.plot.Figure
---@param image rille.imaging.Image
---@return string unit
local function add_offsets(picture, image)
  local unit = units.angle_text(image.pixel[2] * image.data.shape[2] / 4):match "%a+$"
  local size = units.angle("1" .. unit, "the unit")
  function picture.guide(plan, axis, count)
    local origin = image.origin[axis == "x" and 2 or 1]
    local step = (axis == "x" and -image.pixel[2] or image.pixel[1]) / size
    local from, to = (plan[axis].from - origin) * step, (plan[axis].to - origin) * step
    local list = ticks.linear(math.min(from, to), math.max(from, to), math.max(2, count))
    for _, tick in ipairs(list) do
      tick.value = origin + tick.value / step
    end
    return list
  end
  return (unit:gsub("^u", "µ"))
end

---@param image rille.imaging.Image
---@param given? table
---@return rille.plot.Figure
return function(image, given)
  local opts = options.read(given, described.ImagePlotOptions)
  if image.data.ndim ~= 2 then check.fail "this is a cube; plot cube:at(...) or cube:mean()" end
  local sky = projection.of(image)
  local coordinates, picture, labels =
    opts.coordinates or sky and "sky" or "offset", figure.new(), { "x", "y" }
  if coordinates == "sky" and not sky then
    check.fail "the visibilities have no centre, and no site with a time"
  end
  opts.coordinates = nil
  local defaults = {
    title = image.object,
    colormap = "inferno",
    colorbar = image.is_model and "Jy/pixel" or "Jy/beam",
    reduce = "max",
    aspect = "equal",
  }
  local pixels, floor = above_horizon(image), opts.log and opts.range and opts.range[1]
  if type(floor) == "number" then pixels = op.maximum(pixels, floor) end -- or noise leaves holes
  figure.methods.image(picture, pixels, options.merge(defaults, opts))
  if sky and coordinates == "sky" then
    add_sky(picture, image, sky)
    labels = { "Right ascension", "Declination" }
  elseif coordinates == "offset" then
    local unit = add_offsets(picture, image)
    labels = { ("East (%s)"):format(unit), ("North (%s)"):format(unit) }
  end
  return figure.methods.axes(
    picture,
    { xlabel = opts.xlabel or labels[1], ylabel = opts.ylabel or labels[2] }
  )
end
