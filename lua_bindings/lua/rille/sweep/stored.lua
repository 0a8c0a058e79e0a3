-- Finding a sweep in a store, and checking it against its checksums.
local check = require "rille.check"
local core = require "rille.core"
local keys = require "rille.sweep.keys"
local schema = require "rille.sweep.schema"
local units = require "rille.units"

local stored = {}

local unsound_sweeps = ([[SELECT count(*) + (SELECT count(*) FROM runs
  WHERE ?1 IS NULL AND sweep NOT IN (SELECT id FROM sweeps))
  FROM sweeps WHERE id = coalesce(?1, id) AND checksum IS NOT %s]]):format(schema.sweep_checksum)

--- Refuses a damaged record of one sweep, or of any if none is named.
---@param store userdata
---@param path string
---@param sweep? integer
function stored.check_record(store, path, sweep)
  if core.store_query(store, { unsound_sweeps, sweep or false })[1] == 0 then return end
  check.fail(
    "%s: its list of sweeps is damaged; restore it from a copy, or use another store",
    path
  )
end

--- Gives how many of a sweep's points differ from their checksums, are missing or are surplus.
stored.count_damaged = ([[SELECT (SELECT count(*) FROM points WHERE sweep = ?1 AND NOT %s)
  + abs(count - (SELECT count(*) FROM points WHERE sweep = ?1)) FROM sweeps WHERE id = ?1]]):format(
  schema.is_sound
)

---@param path string
---@param count any as that query gives it
function stored.refuse_damage(path, count)
  if count == 0 then return end
  local text = "%s is damaged, in %s; run its sweep with retry = true to compute those again"
  check.fail(
    text,
    path,
    math.type(count) == "integer" and units.count_text(count, "point") or "points"
  )
end

local latest = ([[SELECT id FROM sweeps WHERE depends = coalesce(?1, depends)
  AND parameters = coalesce(?2, parameters) AND id = coalesce(?3, id)
  AND %s ORDER BY %s DESC LIMIT 1]]):format(schema.last_run, schema.last_run)

---@param store userdata
---@return string
local function list_sweeps(store)
  local each = [[SELECT 'parameters = ' || parameters || ', depends = ' || depends
    || ' (sweep ' || group_concat(id, ', ') || ')' FROM sweeps GROUP BY parameters, depends
    ORDER BY min(id)]]
  return table.concat(core.store_query(store, { each }), "; ")
end

--- The last sweep that fits the options. It leaves its points in `chosen`, in the order of their
--- keys.
---@param store userdata
---@param format integer 0 for an empty file. Format 1 has no checksums
---@param path string
---@param opts table
---@return integer
function stored.choose(store, format, path, opts)
  local listed = opts.parameters and check.list(opts.parameters, "parameters", check.string)
  local query = {
    latest,
    opts.depends ~= nil and keys.text(opts.depends),
    listed and keys.text(keys.sort(listed)) or false,
    opts.sweep or false,
  }
  if format > 1 then stored.check_record(store, path) end
  local sweep = format > 0 and core.store_query(store, query)[1]
  if not sweep and (format == 0 or not next(opts)) then
    check.fail("%s: it has no sweep yet", path)
  end
  if not sweep then check.fail("%s: it has no such sweep, only %s", path, list_sweeps(store)) end
  local script =
    { "INSERT INTO chosen SELECT NULL, id FROM points WHERE sweep = ? ORDER BY key", sweep }
  if format > 1 then
    script[3], script[4] = stored.count_damaged, sweep
  end
  stored.refuse_damage(path, core.store_query(store, script)[1] or format == 1 and 0)
  return sweep
end

--- Changes whenever what rille.results gives may have. The file itself is not read, since closing
--- it would drop this process's locks on it.
---@param path string
---@return string
function stored.digest(path)
  local is_open, opened = pcall(schema.open, path, false)
  local store <close> = is_open and opened or nil
  local summary = [[SELECT count(*), total(seconds), total(run),
    (SELECT sweep FROM runs ORDER BY id DESC LIMIT 1) FROM points]]
  local is_read, values = pcall(core.store_query, store, { summary })
  return core.digest(is_read and values or {})
end

return stored
