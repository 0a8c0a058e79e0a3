-- Where the rows of results come from: an open store; columns held in memory, so that small results
-- keep no file open; or several other sources, joined.
--
-- A *column* is named by "=" and a parameter's or a result's name, or by "." and one of the store's
-- fields, such as ".key". It gives each row's kind and stored value, as cells.lua has them.
local core = require "rille.core"
local keys = require "rille.sweep.keys"
local schema = require "rille.sweep.schema"
local sharing = require "rille.sharing"

local sources = {}

local most_held_values, most_held_bytes, stores_between_collections = 30000, 2 << 20, 8

---@class rille.sweep.Source
---@field count integer of rows, at positions from 1
---@field parameters string[]
---@field results string[]
---@field depends string
---@field path? string
---@field sweep? integer
---@field is_grid? boolean
---@field store? userdata whose table `chosen` lists the points
---@field columns? table<string, any[]> or else these,
---@field members? rille.sweep.Source[] or else these
---@field places? integer[] with the member and the position there of each row

local of_field = "SELECT NULL, %s FROM chosen JOIN points ON id = point WHERE position = ?"
local of_cell = [[SELECT kind, %s FROM chosen LEFT JOIN cells
  ON cells.point = chosen.point AND name = ? WHERE position = ?]]
local any_cell = of_cell:format "value"
local small_cell =
  of_cell:format "CASE WHEN NOT (typeof(value) = 'blob' AND length(value) > 4096) THEN value END"

---@param store userdata
---@param column string
---@param positions integer[]
---@param skips_large? boolean
---@return any[]
local function query(store, column, positions, skips_large)
  local name, script = column:sub(2), {}
  local statement = column:find "^%." and { of_field:format(name) }
    or { skips_large and small_cell or any_cell, name }
  for _, position in ipairs(positions) do
    table.move(statement, 1, #statement, #script + 1, script)
    script[#script + 1] = position
  end
  local found = core.store_query(store, script)
  if #found < 2 * #positions then core.fail "a point has been removed from the store" end
  return found
end

--- Two entries for each position, both false where a row has no value.
---@param source rille.sweep.Source
---@param column string
---@param positions integer[]
---@param skips_large? boolean a large value may then have its kind alone
---@return any[]
function sources.read(source, column, positions, skips_large)
  if source.store then return query(source.store, column, positions, skips_large) end
  local found, held, places = {}, source.columns and source.columns[column] or {}, source.places
  for k, position in ipairs(positions) do
    local list, at = held, 2 * position
    if places then
      list, at =
        sources.read(source.members[places[at - 1]], column, { places[at] }, skips_large), 2
    end
    found[2 * k - 1], found[2 * k] = list[at - 1] or false, list[at] or false
  end
  return found
end

--- A source that holds some of another's rows, or all, in memory.
---@param source rille.sweep.Source
---@param positions? integer[]
---@return rille.sweep.Source
function sources.hold(source, positions)
  local listed = positions or {}
  local columns = { [".key"] = false } ---@type table<string, any>
  for k = 1, positions and 0 or source.count do
    listed[k] = k
  end
  for mark, names in pairs {
    ["."] = { schema.fields },
    ["="] = { source.parameters, source.results },
  } do
    for _, list in ipairs(names) do
      for _, name in ipairs(list) do
        columns[mark .. name] = false
      end
    end
  end
  for column in pairs(columns) do
    columns[column] = sources.read(source, column, listed)
  end
  sharing.incidental[columns[".seconds"]], sharing.incidental[columns[".device"]] = true, true
  local held = { count = #listed, columns = columns }
  for _, name in ipairs { "parameters", "results", "depends", "path", "sweep", "is_grid" } do
    held[name] = source[name]
  end
  return held
end

---@param source rille.sweep.Source with a store
---@return boolean
local function is_small(source)
  local width = #source.parameters + #source.results + #schema.fields + 1
  local bytes = "SELECT total(length(value)) FROM chosen JOIN cells USING (point)"
  return source.count * width <= most_held_values
    and core.store_query(source.store, { bytes })[1] <= most_held_bytes
end

local stores_kept = 0

--- The points that a connection has chosen. It takes the connection over.
---@param store rille.Handle
---@param sweep integer
---@param path? string
---@return rille.sweep.Source
function sources.of_store(store, sweep, path)
  local names = "SELECT name FROM names WHERE sweep = ? AND role = ? ORDER BY name"
  local source = {
    store = store,
    sweep = sweep,
    path = path,
    count = core.store_query(store, { "SELECT coalesce(max(position), 0) FROM chosen" })[1],
    parameters = core.store_query(store, { names, sweep, "parameter" }),
    results = core.store_query(store, { names, sweep, "result" }),
    depends = core.store_query(store, { "SELECT depends FROM sweeps WHERE id = ?", sweep })[1],
  }
  if is_small(source) then
    local _ <close> = store
    return sources.hold(source)
  end
  stores_kept = stores_kept + 1 -- Lua's collector knows nothing of their files and caches
  if stores_kept % stores_between_collections == 0 then collectgarbage() end
  return source
end

--- The results' names that any of them has.
---@param members rille.sweep.Source[]
---@return string[]
function sources.all_results(members)
  local seen, names = {}, {}
  for _, member in ipairs(members) do
    for _, name in ipairs(member.results) do
      if not seen[name] then names[#names + 1] = name end
      seen[name] = true
    end
  end
  return keys.sort(names)
end

return sources
