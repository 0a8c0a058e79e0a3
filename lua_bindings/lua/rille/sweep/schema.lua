-- The tables of a store. docs/sweeps.md describes them for those who read it by SQL.
local check = require "rille.check"
local core = require "rille.core"

local schema = {}

-- The format covers these tables, the keys, seeds, digests and checksums, the kinds of cells, and
-- STORE-running.
local application = 0x52696C65 -- "Rile"
schema.format = 2

schema.last_run = "(SELECT max(id) FROM runs WHERE sweep = sweeps.id)"

--- Of a row of `sweeps`, with its names and its last run; and of a row of `points`, with its cells
--- and inputs.
schema.sweep_checksum = ([[checksum(id, parameters, depends, digest, %s,
  (SELECT sum(checksum(name, role)) FROM names WHERE sweep = sweeps.id))]]):format(schema.last_run)
local point_checksum = [[checksum(sweep, key, status, error, seconds, device, seed, run,
  (SELECT sum(checksum(cells.name, kind, value)) FROM %s),
  (SELECT sum(checksum(kind, name, digest)) FROM inputs WHERE point = points.id))]]

--- The second wants a condition after it.
schema.seal_sweep = ("UPDATE sweeps SET checksum = %s WHERE id = ?"):format(schema.sweep_checksum)
schema.seal_points = ("UPDATE points SET checksum = %s WHERE "):format(
  point_checksum:format "cells WHERE point = points.id"
)

--- A damaged index can hide a cell from one search and not from another, so this looks each up by
--- name, as readers do. SQLite takes a point's sweep and key from their index, so the row's own are
--- compared with those.
schema.is_sound = ([[(checksum IS %s AND (sweep, key) IS
  (SELECT own.sweep, own.key FROM points AS own WHERE own.id = points.id))]]):format(
  point_checksum:format [[names CROSS JOIN cells ON point = points.id AND cells.name = names.name
    WHERE names.sweep = points.sweep]]
)

local sweeps = [[CREATE TABLE sweeps (id INTEGER PRIMARY KEY, parameters TEXT NOT NULL,
  depends TEXT NOT NULL, digest TEXT, parts TEXT, count INTEGER NOT NULL, checksum INTEGER)]]

--- What format 2 has added.
local additions = {
  [[CREATE TABLE inputs (point INTEGER, kind TEXT, name TEXT, digest TEXT NOT NULL, stamp TEXT,
    PRIMARY KEY (point, kind, name)) WITHOUT ROWID]],
  "CREATE INDEX runs_of_sweep ON runs (sweep)",
  [[CREATE TRIGGER count_points AFTER INSERT ON points
    BEGIN UPDATE sweeps SET count = count + 1 WHERE id = new.sweep; END]],
  ("PRAGMA user_version = %d"):format(schema.format),
}

--- By a file's format, where 0 is an empty one, the statements that give it the present format.
---@type table<integer, string[]>
schema.upgrades = { [schema.format] = {} }

schema.upgrades[0] = {
  ("PRAGMA application_id = %d"):format(application),
  sweeps,
  [[CREATE TABLE runs (id INTEGER PRIMARY KEY, sweep INTEGER NOT NULL, started TEXT,
    version TEXT, host TEXT, script TEXT, script_hash TEXT, arguments TEXT, process TEXT)]],
  [[CREATE TABLE names (sweep INTEGER, name TEXT, role TEXT,
    PRIMARY KEY (sweep, name)) WITHOUT ROWID]],
  [[CREATE TABLE points (id INTEGER PRIMARY KEY, sweep INTEGER NOT NULL,
    key BLOB NOT NULL, status TEXT NOT NULL, error TEXT, seconds REAL, device TEXT, seed INTEGER,
    run INTEGER, checksum INTEGER, UNIQUE (sweep, key))]],
  [[CREATE TABLE cells (point INTEGER NOT NULL, name TEXT NOT NULL, kind TEXT, value,
    UNIQUE (point, name))]],
  [[CREATE TABLE crashes (sweep INTEGER, seed INTEGER, count INTEGER NOT NULL,
    PRIMARY KEY (sweep, seed)) WITHOUT ROWID]],
  table.unpack(additions),
}

