-- Good calls, with one thing in them spoilt.
--
-- A *subject* has a `name`, the `key` by which failures name it, the `names` of its arguments, its
-- documented `options`, and `run(stand_in)`, which makes good arguments afresh and hands `stand_in`
-- the function and those.
local bad_values = require "support.bad_values"
local check = require "rille.check"
local core = require "rille.core"
local rille = require "rille"

local spoiling = {}

local deepest, most_instructions = 3, 1e8

--- Here a huge count is a sound request for long work.
local function is_long_work(title)
  local place = title:match "^(%S+) = 1 << %d+$" or title:match "^(%S+) = math.maxinteger$"
  return place == "opts.rounds" or place == "opts.runs" or place == "items"
end

--- Runs a subject, whose example may choose another default device.
local function run(subject, stand_in)
  local context <close> = rille.use()
  local _ <close> = setmetatable({}, { __close = function() rille.use(context) end })
  return subject.run(stand_in)
end

local function extended(path, key)
  return table.move({ key }, 1, 1, #path + 1, { table.unpack(path) })
end

local function value_at(value, path)
  for _, key in ipairs(path) do
    value = type(value) == "table" and value[key] or nil
  end
  return value
end

--- A copy of nested tables that has `value` at the end of a path.
local function replaced(holder, path, depth, value)
  if depth > #path then return value end
  local copy = {}
  for key, entry in pairs(holder or {}) do
    copy[key] = entry
  end
  copy[path[depth]] = replaced(copy[path[depth]], path, depth + 1, value)
  return copy
end

--- Calls `visit` with the paths into a value. Of a list, only the first entry counts.
local function each_path(value, path, enters, visit)
  visit(path, value)
  for _, key in ipairs(#path <= deepest and enters(value) and check.sorted_keys(value) or {}) do
    if type(key) == "string" or key == 1 then
      each_path(value[key], extended(path, key), enters, visit)
    end
  end
end

local function is_plain(value) return core.kind(value) == "table" end
local function is_table(value) return type(value) == "table" end

local function can_be_freed(value)
  local kind = core.kind(value)
  return kind == "array"
    or kind == "context"
    or is_table(value) and (getmetatable(value) or {}).__close
end

local function path_text(subject, path)
  return table.concat({ subject.names[path[1]] or path[1], table.unpack(path, 2) }, ".")
end

--- Each case has a `title`, a `path`, and either `make`, which gives the bad value, or `frees`.
function spoiling.cases(subject)
  local cases, seen, arguments = {}, {}, nil
  local function add(path, good, takes_function)
    local place = path_text(subject, path)
    for _, bad in ipairs(seen[place] and {} or bad_values.in_place_of(good, takes_function)) do
      local case = { title = place .. " = " .. bad[1], path = path, make = bad[2] }
      cases[#cases + 1] = not is_long_work(case.title) and case or nil
    end
    seen[place] = true
  end
  local function add_freeing(path, value)
    local title = path_text(subject, path) .. " is freed"
    cases[#cases + 1] = can_be_freed(value) and { title = title, path = path, frees = true } or nil
  end
  run(subject, function(f, ...)
    arguments = table.pack(...)
    for _, option in ipairs(subject.options) do
      local path = { #subject.names, option.name }
      add(path, value_at(arguments, path), option.type:find "function")
    end
    for position = 1, math.max(#subject.names, arguments.n) do
      if position > 1 or not subject.keeps_receiver then
        each_path(arguments[position], { position }, is_plain, add)
      end
      each_path(arguments[position], { position }, is_table, add_freeing)
    end
    return f(...)
  end)
  return assert(arguments and cases, "the example never calls " .. subject.name)
end

--- Like `pcall`, but it ends a call that goes on for too long in Lua.
local function bounded(f, ...)
  debug.sethook(function() error("[rille] runs on and on", 0) end, "", most_instructions)
  local outcome = table.pack(pcall(f, ...))
  debug.sethook()
  return outcome
end

--- A failure starts with the caller's line. What Lua itself raises within Rille shows Rille's.
local function is_internal(message)
  return type(message) ~= "string"
    or not message:find "^[^:]+:%d+: "
    or message:find("[rille] ", 1, true)
    or message:find "spoiling.lua:%d+: .*bad argument #%d+ to"
end

local function spoilt(case, ...)
  local arguments = table.pack(...)
  if case.frees then
    local _ <close> = value_at(arguments, case.path)
    return arguments
  end
  arguments = replaced(arguments, case.path, 1, (case.make(value_at(arguments, case.path))))
  arguments.n = math.max(arguments.n, case.path[1])
  return arguments
end

local finished = {}

--- What a call has accepted must do no harm later, when its result is printed or drawn. Drawing it
--- small is much quicker than going on with the example.
local function use(...)
  for _, value in ipairs { ... } do
    tostring(value)
  end
  if core.kind((...)) ~= "figure" then return ... end
  local figure = ...
  figure:save("spoilt.png", { dpi = 12 })
  error(finished)
end

--- Gives the message if the call was refused, and then whether that is a fault. If the call is
--- accepted, the example goes on with its results.
function spoiling.try(subject, case)
  local refusal
  local outcome = bounded(run, subject, function(f, ...)
    local arguments = spoilt(case, ...)
    local results = table.pack(pcall(f, table.unpack(arguments, 1, arguments.n)))
    refusal = not results[1] and results[2] or nil
    if case.frees then tostring(arguments[case.path[1]]) end
    if refusal then error(finished) end
    return use(table.unpack(results, 2, results.n))
  end)
  local later = not outcome[1] and outcome[2] ~= finished and outcome[2]
  if later and is_internal(later) then return tostring(later), true end
  if not refusal then return nil, false end
  if is_internal(refusal) then return tostring(refusal), true end
  local is_from_callback = not refusal:find "^[^:]*spoiling.lua:"
  return refusal, not (is_from_callback or refusal:find(": " .. subject.key .. ": ", 1, true))
end

return spoiling
