-- Writing one run of a sweep into a store.
local cells = require "rille.sweep.cells"
local check = require "rille.check"
local core = require "rille.core"
local keys = require "rille.sweep.keys"
local running_script = require "rille.running_script"
local schema = require "rille.sweep.schema"

local writer = {}

---@class rille.sweep.Writer
---@field store userdata
---@field staged any[] statements that are to be committed together
---@field replaces? boolean whether a point that is recorded may be there already
---@field is_given_up? boolean
---@field path? string
---@field sweep integer
---@field run integer
---@field parameters string[]
---@field results table<string, true> the names that the store has
---@field mark_sign integer -1 if the dealer sees deaths itself, so a mark only puts a point off
---@field keeps_marks boolean when the sweep ends in an error
local Writer = {}
Writer.__index = Writer

---@param path? string
---@return rille.sweep.Writer
function writer.open(path)
  return setmetatable(
    { store = schema.open(path, true), path = path, keeps_marks = true, staged = {} },
    Writer
  )
end

--- An error or an interrupt is no fault of the points that were being computed.
---@param fault any
function Writer:__close(fault)
  if fault ~= nil and not self.keeps_marks then core.store_clear_marks(self.store) end
  if not self.is_given_up then core.release(self.store) end
end

--- Ends the writing, and hands the connection over.
---@return userdata
function Writer:give_up()
  core.store_stop(self.store)
  self.is_given_up, self.keeps_marks = true, true
  return self.store
end

function Writer:flush()
  local waits = 0
  while not core.store_flush(self.store, 0.05) do
    waits = waits + 1
    if waits == 100 and self.path then
      warn(("the sweep is waiting to write %s; is a reader holding it?"):format(self.path))
    end
  end
end

---@param script any[]
function Writer:queue(script)
  if core.store_queue(self.store, script) then self:flush() end
end

