-- What a sweep's function finds in place of some of Lua's own functions. They do the same, but note
-- the point's inputs, keep to the function's own globals, or go through tables in a fixed order.
local inputs = require "rille.sweep.inputs"
local libraries = require "rille.libraries"
local options = require "rille.options"
local ordered = require "rille.sweep.ordered"
local sharing = require "rille.sharing"

local substitutes = {}

--- Those of the function that is running, or else the script's.
substitutes.globals = _G

local base, files, system =
  libraries.originals[_G], libraries.originals[io], libraries.originals[os]

local globals = { next = ordered.next, pairs = ordered.pairs }

---@param chunk string|function
---@param name? string
---@param mode? string
---@param ... table the environment, which may be given as nil
---@return function?, string?
function globals.load(chunk, name, mode, ...)
  if select("#", ...) > 0 then return base.load(chunk, name, mode, ...) end
  return base.load(chunk, name, mode, substitutes.globals)
end

---@param path? string
---@param mode? string
---@param ... table
---@return function?, string?
function globals.loadfile(path, mode, ...)
  inputs.note("file", path)
  if select("#", ...) > 0 then return base.loadfile(path, mode, ...) end
  return base.loadfile(path, mode, substitutes.globals)
end

---@param path? string
---@return any ...
function globals.dofile(path) return assert(globals.loadfile(path))() end

--- Each place that is tried is an input.
---@param name string
---@param path string
---@param ... string
---@return string?, string?
local function search_path(name, path, ...)
  local search = libraries.originals[package].searchpath
  for template in path:gmatch "[^;]+" do
    local found, message = search(name, template, ...)
    inputs.note("file", found or message:match "no file '(.*)'")
    if found then break end
  end
  return search(name, path, ...)
end

--- A module that the script has not loaded is loaded for one point, so that it keeps no state.
---@param name string
---@return any, any?
function globals.require(name)
  if
    package.loaded[name]
    or type(name) ~= "string"
    or libraries.is_c_function(package.preload[name])
  then
    return base.require(name)
  end
  sharing.undo_later("module " .. name, function() package.loaded[name] = nil end)
  if package.preload[name] then return base.require(name) end
  inputs.note("variable", "LUA_PATH")
  local path = search_path(name, package.path)
  if not path then
    search_path(name, package.cpath)
    return base.require(name)
  end
  local module = assert(base.loadfile(path, "bt", substitutes.globals))(name, path)
  package.loaded[name] = module or package.loaded[name] or true
  return package.loaded[name], path
end

--- They take their places in Lua's own tables while a sweep runs.
---@type table<table, table<string, function>>
substitutes.in_libraries = { [io] = {}, [os] = {}, [package] = { searchpath = search_path } }
local for_io, for_os = substitutes.in_libraries[io], substitutes.in_libraries[os]

---@param path string
---@param mode? string
---@return file*?, string?
function for_io.open(path, mode)
  local letters = type(mode) == "string" and mode or "r"
  if letters:find "[wa+]" then inputs.note_write(path, letters:find "w" ~= nil) end
  if letters:find "[r+]" then inputs.note("file", path) end
  return files.open(path, mode)
end

---@param ... any
---@return function
function for_io.lines(...)
  inputs.note("file", (...))
  return files.lines(...)
end

--- The default file that a point chooses holds for that point.
---@param choose function io.input or io.output
local function restore_later(choose)
  local former = choose()
  sharing.undo_later(choose, function()
    if io.type(choose()) == "file" then choose():flush() end
    if io.type(former) == "file" then choose(former) end
  end)
end

---@param ... string|file*
---@return file*
function for_io.input(...)
  inputs.note("file", (...))
  restore_later(files.input)
  return files.input(...)
end

---@param ... string|file*
---@return file*
function for_io.output(...)
  inputs.note_write((...), true)
  restore_later(files.output)
  return files.output(...)
end

---@param ... string
---@return file*?, string?
function for_io.popen(...)
  inputs.note_program((...))
  return files.popen(...)
end

---@param ... string
---@return boolean?, string?, integer?
function for_os.execute(...)
  inputs.note_program((...))
  return system.execute(...)
end

---@param locale? string
---@param ... string
---@return string?
function for_os.setlocale(locale, ...)
  local former = locale and system.setlocale()
  if former then sharing.undo_later("locale", function() system.setlocale(former) end) end
  return system.setlocale(locale, ...)
end

---@param name string
---@return string?
function for_os.getenv(name)
  inputs.note("variable", name)
  return system.getenv(name)
end

---@return string
function for_os.tmpname()
  local path = system.tmpname()
  inputs.note_write(path, true)
  return path
end

---@param path string
---@return boolean?, string?
function for_os.remove(path)
  inputs.note_write(path)
  return system.remove(path)
end

---@param from string
---@param to string
---@return boolean?, string?
function for_os.rename(from, to)
  inputs.note("file", from)
  inputs.note_write(from)
  inputs.note_write(to, true)
  return system.rename(from, to)
end

--- Each substitute by its original, and the reverse.
---@type table<function, function>, table<function, function>
substitutes.of, substitutes.original = {}, {}
for library, functions in pairs(options.merge(substitutes.in_libraries, { [_G] = globals })) do
  for name, substitute in pairs(functions) do
    local original = libraries.originals[library][name]
    if original then
      substitutes.of[original], substitutes.original[substitute] = substitute, original
    end
  end
end

--- A table of globals that has only Lua's own.
---@return table
function substitutes.new_globals()
  local own = {}
  for name, value in pairs(base) do
    own[name] = substitutes.of[value] or value
  end
  own._G = own
  return own
end

return substitutes
