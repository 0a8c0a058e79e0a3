-- Reading HPP's three layouts, with the attributes that Rille adds to them.
local build = require "rille.spectral.build"
local check = require "rille.check"
local core = require "rille.core"
local database = require "rille.spectral.database"
local hdf5 = require "rille.files.hdf5"
local options = require "rille.options"

local op = core.operations
local known_format = 1

--- Removes a dataset from the file's table.
---@param file table<string, any>
---@param name string
---@return rille.Array
local function take(file, name)
  local array = file[name]
  if array == nil then check.fail("the dataset '%s' is missing", name) end
  if not check.is_array(array) then check.fail("'%s' holds text, not numbers", name) end
  if not op.isfinite(array):all() then check.fail("'%s' has values that are not finite", name) end
  file[name] = nil
  return array
end

---@param array rille.Array
---@return string
local function shape_text(array)
  return array.ndim == 0 and "()" or table.concat(array.shape, "x")
end

---@param file table<string, any>
---@return {shape: integer[], starts: number[], ends: number[]}
local function read_grid(file)
  local lengths, grid = take(file, "grid_dims"), {}
  if lengths.ndim ~= 1 or #lengths == 0 or #lengths > 8 or not lengths.dtype:find "int" then
    check.fail(
      "'grid_dims' must list 1 to 8 integers; it is %s %s",
      shape_text(lengths),
      lengths.dtype
    )
  end
  for _, name in ipairs { "starts", "ends" } do
    local bounds = take(file, "grid_" .. name)
    if shape_text(bounds) ~= shape_text(lengths) or bounds.dtype:find "complex" then
      check.fail(
        "'grid_%s' must list %d numbers; it has shape %s",
        name,
        #lengths,
        shape_text(bounds)
      )
    end
    grid[name] = bounds:totable()
  end
  grid.shape = lengths:totable()
  for axis, length in ipairs(grid.shape) do
    if length < 1 then check.fail("'grid_dims' gives axis %d %d samples", axis, length) end
    if grid.ends[axis] <= grid.starts[axis] then
      local bounds = ("%g is not above %g"):format(grid.ends[axis], grid.starts[axis])
      check.fail("'grid_ends' must be above 'grid_starts', but on axis %d %s", axis, bounds)
    end
  end
  return grid
end

