-- Tables of options. A schema gives each option's kinds, as "count|table", or a list of choices.
local check = require "rille.check"
local core = require "rille.core"
local sharing = require "rille.sharing"

local options = {}

---@alias rille.Schema table<string, string|string[]>

---@class rille.OptionKind
---@field wording string
---@field read? fun(value: any): any the value as it is used, or nil if it is not of this kind

---@param least integer
---@param most? integer
---@return fun(value: any): integer?
local function whole(least, most)
  return function(value)
    local number = type(value) == "number" and math.tointeger(value)
    return number and number >= least and number <= (most or number) and number or nil
  end
end

---@param test fun(value: number): boolean
---@return fun(value: any): number?
local function real(test)
  return function(value) return type(value) == "number" and test(value) and value or nil end
end

--- Any other name is a type of Lua's or a kind of object, such as "figure".
---@type table<string, rille.OptionKind>
local kinds = {
  any = { wording = "anything", read = function(value) return value end },
  boolean = { wording = "true or false" },
  integer = { wording = "a whole number", read = whole(math.mininteger) },
  natural = { wording = "a whole number of at least 0", read = whole(0) },
  count = { wording = "a whole number of at least 1", read = whole(1) },
  base = { wording = "0 or 1", read = whole(0, 1) },
  float = { wording = "a number", read = real(function() return true end) },
  number = { wording = "a number", read = real(function(x) return x == x end) },
  amount = { wording = "0 or more", read = real(function(x) return x >= 0 end) },
  positive = {
    wording = "positive and finite",
    read = real(function(x) return x > 0 and x < math.huge end),
  },
  bytes = {
    wording = "0 or more bytes",
    read = function(value) -- to the engine, 0 is the default
      local is_size = type(value) == "number" and value >= 0
      return is_size and math.max(1, math.floor(math.min(value, 2 ^ 62))) or nil
    end,
  },
  callable = {
    wording = "a function",
    read = function(value) return check.is_callable(value) and value or nil end,
  },
  ["false"] = {
    wording = "false",
    read = function(value)
      if value == false then return false end
    end,
  },
}

options.device = "string|context"
options.real_dtypes = { "float32", "float64" }

--- "; did you mean 'x'?" for the nearest of the names, if one is near.
---@param word any
---@param names string[]
---@return string
function options.suggestion(word, names) return core.suggestion(tostring(word), names) end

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
---@param rule string
---@return any
local function check_kind(name, value, rule)
  local actual = core.kind(value)
  for kind in rule:gmatch "[^|]+" do
    local read = kinds[kind] and kinds[kind].read
    if not read and kind == actual then return check.live(value) end
    local own = read and read(value)
    if read and own ~= nil then return own end
  end
  local expected = rule:gsub("[^|]+", function(kind)
    local article = kind:find "^[aeiou]" and "an " or "a "
    return kinds[kind] and kinds[kind].wording or article .. kind:gsub("_", " ")
  end)
  check.fail_type(("option '%s'"):format(name), (expected:gsub("|", " or ")), value)
end

local second_results = setmetatable(core.second_results, { __mode = "k" })
sharing.attachments["second result"] = second_results

--- Marks a table that a function returns beside its result. Lua passes such a table on when one
--- call is the last argument of another, where it must not be taken for options, nor refused
--- as surplus. Marking a metatable marks all that have it.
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
