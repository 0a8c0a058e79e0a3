-- Which solution belongs to which time and frequency. The work is on lists, which are short.
--
-- An *axis* has `points`, rising: the times or frequencies that were solved for. Each belongs to a
-- *cell*, which has a centre and a `place` along the gains.
local core = require "rille.core"
local gaps = require "rille.radio.gaps"
local runs = require "rille.runs"

local grid = {}

---@class rille.gains.Axis
---@field points number[]
---@field cell_of integer[] each point
---@field centres number[] of the cells, rising
---@field places integer[] of the cells
---@field edges number[] of its scans or spectral windows

---@class rille.gains.Grid
---@field times number[] the distinct times, rising
---@field step_of? integer[] the time step of each, if some share one
---@field interval_starts integer[] the first step of each interval, and then the one after the last
---@field scans number[] the edges of those that were solved for, as in rille.radio.gaps
---@field slots integer[] of each direction
---@field channels number[] the frequencies, in any order
---@field widths? number[] of the channels
---@field blocks integer
---@field block_starts integer[] the first channel of each, and then the one after the last
---@field windows number[] the edges of the spectral windows
---@field combined_scans? number[] if `scans` takes several as one, the edges of those
---@field combined_windows? number[] likewise
---@field is_averaged? boolean each channel is the mean of finer ones
---@field is_interleaved? boolean the channels are of overlapping windows, sorted for an H5parm
---@field follows_delay? boolean the blocks differ only by a delay, which holds at any frequency

--- For each of some values, the place that it belongs to.
---@class rille.gains.Located
---@field near integer[]
---@field far? integer[] for interpolation, a second place
---@field share? number[] and its share

--- The mean frequency of each block.
---@param self rille.gains.Grid
---@return number[]
function grid.frequencies(self)
  local means = {}
  for block = 1, self.blocks do
    local first, last, sum = self.block_starts[block], self.block_starts[block + 1] - 1, 0
    for channel = first, last do
      sum = sum + self.channels[channel]
    end
    means[block] = sum / (last - first + 1)
  end
  return means
end

--- The middle of each interval.
---@param self rille.gains.Grid
---@return number[]
function grid.middles(self)
  local middles, first, interval_of = {}, 0, gaps.owners(self.interval_starts)
  for k, time in ipairs(self.times) do
    local interval = interval_of[self.step_of and self.step_of[k] or k]
    if not middles[interval] then first = time end
    middles[interval] = (first + time) / 2
  end
  return middles
end

--- How many slots come before a direction's.
---@param self rille.gains.Grid
---@param direction integer
---@return integer
function grid.slots_before(self, direction)
  local count = 0
  for k = 1, direction - 1 do
    count = count + self.slots[k]
  end
  return count
end

