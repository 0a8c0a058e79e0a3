-- A module's options and functions, from the rows of its options.def (see engine/core/contract.h).
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local record = require "rille.record"

local contract = {}

--- Its list part holds the row's words.
---@class rille.contract.Row
---@field [integer] string
---@field role string
---@field type string
---@field name string
---@field help string
---@field least number
---@field most number
---@field initial number
---@field may_be_absent boolean
---@field holds_positions boolean
---@field rows rille.contract.Row[] those under a heading
---@field original? rille.contract.Row[] the rows of the option that it repeats

local is_heading = { about = true, options = true, record = true, ["function"] = true }

--- The headings of a module, each with its rows.
---@param module string
---@return rille.contract.Row[]
function contract.headings(module)
  local headings, named = {}, {}
  for _, row in ipairs(core.module_rows(module)) do
    row.rows, row.original = {}, row.type == "again" and named[row.name].rows or nil
    if row.role == "option" and (row.help == "" or not named[row.name]) then
      named[row.name] = named[row.name] or { heading = headings[#headings], rows = {} }
      if named[row.name].heading == headings[#headings] then
        table.insert(named[row.name].rows, row)
      end
    end
    table.insert(is_heading[row.role] and headings or headings[#headings].rows, row)
  end
  return headings
end

---@param heading rille.contract.Row
---@param role string
---@return rille.contract.Row[]
function contract.rows_of(heading, role)
  local rows = {}
  for _, row in ipairs(heading.rows) do
    rows[#rows + 1] = row.role == role and row or nil
  end
  return rows
end

--- By a row's type, its kinds in a schema. The engine checks the ranges.
local kinds = {
  flag = "boolean",
  integer = "integer",
  position = "integer",
  number = "number",
  array = "array|table",
  map = "callable",
  monitor = "callable",
}

---@param row rille.contract.Row
---@param earlier? string|string[] the rule of the row before, under the same name
---@return string|string[]
local function rule_of(row, earlier)
  if row.type == "lua" then return row[1] end
  if type(earlier) == "table" then earlier = "string" end
  if earlier then return earlier .. "|" .. kinds[row.type] end
  if row.type == "choice" then return { table.unpack(row) } end
  if row.type == "object" then return row[2] .. (row.may_be_absent and "|false" or "") end
  return kinds[row.type]
end

local known = {}

--- The schemas of a module's groups of options, by the groups' names: those of what users give, and
--- those of what the engine takes.
---@param module string
---@return table<string, rille.Schema>, table<string, rille.Schema>
function contract.schemas(module)
  if known[module] then return known[module][1], known[module][2] end
  local schemas, engine_schemas, engine_rules = {}, {}, {}
  for _, heading in ipairs(contract.headings(module)) do
    local schema, engine_schema = {}, {}
    for _, row in ipairs(contract.rows_of(heading, "option")) do
      local name = row.name
      for _, own in ipairs(row.original or { row }) do
        schema[name] = rule_of(own, schema[name])
      end
      if row.type ~= "lua" and row.type ~= "again" then engine_rules[name] = schema[name] end
      engine_schema[name] = engine_rules[name]
    end
    if heading.role == "options" then
      for _, included in ipairs(heading) do
        schema = options.merge(schemas[included], schema)
        engine_schema = options.merge(engine_schemas[included], engine_schema)
      end
      schemas[heading.name], engine_schemas[heading.name] = schema, engine_schema
    end
  end
  known[module] = { schemas, engine_schemas }
  return schemas, engine_schemas
end

--- Those of the checked options that a schema has, as the engine takes them: arrays in place of
--- tables, and handles in place of objects.
---@param opts table
---@param schema rille.Schema
---@param context? rille.Device where the arrays go
---@return table
function contract.for_engine(opts, schema, context)
  local own = {}
  for name, value in pairs(opts) do
    local rule, is_table = schema[name], type(value) == "table"
    if rule == "callable" or rule and not is_table then
      own[name] = value
    elseif rule then
      own[name] = core.kind(value) == "table" and check.array(value, name, context) or value.handle
    end
  end
  return own
end

--- Tables and numbers go where the first array is.
---@param arguments rille.contract.Row[]
---@param given any[]
---@return rille.Array[]
local function arrays_of(arguments, given)
  local arrays, context = {}, nil
  for k = #arguments, 1, -1 do
    context = check.is_array(given[k]) and given[k].context or context
  end
  for k, argument in ipairs(arguments) do
    arrays[k] = check.array(given[k], argument.name, context)
  end
  return arrays
end

---@param module string
---@param heading rille.contract.Row
---@param schema rille.Schema
---@return function
local function bind(module, heading, schema)
  local name, arguments = heading.name, contract.rows_of(heading, "argument")
  return core.guard(name, function(...)
    local given = { ... }
    local arrays, opts = arrays_of(arguments, given), options.read(given[#arguments + 1], schema)
    local own = contract.for_engine(opts, schema, arrays[1] and arrays[1].context)
    local results = { core.call(module, name, own, table.unpack(arrays)) }
    record.warn(module .. "." .. name, record.finish(results[#results]), opts.quiet)
    return table.unpack(results)
  end, #arguments + 1)
end

--- The public form of each function that a module declares.
---@param module string
---@return table<string, function>
function contract.functions(module)
  if not core.has_functions(module) then return {} end
  local functions, schemas = {}, contract.schemas(module)
  for _, heading in ipairs(contract.headings(module)) do
    if heading.role == "function" then
      functions[heading.name] = bind(module, heading, schemas[heading[1]])
    end
  end
  return functions
end

return contract
