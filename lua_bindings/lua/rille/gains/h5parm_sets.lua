-- Which set of an H5parm a solution is saved as, and what becomes of the others.
local check = require "rille.check"
local core = require "rille.core"
local hdf5 = require "rille.files.hdf5"
local inputs = require "rille.sweep.inputs"
local names = require "rille.files.names"
local options = require "rille.options"
local saving = require "rille.files.saving"

local sets = {}

local first_set = "sol000"
local own_parts = {
  amplitude000 = true,
  antenna = true,
  clock000 = true,
  phase000 = true,
  source = true,
  tec000 = true,
}
local own_attributes = {
  h5parm_version = true,
  rille_combined_scans = true,
  rille_combined_windows = true,
  rille_format = true,
  rille_interleaved = true,
  rille_scans = true,
  rille_time_offset = true,
  rille_windows = true,
  TITLE = true,
  AXES = true,
}

--- For each file that an earlier run of this script made, the sets that this run has written again.
---@type table<string, table<string, boolean>>
local rewritten = {}

--- Whether the file holds no more than one save without a set's name leaves. DP3 and LoSoTo add
--- attributes of their own to what they touch, and start a file with HDF5's superblock 0, not 2.
---@param path string
---@param objects string[]
---@param attributes string[]
---@return boolean
local function holds_one_save(path, objects, attributes)
  local is_own = core.file_start(path):find "^\x89HDF....\2" ~= nil
  local has_version = false
  for _, name in ipairs(objects) do
    is_own = is_own and (name == "/sol000" or own_parts[name:match "^/sol000/([^/]+)"] or false)
  end
  for _, name in ipairs(attributes) do
    is_own = is_own and own_attributes[name:match "^/sol000[^\n]*\n(.*)"] or false
    has_version = has_version or name == "/sol000\nh5parm_version"
  end
  return is_own and has_version
end

--- The items, whose names start within a set, for the set of that name.
---@param list table[]
---@param set string
---@return table[]
local function within(list, set)
  local moved = {}
  for k, item in ipairs(list) do
    moved[k] = options.merge(item, { "/" .. set .. item[1] })
  end
  return moved
end

---@param path string
---@param file rille.gains.Contents
---@param set string
---@param overwrite? boolean
---@return boolean whether it was written, which it is not if the name is taken
local function add(path, file, set, overwrite)
  local is_written = true
  saving.add(path, "hdf5", overwrite, function()
    local datasets, attributes = within(file.datasets, set), within(file.attributes, set)
    is_written = core.write_hdf5_group(path, datasets, attributes, "/" .. set, overwrite)
  end)
  return is_written
end

--- Another writer may take a name between the look and the lock, and then the next is tried.
---@param path string
---@param file rille.gains.Contents
---@param objects string[]
---@return string
local function add_next(path, file, objects)
  local is_taken, number = {}, -1
  for _, name in ipairs(objects) do
    is_taken[name:sub(2)] = true
  end
  while true do
    number = number + 1
    local set = ("sol%03d"):format(number)
    if not is_taken[set] and add(path, file, set) then return set end
  end
end

--- A script that is run again gives its solutions the names that they got the first time. Each
--- replaces the set of its name, and the other sets stay.
---@param path string
---@param file rille.gains.Contents
---@param named? string
---@return string
local function save_again(path, file, named)
  local used, set, number = rewritten[path] or {}, named or first_set, 0
  local is_alone = true -- so far, the first set; each save without a name then replaces it
  for name in pairs(used) do
    is_alone = is_alone and name == first_set
  end
  while not named and not is_alone and used[set] do
    number = number + 1
    set = ("sol%03d"):format(number)
  end
  add(path, file, set, true)
  rewritten[path], used[set] = used, true
  return set
end

--- Gives the name of the set that was written.
---@param path string
---@param file rille.gains.Contents
---@param opts {set?: string, overwrite?: boolean}
---@return string
function sets.save(path, file, opts)
  names.check(path, "hdf5")
  local _ <close> = inputs.during_save(path)
  local _ <close> = saving.take_turn(path)
  local origin = opts.overwrite == nil and saving.origin(path)
  if opts.set == first_set then -- so that a later save without a name does not take it for its own
    file.attributes[#file.attributes + 1] = { "\nrille_named", opts.set, width = 1 }
  end
  local is_hdf5 = origin and core.hdf5_start(path) ~= nil
  local is_again = origin and origin.is_rerun and origin.is_unchanged and is_hdf5
  if is_again and not (rewritten[path] or {})[opts.set] then
    return save_again(path, file, opts.set)
  end
  if opts.set then
    if not add(path, file, opts.set, opts.overwrite) then
      local cure = "name another, or give overwrite = true to replace that set"
      check.fail("%s already has the set '%s'; %s", path, opts.set, cure)
    end
    return opts.set
  end
  if is_hdf5 then
    local objects, attributes = hdf5.list(path)
    if (objects[1] or attributes[1]) and not holds_one_save(path, objects, attributes) then
      local set = add_next(path, file, objects)
      warn(("%s keeps what it held, and this solution is its set '%s'"):format(path, set))
      return set
    end
  end
  local datasets, attributes = within(file.datasets, first_set), within(file.attributes, first_set)
  hdf5.replace(path, datasets, attributes, is_hdf5 or opts.overwrite)
  return first_set
end

return sets
