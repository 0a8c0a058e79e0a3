-- The phase centre of a Measurement Set's field, which may follow a polynomial or an ephemeris.
local Set = require "rille.radio.set"
local check = require "rille.check"
local core = require "rille.core"
local interpolation = require "rille.interpolation"

local op = core.operations

--- casacore's names for frames of directions, and ours.
local frames = { J2000 = "FK5", ICRS = "ICRS", B1950 = "FK4" }
--- casacore labels uvw with one of these by default, so they say nothing of its axes.
local default_uvw_frames = { ITRF = true, J2000 = true, ICRS = true }
local day = 86400

--- The frame in which an ephemeris gives positions. JPL's usual one is called "ICRF/J2000.0".
---@param set rille.radio.Set
---@param part string
---@return string
local function ephemeris_frame(set, part)
  local system = set:ask("keyword", { part = part, source = "posrefsys" })
  if not system then return "APP" end
  return system:find "ICRS" and "ICRS" or system:match "J2000" or system:match "B1950" or system
end

--- Between the two entries round that time, along the straight line through space, as in CASA.
---@param set rille.radio.Set
---@param part string
---@param time number
---@return number, number
local function ephemeris_position(set, part, time)
  local days = set:optional { part = part, name = "MJD" }
    or check.fail("its field follows an ephemeris, but FIELD/%s_* is missing", part)
  if not (days[1] <= time / day and time / day <= days[-1]) then
    check.fail "its field's ephemeris does not cover the time of its rows"
  end
  local ra = op.radians(set:column { part = part, name = "RA", unit = "deg" })
  local dec = op.radians(set:column { part = part, name = "DEC", unit = "deg" })
  local distance = set:optional { part = part, name = "Rho" } or 1
  local function now(values) return interpolation.interp(time / day, days, distance * values) end
  local x, y = now(op.cos(dec) * op.cos(ra)), now(op.cos(dec) * op.sin(ra))
  return math.atan(y, x), math.atan(now(op.sin(dec)), math.sqrt(x ^ 2 + y ^ 2))
end

--- PHASE_DIR is a polynomial in the seconds since the field's TIME.
---@param set rille.radio.Set
---@param field integer
---@param time number
---@return number, number, boolean the angles, and whether they change
local function polynomial_position(set, field, time)
  local terms = core.reshape(set:cell("FIELD", "PHASE_DIR", field, "rad"), { -1, 2 }):totable()
  local count = math.min(#terms, (set:optional_cell("FIELD", "NUM_POLY", field) or 0) + 1)
  local since = count > 1 and time + set:time_offset() - set:cell("FIELD", "TIME", field, "s") or 0
  local ra, dec, moves = 0.0, 0.0, false
  for k = count, 1, -1 do
    ra, dec = ra * since + terms[k][1], dec * since + terms[k][2]
    moves = moves or k > 1 and (terms[k][1] ~= 0 or terms[k][2] ~= 0)
  end
  return ra, dec, moves
end

--- With an ephemeris, PHASE_DIR is an offset from the body, in true angles east and north.
---@param ra number
---@param dec number
---@param east number
---@param north number
---@return number, number
local function offset_from(ra, dec, east, north)
  local towards, across = math.cos(north) * math.cos(east), math.cos(north) * math.sin(east)
  local equatorial = towards * math.cos(dec) - math.sin(north) * math.sin(dec)
  local polar = towards * math.sin(dec) + math.sin(north) * math.cos(dec)
  return ra + math.atan(across, equatorial),
    math.atan(polar, math.sqrt(across ^ 2 + equatorial ^ 2))
end

--- At the middle of the times. Nil, with a warning, if its frame is none that images can name.
---@param set rille.radio.Set
---@param field integer from 0
---@param times rille.Array
---@return table?
return function(set, field, times)
  local time = (times:min() + times:max()) / 2
  local ra, dec, moving = polynomial_position(set, field, time)
  local frame = set:ask("frame", Set.at("FIELD", "PHASE_DIR", field)) or "J2000"
  local ephemeris = set:optional_cell("FIELD", "EPHEMERIS_ID", field) or -1
  if ephemeris >= 0 then
    local body_ra, body_dec = ephemeris_position(set, "EPHEM" .. ephemeris, time)
    ra, dec = offset_from(body_ra, body_dec, ra, dec)
    frame, moving = ephemeris_frame(set, "EPHEM" .. ephemeris), true
  end
  if not frames[frame] then
    local text = "%s has its phase centre in the frame %s, so images will have no RA and Dec"
    warn(text:format(set.path, frame))
    return nil
  end
  local axes = set:ask("frame", Set.at(nil, "UVW", 0)) or frame
  if axes ~= frame and not default_uvw_frames[axes] then
    check.fail("its uvw are in the frame %s, but its phase centre is in %s", axes, frame)
  end
  return { ra = ra, dec = dec, frame = frames[frame], moving = moving or nil }
end
