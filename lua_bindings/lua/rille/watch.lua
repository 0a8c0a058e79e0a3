-- Whether all that a traced function can read is as it was: its upvalues, the globals that it
-- names, and the tables and functions among those. That is far quicker than tracing it again.
local bytecode = require "rille.bytecode"
local core = require "rille.core"

local watch = {}

---@class rille.Snapshot
---@field facts any[] four entries for each, as snapshot.c reads them
---@field length integer of that list
---@field names table<string, boolean> each string that may index a table: may it be a global?
---@field shelves table<table, string> environments and libraries, of which only those names count
---@field seen table<any, boolean>
---@field tests (fun(): boolean)[] of what a host's functions reach
---@field is_blind? boolean something can change unseen, as an array can

local field, upvalue, size, metatable = 1, 2, 3, 4
local most_facts = 1000

local libraries = {}
for name in ("rille math string table utf8 os io coroutine debug package"):gmatch "%w+" do
  libraries[name] = true
end

--- The C functions whose results depend on their arguments alone. Any other, such as `require` or
--- `math.random`, may give something new at each call.
local pure = {}
for _, functions in ipairs {
  math,
  string,
  table,
  utf8,
  core.operations,
  core.metatable "complex",
  core.metatable "traced",
  { assert, getmetatable, ipairs, next, pairs, pcall, rawequal, rawget, rawlen, select },
  { setmetatable, tonumber, tostring, type, (ipairs {}), (string.gmatch("", "")) },
  { core.cast, core.derivative, core.kind, core.take_up, core.traced, core.variable },
} do
  for name, f in pairs(functions) do
    if type(f) == "function" and name ~= "random" and debug.getinfo(f, "S").what == "C" then
      local _, inner = debug.getupvalue(f, 1) -- if f is a guard
      pure[core.code_of(f)], pure[core.code_of(type(inner) == "function" and inner or f)] =
        true, true
    end
  end
end

--- A host with a language of its own gives one of these, by the C function that calls into that.
--- It gives a test that a function reads what it did, and the values of ours that it reaches.
---@type table<function, fun(f: function): (fun(): boolean)?, any[]?>
local hosts = {}

---@param codes function[] the C functions on the way to the host's; the last stands for it
---@param follow fun(f: function): (fun(): boolean)?, any[]?
function watch.add_host(codes, follow)
  for _, code in ipairs(codes) do
    pure[code] = true
  end
  hosts[codes[#codes]] = follow
end

local visit

---@param self rille.Snapshot
---@param f function
local function visit_hosted(self, f)
  local follow = hosts[core.code_of(f)]
  if not follow then return end
  local test, values = follow(f)
  self.tests[#self.tests + 1], self.is_blind = test, self.is_blind or not test
  for _, value in ipairs(values or {}) do
    visit(self, value)
  end
end

---@param self rille.Snapshot
---@param what integer
---@param holder any
---@param key any
---@param value any
local function add_fact(self, what, holder, key, value)
  table.move({ what, holder, key, value }, 1, 4, self.length + 1, self.facts)
  self.length = self.length + 4
  self.is_blind = self.is_blind or self.length > 4 * most_facts
end

---@param self rille.Snapshot
---@param f function
local function visit_function(self, f)
  local facts = debug.getinfo(f, "Su")
  if facts.what == "C" then return visit_hosted(self, f) end
  if facts.source:find "^.%[rille%] " then return end
  for name, may_be_global in pairs(bytecode.add_strings(bytecode.read(f), {})) do
    self.names[name] = self.names[name] or may_be_global
  end
  for position = 1, facts.nups do
    local name, value = debug.getupvalue(f, position)
    add_fact(self, upvalue, f, position, value)
    if name == "_ENV" and type(value) == "table" then
      self.shelves[value] = self.shelves[value] or "environment"
    else
      visit(self, value)
    end
  end
end

---@param self rille.Snapshot
---@param t table
local function visit_metatable(self, t)
  local own = debug.getmetatable(t)
  add_fact(self, metatable, t, nil, own)
  if core.kind(t) == "table" then visit(self, own) end
end

---@param self rille.Snapshot
---@param t table
local function visit_table(self, t)
  for name in pairs(libraries) do
    if rawequal(t, package.loaded[name]) then
      self.shelves[t] = "library"
      return
    end
  end
  local count = 0
  for key, entry in next, t do
    if self.is_blind then return end
    add_fact(self, field, t, key, entry)
    visit(self, key)
    visit(self, entry)
    count = count + 1
  end
  add_fact(self, size, t, nil, count)
  visit_metatable(self, t)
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
  (kind == "function" and visit_function or visit_table)(self, value)
end

--- Each name on each shelf. A function found there brings more names, and may bring more shelves.
---@param self rille.Snapshot
local function visit_shelves(self)
  local done = {} ---@type table<table, table<string, boolean>>
  repeat
    local waiting = {}
    for shelf, kind in pairs(self.shelves) do
      if not done[shelf] then
        waiting[#waiting + 1], done[shelf] = { shelf }, {}
      end
      for name, may_be_global in pairs(self.names) do
        if (may_be_global or kind == "library") and not done[shelf][name] then
          waiting[#waiting + 1], done[shelf][name] = { shelf, name }, true
        end
      end
    end
    for _, entry in ipairs(waiting) do
      local shelf, name = table.unpack(entry)
      if name then
        add_fact(self, field, shelf, name, rawget(shelf, name))
        visit(self, rawget(shelf, name))
      else
        visit_metatable(self, shelf)
      end
    end
  until #waiting == 0 or self.is_blind
end

--- Nil if it cannot tell.
---@param roots any[] the functions that were traced, and whatever they were given
---@param notes rille.TracingNotes
---@return rille.Snapshot?
function watch.take(roots, notes)
  for f in pairs(notes.called) do
    if not pure[f] then return nil end
  end
  local self = { facts = {}, length = 0, names = notes.keys, shelves = {}, seen = {}, tests = {} }
  self.is_blind = notes.has_environment
  for _, root in pairs(roots) do
    visit(self, root)
  end
  for shared in pairs(notes.metatables) do
    visit(self, shared)
  end
  visit_shelves(self)
  if self.is_blind then return nil end
  return { facts = self.facts, length = self.length, tests = self.tests }
end

---@param self rille.Snapshot?
---@return boolean
function watch.holds(self)
  if not self or core.broken_fact(self.facts, self.length) then return false end
  for k = 1, #self.tests do
    if not self.tests[k]() then return false end
  end
  return true
end

return watch
