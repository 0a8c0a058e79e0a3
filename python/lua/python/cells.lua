-- The cells of a notebook that speaks Lua. They run as the prompt's inputs do.
local core = require "rille.core"
local prompt = require "prompt"
local tabulate = require "python.tabulate"

local cells = { complete = prompt.complete, explain = prompt.explain }

local function refuse_exit() error("os.exit would end the kernel; use the notebook's menu", 2) end
rawset(os, "exit", refuse_exit)

--- `present` gets the values' text, the first if it is a figure, and its cells if it is a table.
---@param source string
---@param present fun(text: string, figure: any, ...)
function cells.run(source, present)
  local chunk, message = prompt.compile(source, function(values)
    local figure = core.kind(values[1]) == "figure" and values[1] or nil
    if values.n > 0 then present(prompt.text(values), figure, tabulate(values[1])) end
  end)
  if not chunk then error(message, 0) end
  local _ <close> = setmetatable({}, { __close = prompt.prepare })
  chunk()
end

--- "complete", "incomplete" or "invalid". It declares no variable.
---@param source string
---@return string
function cells.judge(source)
  local _, as_statement = load(source, "=input", "t")
  local _, as_value = load("return " .. source, "=input", "t")
  if not as_statement or not as_value or source:find "^%s*%?" then return "complete" end
  return (as_statement:find "<eof>$" or as_value:find "<eof>$") and "incomplete" or "invalid"
end

return cells
