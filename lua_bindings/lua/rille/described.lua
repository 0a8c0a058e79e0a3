-- The schema (see options.lua) of each class in api/, so that a function's options are listed only
-- where they are described. `described.Criteria` is that of rille.Criteria. Each is read on first
-- use, and alone, since reading the whole manual would slow a short script.
local core = require "rille.core"

local described = {}

local sources = core.definitions()

--- The kinds of the types that are narrower, or other, than their aliases say.
local kinds = {
  Array = "array",
  ArrayLike = "array|table",
  Base = "base",
  Device = "string|context",
  Figure = "figure",
  NonnegativeInteger = "natural",
  NonnegativeNumber = "amount",
  PositiveInteger = "count",
  PositiveNumber = "positive",
}

--- What follows a heading such as "@class rille.Site", up to the end of its block.
---@param heading string
---@return string?
local function text_after(heading)
  for _, source in pairs(sources) do
    local _, last = source:find(heading, 1, true)
    while last and source:find("^%w", last + 1) do
      _, last = source:find(heading, last, true)
    end
    if last then return source:sub(last + 1, source:find("\n\n", last, true)) end
  end
end

--- A type with Rille's names replaced. A class that is no kind of object is a plain table.
---@param type_text string
---@return string
local function spell_out(type_text)
  local without_lists = type_text:gsub("%b()%[%]", "table"):gsub("[%w.]+%[%]", "table")
  return (without_lists:gsub("rille%.(%a+)", function(name)
    return kinds[name] or spell_out((text_after("@alias rille." .. name) or "table"):match "%S+")
  end))
end

---@param type_text string
---@return string|string[]
local function rule_of(type_text)
  local choices, others, seen = {}, {}, {}
  for part in spell_out(type_text):gmatch "[^|]+" do
    local choice = part:match '^"(.*)"$'
    if not seen[part] then table.insert(choice and choices or others, choice or part) end
    seen[part] = true
  end
  return others[1] and table.concat(others, "|") or choices
end

---@param name string
---@return rille.Schema
local function read_class(_, name)
  local schema, text = {}, assert(text_after("@class rille." .. name), name)
  for parent in text:match("[^\n]*"):gmatch "rille%.(%a+)" do
    for option, rule in pairs(described[parent]) do
      schema[option] = rule
    end
  end
  for option, type_text in text:gmatch "@field ([%w_]+)%?? (%S+)" do
    schema[option] = rule_of(type_text)
  end
  described[name] = schema
  return schema
end

return setmetatable(described, { __index = read_class })
