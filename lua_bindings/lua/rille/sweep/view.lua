-- Reading some of a source's rows, a batch at a time.
local cells = require "rille.sweep.cells"
local keys = require "rille.sweep.keys"
local options = require "rille.options"
local schema = require "rille.sweep.schema"
local sharing = require "rille.sharing"
local sources = require "rille.sweep.sources"

local batch_size = 256

--- The module is its own class, so that a sweep sends that by name.
---@class rille.sweep.View
---@field source rille.sweep.Source
---@field count integer
---@field positions? integer[] in the source; all of them by default
---@field parameters string[]
---@field results string[]
---@field fields table<string, string> the name that each of the store's fields goes by
---@field incidental table<string, true> those of them that differ from run to run
local View = {}
View.__index = View

--- The rows that each view has read last: the first one's place, and each column by its name.
---@type table<rille.sweep.View, {first: integer, columns: table<string, any[]>}>
local batches = setmetatable({}, { __mode = "k" })

---@param source rille.sweep.Source
---@return rille.sweep.View
function View.new(source)
  local self = {
    source = source,
    count = source.count,
    parameters = source.parameters,
    results = source.results,
  }
  local taken = {}
  for _, names in ipairs { source.parameters, source.results } do
    for _, name in ipairs(names) do
      taken[name] = true
    end
  end
  self.fields = schema.field_names(taken)
  self.incidental = { [self.fields.seconds] = true, [self.fields.device] = true }
  return setmetatable(self, View)
end

--- Those of its rows that `keeps` accepts.
---@param keeps fun(k: integer): any
---@return rille.sweep.View
function View:subset(keeps)
  local positions = {}
  for k = 1, self.count do
    positions[#positions + 1] = keeps(k) and self:position(k) or nil
  end
  return setmetatable(options.merge(self, { positions = positions, count = #positions }), View)
end

--- The same rows, in memory.
---@return rille.sweep.View
function View:held() return View.new(sources.hold(self.source, self.positions)) end

---@param k integer
---@return integer
function View:position(k) return self.positions and self.positions[k] or k end

--- A column, for the batch of rows that starts at `first`.
---@param column string
---@param first integer
---@param skips_large? boolean
---@return any[]
function View:read_batch(column, first, skips_large)
  local positions = {}
  for k = first, math.min(first + batch_size - 1, self.count) do
    positions[#positions + 1] = self:position(k)
  end
  return sources.read(self.source, column, positions, skips_large)
end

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

---@param name string
---@return string
function View:column_of(name)
  for field, own_name in pairs(self.fields) do
    if name == own_name then return "." .. field end
  end
  return "=" .. name
end

--- One value of each row, with holes where it has none. Arrays are on the CPU.
---@param name any
---@return any[]
function View:values(name)
  local column, values = self:column_of(options.choice(name, "column", self:names())), {}
  for first = 1, self.count, batch_size do
    local found = self:read_batch(column, first)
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
    local found = self:read_batch(".key", first)
    for k = 1, #found // 2 do
      for axis, part in ipairs(keys.split(found[2 * k])) do
        parts[self.parameters[axis]][first + k - 1] = part
      end
    end
  end
  return parts
end

--- Large values are left out.
---@param first integer
---@return table<string, any[]>
function View:batch(first)
  if not batches[self] or batches[self].first ~= first then
    local columns = {}
    for _, name in ipairs(self:names()) do
      columns[name] = self:read_batch(self:column_of(name), first, true)
    end
    batches[self] = { first = first, columns = columns }
  end
  return batches[self].columns
end

---@param k integer from 1 to its count
---@return table<string, any>
function View:row(k)
  local first, row = k - (k - 1) % batch_size, {}
  sharing.incidental[row] = self.incidental
  for name, found in pairs(self:batch(first)) do
    local kind, stored = found[2 * (k - first) + 1], found[2 * (k - first) + 2]
    if not stored and cells.is_blob(kind) then
      stored = sources.read(self.source, "=" .. name, { self:position(k) })[2]
    end
    if kind or stored then row[name] = cells.decode(kind, stored) end
  end
  return row
end

return View
