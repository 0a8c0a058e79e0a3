-- Finding all that a function can reach: its upvalues, the globals and modules that it names, and
-- so on from those. Of a table that is read only by constant keys, it reaches only those fields.
local builtins = require "rille.sweep.builtins"
local bytecode = require "rille.bytecode"
local check = require "rille.check"
local core = require "rille.core"
local instructions = require "rille.sweep.instructions"
local libraries = require "rille.libraries"
local makers = require "rille.sweep.makers"
local options = require "rille.options"
local sharing = require "rille.sharing"
local substitutes = require "rille.sweep.substitutes"
local usage = require "rille.sweep.usage"

local reach = {}

---@class rille.sweep.Code what closures of one function share
---@field dump string with line numbers, for the messages of its errors
---@field text string without them, for the digest
---@field uses rille.sweep.Use[]

---@class rille.sweep.Reach
---@field fields table<table, table> of each table, the entries that are reached
---@field is_whole table<any, true>
---@field is_writable table<table, true> the others are only read, unless through a metatable
---@field codes table<function, rille.sweep.Code>
---@field recipes table<userdata, table>
---@field patches table<string, table> by library, the reached entries that the script has set
---@field exposed table<string, true> the libraries that it could change
---@field strings table<string, boolean> the constants of all its code
---@field may_write boolean false if it surely changes no upvalue and no table that it reaches
---@field carried table<string, true> the variables and fields that it reads and then assigns to;
--- and "#", if it may add to a list
---@field resets table<string, true> those that it also assigns to unread, which are not carried
---@field by_dump table<string, rille.sweep.Code>
---@field waiting any[] values, each followed by its use
local Reach = {}
Reach.__index = Reach

local whole, base = usage.whole, libraries.originals[_G]

---@param ... any
---@return table<any, true>
local function set_of(...)
  local set = {}
  for _, member in pairs { ... } do
    set[member] = true
  end
  return set
end

local tables, debugging = libraries.originals[table], libraries.originals[debug]

--- Each changes only its first argument.
local writers = set_of(
  tables.insert,
  tables.remove,
  tables.sort,
  base.rawset,
  base.setmetatable,
  debugging.setmetatable,
  debugging.setupvalue
)
local loaders = set_of(base.dofile, base.load, base.loadfile, base.require)
local files = libraries.originals[io]
local default_files = {
  [files.read] = { name = "io.input()", present = files.input, usual = io.stdin },
  [files.write] = { name = "io.output()", present = files.output, usual = io.stdout },
}
local reads_arguments = libraries.originals[libraries.tables.rille].args

---@param t table
---@return boolean
function reach.is_globals(t) return rawequal(t, _G) or rawequal(t, substitutes.globals) end

---@param value any
---@param use rille.sweep.Use
function Reach:want(value, use)
  local kind = type(value)
  if kind == "table" and (use.escapes or use.is_written) then self.is_writable[value] = true end
  if (kind == "table" or kind == "function" or kind == "userdata") and not self.is_whole[value] then
    local last = #self.waiting
    self.waiting[last + 1], self.waiting[last + 2] = value, use
  end
end

---@param t table
---@param key any
---@param use rille.sweep.Use
function Reach:want_field(t, key, use) self:want(t, { fields = { [key] = use }, calls = {} }) end

---@param object any
function Reach:want_attached(object)
  for _, attachment in pairs(sharing.attachments) do
    self:want(attachment[object], whole)
  end
end

--- A module that the script has not loaded is compiled here, and sent as an entry of
--- package.preload. It runs only when a point asks for it.
---@param name string
function Reach:want_module(name)
  if package.loaded[name] then return self:want_field(package.loaded, name, whole) end
  if package.preload[name] then return self:want_field(package.preload, name, whole) end
  local patches = self.patches["package.preload"] or {}
  if patches[name] then return end
  local path = libraries.originals[package].searchpath(name, package.path)
  local chunk = path and base.loadfile(path, "bt", substitutes.globals)
  if not chunk then return self:want(substitutes.globals, whole) end
  patches[name], self.patches["package.preload"], self.fields[patches] = chunk, patches, patches
  self:want(chunk, whole)
