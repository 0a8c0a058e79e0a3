-- FITS images and tables.
local check = require "rille.check"
local core = require "rille.core"
local find_loss = require "rille.files.fits_loss"
local fits_columns = require "rille.files.fits_columns"
local items = require "rille.files.items"
local options = require "rille.options"
local saving = require "rille.files.saving"

local fits = {
  load_schema = { hdu = "integer", columns = "table" },
  save_schema = { header = "table", columns = "table" },
  guards_old_file = true,
}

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
    if commentary[key] then
      for _, line in ipairs(type(value) == "table" and value or { value }) do
        remarks[#remarks + 1] = { key, line }
      end
    else
      cards[#cards + 1] = { key, value }
    end
  end
  return table.move(remarks, 1, #remarks, #cards + 1, cards)
end

--- Leaves out the columns that share a name, since nothing tells which of them it means.
---@param columns table[]
local function omit_namesakes(columns)
  local first = {}
  for _, column in ipairs(columns) do
    local other = first[column[1]]
    first[column[1]] = other or column
    if other and column.omission ~= "" then
      column.omission, other.omission = "the name is there twice", ""
    end
  end
end

---@param path string
---@param opts table
---@return any, rille.Header
function fits.load(path, opts)
  local hdu, chosen =
    opts.hdu and check.integer(opts.hdu, "hdu", 1), items.chosen(opts.columns, "columns")
  local found, cards = core.read_fits(path, opts.device, hdu, chosen)
  if check.is_array(found) then
    if chosen then check.fail("%s: an image has no columns; choose a table with 'hdu'", path) end
    return found, header_of(cards)
  end
  omit_namesakes(found)
  return items.by_name(path, items.readable(path, found, chosen), opts.device), header_of(cards)
end

--- With its keys as FITS has them.
---@param given table
---@return rille.Header
local function in_capitals(given)
  local header = {}
  for _, key in ipairs(check.sorted_keys(given)) do
    header[check.string(key, "a header's key"):upper():gsub("^HIERARCH ", ""):match "^(.-) *$"] =
      given[key]
  end
  return header
end

---@param header rille.Header
---@param image rille.Array
---@return rille.Header
local function for_image(header, image)
  local own = header.TFIELDS and fits_columns.renumber(header, {}) or options.merge(header)
  local was_wide = header.BITPIX
    and (header.BITPIX == 64 or math.abs(tonumber(header.BZERO) or 0) > 2 ^ 52)
  own.BLANK = fits_columns.null(image, header.BLANK, was_wide, header.BZERO)
  return own
end

---@param path string
---@param content any
---@param opts table
function fits.save(path, content, opts)
  local header, is_table = in_capitals(opts.header or {}), items.is_named(content)
  local columns = is_table and items.list(content, opts.columns) or {}
  local function write()
    if is_table then
      local own = fits_columns.renumber(header, columns)
      own.BLANK = nil
      return core.write_fits_table(path, columns, cards_of(own))
    end
    local image = items.array(content)
    core.write_fits(path, image, cards_of(for_image(header, image)))
  end
  local function look(origin) return find_loss(path, origin, header, columns) end
  saving.replace(path, "fits", opts.overwrite, write, look)
end

return fits