---@param script any[]
function Writer:stage(script) table.move(script, 1, #script, #self.staged + 1, self.staged) end

--- Commits all that is staged, or none of it.
function Writer:commit()
  self:queue(self.staged)
  self.staged = {}
  self:flush()
end

---@param script any[]
---@return any[]
function Writer:query(script) return core.store_query(self.store, script) end

---@param seed integer
---@param sweep? integer
function Writer:count_crash(seed, sweep)
  self:queue {
    [[INSERT INTO crashes VALUES (?, ?, 1)
      ON CONFLICT (sweep, seed) DO UPDATE SET count = count + 1]],
    sweep or self.sweep,
    seed,
  }
end

---@param name string
---@param role "parameter"|"result"
function Writer:add_name(name, role)
  self:stage { "INSERT OR IGNORE INTO names VALUES (?, ?, ?)", self.sweep, name, role }
end

--- The view shows each name, and the sweep's checksum covers them.
function Writer:stage_names()
  local results = keys.sort(check.sorted_keys(self.results))
  local names =
    table.move(results, 1, #results, #self.parameters + 1, { table.unpack(self.parameters) })
  self:stage(schema.view(self.sweep, names))
  self:stage { schema.seal_sweep, self.sweep }
end

function Writer:add_run()
  local script, hash, arguments = running_script.describe()
  self.run = self:query({ "SELECT coalesce(max(id), 0) + 1 FROM runs" })[1]
  self:stage {
    "INSERT INTO runs VALUES (?, ?, strftime('%Y-%m-%dT%H:%M:%SZ', 'now'), ?, ?, ?, ?, ?, ?)",
    self.run,
    self.sweep,
    core.version,
    (core.host()),
    script or false,
    hash or false,
    arguments or false,
    running_script.run,
  }
end

--- Claims the store, and blames the points that the last writer was computing when it died. Under
--- MPI one rank's death interrupts the others, so there an interrupt clears nobody by itself.
---@param way "alone"|"jobs"|"mpi"
function Writer:claim(way)
  local marks = core.store_start(self.store, way ~= "mpi")
  self:query(schema.scratch)
  self:queue(schema.upgrades[schema.format_of(self.store, self.path)])
  for k = 1, #marks, 2 do
    if marks[k] > 0 then self:count_crash(marks[k + 1], marks[k]) end
    local put_off = "INSERT OR IGNORE INTO crashes VALUES (?, ?, 1)"
    self:queue { put_off, math.abs(marks[k]), marks[k + 1] }
  end
  self:flush()
  core.store_clear_marks(self.store)
  self.keeps_marks, self.mark_sign = false, way == "jobs" and -1 or 1
end

--- Records a run of a sweep.
---@param sweep integer
---@param parameters string[]
---@param replaces? boolean
function Writer:begin(sweep, parameters, replaces)
  self.sweep, self.parameters, self.results, self.replaces = sweep, parameters, {}, replaces
  self:add_run()
  for _, name in ipairs(parameters) do
    self:add_name(name, "parameter")
  end
  self:stage_names()
  self:commit()
  local stored = "SELECT name FROM names WHERE sweep = ? AND role = 'result'"
  for _, name in ipairs(self:query { stored, sweep }) do
    self.results[name] = true
  end
  if next(self.results) == nil then return end
  self:stage_names()
  self:commit()
end

--- Notes the point that a worker is computing, or that it computes none.
---@param rank integer
---@param point? rille.sweep.Point
function Writer:mark(rank, point)
  core.store_mark(
    self.store,
    rank,
    point and self.mark_sign * self.sweep or 0,
    point and point.seed or 0
  )
end

--- False if the store would then have too many.
---@param outcome rille.sweep.Outcome
---@return boolean
function Writer:admit_names(outcome)
  local new = {}
  for k = 1, #outcome.cells, 3 do
    new[#new + 1] = not self.results[outcome.cells[k]] and outcome.cells[k] or nil
  end
  if #new == 0 then return true end
  if #new + #check.sorted_keys(self.results) > cells.most_names then return false end
  for _, name in ipairs(new) do
    self.results[name] = true
    self:add_name(name, "result")
  end
  self:stage_names()
  self:queue(self.staged)
  self.staged = {}
  return true
end

local put_point = [[INSERT INTO points VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, NULL)
  ON CONFLICT (sweep, key) DO UPDATE
  SET status = ?3, error = ?4, seconds = ?5, device = ?6, run = ?8]]
writer.choose = "REPLACE INTO chosen SELECT ?, id FROM points WHERE sweep = ? AND key = ?"
local put_cell = "REPLACE INTO cells SELECT point, ?, ?, ? FROM chosen WHERE position = ?"

---@param script any[]
---@param position integer
---@param name string
---@param kind string|false
---@param stored any
local function add_cell(script, position, name, kind, stored)
  local last = #script
  script[last + 1], script[last + 2], script[last + 3] = put_cell, name, kind
  script[last + 4], script[last + 5] = cells.is_blob(kind) and { stored } or stored, position
end

local of_chosen = "(SELECT point FROM chosen WHERE position = ?)"
local drop_cells = "DELETE FROM cells WHERE point = " .. of_chosen
local drop_inputs = "DELETE FROM inputs WHERE point = " .. of_chosen
local put_input = "REPLACE INTO inputs SELECT point, ?, ?, ?, ? FROM chosen WHERE position = ?"
local seal_point = schema.seal_points .. "id = " .. of_chosen

---@param script any[]
---@param ... any
local function add(script, ...) table.move({ ... }, 1, select("#", ...), #script + 1, script) end

--- A point and its values are committed together or not at all. A temporary store needs neither
--- inputs nor checksums.
---@param point rille.sweep.Point
---@param status "done"|"failed"|"crashed"
---@param outcome rille.sweep.Outcome
function Writer:record(point, status, outcome)
  local sweep, key, position, found = self.sweep, { point.key }, point.position, outcome.cells
  local script = {
    put_point,
    sweep,
    key,
    status,
    outcome.fault,
    outcome.seconds,
    outcome.device,
    point.seed,
    self.run,
    writer.choose,
    position,
    sweep,
    key,
  }
  if self.replaces then add(script, drop_cells, position, drop_inputs, position) end
  for k, name in ipairs(self.parameters) do
    add_cell(script, position, name, cells.encode(name, point.values[k]))
  end
  for k = 1, #found, 3 do
    add_cell(script, position, found[k], found[k + 1], found[k + 2])
  end
  for k = 1, self.path and #outcome.inputs or 0, 4 do
    local kind, name, digest, stamp = table.unpack(outcome.inputs, k, k + 3)
    add(script, put_input, kind, name, digest, stamp, position)
  end
  if self.path then add(script, seal_point, position) end
  if point.crashes > 0 then
    add(script, "DELETE FROM crashes WHERE sweep = ? AND seed = ?", sweep, point.seed)
  end
  self:queue(script)
end

return writer
