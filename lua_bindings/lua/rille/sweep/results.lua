-- The results of a sweep, as users hold them.
local check = require "rille.check"
local columns = require "rille.sweep.columns"
local core = require "rille.core"
local described = require "rille.described"
local export = require "rille.sweep.export"
local joining = require "rille.sweep.joining"
local keys = require "rille.sweep.keys"
local options = require "rille.options"
local public = require "rille.public"
local report = require "rille.sweep.report"
local units = require "rille.units"
local view = require "rille.sweep.view"

local results = {}

---@class rille.sweep.Results
---@field view rille.sweep.View
---@field parameters string[]
---@field names string[]
---@field sweep? integer
---@field failed rille.sweep.Results
local Results = {}
local class ---@type any

---@param own rille.sweep.View
---@return rille.sweep.Results
local function wrap(own)
  local parameters, names = options.merge(own.parameters), options.merge(own.results)
  local self = { view = own, parameters = parameters, names = names, sweep = own.source.sweep }
  return setmetatable(self, class) --[[@as rille.sweep.Results]]
end

---@param source rille.sweep.Source
---@return rille.sweep.Results
function results.new(source) return wrap(view.new(source)) end

---@param paths string|string[]
---@param opts? table
---@return rille.sweep.Results
function results.open(paths, opts)
  opts = options.read(opts, described.ResultsOptions)
  if type(paths) == "string" then return results.new(joining.open_one(paths, opts).source) end
  if core.kind(paths) ~= "table" or not paths[1] then
    check.fail_type("the first argument", "a store's name, or a list of one or more", paths)
  end
  return results.new(joining.open_several(check.list(paths, "the stores", check.string), opts))
end

---@param own rille.sweep.View
---@return rille.sweep.View
local function failures_of(own)
  local statuses = own:values(own.fields.status)
  return own:subset(function(k) return statuses[k] ~= "done" end)
end

--- It serves as an iterator, and as a list.
---@return table
function Results:rows()
  return setmetatable({}, {
    __index = function(_, k) return math.type(k) and self[k] or nil end,
    __len = function() return #self end,
    __call = function(_, _, k)
      k = (k or 0) + 1
      if k <= #self then return k, self[k] end
    end,
  })
end

---@param column any
---@return any
local function on_default_device(column)
  return check.is_array(column) and core.to(column) or column
end

---@param name string
---@return any
function Results:column(name)
  return on_default_device(columns.of(self.view:values(name), #self))
end

---@param name string
---@param opts? table
---@return rille.Array, table
function Results:grid(name, opts)
  local names = options.read(opts, described.ResultsGridOptions).axes or self.view.parameters
  local values, listed = columns.grid(self.view, name, names)
  local axes = {}
  for k, own in ipairs(listed) do
    axes[names[k]] = on_default_device(columns.of(own, #own))
  end
  return core.to(values), options.second_result(axes)
end

--- Whether each row has one of the wanted values. Numbers are compared as keys are.
---@param own rille.sweep.View
---@param name string
---@param wanted any
---@return fun(k: integer): boolean
local function matcher(own, name, wanted)
  local values, parts, accepted = own:values(name), own:key_parts()[name] or {}, {}
  local function part_of(value)
    local is_plain = type(value) == "number" or type(value) == "string" or type(value) == "boolean"
    return is_plain and value == value and keys.part(value)
  end
  if check.is_array(wanted) then wanted = wanted:totable() end
  for _, value in ipairs(type(wanted) == "table" and wanted or { wanted }) do
    local part = part_of(value)
    accepted[part or check.fail_type(name, "a number, text, a boolean or a list", value)] = true
  end
  return function(k) return accepted[parts[k]] or accepted[part_of(values[k])] end
end

---@param test table|fun(row: table): any
---@return rille.sweep.Results
function Results:filter(test)
  local own = self.view
  if type(test) == "function" then
    local statuses = own:values(own.fields.status)
    return wrap(own:subset(function(k) return statuses[k] == "done" and test(own:row(k)) end))
  end
  if core.kind(test) ~= "table" then
    check.fail_type("the test", "values by name, or a function", test)
  end
  for _, name in ipairs(check.sorted_keys(test)) do
    own = own:subset(matcher(own, name, test[name]))
  end
  return wrap(own)
end

---@param name string
---@param opts? table
---@return table<string, any>
function Results:best(name, opts)
  local is_largest = options.read(opts, described.ResultsBestOptions).goal == "max"
  local values, best = self.view:values(name), nil
  for k = 1, #self do
    local value, record = values[k], values[best]
    if value ~= nil and type(value) ~= "number" then
      check.fail_type(name, "a real number", value)
    end
    if
      value
      and value == value
      and (not best or value ~= record and (value > record) == is_largest)
    then
      best = k
    end
  end
  return self.view:row(best or check.fail("no point has a number for '%s'", name))
end

---@param path string
---@param opts? table
function Results:save(path, opts) export(self.view, path, opts) end

---@param name? string
---@param opts? table
---@return rille.plot.Figure
function Results:plot(name, opts)
  if type(name) == "table" then
    name, opts = nil, name
  end
  return require "rille.sweep.pictures"(self.view, name, opts)
end

class = public.class("results", Results, function(self)
  local own, failed = self.view, failures_of(self.view).count
  return ("results of %s%s%s\n  over %s: %s"):format(
    units.count_text(#self, "point"),
    own.source.path and " in " .. own.source.path or "",
    failed > 0 and ("; %d failed"):format(failed) or "",
    table.concat(own.parameters, ", "),
    own.results[1] and table.concat(own.results, ", ") or "no values"
  )
end)

local methods = class.__index

class.__index = core.guard("results", function(self, key)
  if key == "failed" then
    report.acknowledge(self.view.source)
    self.failed = wrap(failures_of(self.view))
    return self.failed
  end
  if not check.is_whole(key) then return methods[key] end
  local k = math.tointeger(key < 0 and key + #self + 1 or key)
  return k >= 1 and k <= #self and self.view:row(k) or nil
end)

function class.__send(self)
  return {
    view = self.view:held(),
    parameters = self.parameters,
    names = self.names,
    sweep = rawget(self, "sweep"),
  }
end

function class.__len(self) return self.view.count end

return results
