-- Sweeps in processes of their own: alone, with --jobs, and under MPI on this host.
local busted = require "busted"
local files = require "support.files"

local sweep = {}

local quote = files.quote

--- Open MPI refuses root, so root runs it as nobody, from a copy of the build that nobody can read.
local as_user = files.run "id -u" == "0\n" and "setpriv --reuid=65534 --regid=65534 --clear-groups"
  or ""
local mpirun = "mpirun -n 4 -H localhost --oversubscribe --bind-to none --mca pml ob1 "
  .. "--mca btl self,vader --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 1"

local function copy_build()
  local copy =
    "mkdir -p %s/{bin,lib} && cp %s/bin/rille %s/bin && cp %s/lib/librille_{*.so.1,mpi.so} %s/lib"
  local from, to = quote(files.build), quote(files.scratch "build")
  if not io.open(files.scratch "build/bin/rille") then
    files.run("bash -c " .. quote(copy:format(to, from, to, from, to)))
    files.run(("chmod a+x %s && chmod -R a+rX %s"):format(quote(files.scratch ""), to))
  end
  return to .. "/bin/rille"
end

local commands = {
  alone = function() return copy_build() end,
  jobs = function() return copy_build() .. " --jobs 3" end,
  mpi = function() return ("%s env HOME=. %s %s"):format(as_user, mpirun, copy_build()) end,
}

local Place = {}
Place.__index = Place

--- A fresh folder with the script `s.lua`.
function sweep.place(script)
  local folder = files.run("mktemp -d -p " .. quote(files.scratch "")):match "([^/]+)\n"
  local self = setmetatable({ name = folder }, Place)
  files.run("chmod a+rwx " .. quote(self:path ""))
  self:write(script)
  return self
end

function Place:path(name) return files.scratch(self.name .. "/" .. name) end

function Place:write(script)
  files.run("chmod a+r " .. quote(files.write(self.name .. "/s.lua", script)))
end

function Place.command(_, way) return commands[way]() .. " --device cpu s.lua" end

function Place:shell(line)
  return files.run(
    ("cd %s && timeout -s KILL 120 bash -c %s"):format(quote(self:path ""), quote(line))
  )
end

function Place:run(way, words) return self:shell(self:command(way) .. " " .. (words or "")) end

--- Starts the script in a process group of its own, waits for a condition, and runs a command.
function Place:meanwhile(way, condition, command)
  local line = "set -m; %s & job=$!; until %s; do kill -0 $job && ((SECONDS < 60)) || break; "
    .. "sleep 0.01; done; %s; wait $job"
  return self:shell(line:format(self:command(way), condition, command))
end

sweep.has_mpi = io.open(files.build .. "/lib/librille_mpi.so") ~= nil
  and select(2, files.run "command -v mpirun") == 0

--- Calls `body` with options that compute the points in this process, and in a worker.
function sweep.in_and_out(title, body)
  busted.it(title .. " (here)", function() body {} end)
  busted.it(title .. " (in a worker)", function() body { timeout = 600 } end)
end

--- Calls `body` with each way of running. MPI's needs its plug-in, and leaks by design.
function sweep.each_way(title, ways, body)
  for way in ways:gmatch "%a+" do
    local name = ("%s (%s)%s"):format(title, way, way == "mpi" and " #slow" or "")
    local is_possible = way ~= "mpi" or sweep.has_mpi
    busted[is_possible and "it" or "pending"](name, function() body(way) end)
  end
end

return sweep