schema.upgrades[1] = {
  "CREATE TEMP TABLE old_sweeps AS SELECT * FROM sweeps",
  "DROP TABLE sweeps",
  sweeps,
  [[INSERT INTO sweeps SELECT id, parameters, depends, NULL, NULL,
    (SELECT count(*) FROM points WHERE sweep = old_sweeps.id), NULL FROM old_sweeps]],
  "ALTER TABLE runs ADD COLUMN process TEXT",
  "ALTER TABLE points ADD COLUMN checksum INTEGER",
  table.unpack(additions),
}
table.insert(schema.upgrades[1], schema.seal_points .. "1")
table.insert(schema.upgrades[1], "UPDATE sweeps SET checksum = " .. schema.sweep_checksum)

--- A writer's own tables, which are not in the file: the inputs that have changed, and the points
--- that are being copied or dropped.
schema.scratch = {
  [[CREATE TEMP TABLE stale (kind TEXT, name TEXT, digest TEXT, now TEXT, stamp TEXT,
    PRIMARY KEY (kind, name, digest))]],
  "CREATE TEMP TABLE copied (old INTEGER PRIMARY KEY, new INTEGER)",
}

--- The points that one connection is about, in their order. It is not in the file either.
local chosen = "CREATE TEMP TABLE chosen (position INTEGER PRIMARY KEY, point INTEGER)"

--- 0 for an empty file. It refuses one that is no store, or is of a later format.
---@param store userdata
---@param path? string
---@return integer
function schema.format_of(store, path)
  -- The header comes first, as this SQLite may not be able to parse a later format's tables.
  local maker, version =
    table.unpack(core.store_query(store, { "PRAGMA application_id", "PRAGMA user_version" }))
  if maker == application and (version < 1 or version > schema.format) then
    local text = "%s: its format is %d, and Rille %s knows only 1 to %d; use a later Rille"
    check.fail(text, path, version, core.version, schema.format)
  end
  local tables = core.store_query(store, { "SELECT count(*) FROM sqlite_master" })[1]
  if tables > 0 and maker ~= application then
    check.fail("%s: it is not a store of sweeps", path)
  end
  return tables > 0 and version or 0
end

--- The connection, and the file's format.
---@param path? string
---@param may_create boolean
---@return userdata, integer
function schema.open(path, may_create)
  local store = core.store_open(path, may_create)
  local is_store, format = pcall(schema.format_of, store, path)
  if not is_store then
    core.release(store)
    error(format, 0)
  end
  core.store_query(store, { chosen })
  return store, format
end

--- What is recorded of each point beside its values.
schema.fields = { "status", "error", "seconds", "device", "seed" }

--- The name that each field goes by, since those of the user's values come first.
---@param taken table<string, any>
---@return table<string, string>
function schema.field_names(taken)
  local names = {}
  for _, field in ipairs(schema.fields) do
    names[field] = field
    while taken[names[field]] do
      names[field] = "point_" .. names[field]
    end
  end
  return names
end

---@param text string
---@param mark string
---@return string
local function quoted(text, mark) return mark .. text:gsub(mark, "%0%0") .. mark end

--- The statements that make the view `results`, with a column for each name. SQL would take t
--- for T, so such names get their column's number.
---@param sweep integer
---@param names string[]
---@return string[]
function schema.view(sweep, names)
  local columns, taken = {}, {}
  for _, name in ipairs(names) do
    taken[name:lower()] = (taken[name:lower()] or 0) + 1
  end
  for k, name in ipairs(names) do
    local column = "(SELECT value FROM cells WHERE point = points.id AND name = %s) AS %s"
    local heading = taken[name:lower()] > 1 and ("%s:%d"):format(name, k) or name
    columns[k] = column:format(quoted(name, "'"), quoted(heading, '"'))
  end
  local field_names = schema.field_names(taken)
  for _, field in ipairs(schema.fields) do
    columns[#columns + 1] = ("points.%s AS %s"):format(field, field_names[field])
  end
  -- A plain `key` would mean the user's column of that name, if there is one.
  local view = "CREATE VIEW results AS SELECT %s FROM points WHERE sweep = %d ORDER BY points.key"
  return { "DROP VIEW IF EXISTS results", view:format(table.concat(columns, ", "), sweep) }
end

return schema
