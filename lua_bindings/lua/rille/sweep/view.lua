-- Reading some of a sweep's points. They stay in the store, and are fetched a batch at a time.
local cells = require "rille.sweep.cells"
local check = require "rille.check"
local core = require "rille.core"
local keys = require "rille.sweep.keys"
local options = require "rille.options"
local schema = require "rille.sweep.schema"

local view = {}

local batch_size = 256

--- A connection whose table `chosen` lists the points, at positions from 1.
---@class rille.sweep.Source
---@field query fun(script: any[]): any[]
---@field sweep integer
---@field path? string
---@field is_grid? boolean

---@class rille.sweep.View
---@field source rille.sweep.Source
---@field count integer
---@field positions? integer[] in `chosen`; all of them by default
---@field parameters string[]
---@field results string[]
---@field fields table<string, string> the name that each of the store's fields goes by
---@field batch? {first: integer, rows: table[]}
local View = {}
View.__index = View

---@param source rille.sweep.Source
---@return rille.sweep.View
function view.new(source)
  local self, taken = setmetatable({ source = source }, View), {}
  for field, role in pairs { parameters = "parameter", results = "result" } do
    local names = "SELECT name FROM names WHERE sweep = ? AND role = ? ORDER BY name"
    self[field] = source.query { names, source.sweep, role }
    for _, name in ipairs(self[field]) do
      taken[name] = true
    end
  end
  self.count = source.query({ "SELECT coalesce(max(position), 0) FROM chosen" })[1]
  self.fields = schema.field_names(taken)
  return self
end

--- Those of its rows that `keeps` accepts.
---@param keeps fun(k: integer): any
---@return rille.sweep.View
function View:subset(keeps)
  local positions = {}
  for k = 1, self.count do
    positions[#positions + 1] = keeps(k) and self:position(k) or nil
  end
  local subset =
    setmetatable(options.merge(self, { positions = positions, count = #positions }), View)
  subset.batch = nil
  return subset
end

---@param k integer
---@return integer
function View:position(k) return self.positions and self.positions[k] or k end

--- Runs a statement for each row of the batch that starts at `first`, with its position last.
---@param first integer
---@param ... any the statement, and any other values
---@return any[]
function View:query_batch(first, ...)
  local script, statement = {}, { ... }
  for k = first, math.min(first + batch_size - 1, self.count) do
    table.move(statement, 1, #statement, #script + 1, script)
    script[#script + 1] = self:position(k)
  end
  return self.source.query(script)
end

local of_point = " FROM chosen JOIN points ON id = point WHERE position = ?"
local one_cell = [[SELECT kind, value FROM chosen LEFT JOIN cells
  ON cells.point = chosen.point AND name = ? WHERE position = ?]]
local small_cells = [[SELECT position, name, kind, CASE WHEN length(value) < 4096 THEN value END
  FROM chosen JOIN cells USING (point) WHERE position = ?]]

--- Parameters, then results, and then the store's fields.
---@return string[]
function View:names()
  local names = table.move(
    self.results,
    1,
    #self.results,
    #self.parameters + 1,
    { table.unpack(self.parameters) }
  )
  for _, field in ipairs(schema.fields) do
    names[#names + 1] = self.fields[field]
  end
  return names
end

--- One value of each row, with holes where it has none. Arrays are on the CPU.
---@param name any
---@return any[]
function View:values(name)
  local statement, values = { one_cell, options.choice(name, "column", self:names()) }, {}
  for field, own_name in pairs(self.fields) do
    if name == own_name then statement = { "SELECT NULL, " .. field .. of_point } end
  end
  for first = 1, self.count, batch_size do
    local found = self:query_batch(first, table.unpack(statement))
    for k = 1, #found, 2 do
      if found[k] or found[k + 1] then
        values[first + k // 2] = cells.decode(found[k], found[k + 1], "cpu")
      end
    end
  end
  return values
end

--- For each parameter, each row's part of its key; values that differ by rounding have the same.
---@return table<string, string[]>
function View:key_parts()
  local parts = {}
  for _, name in ipairs(self.parameters) do
    parts[name] = {}
  end
  for first = 1, self.count, batch_size do
    for k, key in ipairs(self:query_batch(first, "SELECT key" .. of_point)) do
      for axis, part in ipairs(keys.split(key)) do
        parts[self.parameters[axis]][first + k - 1] = part
      end
    end
  end
  return parts
end

--- Each row as its fields and the list of its cells, in which large values are left out.
---@param first integer
---@return table[]
function View:fetch(first)
  local rows, by_position, width = {}, {}, #schema.fields
  local fields = self:query_batch(first, "SELECT " .. table.concat(schema.fields, ", ") .. of_point)
  for k = 1, #fields // width do
    rows[k] = { fields = { table.unpack(fields, (k - 1) * width + 1, k * width) } }
    by_position[self:position(first + k - 1)] = rows[k]
  end
  local found = self:query_batch(first, small_cells)
  for k = 1, #found, 4 do
    local row = by_position[found[k]]
    table.move(found, k + 1, k + 3, #row + 1, row)
  end
  return rows
end

---@param k integer from 1 to its count
---@return table<string, any>
function View:row(k)
  local first = k - (k - 1) % batch_size
  if not self.batch or self.batch.first ~= first then
    self.batch = { first = first, rows = self:fetch(first) }
  end
  local row, fetched = {}, self.batch.rows[k - first + 1]
  if not fetched then check.fail "a point has been removed from the store" end
  for place, field in ipairs(schema.fields) do
    row[self.fields[field]] = fetched.fields[place] or nil
  end
  for place = 1, #fetched, 3 do
    local name, kind, stored = table.unpack(fetched, place, place + 2)
    if not stored and kind ~= "nan" then
      stored = self.source.query({ one_cell, name, self:position(k) })[2]
    end
    row[name] = cells.decode(kind, stored)
  end
  return row
end

--- The source of a connection in this process.
---@param store userdata
---@param sweep integer
---@param path? string
---@param is_grid? boolean
---@return rille.sweep.Source
function view.source(store, sweep, path, is_grid)
  local function query(script) return core.store_query(store, script) end
  return { query = query, sweep = sweep, path = path, is_grid = is_grid }
end

return view
