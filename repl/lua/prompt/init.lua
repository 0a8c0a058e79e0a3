-- What the prompt does with each input; prompt.c calls these.
local catalogue = require "rille.help.catalogue"
local core = require "rille.core"
local display = require "rille.display"
local habits = require "prompt.habits"
local help = require "rille.help"
local input = require "prompt.input"
local masks = require "prompt.masks"
local reach = require "prompt.reach"
local terminal = require "rille.terminal"
local tokens = require "prompt.tokens"
local units = require "rille.units"
local variables = require "prompt.variables"

local prompt = { complete = require "prompt.completion" }

local slow = 0.5 -- seconds
local leaving = "Ctrl-D leaves."
local hints =
  { exit = leaving, quit = leaving, help = "? lists the modules, and ?name explains one thing." }

---@param value any
---@return string
local function text_of(value)
  local entry = type(value) == "function" and catalogue.entry_of(value)
  if entry then return ("function %s; ?%s tells more"):format(entry.signature, entry.name) end
  local text = display.value(value)
  if not core.terminal_size(terminal.output) then return text end
  if core.kind(value) ~= "array" then return terminal.harmless(text) end
  return (text:gsub("^[^\n]*", function(heading) return terminal.paint("faint", heading) end))
end

--- As `print` would write them, but tables show their content.
---@param values table packed
---@return string
function prompt.text(values)
  local texts, separator = {}, "\t"
  for k = 1, values.n do
    texts[k] = text_of(values[k])
    if texts[k]:find "\n" or #texts[k] > 60 then separator = "\n" end
  end
  return table.concat(texts, separator)
end

--- A terminal gets a figure's picture.
---@param values table packed
local function print_values(values)
  if core.kind(values[1]) == "figure" and core.terminal_size(terminal.output) then
    return values[1]:show()
  end
  if values.n > 0 then print(prompt.text(values)) end
end

local wait = core.guard("waiting for the device", core.sync_all)

---@param chunk function
---@param show fun(values: table)
local function run(chunk, show)
  local start = core.clock()
  local values = table.pack(chunk())
  wait()
  local seconds = core.clock() - start
  if values[1] ~= nil then variables.set("_", values[1]) end
  show(values)
  if seconds >= slow and core.terminal_size(terminal.errors) then
    local note = ("(%s)"):format(units.duration_text(seconds))
    io.stdout:flush()
    io.stderr:write(terminal.paint("faint", note, terminal.errors), "\n")
  end
end

--- What a variable holds comes before a name in the manual.
---@param subject string
function prompt.explain(subject)
  local found = reach.follow(tokens.split(subject)) or {}
  help.explain(found.entry or found.class or catalogue.describe(found.value), subject, found.value)
end

--- A function that runs the input and prints its values; or else a syntax error.
---@param typed string
---@param show? fun(values: table) in place of printing them
---@return function?, string?
function prompt.compile(typed, show)
  local subject = typed:match "^%s*%?+%s*(.-)%s*$" or typed:match "^%s*([%w_.:]+)%?+%s*$"
  local word = typed:match "^%s*(%l+)[%s()]*$"
  if hints[word] and variables.get(word) == nil then
    return function() print(hints[word]) end
  end
  if subject then
    return function() prompt.explain(subject) end
  end
  local chunk, message = input.compile(typed)
  local list = tokens.split(typed)
  local hint = not (message or ""):find "<eof>$" and habits.hint(list, chunk ~= nil)
  if hint then return nil, message and message .. "; " .. hint or hint end
  if chunk then masks.check(list, typed, "input") end
  return chunk and function() run(chunk, show or print_values) end, message
end

--- Runs before each input. It frees what the last result or error held, and gives any keys that
--- were typed while a picture was prepared.
---@return string
function prompt.prepare()
  pcall(core.sync_all)
  collectgarbage()
  return terminal.take_typed_ahead()
end

return prompt
