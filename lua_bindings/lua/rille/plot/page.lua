-- A surface on which cairo draws everything, measured in points. cells.lua is its twin.
local colours = require "rille.plot.colours"
local core = require "rille.core"

---@class rille.plot.Box
---@field left number
---@field top number
---@field width number
---@field height number

---@class rille.plot.Font
---@field along? number 0 places the text's start, and 1 its end; by default its middle
---@field upright? boolean
---@field large? boolean
---@field scale? number of its usual size, where text must shrink to fit
---@field colour? integer

---@class rille.plot.Mark a tick as it is drawn
---@field share number
---@field label? string

---@class rille.plot.Surface
---@field canvas userdata
---@field width number
---@field height number
---@field scale number pixels in a unit of length
---@field size number of the font
---@field row number the height of a line of text
---@field column number the width of a line of upright text
---@field gap number
---@field tick number how far ticks stand out
---@field is_coarse? boolean too much so for grid lines
---@field colour_map? string the one map that it can show
local Page = {}
Page.__index = Page

local rule_width = 0.7

---@param values number[]
---@return rille.Array
local function vector(values) return core.from_table(values, "float64", "cpu") end

--- Draws in the coordinates of two scales from now on; with no box, on the whole surface.
---@param box? rille.plot.Box
---@param x? rille.plot.Scale
---@param y? rille.plot.Scale
function Page:view(box, x, y)
  if not box then return core.set_view(self.canvas) end
  x, y = x or { from = 0, to = 1 }, y or { from = 0, to = 1 }
  core.set_view(self.canvas, box.left, box.top, box.width, box.height, x.from, x.to, y.from, y.to)
end

--- The colour, width or size, and marker with which something is really drawn.
---@param colour any
---@param size number
---@param marker? string
---@return any, number, string?
function Page.adapt(_, colour, size, marker) return colour, size, marker end

local dashes = { solid = { 0, 0 }, dashed = { 4, 2 }, dotted = { 1, 1.7 } }

---@param x rille.Array
---@param y rille.Array
---@param colour integer
---@param width number
---@param style? string
function Page:line(x, y, colour, width, style)
  colour, width = self:adapt(colour, width)
  local dash, gap = table.unpack(dashes[style or "solid"])
  core.draw_line(self.canvas, x, y, colour, width, dash * width, gap * width)
end

---@param x rille.Array
---@param y rille.Array
---@param paint rille.Array|integer
---@param marker string
---@param size number
function Page:markers(x, y, paint, marker, size)
  local colour, width, shape = self:adapt(paint, size, marker)
  colour = type(colour) == "number" and core.from_table({ colour }, "int64", "cpu") or colour
  core.draw_markers(self.canvas, x, y, colour, shape or marker, width)
end

---@param x rille.Array
---@param low rille.Array
---@param high rille.Array
---@param colour integer
function Page:band(x, low, high, colour)
  core.draw_band(self.canvas, x, low, high, (self:adapt(colour, 1)))
end

---@param text string
---@return number
function Page:measure(text) return core.measure_text(self.canvas, text, self.size) end

---@param font rille.plot.Font
---@return number
function Page:size_of(font) return self.size * (font.large and 1.15 or 1) * (font.scale or 1) end

--- How far a text runs in a font.
---@param text string
---@param font rille.plot.Font
---@return number
function Page:length(text, font) return core.measure_text(self.canvas, text, self:size_of(font)) end

---@param text string
---@param x number
---@param y number
---@param font rille.plot.Font
function Page:text(text, x, y, font)
  local size = self:size_of(font)
  core.draw_text(
    self.canvas,
    text,
    x,
    y,
    font.colour or colours.black,
    size,
    font.along or 0.5,
    font.upright
  )
end

--- Moves a box's edges onto those of pixels.
---@param box rille.plot.Box
---@return rille.plot.Box
function Page:snap(box)
  local function whole(length) return math.floor(length * self.scale + 0.5) / self.scale end
  return {
    left = whole(box.left),
    top = whole(box.top),
    width = whole(box.width),
    height = whole(box.height),
  }
end

--- Clears the ground for a legend.
---@param box rille.plot.Box
function Page:veil(box)
  self:view(box)
  self:band(vector { 0, 1 }, vector { 0, 0 }, vector { 1, 1 }, colours.fade(colours.white, 0.85))
end

--- A box's outline, with ticks below it and on one side.
---@param box rille.plot.Box
---@param below rille.plot.Mark[]
---@param beside rille.plot.Mark[]
---@param on_right? boolean
function Page:frame(box, below, beside, on_right)
  local left, right, top, bottom = box.left, box.left + box.width, box.top, box.top + box.height
  local x, y = { left, right, right, left, left, right }, { top, top, bottom, bottom, top, top }
  local function add(from_x, from_y, dx, dy)
    table.move({ 0 / 0, from_x, from_x + dx }, 1, 3, #x + 1, x)
    table.move({ 0 / 0, from_y, from_y + dy }, 1, 3, #y + 1, y)
  end
  for _, mark in ipairs(below) do
    add(left + mark.share * box.width, bottom, 0, self.tick * (mark.label and 1 or 0.55))
  end
  for _, mark in ipairs(beside) do
    local length = self.tick * (mark.label and 1 or 0.55)
    add(
      on_right and right or left,
      bottom - mark.share * box.height,
      on_right and length or -length,
      0
    )
  end
  self:line(vector(x), vector(y), colours.black, rule_width)
end

function Page:__close() core.release(self.canvas) end

local page = { class = Page, vector = vector }

---@param format string
---@param width number
---@param height number
---@param scale number
---@param size number
---@return rille.plot.Surface
function page.new(format, width, height, scale, size)
  return setmetatable({
    canvas = core.canvas(format, width, height, scale),
    width = width,
    height = height,
    scale = scale,
    size = size,
    row = 1.3 * size,
    column = 1.3 * size,
    gap = 0.35 * size,
    tick = 0.35 * size,
  }, Page)
end

return page
