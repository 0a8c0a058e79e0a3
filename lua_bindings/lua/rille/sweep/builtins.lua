-- The values that every process has, and that a sweep therefore sends by name: Lua's and Rille's
-- libraries, Rille's modules and classes, and functions written in C.
--
-- A name is a list of words between line breaks. The first says where to start, and the rest are
-- keys: "library", its name; or "module", the module to load, and the module to look in.
local libraries = require "rille.libraries"
local ordered = require "rille.sweep.ordered"
local public = require "rille.public"
local substitutes = require "rille.sweep.substitutes"

local builtins = {}

--- The script's own table of globals, as Rille's functions see it.
builtins.globals = "globals"

---@type table<any, string>
local names = {}

--- Of several names, the least is the same in every run.
---@param value any
---@param name string
local function offer(value, name)
  local kind = type(value)
  if kind ~= "function" and kind ~= "userdata" then return end
  if not names[value] or name < names[value] then names[value] = name end
end

for library, originals in pairs(libraries.originals) do
  local start = "library\n" .. (libraries.names[library] or "_G")
  names[library] = library ~= _G and start or nil
  for key, value in pairs(originals) do
    if type(key) == "string" then offer(value, start .. "\n" .. key) end
  end
end

--- Whether a module is part of Rille.
---@param name any
---@return boolean
function builtins.is_own_module(name)
  return name == "rille.core" or libraries.is_c_function(package.preload[name])
end

---@param f function
---@return boolean
function builtins.is_own_function(f)
  return debug.getinfo(f, "S").source:find "^.%[rille%] " ~= nil
end

--- The module whose loading defines a class.
---@param kind string
---@return string
local function module_of(kind)
  local file = debug.getinfo(public.summaries[kind], "S").source:match "%] (.*)%.lua$"
  return "rille." .. file:gsub("/init$", ""):gsub("/", ".")
end

--- Names the C functions of a module, and of its tables.
---@param module any
---@param start string
---@param depth integer
local function add_functions(module, start, depth)
  if libraries.is_c_function(module) then names[module] = names[module] or start end
  if type(module) ~= "table" or depth == 0 then return end
  for _, key in ipairs(ordered.keys(module)) do
    if type(key) == "string" then
      add_functions(rawget(module, key), start .. "\n" .. key, depth - 1)
    end
  end
end

--- Modules may have been loaded since the last sweep.
function builtins.find_modules()
  for name, module in pairs(package.loaded) do
    if type(module) == "table" and not names[module] and builtins.is_own_module(name) then
      names[module] = ("module\n%s\n%s"):format(name, name)
    end
  end
  for kind, class in pairs(public.classes) do
    names[class] = names[class]
      or ("module\n%s\nrille.public\nclasses\n%s"):format(module_of(kind), kind)
  end
end

--- It takes a while, and few functions hold a C function that is in no library.
local function find_functions()
  for _, kind in ipairs(ordered.keys(public.kinds)) do
    local module = public.classes[kind] and module_of(kind) or "rille.core"
    add_functions(
      public.kinds[kind],
      ("module\n%s\nrille.public\nkinds\n%s"):format(module, kind),
      1
    )
  end
  for _, name in ipairs(ordered.keys(package.loaded)) do
    if
      name == "rille.core" or type(name) == "string" and package.searchpath(name, package.cpath)
    then
      add_functions(package.loaded[name], ("module\n%s\n%s"):format(name, name), 2)
    end
  end
end

--- Nil if it is none of them.
---@param value any
---@return string?
function builtins.name(value)
  value = substitutes.original[value] or value
  if not names[value] and libraries.is_c_function(value) then find_functions() end
  return names[value]
end

--- What a sweep's function is to have for a name.
---@param name string
---@return any
function builtins.find(name)
  if name == builtins.globals then return _G end
  local word = name:gmatch "[^\n]+"
  local value
  if word() == "module" then
    require(word())
    value = package.loaded[word()]
  else
    value = libraries.tables[word()] or _G
  end
  for key in word do
    value = (libraries.originals[value] or value)[key]
  end
  return substitutes.of[value] or value
end

return builtins
