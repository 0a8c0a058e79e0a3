-- Scratch files, outside data, and the programs of this build.
local busted = require "busted"
local lfs = require "lfs"

local files = {}

function files.quote(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

--- A shell command's output, with its errors, and its exit code.
function files.run(command)
  local pipe = assert(io.popen("{ " .. command .. "; } 2>&1"))
  local output = pipe:read "a"
  return output, select(3, pipe:close())
end

local folder
busted.subscribe({ "exit" }, function()
  if folder then files.run("rm -r " .. files.quote(folder)) end
  return nil, true
end)

--- A path in a folder that is removed at the end.
function files.scratch(name)
  folder = folder or files.run("mktemp -d"):match "[^\n]+"
  return folder .. "/" .. name
end

function files.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function files.write(name, content)
  local file <close> = assert(io.open(files.scratch(name), "wb"))
  assert(file:write(content))
  return files.scratch(name)
end

local data = os.getenv "RILLE_TEST_DATA"

--- A reference file: the project's own if it has one of that name, else one of the outside data.
function files.data(name)
  local own = "tests/data/" .. name
  return lfs.attributes(own) and own or data .. "/" .. name
end

--- `it`, but pending when there is no outside data.
function files.with_data(title, body)
  if data and data ~= "" then return busted.it(title, body) end
  busted.pending(title .. " (needs RILLE_TEST_DATA)")
end

files.build = os.getenv "RILLE_BUILD_FOLDER" or "build"
files.program = files.quote(files.build .. "/bin/rille")
files.has_casacore = io.open(files.build .. "/lib/rille-casacore") ~= nil

return files
