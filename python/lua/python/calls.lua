-- Rille's functions as Python calls them: with keywords, and with positions that count from 0.
local catalogue = require "rille.help.catalogue"
local check = require "rille.check"
local core = require "rille.core"
local positions = require "python.positions"

local calls = {}

local unreserved = {}
for word in ("and as class continue from global if in is lambda not or pass with"):gmatch "%a+" do
  unreserved[word .. "_"] = word
end

local from_one = " (this message counts positions from 1, so each is one more than you gave)"

--- Where the keywords go that name no parameter: to `opts`, or else to the first free place.
--- Options may stand in for a parameter that is left out, if its type says so.
---@param parameters rille.help.Field[]
---@param values table
---@return integer?
local function place_of_options(parameters, values)
  local last = parameters[#parameters]
  local has_options = last and last.name == "opts"
  for k = 1, #parameters do
    local is_free = values[k] == nil
    if is_free and (k == #parameters or not has_options or parameters[k].type:find "Options") then
      return k
    end
  end
end

--- A keyword that Python reserves has an underscore after it, as in `from_`.
---@param parameters rille.help.Field[]
---@param places table<string, integer> of those that no option shares its name with
---@param keywords table<string, any>
---@param ... any
---@return any ...
local function bind(parameters, places, keywords, ...)
  local values, count, opts = { ... }, select("#", ...), nil
  for keyword, value in next, keywords do
    local place = places[keyword]
    if place and values[place] ~= nil then check.fail("'%s' is given twice", keyword) end
    if place then
      values[place], count = value, math.max(count, place)
    else
      opts = opts or {}
      opts[unreserved[keyword] or keyword] = value
    end
  end
  if opts then
    local place = place_of_options(parameters, values) or count + 1
    values[place], count = opts, math.max(count, place)
  end
  return table.unpack(values, 1, count)
end

--- Python's iterators keep their own place.
---@param iterator any
---@return function
local function with_own_place(iterator)
  local latest
  local function note(first, ...)
    latest = first
    return first, ...
  end
  return function() return note(iterator(nil, latest)) end
end

---@param count integer of the positions that had come in before the call
---@param is_done boolean
---@param ... any
---@return any ...
local function conclude(count, is_done, ...)
  if is_done then return ... end
  local failure = ...
  local has_number = type(failure) == "string" and failure:find " %-?%d+%f[%s,;\0]"
  local may_quote = positions.count > count and has_number
  error(may_quote and failure .. from_one or failure, 0)
end

---@param f function
---@param parameters rille.help.Field[]
---@param results rille.help.Field[]
---@return function
local function with_shifts(f, parameters, results)
  local inward, outward = positions.shifts_of(parameters), positions.shifts_of(results)
  local is_iterator = results[1] and results[1].name == "iterator"
  local body = is_iterator and function(...) return with_own_place(f(...)) end or f
  local function shifted(...) return positions.shift_each(outward or {}, -1, body(...)) end
  local inner = outward and shifted or body
  if not inward then return inner end
  return function(...)
    return conclude(positions.count, pcall(inner, positions.shift_each(inward, 1, ...)))
  end
end

--- A function of (keywords or nil, arguments...).
---@param f function
---@param entry rille.help.Entry
---@param has_receiver boolean which comes before the entry's parameters
---@return function
function calls.adapt(f, entry, has_receiver)
  local parameters = { has_receiver and { name = "self", type = "any" } or nil }
  table.move(entry.parameters, 1, #entry.parameters, #parameters + 1, parameters)
  local places = {}
  for k, parameter in ipairs(parameters) do
    places[parameter.name] = parameter.name ~= "opts" and k or nil
  end
  for _, option in ipairs(catalogue.options(entry)) do
    places[option.name] = nil
  end
  local shifted = with_shifts(f, parameters, entry.results)
  return function(keywords, ...)
    if keywords == nil then return shifted(...) end
    return shifted(bind(parameters, places, keywords, ...))
  end
end

--- A function that reads one field of an object.
---@param name string
---@param type_text string
---@return fun(object: any): any
function calls.reader(name, type_text)
  local shift = positions.shift_of(type_text)
  if not shift then
    return function(object) return object[name] end
  end
  return function(object) return shift(object[name], -1) end
end

--- Runs a sweep of a Python function, which stays in this process.
---@param sweep function adapted
---@param keywords? table
---@param points any
---@param f function
---@return any
function calls.sweep(sweep, keywords, points, f)
  local registry = debug.getregistry()
  local outer = registry["rille.python_point"]
  local function restore() registry["rille.python_point"] = outer end
  local _ <close> = setmetatable({}, { __close = restore })
  registry["rille.python_point"] = f
  return sweep(keywords, points, core.python_point)
end

return calls
