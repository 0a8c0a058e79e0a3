-- A surface of terminal cells. Each is two pixels, one above the other, unless it holds a letter.
local colours = require "rille.plot.colours"
local core = require "rille.core"
local options = require "rille.options"
local page = require "rille.plot.page"
local terminal = require "rille.terminal"

---@class rille.plot.Cells: rille.plot.Surface
---@field letters table<integer, string> by row-major position
---@field plain boolean without colour
local Cells = options.merge(page.class)
Cells.__index = Cells

local raised, shades = { ["−"] = "⁻" }, " .:-=+*#%@"
for digit, letter in
  ("0⁰ 1¹ 2² 3³ 4⁴ 5⁵ 6⁶ 7⁷ 8⁸ 9⁹ -⁻ +⁺ hʰ mᵐ sˢ"):gmatch "(%S)(%S+)"
do
  raised[digit] = letter
end

---@param text string
---@return string
local function spell(text)
  local function raise(script)
    local unknown = script:gsub(utf8.charpattern, function(letter) return raised[letter] and "" end)
    return unknown == "" and script:gsub(utf8.charpattern, raised) or "^" .. script
  end
  return (terminal.harmless(text):gsub("%s", " "):gsub("%^{(.-)}", raise):gsub("_{(.-)}", "_%1"))
end

--- Without colour, what is grey is an image's shade and all else is ink. With it, black would be
--- lost on a dark terminal.
function Cells:adapt(colour, _, marker)
  if type(colour) == "number" then
    colour = self.plain and 0xffff0000 or colour == colours.black and 0xff999999 or colour
  end
  return colour, 1, marker and "square"
end

function Cells.measure(_, text) return utf8.len(spell(text)) end

function Cells:length(text, font) return self:measure(text) * (font.upright and 2 or 1) end

---@param column number from 0
---@param row number
---@param letter string
function Cells:put(column, row, letter)
  if column >= 0 and column < self.width then self.letters[row * self.width + column] = letter end
end

function Cells:text(text, x, y, font)
  local before, k = (font.along or 0.5) * self:measure(text), 0
  local column, row = math.floor(x + 0.5 - before), math.floor(y / 2)
  if font.upright then
    column, row = math.floor(x - 0.5), math.floor(y / 2 + 0.5 - before)
  end
  for letter in spell(text):gmatch(utf8.charpattern) do
    self:put(column + (font.upright and 0 or k), row + (font.upright and k or 0), letter)
    k = k + 1
  end
end

function Cells.snap(_, box)
  local left, top = math.floor(box.left + 0.5), 2 * math.floor(box.top / 2 + 0.5)
  return {
    left = left,
    top = top,
    width = math.floor(box.width),
    height = 2 * math.floor(box.height / 2),
  }
end

--- The part that holds a legend's samples is left to the pixels.
function Cells:veil(box)
  for row = box.top // 2, (box.top + box.height) // 2 - 1 do
    for column = math.floor(box.left + 2 * self.row + 2), box.left + box.width - 1 do
      self:put(column, row, " ")
    end
  end
end

function Cells:frame(box, below, beside, on_right)
  local left, right = box.left - 1, box.left + box.width
  local top, bottom = box.top // 2 - 1, (box.top + box.height) // 2
  for column = left, right do
    self:put(column, top, column == left and "┌" or column == right and "┐" or "─")
    self:put(column, bottom, column == left and "└" or column == right and "┘" or "─")
  end
  for row = top + 1, bottom - 1 do
    self:put(left, row, "│")
    self:put(right, row, "│")
  end
  for _, mark in ipairs(below) do
    if mark.label then self:put(math.floor(box.left + mark.share * box.width), bottom, "┬") end
  end
  for _, mark in ipairs(beside) do
    local row = math.floor((box.top + (1 - mark.share) * box.height) / 2)
    if mark.label then self:put(on_right and right or left, row, on_right and "├" or "┤") end
  end
end

--- The parameters that choose a colour, exactly or from the cube of 216.
---@param pixel integer
---@return string
local function colour_code(pixel)
  local red, green, blue = pixel >> 16 & 255, pixel >> 8 & 255, pixel & 255
  local depth = os.getenv "COLORTERM"
  if depth == "truecolor" or depth == "24bit" then
    return ("2;%d;%d;%d"):format(red, green, blue)
  end
  local function level(value) return value < 48 and 0 or math.max(1, (value - 35) // 40) end
  return "5;" .. 16 + 36 * level(red) + 6 * level(green) + level(blue)
end

---@param upper integer
---@param lower integer
---@return string letter
---@return string style
local function coloured(upper, lower)
  if upper == 0 and lower == 0 then return " ", "" end
  if upper == 0 then return "▄", ";38;" .. colour_code(lower) end
  return "▀", ";38;" .. colour_code(upper) .. (lower ~= 0 and ";48;" .. colour_code(lower) or "")
end

---@param upper integer
---@param lower integer
---@return string letter
---@return string style
local function uncoloured(upper, lower)
  local function ink(pixel) return pixel >> 16 & 255 ~= pixel & 255 and 1 or 0 end
  local shade = math.max(upper & 255, lower & 255) * #shades // 256 + 1
  return ({ "▀", "▄", "█" })[ink(upper) + 2 * ink(lower)] or shades:sub(shade, shade), ""
end

---@param pixels string
---@param row integer
---@return string
function Cells:row_text(pixels, row)
  local parts, current = {}, ""
  for column = 0, self.width - 1 do
    local upper = string.unpack("I4", pixels, 4 * (2 * row * self.width + column) + 1)
    local lower = string.unpack("I4", pixels, 4 * ((2 * row + 1) * self.width + column) + 1)
    local letter, style = self.letters[row * self.width + column], ""
    if not letter then
      letter, style = (self.plain and uncoloured or coloured)(upper, lower)
    end
    parts[#parts + 1] = (style ~= current and "\27[0" .. style .. "m" or "") .. letter
    current = style
  end
  return (table.concat(parts):gsub(" +$", "")) .. (current ~= "" and "\27[0m" or "")
end

---@return string
function Cells:finish()
  local pixels, lines = core.finish_canvas(self.canvas), {}
  for row = 0, self.height // 2 - 1 do
    lines[#lines + 1] = self:row_text(pixels, row)
  end
  return (table.concat(lines, "\n"):gsub("^\n+", ""):gsub("\n*$", "\n", 1))
end

---@param columns integer
---@param rows integer
---@param plain boolean
---@return rille.plot.Cells
return function(columns, rows, plain)
  local self = page.new("pixels", columns, 2 * rows, 1, 1) --[[@as rille.plot.Cells]]
  self.row, self.column, self.gap, self.tick = 2, 2, 0, 2
  self.is_coarse = true
  self.letters, self.plain, self.colour_map = {}, plain, plain and "gray" or nil
  return setmetatable(self, Cells)
end
