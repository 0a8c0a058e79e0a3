-- Computing one point.
local cells = require "rille.sweep.cells"
local check = require "rille.check"
local core = require "rille.core"
local display = require "rille.display"
local items = require "rille.files.items"

--- A list: the error or false, seconds, the device, whether a GPU is lost, and then each result's
--- name, kind and stored value.
---@alias rille.sweep.Outcome any[]

---@param outcome rille.sweep.Outcome
---@param results any
---@param given table<string, any>
local function add_results(outcome, results, given)
  if results == nil or core.kind(results) == "table" and next(results) == nil then return end
  local bytes = 0
  for name, value in pairs(items.is_named(results) and results or { value = results }) do
    if given[name] == nil then
      local kind, stored = cells.encode(cells.check_name(name), value)
      table.move({ name, kind, stored }, 1, 3, #outcome + 1, outcome)
      bytes = bytes + (type(stored) == "string" and #stored or 0)
    elseif given[name] ~= value then
      check.fail("the result '%s' has the name of a parameter", name)
    end
  end
  if bytes > cells.most_bytes then check.fail "the results have more than 512 MiB" end
end

--- The function gets a table of its own, which it may change and return.
---@param outcome rille.sweep.Outcome
---@param f function
---@param names string[]
---@param values any[]
---@param seed integer
local function attempt(outcome, f, names, values, seed)
  local given, own = {}, {}
  for k, name in ipairs(names) do
    given[name], own[name] = values[k], values[k]
  end
  math.randomseed(seed)
  local results, message = f(own, seed)
  if not results and type(message) == "string" then error(message, 0) end
  add_results(outcome, results, given)
end

--- It waits for the devices, so that a kernel's fault is laid to the point that launched it.
---@param f function
---@param names string[]
---@param values any[]
---@param seed integer
---@return rille.sweep.Outcome
return function(f, names, values, seed)
  local outcome, start = { false, 0, "", false }, core.clock()
  local ran, fault = pcall(attempt, outcome, f, names, values, seed)
  local finished, late_fault = pcall(core.sync_all)
  if not (ran and finished) then
    local text = display.value(ran and late_fault or fault)
    if core.is_interrupted() or text:find "interrupted!$" then error(fault, 0) end -- stock Lua's
    outcome = { utf8.len(text) and text or (text:gsub("[\128-\255]", "?")) }
  end
  outcome[2], outcome[3], outcome[4] = core.clock() - start, core.device_in_use()
  return outcome
end
