-- The legend, and the corner where it hides least.
local core = require "rille.core"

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

---@param surface rille.plot.Surface
---@param layers rille.plot.Layer[]
---@param plan rille.plot.Plan
---@param place boolean|string|nil
function legend.draw(surface, layers, plan, place)
  local entries, widest, box = {}, 0, plan.box
  local row, inset, space = surface.row, 1.5 * surface.gap, surface:measure " "
  for _, layer in ipairs(layers) do
    if layer.label and (#entries + 1) * row <= box.height - 2 * inset then
      entries[#entries + 1], widest = layer, math.max(widest, surface:measure(layer.label))
    end
  end
  if #entries == 0 or place == false then return end
  local width, height = math.min(2 * row + 4 * space + widest, box.width), #entries * row
  if type(place) ~= "string" then
    place =
      emptiest(layers, plan, (width + 2 * inset) / box.width, (height + 2 * inset) / box.height)
  end
  local left = place:find "left" and box.left + inset or box.left + box.width - width - inset
  local top = place:find "upper" and box.top + inset or box.top + box.height - height - inset
  surface:veil { left = left, top = top, width = width, height = height }
  for k, layer in ipairs(entries) do
    surface:view { left = left + space, top = top + (k - 1) * row, width = 2 * row, height = row }
    layer.sample(surface)
    surface:view(box)
    surface:text(layer.label, left + 2 * row + 3 * space, top + (k - 0.5) * row, { along = 0 })
  end
end

return legend
