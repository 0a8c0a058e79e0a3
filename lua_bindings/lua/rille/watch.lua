-- Whether all that a function can read is as it was: its upvalues, the globals that it names, and
-- the tables and functions among those. That is far quicker than tracing it again.
local core = require "rille.core"

local watch = {}

---@class rille.Snapshot
---@field fields any[] a table, a key and its value, and so on
---@field upvalues any[] likewise a function, a position and a value
---@field field_count integer
---@field upvalue_count integer
---@field sizes table<table, integer>
---@field seen table<any, boolean>
---@field is_blind? boolean something can change unseen, as an array can

local most_fields = 300
local libraries = "rille math string table utf8 os io coroutine debug package"
local visit

---@param t table
---@return integer
local function size_of(t)
  local count = 0
  for _ in next, t do
    count = count + 1
  end
  return count
end

---@param self rille.Snapshot
---@param holder table
---@param key any
---@param value any
local function add_field(self, holder, key, value)
  table.move({ holder, key, value }, 1, 3, self.field_count + 1, self.fields)
  self.field_count = self.field_count + 3
  self.is_blind = self.is_blind or self.field_count > 3 * most_fields
  visit(self, value)
end

--- Any global that a function uses is among its short string constants.
---@param self rille.Snapshot
---@param f function
---@param environment table
local function visit_globals(self, f, environment)
  for size, text in string.dump(f, true):gmatch "[\4\20]([\130-\255])([%a_][%w_]*)" do
    local name = text:sub(1, size:byte() - 129)
    local is_readable, value = pcall(function() return environment[name] end)
    if is_readable then add_field(self, environment, name, value) end
  end
end

---@param self rille.Snapshot
---@param f function
local function visit_function(self, f)
  local facts = debug.getinfo(f, "Su")
  if facts.what == "C" or facts.source:find "^.%[rille%] " then return end
  for position = 1, facts.nups do
    local name, value = debug.getupvalue(f, position)
    table.move({ f, position, value }, 1, 3, self.upvalue_count + 1, self.upvalues)
    self.upvalue_count = self.upvalue_count + 3
    if name == "_ENV" then
      visit_globals(self, f, value)
    else
      visit(self, value)
    end
  end
end

---@param self rille.Snapshot
---@param value any
function visit(self, value)
  local kind = type(value)
  if kind == "thread" or kind == "userdata" and core.kind(value) ~= "complex" then
    self.is_blind = true
  end
  if self.is_blind or kind ~= "table" and kind ~= "function" or self.seen[value] then return end
  self.seen[value] = true
  if kind == "function" then return visit_function(self, value) end
  self.sizes[value] = size_of(value)
  for key, entry in next, value do
    if not self.is_blind then add_field(self, value, key, entry) end
  end
  if core.kind(value) == "table" then visit(self, getmetatable(value)) end
end

--- Nil if it cannot tell.
---@param roots any[]
---@return rille.Snapshot?
function watch.take(roots)
  local self =
    { fields = {}, upvalues = {}, sizes = {}, seen = {}, field_count = 0, upvalue_count = 0 }
  for name in libraries:gmatch "%w+" do
    self.seen[package.loaded[name] or self] = true
  end
  for _, root in pairs(roots) do
    visit(self, root)
  end
  return not self.is_blind and self or nil
end

---@param self rille.Snapshot?
---@return boolean
function watch.holds(self)
  if not self then return false end
  local fields, upvalues, get = self.fields, self.upvalues, debug.getupvalue
  for k = 1, self.field_count, 3 do
    if fields[k + 2] ~= fields[k][fields[k + 1]] then return false end
  end
  for k = 1, self.upvalue_count, 3 do
    local _, value = get(upvalues[k], upvalues[k + 1])
    if upvalues[k + 2] ~= value then return false end
  end
  for t, size in next, self.sizes do
    if size_of(t) ~= size then return false end
  end
  return true
end

return watch
