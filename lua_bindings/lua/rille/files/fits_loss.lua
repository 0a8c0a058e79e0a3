-- What a FITS file holds that a save of one image or table would not write back.
local check = require "rille.check"
local core = require "rille.core"
local fits_columns = require "rille.files.fits_columns"
local saving = require "rille.files.saving"

---@param words string
---@return fun(key: string): boolean whether a key is one of them, with any numbers after it
local function among(words)
  local list = " " .. words:gsub("%s+", " ") .. " "
  return function(key) return list:find(" " .. key:match "^(.-)[%d_]*$" .. " ", 1, true) ~= nil end
end

--- Keys that say how data are stored or that sum them up.
local is_of_storage = among [[SIMPLE XTENSION BITPIX NAXIS EXTEND PCOUNT GCOUNT TFIELDS THEAP BSCALE
  BZERO BLANK CHECKSUM DATASUM LONGSTRN DATE]]
--- Those that `image:save` writes, or not, as its options have it. OBJECT and the like are left
--- out, since they may be the user's.
local is_of_sky = among [[BUNIT SPECSYS WEIGHTNG BMAJ BMIN BPA CTYPE CUNIT CRVAL CDELT CRPIX RADESYS
  EQUINOX LONPOLE PV PC DATE-OBS MJD-OBS MJDREF TIMESYS FREQ TIME]]

--- One HDU of the old file.
---@class rille.OldHeader
---@field values rille.Header
---@field cards table[] all but the commentary
---@field HISTORY string[]
---@field COMMENT string[]

--- cfitsio starts every file with two lines that cite the standard.
---@param line string
---@return boolean
local function cites_standard(line)
  return (line:find "FITS %(Flexible Image" or line:find "Astrophysics', volume 376") ~= nil
end

--- The first three HDUs, which are enough to show that there are too many.
---@param path string
---@return rille.OldHeader[]
local function read_headers(path)
  local headers, old = {}, nil
  for _, card in ipairs(core.read_fits_headers(path, 3)) do
    local key, value = card[1], card[2]
    old = old or { values = {}, cards = {}, HISTORY = {}, COMMENT = {} }
    if key == "END" then
      headers[#headers + 1], old = old, nil
    elseif key == "HISTORY" or key == "COMMENT" then
      old[key][#old[key] + 1] = not cites_standard(value) and value or nil
    else
      old.cards[#old.cards + 1] = card
      if key ~= "" and old.values[key] == nil then old.values[key] = value end
    end
  end
  return headers
end

--- Lines are compared without their blanks, since a long one is split over several cards.
---@param old string[]
---@param new any
---@return boolean
local function keeps_lines(old, new)
  local function squeeze(line) return (tostring(line):gsub("[^!-~]", ""):gsub("%?", "")) end
  local lines, is_there = {}, {}
  for k, line in ipairs(type(new) == "table" and new or { new }) do
    lines[k] = squeeze(line)
    is_there[lines[k]] = true
  end
  local whole = table.concat(lines)
  for _, line in ipairs(old) do
    line = squeeze(line)
    if not is_there[line] and not whole:find(line, 1, true) then return false end
  end
  return true
end

---@param old rille.Header
---@param columns table[]
---@return string?
local function lost_columns(old, columns)
  local is_saved, lost = {}, {}
  for _, column in ipairs(columns) do
    is_saved[column[1]] = true
  end
  for number = 1, math.tointeger(old.TFIELDS) or 0 do
    local name = fits_columns.name(old, number)
    lost[#lost + 1] = name and not is_saved[name] and name or nil
  end
  return lost[1] and "the columns " .. saving.listing(lost)
end

---@param key string
---@return boolean
local function is_data(key) return not (is_of_storage(key) or fits_columns.is_of_storage(key)) end

---@param old rille.Header
---@param header rille.Header
---@param columns table[]
---@param is_sky boolean whether one sky image of Rille's replaces another
---@return string?
local function lost_keys(old, header, columns, is_sky)
  if old.TFIELDS then -- a column's keys are compared at its new place, and go if it does
    old, header = fits_columns.renumber(old, columns), fits_columns.renumber(header, columns)
  end
  local lost = {}
  for _, key in ipairs(check.sorted_keys(old)) do
    local is_lost = header[key:upper()] == nil and is_data(key) and not (is_sky and is_of_sky(key))
    lost[#lost + 1] = is_lost and key or nil
  end
  return lost[1] and ("header cards that are not in 'header' (%s)"):format(saving.listing(lost))
end

--- "label for field" is what cfitsio says of every column.
---@param card table
---@return boolean
local function has_comment(card)
  local comment = card.record:gsub("'[^']*'", ""):match "/%s*(%S.*)"
  return comment ~= nil and not comment:find "^label for field"
end

--- What only a loaded header carries: comments, cards without a key or a value, and second cards.
---@param cards table[]
---@param source table[] the cards that the new header was loaded from
---@param is_own boolean if so, those of another loaded header may take their place
---@return string?
local function lost_details(cards, source, is_own)
  if is_own and source[1] then return nil end
  local is_kept, is_commented, seen, lost = {}, {}, {}, {}
  for _, card in ipairs(source) do
    is_kept[card.record], is_commented[card[1]] = true, is_commented[card[1]] or has_comment(card)
  end
  for _, card in ipairs(cards) do
    local key, text = card[1], card.record:match "^%s*(.*%S)"
    if key == "" or seen[key] and is_data(key) then
      lost[#lost + 1] = not is_kept[card.record] and text and text:gsub("%s+", " ") or nil
    elseif (is_data(key) or key:find "^TTYPE") and has_comment(card) and not is_commented[key] then
      local may_go = is_own and fits_columns.is_column_key(key)
      lost[#lost + 1] = not may_go and "the comment of " .. key or nil
    end
    seen[key] = true
  end
  local wording = "parts of a header that only the table from rille.load carries (%s)"
  return lost[1] and wording:format(saving.listing(lost))
end

--- Whether it is a header that `image:save` makes.
---@param header rille.Header
---@return boolean
local function is_rilles(header) return tostring(header.ORIGIN):find "^Rille " ~= nil end

--- Cards count whoever wrote them. In Rille's own file, columns do not, and new commentary may
--- take the place of the old. A sky image without a card of the user's gives way to any other.
---@param path string
---@param origin rille.Origin
---@param header rille.Header as it was given, with keys in capitals
---@param source table[] the cards that it was loaded from
---@param columns table[] none for an image
---@return string?
return function(path, origin, header, source, columns)
  if not core.file_start(path):find "^SIMPLE" then return nil end
  local headers = read_headers(path)
  local first = headers[1].values
  if first.GROUPS == true then return "visibilities and their tables (UVFITS)" end
  if #headers > (first.NAXIS == 0 and 2 or 1) then return "further HDUs" end
  local is_sky = is_rilles(first) and is_rilles(header)
  if is_sky and origin.kind == "sky" then return nil end
  local is_own = origin.is_own or is_sky
  for _, old in ipairs(headers) do
    for _, key in ipairs { "HISTORY", "COMMENT" } do
      if not (is_own and header[key]) and not keeps_lines(old[key], header[key]) then
        return ("a %s that is not in 'header'"):format(key:lower())
      end
    end
    local lost = not is_own and lost_columns(old.values, columns)
      or lost_keys(old.values, header, columns, is_sky)
      or lost_details(old.cards, source, origin.is_own or false)
    if lost then return lost end
  end
end
