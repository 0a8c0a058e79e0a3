-- Writing a solution as an H5parm.
local bands = require "rille.gains.bands"
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local grid = require "rille.gains.grid"
local layout = require "rille.gains.layout"
local options = require "rille.options"
local sampling = require "rille.gains.sampling"
local sets = require "rille.gains.h5parm_sets"
local units = require "rille.units"

local op = core.operations

--- Version 1 had no such number, and no null after the longest name of an axis.
local format = 2
local most_edges = 4000

--- [time, freq, ant, dir, pol], from values with the axes of the gains.
---@param solution rille.gains.Solution
---@param values rille.Array
---@param times number[]
---@param blocks integer[]
---@return rille.Array
local function spread(solution, values, times, blocks)
  local parts = {}
  values = core.to(values, "cpu"):take(blocks, { axis = 2 })
  for direction in ipairs(solution.directions) do
    local places = grid.locate(grid.time_axis(solution.grid, direction), times).near
    local own = sampling.of_direction(solution, values, direction)
    parts[direction] = own:take(places, { axis = 1 }):expand_dims { axis = 4 }
  end
  return core.concatenate(parts, 4)
end

---@class rille.gains.Contents what goes into one solution set, by paths from that set
---@field datasets table[]
---@field attributes table[]

---@param file rille.gains.Contents
---@param owner string
---@param name string
---@param text string
local function add_attribute(file, owner, name, text)
  table.insert(file.attributes, { owner .. "\n" .. name, text, width = 1 })
end

--- An attribute of the set.
---@param file rille.gains.Contents
---@param name string
---@param value number|number[]
---@param dtype string
local function add_number(file, name, value, dtype)
  table.insert(file.attributes, { "\n" .. name, core.from_table(value, dtype, "cpu") })
end

