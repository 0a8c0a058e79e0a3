-- Splitting Lua source into tokens. The source may stop anywhere, as a line being typed does.

---@class prompt.Token
---@field kind "name"|"keyword"|"number"|"string"|"comment"|"symbol"
---@field text string
---@field first integer its first byte
---@field open? boolean a string or a comment that has not ended

local tokens = { keywords = {} }

local keywords = [[and break do else elseif end false for function goto if in local nil not or
  repeat return then true until while]]
for word in keywords:gmatch "%a+" do
  tokens.keywords[word] = true
end

--- The last byte of a string that starts at `first`; nil if it is open.
---@param source string
---@param first integer
---@return integer?
local function quoted_end(source, first)
  local quote, at = source:sub(first, first), first + 1
  while at <= #source and source:sub(at, at) ~= quote do
    at = at + (source:sub(at, at) == "\\" and 2 or 1)
  end
  return at <= #source and at or nil
end

--- The kind and the last byte of the token at `first`.
---@param source string
---@param first integer
---@return string, integer?
local function scan(source, first)
  local function last_of(pattern) return (select(2, source:find(pattern, first))) end
  local dashes, level = source:match("^(%-*)%[(=*)%[", first)
  if dashes == "" or dashes == "--" then
    return dashes == "" and "string" or "comment", last_of("%]" .. level .. "%]")
  end
  if last_of "^%-%-" then return "comment", select(2, source:find("\n", first, true)) end
  if last_of "^[\"']" then return "string", quoted_end(source, first) end
  if last_of "^[%a_]" then return "name", last_of "^[%w_]+" end
  if last_of "^%.?%d" then return "number", last_of "^[%w.]+" end
  return "symbol", last_of "^%.%.%.?" or last_of "^[=~<>]=" or last_of "^::" or first
end

--- Comments are left out, unless the source ends within one.
---@param source string
---@return prompt.Token[]
function tokens.split(source)
  local list, first = {}, source:find "%S"
  while first do
    local kind, last = scan(source, first)
    local text = source:sub(first, last)
    if kind == "name" and tokens.keywords[text] then kind = "keyword" end
    if kind ~= "comment" or not last then
      list[#list + 1] = { kind = kind, text = text, first = first, open = not last }
    end
    first = last and source:find("%S", last + 1)
  end
  return list
end

return tokens
