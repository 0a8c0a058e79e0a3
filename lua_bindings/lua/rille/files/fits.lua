-- FITS images and tables.
local check = require "rille.check"
local core = require "rille.core"
local items = require "rille.files.items"
local options = require "rille.options"

local fits =
  { load_schema = { hdu = "integer" }, save_schema = { header = "table", columns = "table" } }

local commentary = { COMMENT = true, HISTORY = true }

---@param cards table[]
---@return rille.Header
local function header_of(cards)
  local header = {}
  for _, card in ipairs(cards) do
    local key, value = card[1], card[2]
    if commentary[key] then
      header[key] = header[key] or {}
      table.insert(header[key], (value:gsub("[^ -~]", "?")))
    elseif header[key] == nil then
      header[key] = type(value) == "string" and value:gsub("[^ -~]", "?") or value
    end
  end
  return options.second_result(header)
end

--- In the order of their keys, with the commentary last.
---@param header rille.Header
---@return table[]
local function cards_of(header)
  local cards, remarks = {}, {}
  for _, key in ipairs(check.sorted_keys(header)) do
    local value = header[key]
    if commentary[tostring(key):upper()] then
      for _, line in ipairs(type(value) == "table" and value or { value }) do
        remarks[#remarks + 1] = { key, line }
      end
    else
      cards[#cards + 1] = { key, value }
    end
  end
  return table.move(remarks, 1, #remarks, #cards + 1, cards)
end

---@param path string
---@param opts table
---@return any, rille.Header
function fits.load(path, opts)
  local hdu = opts.hdu and check.integer(opts.hdu, "hdu", 1)
  local found, cards = core.read_fits(path, opts.device, hdu)
  return check.is_array(found) and found or items.by_name(path, found, opts.device),
    header_of(cards)
end

---@param path string
---@param content any
---@param opts table
function fits.save(path, content, opts)
  local cards = cards_of(opts.header or {})
  if not items.is_named(content) then return core.write_fits(path, items.array(content), cards) end
  core.write_fits_table(path, items.list(content, opts.columns), cards)
end

return fits
