-- Weighted averages of visibilities over channels and over time.
local check = require "rille.check"
local core = require "rille.core"
local gaps = require "rille.radio.gaps"
local options = require "rille.options"
local steps = require "rille.radio.steps"

local op = core.operations

--- Groups along an axis: the members of group g are order[first[g]] and the count[g] - 1 after it.
---@class rille.Groups
---@field order rille.Array
---@field first rille.Array
---@field count rille.Array

--- Groups of equal keys, by rising key.
---@param keys rille.Array
---@return rille.Groups
local function group_by(keys)
  local order = keys:argsort()
  local ends = op.ne(keys[order]:diff(), 0):nonzero()
  local function one(value) return core.full(1, "int64", keys.context, value) end
  local first = core.concatenate({ one(0), ends }, 1) + 1
  return {
    order = order,
    first = first,
    count = core.concatenate({ ends, one(#keys) }, 1) - first + 1,
  }
end

--- Adds one member of every group at a time, which keeps the order fixed and the memory small.
---@param a rille.Array
---@param groups rille.Groups
---@param axis integer
---@return rille.Array
local function sum_groups(a, groups, axis)
  local total, shape = 0, {} ---@type any, integer[]
  for k = axis, a.ndim do
    shape[k - axis + 1] = k == axis and -1 or 1
  end
  for member = 1, groups.count:max() do
    local positions = groups.order[groups.first + op.minimum(member, groups.count) - 1]
    local values = core.copy(a:take(positions, { axis = axis }), core.promote(a.dtype, "float64"))
    total = total + op.where(core.reshape(op.le(member, groups.count), shape), values, 0)
  end
  return total
end

--- The weight of each sample, or 0 where it does not count.
---@param vis rille.Visibilities
---@return rille.Array
local function usable_weight(vis)
  local weight = vis.weight or 1
  local usable = op.isfinite(vis.data) & op.isfinite(weight) & op.gt(weight, 0)
  return op.where(vis.flag and usable & ~vis.flag or usable, weight, 0.0)
end

---@param vis rille.Visibilities
---@param weight rille.Array
---@param groups rille.Groups
---@param axis integer
---@return table the new data, weight and flag
local function average_samples(vis, weight, groups, axis)
  local total = sum_groups(weight, groups, axis)
  local empty = op.eq(total, 0)
  local sum = sum_groups(op.where(op.gt(weight, 0), vis.data, 0) * weight, groups, axis)
  return {
    data = core.copy(sum / op.where(empty, 1, total), vis.data.dtype),
    weight = total,
    flag = empty,
  }
end

--- A group also ends with its spectral window.
---@param vis rille.Visibilities
---@param size integer
---@return rille.Visibilities
local function over_channels(vis, size)
  local frequency, width =
    core.totable(vis.frequency), vis.channel_width and core.totable(vis.channel_width)
  local windows, keys = gaps.windows_of(vis), {}
  for window = 1, #windows - 1 do
    for k = windows[window], windows[window + 1] - 1 do
      keys[k] = k - (k - windows[window]) % size
    end
  end
  local groups = group_by(core.from_table(keys, "int64", vis.data.context))
  local changes = average_samples(vis, usable_weight(vis), groups, 2)
  changes.frequency = sum_groups(vis.frequency, groups, 1) / groups.count
  -- The spacing will no longer show how wide a channel is, nor where its window ends.
  local widths =
    core.from_table(width or gaps.spacings(frequency, windows), "float64", vis.data.context)
  changes.channel_width = (width or widths:min() > 0) and sum_groups(widths, groups, 1)
  changes.window = #windows > 2
    and core.from_table(gaps.owners(windows), "int32", vis.data.context)[groups.order[groups.first]]
  changes.averaged = true
  return vis:with(changes)
end

--- Each group's uvw, weighted as its samples are; the plain mean where all are flagged.
---@param uvw rille.Array
---@param weight rille.Array
---@param groups rille.Groups
---@return rille.Array
local function average_uvw(uvw, weight, groups)
  local share = weight:sum({ axis = { 2, 3 } }):reshape { -1, 1 }
  local total = sum_groups(share, groups, 1)
  local weighted = sum_groups(op.where(op.gt(share, 0), uvw * share, 0), groups, 1) / total
  return op.where(
    op.gt(total, 0),
    weighted,
    sum_groups(uvw, groups, 1) / groups.count:reshape { -1, 1 }
  )
end

--- One time for all of an interval's rows, midway through them, so that they still make one
--- snapshot.
---@param time rille.Array
---@param interval rille.Array of each row
---@param leaders rille.Array a row of each group, by rising interval
---@return rille.Array
local function interval_times(time, interval, leaders)
  local rows, sorted = group_by(interval), time:sort()
  local middles = (sorted[rows.first] + sorted[rows.first + rows.count - 1]) / 2
  local starts = op.ne(interval[leaders], interval[leaders]:roll(1))
  starts[1] = true
  return middles[starts:cumsum()]
end

--- Each row's interval, as a rising number. Intervals are counted afresh in each scan. Where there
--- are several scans, it also gives each row's, and the shortest time between two steps of one.
---@param vis rille.Visibilities
---@param seconds number
---@return rille.Array, rille.Array?, number?
local function intervals_of(vis, seconds)
  local span = check.finite(vis.time:max() - vis.time:min(), "every time")
  if span / seconds > 2 ^ 33 then check.fail "the data span more than 2^33 intervals" end
  local positions, times = steps.distinct_times(vis.time)
  local step_of = steps.join(vis, times)
  local scans = gaps.scans_of(vis, times, step_of)
  -- Recorded times jitter, so an interval starts a little before its first time.
  local numbers, scan, start, before, slack = {}, 0, 0, 0, math.min(0.01 * seconds, 0.05)
  for k, time in ipairs(times) do
    if (step_of and step_of[k] or k) == scans[scan + 1] then
      scan, start, before = scan + 1, time, (numbers[k - 1] or -1) + 1
    end
    numbers[k] = before + math.floor((time - start + slack) / seconds)
  end
  local interval = core.from_table(numbers, "int64", vis.time.context)[positions]
  if #scans == 2 then return interval end
  local shortest
  for _, spacing in ipairs(gaps.spacings(steps.middles(times, step_of), scans)) do
    if spacing > 0 then shortest = math.min(shortest or spacing, spacing) end
  end
  local of_steps = core.from_table(gaps.owners(scans), "int32", vis.time.context)
  return interval, of_steps[steps.of_rows(positions, step_of)], shortest
end

--- Each baseline's rows in each interval become one.
---@param vis rille.Visibilities
---@param seconds number
---@return rille.Visibilities
local function over_time(vis, seconds)
  local antennas, interval, scan, cadence = #vis.antennas + 1, intervals_of(vis, seconds)
  local groups = group_by((interval * antennas + vis.antenna1) * antennas + vis.antenna2)
  local weight, leaders = usable_weight(vis), groups.order[groups.first]
  local changes = average_samples(vis, weight, groups, 1)
  changes.uvw = vis.uvw and average_uvw(vis.uvw, weight, groups)
  changes.time = interval_times(vis.time, interval, leaders)
  changes.scan = scan and scan[leaders]
  -- In a file, only the exposure can show the pauses between scans of one step each.
  changes.exposure = vis.exposure and sum_groups(vis.exposure, groups, 1)
    or cadence and cadence * groups.count
  changes.antenna1, changes.antenna2 = vis.antenna1[leaders], vis.antenna2[leaders]
  changes.averaged = true
  return vis:with(changes)
end

--- A new set whose weights are the sums of the old. Flagged and non-finite samples take no part.
---@param vis rille.Visibilities
---@param opts {channels?: integer, seconds?: number}
---@return rille.Visibilities
return function(vis, opts)
  opts = options.read(opts, { channels = "count", seconds = "positive" })
  if not (opts.channels or opts.seconds) then check.fail "give channels, seconds or both" end
  if vis.data.size == 0 then return vis end
  if opts.channels then vis = over_channels(vis, opts.channels) end
  return opts.seconds and over_time(vis, opts.seconds) or vis
end
