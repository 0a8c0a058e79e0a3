-- From samples to rows: transforming them, and choosing the strongest.
local check = require "rille.check"
local core = require "rille.core"
local database = require "rille.spectral.database"
local fft = require "rille.fft"
local options = require "rille.options"
local rows = require "rille.spectral.rows"

local op = core.operations
local build = {}

build.schema =
  options.merge(rows.schema, database.schema, { layout = { "unified", "per_dataset" } })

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

--- The places of the strongest rows first. Dividing by each variance keeps units from deciding.
---@param spectra rille.Array[] flat
---@param weights rille.Array of each row
---@return rille.Array
local function rank(spectra, weights)
  local score = core.full(#weights, "float64", weights.context, 0)
  for _, spectrum in ipairs(spectra) do
    local squares = rows.squares(spectrum)
    local variance = (weights * squares)[{ { 2 } }]:sum()
    if variance > 1e-28 * squares[1] then score = score - squares / variance end
  end
  score[1] = -math.huge
  return score:argsort()
end

--- Only the rows that the limits might keep leave the device.
---@param spectra rille.Array[] flat
---@param shape integer[]
---@param limits table
---@param lost number[] by earlier truncation
---@return rille.spectral.List
local function choose(spectra, shape, limits, lost)
  local half = { table.unpack(shape) }
  half[#half] = shape[#shape] // 2 + 1
  local places = core.sequence(#spectra[1], "int64", spectra[1].context, 0, 1)
  local weights = rows.weights(places % half[#half], shape[#shape])
  local order, count = rank(spectra, weights), limits.tolerance and 1 or #places
  for set, spectrum in ipairs(limits.tolerance and spectra or {}) do
    local powers = (weights * rows.squares(spectrum))[order]
    count = math.max(count, rows.needed(powers, lost[set], limits.tolerance))
  end
  count = math.min(count, limits.rows or count, limits.terms or count)
  local kept, dropped = order[{ { 1, count } }], order[{ { count + 1 } }]
  local list = {
    numbers = core.to(rows.numbers_at(kept, half), "cpu"),
    coefficients = core.full({ count, #spectra }, "complex128", "cpu", 0),
    lost = {},
  }
  for set, spectrum in ipairs(spectra) do
    list.coefficients[{ {}, set }] = core.to(spectrum[kept], "cpu")
    list.lost[set] = lost[set] + (weights * rows.squares(spectrum))[dropped]:sum()
  end
  return rows.truncate(list, shape, { terms = limits.terms })
end

---@param planes table<string, rille.Array> each of the grid's shape
---@param names string[] those to take
---@param grid {shape: integer[], starts: number[], ends: number[]}
---@param opts table
---@param lost table<string, number> by earlier truncation
---@return rille.spectral.Content
function build.transform(planes, names, grid, opts, lost)
  local lists, spectra, losses = {}, {}, {}
  for k, name in ipairs(names) do
    local plane = core.copy(core.to(planes[name], opts.device), "float64")
    table.insert(spectra, core.reshape(fft.rfftn(plane, { norm = "forward" }), -1))
    table.insert(losses, lost[name] or 0)
    if opts.layout == "per_dataset" or k == #names then
      lists[#lists + 1], spectra, losses = choose(spectra, grid.shape, opts, losses), {}, {}
    end
  end
  return options.merge(grid, { names = names, lists = lists })
end

---@param given any
---@param name string
---@param axes integer
---@return number[]
local function bounds_of(given, name, axes)
  local bounds = check.reals(given, name, "cpu")
  if bounds.ndim > 1 or bounds.ndim == 1 and #bounds ~= axes then
    check.fail("%s has %d values, but the grid has %d axes", name, bounds.size, axes)
  end
  return core.broadcast(bounds, { axes }):totable()
end

--- The grid is the shape that has fewest axes, or as many of its last axes as there are bounds.
---@param samples table<string, rille.Array>
---@param opts table
---@return table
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
  return {
    shape = shape,
    starts = bounds_of(opts.starts or 0, "starts", #shape),
    ends = bounds_of(opts.ends or (2 * math.pi), "ends", #shape),
  }
end

local bounds_kinds = "number|table|array"

---@param given table<string, rille.ArrayLike>
---@param opts? table
---@return rille.spectral.Database
function build.build(given, opts)
  opts =
    options.read(opts, options.merge(build.schema, { starts = bounds_kinds, ends = bounds_kinds }))
  if core.kind(given) ~= "table" or next(given) == nil or given[1] ~= nil then
    check.fail_type("the first argument", "a table of samples by name, as {height = a}", given)
  end
  local samples = {}
  for _, name in ipairs(check.sorted_keys(given)) do
    check.string(name, "a dataset's name")
    opts.device = opts.device or check.is_array(given[name]) and given[name].context or nil
    samples[name] = check.array(given[name], ("'%s'"):format(name), opts.device)
  end
  local grid = grid_of(samples, opts)
  local planes = build.split_samples(samples, grid.shape)
  return database.new(build.transform(planes, database.order_names(planes), grid, opts, {}), opts)
end

return build
