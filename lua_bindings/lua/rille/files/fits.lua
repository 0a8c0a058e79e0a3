-- FITS images and tables.
local check = require "rille.check"
local core = require "rille.core"
local find_loss = require "rille.files.fits_loss"
local fits_cards = require "rille.files.fits_cards"
local fits_columns = require "rille.files.fits_columns"
local items = require "rille.files.items"
local nulls = require "rille.files.nulls"
local options = require "rille.options"
local saving = require "rille.files.saving"

local fits = {
  load_schema = { hdu = "integer", columns = "table", checksum = "boolean", raw_nulls = "boolean" },
  save_schema = { header = "table", columns = "table" },
  guards_old_file = true,
}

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

--- The null to state for an image, as in fits_columns.null.
---@param header rille.Header
---@param image rille.Array
---@return integer?
local function blank_of(header, image)
  local was_wide = header.BITPIX
    and (header.BITPIX == 64 or math.abs(tonumber(header.BZERO) or 0) > 2 ^ 52)
  return fits_columns.null(image, header.BLANK, was_wide, header.BZERO)
end

---@param path string
---@param content any an image, or columns by name
---@param header rille.Header
local function note_nulls(path, content, header)
  if check.is_array(content) then
    local null = blank_of(header, content)
    return null and nulls.note(path, "the image", content, null)
  end
  for number = 1, math.tointeger(header.TFIELDS) or 0 do
    local name = fits_columns.name(header, number)
    local null = fits_columns.null_of(header, number, content[name])
    if null then nulls.note(path, ("the column %s"):format(name), content[name], null) end
  end
end

---@param path string
---@param opts table
---@return any, rille.Header
function fits.load(path, opts)
  local hdu, chosen =
    opts.hdu and check.integer(opts.hdu, "hdu", 1), items.chosen(opts.columns, "columns")
  local content, cards = core.read_fits(path, opts.device, hdu, chosen, opts.checksum == false)
  if not check.is_array(content) then
    omit_namesakes(content)
    content = items.by_name(path, items.readable(path, content, chosen), opts.device)
  elseif chosen then
    check.fail("%s: an image has no columns; choose a table with 'hdu'", path)
  end
  local header = fits_cards.header(cards)
  if not opts.raw_nulls then note_nulls(path, content, header) end
  return content, header
end

--- The table's columns, and the items to write. In those, a column of variable length is followed
--- by its lengths.
---@param content table
---@param order? string[]
---@return table[], table[]
local function columns_of(content, order)
  local all, is_lengths, columns, written = items.list(content, order, true), {}, {}, {}
  for _, item in ipairs(all) do
    local name = item[1] .. ".lengths"
    is_lengths[name] = content[name] ~= nil and check.is_array(item[2])
  end
  for _, item in ipairs(all) do
    local name = item[1] .. ".lengths"
    if not is_lengths[item[1]] then
      columns[#columns + 1], written[#written + 1] = item, item
      written[#written + 1] = is_lengths[name] and items.item(name, content[name]) or nil
    end
  end
  return columns, written
end

---@param path string
---@param content any
---@param opts table
function fits.save(path, content, opts)
  local header, source = fits_cards.in_capitals(opts.header or {}), fits_cards.source(opts.header)
  local columns, written = {}, nil ---@type table[], any
  if items.is_named(content) then
    columns, written = columns_of(content, opts.columns)
  end
  local function write_table()
    local own, moved = fits_columns.renumber(header, columns)
    own.BLANK = nil
    for k, column in ipairs(columns) do
      own["TNULL" .. k] = own["TNULL" .. k] or nulls.find(content[column[1]])
    end
    core.write_fits_table(path, written, fits_cards.list(own, source, moved))
  end
  local function write_image()
    local image = items.array(content, nil, true)
    local own = header.TFIELDS and fits_columns.renumber(header, {}) or options.merge(header)
    own.BLANK = blank_of(header, image) or nulls.find(content)
    core.write_fits(path, image, fits_cards.list(own, source, {}))
  end
  local function look(origin) return find_loss(path, origin, header, source, columns) end
  local write = written and write_table or write_image
  local kind = fits_cards.is_generated[opts.header] and "sky" or nil
  saving.replace(path, "fits", opts.overwrite, write, look, { kind = kind })
end

return fits
