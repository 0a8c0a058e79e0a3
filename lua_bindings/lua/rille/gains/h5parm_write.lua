-- Writing a solution as an H5parm.
local check = require "rille.check"
local core = require "rille.core"
local grid = require "rille.gains.grid"
local options = require "rille.options"
local runs = require "rille.runs"
local sampling = require "rille.gains.sampling"
local sets = require "rille.gains.h5parm_sets"

local op = core.operations

--- Version 1 had no such number, and no null after the longest name of an axis.
local format = 2

--- Whether each point has its own cell's centre as the nearest, and by a clear margin.
---@param axis rille.gains.Axis
---@param centres number[]
---@return boolean
local function keeps_cells(axis, centres)
  for k, point in ipairs(axis.points) do
    local nearest, _, share = grid.neighbours(centres, point)
    if nearest ~= axis.cell_of[k] or share > 0.4999 then return false end
  end
  return true
end

--- Readers take the nearest solution, so an axis is written such that this finds the right one: by
--- its cells' centres, or with a short last cell centred as if it were whole, or else point by
--- point.
---@param axis rille.gains.Axis
---@return number[], number[] the values to write, and for each a point of its cell
local function coordinates(axis)
  local centres, members = axis.centres, {}
  for k, cell in ipairs(axis.cell_of) do
    members[cell] = members[cell] or k
  end
  local last = members[#members]
  local mirrored = table.move(centres, 1, #centres, 1, {})
  if last > 1 then
    mirrored[#centres] = axis.points[last - 1] + axis.points[last] - centres[#centres - 1]
  end
  for cell, k in ipairs(members) do
    members[cell] = axis.points[k]
  end
  if keeps_cells(axis, centres) then return centres, members end
  if keeps_cells(axis, mirrored) then return mirrored, members end
  local points = core.totable(runs.distinct(core.from_table(axis.points, "float64", "cpu")))
  return points, points
end

--- The axis whose cells end wherever a slot of any direction does.
---@param own rille.gains.Grid
---@return rille.gains.Axis
local function finest_times(own)
  local axes = {}
  for direction, slots in ipairs(own.slots) do
    axes[slots] = axes[slots] or grid.time_axis(own, direction)
  end
  return grid.axis(own.steps, function(step)
    local sum = 0
    for _, axis in pairs(axes) do
      sum = sum + axis.cell_of[step]
    end
    return sum
  end)
end

--- [time, freq, ant, dir, pol], from values with the axes of the gains.
---@param solution rille.gains.Solution
---@param values rille.Array
---@param times number[]
---@param blocks integer[]
---@return rille.Array
local function spread(solution, values, times, blocks)
  local parts = {}
  values = core.to(values, "cpu"):take(core.from_table(blocks, "int64", "cpu"), { axis = 2 })
  for direction in ipairs(solution.directions) do
    local places = grid.locate(grid.time_axis(solution.grid, direction), times, false).near
    parts[direction] = sampling
      .of_direction(solution, values, direction)
      :take(core.from_table(places, "int64", "cpu"), { axis = 1 })
      :expand_dims { axis = 4 }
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
  opts = options.read(opts, { set = "string", overwrite = "boolean" })
  if opts.set and not opts.set:find "^[%w_.-]*%w[%w_.-]*$" then
    check.fail_type("the set's name", "made of letters, digits and _ . -", opts.set)
  end
  local file = { datasets = {}, attributes = {} }
  local time, times = coordinates(finest_times(solution.grid))
  local band = grid.frequency_axis(solution.grid)
  local freq, frequencies = coordinates(band)
  local axes = {
    time = time,
    freq = freq,
    ant = add_catalogue(file, "antenna", solution.antennas),
    dir = add_catalogue(file, "source", solution.directions),
    pol = solution.polarisations,
  }
  add_attribute(file, "", "h5parm_version", "1.0")
  table.insert(file.attributes, { "\nrille_format", core.from_table(format, "int64", "cpu") })
  local rest, blocks =
    add_delays(file, solution, axes, times), grid.locate(band, frequencies, false).near
  if adds_nothing(rest, rest[{ {}, { 1, 1 } }], solution) then
    axes.freq, blocks = { solution.frequency:mean() }, { 1 }
  end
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
