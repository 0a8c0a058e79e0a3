-- Values that are best shown as a table: a sweep's results, columns by name, and lists of records.
local check = require "rille.check"
local core = require "rille.core"
local display = require "rille.display"

local most_columns, edge = 30, 5

--- The names of the columns, the number of rows, and a function that gives a row; or nothing.
---@param value any
---@return string[]?, integer?, (fun(k: integer): table)?
local function read(value)
  local function row_of_list(k) return value[k] end
  if core.kind(value) == "results" then
    local names = { table.unpack(value.parameters) }
    return table.move(value.names, 1, #value.names, #names + 1, names), #value, row_of_list
  end
  if core.kind(value) ~= "table" or next(value) == nil then return end
  local is_list, count = #value > 0, nil
  for key, entry in pairs(value) do
    local is_table = core.kind(entry) == "table"
    local is_column = is_table and #entry > 0 or check.is_array(entry) and entry.ndim == 1
    if is_list and not (math.type(key) and is_table and #entry == 0) then return end
    if not is_list and not (is_column and #entry == (count or #entry)) then return end
    count = #entry
  end
  if is_list then return check.sorted_keys(value[1]), #value, row_of_list end
  return check.sorted_keys(value), count, function(k)
    return setmetatable({}, { __index = function(_, name) return value[name][k] end })
  end
end

---@param value any
---@return string
local function cell_text(value)
  if math.type(value) == "float" then return ("%.6g"):format(value) end
  if check.is_array(value) then return display.heading(value) end
  return value == nil and "" or display.value(value)
end

--- The texts of the heading, and of the first and last rows, each after its position; and the
--- number of rows. Nothing, if the value is no table.
---@param value any
---@return string[]?, any[][]?, integer?
return function(value)
  local names, count, row_at = read(value)
  if not (names and count and row_at) or #names == 0 then return end
  local heading, rows = {}, {}
  for column = 1, math.min(#names, most_columns) do
    heading[column] = tostring(names[column])
  end
  for k = 1, math.min(count, 2 * edge) do
    local position = k > edge and count - math.min(count, 2 * edge) + k or k
    local row = row_at(position)
    rows[k] = { position }
    for column in ipairs(heading) do
      rows[k][column + 1] = cell_text(row[names[column]])
    end
  end
  return heading, rows, count
end
