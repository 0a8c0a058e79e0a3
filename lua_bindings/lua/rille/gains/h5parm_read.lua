-- Reading an H5parm. Its tables are known by TITLE and their axes by AXES, whatever their names.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local grid = require "rille.gains.grid"
local hdf5 = require "rille.files.hdf5"
local layout = require "rille.gains.layout"
local options = require "rille.options"
local runs = require "rille.runs"
local sampling = require "rille.gains.sampling"
local solution = require "rille.gains.solution"

local op = core.operations

local axis_names = { "time", "freq", "ant", "dir", "pol" }
local kinds = {
  amplitude = "amplitude",
  scalaramplitude = "amplitude",
  phase = "phase",
  scalarphase = "phase",
  tec = "tec",
  clock = "clock",
  rotation = "rotation",
}
local latest_format = 2
local hand_ranks =
  { XX = 1, XY = 2, YX = 3, YY = 4, RR = 1, RL = 2, LR = 3, LL = 4, X = 1, Y = 4, R = 1, L = 4 }

---@class rille.gains.Table
---@field name string
---@field kind string
---@field values rille.Array [time, freq, ant, dir, pol], NaN where the weight is 0
---@field axes table<string, any[]>

--- The set that is asked for, or else the only one.
---@param objects string[]
---@param asked? string
---@return string
local function choose_set(objects, asked)
  local is_set = {}
  for _, path in ipairs(objects) do
    is_set[path:match "^/([^/]+)/[^/]+/val$" or ""] = true
  end
  is_set[""] = nil
  local names = check.sorted_keys(is_set)
  if #names == 0 then check.fail "it is no H5parm: it has no set with a table of solutions" end
  if #names > 1 and not asked then
    check.fail("it has the sets %s; choose one with the option 'set'", table.concat(names, ", "))
  end
  return options.choice(asked or names[1], "set", names)
end

--- The titles of the set's tables in small letters, by name.
---@param datasets table
---@param attributes table
---@return table<string, string>
local function titles_of(datasets, attributes)
  local titles = {}
  for path in pairs(datasets) do
    local folder, name = path:match "^([^/]+/([^/]+))/val$"
    local title = folder and (attributes["/" .. folder] or {}).TITLE
    if folder then titles[name] = type(title) == "string" and title:lower() or "no TITLE" end
  end
  return titles
end

