-- A sweep's result as curves, a heat map or scattered points.
local cells = require "rille.sweep.cells"
local check = require "rille.check"
local columns = require "rille.sweep.columns"
local core = require "rille.core"
local described = require "rille.described"
local figure = require "rille.plot.figure"
local options = require "rille.options"

local most_usual_curves, most_curves = 6, 40
local draw = figure.methods

---@param view rille.sweep.View
---@param name string
---@return rille.Array
local function numbers(view, name)
  local column = columns.stack(view:values(name), view.count)
  if column and column.ndim == 1 and not column.dtype:find "complex" then
    return core.copy(column, "float64")
  end
  return check.fail("'%s' must hold a real number for each point, to be plotted so", name)
end

---@class rille.sweep.NamedAxis: rille.sweep.Axis
---@field name string

--- The parameters that vary; those of numbers first, and of those the longest.
---@param view rille.sweep.View
---@return rille.sweep.NamedAxis[]
local function varying_axes(view)
  local axes, parts = {}, view:key_parts()
  for _, name in ipairs(view.parameters) do
    if columns.varies(parts[name]) then
      axes[#axes + 1] = options.merge(columns.axis(view, name, parts[name]), { name = name })
    end
  end
  local function weight(axis) return type(axis.values[1]) == "number" and #axis.values or 0 end
  table.sort(
    axes,
    function(a, b) return weight(a) > weight(b) or weight(a) == weight(b) and a.name < b.name end
  )
  return axes
end

--- Whether the points fill at least half of the grid that their values span.
---@param view rille.sweep.View
---@param axes rille.sweep.NamedAxis[]
---@return boolean
local function is_gridded(view, axes)
  local size = 1.0
  for _, axis in ipairs(axes) do
    size = size * #axis.values
  end
  return size <= 2 * view.count
end

--- Fills in the roles that were not given, and gives the axes that have none.
---@param view rille.sweep.View
---@param axes rille.sweep.NamedAxis[]
---@param opts table
---@return rille.sweep.NamedAxis[]
local function assign_roles(view, axes, opts)
  local free, has_x = {}, opts.x ~= nil
  for _, axis in ipairs(axes) do
    local has_role = axis.name == opts.x or axis.name == opts.y or axis.name == opts.by
    free[#free + 1] = not has_role and axis or nil
  end
  opts.x = opts.x or free[1] and table.remove(free, 1).name or view.parameters[1]
  if #free == 1 and not (opts.y or opts.by) and (is_gridded(view, axes) or not has_x) then
    local axis = table.remove(free)
    local is_short = #axis.values <= most_usual_curves or type(axis.values[1]) ~= "number"
    opts[is_short and "by" or "y"] = axis.name
  end
  return free
end

---@param view rille.sweep.View
---@param name string
---@param opts table
---@param settings table
---@param layer function
---@return rille.plot.Figure
local function curves(view, name, opts, settings, layer)
  local x, y, made = numbers(view, opts.x), numbers(view, name), figure.new()
  local by = opts.by and options.choice(opts.by, "parameter", view.parameters)
  local axis = by and columns.axis(view, by, view:key_parts()[by])
  if axis and #axis.values > most_curves then
    check.fail("'%s' has %d values, too many for curves; give it as y", by, #axis.values)
  end
  local order = x:argsort()
  local places = axis and core.from_table(axis.places, "int64", "cpu")[order]
  for place = 1, axis and #axis.values or 1 do
    local rows = places and order[core.operations.eq(places, place)] or order
    settings.label = axis and cells.point_text({ by }, { axis.values[place] })
    layer(made, x[rows], y[rows], settings)
  end
  return made
end

---@param view rille.sweep.View
---@param name string
---@param opts table
---@param settings table
---@return rille.plot.Figure
local function heat_map(view, name, opts, settings)
  local values, listed = columns.grid(view, name, { opts.y, opts.x })
  local y, x = check.array(listed[1], opts.y, "cpu"), check.array(listed[2], opts.x, "cpu")
  local rows, across = y:argsort(), x:argsort()
  settings.x, settings.y, settings.aspect = x[across], y[rows], settings.aspect or "auto"
  return draw.image(figure.new(), values[rows][{ {}, across }], settings)
end

---@param view rille.sweep.View
---@param name? string
---@param opts? table
---@return rille.plot.Figure
return function(view, name, opts)
  opts = options.read(opts, described.ResultsPlotOptions)
  if view.count == 0 then check.fail "there are no points" end
  name = name
    or #view.results == 1 and view.results[1]
    or options.choice(name, "result", view.results)
  local values, axes = numbers(view, name), varying_axes(view)
  local free, is_grid = assign_roles(view, axes, opts), is_gridded(view, axes)
  if opts.y and opts.by then check.fail "give 'y' for a heat map or 'by' for curves, not both" end
  if free[1] and is_grid then
    check.fail("'%s' varies too; choose one of its values with filter", free[1].name)
  end
  local settings = options.merge({ xlabel = opts.x, ylabel = opts.y or name }, opts)
  settings.x, settings.y, settings.by = nil, nil, nil
  if not opts.y then
    return curves(view, name, opts, settings, free[1] and draw.scatter or draw.line)
  end
  local x, y = numbers(view, opts.x), numbers(view, opts.y)
  if settings.colorbar == nil then settings.colorbar = name end
  if is_grid then return heat_map(view, name, opts, settings) end
  return draw.scatter(figure.new(), x, y, options.merge(settings, { values = values }))
end
