-- Sites, phase centres and antennas, from the forms in which users give them.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local options = require "rille.options"
local units = require "rille.units"

local places = {}

local most_antennas = 16384

local in_degrees = '%s is %g radians, which is %s; write degrees as "%gdeg"'

---@param value any
---@param what string
---@return number
function places.latitude(value, what)
  local angle = units.angle(value, what)
  if math.abs(angle) <= math.pi / 2 + 1e-12 then return angle end
  return check.fail(in_degrees, what, angle, "past the pole", angle)
end

---@param value any
---@param what string
---@return number
function places.longitude(value, what)
  local angle = units.angle(value, what)
  if type(value) ~= "number" or math.abs(angle) <= 2 * math.pi + 1e-12 then return angle end
  return check.fail(in_degrees, what, angle, "over a turn", angle)
end

---@param given table
---@return rille.Site
function places.site(given)
  local site = options.read(given, { latitude = "number|string", longitude = "number|string" })
  options.require(site, "latitude", "longitude")
  return {
    latitude = places.latitude(site.latitude, "latitude"),
    longitude = places.longitude(site.longitude, "longitude"),
  }
end

---@param given table
---@return rille.Centre
function places.centre(given)
  local schema = {
    ra = "number|string",
    dec = "number|string",
    frame = { "ICRS", "FK5", "FK4" },
    equinox = "number",
    moving = "boolean",
  }
  local centre = options.read(given, schema)
  options.require(centre, "ra", "dec")
  return {
    ra = places.longitude(centre.ra, "ra") % (2 * math.pi),
    dec = places.latitude(centre.dec, "dec"),
    frame = centre.frame or "ICRS",
    equinox = centre.equinox or (centre.frame == "FK4" and 1950 or 2000),
    moving = centre.moving or nil,
  }
end

--- A centre that follows a planet has no one position, from which others could be counted.
---@param centre? rille.Centre
---@param purpose string
function places.refuse_moving(centre, purpose)
  if centre and centre.moving then
    local text = "%s needs a fixed phase centre, and this one moves; if it moves too little to "
      .. "matter, fix it with vis:with { centre = { ra = ..., dec = ... } }"
    check.fail(text, purpose)
  end
end

--- Direction cosines of (ra, dec) about a centre: east, north, and towards it.
---@param centre {ra: number, dec: number}
---@param ra number
---@param dec number
---@return number, number, number
function places.cosines(centre, ra, dec)
  local apart, across = ra - centre.ra, math.cos(dec)
  local fall = 2 * across * math.sin(apart / 2) ^ 2 -- so that nothing cancels at small angles
  return across * math.sin(apart),
    math.sin(dec - centre.dec) + fall * math.sin(centre.dec),
    math.cos(dec - centre.dec) - fall * math.cos(centre.dec)
end

---@param count number
---@return integer
function places.check_count(count)
  if count > most_antennas then
    check.fail("there are at most %d antennas, not %.0f", most_antennas, count)
  end
  return math.tointeger(count) --[[@as integer]]
end

---@param entry any a name, a position, or an antenna
---@param k integer
---@return rille.Antenna
local function antenna_of(entry, k)
  if type(entry) == "string" then return { name = entry } end
  if type(entry) ~= "table" then
    check.fail_type("antenna " .. k, "a name, a position or a table", entry)
  end
  local antenna = entry[1] and { position = entry } or options.read(entry, described.Antenna)
  for axis = 1, antenna.position and math.max(3, #antenna.position) or 0 do
    if axis > 3 then check.fail("antenna %d has more than three coordinates", k) end
    check.finite(antenna.position[axis], ("coordinate %d of antenna %d"):format(axis, k))
  end
  antenna.name = antenna.name or tostring(k)
  return antenna
end

--- From a file's name, an array of positions, a list, or a count.
---@param given any
---@return rille.Antenna[]
function places.antennas(given)
  if type(given) == "string" then given = core.read_antennas(given) end
  local count = places.check_count(type(given) == "number" and given or #given)
  if check.is_array(given) then given = core.totable(given) end
  local antennas = {}
  for k = 1, count do
    antennas[k] = antenna_of(type(given) == "number" and {} or given[k], k)
  end
  return antennas
end

--- The positions in the list, from 1, of antennas that are given by name or by position.
---@param antennas rille.Antenna[]
---@param chosen any one, or a list or an array of them
---@param base? integer
---@return integer[]
function places.antenna_places(antennas, chosen, base)
  local found, by_name, first = {}, {}, base or 1
  for k = #antennas, 1, -1 do
    by_name[antennas[k].name:lower()] = k
  end
  if check.is_array(chosen) then chosen = core.totable(chosen) end
  for k, entry in ipairs(core.kind(chosen) == "table" and chosen or { chosen }) do
    found[k] = type(entry) == "string" and by_name[entry:lower()] or 0
    if check.is_whole(entry) then found[k] = math.tointeger(entry) + 1 - first end
    if not antennas[found[k]] then
      check.fail(
        "there is no antenna %s; give a name, or a position from %d to %d",
        core.describe(entry),
        first,
        #antennas + first - 1
      )
    end
  end
  return found
end

--- The same antennas as a mask over the list.
---@param antennas rille.Antenna[]
---@param chosen any
---@param device rille.Device
---@param base? integer
---@return rille.Array
function places.antenna_mask(antennas, chosen, device, base)
  local mask = core.full(#antennas, "bool", "cpu", false)
  for _, place in ipairs(places.antenna_places(antennas, chosen, base)) do
    mask[place] = true
  end
  return core.to(mask, device)
end

--- Each pair p < q of `count` antennas, by rising p and then q.
---@param count integer
---@param device rille.Device
---@return rille.Array, rille.Array
function places.pairs(count, device)
  if count < 2 then check.fail("a baseline needs two antennas, and there are %d", count) end
  local numbers = core.sequence(count, "int32", device, 1, 1)
  return core.operations.lt(core.reshape(numbers, { -1, 1 }), numbers):nonzero()
end

--- The positions as an array [antenna, 3].
---@param antennas rille.Antenna[]
---@param device rille.Device
---@return rille.Array
function places.positions(antennas, device)
  local rows = {}
  for k, antenna in ipairs(antennas) do
    rows[k] = antenna.position or check.fail("antenna '%s' has no position", antenna.name)
  end
  return core.from_table(rows, "float64", device)
end

return places
