-- To reach a sweep, a worker runs the parts of the script that the dealer has run already.
-- Meanwhile it prints nothing, and leaves the dealer's files alone. The engine's writers see to
-- that themselves.
local core = require "rille.core"

local replay = {}

local is_replaying, is_installed = false, false

--- The open files that the dealer writes too.
local shared = setmetatable({ [io.stdout] = true, [io.stderr] = true }, { __mode = "k" })

---@param path any
---@return boolean
local function spares(path) return type(path) == "string" and core.replay_spares(path) end

--- Each takes the usual function and its arguments.
---@type table<table, table<string, function>>
local replacements = { [_G] = {}, [io] = {}, [os] = {}, [getmetatable(io.stdout).__index] = {} }

replacements[_G].print = function() end
replacements[_G].warn = function() end

replacements[getmetatable(io.stdout).__index].write = function(write, file, ...)
  return shared[file] and file or write(file, ...)
end

replacements[io].write = function(_, ...) return io.output():write(...) end

--- It appends, so that points can still write to a log that the set-up opens.
replacements[io].open = function(open, path, mode)
  if type(mode) ~= "string" or not mode:find "[wa+]" or not spares(path) then
    return open(path, mode)
  end
  local file, message, code = open(path, (mode:gsub("^w", "a")))
  if not file then return nil, message, code end
  shared[file] = true
  return file
end

replacements[io].output = function(output, file)
  return output(type(file) == "string" and assert(io.open(file, "w")) or file)
end

replacements[os].tmpname = function(tmpname)
  local path = tmpname()
  core.replay_own(path)
  return path
end

--- A file that is missing now was there for the dealer, which has removed it.
replacements[os].remove = function(remove, path)
  if not spares(path) then remove(path) end
  return true
end

replacements[os].rename = function(rename, from, to)
  if spares(from) then return true end
  if not spares(to) then rename(from, to) end
  os.remove(from)
  return true
end

local function install()
  for library, functions in pairs(replacements) do
    for name, replacement in pairs(functions) do
      local usual = library[name]
      library[name] = function(...)
        if is_replaying then return replacement(usual, ...) end
        return usual(...)
      end
    end
  end
  is_installed = true
end

---@param value boolean
function replay.set(value)
  if value and not is_installed then install() end
  is_replaying = value
  core.replay_set(value)
end

return replay
