-- The points of a sweep. A design finds each from its position, so a grid's are never all held.
local cells = require "rille.sweep.cells"
local check = require "rille.check"
local core = require "rille.core"
local keys = require "rille.sweep.keys"

local design = { most_points = 1000000000 }

---@class rille.sweep.Design
---@field names string[] sorted
---@field count integer
---@field is_grid? boolean
---@field point fun(position: integer): any[], string its values by `names`, and its key

---@param map table
---@return string[]
function design.names_of(map)
  local names = {}
  for name in pairs(map) do
    names[#names + 1] = cells.check_name(name)
  end
  if #names == 0 or #names > cells.most_names then
    check.fail("a sweep has 1 to %d parameters, not %d", cells.most_names, #names)
  end
  return keys.sort(names)
end

--- A value's part of a key. Those of one parameter that share it must differ by rounding alone.
---@param name string
---@param value any
---@param seen table<string, any>
---@return string part
---@return boolean is_new
local function part_of(name, value, seen)
  local kind = type(value)
  if kind ~= "number" and kind ~= "string" and kind ~= "boolean" or value ~= value then
    check.fail_type(("a value of '%s'"):format(name), "a number, text or a boolean", value)
  end
  local part = keys.part(value)
  local other = seen[part]
  if other == nil then seen[part] = value end
  if kind == "number" and other and math.abs(value - other) > 1e-13 * math.abs(value) then
    local text = "'%s' has %.17g and %.17g, which agree to 12 digits; sweep an offset instead"
    check.fail(text, name, other, value)
  end
  return part, other == nil
end

--- The place in an evenly spaced axis of a value that only rounding keeps from 0.
---@param values any[]
---@return integer?
local function rounded_zero(values)
  if #values < 3 or type(values[1]) ~= "number" or type(values[#values]) ~= "number" then
    return nil
  end
  local step, found = (values[#values] - values[1]) / (#values - 1), nil
  for k, value in ipairs(values) do
    local apart = type(value) == "number" and (value - values[1]) / step - (k - 1) or math.huge
    if math.abs(apart) > 1e-6 then return nil end
    local size = math.abs(value / step)
    if size > 1e-18 and size < 1e-15 * #values then found = k end
  end
  return found
end

---@param name string
---@param given any
---@return any[] values
---@return string[] parts
local function read_axis(name, given)
  if check.is_array(given) and given.ndim == 1 then given = given:totable() end
  if core.kind(given) ~= "table" then given = { given } end
  local values, parts, seen, zero = {}, {}, {}, rounded_zero(given)
  if #given == 0 or #check.sorted_keys(given) ~= #given then
    check.fail("'%s' must be a list of one or more values", name)
  end
  for k, value in ipairs(given) do
    local part, is_new = part_of(name, k == zero and 0 or value, seen)
    if is_new then
      values[#values + 1], parts[#parts + 1] = value, part
    end
  end
  return values, parts
end

--- The last name changes fastest.
---@param given table
---@return rille.sweep.Design
local function grid(given)
  local names, values, parts, count = design.names_of(given), {}, {}, 1.0
  for axis, name in ipairs(names) do
    values[axis], parts[axis] = read_axis(name, given[name])
    count = count * #parts[axis]
  end
  if count > design.most_points then
    check.fail("the grid has %.3g points, and a sweep at most %d", count, design.most_points)
  end
  local function point(position)
    local own, key, rest = {}, "", position - 1
    for axis = #names, 1, -1 do
      local place = rest % #parts[axis] + 1
      own[axis], key, rest = values[axis][place], parts[axis][place] .. key, rest // #parts[axis]
    end
    return own, key
  end
  return { names = names, count = math.floor(count), is_grid = true, point = point }
end

---@param given any
---@param names string[]
---@param seen table<string, any>[] for each name
---@return {values: any[], key: string}
local function read_point(given, names, seen)
  local values, key = {}, ""
  if core.kind(given) ~= "table" then check.fail_type("it", "a table of values by name", given) end
  for k, name in ipairs(names) do
    values[k], key = given[name], key .. part_of(name, given[name], seen[k])
  end
  if #check.sorted_keys(given) > #names then
    check.fail("it has more parameters than the first (%s)", table.concat(names, ", "))
  end
  return { values = values, key = key }
end

---@param given table[]
---@return rille.sweep.Design
local function list(given)
  if core.kind(given[1]) ~= "table" or #check.sorted_keys(given) ~= #given then
    check.fail "give values by name, as {T = {1, 2}}, or a list of points, as {{T = 1}, {T = 2}}"
  end
  local names, points, seen = design.names_of(given[1]), {}, {}
  for k = 1, #names do
    seen[k] = {}
  end
  for k = 1, #given do
    points[k] = check.about("point " .. k, read_point, given[k], names, seen)
  end
  local function point(position) return points[position].values, points[position].key end
  return { names = names, count = #points, point = point }
end

---@param given any
---@return rille.sweep.Design
function design.read(given)
  if core.kind(given) == "samples" then return given end
  if core.kind(given) ~= "table" then
    check.fail_type("the first argument", "a grid, a list of points or rille.samples", given)
  end
  return given[1] == nil and grid(given) or list(given)
end

return design
