-- Which solution belongs to which time and frequency. The work is on lists, which are short.
--
-- An *axis* has `points`, rising: the times or frequencies that were solved for. Each belongs to a
-- *cell*, which has a centre and a `place` along the gains.
local core = require "rille.core"
local runs = require "rille.runs"

local grid = {}

---@class rille.gains.Axis
---@field points number[]
---@field cell_of integer[] each point
---@field centres number[] of the cells, rising
---@field places integer[] of the cells

---@class rille.gains.Grid
---@field times number[] the distinct times, rising
---@field step_of? integer[] the time step of each, if some share one
---@field solint integer how many steps make an interval
---@field slots integer[] of each direction
---@field channels number[] the frequencies, in any order
---@field blocks integer
---@field is_averaged? boolean each channel is the mean of finer ones
---@field is_interleaved? boolean the channels are of overlapping windows, sorted for an H5parm
---@field follows_delay? boolean the blocks differ only by a delay, which holds at any frequency

--- For each of some values, the place that it belongs to.
---@class rille.gains.Located
---@field near integer[]
---@field far? integer[] for interpolation, a second place
---@field share? number[] and its share

---@param self rille.gains.Grid
---@return integer
function grid.step_count(self) return self.step_of and self.step_of[#self.times] or #self.times end

--- The block of a channel, where block b starts after (b - 1) channels // blocks.
---@param self rille.gains.Grid
---@param channel integer
---@return integer
function grid.block_of(self, channel) return (channel * self.blocks - 1) // #self.channels + 1 end

--- The mean frequency of each block.
---@param self rille.gains.Grid
---@return number[]
function grid.frequencies(self)
  local means = {}
  for block = 1, self.blocks do
    local first, last, sum =
      (block - 1) * #self.channels // self.blocks + 1, block * #self.channels // self.blocks, 0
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
  local middles, first = {}, 0
  for k, time in ipairs(self.times) do
    local interval = ((self.step_of and self.step_of[k] or k) - 1) // self.solint + 1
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
---@return rille.gains.Axis
function grid.axis(points, place_of)
  local cell_of, centres, places, first = {}, {}, {}, 1
  for k, point in ipairs(points) do
    local place = place_of(k)
    if place ~= places[#places] then
      places[#places + 1], first = place, k
    end
    cell_of[k], centres[#places] = #places, (points[first] + point) / 2
  end
  return { points = points, cell_of = cell_of, centres = centres, places = places }
end

--- A place counts through a direction's own slots, interval by interval.
---@param self rille.gains.Grid
---@param direction integer
---@return rille.gains.Axis
function grid.time_axis(self, direction)
  local slots, steps = self.slots[direction], grid.step_count(self)
  return grid.axis(self.times, function(k)
    local step = self.step_of and self.step_of[k] or k
    local interval, within = (step - 1) // self.solint, (step - 1) % self.solint
    local length = math.min(self.solint, steps - interval * self.solint)
    return interval * slots + within * math.min(slots, length) // length + 1
  end)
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
  end)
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
  local axis = grid.axis(points, function(k) return grid.block_of(self, from + order[k]) end)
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

--- The range that rising coordinates serve. As in DP3, it ends one spacing beyond the outermost.
---@param list number[]
---@return number, number
function grid.reach(list)
  if #list < 2 then return -math.huge, math.huge end
  return 2 * list[1] - list[2], 2 * list[#list] - list[#list - 1]
end

--- Whether taking the nearest of some centres divides an axis into its cells. Each division must be
--- midway between two points, to within `slack` times their distance.
---@param axis rille.gains.Axis
---@param centres number[]
---@param slack number
---@return boolean
local function keeps_cells(axis, centres, slack)
  local points, low, high = axis.points, grid.reach(centres)
  for k = 2, #points do
    local before, cell = axis.cell_of[k - 1], axis.cell_of[k]
    local shift = (centres[before] - points[k - 1] + (centres[cell] - points[k])) / 2
    local most = slack * (points[k] - points[k - 1])
    if before ~= cell and math.abs(shift) > most then return false end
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

--- The coordinates that stand for an axis in an H5parm. Readers take the nearest, so these are the
--- cells' centres only if that finds the right cell. Else a short last cell is centred as if it
--- were whole, or else every point is a coordinate.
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
---@param axis rille.gains.Axis
---@param value number
---@return integer, integer, number
function grid.places_around(axis, value)
  local near, far, share = grid.neighbours(axis.centres, value)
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
---@return rille.gains.Located
function grid.locate_between(axis, values)
  local near, far, share = {}, {}, {}
  for k, value in ipairs(values) do
    near[k], far[k], share[k] = grid.places_around(axis, value)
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
