-- A point's *inputs* are what it reads from outside its process: files, stores, lists of
-- files and environment variables. Each is stored with a digest, and the point is stale once that
-- has changed.
local core = require "rille.core"

local inputs = {}

local getenv = os.getenv -- as it was before a sweep began to note its calls
local most_known = 10000

---@class rille.sweep.Reading what one point has read so far
---@field list string[] the kind, the name, the digest and the stamp of each input
---@field seen table<string, true> by kind and name; files that the point has made are among them
---@field touched table<string, true> files that it has changed in part
---@field saves integer under way, whose look at the old file is no input
---@field program_start? number the time at which it first ran another program
---@field commands? string of all those programs
---@field outer? rille.sweep.Reading that of a point whose function runs this sweep
local Reading = {}
Reading.__index = Reading

---@type rille.sweep.Reading?
local current

--- The last stamp and digest of each file, so that many points can load one file cheaply.
local known, known_count = {}, 0

---@param path string
---@param stored? {stamp: string, digest: string}
---@return string, string
local function digest_file(path, stored)
  local stamp = core.stamp_file(path)
  for _, last in pairs { known[path], stored } do
    if stamp ~= "" and stamp == last.stamp then return last.digest, stamp end
  end
  if known_count == most_known then
    known, known_count = {}, 0
  end
  known[path], known_count = { stamp = stamp, digest = core.digest_file(path) }, known_count + 1
  return known[path].digest, stamp
end

--- By kind, what gives an input's digest, and its stamp if it has one.
---@type table<string, fun(name: string, stored?: table): string, string?>
local digests = { file = digest_file }

function digests.pattern(pattern) return core.digest(core.glob(pattern)) end

function digests.variable(name) return core.digest { getenv(name) } end

function digests.store(path) return require("rille.sweep.stored").digest(path) end

--- Whether a program that the point ran has written the file. Its command must have named it.
---@param path string
---@return boolean
function Reading:is_output(path)
  return self.program_start ~= nil
    and self.commands:find(path:match "[^/]*/*$", 1, true) ~= nil
    and select(2, core.stamp_file(path)) >= self.program_start
end

--- Says that the present point, if there is one, is about to read something.
---@param kind "file"|"pattern"|"variable"|"store"
---@param name any
function inputs.note(kind, name)
  if not current or current.saves > 0 or type(name) ~= "string" or name:find "%z" then return end
  if current.seen[kind .. name] then return end
  current.seen[kind .. name] = true
  if kind == "file" and current:is_output(name) then return end
  local digest, stamp = digests[kind](name)
  table.move({ kind, name, digest, stamp or "" }, 1, 4, #current.list + 1, current.list)
end

core.on_load(function(path) inputs.note("file", path) end)

--- Says that the point changes a file. What it reads from one that it has made is no input.
---@param path any
---@param is_made? boolean it writes all of it
function inputs.note_write(path, is_made)
  if not current or type(path) ~= "string" then return end
  current.touched[path] = true
  if is_made then current.seen["file" .. path] = true end
end

--- Says that the point starts another program, whose output files are no inputs either.
---@param command any
function inputs.note_program(command)
  if not current or type(command) ~= "string" then return end
  current.program_start = current.program_start or core.next_file_time()
  current.commands = (current.commands or "") .. command
end

local ends_save = {
  __close = function(self) self.reading.saves = self.reading.saves - 1 end,
}

--- Likewise, for one of Rille's saves, which lasts until the result is closed.
---@param path string
---@param is_made? boolean
---@return table?
function inputs.during_save(path, is_made)
  if not current then return nil end
  inputs.note_write(path, is_made)
  current.saves = current.saves + 1
  return setmetatable({ reading = current }, ends_save)
end

--- Starts the list of a point's inputs, which lasts until the result is closed.
---@return rille.sweep.Reading
function inputs.begin()
  current =
    setmetatable({ list = {}, seen = {}, touched = {}, saves = 0, outer = current }, Reading)
  return current
end

function Reading:__close() current = self.outer end

--- A file that the point has changed counts as the point left it, so that a rerun does not change
--- it twice. The inputs are also those of any enclosing point.
---@return string[]
function Reading:finish()
  local list = self.list
  current = self.outer
  for k = 1, #list, 4 do
    local is_file, name = list[k] == "file", list[k + 1]
    local is_removed = is_file and self.commands and select(2, core.stamp_file(name)) == 0
    if is_file and self.touched[name] or is_removed then
      list[k + 2], list[k + 3] = digest_file(name)
    end
    inputs.note(list[k], name)
  end
  return list
end

--- The present digest and stamp of a stored input, which is also one of any enclosing point.
---@param kind string
---@param name string
---@param stored {stamp: string, digest: string}
---@return string, string
function inputs.look_again(kind, name, stored)
  inputs.note(kind, name)
  local digest, stamp = digests[kind](name, stored)
  return digest, stamp or ""
end

--- For a message.
---@param kind string
---@param name string
---@return string
function inputs.describe(kind, name)
  local wordings = { pattern = "the list of %s", variable = "the environment's %s" }
  return (wordings[kind] or "%s"):format(name)
end

return inputs
