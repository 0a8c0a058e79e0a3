-- The layers that are made of an array [y, x]: images and contours.
local check = require "rille.check"
local colours = require "rille.plot.colours"
local core = require "rille.core"
local creation = require "rille.creation"
local input = require "rille.plot.input"
local interpolation = require "rille.interpolation"
local page = require "rille.plot.page"
local scale = require "rille.plot.scale"
local shading = require "rille.plot.shading"

local op, vector, on_cpu = core.operations, page.vector, { device = "cpu" }
local grids = {}

--- The coordinates of the cells' edges along an axis, which rise or fall.
---@param given any the cells' centres, or the first and last of them
---@param count integer
---@param name string
---@return rille.Array edges
---@return rille.Array? centres if there are several
local function read_edges(given, count, name)
  local centres = input.vector(given or { 1, count }, name)
  if #centres == 2 then centres = creation.linspace(centres[1], centres[2], count, on_cpu) end
  centres = input.vector(centres, name, count)
  if count == 1 then return vector { -0.5, 0.5 } + check.finite(centres[1], name) end
  local half = centres:diff() / 2
  if not (op.isfinite(half):all() and (op.gt(half, 0):all() or op.lt(half, 0):all())) then
    check.fail("%s must be finite, and rise or fall throughout", name)
  end
  local last = centres[{ { -1 } }] + half[-1]
  return core.concatenate({ centres[{ { 1, 1 } }] - half[1], centres[{ { 2 } }] - half, last }, 1),
    centres
end

