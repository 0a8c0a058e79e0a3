-- Loading and saving arrays. The file's name chooses the format.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"

local files = {}

---@alias rille.Header table<string, any> COMMENT and HISTORY are lists of lines

local endings = { npy = "npy", fits = "fits", fit = "fits", fts = "fits" }
local format_names = { "fits", "npy" }
local commentary = { COMMENT = true, HISTORY = true }

---@param path any
---@param named? string
---@param may_be_packed boolean
---@return string
local function format_of(path, named, may_be_packed)
  if type(path) ~= "string" then check.fail_type("the first argument", "a file's name", path) end
  local plain = may_be_packed and path:lower():gsub("%.[gf]z$", "") or path:lower()
  return named
    or endings[plain:match "%.(%w+)$"]
    or check.fail(
      "%s: the name must end in .fits or .npy, unless the option 'format' is given",
      path
    )
end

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

--- The array in a .npy file, or a FITS image and its header.
---@param path string
---@param opts? {hdu?: integer, device?: rille.Device, format?: "fits"|"npy"}
---@return rille.Array, rille.Header?
function files.load(path, opts)
  opts = options.read(opts, { hdu = "integer", device = options.device, format = format_names })
  if format_of(path, opts.format, true) == "npy" then
    if opts.hdu then check.fail "option 'hdu' is for FITS files" end
    return core.read_npy(path, opts.device)
  end
  local image, cards =
    core.read_fits(path, opts.device, opts.hdu and check.integer(opts.hdu, "hdu", 1))
  return image, header_of(cards)
end

--- Writes an array. If that fails, a file of the same name stays as it was.
---@param path string
---@param a rille.ArrayLike
---@param opts? {header?: rille.Header, format?: "fits"|"npy"}
function files.save(path, a, opts)
  opts = options.read(opts, { header = "table", format = format_names })
  local format = format_of(path, opts.format, false)
  if core.kind(a) == "image" then
    check.fail "save an image with image:save(path), or pass image.data"
  end
  a = check.array(a, "what is saved", "cpu")
  if format == "fits" then return core.write_fits(path, a, cards_of(opts.header or {})) end
  if opts.header then check.fail "a .npy file has no header; save as .fits" end
  core.write_npy(path, a)
end

return files