end

--- Code that is loaded during a point may use any global and any module.
---@param f function
---@param use rille.sweep.Use
function Reach:visit_builtin(f, use)
  self.may_write = self.may_write or f == tables.move or writers[f] and use.escapes or false
  if f == tables.insert then self.carried["#"] = true end
  if default_files[f] and default_files[f].present() ~= default_files[f].usual then
    check.fail(
      "the function reaches an open file through %s, and that cannot be sent; "
        .. "open it inside the function",
      default_files[f].name
    )
  end
  if f == reads_arguments then self:want_field(substitutes.globals, "arg", whole) end
  if f == base.require and not use.is_whole then
    for name in pairs(use.calls) do
      self:want_module(name)
    end
  elseif loaders[f] then
    self:want(substitutes.globals, whole)
  end
end

---@param f function
---@return rille.sweep.Code
function Reach:code_of(f)
  local dump = string.dump(f)
  if not self.by_dump[dump] then
    local own = bytecode.read(f)
    self.by_dump[dump] = { dump = dump, text = own.text, uses = usage.of_upvalues(own) }
    self.may_write = self.may_write or instructions.may_write(own)
    bytecode.add_strings(own, self.strings)
    if instructions.may_append(own) then self.carried["#"] = true end
  end
  return self.by_dump[dump]
end

--- An environment may take globals from elsewhere, through its metatable. A strict one raises an
--- error for a name that it lacks.
---@param environment table
---@param use rille.sweep.Use
function Reach:visit_inherited(environment, use)
  for name, inner in pairs(use.fields) do
    local is_found, value = pcall(function() return environment[name] end)
    if is_found and rawget(environment, name) == nil then
      self.fields[environment][name] = value
      self:want(value, inner)
    end
  end
end

---@param environment table
---@param use rille.sweep.Use
function Reach:visit_environment(environment, use)
  if use.is_whole or reach.is_globals(environment) or self.is_whole[environment] then
    return self:want(environment, use)
  end
  self:visit_fields(environment, use)
  self:visit_inherited(environment, use)
end

---@param name any
---@param use rille.sweep.Use
function Reach:note_carried(name, use)
  if use.is_reset then self.resets[name] = true end
  if use.is_reset or use.is_carried then self.carried[name] = not self.resets[name] or nil end
  for key, inner in pairs(use.fields) do
    self:note_carried(key, inner)
  end
end

---@param f function
---@param use rille.sweep.Use
function Reach:visit_function(f, use)
  local original = substitutes.original[f] or f
  if libraries.is_c_function(original) then return self:visit_builtin(original, use) end
  self.is_whole[f], self.codes[f] = true, self:code_of(f)
  for k, inner in ipairs(self.codes[f].uses) do
    local name, value = debug.getupvalue(f, k)
    self:note_carried(name, inner)
    if name ~= "_ENV" or type(value) ~= "table" then
      self:want(value, inner)
    elseif not builtins.is_own_function(f) then
      self:visit_environment(value, inner)
    end
  end
end

--- Every process has the first entries of a library and of the globals. The others go in `own`.
---@param t table
---@param use rille.sweep.Use
---@param own table
function Reach:visit_shelf(t, use, own)
  local originals, holds_modules =
    libraries.originals[t] or base, t == package.loaded or t == package.preload
  for key in next, use.is_whole and t or use.fields do
    local value = rawget(t, key)
    local is_original = rawequal(substitutes.original[value] or value, originals[key])
      or key == "_G" and reach.is_globals(value)
      or holds_modules and builtins.is_own_module(key)
    if not is_original then own[key] = value end
    self:want(value, use.fields[key] or whole)
  end
  self.is_whole[t] = use.is_whole
end

