-- Scans and spectral windows, which the engine finds from the gaps in times and in frequencies.
--
-- A list of *starts* has the first position of each part, and then the position after the last.
-- A list of *edges* has the lowest and the highest value that each part covers, all rising.
-- An average may close a gap, so it *labels* its rows and channels with the part that they are of.
local core = require "rille.core"
local runs = require "rille.runs"
local steps = require "rille.radio.steps"

local gaps = {}

---@param list number[]
---@return rille.Array
local function on_host(list) return core.from_table(list, "float64", "cpu") end

--- The longest of any row, or 0 if it is not known.
---@param vis rille.Visibilities
---@return number
function gaps.exposure(vis) return vis.exposure and vis.exposure:max() or 0 end

--- The starts of the scans.
---@param times number[] of the time steps, rising
---@param exposure? number
---@return integer[]
function gaps.scans(times, exposure)
  return core.totable(core.find_scans(on_host(times), exposure or 0) + 1)
end

--- The starts of the spectral windows.
---@param channels number[] their frequencies
---@param widths? number[]
---@return integer[]
function gaps.windows(channels, widths)
  return core.totable(core.find_windows(on_host(channels), widths and on_host(widths)) + 1)
end

--- The starts, with one more wherever the label changes.
---@param starts integer[]
---@param labels integer[] of the points
---@return integer[]
local function split_by(starts, labels)
  local all, part = {}, 1
  for k = 1, #labels + 1 do
    if k == starts[part] or labels[k] ~= labels[k - 1] then all[#all + 1] = k end
    if k == starts[part] then part = part + 1 end
  end
  return all
end

--- The starts of the scans of some visibilities, among their time steps.
---@param vis rille.Visibilities
---@param times number[] the distinct ones, rising
---@param step_of? integer[] the step of each
---@return integer[]
function gaps.scans_of(vis, times, step_of)
  local middles = steps.middles(times, step_of)
  local starts = gaps.scans(middles, gaps.exposure(vis))
  if not vis.scan then return starts end
  local order = vis.time:argsort()
  local of_times, labels = core.totable(vis.scan[order[runs.starts(vis.time[order])]]), {}
  for k, label in ipairs(of_times) do
    labels[step_of and step_of[k] or k] = label
  end
  return split_by(starts, labels)
end

--- The starts of the spectral windows of some visibilities.
---@param vis rille.Visibilities
---@return integer[]
function gaps.windows_of(vis)
  local starts = core.totable(core.find_windows(vis.frequency, vis.channel_width) + 1)
  return vis.window and split_by(starts, core.totable(vis.window)) or starts
end

--- The part that holds each position.
---@param starts integer[]
---@return integer[]
function gaps.owners(starts)
  local owner_of = {}
  for part = 1, #starts - 1 do
    for k = starts[part], starts[part + 1] - 1 do
      owner_of[k] = part
    end
  end
  return owner_of
end

--- Times for the steps, and an exposure, from which the engine finds just these scans.
---@param starts integer[]
---@return number[], number
function gaps.marked_times(starts)
  local times, pause = gaps.owners(starts), 1000
  for step, scan in ipairs(times) do
    times[step] = step + pause * scan
  end
  return times, 1
end

--- Widths from which the engine finds just these windows: an infinite one starts a window.
---@param starts integer[]
---@return rille.Array
function gaps.marked_widths(starts)
  local widths = core.full(starts[#starts] - 1, "float64", "cpu", 1e300)
  for window = 1, #starts - 1 do
    widths[starts[window]] = math.huge
  end
  return widths
end

--- How far a point is from its nearer neighbour in its own part, or 0 if it has none.
---@param points number[]
---@param k integer
---@param first integer of the part
---@param last integer
---@return number
local function spacing_at(points, k, first, last)
  local before = k > first and math.abs(points[k] - points[k - 1]) or math.huge
  local after = k < last and math.abs(points[k + 1] - points[k]) or math.huge
  return first < last and math.min(before, after) or 0
end

--- The edges of the parts. Those that overlap by more than rounding become one.
---@param points number[]
---@param starts integer[]
---@param widths? number[] of the points; by default their spacings
---@return number[]
function gaps.edges(points, starts, widths)
  local ranges, edges = {}, {}
  for part = 1, #starts - 1 do
    local low, high, first, last = math.huge, -math.huge, starts[part], starts[part + 1] - 1
    for _, k in ipairs { first, last } do
      local half = math.abs(widths and widths[k] or spacing_at(points, k, first, last)) / 2
      if half ~= half then half = 0 end
      low, high = math.min(low, points[k] - half), math.max(high, points[k] + half)
    end
    ranges[part] = { low, high }
  end
  table.sort(ranges, function(a, b) return a[1] < b[1] end)
  for _, range in ipairs(ranges) do
    local low, high, last = range[1], range[2], edges[#edges] or -math.huge
    if last - low > 1e-3 * (high - low) then
      edges[#edges] = math.max(last, high)
    else
      table.move({ math.max(low, last), high }, 1, 2, #edges + 1, edges)
    end
  end
  return edges
end

return gaps