--- The cell, counted from 0, under each of so many pixels along a scale. Outside, it is NaN.
---@param edges rille.Array
---@param axis rille.plot.Scale
---@param pixels integer
---@return rille.Array
local function cells_under(edges, axis, pixels)
  local step, sign = (axis.to - axis.from) / pixels, edges[1] < edges[2] and 1 or -1
  local places = axis:restore(core.sequence(pixels, "float64", "cpu", axis.from + step / 2, step))
  local numbers, outside =
    core.sequence(#edges, "float64", "cpu", 0, 1), { left = 0 / 0, right = 0 / 0 }
  return op.minimum(
    op.floor(interpolation.interp(places * sign, edges * sign, numbers, outside)),
    #edges - 2
  )
end

--- Which cells of an axis are in view, and how many of them make a block.
---@class rille.plot.Window
---@field first integer
---@field last integer
---@field block integer

---@param edges rille.Array
---@param axis rille.plot.Scale
---@param blocks number at most
---@param border integer further cells on each side
---@return rille.plot.Window?
local function window_of(edges, axis, blocks, border)
  local low, high = axis:range()
  local from, to = edges[{ { 1, -2 } }], edges[{ { 2 } }]
  local seen = (op.gt(op.maximum(from, to), low) & op.lt(op.minimum(from, to), high)):nonzero()
  if #seen == 0 then return nil end
  local first, last = math.max(1, seen[1] - border), math.min(#from, seen[-1] + border)
  -- Blocks of uneven cells are kept small enough for the widest of them.
  local widths = op.abs(axis:share(to[seen]) - axis:share(from[seen]))
  local _, widest = scale.extent(widths)
  local block = math.ceil(1 / ((widest or 1) * blocks) - 1e-6)
  return { first = first, last = last, block = math.max(1, math.min(block, #seen)) }
end

--- One value for each block along the first axis, of which the last takes what is left over. Alone,
--- that might be too thin to get a pixel.
---@param values rille.Array
---@param window rille.plot.Window
---@param method string
---@return rille.Array
local function merge_blocks(values, window, method)
  values = values[{ { window.first, window.last } }]
  if window.block == 1 then return values end
  local count, shape = #values // window.block, values.shape
  local whole = (#values % window.block == 0 and count or count - 1) * window.block
  local blocks =
    core.reshape(values[{ { 1, whole } }], { whole // window.block, window.block, shape[2] })
  local merged = blocks[method](blocks, { axis = 2, skip_nan = true })
  if whole == #values then return merged end
  local rest = values[{ { whole + 1 } }]
  return core.concatenate(
    { merged, rest[method](rest, { axis = 1, skip_nan = true, keepdims = true }) },
    1
  )
end

--- An array with its coordinates, and the part of it that was last in view.
---@class rille.plot.Grid
---@field values rille.Array
---@field edges table<string, rille.Array>
---@field centres table<string, rille.Array>
---@field method string
---@field windows table<string, rille.plot.Window>
---@field key? string the windows as text
---@field shown? rille.Array on the CPU

---@param values any
---@param opts table
---@return rille.plot.Grid
local function new_grid(values, opts)
  local grid =
    { values = input.grid(values), edges = {}, centres = {}, method = opts.reduce or "mean" }
  grid.edges.y, grid.centres.y = read_edges(opts.y, grid.values.shape[1], "y")
  grid.edges.x, grid.centres.x = read_edges(opts.x, grid.values.shape[2], "x")
  return grid
end

--- Reduces what is in view on the array's device, so that only a picture's worth is fetched.
---@param grid rille.plot.Grid
---@param plan rille.plot.Plan
---@param density number blocks in a unit of length
---@param border integer
local function look(grid, plan, density, border)
  local x = window_of(grid.edges.x, plan.x, plan.box.width * density, border)
  local y = window_of(grid.edges.y, plan.y, plan.box.height * density, border)
  local key = x and y and table.concat({ x.first, x.last, x.block, y.first, y.last, y.block }, " ")
  if key and key == grid.key then return end
  grid.key, grid.shown = key, nil
  if not (x and y) then return end
  grid.windows = { x = x, y = y }
  local columns = merge_blocks(grid.values, y, grid.method):transpose()
  grid.shown =
    core.copy(core.to(merge_blocks(columns, x, grid.method):transpose(), "cpu"), "float64")
end

---@param grid rille.plot.Grid
---@param surface rille.plot.Surface
---@param plan rille.plot.Plan
---@param colouring rille.plot.Shading
local function draw_image(grid, surface, plan, colouring)
  local function blocks_under(name, length)
    local window = grid.windows[name]
    local cells =
      cells_under(grid.edges[name], plan[name], math.floor(length * surface.scale + 0.5))
    local inside = op.minimum(op.maximum(cells + 1, window.first), window.last)
    local blocks = (window.last - window.first + 1) // window.block
    return op.where(
      op.isnan(cells),
      1,
      op.minimum((inside - window.first) // window.block + 1, blocks) + 1
    )
  end
  -- The first row and column are clear, for the pixels outside the array.
  local shape = grid.shown.shape
  local paint = core.full({ shape[1] + 1, shape[2] + 1 }, "int64", "cpu", 0)
  paint[{ { 2 }, { 2 } }] = colouring:paint(surface, grid.shown)
  local rows = core.reshape(blocks_under("y", plan.box.height):flip(), { -1, 1 })
  core.draw_image(surface.canvas, paint[{ rows, blocks_under("x", plan.box.width) }])
end

grids.image = {
  arguments = "one array",
  least = 1,
  most = 1,
  options = "PlotImageOptions",
  make = function(arguments, opts)
    local grid, colouring = new_grid(arguments[1], opts), shading.new(opts)
    local shape = grid.values.shape
    local is_picture = not opts.x
      and not opts.y
      and math.abs(math.log(shape[1] / shape[2])) < math.log(4.1)
    return {
      x = { { values = grid.edges.x, tight = true } },
      y = { { values = grid.edges.y, tight = true } },
      shading = colouring,
      prepare = function(surface, plan)
        look(grid, plan, surface.scale, 0)
        if grid.shown then colouring:fit(grid.shown) end
      end,
      draw = function(surface, plan)
        return grid.shown and draw_image(grid, surface, plan, colouring)
      end,
    }, { aspect = is_picture and "equal" or nil }
  end,
}

---@param given any a count, or the levels themselves
---@param colouring rille.plot.Shading
---@return number[]
local function levels_of(given, colouring)
  if type(given) == "table" then return given end
  local levels = {}
  for _, tick in ipairs((colouring.scale:ticks(given))) do
    levels[#levels + 1] = tick.label and tick.value or nil
  end
  return levels
end

---@param grid rille.plot.Grid
---@param plan rille.plot.Plan
---@param level number
---@return rille.Array, rille.Array
local function trace(grid, plan, level)
  local points = core.contour(grid.shown, level)
  local function place(name, column)
    local centres =
      merge_blocks(core.reshape(grid.centres[name], { -1, 1 }), grid.windows[name], "mean")
    local numbers = core.sequence(#centres, "float64", "cpu", 0, 1)
    return plan[name]:flatten(
      interpolation.interp(points[{ {}, column }], numbers, centres:flatten())
    )
  end
  return place("x", 1), place("y", 2)
end

local most_levels = 200

grids.contour = {
  arguments = "one array",
  least = 1,
  most = 1,
  options = "PlotContourOptions",
  make = function(arguments, opts, _, under)
    local grid, levels = new_grid(arguments[1], opts), opts.levels or 8
    if not (grid.centres.x and grid.centres.y) then
      check.fail "contours need at least 2x2 values"
    end
    levels = type(levels) == "number" and levels or input.vector(levels, "levels"):totable()
    if (tonumber(levels) or #levels) > most_levels then
      check.fail("there may be up to %d levels", most_levels)
    end
    local name = opts.color or not opts.colormap and under.image and "white"
    local colour, width = name and colours.read(name, 0), opts.width or 0.9
    local colouring =
      shading.new(opts):fit(type(levels) == "table" and vector(levels) or grid.values)
    local layer = {
      x = { { values = grid.centres.x, tight = true } },
      y = { { values = grid.centres.y, tight = true } },
      shading = not colour and colouring or nil,
    }
    function layer.draw(surface, plan)
      look(grid, plan, math.min(surface.scale, 2), 1)
      if not grid.shown or math.min(table.unpack(grid.shown.shape)) < 2 then return end
      for _, level in ipairs(levels_of(levels, colouring)) do
        local x, y = trace(grid, plan, level)
        local ink = colour or colouring:paint(surface, vector { level })[1]
        surface:line(x, y, ink, width, colour and level < 0 and "dashed" or "solid")
      end
    end
    function layer.sample(surface)
      surface:line(
        vector { 0, 1 },
        vector { 0.4, 0.4 },
        colour or colours.at(colouring.colormap, 0.5),
        width
      )
    end
    return layer
  end,
}

return grids
