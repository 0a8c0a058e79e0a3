-- The tables of a store. docs/sweeps.md describes them for those who read it by SQL.
local check = require "rille.check"
local core = require "rille.core"

local schema = {}

-- The format covers these tables, the keys and seeds, the kinds of cells, and STORE-running.
local application, format = 0x52696C65, 1 -- "Rile"

schema.tables = {
  ("PRAGMA application_id = %d"):format(application),
  ("PRAGMA user_version = %d"):format(format),
  [[CREATE TABLE IF NOT EXISTS sweeps (id INTEGER PRIMARY KEY, parameters TEXT NOT NULL,
    depends TEXT NOT NULL, UNIQUE (parameters, depends))]],
  [[CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, sweep INTEGER NOT NULL, started TEXT,
    version TEXT, host TEXT, script TEXT, script_hash TEXT, arguments TEXT)]],
  [[CREATE TABLE IF NOT EXISTS names (sweep INTEGER, name TEXT, role TEXT,
    PRIMARY KEY (sweep, name)) WITHOUT ROWID]],
  [[CREATE TABLE IF NOT EXISTS points (id INTEGER PRIMARY KEY, sweep INTEGER NOT NULL,
    key BLOB NOT NULL, status TEXT NOT NULL, error TEXT, seconds REAL, device TEXT, seed INTEGER,
    run INTEGER, UNIQUE (sweep, key))]],
  [[CREATE TABLE IF NOT EXISTS cells (point INTEGER NOT NULL, name TEXT NOT NULL, kind TEXT, value,
    UNIQUE (point, name))]],
  [[CREATE TABLE IF NOT EXISTS crashes (sweep INTEGER, seed INTEGER, count INTEGER NOT NULL,
    PRIMARY KEY (sweep, seed)) WITHOUT ROWID]],
}

--- The points that one connection is about, in their order. It is not in the file.
local chosen = "CREATE TEMP TABLE chosen (position INTEGER PRIMARY KEY, point INTEGER)"

--- Refuses a file that is neither a store nor empty.
---@param path? string
---@param may_create boolean
---@return userdata store
---@return boolean is_empty
function schema.open(path, may_create)
  local store = core.store_open(path, may_create)
  -- The header comes first, as this SQLite may not be able to parse a later format's tables.
  local maker, version =
    table.unpack(core.store_query(store, { "PRAGMA application_id", "PRAGMA user_version" }))
  if maker == application and version ~= format then
    local text = "%s: its format is %d, and Rille %s knows only %d; use a later Rille"
    check.fail(text, path, version, core.version, format)
  end
  local tables = core.store_query(store, { "SELECT count(*) FROM sqlite_master", chosen })[1]
  if tables > 0 and maker ~= application then
    check.fail("%s: it is not a store of sweeps", path)
  end
  return store, tables == 0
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
