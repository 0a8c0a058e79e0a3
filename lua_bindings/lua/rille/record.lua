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

--- Completes fields that have a `reason`, from the list in rille/stop.h: with `converged`, and with
--- `seconds` unless they have that.
---@param info table
---@param began number? by core.clock
---@param class? table without one it stays a plain table, which the prompt shows whole
---@return any
function record.finish(info, began, class)
  info.converged = core.stop_reasons[info.reason] or false
  info.seconds = info.seconds or core.clock() - began
  return class and setmetatable(info, class) or options.second_result(info)
end

--- As "fit.lua:12: ", for the innermost of the user's own functions.
---@return string
local function users_line()
  local level, frame = 2, debug.getinfo(2, "Sl")
  while frame and (frame.what == "C" or frame.source:find "^.%[rille%] ") do
    level = level + 1
    frame = debug.getinfo(level, "Sl")
  end
  return frame and ("%s:%d: "):format(frame.short_src, frame.currentline) or ""
end

--- Warns if the call failed, since a script may take only its first result. A solver that calls
--- another passes it `quiet = true`, so that the user hears one warning.
---@param name string the function, as the user typed it
---@param info {converged: boolean, reason: string, message?: string}
---@param quiet? boolean
function record.warn(name, info, quiet)
  if info.converged or quiet then return end
  local cause = info.message and ": " .. info.message or ""
  warn(("%s%s did not converge (%s)%s"):format(users_line(), name, info.reason, cause))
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
