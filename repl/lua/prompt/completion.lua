-- What Tab offers.
local catalogue = require "rille.help.catalogue"
local check = require "rille.check"
local reach = require "prompt.reach"
local tokens = require "prompt.tokens"
local variables = require "prompt.variables"

--- Adds the keys of a value, and of the tables that it inherits from.
---@param names table<string, boolean>
---@param value any
---@param methods_only boolean
local function add_keys(names, value, methods_only)
  for _ = 1, 8 do
    for key, member in next, type(value) == "table" and value or {} do
      if type(key) == "string" and key:find "^[%a_][%w_]*$" and not key:find "^__" then
        names[key] = not methods_only or type(member) == "function" or nil
      end
    end
    local metatable = debug.getmetatable(value)
    value = metatable and rawget(metatable, "__index")
  end
end

--- Our own objects offer what is documented, and not their insides.
---@param owner prompt.Reach
---@param link string a dot or a colon
---@return table<string, any>
local function members(owner, link)
  local names = {}
  if not owner.class then
    add_keys(names, owner.value, link == ":")
    return names
  end
  for _, field in ipairs(catalogue.fields(owner.class)) do
    names[field.name] = true
  end
  return link == ":" and owner.class.methods or names
end

---@param list prompt.Token[] those before the word
---@return table<string, any> names, boolean? are_options
local function names_after(list)
  local owner, brackets = reach.follow(list)
  local link, names = list[1] and list[#list].text, {}
  if link == "." or link == ":" then return members(owner or {}, link) end
  for _, option in ipairs((link == "{" or link == ",") and reach.options(brackets) or {}) do
    names[option.name .. " = "] = true
  end
  if next(names) then return names, true end
  add_keys(names, _G, false)
  add_keys(names, variables.all(), false)
  add_keys(names, link == "?" and catalogue.short_names() or tokens.keywords, false)
  return names
end

--- The words that an option takes, if the tokens end with its name and an equals sign.
---@param list prompt.Token[]
---@return table<string, boolean>?
local function choices_after(list)
  local name, choices = #list > 1 and list[#list].text == "=" and list[#list - 1].text, {}
  for _, option in ipairs(name and reach.options(select(2, reach.follow(list))) or {}) do
    for word in catalogue.spell_out(option.name == name and option.type or ""):gmatch '"(.-)"' do
      choices[word] = true
    end
  end
  return next(choices) and choices or nil
end

---@param names table<string, any>
---@param word string
---@return string[]
local function starting_with(names, word)
  local found = {}
  for _, name in ipairs(check.sorted_keys(names)) do
    found[#found + 1] = name:sub(1, #word) == word and name or nil
  end
  return found
end

--- The ways to finish `word`, with which `source` ends; nil for the names of files.
---@param source string
---@param word string
---@return string[]?
return function(source, word)
  local list = tokens.split(source:sub(1, #source - #word))
  local last = list[#list] or {}
  if last.kind == "comment" then return {} end
  if last.open then
    list[#list] = nil
    local choices = choices_after(list)
    return choices and starting_with(choices, word)
  end
  local names, are_options = names_after(list)
  local found = starting_with(names, word)
  return are_options and #found == 0 and starting_with(names_after {}, word) or found
end
