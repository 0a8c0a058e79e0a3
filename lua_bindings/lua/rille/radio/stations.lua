-- Where antennas stand on the Earth, in the frames that files use.
local core = require "rille.core"
local options = require "rille.options"

local stations = {}

--- The array's origin in the ITRF, and each antenna's STABXYZ: its offset in a frame whose x lies
--- in the origin's meridian. What is not known is zero.
---@param set {antennas: rille.Antenna[], origin?: number[], site?: rille.Site}
---@return number[], number[][]
function stations.offsets(set)
  local site, offsets = not set.origin and set.site, {}
  for k, antenna in ipairs(set.antennas) do
    offsets[k] = antenna.position or { 0, 0, 0 }
    if site then
      local east, north, height = table.unpack(offsets[k])
      local sin, cos = math.sin(site.latitude), math.cos(site.latitude)
      offsets[k] = { cos * height - sin * north, east, cos * north + sin * height }
    end
  end
  return site and core.site_origin(site.latitude, site.longitude) or set.origin or { 0, 0, 0 },
    offsets
end

--- The antennas with their positions in the ITRF.
---@param vis rille.Visibilities
---@return rille.Antenna[]
function stations.on_earth(vis)
  local origin, offsets = stations.offsets(vis)
  local longitude, antennas = math.atan(origin[2], origin[1]), {}
  local sin, cos = math.sin(longitude), math.cos(longitude)
  for k, antenna in ipairs(vis.antennas) do
    local x, y, z = table.unpack(offsets[k])
    local position = { origin[1] + cos * x - sin * y, origin[2] + sin * x + cos * y, origin[3] + z }
    antennas[k] = { name = antenna.name, position = antenna.position and position }
  end
  return antennas
end

--- The inverse: the mean of positions in the ITRF, and each one's offset from it.
---@param positions number[][]
---@return number[], number[][]
function stations.from_earth(positions)
  local origin, offsets =
    core.from_table(positions, "float64", "cpu"):mean({ axis = 1 }):totable(), {}
  local longitude = math.atan(origin[2], origin[1])
  local sin, cos = math.sin(longitude), math.cos(longitude)
  for k, position in ipairs(positions) do
    local x, y = position[1] - origin[1], position[2] - origin[2]
    offsets[k] = { cos * x + sin * y, cos * y - sin * x, position[3] - origin[3] }
  end
  return origin, offsets
end

--- Antennas as UVFITS has them. They keep their own numbers if all of those can be written.
---@param vis rille.Visibilities
---@return rille.Antenna[], number[] the antennas and their origin
function stations.for_uvfits(vis)
  local origin, offsets = stations.offsets(vis)
  local taken, keeps_numbers, antennas = {}, true, {}
  for _, antenna in ipairs(vis.antennas) do
    local number = antenna.number or 0
    keeps_numbers = keeps_numbers and number >= 1 and number <= 2047 and not taken[number]
    taken[number] = true
  end
  for k, antenna in ipairs(vis.antennas) do
    antennas[k] = options.merge(
      antenna,
      { number = keeps_numbers and antenna.number or k, position = offsets[k] }
    )
  end
  return antennas, origin
end

return stations
