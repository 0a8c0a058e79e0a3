-- The legend, and the corner where it hides least.
local core = require "rille.core"
local fitting = require "rille.plot.fitting"
local terminal = require "rille.terminal"

local op = core.operations
local legend = {}

legend.places = { "upper right", "upper left", "lower right", "lower left" }

--- A few hundred points along a layer, as shares of the box.
---@param layer rille.plot.Layer
---@param plan rille.plot.Plan
---@return rille.Array, rille.Array
local function outline(layer, plan)
  local function sample(axis, values)
    values = axis:share(values[{ { 1, nil, #values // 1000 + 1 } }])
    while #values > 1 and #values < 200 and layer.kind ~= "scatter" do
      local between = (values[{ { 2 } }] + values[{ { 1, -2 } }]) / 2
      local finer = core.full(2 * #values - 1, "float64", "cpu", 0)
      finer[{ { 1, nil, 2 } }], finer[{ { 2, nil, 2 } }] = values, between
      values = finer
    end
    return values
  end
  local y = layer.y[layer.kind == "band" and 2 or 1].values
  return sample(plan.x, layer.x[1].values), sample(plan.y, y)
end

---@param layers rille.plot.Layer[]
---@param plan rille.plot.Plan
---@param width number as a share of the box
---@param height number
---@return string
local function emptiest(layers, plan, width, height)
  local hidden, best = { 0, 0, 0, 0 }, 1
  for _, layer in ipairs(layers) do
    if layer.kind ~= "image" and layer.kind ~= "contour" and #layer.x[1].values > 0 then
      local x, y = outline(layer, plan)
      for k, place in ipairs(legend.places) do
        local across, up = place:find "right" and 1 - x or x, place:find "upper" and 1 - y or y
        local under = op.lt(op.abs(across - width / 2), width / 2)
          & op.lt(op.abs(up - height / 2), height / 2)
        hidden[k] = hidden[k] + under:mean()
      end
    end
  end
  for k = 2, #hidden do
    best = hidden[k] < hidden[best] and k or best
  end
  return legend.places[best]
end

--- Entries in columns. Each is a sample of two rows' length and then a label.
---@class rille.plot.Table
---@field font rille.plot.Font
---@field row number the height of an entry
---@field lead number from the start of an entry to its label
---@field rows integer
---@field column number the width of an entry
---@field width number
---@field height number

--- As few columns as the room's height allows.
---@param surface rille.plot.Surface
---@param labels string[]
---@param height number
---@param scale number of the font
---@return rille.plot.Table
local function arrange(surface, labels, height, scale)
  local font, widest = { along = 0, scale = scale }, 0
  for _, label in ipairs(labels) do
    widest = math.max(widest, surface:length(label, font))
  end
  local row, space = scale * surface.row, surface:length(" ", font)
  local columns = math.ceil(#labels / math.max(1, height // row))
  local rows, lead = math.ceil(#labels / columns), 2 * row + 3 * space
  local column = lead + widest + space
  return {
    font = font,
    row = row,
    lead = lead,
    rows = rows,
    column = column,
    width = columns * column,
    height = rows * row,
  }
end

--- The largest letters with which all entries fit. Several columns leave half the width to the data
--- if they can.
---@param surface rille.plot.Surface
---@param labels string[]
---@param width number
---@param height number
---@return rille.plot.Table?
local function arrange_all(surface, labels, width, height)
  local widest
  for _, scale in ipairs(fitting.scales(surface)) do
    local own = arrange(surface, labels, height, scale)
    if own.width <= (own.rows == #labels and width or width / 2) then return own end
    widest = widest or own.width <= width and own or nil
  end
  return widest
end

--- The last resort. It cuts long labels short, and puts a count in place of the entries for which
--- there is no room. Both `labels` and `entries` are changed to match.
---@param surface rille.plot.Surface
---@param labels string[]
---@param entries rille.plot.Layer[]
---@param width number
---@param height number
---@return rille.plot.Table
local function arrange_some(surface, labels, entries, width, height)
  local scales, count = fitting.scales(surface), #labels
  local empty = arrange(surface, { "" }, height, scales[#scales])
  local column = arrange(surface, labels, height, empty.font.scale).column
  local longest_count = surface:length(("and %d more"):format(count), empty.font)
  column = math.max(column, empty.column + longest_count)
  local places = math.floor(math.max(1, height // empty.row) * math.max(1, width // column))
  if places < count then
    fitting.warn("the legend has room for only %d of its %d entries", places - 1, count)
    table.move({}, 1, count - places + 1, places, labels)
    labels[places], entries[places] = ("and %d more"):format(count - places + 1), nil
  end
  for k, label in ipairs(labels) do
    labels[k] = fitting.shorten(surface, label, empty.font, width - empty.column)
  end
  return arrange(surface, labels, height, empty.font.scale)
end

--- The colours, and then the styles of lines, come round again.
---@param entries rille.plot.Layer[]
local function warn_of_repeats(entries)
  local label_of = {}
  for _, layer in ipairs(entries) do
    local other = label_of[layer.look]
    if other and other ~= layer.label then
      local message = "'%s' and '%s' look alike in the legend; give them a color, style or marker"
      return warn(terminal.harmless(message:format(other, layer.label)))
    end
    if layer.look then label_of[layer.look] = layer.label end
  end
end

---@param surface rille.plot.Surface
---@param layers rille.plot.Layer[]
---@param plan rille.plot.Plan
---@param place boolean|string|nil
function legend.draw(surface, layers, plan, place)
  local entries, labels, box, inset = {}, {}, plan.box, 1.5 * surface.gap
  for _, layer in ipairs(layers) do
    if layer.label then
      entries[#entries + 1], labels[#labels + 1] = layer, layer.label
    end
  end
  if #entries == 0 or place == false then return end
  warn_of_repeats(entries)
  local across, down = box.width - 2 * inset, box.height - 2 * inset
  local own = arrange_all(surface, labels, across, down)
    or arrange_some(surface, labels, entries, across, down)
  local width, height = own.width + 2 * inset, own.height + 2 * inset
  if type(place) ~= "string" then
    place = emptiest(layers, plan, width / box.width, height / box.height)
  end
  local left = box.left + inset + (place:find "left" and 0 or box.width - width)
  local top = box.top + inset + (place:find "upper" and 0 or box.height - height)
  local space = (own.lead - 2 * own.row) / 3
  for x = left, left + own.width - own.column / 2, own.column do
    surface:veil { left = x, top = top, width = own.column, height = own.height }
  end
  for k, label in ipairs(labels) do
    local x, y = left + (k - 1) // own.rows * own.column, top + (k - 1) % own.rows * own.row
    surface:view { left = x + space, top = y, width = 2 * own.row, height = own.row }
    if entries[k] then entries[k].sample(surface) end
    surface:view(box)
    surface:text(label, x + own.lead, y + own.row / 2, own.font)
  end
end

return legend
