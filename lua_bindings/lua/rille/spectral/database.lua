-- A spectral database: lists of rows on the CPU, and the engine's series on a device.
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local options = require "rille.options"
local public = require "rille.public"
local record = require "rille.record"
local sharing = require "rille.sharing"
local units = require "rille.units"

local database = {}

--- Rows that some datasets share, on the CPU.
---@class rille.spectral.List
---@field numbers rille.Array [row, axis], the wave numbers from 0
---@field coefficients rille.Array [row, dataset]

---@class rille.spectral.Content
---@field names string[]
---@field shape integer[]
---@field starts number[]
---@field ends number[]
---@field lists rille.spectral.List[] the datasets of all, in turn, are those of `names`
---@field lost? number[] each dataset's mean square that the rows lack, as far as is known
---@field material? {lattice: string, m: number, gdot0: number}

---@class rille.spectral.Database: rille.spectral.Content
---@field rows integer
---@field errors table<string, number>
---@field dtype string
---@field device string
---@field context rille.Context
---@field memory? integer
---@field series userdata
---@field in_crystal_order? rille.spectral.Database
local Database = {}
local class

local schemas, engine_schemas = contract.schemas "spectral"
database.schemas = schemas

--- HPP's nine datasets of a crystal, in its order.
database.crystal_names = {
  "sigma_prime_00",
  "sigma_prime_11",
  "sigma_prime_12",
  "sigma_prime_02",
  "sigma_prime_01",
  "W_p_01",
  "W_p_12",
  "W_p_02",
  "gammadot_abs_sum",
}

--- Sorted, unless they are a crystal's.
---@param by_name table<string, any>
---@return string[]
function database.order_names(by_name)
  local names = check.sorted_keys(by_name)
  for _, name in ipairs(database.crystal_names) do
    if #names ~= #database.crystal_names or not by_name[name] then return names end
  end
  return { table.unpack(database.crystal_names) }
end

---@param names string[]
---@return boolean
function database.is_crystal(names)
  return table.concat(names, " ") == table.concat(database.crystal_names, " ")
end

---@param series userdata
---@param content {names: string[], shape: integer[], material?: table}
---@param opts table
---@return rille.spectral.Database
function database.wrap(series, content, opts)
  local facts, lists = core.series_facts(series)
  local self = setmetatable(facts, class)
  for _, field in ipairs { "names", "shape", "material" } do
    self[field] = content[field] and options.merge(content[field])
  end
  for _, field in ipairs { "starts", "ends", "lost" } do
    self[field] = facts[field]:totable()
  end
  local errors = facts.errors:totable()
  self.lists, self.errors, self.memory = lists, {}, opts.memory
  for k, name in ipairs(self.names) do
    self.errors[name] = errors[k] ~= 0 and errors[k] or 0
  end
  self.context = check.context(opts.device)
  self.device = self.context.name
  self.series = sharing.note_recipe(series, {
    maker = "series",
    grid = { shape = self.shape, starts = self.starts, ends = self.ends },
    lists = lists,
    opts = { dtype = self.dtype, memory = self.memory },
    context = self.context,
  })
  return self
end

---@param content rille.spectral.Content
---@param opts table checked; any limits among them truncate the rows
---@return rille.spectral.Database
function database.new(content, opts)
  local given = contract.for_engine(opts, engine_schemas.SeriesOptions)
  local series = core.series(content, content.lists, content.lost, given, opts.device)
  return database.wrap(series, content, opts)
end

---@param planes table<string, rille.Array> each of the grid's shape
---@param names string[] those to take
---@param lost table<string, number> by earlier truncation
---@param opts table checked
---@return rille.spectral.Database
function database.from_samples(planes, names, lost, opts)
  local given = contract.for_engine(opts, engine_schemas.SpectralReadOptions)
  local samples, losses = {}, {}
  for _, name in ipairs { "starts", "ends" } do
    given[name] = opts[name] and check.reals(opts[name], name, "cpu")
  end
  for k, name in ipairs(names) do
    samples[k], losses[k] = planes[name], lost[name] or 0
  end
  local series = core.build_series(samples, losses, given, opts.device)
  return database.wrap(series, { names = names, shape = samples[1].shape }, opts)
end

--- Each dataset by name, as its list, its column there, and its place among all.
---@param content rille.spectral.Content
---@return table<string, {list: rille.spectral.List, column: integer, place: integer}>
function database.by_name(content)
  local found, place = {}, 0
  for _, list in ipairs(content.lists) do
    for column = 1, list.coefficients.shape[2] do
      place = place + 1
      found[content.names[place]] = { list = list, column = column, place = place }
    end
  end
  return found
end

