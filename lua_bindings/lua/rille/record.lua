-- The record that a solver returns beside its result, as `info`.
local core = require "rille.core"
local options = require "rille.options"
local public = require "rille.public"
local units = require "rille.units"

local record = {}

--- The class of a kind of record. Such a record is ignored where it lands in place of options.
---@param kind string
---@param methods table<string, function>
---@param summary fun(self: any): string
---@return table
function record.class(kind, methods, summary)
  return options.second_result(public.class(kind, methods, summary))
end

--- Completes fields that have a `reason`: with `converged` and `seconds`, unless they have those.
---@param info table
---@param began number? by core.clock
---@param class? table without one it stays a plain table, which the prompt shows whole
---@return any
function record.finish(info, began, class)
  if info.converged == nil then info.converged = info.reason == "converged" end
  info.seconds = info.seconds or core.clock() - began
  return class and setmetatable(info, class) or options.second_result(info)
end

--- As "converged after 12 iterations in 3 ms".
---@param info {reason: string, iterations: number, seconds: number}
---@return string
function record.text(info)
  local noun = info.iterations == 1 and "iteration" or "iterations"
  local duration = units.duration_text(info.seconds)
  return ("%s after %.9g %s in %s"):format(info.reason, info.iterations, noun, duration)
end

return record
