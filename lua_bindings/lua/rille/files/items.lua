-- Between tables by name, as users have them, and the lists of {name, value} that the bindings
-- take.
local check = require "rille.check"
local core = require "rille.core"

local items = {}

--- The order in which a loaded table's names stood in its file, so that saving keeps it.
local orders = setmetatable({}, { __mode = "k" })

---@param value any
---@return boolean
function items.is_named(value)
  return core.kind(value) == "table" and value[1] == nil and next(value) ~= nil
end

--- Lua's integers stay exact where float64 would change one.
---@param value any
---@param what? string
---@return rille.Array
function items.array(value, what)
  local all_whole, any_large = true, false
  for _, entry in ipairs(type(value) == "table" and value or { value }) do
    all_whole = all_whole and math.type(entry) == "integer"
    any_large = any_large or all_whole and math.abs(entry + 0.0) >= 2 ^ 53
  end
  return check.array(
    value,
    what or "what is saved",
    "cpu",
    all_whole and any_large and "int64" or nil
  )
end

---@param name string
---@param value any
---@return table
function items.item(name, value)
  local is_text = type(value) == "string" or type(value) == "table" and type(value[1]) == "string"
  return { name, is_text and value or items.array(value, ("'%s'"):format(name)) }
end

---@param named table
---@param order? string[] the names to take; by default all, as they were loaded and then sorted
---@return table[]
function items.list(named, order)
  local list, taken = {}, {}
  local function add(name)
    if type(name) ~= "string" then check.fail_type("a name", "a string", name) end
    if named[name] ~= nil and not taken[name] then
      list[#list + 1] = items.item(name, named[name])
    end
    taken[name] = true
  end
  for _, name in ipairs(order or orders[named] or {}) do
    if order and named[name] == nil then
      check.fail("there is no column %s", core.describe(name))
    end
    add(name)
  end
  for _, name in ipairs(order and {} or check.sorted_keys(named)) do
    add(name)
  end
  return list
end

---@param path string
---@param list table[]
---@param device? rille.Device
---@return table<string, any>, string[] the values, and their names in order
function items.by_name(path, list, device)
  local named, names = {}, {}
  for k, item in ipairs(list) do
    local name, value = item[1], item[2]
    if named[name] ~= nil then check.fail("%s: the name '%s' is there twice", path, name) end
    names[k], named[name] = name, check.is_array(value) and core.to(value, device) or value
  end
  orders[named] = names
  return named, table.move(names, 1, #names, 1, {})
end

return items
