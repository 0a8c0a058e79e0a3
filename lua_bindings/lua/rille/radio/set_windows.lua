-- Joining the spectral windows of a Measurement Set as further channels.
local check = require "rille.check"
local core = require "rille.core"
local matching = require "rille.radio.matching"
local runs = require "rille.runs"

local op = core.operations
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

--- Where each row of a window goes. One whose uvw are not those of the row that the windows share,
--- as after averaging with different flags, becomes a row of its own; so does a second one.
---@param part table
---@param shared table the rows
---@param count integer of all the rows so far
---@return rille.Array places
---@return rille.Array own the positions of those that are not shared
local function place_rows(part, shared, count)
  local _, places = matching.rows(part, shared)
  ---@cast places rille.Array
  local is_shared = core.full(#places, "bool", "cpu", false)
  is_shared[matching.best_of_each(places, core.full(#places, "float64", "cpu", 0))] = true
  local own = (~is_shared | matching.uvw_differ(part.uvw, shared.uvw[places])):nonzero()
  places = core.copy(places)
  if #own > 0 then places[own] = core.sequence(#own, "int64", "cpu", count + 1, 1) end
  return places, own
end

--- The rows of all the windows. Each window gets the `places` of its own among them.
---@param parts table[]
---@return table
local function merge_rows(parts)
  local shared = all_rows(parts)
  local groups, count, rows = { shared }, #shared.time, {}
  for k, part in ipairs(parts) do
    local own
    part.places, own = place_rows(part, shared, count)
    groups[k + 1], count = {}, count + #own
    for _, field in ipairs(row_fields) do
      groups[k + 1][field] = part[field][own]
    end
  end
  for _, field in ipairs(row_fields) do
    rows[field] = concatenate(groups, field, 1)
  end
  return rows
end

--- Gives a window's samples all those rows.
---@param part table
---@param count integer
local function spread(part, count)
  if #part.places == count and op.eq(part.places:diff(), 1):all() then return end
  for field, filling in pairs(absent) do
    local own = part[field]
    part[field] = core.full({ count, own.shape[2], own.shape[3] }, own.dtype, "cpu", filling)
    part[field][part.places] = own
  end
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
  local fields = merge_rows(parts)
  for _, part in ipairs(parts) do
    if table.concat(part.products) ~= table.concat(first.products) then refuse "their products" end
    if part.spectral_frame ~= first.spectral_frame then refuse "their spectral frames" end
    spread(part, #fields.time)
  end
  for field, axis in pairs { data = 2, weight = 2, flag = 2, frequency = 1, channel_width = 1 } do
    fields[field] = concatenate(parts, field, axis)
  end
  fields.products, fields.spectral_frame = first.products, first.spectral_frame
  return fields
end
