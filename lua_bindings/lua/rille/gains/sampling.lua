-- A solution's gains at other times, frequencies and antennas than its own.
local bands = require "rille.gains.bands"
local blending = require "rille.gains.blending"
local check = require "rille.check"
local core = require "rille.core"
local grid = require "rille.gains.grid"
local options = require "rille.options"

local op = core.operations
local sampling = {}

sampling.turn = blending.turn

--- Radians for one unit of each kind of delay.
---@type table<string, fun(frequency: any): any>
sampling.delays = {
  tec = function(frequency) return core.tec_phase / frequency end,
  clock = function(frequency) return 2 * math.pi * frequency end,
}

--- Whether a direction's name has lost its end, as DP3 cuts names at 128 bytes.
---@param name string
---@return boolean
function sampling.is_cut(name) return name:sub(1, 1) == "[" and name:sub(-1) ~= "]" end

--- The patches that a direction's name spells out in full.
---@param name string
---@return string[]
function sampling.patches_in(name)
  local patches = {}
  for patch in (sampling.is_cut(name) and name:gsub("[^,]*$", "") or name):gmatch "[^][,]+" do
    patches[#patches + 1] = patch:match "^%s*(.-)%s*$"
  end
  return patches
end

--- The position of a direction, given as that, as its name or as one of its patches.
---@param solution rille.gains.Solution|rille.gains.Model
---@param given? integer|string it may be nil if there is only one
---@return integer
function sampling.direction(solution, given)
  local directions, names = solution.directions, {}
  if given == nil and #directions == 1 then return 1 end
  for k, direction in ipairs(directions) do
    if given == k or given == direction.name then return k end
    local is_cut = sampling.is_cut(direction.name)
    if is_cut and tostring(given):sub(1, #direction.name) == direction.name then return k end
    local patches = direction.patches or is_cut and sampling.patches_in(direction.name)
    for _, patch in ipairs(patches or {}) do
      if given == patch then return k end
    end
    names[k] = k <= 8 and direction.name or k == 9 and "..." or nil
  end
  return check.fail(
    "%s; give a position from 1 to %d, or a name (%s)",
    given and "there is no direction " .. core.describe(given) or "say which direction",
    #directions,
    table.concat(names, " ")
  )
end

--- From [interval, block, antenna, slot, polarisation] to one direction's [place, block, antenna,
--- polarisation].
---@param solution rille.gains.Solution
---@param values rille.Array
---@param direction integer
---@return rille.Array
function sampling.of_direction(solution, values, direction)
  local before, shape = grid.slots_before(solution.grid, direction), values.shape
  local own = values[{ {}, {}, {}, { before + 1, before + solution.grid.slots[direction] } }]
  return core.reshape(core.transpose(own, { 1, 4, 2, 3, 5 }), { -1, shape[2], shape[3], shape[5] })
end

--- A delay with the axes of the gains.
---@param delay rille.Array [interval, antenna, slot], and perhaps the polarisation
---@return rille.Array
function sampling.like_gains(delay)
  local shape = delay.shape
  return core.reshape(delay, { shape[1], 1, shape[2], shape[3], -1 })
end

--- The factor that the solution's delays make, given each as the gains are, at frequencies along
--- the second axis.
---@param delays table<string, rille.Array>
---@param frequency rille.Array
---@return any
function sampling.delay_factor(delays, frequency)
  local phase = 0 ---@type any
  for _, kind in ipairs(check.sorted_keys(delays)) do
    phase = phase + delays[kind] * sampling.delays[kind](frequency)
  end
  return sampling.turn(phase)
end

---@class rille.gains.Lookup
---@field is_linear? boolean
---@field may_guess? boolean where windows overlap, the gains of any of them will do

--- Times in UTC, on the clock of a solution. One that has no offset counts as the data's file does.
---@param solution rille.gains.Solution
---@param time any a number or an array
---@param vis rille.Visibilities
---@return any
function sampling.on_clock(solution, time, vis)
  return not solution.time_offset and vis.time_offset and time + vis.time_offset or time
end

--- A direction's place for each time.
---@param own rille.gains.Grid
---@param direction integer
---@param times number[]
---@param is_linear? boolean
---@return rille.gains.Located
function sampling.locate_times(own, direction, times, is_linear)
  local axis = grid.time_axis(own, direction)
  if is_linear then return grid.locate_between(axis, times, true) end
  return grid.locate(axis, times, grid.coordinates(grid.finest_time_axis(own)))
end

--- [time, frequency, antenna, polarisation]. Delays are taken out at the blocks' frequencies and
--- put back at those asked for.
---@param solution rille.gains.Solution
---@param times number[]
---@param frequencies number[]
---@param direction integer
---@param opts rille.gains.Lookup
---@return rille.Array
function sampling.at(solution, times, frequencies, direction, opts)
  local own, gains = solution.grid, sampling.of_direction(solution, solution.gains, direction)
  local in_time = sampling.locate_times(own, direction, times, opts.is_linear)
  local may_guess = opts.may_guess or own.follows_delay
  local in_frequency =
    bands.locate(own, frequencies, { is_linear = opts.is_linear, may_guess = may_guess })
  local function along_blocks(list)
    return core.reshape(core.from_table(list, "float64", gains.context), { 1, -1, 1, 1 })
  end
  local delays = {}
  for kind in pairs(sampling.delays) do
    delays[kind] = solution[kind]
      and sampling.of_direction(solution, sampling.like_gains(solution[kind]), direction)
  end
  if next(delays) then
    gains = gains / sampling.delay_factor(delays, along_blocks(grid.frequencies(own)))
  end
  gains = blending.resample(gains, 1, in_time, blending.gains)
  gains = blending.resample(gains, 2, in_frequency, blending.gains)
  for kind, delay in pairs(delays) do
    delays[kind] = blending.resample(delay, 1, in_time, blending.delays)
  end
  return next(delays) and gains * sampling.delay_factor(delays, along_blocks(frequencies)) or gains
end

--- Gains with 1, 2 or 4 polarisations along their last axis, as gains with `count`.
---@param gains rille.Array
---@param count integer
---@return rille.Array
function sampling.with_polarisations(gains, count)
  if gains.ndim == 0 then gains = core.reshape(gains, { 1 }) end
  local axis, given = gains.ndim, gains.shape[gains.ndim]
  if given == count or given == 3 or given > 4 then return gains end
  local first, last = gains:take({ 1 }, { axis = axis }), gains:take({ given }, { axis = axis })
  if count == 1 then return op.sqrt(op.abs(first * last)) * sampling.turn(op.angle(first)) end
  return core.concatenate(
    count == 2 and { first, last } or { first, 0 * first, 0 * last, last },
    axis
  )
end

--- The amplitudes between which the gains of working antennas lie: within a factor of 4 of their
--- upper quartile. That is still a working antenna's if most are dead.
---@param sizes rille.Array finite amplitudes, at least one
---@return number, number
function sampling.usual_sizes(sizes)
  local quartile = sizes:sort()[#sizes - (#sizes - 1) // 4]
  return quartile / 4, quartile * 4
end

--- Gains [time, frequency, antenna, polarisation] for the antennas of some visibilities, by name.
---@param solution rille.gains.Solution
---@param gains rille.Array
---@param vis rille.Visibilities
---@param missing? string what to do about an antenna that the solution lacks
---@return rille.Array
function sampling.for_antennas(solution, gains, vis, missing)
  local names, wanted, place_of, places = {}, {}, {}, {}
  for k, antenna in ipairs(solution.antennas) do
    names[k], place_of[antenna.name] = antenna.name, place_of[antenna.name] and 0 or k
  end
  for k, antenna in ipairs(vis.antennas) do
    wanted[k] = antenna.name
  end
  if grid.same(names, wanted) then return gains end
  for k, name in ipairs(wanted) do
    if place_of[name] == 0 then check.fail("the solution has two antennas named '%s'", name) end
    local is_needed = not place_of[name] and (missing or "error") == "error"
    if is_needed and (op.eq(vis.antenna1, k) | op.eq(vis.antenna2, k)):any() then
      local hint = options.suggestion(name, names)
      check.fail("the solution has no antenna '%s'%s (see the option 'missing')", name, hint)
    end
    places[k] = place_of[name] or #names + 1
  end
  local shape = gains.shape
  local filler = core.full(
    { shape[1], shape[2], 1, 1 },
    gains.dtype,
    gains.context,
    missing == "unit" and 1 or 0 / 0
  )
  local all = core.concatenate({ gains, sampling.with_polarisations(filler, shape[4]) }, 3)
  return all:take(places, { axis = 3 })
end

return sampling
