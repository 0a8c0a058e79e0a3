-- From samples by name to the datasets of a database.
local check = require "rille.check"
local core = require "rille.core"
local database = require "rille.spectral.database"
local options = require "rille.options"

local op = core.operations
local build = {}

local most_datasets = 65536

--- Adds the components of a tensor, which are its leading axes, under names such as t_01.
---@generic T
---@param into table<string, T>
---@param name string
---@param shape integer[] of the components
---@param component fun(place: integer): T counted from 1
function build.add_components(into, name, shape, component)
  local count, joint = 1, ""
  for _, length in ipairs(shape) do
    count, joint = count * length, length > 10 and "_" or joint
  end
  if count == 0 or count > most_datasets then
    check.fail("'%s' has %d components, and may have 1 to %d", name, count, most_datasets)
  end
  for place = 1, count do
    local digits, rest = {}, place - 1
    for axis = #shape, 1, -1 do
      digits[axis], rest = rest % shape[axis], rest // shape[axis]
    end
    local full = #shape == 0 and name or name .. "_" .. table.concat(digits, joint)
    if into[full] then check.fail("there are two datasets called '%s'", full) end
    into[full] = component(place)
  end
end

---@param samples table<string, rille.Array>
---@param shape integer[]
---@return table<string, rille.Array>
function build.split_samples(samples, shape)
  local planes, grid = {}, check.shape_text(shape)
  local size = core.from_table(shape, "int64", "cpu"):prod()
  for _, name in ipairs(check.sorted_keys(samples)) do
    local array, own = samples[name], samples[name].shape
    local leading = #own - #shape
    if leading < 0 or table.concat(own, "x", leading + 1) ~= grid then
      check.fail("'%s' has shape %s, but the grid is %s", name, check.shape_text(own), grid)
    end
    if array.dtype:find "complex" then check.fail("'%s' is complex; samples must be real", name) end
    if not op.isfinite(array):all() then check.fail("'%s' has values that are not finite", name) end
    local stacked = core.reshape(array, { -1, size })
    build.add_components(
      planes,
      name,
      { table.unpack(own, 1, leading) },
      function(place) return core.reshape(stacked[place], shape) end
    )
  end
  return planes
end

--- The grid is the shape that has fewest axes, or as many of its last axes as there are bounds.
---@param samples table<string, rille.Array>
---@param opts table
---@return integer[]
local function grid_of(samples, opts)
  local shape
  for _, name in ipairs(check.sorted_keys(samples)) do
    local array = samples[name]
    if array.ndim == 0 or array.size == 0 then check.fail("'%s' has no axis of samples", name) end
    if not shape or array.ndim < #shape then shape = array.shape end
  end
  for _, bounds in ipairs { opts.starts or 0, opts.ends or 0 } do
    if type(bounds) ~= "number" and #bounds > 0 and #bounds < #shape then
      shape = { table.unpack(shape, #shape - #bounds + 1) }
      break
    end
  end
  return shape
end

---@param given table<string, rille.ArrayLike>
---@param opts? table
---@return rille.spectral.Database
function build.build(given, opts)
  opts = options.read(opts, database.schemas.SpectralBuildOptions)
  if core.kind(given) ~= "table" or next(given) == nil or given[1] ~= nil then
    check.fail_type("the first argument", "a table of samples by name, as {height = a}", given)
  end
  local samples = {}
  for _, name in ipairs(check.sorted_keys(given)) do
    check.string(name, "a dataset's name")
    opts.device = opts.device or check.is_array(given[name]) and given[name].context or nil
    samples[name] = check.array(given[name], ("'%s'"):format(name), opts.device)
  end
  local planes = build.split_samples(samples, grid_of(samples, opts))
  return database.from_samples(planes, database.order_names(planes), {}, opts)
end

return build
