-- Drawing a figure on a surface.
local colours = require "rille.plot.colours"
local core = require "rille.core"
local fitting = require "rille.plot.fitting"
local layout = require "rille.plot.layout"
local legend = require "rille.plot.legend"
local page = require "rille.plot.page"

local vector = page.vector

---@param surface rille.plot.Surface
---@param plan rille.plot.Plan
local function draw_grid(surface, plan)
  local faint, across = colours.fade(0x808080, 0.35), vector { 0, 1 }
  surface:view(plan.box)
  for _, mark in ipairs(plan.below.marks) do
    if mark.label then surface:line(vector { mark.share, mark.share }, across, faint, 0.5) end
  end
  for _, mark in ipairs(plan.beside.marks) do
    if mark.label then surface:line(across, vector { mark.share, mark.share }, faint, 0.5) end
  end
end

--- The labels of an upright edge.
---@param surface rille.plot.Surface
---@param edge rille.plot.Edge
---@param box rille.plot.Box
---@param side integer -1 for the left, 1 for the right
---@param part rille.plot.Box the panel's room
local function label_side(surface, edge, box, side, part)
  local x = side < 0 and box.left or box.left + box.width
  for _, mark in ipairs(edge.marks) do
    local y = box.top + (1 - mark.share) * box.height
    if mark.label then
      surface:text(
        mark.label,
        x + side * (surface.tick + surface.gap),
        y,
        { along = side < 0 and 1 or 0 }
      )
    end
  end
  if not edge.title then return end
  x = x + side * (layout.reach(surface, edge) - surface.column / 2) + (side > 0 and 0.5 or 0)
  fitting.draw(surface, edge.title, x, box.top + box.height / 2, { upright = true }, part)
end

---@param surface rille.plot.Surface
---@param plan rille.plot.Plan
local function draw_axes(surface, plan)
  local box, row, title = plan.box, surface.row, plan.figure.settings.title
  local middle, under = box.left + box.width / 2, box.top + box.height + surface.tick + row / 2
  surface:view()
  if plan.figure.settings.frame ~= false then
    surface:frame(box, plan.below.marks, plan.beside.marks)
  end
  for _, mark in ipairs(plan.below.marks) do
    if mark.label then surface:text(mark.label, box.left + mark.share * box.width, under, {}) end
  end
  label_side(surface, plan.beside, box, -1, plan.part)
  if plan.below.title then
    fitting.draw(surface, plan.below.title, middle, under + row + surface.gap, {}, plan.part)
  end
  if title then
    local y = box.top - 1.5 * row + 2.4 * surface.gap
    fitting.draw(surface, title, middle, y, { large = true }, plan.part)
  end
end

---@param surface rille.plot.Surface
---@param plan rille.plot.Plan
---@param edge rille.plot.Bar
---@param after number where the box or the last bar's labels end
local function draw_colour_bar(surface, plan, edge, after)
  local box, row = plan.box, surface.row
  local bar = surface:snap {
    left = after + 1.5 * row - surface.gap,
    top = box.top,
    width = row,
    height = box.height,
  }
  local steps = math.floor(bar.height * surface.scale + 0.5)
  local shares =
    core.reshape(core.sequence(steps, "float64", "cpu", 1 - 0.5 / steps, -1 / steps), { -1, 1 })
  surface:view(bar)
  core.draw_image(surface.canvas, colours.map(surface.colour_map or edge.colormap, shares))
  surface:view()
  surface:frame(bar, {}, edge.marks, true)
  label_side(surface, edge, bar, 1, plan.part)
end

---@param surface rille.plot.Surface
---@param plan rille.plot.Plan
local function draw_panel(surface, plan)
  local figure = plan.figure
  if figure.settings.grid and not figure.guide and not surface.is_coarse then
    draw_grid(surface, plan)
  end
  for _, layer in ipairs(figure.layers) do
    surface:view(plan.box, plan.x, plan.y)
    layer.draw(surface, plan)
  end
  legend.draw(surface, figure.layers, plan, figure.settings.legend)
  draw_axes(surface, plan)
  local after = plan.box.left + plan.box.width
  for _, edge in ipairs(plan.bars) do
    draw_colour_bar(surface, plan, edge, after)
    after = after + layout.bar_width(surface, edge)
  end
  if plan.bars_left_out > 0 then
    local text = "the figure has room for only %d of its %d colour bars"
    fitting.warn(text, #plan.bars, #plan.bars + plan.bars_left_out)
  end
end

--- Each panel's margins, widened so that boxes line up along rows and columns.
---@param surface rille.plot.Surface
---@param plans rille.plot.Plan[]
---@param columns integer
---@return table[]
local function shared_margins(surface, plans, columns)
  local margins = {}
  for k, plan in ipairs(plans) do
    margins[k] = layout.margins(surface, plan)
  end
  for k, own in ipairs(margins) do
    for j, other in ipairs(margins) do
      local in_column, in_row = (k - j) % columns == 0, (k - 1) // columns == (j - 1) // columns
      for side, is_shared in pairs {
        left = in_column,
        right = in_column,
        top = in_row,
        bottom = in_row,
      } do
        own[side] = is_shared and math.max(own[side], other[side]) or own[side]
      end
    end
  end
  return margins
end

---@param surface rille.plot.Surface
---@param figure rille.plot.Figure
return function(surface, figure)
  local panels, columns, plans, parts = figure.panels or { figure }, figure.columns or 1, {}, {}
  local title = figure.panels and figure.settings.title
  local top = title and surface.row + surface.gap or 0
  local width, height =
    surface.width / columns, (surface.height - top) / math.ceil(#panels / columns)
  local guess =
    { left = 3 * surface.row, right = surface.row, top = surface.row, bottom = 2 * surface.row }
  for k, panel in ipairs(panels) do
    parts[k] = {
      left = (k - 1) % columns * width,
      top = top + (k - 1) // columns * height,
      width = width,
      height = height,
    }
    plans[k] = layout.start(panel)
  end
  for round = 1, 3 do
    local margins = round > 1 and shared_margins(surface, plans, columns) or {}
    for k, plan in ipairs(plans) do
      layout.place(surface, plan, parts[k], margins[k] or guess)
      for _, layer in ipairs(round > 1 and plan.figure.layers or {}) do
        if layer.prepare then layer.prepare(surface, plan) end
      end
      layout.mark(surface, plan)
    end
  end
  if title then
    local whole = { left = 0, top = 0, width = surface.width, height = surface.height }
    fitting.draw(surface, title, surface.width / 2, top - surface.row / 2, { large = true }, whole)
  end
  for _, plan in ipairs(plans) do
    draw_panel(surface, plan)
  end
end
