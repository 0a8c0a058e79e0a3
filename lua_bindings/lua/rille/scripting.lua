-- What scripts need round their science: arguments, folders, timing, progress and provenance.
local arguments = require "rille.arguments"
local check = require "rille.check"
local core = require "rille.core"
local inputs = require "rille.sweep.inputs"
local options = require "rille.options"
local record = require "rille.record"
local running_script = require "rille.running_script"
local units = require "rille.units"

local scripting = { args = arguments }

--- So that run2 comes before run10.
---@param path string
---@return string
local function natural_key(path)
  return (path:gsub("%d+", function(digits) return ("0"):rep(20 - #digits) .. digits end))
    .. "\0"
    .. path
end

---@param pattern string
---@return string[]
function scripting.glob(pattern)
  local paths, keys = core.glob(pattern), {}
  inputs.note("pattern", pattern)
  for _, path in ipairs(paths) do
    keys[path] = natural_key(path)
  end
  table.sort(paths, function(a, b) return keys[a] < keys[b] end)
  return paths
end

---@param path string
---@return string
function scripting.mkdir(path)
  if type(path) ~= "string" or path == "" then
    check.fail_type("the path", "a folder's name", path)
  end
  for after in path:gmatch "[^/]+()" do
    core.mkdir(path:sub(1, after - 1))
  end
  return path
end

local timing_class = record.class("timing", {}, function(self)
  local low, high = units.duration_text(self.min), units.duration_text(self.max)
  return ("%d runs, from %s to %s"):format(self.runs, low, high)
end)

---@param f function
---@param opts? table
---@return number, table
function scripting.time(f, opts)
  opts = options.read(opts, { runs = "count", warm_up = "boolean" })
  check.callable(f, "the first argument")
  local began = core.clock()
  if opts.warm_up ~= false then f() end
  local times, total, runs = {}, 0, opts.runs
  repeat
    core.sync_all()
    local start = core.clock()
    f()
    core.sync_all()
    times[#times + 1] = core.clock() - start
    total = total + times[#times]
  until #times == (runs or 1000) or (not runs and total > 0.2 and #times >= 3)
  table.sort(times)
  local info = { runs = #times, min = times[1], max = times[#times] }
  info.seconds = core.clock() - began
  return times[(#times + 1) // 2], setmetatable(info, timing_class)
end

---@param items any
---@param opts? table|string
---@return function, nil, nil, table
function scripting.progress(items, opts)
  opts = options.read(type(opts) == "string" and { label = opts } or opts, { label = "string" })
  local is_list = type(items) == "table" or check.is_array(items)
  local total, label, done =
    is_list and #items or check.integer(items, "the count", 0), opts.label or "working", 0
  if check.is_array(items) and items.ndim == 1 then items = core.totable(items) end
  local function step()
    core.progress(label, done, total)
    done = done + 1
    if done <= total then return done, is_list and items[done] or nil end
  end
  -- The fourth value of a for loop is closed when it ends, by break or by an error too.
  local ending = setmetatable(
    {},
    { __close = function() pcall(core.progress, label, total, total) end }
  )
  return core.guard("progress", step), nil, nil, ending
end

---@return table<string, string>
function scripting.provenance()
  local facts =
    { version = core.version, date = os.date "!%Y-%m-%dT%H:%M:%SZ", device = core.device_name() }
  facts.host, facts.folder = core.host()
  facts.script, facts.script_hash, facts.arguments = running_script.describe()
  for _, device in ipairs(core.devices()) do
    if device.name == facts.device then facts.model = device.model end
  end
  return facts
end

return scripting
