-- Figures of gains, and of a solve's progress.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local figure = require "rille.plot.figure"
local grid = require "rille.gains.grid"
local input = require "rille.plot.input"
local options = require "rille.options"
local places = require "rille.radio.places"
local sampling = require "rille.gains.sampling"
local units = require "rille.units"

local op, draw = core.operations, figure.methods
local pictures = {}

local most_labels, most_maps, most_curves = 8, 100, 200

local quantities = {
  amplitude = { label = "Amplitude", of = op.abs },
  phase = {
    label = "Phase (deg)",
    of = function(gains) return op.degrees(op.angle(gains)) end,
    range = { -180, 180 },
  },
  tec = { label = "TEC (TECU)", of = op.real },
}

---@param times number[]
---@return rille.Array, string
local function time_scale(times)
  local span = times[#times] - times[1]
  local unit = span > 7200 and { "h", 3600 } or span > 600 and { "min", 60 } or { "s", 1 }
  return (core.from_table(times, "float64", "cpu") - times[1]) / unit[2],
    ("Time (%s)"):format(unit[1]) .. (times[1] ~= 0 and " from " .. units
      .time_text(times[1])
      :sub(1, 19) or "")
end

---@param frequencies number[]
---@return rille.Array, string
local function frequency_scale(frequencies)
  local unit = frequencies[#frequencies] >= 3e9 and { "GHz", 1e9 } or { "MHz", 1e6 }
  return core.from_table(frequencies, "float64", "cpu") / unit[2],
    ("Frequency (%s)"):format(unit[1])
end

---@class rille.gains.Cut the part of a solution that is shown
---@field values rille.Array [time, frequency, antenna, polarisation]
---@field times number[]
---@field frequencies number[]
---@field antennas integer[]
---@field against string

---@param solution rille.gains.Solution
---@param opts table
---@param direction integer
---@return rille.gains.Cut
local function cut_of(solution, opts, direction)
  local time_axis = grid.time_axis(solution.grid, direction)
  local times, frequencies = time_axis.centres, grid.frequency_axis(solution.grid).centres
  local has_band = #frequencies > 1 and opts.show ~= "tec"
  local against = opts.against or #times > 1 and "time" or has_band and "frequency" or "antenna"
  if against ~= "time" and against ~= "both" then
    times = { opts.time and units.time(opts.time, "time") or times[(#times + 1) // 2] }
  end
  if against ~= "frequency" and against ~= "both" then
    frequencies = {
      opts.frequency and units.frequency(opts.frequency, "frequency")
        or frequencies[(#frequencies + 1) // 2],
    }
  end
  local values = sampling.at(solution, times, frequencies, direction, { may_guess = true })
  if opts.show == "tec" then
    local tec = sampling.like_gains(solution.tec or check.fail "the solution has no TEC")
    local slots = sampling.locate_times(solution.grid, direction, times).near
    local chosen = core.from_table(slots, "int64", tec.context)
    values = core.broadcast(sampling.of_direction(solution, tec, direction)[chosen], values.shape)
  end
  local all = core.sequence(#solution.antennas, "int64", "cpu", 1, 1)
  local antennas = places.antenna_places(solution.antennas, opts.antennas or all)
  return {
    values = core.to(values, "cpu"),
    times = times,
    frequencies = frequencies,
    antennas = antennas,
    against = against,
  }
end

--- The antennas side by side, with as many of their names as have room.
---@param solution rille.gains.Solution
---@param chosen integer[]
---@param values rille.Array [antenna]
---@return rille.plot.Figure
local function by_antenna(solution, chosen, values)
  local panel = figure.new()
  function panel.guide(plan, axis, count)
    if axis == "y" then return plan.y:ticks(count) end
    local ticks, stride = {}, math.ceil(#chosen / count)
    for k, antenna in ipairs(chosen) do
      local name = (k - 1) % stride == 0 and solution.antennas[antenna].name
      ticks[k] = { value = k, label = name and input.text(name, "an antenna's name") or nil }
    end
    return ticks
  end
  values = values[core.from_table(chosen, "int64", "cpu")]
  return draw.scatter(panel, values, { xlabel = "Antenna" })
end

--- One panel: a curve for each antenna, or the antennas side by side.
---@param solution rille.gains.Solution
---@param cut rille.gains.Cut
---@param values rille.Array [time, frequency, antenna]
---@param is_phase boolean phases wrap, so they are not joined
---@return rille.plot.Figure
local function curves(solution, cut, values, is_phase)
  if cut.against == "antenna" then return by_antenna(solution, cut.antennas, values[{ 1, 1 }]) end
  local panel = figure.new()
  local x, xlabel
  if cut.against == "time" then
    x, xlabel = time_scale(cut.times)
  else
    x, xlabel = frequency_scale(cut.frequencies)
  end
  for k, antenna in ipairs(cut.antennas) do
    local style = {
      color = k == most_labels and #cut.antennas == k and "gray" or nil, -- the palette has 7
      label = #cut.antennas <= most_labels and solution.antennas[antenna].name or nil,
      xlabel = xlabel,
      size = #x > 50 and 2 or 3,
      marker = (is_phase or #x <= 50) and "circle" or nil,
    }
    if not is_phase then
      style.style, style.width = "solid", 0.9
    end
    draw[is_phase and "scatter" or "line"](
      panel,
      x,
      core.reshape(values[{ {}, {}, antenna }], -1),
      style
    )
  end
  return panel
end

--- A panel for each antenna, of time against frequency.
---@param solution rille.gains.Solution
---@param cut rille.gains.Cut
---@param name string the quantity
---@param polarisation integer
---@return rille.plot.Figure[]
local function maps(solution, cut, name, polarisation)
  if #cut.antennas > most_maps then check.fail("choose at most %d antennas", most_maps) end
  local quantity, panels = quantities[name], {}
  local is_whole = op.isfinite(cut.values):all() -- a gap would look like the cyclic map's white
  local x, xlabel = frequency_scale(cut.frequencies)
  local y, ylabel = time_scale(cut.times)
  for k, antenna in ipairs(cut.antennas) do
    panels[k] =
      draw.image(figure.new(), quantity.of(cut.values[{ {}, {}, antenna, polarisation }]), {
        x = x,
        y = y,
        xlabel = xlabel,
        ylabel = ylabel:match "^.-%)",
        title = solution.antennas[antenna].name,
        colorbar = quantity.label,
        colormap = quantity.range and is_whole and "twilight" or nil,
        range = quantity.range,
      })
  end
  return panels
end

---@param solution rille.gains.Solution
---@param cut rille.gains.Cut
---@param direction integer
---@return string
local function title_of(solution, cut, direction)
  local parts = { "Gains towards " .. solution.directions[direction].name }
  if #cut.frequencies == 1 then parts[#parts + 1] = units.frequency_text(cut.frequencies[1]) end
  if #cut.times == 1 and #solution.time > 1 then
    parts[#parts + 1] = units.time_text(cut.times[1]):sub(1, 19)
  end
  return table.concat(parts, ", ")
end

---@param solution rille.gains.Solution
---@param opts? table
---@return rille.plot.Figure
function pictures.gains(solution, opts)
  opts = options.read(opts, described.GainPlotOptions)
  local direction, names = sampling.direction(solution, opts.direction or 1), solution.polarisations
  local cut, shown, panels = cut_of(solution, opts, direction), {}, {}
  local wanted = opts.polarisation
    and options.choice(opts.polarisation:upper(), "polarisation", names)
  for k, name in ipairs(names) do
    shown[#shown + 1] = (wanted == name or not wanted and (k == 1 or k == #names)) and k or nil
  end
  local solved = cut.values[op.isfinite(cut.values)]
  local has_phases = op.ne(op.angle(solved), 0):any()
  local has_sizes = op.gt(op.abs(op.abs(solved) - 1), 1e-9):any()
  opts.show = opts.show
    or has_phases ~= has_sizes and (has_phases and "phase" or "amplitude")
    or nil
  local title = opts.title or title_of(solution, cut, direction)
  if cut.against == "both" then
    return figure.panels(
      maps(solution, cut, opts.show or "phase", shown[1]),
      { title = opts.title or title .. ", " .. names[shown[1]] }
    )
  end
  for _, name in ipairs(opts.show and { opts.show } or { "amplitude", "phase" }) do
    for _, k in ipairs(shown) do
      local panel =
        curves(solution, cut, quantities[name].of(cut.values[{ {}, {}, {}, k }]), name == "phase")
      local label = (#names > 1 and names[k] .. " " or "") .. quantities[name].label
      panels[#panels + 1] = draw.axes(
        panel,
        { ylabel = label:gsub(" %u%l", string.lower) .. "", legend = #panels == 0 }
      )
    end
  end
  return #panels == 1 and draw.axes(panels[1], { title = title })
    or figure.panels(panels, { title = title, columns = 2 })
end

---@param info rille.gains.Record
---@param opts? table
---@return rille.plot.Figure
function pictures.convergence(info, opts)
  local stride = (#info.measures - 1) // most_curves + 1
  local measures = core.to(info.measures[{ { 1, -1, stride } }], "cpu")
  -- The intervals are one line, with a gap after each; and a log axis has no place for zero.
  measures = core.concatenate(
    { op.maximum(measures, 1e-17), core.full({ #measures, 1 }, "float64", "cpu", 0 / 0) },
    2
  )
  local iterations =
    core.broadcast(core.sequence(measures.shape[2], "float64", "cpu", 1, 1), measures.shape)
  local settings =
    { label = info.method, xlabel = "Iteration", ylabel = "Relative change per step", ylog = true }
  return figure.curve(core.reshape(iterations, -1), core.reshape(measures, -1), settings, opts)
end

return pictures
