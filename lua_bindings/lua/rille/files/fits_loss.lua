-- What a FITS file holds that a save of one image or table would not write back.
local check = require "rille.check"
local core = require "rille.core"
local fits_columns = require "rille.files.fits_columns"
local saving = require "rille.files.saving"

--- Keys that say how data are stored or that sum them up, without any number at their end.
local of_storage = {}
for key in
  ([[SIMPLE XTENSION BITPIX NAXIS EXTEND PCOUNT GCOUNT TFIELDS THEAP BSCALE BZERO BLANK
     CHECKSUM DATASUM LONGSTRN DATE COMMENT HISTORY]]):gmatch "%S+"
do
  of_storage[key] = true
end

--- The headers of the first three HDUs, which are enough to show that there are too many.
---@param path string
---@return rille.Header[]
local function read_headers(path)
  local headers, header = {}, { HISTORY = {} }
  for _, card in ipairs(core.read_fits_headers(path, 3)) do
    if card[1] == "END" then
      headers[#headers + 1], header = header, { HISTORY = {} }
    elseif card[1] == "HISTORY" then
      table.insert(header.HISTORY, card[2])
    else
      header[card[1]] = card[2]
    end
  end
  return headers
end

--- Lines are compared without their blanks, since a long one is split over several cards.
---@param old string[]
---@param new any
---@return boolean
local function keeps_history(old, new)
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
---@param header rille.Header
---@param columns table[]
---@return string?
local function lost_keywords(old, header, columns)
  local is_saved, lost = {}, {}
  for _, column in ipairs(columns) do
    is_saved[column[1]] = true
  end
  for number = 1, math.tointeger(old.TFIELDS) or 0 do
    local name = fits_columns.name(old, number)
    lost[#lost + 1] = name and not is_saved[name] and name or nil
  end
  if lost[1] then return "the columns " .. saving.listing(lost) end
  for _, key in ipairs(check.sorted_keys(old)) do
    local stem = key:match "^(.-)%d*$"
    local is_data = not of_storage[stem]
      and (stem == "TUNIT" or not fits_columns.is_column_key(key))
    lost[#lost + 1] = is_data and header[key:upper()] == nil and key or nil
  end
  return lost[1] and ("header cards that are not in 'header' (%s)"):format(saving.listing(lost))
end

--- Whether it is a header that `image:save` makes.
---@param header rille.Header
---@return boolean
local function is_rilles(header) return tostring(header.ORIGIN):find "^Rille " ~= nil end

--- Keywords and columns count only in another program's file, and so does a history that is being
--- replaced by a new one.
---@param path string
---@param origin rille.Origin
---@param header rille.Header as it was given, with keys in capitals
---@param columns table[] none for an image
---@return string?
return function(path, origin, header, columns)
  if not core.file_start(path):find "^SIMPLE" then return nil end
  local headers = read_headers(path)
  if headers[1].GROUPS == true then return "visibilities and their tables (UVFITS)" end
  if #headers > (headers[1].NAXIS == 0 and 2 or 1) then return "further HDUs" end
  local is_foreign = origin == "foreign" and not (is_rilles(headers[1]) and is_rilles(header))
  for _, old in ipairs(headers) do
    local is_renewed = not is_foreign and header.HISTORY
    if not is_renewed and not keeps_history(old.HISTORY, header.HISTORY) then
      return "a history that is not in 'header'"
    end
    local lost = is_foreign and lost_keywords(old, header, columns)
    if lost then return lost end
  end
end
