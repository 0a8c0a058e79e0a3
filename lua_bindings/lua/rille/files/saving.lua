-- What every save asks before it takes the place of a file.
--
-- A file that holds more than would be written back needs `overwrite = true`. But a script that is
-- run again meets all that it went on to add the last time. So a save leaves a *mark* among the
-- file's extended attributes: the script, the run, and the file's size and time of change. It is
-- void once another program has changed the file. Without it, the content alone decides.
local check = require "rille.check"
local core = require "rille.core"
local names = require "rille.files.names"
local running_script = require "rille.running_script"

local saving = {}

saving.schema = { overwrite = "boolean" }

--- Who last wrote a file: this run, an earlier run of the same text with the same arguments, Rille
--- for something else, or as far as is known another program.
---@alias rille.Origin "this run"|"earlier run"|"rille"|"foreign"

local this_run = ("%x-%x"):format(os.time(), core.hash(tostring(core.clock())))

--- The marks that this run has left, since not every file system keeps them.
---@type table<string, string>
local marks = {}

---@return string "-" at the prompt, where nothing is run again
local function this_script()
  local _, digest, arguments = running_script()
  return digest and ("%s%x"):format(digest, core.hash(arguments or "")) or "-"
end

--- Nil if no file has that name. A pipe or a device is none, and an empty file has nothing to lose.
---@param path string
---@return rille.Origin?, string? and the kind of object that alone fills the file, if that is known
function saving.origin(path)
  local state, stored = core.file_state(path)
  if not state or state:find "^0:" then return nil end
  for _, mark in ipairs { marks[path] or "", stored or "" } do
    local script, run, marked_state, kind = mark:match "^(%S+) (%S+) (%S+) (%S*)$"
    if marked_state == state then
      if run == this_run then return "this run", kind end
      return script ~= "-" and script == this_script() and "earlier run" or "rille", kind
    end
  end
  return "foreign"
end

---@param path string
---@param kind? string
local function mark(path, kind)
  local state = core.file_state(path)
  if not state then return end
  marks[path] = ("%s %s %s %s"):format(this_script(), this_run, state, kind or "")
  core.mark_file(path, marks[path])
end

---@param path string
---@param overwrite? boolean
local function check_absent(path, overwrite)
  if overwrite == false and core.file_state(path) then
    check.fail("%s exists, and overwrite is false; choose another name", path)
  end
end

--- Up to five names, for a message.
---@param list string[]
---@return string
function saving.listing(list)
  local shown = {}
  for k = 1, math.min(#list, 5) do
    shown[k] = list[k]:sub(1, 40):gsub("%c", "?")
  end
  return table.concat(shown, ", ") .. (#list > 5 and (" and %d more"):format(#list - 5) or "")
end

--- A file that cannot be looked into may hold anything.
---@param find_loss fun(origin: rille.Origin): string?
---@param origin rille.Origin
---@return string?
local function look(find_loss, origin)
  local succeeded, result = pcall(find_loss, origin)
  if succeeded then return result end
  local is_obstacle = tostring(result):find "locked" or tostring(result):find "interrupted"
  if type(result) ~= "userdata" or is_obstacle then error(result, 0) end
  return ("what cannot be read (%s)"):format(tostring(result):sub(-160))
end

--- Has `write` make or replace a whole file. `find_loss` says what an old file holds that would not
--- be written back, or nil.
---@param path string
---@param format string
---@param overwrite boolean?
---@param write fun()
---@param find_loss? fun(origin: rille.Origin): string?
---@param kind? string of the object; it replaces another of its kind, whatever their parts
function saving.replace(path, format, overwrite, write, find_loss, kind)
  names.check(path, format)
  if core.replay_spares(path) then return end
  check_absent(path, overwrite)
  local origin, old_kind = saving.origin(path)
  local is_free = overwrite or origin == "earlier run" or kind and kind == old_kind
  local loss = find_loss and origin and not is_free and look(find_loss, origin)
  if loss then
    check.fail(
      "%s holds %s, which this save would destroy; choose another name, or give overwrite = true",
      path,
      loss
    )
  end
  write()
  if find_loss then mark(path, kind) end
end

--- Has `write` add to a file. The file stays this run's own if it was.
---@param path string
---@param format string
---@param overwrite boolean?
---@param write fun()
function saving.add(path, format, overwrite, write)
  names.check(path, format)
  if core.replay_spares(path) then return end
  check_absent(path, overwrite)
  local is_own = saving.origin(path) == "this run"
  write()
  if is_own then mark(path) end
end

return saving