---@param names any
---@param known string[]
function database.check_names(names, known)
  local seen = {}
  if #names == 0 then check.fail_type("option 'names'", "a list of datasets' names", names) end
  for _, name in ipairs(check.list(names, "option 'names'")) do
    if seen[name] then check.fail("dataset '%s' is named twice", name) end
    seen[options.choice(name, "dataset", known)] = true
  end
end

---@param content rille.spectral.Content
---@param names any
---@return rille.spectral.Content
function database.select(content, names)
  local found, lists, lost = database.by_name(content), {}, {}
  database.check_names(names, content.names)
  for k, name in ipairs(names) do
    local own = found[name]
    lost[k] = content.lost[own.place]
    if not lists[1] or lists[#lists].list ~= own.list then
      table.insert(lists, { list = own.list })
    end
    table.insert(lists[#lists], own.column)
  end
  for k, columns in ipairs(lists) do
    local list, places = columns.list, core.from_table({ table.unpack(columns) }, "int64", "cpu")
    lists[k] = { numbers = list.numbers, coefficients = list.coefficients[{ {}, places }] }
  end
  return options.merge(content, { names = names, lists = lists, lost = lost })
end

---@param self rille.spectral.Database
---@return table
local function settings_of(self)
  return { dtype = self.dtype, device = self.context, memory = self.memory }
end

---@param opts table
---@return rille.spectral.Database
function Database:truncate(opts)
  opts = options.read(opts, schemas.TruncationOptions)
  if not next(opts) then check.fail "give 'rows', 'terms' or 'tolerance'" end
  return database.new(self, options.merge(settings_of(self), opts))
end

---@param opts? table
---@return rille.spectral.Database
function Database:with(opts)
  opts = options.read(opts, schemas.DatabaseWithOptions)
  local content = opts.names and database.select(self, opts.names) or self
  return database.new(content, options.merge(settings_of(self), opts))
end

local info_class = record.class("lookup_info", {}, function(self)
  local spline = self.order > 0
    and (", spline of order %d, error %.1e"):format(self.order, self.error)
  return ("by the %s%s%s; %.1f MiB of tables are kept"):format(
    self.method,
    self.reused and " of an earlier call" or "",
    spline or "",
    self.bytes / 2 ^ 20
  )
end)

---@param self rille.spectral.Database
---@param given any
---@param opts table
---@param on_grid boolean whether the points are indices
---@return rille.Array, table
local function look_up(self, given, opts, on_grid)
  local points = check.array(given, "the points", self.context)
  local shape, axes = points.shape, #self.shape
  if #shape == 2 or #shape > 0 and shape[#shape] ~= axes and axes > 1 then
    local values, info = core.look_up(self.series, points, opts, on_grid)
    return values, record.finish(info, nil, info_class)
  end
  -- On one axis, a list is of points, and a number is one.
  if axes == 1 and #shape < 2 then shape[#shape + 1] = 1 end
  if shape[#shape] ~= axes then check.fail("each point needs %d values, one an axis", axes) end
  local values, info =
    core.look_up(self.series, core.reshape(points, { points.size // axes, axes }), opts, on_grid)
  shape[#shape] = #self.names
  return core.reshape(values, shape), record.finish(info, nil, info_class)
end

---@param indices rille.ArrayLike
---@param opts? table
---@return rille.Array, table
function Database:lookup(indices, opts)
  return look_up(self, indices, options.read(opts, schemas.DatabaseLookupOptions), true)
end

---@param x rille.ArrayLike
---@param opts? table
---@return rille.Array, table
function Database:evaluate(x, opts)
  return look_up(self, x, options.read(opts, schemas.DatabaseEvaluateOptions), false)
end

function Database:forget()
  core.forget_tables(self.series)
  self.in_crystal_order = nil
end

function Database:free()
  core.release(self.series)
  self.in_crystal_order = nil
end

---@param path string
---@param opts? table
function Database:save(path, opts) require "rille.spectral.write"(self, path, opts) end

---@param self rille.spectral.Database
---@return string
local function summary(self)
  local worst, names = 0, table.concat(self.names, ", ", 1, math.min(#self.names, 9))
  for _, own in pairs(self.errors) do
    worst = math.max(worst, own)
  end
  return ("spectral database of %s%s on a grid of %s, %s on %s\n  %s%s%s"):format(
    #self.lists > 1 and "up to " or "",
    units.count_text(self.rows, "row") .. (#self.lists > 1 and " a dataset" or ""),
    check.shape_text(self.shape),
    self.dtype,
    self.device,
    require("rille.terminal").harmless(names),
    #self.names > 9 and (" and %d more"):format(#self.names - 9) or "",
    worst > 0 and ("\n  truncation leaves a relative error of up to %.2g"):format(worst) or ""
  )
end

class = public.class("database", Database, summary)
class.__send = sharing.all_but "in_crystal_order"

return database
