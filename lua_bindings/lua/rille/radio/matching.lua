-- Finding the rows and channels of one set of visibilities among those of another.
local core = require "rille.core"
local interpolation = require "rille.interpolation"
local runs = require "rille.runs"

local op = core.operations
local matching = {}

local time_rounding = 2e-5 -- seconds, which a passage through UVFITS may cost

--- What tells rows apart. Each is an array by row.
---@class rille.radio.Labels
---@field time rille.Array
---@field antenna1 rille.Array
---@field antenna2 rille.Array
---@field uvw? rille.Array

--- For each value, the position of the nearest among some that are in any order.
---@param values rille.Array
---@param among rille.Array
---@return rille.Array
function matching.nearest(values, among)
  local order = among:argsort()
  order = order[runs.starts(among[order])]
  if #order == 1 then return core.full(#values, "int64", "cpu", order[1]) end
  local ranks = core.sequence(#order, "float64", "cpu", 1.5, 1)
  local finite = op.where(op.isfinite(values), values, among[1])
  return order[core.copy(interpolation.interp(finite, among[order], ranks), "int64")]
end

--- One number for each row, rising with the time and then the antennas. The nearest of `times`
--- stands for its own.
---@param labels rille.radio.Labels
---@param times rille.Array distinct and rising
---@return rille.Array
function matching.keys(labels, times)
  local antennas = 2.0 ^ 15 -- more than a set may have
  return (matching.nearest(labels.time, times) * antennas + labels.antenna1) * antennas
    + labels.antenna2
end

---@param one rille.radio.Labels
---@param other rille.radio.Labels
---@return rille.Array
local function are_alike(one, other)
  return op.le(op.abs(one.time - other.time), time_rounding)
    & op.eq(one.antenna1, other.antenna1)
    & op.eq(one.antenna2, other.antenna2)
end

--- Whether both have the same rows in the same order.
---@param one rille.radio.Labels
---@param other rille.radio.Labels
---@return boolean
function matching.are_same(one, other)
  return #one.time == #other.time and are_alike(one, other):all()
end

--- Of the rows that are wanted, the positions of those that are found, and their positions among
--- the others. Nothing if one of them is there twice.
---@param wanted rille.radio.Labels
---@param among rille.radio.Labels
---@return rille.Array?, rille.Array?
function matching.rows(wanted, among)
  if matching.are_same(wanted, among) then
    local all = core.sequence(#among.time, "int64", "cpu", 1, 1)
    return all, all
  end
  local times = runs.distinct(among.time)
  local keys = matching.keys(among, times)
  local places = matching.nearest(matching.keys(wanted, times), keys)
  local found = are_alike(wanted, {
    time = among.time[places],
    antenna1 = among.antenna1[places],
    antenna2 = among.antenna2[places],
  }):nonzero()
  local sorted = keys:sort()
  local repeated = sorted[~runs.starts(sorted)]
  if #repeated > 0 and #found > 0 then
    local own = keys[places[found]]
    if op.eq(repeated[matching.nearest(own, repeated)], own):any() then return nil end
  end
  return found, places[found]
end

--- For each row, whether two baselines differ by more than the rounding of float32.
---@param one rille.Array
---@param other rille.Array
---@return rille.Array
function matching.uvw_differ(one, other)
  local length = op.abs(one):max { axis = 2, keepdims = true }
  return op.gt(op.abs(one - other), 1e-6 + 2e-7 * length):any { axis = 2 }
end

--- For each distinct value, the position where it has the highest score.
---@param values rille.Array whole numbers
---@param scores rille.Array from 0, and below 1
---@return rille.Array
function matching.best_of_each(values, scores)
  local order = (values - scores):argsort()
  return order[runs.starts(values[order])]
end

return matching
