-- What a file's name says of its format.
local check = require "rille.check"
local core = require "rille.core"

local names = {}

--- The endings of each format. Rille writes only some, but gives no other bytes to any.
local endings = {
  csv = "csv tsv",
  fits = "fits fit fts",
  hdf5 = "h5 hdf5 hdf he5 h5parm",
  mtx = "mtx mm",
  npy = "npy",
  npz = "npz",
  pdf = "pdf",
  png = "png",
  svg = "svg",
  uvfits = "uvfits uvf",
  vpsc = "tex",
  skymodel = "skymodel",
  other = "ang ctf ms db sqlite json xml vot ecsv yaml html mat nc pkl parquet xls xlsx "
    .. "jpg jpeg gif tif tiff bmp webp eps ps fz bz2 xz zst z zip tar tgz 7z lua py",
}
local format_of = {}
for format, list in pairs(endings) do
  for ending in list:gmatch "%S+" do
    format_of[ending] = format
  end
end

local is_text = { csv = true, mtx = true, vpsc = true, skymodel = true, svg = true }
--- Those whose readers, Rille's and others', unpack gzip.
local may_be_gzipped =
  { csv = true, fits = true, mtx = true, uvfits = true, vpsc = true, skymodel = true }

--- In small letters. For "a.csv.gz" it is "csv", and the second result is true.
---@param path string
---@return string?, boolean
function names.ending(path)
  local stem, count = path:lower():gsub("%.gz$", "")
  return stem:match "%.(%w+)$", count > 0
end

--- The format that the name stands for, if any.
---@param path string
---@return string?
function names.format(path) return format_of[names.ending(path)] end

---@param format string
---@return boolean
function names.may_be_gzipped(format) return may_be_gzipped[format] or false end

---@param path string
---@param format string
local function check_ending(path, format)
  local ending, is_gzipped = names.ending(path)
  local named, own = format_of[ending], endings[format]:match "%S+"
  if is_gzipped and not may_be_gzipped[format] then
    check.fail("%s: a .%s file cannot be gzipped; leave out the .gz", path, own)
  end
  local is_kind_of_fits = format == "uvfits" and named == "fits"
  local fits_name = named == nil or named == format or is_kind_of_fits
  if not fits_name or ending == "txt" and not is_text[format] then
    check.fail("%s: .%s is the ending of another format; end the name in .%s", path, ending, own)
  end
end

--- The name of the file that a save would write: where symbolic links lead. The system's own, such
--- as those behind /dev/stdout, are not followed.
---@param path string
---@return string
local function target_of(path)
  for _ = 1, 40 do
    local target = core.read_link(path)
    if not target or path:find "^/proc/" or path:find "^/dev/fd/" then break end
    path = target:find "^/" and target or (path:match "^.*/" or "") .. target
  end
  return path
end

--- Fails if the name, or that of the file that it links to, promises other bytes than those of this
--- format.
---@param path any
---@param format string
function names.check(path, format)
  if type(path) ~= "string" then check.fail_type("the first argument", "a file's name", path) end
  check_ending(path, format)
  local target = target_of(path)
  if target == path then return end
  check.about(("%s is a link"):format(path), check_ending, target, format)
  local ending, is_gzipped = names.ending(target)
  if (is_gzipped or format_of[ending]) and is_gzipped ~= select(2, names.ending(path)) then
    local message = "%s is a link to %s, and only one of them ends in .gz; save under that name"
    check.fail(message, path, target)
  end
end

return names
