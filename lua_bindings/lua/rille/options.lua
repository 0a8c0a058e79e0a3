-- Tables of options. A schema gives each option's kinds, as "integer|table", or a list of choices.
local check = require "rille.check"
local core = require "rille.core"

local options = {}

---@alias rille.Schema table<string, string|string[]>

local wording = {
  array = "an array",
  boolean = "true or false",
  context = "a context",
  integer = "a whole number",
  number = "a number",
  string = "a string",
  table = "a table",
}

options.device = "string|context"

--- How many letters must change, come or go to turn one word into the other.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local above = {}
  for j = 0, #b do
    above[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      row[j] = math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + change)
    end
    above = row
  end
  return above[#b]
end

--- "; did you mean 'x'?" for the nearest of the names, if one is near.
---@param word any
---@param names string[]
---@return string
function options.suggestion(word, names)
  word = tostring(word):sub(1, 40):lower()
  local best, least = nil, math.max(2, #word // 3) + 1
  for _, name in ipairs(names) do
    local apart = distance(word, name:lower())
    if #word > 2 and (name:find(word, 1, true) == 1 or word:find(name, 1, true) == 1) then
      apart = math.min(apart, 2)
    end
    if apart < least and apart < #word then
      best, least = name, apart
    end
  end
  return best and ("; did you mean '%s'?"):format(best) or ""
end

---@param value any
---@param what string
---@param choices string[]
---@return string
function options.choice(value, what, choices)
  for _, choice in ipairs(choices) do
    if value == choice then return choice end
  end
  local hint = options.suggestion(value, choices)
  local list = table.concat(choices, ", ")
  return check.fail("unknown %s %s%s (choose from %s)", what, core.describe(value), hint, list)
end

---@param name string
---@param value any
---@param kinds string
---@return any
local function check_kind(name, value, kinds)
  local actual, expected = core.kind(value), {}
  for kind in kinds:gmatch "%a+" do
    if kind == actual or kind == "any" then return value end
    if kind == "integer" and check.is_whole(value) then return math.tointeger(value) end
    expected[#expected + 1] = wording[kind] or kind
  end
  check.fail_type(("option '%s'"):format(name), table.concat(expected, " or "), value)
end

local second_results = setmetatable({}, { __mode = "k" })

--- Marks a table that a function returns beside its result. Lua passes such a table on when one
--- call is the last argument of another, where it must not be taken for options. Marking a
--- metatable marks all that have it.
---@generic T: table
---@param result T
---@return T
function options.second_result(result)
  second_results[result] = true
  return result
end

---@param value any
---@return boolean
function options.is_second_result(value)
  return second_results[value] or second_results[getmetatable(value)] or false
end

--- A checked copy of the options.
---@param given any
---@param schema rille.Schema
---@return table<string, any>
function options.read(given, schema)
  local result = {}
  if given == nil or options.is_second_result(given) then return result end
  if core.kind(given) ~= "table" then
    local names = table.concat(check.sorted_keys(schema), ", ")
    check.fail("expected a table of options (%s), not %s", names, core.describe(given))
  end
  for name, value in pairs(given) do
    local rule = schema[name]
    if type(rule) == "table" then
      result[name] = options.choice(value, name, rule)
    elseif rule then
      result[name] = check_kind(name, value, rule)
    else
      local names = check.sorted_keys(schema)
      local hint, list = options.suggestion(name, names), table.concat(names, ", ")
      check.fail("unknown option %s%s (options: %s)", core.describe(name), hint, list)
    end
  end
  return result
end

--- One table with the entries of all; later ones win.
---@param ... table
---@return table
function options.merge(...)
  local merged = {}
  for _, part in ipairs { ... } do
    for key, value in pairs(part) do
      merged[key] = value
    end
  end
  return merged
end

---@param given table<string, any>
---@param ... string
function options.require(given, ...)
  for _, name in ipairs { ... } do
    if given[name] == nil then check.fail("option '%s' is required", name) end
  end
end

return options
