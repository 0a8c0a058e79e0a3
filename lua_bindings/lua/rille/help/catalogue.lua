-- Finding things in the manual, by name or by value. It is read on first use.
local check = require "rille.check"
local core = require "rille.core"
local public = require "rille.public"

local catalogue = {}

---@type rille.help.Manual?
local manual

--- The pages, entries and classes that values stand for.
---@type table<any, any>
local described = {}

--- The value of a name such as "rille.fft.fft".
---@param name string
---@return any
local function value_of(name)
  local value = require "rille"
  for key in name:gmatch "%.([%w_]+)" do
    value = value and value[key]
  end
  return value
end

---@param kind string such as "snapshot_imager"
---@return string such as "rille.SnapshotImager"
local function class_name(kind) return "rille." .. ("_" .. kind):gsub("_(%l)", string.upper) end

---@return rille.help.Manual
function catalogue.manual()
  if manual then return manual end
  local sources = core.definitions()
  for module in core.modules:gmatch "%S+" do
    local page = module .. ".lua"
    sources[page] = (sources[page] or "") .. "\n" .. require "rille.help.annotations"(module)
  end
  manual = require "rille.help.definitions"(sources, check.sorted_keys(sources))
  for name, entry in pairs(manual.entries) do
    if name:find "^rille%." then described[value_of(name) or entry] = entry end
  end
  for _, page in ipairs(manual.pages) do
    local module = value_of("rille." .. page.name)
    if type(module) == "table" then described[module] = page end
  end
  described[value_of "rille"] = manual
  return manual
end

---@param f function
---@return rille.help.Entry?
function catalogue.entry_of(f)
  local classes = catalogue.manual().classes
  for kind, methods in pairs(public.kinds) do
    for name, method in pairs(methods) do
      if method == f then return classes[class_name(kind)].methods[name] end
    end
  end
  return described[f]
end

---@param value any
---@return rille.help.Class?
function catalogue.class_of(value)
  local name = class_name(core.kind(value))
  return catalogue.manual().classes[name]
end

--- The manual, or the page, entry or class in it that tells of a value.
---@param value any
---@return any
function catalogue.describe(value)
  if type(value) == "function" then return catalogue.entry_of(value) end
  return catalogue.class_of(value) or described[value]
end

--- The first class that a type names.
---@param type_text string
---@return rille.help.Class?
function catalogue.class_in(type_text)
  for name in type_text:gmatch "rille%.%a+" do
    if catalogue.manual().classes[name] then return catalogue.manual().classes[name] end
  end
end

--- A type with its aliases replaced by what they stand for.
---@param type_text string
---@return string
function catalogue.spell_out(type_text)
  return (type_text:gsub("rille%.%a+", catalogue.manual().aliases))
end

--- A class's own fields, and then those that it inherits.
---@param class rille.help.Class
---@return rille.help.Field[]
function catalogue.fields(class)
  local fields, taken = { table.unpack(class.fields) }, {}
  for _, parent in ipairs(class.parents) do
    for _, field in ipairs(catalogue.fields(catalogue.manual().classes[parent])) do
      if not taken[field] then fields[#fields + 1] = field end
      taken[field] = true
    end
  end
  return fields
end

---@param class rille.help.Class
---@param name any
---@return rille.help.Field?
function catalogue.field(class, name)
  for _, field in ipairs(catalogue.fields(class)) do
    if field.name == name then return field end
  end
end

--- The fields of the parameter `opts`.
---@param entry rille.help.Entry
---@return rille.help.Field[]
function catalogue.options(entry)
  local last = entry.parameters[#entry.parameters]
  local class = last and last.name == "opts" and catalogue.class_in(last.type)
  return class and catalogue.fields(class) or {}
end

--- Every parameter, result and field that counts from 1, which an interface that counts from 0 must
--- shift. Options are fields of their classes. The keys are such as "rille.take(positions)",
--- "rille.argmax -> position" and "rille.FlipOptions.axis".
---@return table<string, rille.help.Field>
function catalogue.positions()
  local places = {}
  local function add(format, owner, fields)
    for _, field in ipairs(fields) do
      if field.type:find "rille%.Position" then places[format:format(owner, field.name)] = field end
    end
  end
  for name, entry in pairs(catalogue.manual().entries) do
    add("%s(%s)", name, entry.parameters)
    add("%s -> %s", name, entry.results)
  end
  for name, class in pairs(catalogue.manual().classes) do
    add("%s.%s", name, class.fields)
  end
  return places
end

--- The pages, and the functions by the last part of their names.
---@return table<string, any[]>
function catalogue.short_names()
  local names = {}
  for _, page in ipairs(catalogue.manual().pages) do
    for _, block in ipairs(page.blocks) do
      local name = block.name:match "[%w_]+$"
      names[name] = names[name] or {}
      table.insert(names[name], block)
    end
  end
  for _, page in ipairs(catalogue.manual().pages) do
    names[page.name] = { page }
  end
  return names
end

--- What a name means, whatever its case and with or without "rille.". It may mean several things.
---@param name string
---@return any[]
function catalogue.find(name)
  local function plain(text) return (text:lower():gsub("^rille[.:]", ""):gsub(":", ".")) end
  local exact, found = name:find "^rille%." or name:find "^%u", {}
  for _, page in ipairs(catalogue.manual().pages) do
    if page.name == plain(name) then return { page } end
    for _, block in ipairs(page.blocks) do
      if exact and block.name:gsub("^rille%.", "") == name:gsub("^rille%.", "") then
        return { block }
      end
      local ending = not exact and plain(block.name):match "[%w_]+$"
      if plain(name) == plain(block.name) or plain(name) == ending then
        found[#found + 1] = block
      end
    end
  end
  return found
end

--- The functions and classes that mention all of the words.
---@param words string
---@return any[]
function catalogue.search(words)
  local found = {}
  for _, page in ipairs(catalogue.manual().pages) do
    for _, block in ipairs(page.blocks) do
      local text, matches = (block.name .. " " .. block.text):lower(), true
      for word in words:lower():gmatch "%S+" do
        matches = matches and text:find(word, 1, true) ~= nil
      end
      found[#found + 1] = matches and block or nil
    end
  end
  return found
end

return catalogue
