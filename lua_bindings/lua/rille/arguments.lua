-- A script's command line, from a table of its required names and its defaults.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"

---@param spec table
---@return string[] the names of the options
local function option_names(spec)
  local names = {}
  for _, key in ipairs(check.sorted_keys(spec)) do
    names[#names + 1] = type(key) == "string" and key or nil
  end
  return names
end

---@param spec table
---@return string
local function usage(spec)
  local words = { "usage: rille", arg and arg[0] or "SCRIPT" }
  for _, name in ipairs(spec) do
    words[#words + 1] = name:upper():gsub("^(.*)%?$", "[%1]")
  end
  for _, name in ipairs(option_names(spec)) do
    local default = spec[name]
    words[#words + 1] = type(default) == "boolean"
        and ("[--%s%s]"):format(default and "no-" or "", name)
      or ("[--%s=%s]"):format(name, default)
  end
  return table.concat(words, " ")
end

---@param text string
---@param name string
---@param default any gives the type
---@return any
local function convert(text, name, default)
  if type(default) == "string" then return text end
  local value = tonumber(text) ---@type any
  if type(default) ~= "number" then
    value = ({ ["true"] = true, ["false"] = false })[text:lower()]
  end
  if value == nil then
    check.fail_type("--" .. name, type(default) == "number" and "a number" or "true or false", text)
  end
  return value
end

--- Takes an option from the front of `words`, with its value.
---@param spec table
---@param words string[]
---@return string, any
local function take_option(spec, words)
  local written, equals, text = table.remove(words, 1):match "^%-?%-?([^=]*)(=?)(.*)$"
  local name = written:gsub("%-", "_")
  if spec[name] == nil and type(spec[name:match "^no_(.*)"]) == "boolean" then
    return name:sub(4), false
  end
  if spec[name] == nil then
    check.fail(
      "unknown option '%s'%s\n%s",
      written,
      options.suggestion(name, option_names(spec)),
      usage(spec)
    )
  end
  if equals == "" then text = type(spec[name]) == "boolean" and "true" or table.remove(words, 1) end
  return name, convert(text or check.fail("--%s needs a value", name), name, spec[name])
end

---@param spec any
local function check_spec(spec)
  if core.kind(spec) ~= "table" then
    check.fail_type("the first argument", "a table of names and defaults", spec)
  end
  for key, value in pairs(spec) do
    if type(key) ~= "string" then
      check.string(value, "an argument's name")
    elseif type(value) ~= "string" and type(value) ~= "number" and type(value) ~= "boolean" then
      check.fail_type("the default of " .. key, "text, a number, true or false", value)
    end
  end
end

---@param spec table
---@param given? string[] by default the script's own
---@return table<string, any>
return function(spec, given)
  check_spec(spec)
  local words = given ~= nil and check.list(given, "the words", check.string)
    or { table.unpack(arg and arg[-1] and arg or {}) }
  local values, plain = {}, {}
  for _, name in ipairs(option_names(spec)) do
    values[name] = spec[name]
  end
  while words[1] and words[1] ~= "--" do
    if words[1] == "-h" or words[1] == "--help" then
      print(usage(spec))
      os.exit(0, true)
    elseif words[1]:find "^%-%-" or spec[words[1]:match "^([%w_]+)="] ~= nil then
      local name, value = take_option(spec, words)
      values[name] = value
    else
      plain[#plain + 1] = table.remove(words, 1)
    end
  end
  table.move(words, 2, #words, #plain + 1, plain)
  if #plain > #spec then
    check.fail("'%s' is one argument too many\n%s", plain[#spec + 1], usage(spec))
  end
  for k, name in ipairs(spec) do
    local key, is_optional = name:gsub("%?$", "")
    if not plain[k] and is_optional == 0 then
      check.fail("%s is missing\n%s", name:upper(), usage(spec))
    end
    values[key] = plain[k]
  end
  return values
end
