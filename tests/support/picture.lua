-- Figures as pixels. They are drawn with a page's layout, but with hard edges and no background.
local core = require "rille.core"
local page = require "rille.plot.page"
local render = require "rille.plot.render"

local width, height = 432, 288

--- Gives `at(x, y)`, the colour at data coordinates; `texts`, a set; and the first panel's `plan`.
return function(figure)
  local surface <close> = page.new("pixels", width, height, 1, 10)
  local picture, layers = { texts = {} }, (figure.panels and figure.panels[1] or figure).layers
  function surface.text(_, text, x, y) picture.texts[text] = { x = x, y = y } end
  table.insert(
    layers,
    { kind = "image", x = {}, y = {}, draw = function(_, plan) picture.plan = plan end }
  )
  render(surface, figure)
  table.remove(layers)
  local bytes, plan = core.finish_canvas(surface.canvas), picture.plan
  function picture.place(x, y)
    local box = plan.box
    return box.left + plan.x:share(x) * box.width, box.top + (1 - plan.y:share(y)) * box.height
  end
  function picture.at(x, y)
    local column, row = picture.place(x, y)
    return (string.unpack("I4", bytes, 4 * (math.floor(row) * width + math.floor(column)) + 1))
  end
  return picture
end
