-- Loading and saving. The file's name chooses the format.
local check = require "rille.check"
local core = require "rille.core"
local numpy = require "rille.files.numpy"
local options = require "rille.options"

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
local other_endings = {
  fit = "fits",
  fts = "fits",
  h5 = "hdf5",
  hdf = "hdf5",
  mm = "mtx",
  tsv = "csv",
  txt = "csv",
  dat = "csv",
}

local may_be_packed = { load = { csv = true, fits = true, mtx = true }, save = { mtx = true } }

local own_ways = {
  results = "a sweep's results with results:save(path)",
  image = "an image with image:save(path), or pass image.data",
  visibilities = "visibilities with vis:save(path), or pass vis.data",
  gain_solution = "a solution with solution:save(path), or pass solution.gains",
}

--- The format, and the options as checked for it.
---@param path any
---@param given any
---@param action "load"|"save"
---@return table, table
local function choose(path, given, action)
  if type(path) ~= "string" then check.fail_type("the first argument", "a file's name", path) end
  local ending, packed = path:lower():match "%.(%w+)$", path:lower():match "%.(%w+)%.[gf]z$"
  packed = other_endings[packed] or packed
  if may_be_packed[action][packed] then ending = packed end
  local named = type(given) == "table" and not options.is_second_result(given) and given.format
  if named then ending = options.choice(named, "format", format_names) end
  local format = formats[other_endings[ending] or ending]
  if not format then
    check.fail(
      "%s: the name must end in .fits, .npy, .npz, .h5, .csv or .mtx, or give 'format'",
      path
    )
  end
  local schema = { format = format_names, device = action == "load" and options.device or nil }
  return format, options.read(given, options.merge(schema, format[action .. "_schema"] or {}))
end

---@param path string
---@param opts? table device, format, and those of the format
---@return any, table?
function files.load(path, opts)
  local format, checked = choose(path, opts, "load")
  return format.load(path, checked)
end

---@param path string
---@param content rille.ArrayLike|table<string, any>
---@param opts? table format, and those of the format
function files.save(path, content, opts)
  local format, checked = choose(path, opts, "save")
  local own_way = own_ways[core.kind(content)]
  if own_way then check.fail("save %s", own_way) end
  if core.kind(content) == "sparse_matrix" and format ~= formats.mtx then
    check.fail "a sparse matrix is saved as .mtx or .mm"
  end
  format.save(path, content, checked)
end

return files
