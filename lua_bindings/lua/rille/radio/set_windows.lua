-- Joining the spectral windows of a Measurement Set as further channels.
local check = require "rille.check"
local core = require "rille.core"
local matching = require "rille.radio.matching"
local runs = require "rille.runs"

local row_fields = { "time", "antenna1", "antenna2", "uvw", "exposure" }
--- What a sample holds where its window lacks the row.
local absent = { data = 0, weight = 0, flag = true }

---@param parts table[]
---@param field string
---@param axis integer
---@return rille.Array
local function concatenate(parts, field, axis)
  local pieces = {}
  for k, part in ipairs(parts) do
    pieces[k] = part[field]
  end
  return core.concatenate(pieces, axis)
end

--- Every row that any window has, once, by time and then by antennas.
---@param parts table[]
---@return table
local function all_rows(parts)
  local is_alike, rows = true, {}
  for _, part in ipairs(parts) do
    is_alike = is_alike and matching.are_same(part, parts[1])
  end
  for _, field in ipairs(row_fields) do
    rows[field] = is_alike and parts[1][field] or concatenate(parts, field, 1)
  end
  if is_alike then return rows end
  local keys = matching.keys(rows, runs.distinct(rows.time))
  local order = keys:argsort()
  order = order[runs.starts(keys[order])]
  for _, field in ipairs(row_fields) do
    rows[field] = rows[field][order]
  end
  return rows
end

--- Gives a window's samples all those rows. False if its own do not fit among them.
---@param part table
---@param rows table
---@return boolean
local function spread(part, rows)
  local _, places = matching.rows(part, rows)
  if not places or #runs.distinct(places) < #part.time then return false end
  if matching.uvw_differ(part.uvw, rows.uvw[places]) then return false end
  if matching.are_same(part, rows) then return true end
  for field, filling in pairs(absent) do
    local own = part[field]
    part[field] = core.full({ #rows.time, own.shape[2], own.shape[3] }, own.dtype, "cpu", filling)
    part[field][places] = own
  end
  return true
end

--- Each part has the fields of one window's visibilities, and its `number`.
---@param parts table[]
---@return table
return function(parts)
  local first, numbers = parts[1], {}
  for k, part in ipairs(parts) do
    numbers[k], part.number = part.number, nil
  end
  if #parts == 1 then return first end
  local function refuse(what)
    local text = "its spectral windows (%s) differ in %s; choose one with 'window'"
    check.fail(text, table.concat(numbers, ", "), what)
  end
  local fields = all_rows(parts)
  for _, part in ipairs(parts) do
    if table.concat(part.products) ~= table.concat(first.products) then refuse "their products" end
    if part.spectral_frame ~= first.spectral_frame then refuse "their spectral frames" end
    if not spread(part, fields) then refuse "the uvw of a baseline at one time" end
  end
  for field, axis in pairs { data = 2, weight = 2, flag = 2, frequency = 1, channel_width = 1 } do
    fields[field] = concatenate(parts, field, axis)
  end
  fields.products, fields.spectral_frame = first.products, first.spectral_frame
  return fields
end
