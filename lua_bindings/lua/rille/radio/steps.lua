-- Time steps: which rows belong to one integration. engine/radio/steps.c has the rule.
local core = require "rille.core"
local interpolation = require "rille.interpolation"
local runs = require "rille.runs"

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

--- The step of each distinct time, or nothing if each is a step of its own.
---@param vis rille.Visibilities
---@param times number[] the distinct ones, rising
---@return integer[]?
function steps.join(vis, times)
  local step_of = core.join_times(vis, #times)
  return step_of and core.totable(step_of + 1)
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
