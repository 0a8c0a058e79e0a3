-- Angles, frequencies and times as people write them.
local check = require "rille.check"

local units = {}

local degree, day = math.pi / 180, 86400
local unix_epoch = 40587 * day -- in seconds since MJD 0

--- Largest first, which is the order in which they are tried for printing.
local angle_units = {
  { "deg", degree },
  { "arcmin", degree / 60 },
  { "arcsec", degree / 3600 },
  { "mas", degree / 3.6e6 },
  { "uas", degree / 3.6e9 },
}
local frequency_units = { { "GHz", 1e9 }, { "MHz", 1e6 }, { "kHz", 1e3 }, { "Hz", 1 } }
local flux_units = { { "Jy", 1 }, { "mJy", 1e-3 }, { "uJy", 1e-6 } }
local other_angles = { rad = 1, amin = degree / 60, asec = degree / 3600, ["°"] = degree }

---@param value any
---@param what string
---@param known table[]
---@param others table<string, number>
---@return number
local function quantity(value, what, known, others)
  if type(value) ~= "string" then return check.finite(value, what) end
  local digits, unit = value:match "^%s*(.-[%d.])%s*([^%d.%s]+)%s*$"
  local number, names = tonumber(digits), {}
  local factor = number and others[unit:lower()]
  for k, entry in ipairs(known) do
    names[k] = entry[1]
    if number and unit:lower() == entry[1]:lower() then factor = entry[2] end
  end
  if not factor then
    check.fail_type(
      what,
      "a number, or text with a unit (" .. table.concat(names, ", ") .. ")",
      value
    )
  end
  return check.finite(number * factor, what)
end

---@param value number
---@param known table[]
---@param digits integer
---@return string
local function quantity_text(value, known, digits)
  local k = 1
  while k < #known and math.abs(value) < known[k][2] do
    k = k + 1
  end
  return ("%." .. digits .. "g %s"):format(value / known[k][2], known[k][1])
end

--- Radians, from radians or from text such as "0.3mas", "12h30m49.4s" or "-26d42m12s".
---@param value any
---@param what string
---@return number
function units.angle(value, what)
  local text = type(value) == "string" and value:lower():gsub("%s", "") or ""
  local sign, whole, unit, minutes, seconds = text:match "^([+-]?)(%d+)([hd])([0-5]?%d)m([%d.]*)s?$"
  seconds = sign and tonumber("0" .. seconds)
  if not seconds or seconds >= 60 then return quantity(value, what, angle_units, other_angles) end
  local size = (tonumber(whole) + tonumber(minutes) / 60 + seconds / 3600) * degree
  return (sign == "-" and -size or size) * (unit == "h" and 15 or 1)
end

---@param radians number
---@return string
function units.angle_text(radians) return quantity_text(radians, angle_units, 4) end

--- Hertz, from hertz or from text such as "159.375MHz".
---@param value any
---@param what string
---@return number
function units.frequency(value, what)
  return check.positive(quantity(value, what, frequency_units, {}), what)
end

--- Jansky, from jansky or from text such as "2mJy".
---@param value any
---@param what string
---@return number
function units.flux(value, what) return quantity(value, what, flux_units, {}) end

---@param jansky number
---@return string
function units.flux_text(jansky) return quantity_text(jansky, flux_units, 4) end

---@param hertz number
---@return string
function units.frequency_text(hertz) return quantity_text(hertz, frequency_units, 6) end

---@param seconds number
---@return string
function units.duration_text(seconds)
  return quantity_text(
    seconds,
    { { "s", 1 }, { "ms", 1e-3 }, { "us", 1e-6 } },
    seconds < 100 and 3 or 6
  )
end

--- "1 antenna", "2 antennas".
---@param count integer
---@param noun string
---@param plural? string
---@return string
function units.count_text(count, noun, plural)
  return ("%d %s"):format(count, count == 1 and noun or plural or noun .. "s")
end

--- UTC as ISO text, to the millisecond.
---@param time number seconds since MJD 0
---@return string
function units.time_text(time)
  if time ~= time or math.abs(time) > 2e11 then return tostring(time) end
  local milliseconds = math.floor((time - unix_epoch) * 1000 + 0.5)
  return os.date("!%Y-%m-%dT%H:%M:%S", milliseconds // 1000)
    .. (".%03d"):format(milliseconds % 1000)
end

--- Seconds since MJD 0, from those or from UTC text such as "2021-11-16 20:30:00".
---@param value any
---@param what string
---@return number
function units.time(value, what)
  if type(value) ~= "string" then return check.finite(value, what) end
  local date, clock = value:upper():match "^%s*(%d%d%d%d%-%d%d%-%d%d)[T ]*([%d:.]*)%s*Z?%s*$"
  clock = clock == "" and "0:00" or clock or ""
  local hour, minute, second = clock:match "^(%d%d?):([0-5]%d):?([%d.]*)$"
  second = hour and tonumber("0" .. second)
  if second and second < 61 and tonumber(hour) < 24 then
    local year, month, day_of_month = date:match "(%d+)-(%d+)-(%d+)"
    -- Counting years from March puts the leap day last.
    local years, months =
      tonumber(year) - (tonumber(month) < 3 and 1 or 0), (tonumber(month) + 9) % 12
    local days = 365 * years + years // 4 - years // 100 + years // 400 + (153 * months + 2) // 5
    local midnight = (days + tonumber(day_of_month) - 678882) * day
    if units.time_text(midnight):sub(1, 10) == date then
      return midnight + 3600 * tonumber(hour) + 60.0 * tonumber(minute) + second
    end
  end
  return check.fail_type(what, 'MJD seconds, or UTC as "2021-11-16 20:30:00"', value)
end

--- The unit that a file gives its visibilities, in one spelling; nil for none.
---@param text? string
---@return string?
function units.of_data(text)
  local upper = (text or ""):upper()
  if upper == "" or upper:find "^UNCALIB" then return nil end
  return upper == "JY" and "Jy" or text
end

return units
