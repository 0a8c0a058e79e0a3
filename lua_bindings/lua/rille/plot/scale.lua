-- The scale of an axis or a colour bar: its limits, and whether it is logarithmic.
local check = require "rille.check"
local core = require "rille.core"
local ticks = require "rille.plot.ticks"

local op = core.operations
local scale = {}

---@class rille.plot.Scale
---@field from number at the left or the bottom, flattened
---@field to number
---@field log? boolean
local Scale = {}
Scale.__index = Scale

local margin, farthest = 0.04, 1e300

---@param value number
---@param reach number
---@return number
local function within(value, reach) return math.max(-reach, math.min(value, reach)) + 0.0 end

--- The least and greatest values that a scale can show; nil if there are none.
---@param values rille.Array
---@param log? boolean
---@return number?, number?
function scale.extent(values, log)
  if values.size == 0 then return nil end
  local low, high = values:min { skip_nan = true }, values:max { skip_nan = true }
  if low ~= low then return nil end
  if low > (log and 0 or -math.huge) and high < math.huge then return low, high end
  return scale.extent(values[op.gt(values, log and 0 or -math.huge) & op.lt(values, math.huge)])
end

--- Limits as users give them, of which either may be nil.
---@param limits table?
---@param name string
---@param log? boolean
function scale.check_limits(limits, name, log)
  for key, limit in pairs(limits or {}) do
    if key ~= 1 and key ~= 2 then check.fail("%s must be {first, last}", name) end
    check.finite(limit, "each end of " .. name)
    if log and limit <= 0 then check.fail("%s must be positive on a log scale", name) end
  end
  if limits and limits[1] and limits[1] == limits[2] then
    check.fail("the ends of %s are equal", name)
  end
end

--- The values in units that are even along the scale.
---@param values any a number or an array
---@return any
function Scale:flatten(values) return self.log and op.log10(values) or values end

---@param flat any
---@return any
function Scale:restore(flat) return self.log and op.power(10, flat) or flat end

--- 0 at the scale's start and 1 at its end.
---@param values any
---@return any
function Scale:share(values) return (self:flatten(values) - self.from) / (self.to - self.from) end

---@return number low
---@return number high
function Scale:range()
  return self:restore(math.min(self.from, self.to)), self:restore(math.max(self.from, self.to))
end

---@param count number
---@return rille.plot.Tick[], string?
function Scale:ticks(count)
  local low, high = self:range()
  return (self.log and ticks.logarithmic or ticks.linear)(low, high, math.max(count, 2))
end

---@class rille.plot.Demand what a layer wants in view
---@field values rille.Array
---@field tight? boolean|number no margin beyond these values, or beyond this one

---@param self rille.plot.Scale
---@param demands rille.plot.Demand[]
---@return number, number
local function cover(self, demands)
  local low, high, tight = math.huge, -math.huge, {}
  for _, demand in ipairs(demands) do
    local least, most = scale.extent(demand.values, self.log)
    if least and most then
      low, high = math.min(low, least), math.max(high, most)
      tight[least] = tight[least] or demand.tight == true or demand.tight == least
      tight[most] = tight[most] or demand.tight == true or demand.tight == most
    end
  end
  if low > high then return 0, 1 end
  local from, to = self:flatten(within(low, farthest)), self:flatten(within(high, farthest))
  local room = margin * (to - from)
  return from - (tight[low] and 0 or room), to + (tight[high] and 0 or room)
end

---@param demands rille.plot.Demand[]
---@param limits? number[]
---@param log? boolean
---@return rille.plot.Scale
function scale.new(demands, limits, log)
  local self = setmetatable({ log = log }, Scale)
  local first, last = table.unpack(limits or {}, 1, 2)
  local from, to = cover(self, first and last and {} or demands)
  from, to = first and self:flatten(first) or from, last and self:flatten(last) or to
  if first and not last and to <= from then to = from + math.max(1, math.abs(from)) end
  if last and not first and to <= from then from = to - math.max(1, math.abs(to)) end
  local reach = log and 300 or farthest
  from, to = within(from, reach), within(to, reach)
  if
    math.abs(to - from) <= math.max(1e-14 * math.max(math.abs(from), log and 1 or 0), 1 / farthest)
  then
    local half = (log or math.abs(from) < 100 / farthest) and 0.5 or 0.05 * math.abs(from)
    from, to = from - half, to + half
  end
  self.from, self.to = from, to
  return self
end

return scale
