-- Lua's libraries and Rille's as they are before a script runs. Every process has them, so a sweep
-- sends only what the script has added to them or replaced.
local libraries = {}

--- By name, such as "math" or "rille.thermal".
---@type table<string, table>
libraries.tables = {}

---@type table<table, string>
libraries.names = {}

--- A copy of each library's first entries, and of the globals'.
---@type table<table, table>
libraries.originals = {}

---@param value any
---@return boolean
function libraries.is_c_function(value)
  return type(value) == "function" and debug.getinfo(value, "S").what == "C"
end

--- Under stock Lua a script may have defined things before it loads Rille.
---@param library table
---@param is_original fun(value: any): boolean
local function copy(library, is_original)
  libraries.originals[library] = {}
  for key, value in next, library do
    if is_original(value) then libraries.originals[library][key] = value end
  end
end

---@param value any
---@return boolean
local function is_no_lua_function(value)
  return type(value) ~= "function" or libraries.is_c_function(value)
end

---@param name string
---@param library table
---@param is_original? fun(value: any): boolean
local function add(name, library, is_original)
  libraries.tables[name], libraries.names[library] = library, name
  copy(library, is_original or is_no_lua_function)
end

---@param rille table
function libraries.note(rille)
  for name in ("coroutine debug io math os package string table utf8"):gmatch "%w+" do
    add(name, package.loaded[name])
  end
  add("the strings' metatable", getmetatable "")
  add("rille", rille)
  for name, value in pairs(rille) do
    if type(value) == "table" then add("rille." .. name, value) end
  end
  local function is_library(value) return libraries.names[value] ~= nil end
  add("package.preload", package.preload, libraries.is_c_function)
  add("package.searchers", package.searchers)
  add("package.loaded", package.loaded, is_library)
  copy(
    _G,
    function(value)
      return libraries.is_c_function(value) or is_library(value) or value == _VERSION
    end
  )
end

return libraries
