-- Colours, as 0xAARRGGBB, and the maps from numbers to them.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"

local op = core.operations
local colours = { black = 0xff000000, white = 0xffffffff }

-- Okabe and Ito's palette, whose colours people with any common colour blindness can tell apart.
local named = {
  blue = "0072b2",
  red = "d55e00",
  green = "009e73",
  purple = "cc79a7",
  orange = "e69f00",
  cyan = "56b4e9",
  yellow = "f0e442",
  black = "000000",
  gray = "808080",
  grey = "808080",
  white = "ffffff",
}
local cycle = { "blue", "red", "green", "purple", "orange", "cyan", "black" }
colours.in_turn = #cycle

-- Even samples of the maps that Matplotlib publishes. RdBu is Cynthia Brewer's.
local maps = {
  viridis = [[440154 471163 481f71 472d7b 443a83 404688 3b528b 355d8d 31688e 2c728e 287c8e 24868e
    21908c 1f9a8a 20a486 28ae80 35b779 47c06f 5dc963 75d054 8fd744 abdc32 c7e020 e3e418 fde725]],
  magma = [[000004 050417 100c2d 1d1146 2d1160 3f0f73 50127c 611980 721f81 822681 932b80 a4317e
    b63779 c73d73 d7456c e65163 f1605d f8735c fb8761 fd9b6b feaf78 fec387 fed698 fde9ab fcfdbf]],
  inferno = [[000004 050418 110a30 210c4a 330a5e 450a69 57106d 68166e 781c6d 89226a 9a2865 ab2f5e
    bb3755 ca404a d84c3f e35932 ed6925 f47a17 f98d0a fca108 fcb519 f9ca32 f4de52 f2f17b fcffa4]],
  cividis = [[00224e 002a60 003171 1a386f 2b406d 38476c 434e6c 4d566c 575d6d 61656f 6a6c71 737475
    7c7b78 868379 908b78 9b9376 a59c74 b0a471 bbad6c c6b667 d2bf60 ddc958 e9d24e f5dc40 fee838]],
  twilight = [[e2d9e2 d1d4da b3c6ce 94b4c7 7ba1c2 6a8cbf 6275ba 5f5db2 5e43a5 592a8f 4e186e 3c114c
    301437 3f123d 591648 751e4f 8e2c50 a24050 b25752 be705b c68a6d cca489 d4bcad ddd0cf e2d9e2]],
  RdBu = "67001f b2182b d6604d f4a582 fddbc7 f7f7f6 d1e5f0 92c5de 4393c3 2166ab 053061",
  gray = "000000 ffffff",
}

colours.maps = {}
for _, name in ipairs(check.sorted_keys(maps)) do
  table.move({ name, name .. "_r" }, 1, 2, #colours.maps + 1, colours.maps)
end

---@param colour integer
---@param opacity? number
---@return integer
function colours.fade(colour, opacity)
  opacity = opacity or 1
  if not (opacity >= 0 and opacity <= 1) then check.fail_type("alpha", "from 0 to 1", opacity) end
  return colour & 0xffffff | math.floor(255 * opacity + 0.5) << 24
end

--- From a name or "#rrggbb"; without one, the colour whose turn it is.
---@param text string?
---@param turn integer counted from 0
---@param opacity? number
---@return integer
function colours.read(text, turn, opacity)
  text = (text or cycle[turn % #cycle + 1]):lower()
  local digits = text:match "^#(%x%x%x%x%x%x)$"
    or named[options.choice(text, "color", { "#rrggbb", table.unpack(check.sorted_keys(named)) })]
    or check.fail "rrggbb stands for six hexadecimal digits"
  return colours.fade(tonumber(digits, 16), opacity)
end

--- The colour at a share of the way through a map.
---@param name string
---@param share number
---@return integer
function colours.at(name, share)
  local base, anchors = name:match "^(.*)_r$", {}
  for digits in maps[base or name]:gmatch "%x+" do
    anchors[#anchors + 1] = tonumber(digits, 16)
  end
  local place = math.max(0, math.min(1, base and 1 - share or share)) * (#anchors - 1)
  local below, colour = math.min(math.floor(place), #anchors - 2), colours.black
  for shift = 0, 16, 8 do
    local from, to = anchors[below + 1] >> shift & 255, anchors[below + 2] >> shift & 255
    colour = colour | math.floor(from + (to - from) * (place - below) + 0.5) << shift
  end
  return colour
end

--- The colours for an array of shares. NaN is clear.
---@param name string
---@param shares rille.Array
---@param opacity? number
---@return rille.Array
function colours.map(name, shares, opacity)
  local palette = { [257] = 0 }
  for k = 1, 256 do
    palette[k] = colours.fade(colours.at(name, (k - 1) / 255), opacity)
  end
  local step = op.minimum(op.maximum(op.floor(shares * 256), 0), 255) + 1
  return core.from_table(palette, "int64", shares.context)[op.where(op.isnan(shares), 257, step)]
end

return colours