--- By default all but those of type "error", in which DP3 says how well it fitted TEC.
---@param titles table<string, string>
---@param asked? string|string[]
---@return string[]
local function choose_tables(titles, asked)
  local names, listing, usual, seen = check.sorted_keys(titles), {}, {}, {}
  for k, name in ipairs(names) do
    listing[k] = ("%s (%s)"):format(name, titles[name])
    usual[#usual + 1] = titles[name] ~= "error" and name or nil
  end
  local chosen = type(asked) == "string" and { asked } or asked or usual ---@cast chosen string[]
  if #chosen == 0 then check.fail(asked and "tables names no table" or "it holds only errors") end
  for _, name in ipairs(chosen) do
    local kind = kinds[titles[options.choice(name, "table", names)]]
    if not kind or seen[kind] and not asked then
      check.fail(
        "%s; choose with the option 'tables' from %s",
        kind and "several tables are of one type"
          or name .. " is none of amplitude, phase, tec, clock and rotation, which can be read",
        table.concat(listing, ", ")
      )
    end
    seen[kind] = true
  end
  return chosen
end

--- Puts times and frequencies in rising order, and polarisations in that of the gains.
---@param self rille.gains.Table
---@param position integer
local function order_axis(self, position)
  local name = axis_names[position]
  local coordinates, keys = self.axes[name], {}
  if not coordinates or name == "ant" or name == "dir" or #coordinates == 1 and name == "pol" then
    return
  end
  for k, value in ipairs(coordinates) do
    keys[k] = name == "pol" and hand_ranks[tostring(value):upper()] or value
    if name == "pol" and keys[k] == value then
      check.fail("%s has the unknown polarisation %s", self.name, core.describe(value))
    end
    check.finite(keys[k], ("each %s of the table %s"):format(name, self.name))
  end
  if
    name == "pol"
    and #keys == 2
    and math.abs(keys[1] - keys[2]) ~= hand_ranks.YY - hand_ranks.XX
  then
    check.fail("%s has two polarisations that are not the parallel hands", self.name)
  end
  local values = core.from_table(keys, "float64", "cpu")
  -- Where spectral windows share a frequency, only the order tells them apart.
  if name == "freq" and #runs.distinct(values) < #keys then return end
  local order = core.argsort(values, 1) + 1
  self.values, self.axes[name] = self.values:take(order, { axis = position }), {}
  for k, from in ipairs(core.totable(order)) do
    self.axes[name][k] = coordinates[from]
  end
end

---@param datasets table
---@param attributes table
---@param folder string
---@return rille.gains.Table
local function read_table(datasets, attributes, folder)
  local values, weight = datasets[folder .. "/val"], datasets[folder .. "/weight"]
  local listed, stored, axes = (attributes["/" .. folder .. "/val"] or {}).AXES, {}, {}
  if not check.is_array(values) or type(listed) ~= "string" then
    check.fail("%s/val must be numbers with the attribute AXES", folder)
  end
  for name in listed:lower():gmatch "[^,%s]+" do
    local axis = datasets[folder .. "/" .. options.choice(name, "axis", axis_names)]
    stored[#stored + 1], stored[name] = name, #stored + 1
    axes[name] = check.is_array(axis) and core.totable(core.reshape(axis, -1)) or axis
    if type(axes[name]) ~= "table" or #axes[name] ~= values.shape[#stored] or #axes[name] == 0 then
      check.fail(
        "%s/%s does not fit the shape of val, %s",
        folder,
        name,
        table.concat(values.shape, "x")
      )
    end
  end
  if
    #stored ~= values.ndim
    or weight and not (check.is_array(weight) and grid.same(weight.shape, values.shape))
  then
    check.fail("in %s, AXES, val and weight do not have the same axes", folder)
  end
  local order, shape = {}, {}
  for k, name in ipairs(axis_names) do
    order[#order + 1], shape[k] = stored[name], axes[name] and #axes[name] or 1
  end
  values = core.copy(weight and op.where(op.gt(weight, 0), values, 0 / 0) or values, "float64")
  local self =
    { name = folder, axes = axes, values = core.reshape(core.transpose(values, order), shape) }
  for position in ipairs(axis_names) do
    order_axis(self, position)
  end
  return self
end

--- The tables must agree on each axis, but one that is constant along it fits any.
---@param tables rille.gains.Table[]
---@param name string
---@return any[]?
local function shared_axis(tables, name)
  local longest, owner
  for _, part in ipairs(tables) do
    local axis = part.axes[name]
    local must_agree = longest
      and axis
      and (name == "ant" or name == "dir" or #axis > 1 and #longest > 1)
    if must_agree and not grid.same(axis, longest) then
      check.fail(
        "%s and %s differ along %s; read them one at a time with the option 'tables'",
        owner,
        part.name,
        name
      )
    end
    if axis and #axis > #(longest or {}) then
      longest, owner = axis, part.name
    end
  end
  return longest
end

--- The rows of the antenna or source table, by name.
---@param datasets table
---@param folder string
---@param column string
---@return table<string, number[]>
local function catalogue(datasets, folder, column)
  local names, places, by_name = datasets[folder .. "/name"], datasets[folder .. "/" .. column], {}
  for k, place in
    ipairs(
      type(names) == "table"
          and check.is_array(places)
          and places.ndim == 2
          and core.totable(places)
        or {}
    )
  do
    if names[k] then by_name[names[k]] = place end
  end
  return by_name
end

---@param datasets table
---@param set string
---@param axes table<string, any[]>
---@return rille.Antenna[], rille.Direction[]
local function labels(datasets, set, axes)
  local antennas, directions = {}, {}
  local positions, sources =
    catalogue(datasets, set .. "/antenna", "position"), catalogue(datasets, set .. "/source", "dir")
  for k, name in ipairs(axes.ant) do
    antennas[k] = { name = tostring(name), position = positions[name] }
  end
  for k, name in ipairs(axes.dir or { "[pointing]" }) do
    local place, text = sources[name] or {}, tostring(name)
    local patches = sampling.is_cut(text) and {} or sampling.patches_in(text)
    directions[k] = { name = text, patches = patches[1] and patches, ra = place[1], dec = place[2] }
  end
  return antennas, directions
end

--- G R for diagonal gains G and R = [[cos a, -sin a], [sin a, cos a]], as DP3 solves for them.
---@param gains rille.Array
---@param angle rille.Array
---@return rille.Array
local function rotate(gains, angle)
  local first, last = gains[{ {}, {}, {}, {}, { 1, 1 } }], gains[{ {}, {}, {}, {}, { -1, -1 } }]
  local cos, sin = op.cos(angle), op.sin(angle)
  return core.concatenate({ first * cos, -first * sin, last * sin, last * cos }, 5)
end

--- The product of the tables' factors, and the sum of each kind of delay.
---@param tables rille.gains.Table[]
---@param axes table<string, any[]>
---@return table
local function combine(tables, axes)
  local shape = { #axes.time, #axes.freq, #axes.ant, #(axes.dir or { 1 }), #axes.pol }
  local gains, delays = core.full(shape, "complex128", "cpu", 1), {}
  local has_amplitudes, angle = false, nil
  for _, part in ipairs(tables) do
    if part.kind == "amplitude" then
      gains, has_amplitudes = gains * part.values, has_amplitudes or part.values.shape[5] == 4
    elseif part.kind == "phase" then
      gains = gains * sampling.turn(part.values)
    elseif part.kind == "rotation" then
      angle = part.values + (angle or 0)
    elseif part.values.shape[2] > 1 or part.values.shape[5] > 2 then
      check.fail("%s has several frequencies, or cross-hands, which a delay cannot", part.name)
    else
      delays[part.kind] = part.values + (delays[part.kind] or 0)
    end
  end
  if shape[5] == 4 and not has_amplitudes then
    check.fail "full Jones gains need a table of amplitudes"
  end
  if angle then
    local is_scalar = (delays.tec or angle).shape[5] == 1 and (delays.clock or angle).shape[5] == 1
    if
      shape[5] == 4
      or angle.shape[5] > 1
      or not is_scalar
      or tostring(axes.pol[1]):find "^[RL]"
    then
      check.fail "a rotation goes only with diagonal gains of linear feeds; choose with 'tables'"
    end
    gains, axes.pol = rotate(gains, angle), { "XX", "XY", "YX", "YY" }
  end
  local frequency = core.reshape(core.from_table(axes.freq, "float64", "cpu"), { 1, -1, 1, 1, 1 })
  local fields =
    { gains = next(delays) and gains * sampling.delay_factor(delays, frequency) or gains }
  for kind, delay in pairs(delays) do
    local whole = core.broadcast(delay, { shape[1], 1, shape[3], shape[4], delay.shape[5] })
    fields[kind] = core.copy(whole[{ {}, 1, {}, {}, delay.shape[5] == 1 and 1 or {} }])
  end
  return fields
end

--- The seconds by which a set's times are ahead of UTC. Only Rille notes that, from version 2.
---@param notes table the set's attributes
---@return number?
local function time_offset_of(notes)
  local offset = notes.rille_format and (notes.rille_time_offset or 0)
  return type(offset) == "number" and math.abs(offset) < math.huge and offset or nil
end

--- The edges that Rille has noted, if they still hold all of an axis. Another program may have
--- changed that since.
---@param noted any
---@param axis number[]
---@return number[]?
local function noted_edges(noted, axis)
  if not check.is_array(noted) or noted.ndim ~= 1 or #noted < 2 or #noted % 2 == 1 then return end
  if noted.dtype ~= "float64" or not op.ge(noted:diff(), 0):all() then return end
  local edges = core.totable(noted)
  -- A short last interval or block may be centred as if it were whole, and so outside.
  local is_held = edges[1] - 1 <= axis[1] and axis[math.max(#axis - 1, 1)] <= edges[#edges] + 1
  return is_held and edges or nil
end

--- Gains without an axis of times, or of frequencies, hold for all. So do delays, for frequencies.
---@param axes table<string, any[]>
---@param has_frequencies boolean
---@param notes table the set's attributes
---@param fields table of the solution
---@return rille.gains.Grid
local function grid_of(axes, has_frequencies, notes, fields)
  local times, unbounded = {}, { -math.huge, math.huge }
  for k, time in ipairs(axes.time) do
    times[k] = time - (fields.time_offset or 0)
  end
  local own = layout.for_file(times, axes.freq, #fields.directions, {
    scans = noted_edges(notes.rille_scans, times) or grid.same(times, { 0 }) and unbounded or nil,
    windows = not has_frequencies and unbounded or noted_edges(notes.rille_windows, axes.freq),
    combined_scans = noted_edges(notes.rille_combined_scans, times),
    combined_windows = noted_edges(notes.rille_combined_windows, axes.freq),
  })
  own.is_interleaved = notes.rille_interleaved ~= nil
  own.follows_delay = #axes.freq == 1 and (fields.tec or fields.clock) ~= nil
  return own
end

---@param datasets table
---@param attributes table
---@param set string
---@param opts table
---@return rille.gains.Solution
local function interpret(datasets, attributes, set, opts)
  local titles, tables, axes = titles_of(datasets, attributes), {}, {}
  local notes = attributes["/" .. set] or {}
  local format = notes.rille_format
  if type(format) == "number" and format > latest_format then
    check.fail("a later Rille wrote it, in version %g of the format", format)
  end
  for k, name in ipairs(choose_tables(titles, opts.tables)) do
    tables[k] = read_table(datasets, attributes, set .. "/" .. name)
    tables[k].kind = kinds[titles[name]]
  end
  for _, name in ipairs(axis_names) do
    axes[name] = shared_axis(tables, name)
  end
  local has_frequencies = axes.freq ~= nil
  axes = options.merge({ time = { 0 }, freq = { 1e8 }, pol = { "I" } }, axes)
  if not axes.ant then check.fail "the tables have no axis of antennas" end
  if #axes.pol == 3 or #axes.pol > 4 then check.fail "gains have 1, 2 or 4 polarisations" end
  local fields = combine(tables, axes)
  for name, array in pairs(fields) do
    fields[name] = core.to(array, opts.device)
  end
  fields.antennas, fields.directions = labels(datasets, set, axes)
  fields.polarisations, fields.time_offset = axes.pol, time_offset_of(notes)
  fields.grid = grid_of(axes, has_frequencies, notes, fields)
  return solution.new(fields)
end

---@param path string
---@param opts? table
---@return rille.gains.Solution
return function(path, opts)
  opts = options.read(opts, described.GainsReadOptions)
  local set = check.about(path, choose_set, hdf5.list(path), opts.set)
  local datasets, attributes =
    hdf5.load(path, { device = "cpu", members = { set }, needs_all = true })
  return check.about(path, interpret, datasets, attributes, set, opts)
end
