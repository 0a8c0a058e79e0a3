-- Where the parts of a panel go. Ticks depend on the box, and the box on the ticks' labels, so a
-- plan is revised a few times.
local check = require "rille.check"
local scale = require "rille.plot.scale"

local layout = {}

--- The marks along one edge, and the text that names them.
---@class rille.plot.Edge
---@field marks rille.plot.Mark[]
---@field widest number
---@field title? string

---@class rille.plot.Bar: rille.plot.Edge a colour bar
---@field colormap string

---@class rille.plot.Plan
---@field figure rille.plot.Figure
---@field x rille.plot.Scale
---@field y rille.plot.Scale
---@field box rille.plot.Box
---@field below rille.plot.Edge
---@field beside rille.plot.Edge
---@field part rille.plot.Box all of the panel's room
---@field bars rille.plot.Bar[] from the box outwards
---@field bars_left_out integer

---@param figure rille.plot.Figure
---@param name "x"|"y"
---@return rille.plot.Scale
local function scale_of(figure, name)
  local demands = {}
  for _, layer in ipairs(figure.layers) do
    table.move(layer[name], 1, #layer[name], #demands + 1, demands)
  end
  return scale.new(demands, figure.settings[name .. "lim"], figure.settings[name .. "log"])
end

---@param figure rille.plot.Figure
---@return rille.plot.Plan
function layout.start(figure)
  return { figure = figure, x = scale_of(figure, "x"), y = scale_of(figure, "y") }
end

---@param surface rille.plot.Surface
---@param axis rille.plot.Scale
---@param title string?
---@param ticks rille.plot.Tick[]
---@param offset string?
---@return rille.plot.Edge
local function edge_of(surface, axis, title, ticks, offset)
  local edge =
    { marks = {}, widest = 0, title = offset and (title or "value") .. " " .. offset or title }
  for k, tick in ipairs(ticks) do
    edge.marks[k] =
      { share = math.max(1e-9, math.min(axis:share(tick.value), 1 - 1e-9)), label = tick.label }
    edge.widest = math.max(edge.widest, surface:measure(tick.label or ""))
  end
  return edge
end

---@param surface rille.plot.Surface
---@param edge rille.plot.Edge
---@param length number
---@return boolean
local function is_crowded(surface, edge, length)
  local last = math.huge
  for _, mark in ipairs(edge.marks) do
    if mark.label and math.abs(mark.share - last) * length < edge.widest + surface:measure "  " then
      return true
    end
    last = mark.label and mark.share or last
  end
  return false
end

--- One colour bar for each layer that wants one, unless an earlier one has the same.
---@param surface rille.plot.Surface
---@param plan rille.plot.Plan
---@param count number of ticks
local function mark_bars(surface, plan, count)
  local seen, width = {}, 0
  plan.bars, plan.bars_left_out = {}, 0
  for _, layer in ipairs(plan.figure.layers) do
    local shading = layer.shading and layer.shading.colorbar and layer.shading
    if shading and not seen[shading:key()] then
      local title = shading.colorbar ~= true and tostring(shading.colorbar) or nil
      local bar = edge_of(surface, shading.scale, title, shading.scale:ticks(count))
      ---@cast bar rille.plot.Bar
      seen[shading:key()], bar.colormap = true, shading.colormap
      width = width + layout.bar_width(surface, bar)
      if #plan.bars == 0 or width <= plan.part.width / 2 then
        plan.bars[#plan.bars + 1] = bar
      else
        plan.bars_left_out = plan.bars_left_out + 1
      end
    end
  end
end

--- Marks the edges of the plan's present box.
---@param surface rille.plot.Surface
---@param plan rille.plot.Plan
function layout.mark(surface, plan)
  local box, settings, guide = plan.box, plan.figure.settings, plan.figure.guide
  local function ticks_of(name, count)
    if settings.frame == false then return {} end
    if guide then return guide(plan, name, count) end
    return plan[name]:ticks(count)
  end
  local down = math.min(9, box.height / surface.row / 1.7)
  for across = math.max(2, math.min(9, box.width // surface:measure "0000")), 2, -1 do
    plan.below = edge_of(surface, plan.x, settings.xlabel, ticks_of("x", across))
    if not is_crowded(surface, plan.below, box.width) then break end
  end
  plan.beside = edge_of(surface, plan.y, settings.ylabel, ticks_of("y", down))
  mark_bars(surface, plan, down)
end

--- How far from its box an upright edge reaches.
---@param surface rille.plot.Surface
---@param edge rille.plot.Edge
---@return number
function layout.reach(surface, edge)
  return surface.tick
    + surface.gap
    + edge.widest
    + (edge.title and surface.gap + surface.column or 0)
end

--- A colour bar with its labels, and the space before it.
---@param surface rille.plot.Surface
---@param bar rille.plot.Edge
---@return number
function layout.bar_width(surface, bar) return 2.5 * surface.row + layout.reach(surface, bar) end

--- The room that a plan needs on each side of its box.
---@param surface rille.plot.Surface
---@param plan rille.plot.Plan
---@return table<string, number>
function layout.margins(surface, plan)
  local row, gap, bars = surface.row, surface.gap, 0
  for _, bar in ipairs(plan.bars) do
    bars = bars + layout.bar_width(surface, bar)
  end
  return {
    left = gap + layout.reach(surface, plan.beside),
    right = gap + (bars > 0 and bars or math.max(row, plan.below.widest / 2)),
    top = row + (plan.figure.settings.title and row - gap or 0),
    bottom = surface.tick + row + gap + (plan.below.title and row + gap or 0),
  }
end

--- Sets the plan's box within a part of the surface.
---@param surface rille.plot.Surface
---@param plan rille.plot.Plan
---@param part rille.plot.Box
---@param margins table<string, number>
function layout.place(surface, plan, part, margins)
  local width, height =
    part.width - margins.left - margins.right, part.height - margins.top - margins.bottom
  if math.min(width, height) < 2 * surface.row then
    check.fail "there is no room for the axes; use a larger size or window, or a smaller font_size"
  end
  local box = { width = width, height = height }
  if plan.figure.settings.aspect == "equal" then
    local ratio = math.abs((plan.y.to - plan.y.from) / (plan.x.to - plan.x.from))
    box.width = math.max(surface.row, math.min(width, height / ratio))
    box.height = math.max(surface.row, math.min(height, width * ratio))
  end
  box.left = part.left + margins.left + (width - box.width) / 2
  box.top = part.top + margins.top + (height - box.height) / 2
  plan.box, plan.part = surface:snap(box), part
end

return layout
