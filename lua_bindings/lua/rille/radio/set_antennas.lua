-- The antennas of a Measurement Set, from its tables ANTENNA and FEED.
local Set = require "rille.radio.set"
local core = require "rille.core"
local stations = require "rille.radio.stations"

--- The codes of UVFITS, by the names that sets use. Any other mount is taken as alt-azimuth.
local mounts = {
  EQUATORIAL = 1,
  ORBITING = 2,
  ["SPACE-HALCA"] = 2,
  ["X-Y"] = 3,
  ["ALT-AZ+NASMYTH-R"] = 4,
  ["ALT-AZ+NASMYTH-L"] = 5,
}

--- casacore keeps a position in WGS84 as its height in the direction of its longitude and latitude.
--- Many sets have that label on geocentric positions, which are too long to be heights.
---@param position number[]
---@return number[]
local function from_geodetic(position)
  local x, y, z = table.unpack(position)
  local height = math.sqrt(x ^ 2 + y ^ 2 + z ^ 2)
  if height == 0 or height > 1e5 then return position end
  local ground = core.site_origin(math.asin(z / height), math.atan(y, x))
  return { ground[1] + x, ground[2] + y, ground[3] + z }
end

--- Gives each antenna the kinds and angles of its first feed, with X or R before Y or L.
---@param set rille.radio.Set
---@param antennas rille.Antenna[]
local function add_feeds(set, antennas)
  local owners = set:optional { part = "FEED", name = "ANTENNA_ID" }
  local seen = {}
  for row, owner in ipairs(owners and owners:totable() or {}) do
    local antenna = not seen[owner] and antennas[owner + 1]
    local angles = antenna and set:optional_cell("FEED", "RECEPTOR_ANGLE", row - 1, "rad")
    seen[owner] = true
    if antenna and angles and angles.size == 2 then
      local kinds = table.concat(set:texts(Set.at("FEED", "POLARIZATION_TYPE", row - 1))):upper()
      local is_reversed = kinds == "YX" or kinds == "LR"
      antenna.feed_angles = (is_reversed and angles:flip() or angles):totable()
      antenna.feeds = ({ XY = "XY", YX = "XY", RL = "RL", LR = "RL" })[kinds]
    end
  end
end

--- The antennas, and the origin from which their positions count.
---@param set rille.radio.Set
---@return rille.Antenna[], number[]
return function(set)
  local positions = set:column({ part = "ANTENNA", name = "POSITION", unit = "m" }):totable()
  if set:ask("frame", Set.at("ANTENNA", "POSITION", 0)) == "WGS84" then
    for k, position in ipairs(positions) do
      positions[k] = from_geodetic(position)
    end
  end
  local origin, offsets = stations.from_earth(positions)
  local names = set:texts { part = "ANTENNA", name = "NAME" }
  local mount_names = set:texts { part = "ANTENNA", name = "MOUNT" }
  local diameters = set:optional { part = "ANTENNA", name = "DISH_DIAMETER", unit = "m" }
  local antennas = {}
  for k = 1, #positions do
    antennas[k] = {
      name = names[k] ~= "" and names[k] or nil,
      number = k,
      position = offsets[k],
      mount = mounts[(mount_names[k] or ""):upper()],
      diameter = diameters and diameters[k] > 0 and diameters[k] or nil,
    }
  end
  add_feeds(set, antennas)
  return antennas, origin
end
