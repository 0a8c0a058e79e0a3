-- Loading and saving. The file's name chooses the format.
local check = require "rille.check"
local core = require "rille.core"
local names = require "rille.files.names"
local numpy = require "rille.files.numpy"
local options = require "rille.options"
local saving = require "rille.files.saving"

local files = {}

local formats = {
  csv = require "rille.files.csv",
  fits = require "rille.files.fits",
  hdf5 = require "rille.files.hdf5",
  mtx = require "rille.sparse.market",
  npy = numpy.npy,
  npz = numpy.npz,
}
local format_names = check.sorted_keys(formats)

local own_ways = {
  results = "a sweep's results with results:save(path)",
  image = "an image with image:save(path), or pass image.data",
  visibilities = "visibilities with vis:save(path), or pass vis.data",
  gain_solution = "a solution with solution:save(path), or pass solution.gains",
}

--- The format that a name stands for. A FITS file of compressed tiles may end in .fz.
---@param path string
---@return string?
local function format_of(path)
  local ending, is_gzipped = names.ending(path)
  if ending == "txt" or ending == "dat" or ending == "ecsv" then return "csv" end
  local format = ending == "fz" and "fits" or names.format(path)
  return format and (not is_gzipped or names.may_be_gzipped(format)) and format or nil
end

--- The format's name, and the options as checked for it.
---@param path any
---@param given any
---@param action "load"|"save"
---@return string, table
local function choose(path, given, action)
  if type(path) ~= "string" then check.fail_type("the first argument", "a file's name", path) end
  local named = type(given) == "table" and not options.is_second_result(given) and given.format
  local name = named and options.choice(named, "format", format_names) or format_of(path) or ""
  if not formats[name] then
    check.fail(
      "%s: the name must end in .fits, .npy, .npz, .h5, .csv or .mtx, or give 'format'",
      path
    )
  end
  local common = action == "load" and { device = options.device } or { overwrite = "boolean" }
  local schema = formats[name][action .. "_schema"] or {}
  return name, options.read(given, options.merge(common, { format = format_names }, schema))
end

---@param path string
---@param opts? table device, format, and those of the format
---@return any, table?
function files.load(path, opts)
  local name, checked = choose(path, opts, "load")
  return formats[name].load(path, checked)
end

---@param path string
---@param content rille.ArrayLike|table<string, any>
---@param opts? table format, overwrite, and those of the format
function files.save(path, content, opts)
  local name, checked = choose(path, opts, "save")
  local format, own_way = formats[name], own_ways[core.kind(content)]
  if own_way then check.fail("save %s", own_way) end
  if core.kind(content) == "sparse_matrix" and name ~= "mtx" then
    if name ~= "npz" then check.fail "a sparse matrix is saved as .mtx, .mm or .npz" end
    return require("rille.sparse.scipy").save(path, content --[[@as any]], checked)
  end
  if format.guards_old_file then return format.save(path, content, checked) end
  saving.replace(path, name, checked.overwrite, function() format.save(path, content, checked) end)
end

return files
