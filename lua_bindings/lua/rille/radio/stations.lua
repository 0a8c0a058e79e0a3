-- Where antennas stand on the Earth, in the frames that files use.
local core = require "rille.core"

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

--- The inverse: the mean of positions in the ITRF, and each one's offset from it. Files give an
--- antenna that they do not use the position 0, and it gets no offset.
---@param positions number[][]
---@return number[], table<integer, number[]>
function stations.from_earth(positions)
  local all, offsets = core.from_table(positions, "float64", "cpu"), {}
  local is_known = core.operations.gt(core.operations.abs(all):max { axis = 2 }, 1e6)
  if not is_known:any() then return { 0, 0, 0 }, positions end
  local origin = all[is_known]:mean({ axis = 1 }):totable()
  local longitude = math.atan(origin[2], origin[1])
  local sin, cos = math.sin(longitude), math.cos(longitude)
  for k, position in ipairs(positions) do
    local x, y = position[1] - origin[1], position[2] - origin[2]
    offsets[k] = is_known[k] and { cos * x + sin * y, cos * y - sin * x, position[3] - origin[3] }
      or nil
  end
  return origin, offsets
end

return stations