--- Neighbouring points with the same place make a cell.
---@param points number[]
---@param place_of fun(k: integer): any
---@param edges number[]
---@return rille.gains.Axis
function grid.axis(points, place_of, edges)
  local cell_of, centres, places, first = {}, {}, {}, 1
  for k, point in ipairs(points) do
    local place = place_of(k)
    if place ~= places[#places] then
      places[#places + 1], first = place, k
    end
    cell_of[k], centres[#places] = #places, (points[first] + point) / 2
  end
  return { points = points, cell_of = cell_of, centres = centres, places = places, edges = edges }
end

--- A place counts through a direction's own slots, interval by interval.
---@param self rille.gains.Grid
---@param direction integer
---@return rille.gains.Axis
function grid.time_axis(self, direction)
  local slots, starts = self.slots[direction], self.interval_starts
  local interval_of = gaps.owners(starts)
  return grid.axis(self.times, function(k)
    local step = self.step_of and self.step_of[k] or k
    local interval = interval_of[step]
    local within, length = step - starts[interval], starts[interval + 1] - starts[interval]
    return (interval - 1) * slots + within * math.min(slots, length) // length + 1
  end, self.scans)
end

--- The axis whose cells end wherever a slot of any direction does.
---@param self rille.gains.Grid
---@return rille.gains.Axis
function grid.finest_time_axis(self)
  local axes = {}
  for direction, slots in ipairs(self.slots) do
    axes[slots] = axes[slots] or grid.time_axis(self, direction)
  end
  return grid.axis(self.times, function(k)
    local sum = 0
    for _, axis in pairs(axes) do
      sum = sum + axis.cell_of[k]
    end
    return sum
  end, self.scans)
end

--- The axis of all channels, or of those from `first` to `last`.
---@param self rille.gains.Grid
---@param first? integer
---@param last? integer
---@return rille.gains.Axis
function grid.frequency_axis(self, first, last)
  local from, points = first or 1, {}
  local channels = table.move(self.channels, from, last or #self.channels, 1, {})
  local order = core.totable(core.argsort(core.from_table(channels, "float64", "cpu"), 1))
  for k, offset in ipairs(order) do
    points[k] = channels[offset + 1]
  end
  local function block_of(k)
    local near, far = grid.neighbours(self.block_starts, from + order[k])
    return self.block_starts[near] <= from + order[k] and near or far
  end
  local axis = grid.axis(points, block_of, self.windows)
  if first or #axis.places ~= self.blocks then return axis end
  local means = grid.frequencies(self)
  for cell, block in ipairs(axis.places) do
    axis.centres[cell] = means[block]
  end
  return axis
end

--- The entries of a rising list on either side of x, the nearer first, and how far x lies towards
--- the other. Beyond an end, both are that end.
---@param list number[]
---@param x number
---@return integer, integer, number
function grid.neighbours(list, x)
  local low, high = 1, #list
  if x <= list[low] then return low, low, 0 end
  if x >= list[high] then return high, high, 0 end
  while high - low > 1 do
    local middle = (low + high) // 2
    if list[middle] <= x then
      low = middle
    else
      high = middle
    end
  end
  local share = (x - list[low]) / (list[high] - list[low])
  if share > 0.5 then return high, low, 1 - share end
  return low, high, share
end

--- The edges of the scan or window that is nearest to a value.
---@param edges number[]
---@param value number
---@return number, number
function grid.part_near(edges, value)
  local near, far = grid.neighbours(edges, value)
  local is_inside = math.min(near, far) % 2 == 1 and near ~= far
  local part = ((is_inside and math.min(near, far) or near) + 1) // 2
  return edges[2 * part - 1], edges[2 * part]
end

--- The range that rising coordinates serve. As in DP3, it ends one spacing beyond the outermost.
---@param list number[]
---@return number, number
function grid.reach(list)
  if #list < 2 then return -math.huge, math.huge end
  return 2 * list[1] - list[2], 2 * list[#list] - list[#list - 1]
end

--- Whether taking the nearest of some centres divides an axis into its cells. Each division must be
--- midway between two points, to within `slack` times their distance; but in a gap it need only
--- keep clear of the scans or windows on either side.
---@param axis rille.gains.Axis
---@param centres number[]
---@param slack number
---@return boolean
local function keeps_cells(axis, centres, slack)
  local points, low, high = axis.points, grid.reach(centres)
  for k = 2, #points do
    local before, cell = axis.cell_of[k - 1], axis.cell_of[k]
    local shift = (centres[before] - points[k - 1] + (centres[cell] - points[k])) / 2
    if before ~= cell and math.abs(shift) > slack * (points[k] - points[k - 1]) then
      local division = (centres[before] + centres[cell]) / 2
      local _, gap_start = grid.part_near(axis.edges, points[k - 1])
      local gap_end = grid.part_near(axis.edges, points[k])
      if not (gap_start < division and division < gap_end) then return false end
    end
  end
  return low <= points[1] and points[#points] <= high
end

--- As `grid.coordinates`, with one for each distinct point.
---@param axis rille.gains.Axis
---@return number[], number[]
function grid.each_point(axis)
  local points = core.totable(runs.distinct(core.from_table(axis.points, "float64", "cpu")))
  return points, points
end

--- As `grid.coordinates`, with the first and the last point of each cell.
---@param axis rille.gains.Axis
---@return number[], number[]
local function ends_of_cells(axis)
  local ends, cell_of = {}, axis.cell_of
  for k, point in ipairs(axis.points) do
    local is_end = cell_of[k] ~= cell_of[k - 1] or cell_of[k] ~= cell_of[k + 1]
    if is_end and point ~= ends[#ends] then ends[#ends + 1] = point end
  end
  return ends, ends
end

--- The coordinates that stand for an axis in an H5parm. Readers take the nearest, so these are the
--- cells' centres only if that finds the right cell. Else a short last cell is centred as if it
--- were whole, or else every point is a coordinate. An axis with gaps is uneven anyway, and gets
--- only the ends of each cell.
---@param axis rille.gains.Axis
---@param is_lenient? boolean only the points must keep their cells, and not what lies between them
---@return number[], number[] the coordinates, and for each a point of its cell
function grid.coordinates(axis, is_lenient)
  local centres, members, last = axis.centres, {}, 1
  for k, cell in ipairs(axis.cell_of) do
    if not members[cell] then
      members[cell], last = axis.points[k], k
    end
  end
  local slack = is_lenient and 0.499 or 0.01
  if keeps_cells(axis, centres, slack) then return centres, members end
  local mirrored = table.move(centres, 1, #centres, 1, {})
  mirrored[#centres] = axis.points[last - 1] + axis.points[last] - centres[#centres - 1]
  if keeps_cells(axis, mirrored, slack) then return mirrored, members end
  if #axis.edges > 2 then return ends_of_cells(axis) end
  return grid.each_point(axis)
end

--- The place of the point that is nearest to a value.
---@param axis rille.gains.Axis
---@param value number
---@return integer
function grid.place_at(axis, value)
  return axis.places[axis.cell_of[grid.neighbours(axis.points, value)]]
end

--- The places of the centres on either side of a value, the nearer first, and the other's share.
--- A value takes nothing from beyond its own scan or window.
---@param axis rille.gains.Axis
---@param value number
---@param fills_gaps? boolean one that is in a gap takes from both sides, and not just the nearer
---@return integer, integer, number
function grid.places_around(axis, value, fills_gaps)
  local near, far, share = grid.neighbours(axis.centres, value)
  local low, high = grid.part_near(axis.edges, value)
  local function is_within(x) return low <= x and x <= high end
  local has_near, has_far = is_within(axis.centres[near]), is_within(axis.centres[far])
  if has_near ~= has_far and (is_within(value) or not fills_gaps) then
    local own = axis.places[has_near and near or far]
    return own, own, 0
  end
  return axis.places[near], axis.places[far], share
end

--- Each value's place, by the nearest point. Given the results of `grid.coordinates`, it is by the
--- nearest of those, which is just what a reader of the H5parm finds.
---@param axis rille.gains.Axis
---@param values number[]
---@param coordinates? number[]
---@param members? number[]
---@return rille.gains.Located
function grid.locate(axis, values, coordinates, members)
  local near = {}
  for k, value in ipairs(values) do
    local point = coordinates and members and members[grid.neighbours(coordinates, value)]
    near[k] = grid.place_at(axis, point or value)
  end
  return { near = near }
end

--- Each value's two places, for interpolation.
---@param axis rille.gains.Axis
---@param values number[]
---@param fills_gaps? boolean as for `grid.places_around`
---@return rille.gains.Located
function grid.locate_between(axis, values, fills_gaps)
  local near, far, share = {}, {}, {}
  for k, value in ipairs(values) do
    near[k], far[k], share[k] = grid.places_around(axis, value, fills_gaps)
  end
  return { near = near, far = far, share = share }
end

---@param a any[]
---@param b any[]
---@return boolean
function grid.same(a, b)
  for k = 1, math.max(#a, #b) do
    if a[k] ~= b[k] then return false end
  end
  return true
end

return grid
