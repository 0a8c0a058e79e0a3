-- Hints for what people type from Python's habit.
local variables = require "prompt.variables"

local habits = {}

--- Each gets the texts of the token at some place and of those after it, and the bracket that is
--- open there.
---@type (fun(a: string, b: string?, c: string?, bracket: string?): string|false)[]
local rules = {
  function(a, b) return a == "*" and b == "*" and "a power is written x ^ 2" end,
  function(a, b)
    return a == "!" and b == "=" and "'not equal' is x ~= y, and for arrays rille.ne(a, b)"
  end,
  function(a) return a == "@" and "a matrix product is rille.linalg.matmul(a, b)" end,
  function(a, b) return b == "=" and a:find "^[-+*/]$" ~= nil and "write x = x " .. a .. " 1" end,
  function(a) return a == "import" and "rille is there already, and `require` loads a module" end,
  function(a, _, c, bracket)
    return a == ":"
      and bracket == "["
      and not (c or ""):find "^[({\"']"
      and "a range is written x[{{1, 3}}]; it counts from 1, and includes its end"
  end,
  function(a, b, _, bracket)
    return b == "="
      and bracket == "("
      and a:find "^[%a_]" ~= nil
      and ("options go in a table, as in f(x, { %s = ... })"):format(a)
  end,
}

local opens = { ["("] = true, ["["] = true, ["{"] = true, ["function"] = true }
local closes = { [")"] = true, ["]"] = true, ["}"] = true }

---@param list prompt.Token[]
---@return string?
local function syntax_hint(list)
  local brackets = {}
  for k, token in ipairs(list) do
    local after, next_after = (list[k + 1] or {}).text, (list[k + 2] or {}).text
    for _, rule in ipairs(rules) do
      local hint = rule(token.text, after, next_after, brackets[#brackets])
      if hint then return hint end
    end
    -- A function's body is never closed here, so that its statements are in no bracket.
    if opens[token.text] then brackets[#brackets + 1] = token.text end
    if closes[token.text] then brackets[#brackets] = nil end
  end
end

---@param list prompt.Token[]
---@return string?
local function module_hint(list)
  local hint
  for k, token in ipairs(list) do
    local is_module = token.text == "np" or token.text == "numpy"
    if is_module and variables.get(token.text) == nil and (k == 1 or list[k - 1].text ~= ".") then
      if (list[k + 1] or {}).text ~= "." then return nil end -- it may be defined right here
      hint = ("there is no %s; its functions are in rille, as rille.linspace"):format(token.text)
    end
  end
  return hint
end

--- One line that tells the Lua way, if the input shows such a habit.
---@param list prompt.Token[]
---@param is_valid boolean as Lua
---@return string?
function habits.hint(list, is_valid)
  return not is_valid and syntax_hint(list) or module_hint(list)
end

return habits
