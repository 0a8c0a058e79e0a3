-- Saving a sweep's results as CSV or HDF5.
local check = require "rille.check"
local columns = require "rille.sweep.columns"
local core = require "rille.core"
local described = require "rille.described"
local file_names = require "rille.files.names"
local files = require "rille.files"
local hdf5 = require "rille.files.hdf5"
local options = require "rille.options"

local by_ending = { csv = "csv", tsv = "csv", txt = "csv", dat = "csv", h5 = "hdf5", hdf5 = "hdf5" }

--- Times and devices are left out, so that equal results give equal files.
---@param view rille.sweep.View
---@return string[]
local function usual_names(view)
  local names = { table.unpack(view:names(), 1, #view.parameters + #view.results + 1) }
  names[#names + 1] = next(view:values(view.fields.error)) and view.fields.error or nil
  return names
end

--- A list of mixed values as text; nil if it holds an array.
---@param list any[]
---@return string[]?
local function as_text(list)
  local texts = {}
  for k, value in ipairs(list) do
    if check.is_array(value) then return nil end
    texts[k] = (math.type(value) == "float" and "%.17g" or "%s"):format(value)
  end
  return texts
end

---@param path string
---@param names string[]
---@param content table<string, any>
---@param overwrite? boolean
local function save_csv(path, names, content, overwrite)
  local flat, order = {}, {}
  local function add(name, column)
    if flat[name] then check.fail("there are two columns called '%s'", name) end
    order[#order + 1], flat[name] = name, column
  end
  for _, name in ipairs(names) do
    local column = content[name]
    local is_array = check.is_array(column)
    if is_array and column.ndim > 1 or not is_array and not as_text(column) then
      warn(("'%s' holds arrays, and is left out of %s; .h5 takes it"):format(name, path))
    elseif is_array and column.dtype:find "complex" then
      add(name .. "_re", column:real())
      add(name .. "_im", column:imag())
    else
      add(name, is_array and column or as_text(column))
    end
  end
  files.save(path, flat, { columns = order, overwrite = overwrite })
end

--- Arrays of several shapes become a group, with a dataset for each row that has one.
---@param view rille.sweep.View
---@param path string
---@param content table<string, any>
---@param overwrite? boolean
local function save_hdf5(view, path, content, overwrite)
  local datasets = {}
  for name, column in pairs(content) do
    local own = check.is_array(column) and column or as_text(column)
    if not own then
      own = {}
      for k, value in ipairs(column) do
        own[tostring(k)] = value or nil
      end
    end
    datasets[name:gsub("[%%/]", { ["%"] = "%25", ["/"] = "%2F" }):gsub("^%.$", "%%2E")] = own
  end
  local attributes =
    { parameters = view.parameters, depends = view.source.depends, version = core.version }
  hdf5.save(path, datasets, { attributes = attributes, overwrite = overwrite, kind = "results" })
end

---@param view rille.sweep.View
---@param path string
---@param opts? table
return function(view, path, opts)
  opts = options.read(opts, described.ResultsSaveOptions)
  local names, content = opts.columns or usual_names(view), {}
  if type(path) ~= "string" then check.fail_type("the first argument", "a file's name", path) end
  local format = by_ending[file_names.ending(path)]
  if not format then check.fail("%s: the name must end in .csv or .h5", path) end
  for _, name in ipairs(names) do
    content[name] = columns.of(view:values(name), view.count)
  end
  if format == "csv" then return save_csv(path, names, content, opts.overwrite) end
  save_hdf5(view, path, content, opts.overwrite)
end
