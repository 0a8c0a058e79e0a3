-- Time steps: which rows belong to one integration.
--
-- Most files give all of an integration's rows one time. An average by CASA gives each baseline the
-- mean time of its own unflagged samples, and an exposure that need not reach the others. So steps
-- are found from the baselines: neighbouring times are one step if no baseline has two of them, and
-- if they span less than the usual time from one row of a baseline to its next.
local core = require "rille.core"
local interpolation = require "rille.interpolation"
local runs = require "rille.runs"

local op = core.operations
local steps = {}

--- The position of each row's time among the distinct ones, and those.
---@param time rille.Array
---@return rille.Array, number[]
function steps.distinct_times(time)
  local times = runs.distinct(time)
  if #times < 2 then return core.full(#time, "int32", time.context, 1), core.totable(times) end
  local positions = core.sequence(#times, "float64", time.context, 1, 1)
  return core.copy(interpolation.interp(time, times, positions), "int32"), core.totable(times)
end

--- Whether the first row's baseline has a row for every time, which settles most data cheaply.
---@param vis rille.Visibilities
---@param count integer of distinct times
---@return boolean
local function has_steady_baseline(vis, count)
  local first, p, q = { { 1, 1 } }, vis.antenna1, vis.antenna2
  return (op.eq(p, p[first]) & op.eq(q, q[first])):sum() == count
end

--- For each time, the latest earlier one that has a baseline in common with it; and the median of
--- the seconds after which a baseline comes again.
---@param vis rille.Visibilities
---@param positions rille.Array of the rows' times, as int64
---@param times number[]
---@return table<integer, integer>, number
local function repeats_of(vis, positions, times)
  local size, latest = #times + 1, {}
  local baseline = core.copy(vis.antenna1, "int64") * (#vis.antennas + 1) + vis.antenna2
  local keys = core.to(runs.distinct(baseline * size + positions), "cpu")
  local at = op.eq((keys // size):diff(), 0):nonzero()
  if #at == 0 then return latest, math.huge end
  local earlier, later = keys[at] % size, keys[at + 1] % size
  for _, pair in ipairs(core.totable(runs.distinct(later * size + earlier))) do
    latest[pair // size] = pair % size
  end
  local seconds = core.from_table(times, "float64", "cpu")
  return latest, (seconds[later] - seconds[earlier]):median()
end

--- For each time, whether it has all the baselines of three antennas or more, as a subarray has.
---@param vis rille.Visibilities
---@param positions rille.Array of the rows' times, as int64
---@return table<integer, boolean>
local function whole_arrays(vis, positions)
  local size, crosses = #vis.antennas + 1, op.ne(vis.antenna1, vis.antenna2)
  local at, p, q = positions[crosses] * size, vis.antenna1[crosses], vis.antenna2[crosses]
  local function count_by_time(keys, keys_per_time)
    local counts = {}
    for _, time in ipairs(core.totable(runs.distinct(keys) // keys_per_time)) do
      counts[time] = (counts[time] or 0) + 1
    end
    return counts
  end
  local baselines, is_whole = count_by_time((at + p) * size + q, size * size), {}
  for time, count in pairs(count_by_time(core.concatenate({ at + p, at + q }, 1), size)) do
    is_whole[time] = count >= 3 and baselines[time] >= count * (count - 1) // 2
  end
  return is_whole
end

--- The step of each distinct time, or nothing if each is a step of its own.
---@param vis rille.Visibilities
---@param times number[] the distinct ones, rising
---@return integer[]?
function steps.join(vis, times)
  if #times < 2 or has_steady_baseline(vis, #times) then return nil end
  local positions = core.copy((steps.distinct_times(vis.time)), "int64")
  local latest, cadence = repeats_of(vis, positions, times)
  local step_of, count, first, is_whole = {}, 0, 1, nil
  while first <= #times do
    local last = first
    -- Recorded times jitter, so the next integration may come a little early.
    while last < #times and times[last + 1] - times[first] < 0.99 * cadence do
      if (latest[last + 1] or 0) >= first then break end
      last = last + 1
    end
    -- Subarrays that take turns share no baseline either, but each can be solved by itself.
    local are_subarrays = last > first
    for k = first, are_subarrays and last or 0 do
      is_whole = is_whole or whole_arrays(vis, positions)
      are_subarrays = are_subarrays and is_whole[k]
    end
    for k = first, last do
      if k == first or are_subarrays then count = count + 1 end
      step_of[k] = count
    end
    first = last + 1
  end
  return count < #times and step_of or nil
end

--- The step of each row.
---@param positions rille.Array of the rows' times among the distinct ones
---@param step_of? integer[]
---@return rille.Array
function steps.of_rows(positions, step_of)
  return step_of and core.from_table(step_of, "int32", positions.context)[positions] or positions
end

--- The time of each step, which is midway through its own.
---@param times number[] the distinct ones, rising
---@param step_of? integer[]
---@return number[]
function steps.middles(times, step_of)
  if not step_of then return times end
  local middles, first = {}, 0
  for k, time in ipairs(times) do
    if not middles[step_of[k]] then first = time end
    middles[step_of[k]] = (first + time) / 2
  end
  return middles
end

return steps