---@param library table
---@param use rille.sweep.Use
function Reach:visit_library(library, use)
  local name = libraries.names[library]
  local patches = self.patches[name] or {}
  self:visit_shelf(library, use, patches)
  self.patches[name], self.fields[patches] = next(patches) ~= nil and patches or nil, patches
  self.exposed[name] = self.exposed[name] or use.is_whole or use.is_written
end

---@param globals table
---@param use rille.sweep.Use
function Reach:visit_globals(globals, use)
  self.fields[globals] = self.fields[globals] or {}
  self:visit_shelf(globals, use, self.fields[globals])
  local metatable = debug.getmetatable(globals)
  if use.is_whole then return self:want(metatable, whole) end
  if metatable then self:visit_inherited(globals, use) end
end

--- Before its script, the command line has Rille's own options, such as --jobs.
---@param t table
---@return table
local function entries_of(t)
  if rawequal(t, rawget(_G, "arg")) then return { [0] = t[0], table.unpack(t) } end
  local metatable = core.kind(t) ~= "table" and debug.getmetatable(t)
  return metatable and metatable.__send and metatable.__send(t) or t
end

---@param t table
function Reach:visit_whole(t)
  self.is_whole[t], self.fields[t] = true, entries_of(t)
  self.may_write = self.may_write or core.kind(t) == "figure" -- whose methods change it
  for key, value in next, self.fields[t] do
    self:want(key, whole)
    self:want(value, whole)
  end
  self:want(debug.getmetatable(t), whole)
  self:want_attached(t)
end

---@param t table
---@param use rille.sweep.Use
function Reach:visit_fields(t, use)
  self.fields[t] = self.fields[t] or {}
  for key, inner in pairs(use.fields) do
    if rawget(t, key) ~= nil then self.fields[t][key] = t[key] end
    self:want(rawget(t, key), inner)
  end
end

---@param t table
---@param use rille.sweep.Use
function Reach:visit_table(t, use)
  if libraries.names[t] then return self:visit_library(t, use) end
  if reach.is_globals(t) then return self:visit_globals(t, use) end
  if builtins.name(t) then return end
  if use.is_whole or debug.getmetatable(t) then return self:visit_whole(t) end
  self:visit_fields(t, use)
end

---@param value userdata
function Reach:visit_userdata(value)
  self.is_whole[value], self.recipes[value] = true, makers.recipe_of(value)
  self:want(self.recipes[value], whole)
  self:want_attached(value)
end

--- Whether the digest leaves out a field, or with no key a whole table. Rille's objects and records
--- say how long something took and where, which differs in each run. A time counts if it is named.
---@param t table
---@param key? any
---@return boolean
function Reach:is_incidental(t, key)
  local marked = sharing.incidental[t]
  if key == nil then return marked == true and self.strings.seconds == nil end
  if type(marked) == "table" then return marked[key] and self.strings[key] == nil or false end
  if type(key) ~= "string" or core.kind(t) == "table" and not options.is_second_result(t) then
    return false
  end
  local kind = type(self.fields[t][key])
  if key:find "seconds$" then return kind == "number" and self.strings[key] == nil end
  return key == "bytes" and kind == "number" or key == "device" and kind == "string"
end

local visitors = {
  table = Reach.visit_table,
  ["function"] = Reach.visit_function,
  userdata = Reach.visit_userdata,
}

--- Any string can reach the string library, through its methods.
---@param f function
---@return rille.sweep.Reach
function reach.from(f)
  local self = setmetatable({
    fields = {},
    is_whole = {},
    is_writable = {},
    codes = {},
    recipes = {},
    patches = {},
    exposed = {},
    strings = {},
    carried = {},
    resets = {},
    may_write = false,
    by_dump = {},
    waiting = {},
  }, Reach)
  builtins.find_modules()
  self:want(getmetatable "", whole)
  self:want(f, whole)
  while self.waiting[1] ~= nil do
    local use, value = table.remove(self.waiting), table.remove(self.waiting)
    if not self.is_whole[value] then visitors[type(value)](self, value, use) end
  end
  return self
end

return reach
