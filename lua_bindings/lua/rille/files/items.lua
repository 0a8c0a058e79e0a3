-- Between tables by name, as users have them, and the lists of {name, value} that the bindings
-- take.
local check = require "rille.check"
local core = require "rille.core"
local nulls = require "rille.files.nulls"
local options = require "rille.options"
local sharing = require "rille.sharing"

local items = {}

--- The order in which a loaded table's names stood in its file, so that saving keeps it.
local orders = sharing.attachment "order of names"

---@param value any
---@return boolean
function items.is_named(value)
  return core.kind(value) == "table" and value[1] == nil and next(value) ~= nil
end

--- Notes whether nested lists hold anything but integers, any of 2^53 or more, and one of those
--- that float64 would change.
---@param value any
---@param depth integer
---@param found {other?: boolean, large?: boolean, inexact?: integer}
local function survey(value, depth, found)
  if math.type(value) == "float" then
    found.other = true
  elseif math.type(value) == "integer" then
    found.large = found.large or math.abs(value + 0.0) >= 2 ^ 53
    found.inexact = value + 0.0 ~= value and value or found.inexact
  elseif core.kind(value) == "table" and depth <= 8 then
    for _, entry in ipairs(value) do
      survey(entry, depth + 1, found)
    end
  else
    found.other = true
  end
end

--- Lua's integers stay exact where float64 would change one.
---@param value any
---@param what? string
---@param marks_nulls? boolean whether the format can
---@return rille.Array
function items.array(value, what, marks_nulls)
  local found = {}
  survey(value, 0, found)
  what = what or "what is saved"
  if not marks_nulls then nulls.refuse(value, what) end
  if found.inexact and found.other then
    check.fail("%s has %d among floats, which would round it", what, found.inexact)
  end
  return check.array(value, what, "cpu", found.large and not found.other and "int64" or nil)
end

---@param name string
---@param value any
---@param marks_nulls? boolean
---@return table
function items.item(name, value, marks_nulls)
  local is_text = type(value) == "string" or type(value) == "table" and type(value[1]) == "string"
  return { name, is_text and value or items.array(value, ("'%s'"):format(name), marks_nulls) }
end

---@param named table
---@param order? string[] the names to take; by default all, as they were loaded and then sorted
---@param marks_nulls? boolean
---@return table[]
function items.list(named, order, marks_nulls)
  local list, taken = {}, {}
  local function add(name)
    if type(name) ~= "string" then check.fail_type("a name", "a string", name) end
    if named[name] ~= nil and not taken[name] then
      list[#list + 1] = items.item(name, named[name], marks_nulls)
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

--- The option that chooses members, checked.
---@param given any
---@param what string
---@return string[]?
function items.chosen(given, what)
  local chosen = given and check.list(given, what, check.string)
  if chosen and #chosen == 0 then check.fail("%s names nothing", what) end
  return chosen
end

---@param name string
---@param group string
---@return boolean
local function lies_in(name, group) return (name .. "/"):sub(1, #group + 1) == group .. "/" end

--- Fails unless each name is that of a member, or of a group of them, and all those were read.
---@param path string
---@param list table[]
---@param chosen string[]
local function check_chosen(path, list, chosen)
  for _, name in ipairs(chosen) do
    local names, is_there = {}, false
    for k, item in ipairs(list) do
      names[k] = item[1]
      if item[1] == name and (item.omission or "") ~= "" then
        check.fail("%s: %s: %s", path, name, item.omission)
      end
      is_there = is_there or lies_in(item[1], name) and item.omission ~= ""
    end
    if not is_there then
      check.fail("%s: it has no '%s'%s", path, name, options.suggestion(name, names))
    end
  end
end

--- Those of a reader's items that have values. One that no array can hold is left out with a
--- warning, unless it was asked for by name or there is nothing else: that is an error.
---@param path string
---@param list table[]
---@param chosen? string[]
---@param needs_all? boolean for a reader to which each member matters
---@return table[]
function items.readable(path, list, chosen, needs_all)
  check_chosen(path, list, chosen or {})
  local kept, notes = {}, {}
  for _, item in ipairs(list) do
    local is_wanted = not chosen
    for _, name in ipairs(item.omission and chosen or {}) do
      is_wanted = is_wanted or lies_in(item[1], name)
    end
    if not item.omission then
      kept[#kept + 1] = item
    elseif item.omission ~= "" and is_wanted then
      notes[#notes + 1] = (item[1]:sub(1, 80) .. ": " .. item.omission):gsub("%c", "?")
    end
  end
  if not notes[1] then return kept end
  if needs_all or not kept[1] then check.fail("%s: %s", path, notes[1]) end
  local more = #notes > 3 and ("; and %d more"):format(#notes - 3) or ""
  warn(("%s: left out %s%s"):format(path, table.concat(notes, "; ", 1, math.min(#notes, 3)), more))
  return kept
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
