-- A picture as the bytes that show it in a terminal.
local core = require "rille.core"
local new_cells = require "rille.plot.cells"
local page = require "rille.plot.page"
local terminal = require "rille.terminal"

local alphabet =
  { ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):byte(1, -1) }

---@param bytes string
---@return string
local function base64(bytes)
  local missing = -#bytes % 3
  local text = (bytes .. ("\0"):rep(missing)):gsub("...", function(group)
    local bits = string.unpack(">I3", group)
    local function letter(shift) return alphabet[(bits >> shift & 63) + 1] end
    return string.char(letter(18), letter(12), letter(6), letter(0))
  end)
  return text:sub(1, #text - missing) .. ("="):rep(missing)
end

---@type table<string, fun(bytes: string): string>
local wrappers = {}

function wrappers.kitty(png)
  local text, parts, most = base64(png), {}, 4096
  for first = 1, #text, most do
    local keys = (first == 1 and "a=T,f=100,q=2," or "")
      .. (first + most > #text and "m=0" or "m=1")
    parts[#parts + 1] =
      terminal.outermost(("\27_G%s;%s\27\\"):format(keys, text:sub(first, first + most - 1)))
  end
  return table.concat(parts)
end

function wrappers.iterm2(png)
  return terminal.outermost(("\27]1337;File=inline=1;size=%d:%s\a"):format(#png, base64(png)))
end

function wrappers.sixel(sixels) return sixels end

---@param draw fun(surface: rille.plot.Surface)
---@param width number in points
---@param height number
---@param protocol string
---@return string
return function(draw, width, height, protocol)
  local columns, rows, across, down = core.terminal_size(terminal.output)
  if not columns then
    columns, rows, across, down = 80, 24, 0, 0
  end
  if not wrappers[protocol] then
    columns = math.min(columns - 1, 200)
    rows = math.min(rows - 2, math.ceil(columns * height / width / 2) + 2)
    local cells <close> = new_cells(columns, rows, protocol == "text")
    draw(cells)
    return cells:finish()
  end
  -- The picture's letters are about as large as the terminal's, if the window has room.
  local scale = across > 0
      and down > 0
      and math.min(down / rows / 11, across / width, 0.9 * down / height)
    or 1.5
  local surface <close> =
    page.new(protocol == "sixel" and "sixel" or "png", width, height, scale, 10)
  draw(surface)
  return wrappers[protocol](core.finish_canvas(surface.canvas)) .. "\n"
end
