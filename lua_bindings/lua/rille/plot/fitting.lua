-- Making text fit its room. A page sets it smaller. What still does not fit is cut short with an
-- ellipsis, and on a page a warning says so.
local terminal = require "rille.terminal"

local fitting = {}

--- The sizes to try, as shares of the font's.
---@param surface rille.plot.Surface
---@return number[]
function fitting.scales(surface)
  return surface.is_coarse and { 1 } or { 1, 0.9, 0.8, 0.7, 0.6, 0.5 }
end

--- Warns that a figure lacks something for want of room.
---@param format string
---@param ... any
function fitting.warn(format, ...)
  warn(terminal.harmless(format:format(...)), "; use a larger size or window")
end

--- The longest start of a text that fits together with an ellipsis, or else the text itself.
---@param surface rille.plot.Surface
---@param text string
---@param font rille.plot.Font
---@param room number
---@return string
function fitting.shorten(surface, text, font, room)
  if surface:length(text, font) <= room then return text end
  local function start(count) return text:sub(1, utf8.offset(text, count + 1) - 1) .. "…" end
  local fits, too_long = 0, utf8.len(text)
  while too_long - fits > 1 do
    local middle = (fits + too_long) // 2
    if surface:length(start(middle), font) <= room then
      fits = middle
    else
      too_long = middle
    end
  end
  -- In a terminal the ellipsis is before the user's eyes, but a file may go on unseen.
  if not surface.is_coarse then
    fitting.warn("the figure has no room for all of the text '%s'", text)
  end
  return start(fits)
end

--- Draws text as near to (x, y) as it can be while it runs within a box.
---@param surface rille.plot.Surface
---@param text string
---@param x number
---@param y number
---@param given rille.plot.Font
---@param box rille.plot.Box
function fitting.draw(surface, text, x, y, given, box)
  local font = setmetatable({}, { __index = given })
  local first, room = box.left, box.width
  if font.upright then
    first, room = box.top, box.height
  end
  for _, scale in ipairs(fitting.scales(surface)) do
    font.scale = scale
    if surface:length(text, font) <= room then break end
  end
  text = fitting.shorten(surface, text, font, room)
  local length, along = surface:length(text, font), font.along or 0.5
  local function within(place)
    return math.max(first + along * length, math.min(place, first + room - (1 - along) * length))
  end
  surface:text(text, font.upright and x or within(x), font.upright and within(y) or y, font)
end

return fitting
