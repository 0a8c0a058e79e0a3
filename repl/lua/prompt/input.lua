-- From what was typed or pasted to a function that runs it and returns its last expression.
local tokens = require "prompt.tokens"
local variables = require "prompt.variables"

local input = {}

local nesting = { ["function"] = 1, ["do"] = 1, ["if"] = 1, ["repeat"] = 1 }
nesting["end"], nesting["until"] = -1, -1
for opener, closer in ("(){}[]"):gmatch "(.)(.)" do
  nesting[opener], nesting[closer] = 1, -1
end

--- The places in the list of the tokens that lie outside all blocks and brackets.
---@param list prompt.Token[]
---@return integer[]
local function top_level(list)
  local places, depth = {}, 0
  for k, token in ipairs(list) do
    places[#places + 1] = depth == 0 and k or nil
    depth = depth + (nesting[token.text] or 0)
  end
  return places
end

---@param source string
---@return string? why it does not compile
local function fault(source) return (select(2, load(source, "=input", "t"))) end

--- Where the last statement may start: at the very beginning, or with a later line or `;`. In valid
--- Lua only a name is sure to begin a new statement there.
---@param source string
---@param is_valid boolean
---@return integer[] bytes
local function possible_starts(source, is_valid)
  local list, starts = tokens.split(source), { 1 }
  for _, k in ipairs(top_level(list)) do
    local token, before = list[k], list[k - 1]
    local gap = before and source:sub(before.first + #before.text, token.first - 1)
    if gap and (gap:find "\n" or before.text == ";") and (token.kind == "name" or not is_valid) then
      starts[#starts + 1] = token.first
    end
  end
  return starts
end

--- The source with `return` before its last statement if that is an expression; or else a syntax
--- error. Input that may yet become an expression counts as unfinished.
---@param source string
---@return string?, string?
local function with_result(source)
  local message = fault(source)
  for _, start in ipairs(possible_starts(source, not message)) do
    local changed = source:sub(1, start - 1) .. "return " .. source:sub(start)
    local objection = fault(changed)
    if not objection then return changed end
    if message and objection:find "<eof>$" then message = objection end
  end
  return not message and source or nil, message
end

--- Declares what the `local` at place k names, and gives the statement's start as an assignment,
--- with the byte after that start. A variable to be closed is left to Lua.
---@param source string
---@param list prompt.Token[]
---@param k integer
---@return string?, integer?
local function as_assignment(source, list, k)
  local function text(place) return list[place] and list[place].text end
  if text(k + 1) == "function" then
    variables.declare(text(k + 2))
    return ";", list[k].first + #"local"
  end
  local names, last = {}, k - 1
  repeat
    last = last + 2
    names[#names + 1] = text(last)
    if text(last + 1) == "<" and text(last + 2) == "close" then return nil end
    if text(last + 1) == "<" then last = last + 3 end
  until text(last + 1) ~= ","
  for _, name in ipairs(names) do
    variables.declare(name)
  end
  local assigns = text(last + 1) == "=" or text(last + 1) == ">="
  local after = list[last].first + #text(last)
  local line_ends = source:sub(list[k].first, after - 1):gsub("[^\n]", "")
  return ";" .. table.concat(names, ",") .. line_ends .. (assigns and "" or "=nil;"), after
end

--- Turns top-level locals into the prompt's variables, and lists all the names in the source.
---@param source string valid Lua
---@return string, table<string, boolean>
local function with_variables(source)
  local list, pieces, done, names = tokens.split(source), {}, 1, {}
  for _, k in ipairs(top_level(list)) do
    if list[k].text == "local" then
      local start, after = as_assignment(source, list, k)
      if start then
        pieces[#pieces + 1], done = source:sub(done, list[k].first - 1) .. start, after or done
      end
    end
  end
  for _, token in ipairs(list) do
    if token.kind == "name" then names[token.text] = true end
  end
  return table.concat(pieces) .. source:sub(done), names
end

--- A function, or else a syntax error. That of unfinished input ends in "<eof>".
---@param typed string
---@return function?, string?
function input.compile(typed)
  local source, message = with_result(typed)
  if not source then return nil, message end
  return variables.load(with_variables(source))
end

return input
