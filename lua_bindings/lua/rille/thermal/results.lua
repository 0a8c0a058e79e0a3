-- From the engine's table of results to values, derivatives and the record.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local record = require "rille.record"

local op = core.operations
local results = {}

---@class rille.thermal.Record: rille.ThermalInfo
---@field outcomes any
---@field errors? table of a flow
local Record = {}

---@return any
function Record:met() return op.eq(self.outcomes, 0) end

local class = record.class(
  "thermal_info",
  Record,
  function(self) return self.message and self.reason .. ": " .. self.message or self.reason end
)

--- With room for all its fields a record need not grow, which a small integral would feel.
---@return table
function results.blank()
  return { reason = "", message = nil, outcomes = 0, converged = false, seconds = nil }
end

---@param info table a blank one
---@param outcomes any a number, or an array of them
---@param reason string
---@param message? string
---@param began number by core.clock
---@return rille.thermal.Record
function results.record(info, outcomes, reason, message, began)
  info.reason, info.message, info.outcomes = reason, message, outcomes
  return record.finish(info, began, class)
end

--- Arranges a list of outputs as the value, and any slopes and curvatures by name.
---@param plan rille.thermal.Plan
---@param outputs any[]
---@return any, table?, table?
local function arrange(plan, outputs)
  if plan.wish.order == 0 and not plan.keys then return outputs[1] end
  local taken, names = 0, plan.wish.names
  local function take()
    local own = plan.keys and {} or outputs[taken + 1]
    for k = 1, plan.keys and plan.count or 0 do
      own[plan.keys[k]] = outputs[taken + k]
    end
    taken = taken + plan.count
    return own
  end
  local value, slopes, curvatures = take(), options.second_result {}, options.second_result {}
  if plan.wish.order == 0 then return value end
  for _, name in ipairs(names) do
    slopes[name], curvatures[name] = take(), {}
  end
  for a = 1, plan.wish.order == 2 and #names or 0 do
    for b = a, #names do
      local own = take()
      curvatures[names[a]][names[b]], curvatures[names[b]][names[a]] = own, own
    end
  end
  return value, slopes, plan.wish.order == 2 and curvatures or nil
end

--- A lone item's number stays a number, with the value that it would have in a batch.
---@param part any
---@return any
local function in_float32(part)
  if check.is_array(part) then return core.copy(part, "float32") end
  return (string.unpack("f", string.pack("f", part)))
end

--- One entry for each output, from rows that have one for each component.
---@param plan rille.thermal.Plan
---@param rows any
---@param before integer
---@param join fun(re: any, im: any): any
---@param dtype string
---@return any[]
local function outputs_of(plan, rows, before, join, dtype)
  local outputs = {}
  for k, is_complex in ipairs(plan.is_complex) do
    local re, im = rows[before + 1], is_complex and rows[before + 2]
    if dtype == "float32" then
      re, im = in_float32(re), im and in_float32(im)
    end
    outputs[k] = im and join(re, im) or re
    before = before + (is_complex and 2 or 1)
  end
  return outputs
end

---@param plan rille.thermal.Plan
---@param began number by core.clock
---@param blank table
---@param rows any[] numbers for a lone item, else arrays
---@param reason string
---@param message? string
---@return any ... the value, any derivatives, and the record
function results.of_integral(plan, began, blank, rows, reason, message)
  local count = plan.components
  local info = results.record(blank, rows[count + 1], reason, message, began)
  record.warn("the integral", info, plan.quiet)
  if plan.is_plain and plan.is_fixed then return rows[1], info end
  if not plan.is_fixed then
    info.error, info.slope_errors, info.curvature_errors =
      arrange(plan, outputs_of(plan, rows, count + 1, op.add, "float64"))
    info.absolute, info.slope_absolutes, info.curvature_absolutes =
      arrange(plan, outputs_of(plan, rows, 2 * count + 1, op.maximum, "float64"))
    info.nodes = rows[3 * count + 2]
  end
  local value, slopes, curvatures = arrange(plan, outputs_of(plan, rows, 0, op.complex, plan.dtype))
  if plan.wish.order == 0 then return value, info end
  if plan.wish.order == 1 then return value, slopes, info end
  return value, slopes, curvatures, info
end

return results
