-- Between a FITS header, which is a table by key, and the cards of a file. A table has no place for
-- the cards' order and comments, for cards without a key or a value, or for a key's second card. So
-- the cards that a header was loaded from are kept beside it, and are written back with it.
local check = require "rille.check"
local fits_columns = require "rille.files.fits_columns"
local options = require "rille.options"
local sharing = require "rille.sharing"

local fits_cards = {}

local commentary = { COMMENT = true, HISTORY = true }

---@type table<rille.Header, table[]>
local sources = sharing.attachment "cards"

--- The headers that `image:save` made without a card of the user's.
---@type table<rille.Header, boolean>
fits_cards.is_generated = sharing.attachment "generated header"

---@param cards table[]
---@return rille.Header
function fits_cards.header(cards)
  local header = {}
  for _, card in ipairs(cards) do
    local key = card[1]
    if type(card[2]) == "string" then card[2] = card[2]:gsub("[^ -~]", "?") end
    if commentary[key] then
      header[key] = header[key] or {}
      table.insert(header[key], card[2])
    elseif key ~= "" and header[key] == nil then
      header[key] = card[2]
    end
  end
  sources[header] = cards
  return options.second_result(header)
end

--- The cards that a header was loaded from; none if it was made otherwise.
---@param header? rille.Header
---@return table[]
function fits_cards.source(header) return sources[header] or {} end

--- With its keys as FITS has them.
---@param given table
---@return rille.Header
function fits_cards.in_capitals(given)
  local header = {}
  for _, key in ipairs(check.sorted_keys(given)) do
    header[check.string(key, "a header's key"):upper():gsub("^HIERARCH ", ""):match "^(.-) *$"] =
      given[key]
  end
  return header
end

---@param value any
---@return any[]
local function lines_of(value) return type(value) == "table" and value or { value } end

--- The card that takes the place of a loaded one, or nil if its key has gone from the header.
---@param old table
---@param header rille.Header
---@param moved table<string, string>
---@param counts table<string, integer> how many cards each key has so far
---@return table?
local function successor(old, header, moved, counts)
  local is_bare, record = old[1] == "", old.record
  local key = (is_bare and record:sub(1, 8):match "^%S*" or old[1]):upper()
  if fits_columns.is_column_key(key) then
    if not moved[key] then return nil end
    key, record = moved[key], ("%-8s%s"):format(moved[key], record:sub(9))
    if key:find "^TTYPE" then return { key, old[2], record = record } end
  end
  if is_bare and (header[key] == nil or counts[key]) then return old end
  if header[key] == nil then return nil end
  counts[key] = (counts[key] or 0) + 1
  if commentary[key] then
    local line = lines_of(header[key])[counts[key]]
    return line ~= nil and { key, line } or nil
  end
  if counts[key] > 1 then return { key, old[2], record = record } end
  return { key, header[key], record = record }
end

--- The cards that were loaded come first. Others follow in the order of their keys, with the
--- commentary last.
---@param header rille.Header with keys in capitals
---@param source table[]
---@param moved table<string, string> the new keys of those that follow a column
---@return table[]
function fits_cards.list(header, source, moved)
  local cards, remarks, counts = {}, {}, {}
  for _, old in ipairs(source) do
    cards[#cards + 1] = successor(old, header, moved, counts)
  end
  for _, key in ipairs(check.sorted_keys(header)) do
    local lines = commentary[key] and lines_of(header[key]) or {}
    for k = (counts[key] or 0) + 1, #lines do
      remarks[#remarks + 1] = { key, lines[k] }
    end
    if not commentary[key] and not counts[key] then cards[#cards + 1] = { key, header[key] } end
  end
  return table.move(remarks, 1, #remarks, #cards + 1, cards)
end

return fits_cards
