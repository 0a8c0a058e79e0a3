-- The keywords of a FITS table that belong to one column. They name it by its number, so they must
-- follow it when columns are chosen or put in another order (FITS 4.0, tables 17 and 22).
local check = require "rille.check"

local fits_columns = {}

---@param words string
---@return table<string, boolean>
local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

--- Those that say how a column was stored. The writer makes its own.
local of_storage = set_of "TTYPE TFORM TBCOL TDIM TSCAL TZERO"

--- Stems that the column's number follows; after some, a letter chooses one of several coordinate
--- systems. The second line has those that TOPCAT, CDS and others add to the standard's.
local stems = set_of [[
  TTYPE TFORM TBCOL TDIM TSCAL TZERO TUNIT TNULL TDISP TDMIN TDMAX TLMIN TLMAX
  TCOMM TUCD TBUCD TUTYP TXTYP TDESC TINFO TDBIN TALEN
  TCTYP TCTY TCUNI TCUN TCRVL TCRV TCDLT TCDE TCRPX TCRP TCROT TCNAM TCNA TCRDE TCRD TCSYE TCSY
  TCZPH TCZP TCPER TCPR TWCS TRPOS TRDIR WCAX WCSN WCST WCSX LONP LATP EQUI RADE RFRQ RWAV SPEC
  SOBS SSRC VSYS ZSOU VANG MJDOB MJDA DOBS DAVG OBSGX OBSGY OBSGZ
]]
--- The same for an image in each cell, with its axis before the stem, as in 1CTYP5.
local axis_stems = set_of [[
  CTYP CTY CUNI CUN CRVL CRV CDLT CDE CRPX CRP CROT CNAM CNA CRDE CRD CSYE CSY CZPH CZP CPER CPR
  PC CD V PV S PS
]]
--- Those with two numbers: of two columns, as in TPC2_3, or of a column and a parameter.
local pair_stems, parameter_stems = set_of "TP TPC TC TCD", set_of "TV TPV TS TPS"

--- A key's stem, the numbers of its columns, and a format that makes it for other numbers; or nil.
---@param key string
---@return string?, integer[], string
local function parse(key)
  local axes, stem, number, rest = key:match "^(%d?%d?)(%u+)([1-9]%d?%d?)(.*)$"
  local second, letter = (rest or ""):match "^_(%d%d?%d?)(%u?)$"
  if axes == "" and second and pair_stems[stem] then
    return stem, { tonumber(number), tonumber(second) }, stem .. "%d_%d" .. letter
  end
  local is_own = axes == ""
      and (stems[stem] and rest:find "^%u?$" or second and parameter_stems[stem])
    or axes ~= "" and axis_stems[stem] and rest:find "^[_%d%u]*$"
  if not is_own then return nil, {}, "" end
  return stem, { tonumber(number) }, axes .. stem .. "%d" .. rest
end

---@param key string
---@return boolean
function fits_columns.is_column_key(key) return parse(key) ~= nil end

--- Whether a column's key says only how it was stored.
---@param key string
---@return boolean
function fits_columns.is_of_storage(key)
  local stem = parse(key)
  return of_storage[stem] or stem == "TNULL"
end

--- The name of the column that the header has under a number, as loading gives it.
---@param header rille.Header
---@param number integer
---@return string?
function fits_columns.name(header, number)
  local name = tostring(header["TTYPE" .. number] or ""):match "^%s*(.-)%s*$"
  return name ~= "" and name or header["TFORM" .. number] and "column" .. number or nil
end

local ranges = { uint8 = { 0, 255 }, int32 = { -(1 << 31), (1 << 31) - 1 }, int64 = {} }

--- The null to state for values that are saved unscaled, or nil. Loading turns nulls into NaN,
--- except among integers of 2^53 or more; so a loaded null applies to int64 alone.
---@param values any
---@param null any
---@param was_wide boolean? whether it was loaded from such large integers; nil if not loaded
---@param zero any
---@return integer?
function fits_columns.null(values, null, was_wide, zero)
  local range = check.is_array(values) and ranges[values.dtype]
  if not range or not check.is_whole(null) then return nil end
  if was_wide == false or was_wide and values.dtype ~= "int64" then return nil end
  local value = math.tointeger(null) --[[@as integer]]
  if zero == 2 ^ 63 then return value < 0 and value - math.mininteger or nil end
  value = value + (was_wide and check.is_whole(zero) and math.tointeger(zero) or 0)
  return value >= (range[1] or value) and value <= (range[2] or value) and value or nil
end

--- The same for the column that a header has under a number.
---@param header rille.Header
---@param number integer
---@param values any
---@return integer?
function fits_columns.null_of(header, number, values)
  local form, zero = header["TFORM" .. number], header["TZERO" .. number]
  local was_wide = form
    and (tostring(form):find "K" ~= nil or math.abs(tonumber(zero) or 0) > 2 ^ 52)
  return fits_columns.null(values, header["TNULL" .. number], was_wide, zero)
end

--- What a card of one column says of the values that are now saved, or nil.
---@param header rille.Header
---@param stem string
---@param number integer
---@param value any
---@param values any
---@return any
local function restate(header, stem, number, value, values)
  if of_storage[stem] then return nil end
  if stem == "TNULL" then return fits_columns.null_of(header, number, values) end
  local is_real = check.is_array(values) and values.dtype:find "^[fc]"
  if stem == "TDISP" and is_real and tostring(value):find "^[IBOZL]" then return nil end
  return value
end

--- The header for these columns. A keyword follows the column that the header's TTYPE names, and
--- goes if that is not saved. Where the header names none, its number is that of a saved column.
---@param header rille.Header with keys in capitals
---@param columns table[]
---@return rille.Header, table<string, string> and the new key of each that followed its column
function fits_columns.renumber(header, columns)
  local place_of, result, new_keys = {}, {}, {}
  for k, column in ipairs(columns) do
    place_of[column[1]] = k
  end
  local function place(number)
    local name = fits_columns.name(header, number)
    if name then return place_of[name] end
    return columns[number] and number
  end
  for _, key in ipairs(check.sorted_keys(header)) do
    local stem, numbers, format = parse(key)
    local first, last = stem and place(numbers[1]), stem and place(numbers[#numbers])
    if not stem then
      result[key] = header[key]
    elseif first and last then
      local moved = format:format(first, last)
      local value = restate(header, stem, numbers[1], header[key], columns[first][2])
      if value ~= nil and (#moved > 8 or result[moved] ~= nil) then
        check.fail("header key '%s' cannot follow its column to become '%s'", key, moved)
      end
      result[moved], new_keys[key] = value, #moved <= 8 and moved or nil
    end
  end
  return result, new_keys
end

return fits_columns
