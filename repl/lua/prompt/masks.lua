-- Warning of `and` and `or` between two masks. Lua gives an array no say in those, and takes one of
-- the two whole. So the source is read for operands that are evidently masks: the results of
-- functions that compare, and the variables that hold such results.
local check = require "rille.check"
local tokens = require "prompt.tokens"
local variables = require "prompt.variables"

local masks = {}

local comparing = {}
local names = "lt le gt ge eq ne isnan isinf isfinite isclose logical_and logical_or logical_not"
for name in (names .. " logical_xor"):gmatch "%S+" do
  comparing[name] = true
end

---@param list prompt.Token[]
---@param k integer
---@return string?
local function text_at(list, k) return list[k] and list[k].text end

--- The place of the bracket that closes the one at k.
---@param list prompt.Token[]
---@param k integer
---@return integer
local function closing(list, k)
  local depth = 0
  for place = k, #list do
    local text = list[place].kind == "symbol" and list[place].text or ""
    depth = depth + (text:find "[({[]" and 1 or text:find "[])}]" and -1 or 0)
    if depth == 0 then return place end
  end
  return #list
end

--- The last token of the name, call or bracket that starts at k, with all that follows from it, if
--- it is a mask.
---@param list prompt.Token[]
---@param k integer
---@param is_mask table<string, boolean> by a variable's name, or a path such as "t.mask"
---@return integer?
local function mask_end(list, k, is_mask)
  local found, path
  if text_at(list, k) == "(" then
    local inner = mask_end(list, k + 1, is_mask)
    found, k = inner and (text_at(list, inner + 1) or ""):find "^[&|)]$", closing(list, k)
  elseif list[k] and list[k].kind == "name" then
    found, path = is_mask[list[k].text], list[k].text
  else
    return nil
  end
  while (text_at(list, k + 1) or ""):find "^[.:({[]$" do
    local is_link = text_at(list, k + 1):find "[.:]"
    path = text_at(list, k + 1) == "." and path and list[k + 2] and path .. "." .. list[k + 2].text
    found = path and is_mask[path] or text_at(list, k + 1) == "(" and comparing[list[k].text]
    k = is_link and k + 2 or closing(list, k + 1)
  end
  return found and k or nil
end

--- What a variable holds now counts until the source assigns to it.
---@param _ table
---@param name string
---@return boolean
local function holds_mask(_, name)
  local value = variables.get(name:match "[^.]+")
  for key in name:gmatch "%.([^.]+)" do
    value = type(value) == "table" and rawget(value, key) or nil
  end
  return check.is_array(value) and select(2, pcall(function() return value.dtype end)) == "bool"
end

--- Notes what the names before the `=` at k are given.
---@param list prompt.Token[]
---@param k integer
---@param is_mask table<string, boolean>
local function note_assignment(list, k, is_mask)
  local first = k - 1
  while first > 2 and list[first - 1].text == "," and list[first - 2].kind == "name" do
    first = first - 2
  end
  local owner, value = "", k + 1 ---@type string, integer?
  for place = first - 2, 1, -2 do
    if list[place + 1].text ~= "." then break end
    owner = list[place].text .. "." .. owner
  end
  for place = first, k - 1, 2 do
    local last = value and mask_end(list, value, is_mask)
    is_mask[(place == first and owner or "") .. list[place].text] = last ~= nil
    value = last and text_at(list, last + 1) == "," and last + 2 or nil
  end
end

---@param list prompt.Token[] those of the source
---@param source string
---@param name string for the warning
function masks.check(list, source, name)
  local is_mask = setmetatable({}, { __index = holds_mask })
  local function complain(token, text)
    warn(("%s:%d: %s"):format(name, select(2, source:sub(1, token.first):gsub("\n", "")) + 1, text))
  end
  for k, token in ipairs(list) do
    if token.text == "=" and k > 1 then note_assignment(list, k, is_mask) end
    local before = list[k - 1] or { text = "" }
    local is_call = token.text == "(" and (before.kind == "name" or before.text:find "^[])]$")
    local is_start = not is_call and not before.text:find "^[.:]$"
    local last = is_start and mask_end(list, k, is_mask)
    local word = last and text_at(list, last + 1)
    if word == "then" and text_at(list, k - 1) == "if" and text_at(list, k + 1) == ":" then
      complain(token, "`if` takes any mask for true; ask mask:any() or mask:all()")
    end
    -- In `c and m or n`, the `or` is a choice.
    local is_choice = word == "or" and text_at(list, k - 1) == "and"
    if (word == "and" or word == "or") and not is_choice and mask_end(list, last + 2, is_mask) then
      local text = "`%s` takes one of two masks whole; to combine them write a %s b"
      complain(token, text:format(word, word == "and" and "&" or "|"))
    end
  end
end

--- Most scripts compare nothing, and are not split into tokens.
---@param path string
function masks.check_file(path)
  local file <close> = io.open(path, "rb")
  local source = file and file:read "a" or ""
  for name in source:gmatch "[.:]([%l_]+)%(" do
    if comparing[name] then return masks.check(tokens.split(source), source, path) end
  end
end

return masks
