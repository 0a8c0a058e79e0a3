-- The prompt's top-level locals. Each lives in the upvalue of a closure, which every later input
-- that names it shares. So they are as quick as any local, and they hide globals without changing
-- them.
local variables = {}

---@type table<string, fun(): any>
local cells = {}

---@param name string
---@return any
function variables.get(name)
  if cells[name] then return cells[name]() end
  return rawget(_G, name)
end

--- A new one starts with the global's value, for `local x = x + 1`.
---@param name string
function variables.declare(name)
  local value = rawget(_G, name)
  cells[name] = cells[name] or function() return value end
end

---@param name string
---@param value any
function variables.set(name, value)
  variables.declare(name)
  debug.setupvalue(cells[name], 1, value)
end

---@return table<string, function>
function variables.all() return cells end

--- Compiles statements that see the variables among `names`.
---@param source string
---@param names table<string, boolean>
---@return function?, string?
function variables.load(source, names)
  local used = { "_" }
  for name in pairs(names) do
    used[#used + 1] = cells[name] and name or nil
  end
  local wrapped = ("local %s return function(...) %s\nend"):format(table.concat(used, ","), source)
  local maker, message = load(wrapped, "=input", "t")
  if not maker then return nil, message end
  local chunk = maker()
  for k = 1, debug.getinfo(chunk, "u").nups do
    local cell = cells[debug.getupvalue(chunk, k)]
    if cell then debug.upvaluejoin(chunk, k, cell, 1) end
  end
  return chunk
end

variables.declare "_"

return variables
