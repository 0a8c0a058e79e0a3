-- rille [--device NAME] scripts/bench/growth.lua [NAME_PREFIX]
-- Runs each solver and reader at a usual size and at ten times that, and prints how its time and
-- memory grow.
package.path = (arg[0]:match "(.*)/" or ".") .. "/?.lua;" .. package.path
local answers = require "answers"
local harness = require "harness"

local core = require "rille.core"

---@class rille.GrowthCase
---@field name string
---@field prepare fun(scale: integer, folder: string): function it gives the call to measure

---@param field string
---@return number bytes
local function process_memory(field)
  local status <close> = assert(io.open "/proc/self/status")
  return 1024 * (tonumber(status:read("a"):match(field .. ":%s*(%d+)")) or 0)
end

local function forget_resident_peak()
  local control <close> = io.open("/proc/self/clear_refs", "w")
  if control then control:write "5" end
end

--- The arrays of a result hold numbers, or the call has failed and its time means nothing.
---@param result any
local function check_finite(result)
  if type(result) == "table" then
    for _, name in ipairs { "data", "gains", "restored", "sigma", "stress", "values", "height" } do
      check_finite(rawget(result, name))
    end
  elseif core.kind(result) == "array" then
    answers.finite(result)
  end
end

--- The least seconds of two calls, and the memory that a call takes beyond its inputs. That is the
--- growth of the arrays, or on the CPU of the whole process if that is more.
---@param work function
---@return number, number
local function measure(work)
  local context, seconds, bytes = rille.use(), math.huge, 0
  for _ = 1, 2 do
    collectgarbage()
    context:trim()
    forget_resident_peak()
    local live, resident = context:memory({ reset_peak = true }).live, process_memory "VmRSS"
    local start = core.clock()
    local result = work()
    context:sync()
    seconds = math.min(seconds, core.clock() - start)
    local grown = context.name == "cpu" and process_memory "VmHWM" - resident or 0
    bytes = math.max(bytes, context:memory().peak - live, grown)
    check_finite(result)
  end
  return seconds, bytes
end

---@param case rille.GrowthCase
local function run(case)
  local folder = harness.run("mktemp -d"):match "[^\n]+"
  local seconds, bytes = measure(case.prepare(1, folder))
  local more_seconds, more_bytes = measure(case.prepare(10, folder))
  harness.run("rm -r " .. harness.quote(folder))
  print(
    ("%-22s %9.1f ms %5.1fx %9.1f MiB %5.1fx"):format(
      case.name,
      seconds * 1e3,
      more_seconds / seconds,
      bytes / 2 ^ 20,
      more_bytes / math.max(bytes, 1)
    )
  )
end

local prefix = arg[1] or ""
print(("On %s: time and memory at the usual size, and their growth"):format(rille.use().name))
for _, group in ipairs { "growth_solvers", "growth_readers" } do
  for _, case in ipairs((require(group))) do
    if case.name:sub(1, #prefix) == prefix then run(case) end
  end
end
