-- Which solution belongs to which time and frequency. The work is on lists, which are short.
--
-- An *axis* has `points`, rising: the times or frequencies that were solved for. Each belongs to a
-- *cell*, which has a centre and a `place` along the gains.
local core = require "rille.core"
local interpolation = require "rille.interpolation"
local runs = require "rille.runs"

local grid = {}

---@class rille.gains.Axis
---@field points number[]
---@field cell_of integer[] each point
---@field centres number[] of the cells, rising
---@field places integer[] of the cells

---@class rille.gains.Grid
---@field steps number[] the times, rising
---@field solint integer how many make an interval
---@field slots integer[] of each direction
---@field channels number[] the frequencies, in any order
---@field blocks integer

--- The position of each time among the distinct ones, and those.
---@param time rille.Array
---@return rille.Array, number[]
function grid.steps_of(time)
  local steps = runs.distinct(time)
  if #steps < 2 then return core.full(#time, "int32", time.context, 1), core.totable(steps) end
  local positions = core.sequence(#steps, "float64", time.context, 1, 1)
  return core.copy(interpolation.interp(time, steps, positions), "int32"), core.totable(steps)
end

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
function grid.times(self)
  local middles = {}
  for first = 1, #self.steps, self.solint do
    local last = math.min(first + self.solint - 1, #self.steps)
    middles[#middles + 1] = (self.steps[first] + self.steps[last]) / 2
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
  local slots = self.slots[direction]
  return grid.axis(self.steps, function(step)
    local interval, within = (step - 1) // self.solint, (step - 1) % self.solint
    local length = math.min(self.solint, #self.steps - interval * self.solint)
    return interval * slots + within * math.min(slots, length) // length + 1
  end)
end

---@param self rille.gains.Grid
---@return rille.gains.Axis
function grid.frequency_axis(self)
  local order = core.totable(core.argsort(core.from_table(self.channels, "float64", "cpu"), 1))
  local points, means = {}, grid.frequencies(self)
  for k, channel in ipairs(order) do
    points[k] = self.channels[channel + 1]
  end
  local axis = grid.axis(points, function(k) return grid.block_of(self, order[k] + 1) end)
  for cell, block in ipairs(#axis.places == self.blocks and axis.places or {}) do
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

--- For each value, the place that it belongs to; for interpolation, a second place and its share.
---@param axis rille.gains.Axis
---@param values number[]
---@param is_linear boolean
---@return {near: integer[], far?: integer[], share?: number[]}
function grid.locate(axis, values, is_linear)
  local near, far, share = {}, {}, {}
  for k, value in ipairs(values) do
    if is_linear then
      local first, second, towards = grid.neighbours(axis.centres, value)
      near[k], far[k], share[k] = axis.places[first], axis.places[second], towards
    else
      near[k] = axis.places[axis.cell_of[grid.neighbours(axis.points, value)]]
    end
  end
  return is_linear and { near = near, far = far, share = share } or { near = near }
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