--- Notes the edges of the scans and of the windows, where the axes do not show them.
--- HDF5 limits the size of an attribute, so too many are noted as one.
---@param file rille.gains.Contents
---@param own rille.gains.Grid
---@param axes table<string, any[]>
local function add_edges(file, own, axes)
  local guessed, scans, windows =
    layout.for_file(axes.time, axes.freq, 1, {}), own.scans, own.windows
  local function note(name, edges)
    add_number(file, name, #edges <= most_edges and edges or { edges[1], edges[#edges] }, "float64")
  end
  if #scans > 2 or #guessed.scans > 2 or scans[2] - scans[1] > 3600 then
    note("rille_scans", scans)
  end
  if #windows > 2 or #guessed.windows > 2 or #axes.freq == 1 or windows[2] == math.huge then
    note("rille_windows", windows)
  end
  if own.combined_scans then note("rille_combined_scans", own.combined_scans) end
  if own.combined_windows then note("rille_combined_windows", own.combined_windows) end
end

--- The axis of times, and for each a time of its slot. An H5parm names no time scale, and DP3
--- compares its times with a set's as they are stored. So they are written on that set's clock, and
--- its offset from UTC is noted, as NaN if it is not known.
---@param file rille.gains.Contents
---@param solution rille.gains.Solution
---@return number[], number[]
local function add_times(file, solution)
  local coordinates, members = grid.coordinates(grid.finest_time_axis(solution.grid))
  local offset, stored = solution.time_offset, {}
  for k, time in ipairs(coordinates) do
    stored[k] = time + (offset or 0)
  end
  if offset ~= 0 then add_number(file, "rille_time_offset", offset or (0 / 0), "float64") end
  return stored, members
end

--- The axis of frequencies, and the block of each.
---@param file rille.gains.Contents
---@param own rille.gains.Grid
---@return number[], integer[]
local function add_band(file, own)
  local axis = grid.frequency_axis(own)
  local shared = bands.shared_frequency(axis)
  if shared then
    check.fail(
      "two spectral windows have a channel at %s, but an H5parm holds one gain for each frequency; "
        .. "solve each window alone and save each with a `set` of its own, "
        .. 'or give combine = "windows"',
      units.frequency_text(shared)
    )
  end
  if own.is_interleaved or bands.overlap(own) then
    add_number(file, "rille_interleaved", 1, "int64")
  end
  local coordinates, members = bands.coordinates(own, axis)
  return coordinates, grid.locate(axis, members).near
end

--- An axis for which there are no coordinates is left out.
---@param file rille.gains.Contents
---@param kind string
---@param values rille.Array [time, freq, ant, dir, pol]
---@param axes table<string, any[]>
---@param order string the axes as they are to be stored
---@param usable? rille.Array of the same shape; by default all that is finite
local function add_table(file, kind, values, axes, order, usable)
  local folder, position = "/" .. kind .. "000", { time = 1, freq = 2, ant = 3, dir = 4, pol = 5 }
  local positions, names, shape = {}, {}, {}
  for name in order:gmatch "%a+" do
    local axis = axes[name]
    positions[#positions + 1] = position[name]
    if name ~= "pol" or #axis == values.shape[5] and axis[1] ~= "I" then
      names[#names + 1], shape[#shape + 1] = name, #axis
      local stored = type(axis[1]) == "string" and axis or core.from_table(axis, "float64", "cpu")
      table.insert(file.datasets, { folder .. "/" .. name, stored, width = 1 })
    end
  end
  local weight = core.copy(usable or op.isfinite(values), "float32")
  for _, item in ipairs { { "val", values }, { "weight", weight } } do
    local stored = core.reshape(core.transpose(item[2], positions), shape)
    table.insert(file.datasets, { folder .. "/" .. item[1], stored })
    add_attribute(file, folder .. "/" .. item[1], "AXES", table.concat(names, ","))
  end
  add_attribute(file, folder, "TITLE", kind)
end

--- Adds a table of names and places, and gives the names.
---@param file rille.gains.Contents
---@param title "antenna"|"source"
---@param list table[]
---@return string[]
local function add_catalogue(file, title, list)
  local names, places, taken, is_antenna = {}, {}, {}, title == "antenna"
  for k, entry in ipairs(list) do
    if taken[entry.name] then check.fail("H5parm goes by names, and two are '%s'", entry.name) end
    names[k], taken[entry.name] = entry.name, true
    places[k] = is_antenna and (entry.position or { 0, 0, 0 }) or { entry.ra or 0, entry.dec or 0 }
  end
  local folder = "/" .. title
  table.insert(
    file.datasets,
    { folder .. "/name", names, width = is_antenna and 16 or 128, is_column = true }
  )
  table.insert(file.datasets, {
    folder .. (is_antenna and "/position" or "/dir"),
    core.from_table(places, "float32", "cpu"),
    is_column = true,
  })
  return names
end

--- Adds the delays' tables, and gives what is left of the gains without them.
---@param file rille.gains.Contents
---@param solution rille.gains.Solution
---@param axes table<string, any[]>
---@param times number[]
---@return rille.Array
local function add_delays(file, solution, axes, times)
  local delays = {}
  local middle = options.merge(axes, { freq = { solution.frequency:mean() } })
  for _, kind in ipairs(check.sorted_keys(sampling.delays)) do
    delays[kind] = solution[kind] and sampling.like_gains(solution[kind])
    if delays[kind] then
      add_table(
        file,
        kind,
        spread(solution, delays[kind], times, { 1 }),
        middle,
        "time ant dir freq pol"
      )
    end
  end
  if not next(delays) then return solution.gains end
  return solution.gains
    / sampling.delay_factor(delays, core.reshape(solution.frequency, { 1, -1, 1, 1, 1 }))
end

--- Whether all finite values are as expected, to rounding, and no gap would be lost with them.
---@param values rille.Array
---@param expected any
---@param solution rille.gains.Solution
---@return boolean
local function adds_nothing(values, expected, solution)
  local delay = solution.tec or solution.clock
  local is_gap = delay and op.isnan(sampling.like_gains(delay))
  return delay ~= nil and (op.le(op.abs(values - expected), 1e-9) | is_gap):all()
end

--- Which gains get a weight. DP3 would not flag the samples of a singular Jones matrix, but correct
--- them to zero; it takes the determinant in float32.
---@param gains rille.Array
---@return rille.Array
local function usable_gains(gains)
  if gains.shape[5] < 4 then return op.isfinite(gains) end
  local function entry(k) return gains[{ {}, {}, {}, {}, { k, k } }] end
  local is_singular = op.lt(op.abs(entry(1) * entry(4) - entry(2) * entry(3)), 2 ^ -126)
  return op.where(is_singular, false, op.isfinite(gains))
end

---@param solution rille.gains.Solution
---@param path string
---@param opts? table
---@return string
return function(solution, path, opts)
  opts = options.read(opts, described.GainSaveOptions)
  if opts.set and not opts.set:find "^[%w_.-]*%w[%w_.-]*$" then
    check.fail_type("the set's name", "made of letters, digits and _ . -", opts.set)
  end
  local file = { datasets = {}, attributes = {} }
  local time, times = add_times(file, solution)
  local axes = {
    time = time,
    ant = add_catalogue(file, "antenna", solution.antennas),
    dir = add_catalogue(file, "source", solution.directions),
    pol = solution.polarisations,
  }
  add_attribute(file, "", "h5parm_version", "1.0")
  add_number(file, "rille_format", format, "int64")
  local rest, blocks = add_delays(file, solution, axes, times), { 1 }
  if adds_nothing(rest, rest[{ {}, { 1, 1 } }], solution) then
    axes.freq = { solution.frequency:mean() }
  else
    axes.freq, blocks = add_band(file, solution.grid)
  end
  add_edges(file, solution.grid, axes)
  for _, part in ipairs { { "amplitude", op.abs(rest), 1 }, { "phase", op.angle(rest), 0 } } do
    if not adds_nothing(part[2], part[3], solution) then
      add_table(
        file,
        part[1],
        spread(solution, part[2], times, blocks),
        axes,
        "time freq ant dir pol",
        spread(solution, usable_gains(rest), times, blocks)
      )
    end
  end
  return sets.save(path, file, opts)
end
