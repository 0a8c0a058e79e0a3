-- What the end of a line refers to, found without calling anything in it. A call's result is known
-- by the class that its documentation gives.
local catalogue = require "rille.help.catalogue"
local variables = require "prompt.variables"

--- What is known of an expression.
---@class prompt.Reach
---@field value? any
---@field class? rille.help.Class
---@field entry? rille.help.Entry if it is a documented function

--- An open bracket.
---@class prompt.Bracket
---@field symbol? string
---@field before? prompt.Reach what it calls or indexes
---@field commas integer

local reach = {}

---@param value any
---@return prompt.Reach
local function of_value(value)
  local entry = type(value) == "function" and catalogue.entry_of(value) or nil
  return { value = value, class = catalogue.class_of(value), entry = entry }
end

--- Follows inheritance from tables, but calls no __index function.
---@param value any
---@param key any
---@return any
local function inherited(value, key)
  for _ = 1, 8 do
    local member = type(value) == "table" and rawget(value, key)
    if member then return member end
    value = rawget(debug.getmetatable(value) or {}, "__index")
  end
end

---@param owner prompt.Reach
---@param key any
---@return prompt.Reach
local function of_member(owner, key)
  local found, value = pcall(
    function() return owner.class and owner.value[key] or inherited(owner.value, key) end
  )
  local member = of_value(found and value or nil)
  local field = owner.class and catalogue.field(owner.class, key)
  member.class = member.class or field and catalogue.class_in(field.type)
  member.entry = owner.class and owner.class.methods[key] or member.entry
  return member
end

---@param callee? prompt.Reach
---@return prompt.Reach
local function of_result(callee)
  local result = callee and callee.entry and callee.entry.results[1]
  return { class = result and catalogue.class_in(result.type) }
end

--- Only a table's element is fetched, since an array's may be a long way off.
---@param bracket prompt.Bracket
---@param last prompt.Token within it
---@return prompt.Reach
local function after(bracket, last)
  if bracket.symbol ~= "[" then return of_result(bracket.before) end
  local owner = bracket.before or {}
  if type(owner.value) ~= "table" then return { class = owner.class } end
  return of_value(rawget(owner.value, tonumber(last.text) or last.text:sub(2, -2)))
end

--- The expression that the tokens end with, past any dot or colon, and the brackets left open.
---@param list prompt.Token[]
---@return prompt.Reach?, prompt.Bracket[]
function reach.follow(list)
  local brackets, current = { { commas = 0 } }, nil ---@type prompt.Bracket[], prompt.Reach?
  for k, token in ipairs(list) do
    local text, link = token.text, k > 1 and list[k - 1].text
    if token.kind == "name" and (link == "." or link == ":") then
      current = of_member(current or {}, text)
    elseif token.kind == "name" then
      current = of_value(variables.get(text))
    elseif token.kind == "string" then
      current = of_result(current)
    elseif text:find "^[({[]$" then
      brackets[#brackets + 1], current = { symbol = text, before = current, commas = 0 }, nil
    elseif text:find "^[])}]$" and #brackets > 1 then
      current = after(table.remove(brackets), list[k - 1])
    elseif text ~= "." and text ~= ":" then
      current = nil
      brackets[#brackets].commas = brackets[#brackets].commas + (text == "," and 1 or 0)
    end
  end
  return current, brackets
end

--- The options that the innermost bracket may hold, if it is a table passed to a function of ours.
---@param brackets prompt.Bracket[]
---@return rille.help.Field[]
function reach.options(brackets)
  local inner = brackets[#brackets]
  local call = not inner.before and brackets[#brackets - 1] or inner
  local callee = inner.symbol == "{" and (call == inner or call.symbol == "(") and call.before
  if not (callee and callee.entry) then return {} end
  return catalogue.options(callee.entry)
end

return reach