--- Gives [components..., row, axis].
---@param file table<string, any>
---@param name string
---@param shape integer[]
---@return rille.Array
local function read_numbers(file, name, shape)
  local numbers = take(file, name)
  if numbers.ndim < 2 or numbers.size == 0 or numbers.shape[numbers.ndim] ~= #shape then
    check.fail("'%s' has shape %s, but needs rows of %d axes", name, shape_text(numbers), #shape)
  end
  if not numbers.dtype:find "int" then check.fail("'%s' must hold integers", name) end
  local flat = core.reshape(numbers, { -1, #shape })
  for axis, length in ipairs(shape) do
    local own, most = flat[{ {}, axis }], axis == #shape and length // 2 or length - 1
    local wrong = own:min() < 0 and own:min() or own:max()
    if wrong < 0 or wrong > most then
      check.fail("'%s' has the wave number %d on axis %d, not 0 to %d", name, wrong, axis, most)
    end
  end
  return core.copy(numbers, "int32")
end

--- Each component of a dataset, as a list of its own.
---@param lists table<string, rille.spectral.List>
---@param file table<string, any>
---@param name string
---@param numbers rille.Array
---@param numbers_name string
local function add_lists(lists, file, name, numbers, numbers_name)
  local values, shape = take(file, name .. "_vals"), numbers.shape
  local axes = table.remove(shape)
  local count = shape[#shape]
  local is_shared = numbers.ndim == 2 and values.shape[values.ndim] == count
  if not is_shared and shape_text(values) ~= table.concat(shape, "x") then
    local own, other = shape_text(values), shape_text(numbers)
    check.fail("'%s_vals' has shape %s, but '%s' has %s", name, own, numbers_name, other)
  end
  local stacked = core.reshape(core.copy(values, "complex128"), { -1, count, 1 })
  local components = { table.unpack(values.shape, 1, values.ndim - 1) }
  build.add_components(lists, name, components, function(place)
    local own = is_shared and numbers or core.reshape(numbers, { -1, count, axes })[place]
    return { numbers = own, coefficients = stacked[place] }
  end)
end

---@param file table<string, any>
---@param grid table
---@return rille.spectral.Content
local function read_rows(file, grid)
  local shared = file.unified_coords and read_numbers(file, "unified_coords", grid.shape)
  if shared and shared.ndim ~= 2 then
    check.fail("'unified_coords' has shape %s, not [row, axis]", shape_text(shared))
  end
  local by_name, lists, columns, lost = {}, {}, {}, {}
  for _, key in ipairs(check.sorted_keys(file)) do
    local name = key:match "^(.*)_vals$" or not shared and key:match "^(.*)_coords$"
    if name and file[key] then
      local numbers_name = shared and "unified_coords" or name .. "_coords"
      add_lists(
        by_name,
        file,
        name,
        shared or read_numbers(file, numbers_name, grid.shape),
        numbers_name
      )
    end
  end
  local names = database.order_names(by_name)
  if #names == 0 then check.fail "the datasets 'NAME_vals' are missing" end
  for k, name in ipairs(names) do
    lists[k], columns[k], lost[k] = by_name[name], by_name[name].coefficients, 0
  end
  if shared then
    lists = { { numbers = shared, coefficients = core.concatenate(columns, 2) } }
  end
  return options.merge(grid, { names = names, lists = lists, lost = lost })
end

---@param file table<string, any>
---@return boolean
local function has_rows(file)
  for name in pairs(file) do
    if name:find "_coords$" or name:find "_vals$" then return true end
  end
  return false
end

--- The datasets that were saved, in their order, and what truncation had cost each; unless the
--- datasets have changed since. A crystal's file has further components, which follow from them.
---@param present table<string, any>
---@param attributes table
---@return string[], table<string, number>
local function saved_datasets(present, attributes)
  local all, names, listed, lost =
    database.order_names(present), attributes.rille_names, attributes.rille_lost, {}
  if type(names) ~= "table" or #names ~= #all and not database.is_crystal(names) then
    return all, {}
  end
  local has_losses = check.is_array(listed)
    and listed.dtype == "float64"
    and shape_text(listed) == tostring(#names)
  for k, name in ipairs(names) do
    if not present[name] then return all, {} end
    lost[name] = has_losses and math.max(0, listed[k]) or 0
  end
  return names, lost
end

---@param file table<string, any>
---@param grid table
---@param attributes table
---@param opts table
---@return rille.spectral.Database
local function from_samples(file, grid, attributes, opts)
  local planes = build.split_samples(file, grid.shape)
  local names, lost = saved_datasets(planes, attributes)
  if opts.names then database.check_names(opts.names, database.order_names(planes)) end
  return database.from_samples(planes, opts.names or names, lost, options.merge(opts, grid))
end

---@param file table<string, any>
---@param grid table
---@param attributes table
---@param opts table
---@return rille.spectral.Database
local function from_rows(file, grid, attributes, opts)
  local content = read_rows(file, grid)
  local found = database.by_name(content)
  local names, lost = saved_datasets(found, attributes)
  for name, power in pairs(lost) do
    content.lost[found[name].place] = power
  end
  return database.new(database.select(content, opts.names or names), opts)
end

---@param file any
---@param attributes table
---@param opts table
---@return rille.spectral.Database
local function interpret(file, attributes, opts)
  local format = attributes.rille_format or known_format
  if format ~= known_format then
    check.fail(
      "its format is %s, and this Rille knows %d; use a later one",
      core.describe(format),
      known_format
    )
  end
  file = type(file) == "table" and file or {}
  local grid, is_raw = read_grid(file), not has_rows(file)
  if opts.layout and not is_raw then check.fail "option 'layout' is for files of samples" end
  for name, value in pairs(file) do
    if not check.is_array(value) and is_raw then file[name] = nil end
  end
  if is_raw and not next(file) then check.fail "it has a grid, but no datasets" end
  local material = attributes.rille_lattice
    and {
      lattice = options.choice(attributes.rille_lattice, "lattice", { "fcc", "bcc" }),
      m = check.positive(attributes.rille_m, "its attribute 'rille_m'"),
      gdot0 = check.positive(attributes.rille_gdot0, "its attribute 'rille_gdot0'"),
    }
  local db = (is_raw and from_samples or from_rows)(file, grid, attributes, opts)
  db.material = material
  return db
end

---@param path string
---@param opts? table
---@return rille.spectral.Database
return function(path, opts)
  opts = options.read(opts, database.schemas.SpectralReadOptions)
  local file, attributes = hdf5.load(path, { device = "cpu", needs_all = true })
  return check.about(path, interpret, file, attributes, opts)
end
