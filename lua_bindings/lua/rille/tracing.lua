-- Running a Lua function on stand-ins that record a graph.
local bytecode = require "rille.bytecode"
local check = require "rille.check"
local core = require "rille.core"

--- What is learnt of a function while it is traced. branches.c reads the first two fields, and
--- fills the next five.
---@class rille.TracingNotes
---@field constants_of fun(f: function): table<integer, any>
---@field blind_functions table<function, string> Lua's own that take a userdata for what it is
---@field called table<function, boolean> the C functions that it called
---@field keys table<string, boolean> the computed strings by which it indexed tables
---@field metatables table<table, boolean> those of the strings and numbers that it indexed
---@field has_environment? boolean it held `_ENV` itself
---@field refusal? string why it cannot be traced
---@field trace userdata which fused functions that it calls join
---@field profiles rille.Profile[]

--- Says that `value` is a known function of `argument`, as rille/thermal.h describes.
---@class rille.Profile
---@field kind "peak"|"step"|"table"|nil without one, it only brings an extent
---@field value any
---@field argument any
---@field position? any
---@field x_extent? number

---@class rille.Tracing
---@field current? rille.TracingNotes of the function that is being traced
local tracing = {}

local blind_functions = {
  [type] = "type",
  [getmetatable] = "getmetatable",
  [assert] = "assert",
  [tonumber] = "tonumber",
  [tostring] = "tostring",
  [rawequal] = "rawequal",
  [rawget] = "rawget",
  [math.type] = "math.type",
  [math.tointeger] = "math.tointeger",
  [string.format] = "string.format",
}

local ending = { __close = function(self) tracing.current = self.outer end }

---@param profile rille.Profile
function tracing.note_profile(profile)
  if tracing.current then table.insert(tracing.current.profiles, profile) end
end

--- The results of the body, with traced values in place of the arrays among its arguments. It is
--- refused if it branches on one.
---@param body function
---@param trace userdata
---@param arguments table packed
---@return table, rille.TracingNotes
function tracing.record(body, trace, arguments)
  local _ <close> = setmetatable({ outer = tracing.current }, ending)
  local notes = {
    constants_of = bytecode.constants,
    blind_functions = blind_functions,
    called = {},
    keys = {},
    metatables = {},
    trace = trace,
    profiles = {},
  }
  tracing.current = notes
  local traced = table.move(arguments, 1, arguments.n, 1, {})
  for k = 1, arguments.n do
    if check.is_array(traced[k]) then traced[k] = core.traced(trace, traced[k]) end
  end
  local results = table.pack(core.call_reading(notes, body, table.unpack(traced, 1, arguments.n)))
  if notes.refusal then check.fail("%s", notes.refusal) end
  -- A C function, such as table.sort, tests a condition where no instruction shows it.
  if core.take_up(trace, table.unpack(results, 1, results.n)) > 0 then
    check.fail(
      "the function computes a traced condition and never uses it, or gives it to a function that "
        .. "branches on it; use rille.where(condition, a, b)"
    )
  end
  return results, notes
end

--- Replaces the traced results by arrays.
---@param trace userdata
---@param results table packed
function tracing.evaluate(trace, results)
  local values, places = {}, {}
  for k = 1, results.n do
    if core.kind(results[k]) == "traced" then
      values[#values + 1], places[#places + 1] = results[k], k
    elseif type(results[k]) == "table" then
      check.fail "a fused function returns its values one by one, not in a table"
    end
  end
  for k, array in ipairs(#values > 0 and { core.evaluate(trace, values) } or {}) do
    results[places[k]] = array
  end
end

return tracing
