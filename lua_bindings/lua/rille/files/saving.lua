-- What every save asks before it takes the place of a file.
--
-- A file that holds more than would be written back needs `overwrite = true`. The content alone
-- cannot tell whether Rille made a table, or whether a script meets what it added in its last run.
-- So a save leaves a *mark* among the file's extended attributes: the script, the run, the file's
-- size and time of change, and the kind of object. A file without one counts as another program's.
local check = require "rille.check"
local core = require "rille.core"
local inputs = require "rille.sweep.inputs"
local names = require "rille.files.names"
local running_script = require "rille.running_script"

local saving = {}

--- What the mark says of a file.
---@class rille.Origin
---@field is_rerun? boolean an earlier run of this script, with the same arguments, started the file
---@field is_unchanged? boolean nothing but that script has changed it since
---@field is_own? boolean it is unchanged, and did not take over another program's content
---@field kind? string of the object that alone fills it, if it is Rille's own
---@field run? string

--- The marks that this run has left, since not every file system keeps them.
---@type table<string, string>
local marks = {}

---@return string "-" at the prompt, where nothing is run again
local function this_script()
  local _, digest, arguments = running_script.describe()
  return digest and ("%s%x"):format(digest, core.hash(arguments or "")) or "-"
end

--- Nil if no file has that name. A pipe or a device is none, and an empty file has nothing to lose.
---@param path string
---@return rille.Origin?
function saving.origin(path)
  local state, stored = core.file_state(path)
  if not state or state:find "^0:" then return nil end
  local left = marks[path] or ""
  local text = left:find(" " .. state .. " ", 1, true) and left or stored or ""
  local script, run, marked_state, kind = text:match "^(%S+) (%S+) (%S+) (%S*)$"
  local is_own = marked_state == state and kind ~= "foreign"
  return {
    is_rerun = script ~= "-" and script == this_script() and run ~= running_script.run,
    is_unchanged = marked_state == state,
    is_own = is_own,
    kind = is_own and kind or nil,
    run = run,
  }
end

---@param path string
---@param run string that started the file
---@param kind? string
local function mark(path, run, kind)
  local state = core.file_state(path)
  if not state then return end
  marks[path] = ("%s %s %s %s"):format(this_script(), run, state, kind or "")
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

--- The formats that hold several things, by their first bytes. UVFITS is a kind of FITS.
local containers = {
  { start = "^SIMPLE  =", name = "FITS data", fits = true, uvfits = true },
  { start = "^PK\3\4", name = "a .npz or other zip archive", npz = true },
  { start = "^SQLite format 3\0", name = "an SQLite database" },
}

--- What the file holds if it is a container of another format, whatever its name says.
---@param path string
---@param format string
---@return string?
local function other_container(path, format)
  local start = core.file_start(path)
  for _, container in ipairs(containers) do
    if start:find(container.start) then return not container[format] and container.name or nil end
  end
  return format ~= "hdf5" and core.hdf5_start(path) and "HDF5 data" or nil
end

local has_turn = false

local turn_class = {
  __close = function(self)
    local _ <close> = self.lock
    has_turn = false
  end,
}

--- Workers that add to one file take turns, each until it closes the result. Otherwise one could
--- find the file changed and not yet marked by another, and take that for a stranger's work.
---@param path string
---@return table?
function saving.take_turn(path)
  if has_turn or core.team_place() == 0 then return nil end
  local turn = setmetatable({ lock = core.take_turn(path) }, turn_class)
  has_turn = true
  return turn
end

--- Has `write` add to a file. Its mark stays good if this script left it, or starts it.
---@param path string
---@param format string
---@param overwrite boolean?
---@param write fun()
function saving.add(path, format, overwrite, write)
  names.check(path, format)
  local _ <close> = inputs.during_save(path)
  local _ <close> = saving.take_turn(path)
  check_absent(path, overwrite)
  local origin = saving.origin(path)
  write()
  if not origin then
    mark(path, running_script.run)
  elseif origin.is_unchanged and (origin.is_rerun or origin.run == running_script.run) then
    mark(path, origin.run, not origin.is_own and "foreign" or nil)
  end
end

---@class rille.Replacement
---@field kind? string of the object; it replaces another of its kind, whatever their parts
---@field add? fun() writes the same into the old file; a rerun then keeps the rest

--- Has `write` make or replace a whole file. `find_loss` says what an old file holds that would not
--- be written back, or nil.
---@param path string
---@param format string
---@param overwrite boolean?
---@param write fun()
---@param find_loss? fun(origin: rille.Origin): string?
---@param how? rille.Replacement
function saving.replace(path, format, overwrite, write, find_loss, how)
  names.check(path, format)
  local _ <close> = inputs.during_save(path, true)
  check_absent(path, overwrite)
  how = how or {}
  local origin = not overwrite and saving.origin(path)
  local loss = origin and other_container(path, format)
  if origin and find_loss and not loss and not (how.kind and how.kind == origin.kind) then
    loss = look(find_loss, origin)
    if loss and how.add and origin.is_rerun then return saving.add(path, format, nil, how.add) end
  end
  if loss then
    check.fail(
      "%s holds %s, which this save would destroy; choose another name, or give overwrite = true",
      path,
      loss
    )
  end
  write()
  if find_loss then
    mark(path, running_script.run, origin and not origin.is_own and "foreign" or how.kind)
  end
end

return saving
