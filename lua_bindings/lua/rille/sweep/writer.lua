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
  return setmetatable({ store = schema.open(path, true), path = path, keeps_marks = true }, Writer)
end

--- An error or an interrupt is no fault of the points that were being computed.
---@param fault any
function Writer:__close(fault)
  if fault ~= nil and not self.keeps_marks then core.store_clear_marks(self.store) end
  core.store_stop(self.store)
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
  self:queue { "INSERT OR IGNORE INTO names VALUES (?, ?, ?)", self.sweep, name, role }
end

function Writer:make_view()
  local results = keys.sort(check.sorted_keys(self.results))
  local names =
    table.move(results, 1, #results, #self.parameters + 1, { table.unpack(self.parameters) })
  self:queue(schema.view(self.sweep, names))
end

function Writer:add_run()
  local script, hash, arguments = running_script()
  self.run = self:query({ "SELECT coalesce(max(id), 0) + 1 FROM runs" })[1]
  self:queue {
    "INSERT INTO runs VALUES (?, ?, strftime('%Y-%m-%dT%H:%M:%SZ', 'now'), ?, ?, ?, ?, ?)",
    self.run,
    self.sweep,
    core.version,
    (core.host()),
    script or false,
    hash or false,
    arguments or false,
  }
end

--- Claims the store, and blames the points that the last writer was computing when it died. Under
--- MPI one rank's death interrupts the others, so there an interrupt clears nobody by itself.
---@param parameters string[]
---@param depends string
---@param way "alone"|"jobs"|"mpi"
function Writer:begin(parameters, depends, way)
  local marks, listed = core.store_start(self.store, way ~= "mpi"), keys.text(parameters)
  self:queue(schema.tables)
  self:queue { "INSERT OR IGNORE INTO sweeps (parameters, depends) VALUES (?, ?)", listed, depends }
  for k = 1, #marks, 2 do
    if marks[k] > 0 then self:count_crash(marks[k + 1], marks[k]) end
    local put_off = "INSERT OR IGNORE INTO crashes VALUES (?, ?, 1)"
    self:queue { put_off, math.abs(marks[k]), marks[k + 1] }
  end
  self:flush()
  core.store_clear_marks(self.store)
  self.keeps_marks, self.parameters, self.results = false, parameters, {}
  self.sweep =
    self:query({ "SELECT id FROM sweeps WHERE parameters = ? AND depends = ?", listed, depends })[1]
  self.mark_sign = way == "jobs" and -1 or 1
  self:add_run()
  for _, name in ipairs(parameters) do
    self:add_name(name, "parameter")
  end
  local stored = "SELECT name FROM names WHERE sweep = ? AND role = 'result'"
  for _, name in ipairs(self:query { stored, self.sweep }) do
    self.results[name] = true
  end
  self:make_view()
  self:flush()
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
  for k = 5, #outcome, 3 do
    new[#new + 1] = not self.results[outcome[k]] and outcome[k] or nil
  end
  if #new == 0 then return true end
  if #new + #check.sorted_keys(self.results) > cells.most_names then return false end
  for _, name in ipairs(new) do
    self.results[name] = true
    self:add_name(name, "result")
  end
  self:make_view()
  return true
end

local put_point = [[INSERT INTO points VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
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

--- A point and its values are committed together or not at all.
---@param point rille.sweep.Point
---@param status "done"|"failed"|"crashed"
---@param outcome rille.sweep.Outcome
function Writer:record(point, status, outcome)
  local sweep, key, fault, seconds, device = self.sweep, { point.key }, table.unpack(outcome, 1, 3)
  local script = { put_point, sweep, key, status, fault, seconds, device, point.seed, self.run }
  table.move({ writer.choose, point.position, sweep, key }, 1, 4, #script + 1, script)
  for k, name in ipairs(self.parameters) do
    add_cell(script, point.position, name, cells.encode(name, point.values[k]))
  end
  for k = 5, #outcome, 3 do
    add_cell(script, point.position, outcome[k], outcome[k + 1], outcome[k + 2])
  end
  if point.crashes > 0 then
    local forget = { "DELETE FROM crashes WHERE sweep = ? AND seed = ?", sweep, point.seed }
    table.move(forget, 1, 3, #script + 1, script)
  end
  self:queue(script)
end

return writer
