-- CSV and other tables of text.
local check = require "rille.check"
local core = require "rille.core"
local file_names = require "rille.files.names"
local items = require "rille.files.items"
local options = require "rille.options"

local op = core.operations

local common = { separator = "string", decimal = { ".", "," }, heading = "boolean" }
local csv = {
  load_schema = options.merge(common, {
    skip = "integer",
    comments = "boolean",
    units = "boolean",
    totals = { "keep", "drop" },
    empty_rows = { "keep", "drop" },
    text = "table",
    numbers = "table",
  }),
  save_schema = options.merge(common, { columns = "table" }),
}

---@param opts table
---@return string?
local function separator_of(opts)
  if opts.separator and not opts.separator:find '^[^%w"\r\n.+%-\0\128-\255]$' then
    check.fail_type("separator", 'one mark such as ",", ";", "\\t" or " "', opts.separator)
  end
  return opts.separator
end

--- The arrays in one type, unless that would change a value.
---@param arrays rille.Array[]
---@param dtype "int64"|"float64"
---@return rille.Array[]?
local function converted(arrays, dtype)
  local copies = {}
  for k, a in ipairs(arrays) do
    local floats = core.copy(a, "float64")
    if a.dtype ~= dtype and a.dtype ~= "bool" then
      local fit = op.eq(floats, op.floor(floats)) & op.lt(op.abs(floats), 2 ^ 63)
      if not (fit:all() and op.eq(core.copy(floats, "int64"), a):all()) then return nil end
    end
    copies[k] = core.copy(a, dtype)
  end
  return copies
end

--- The columns as one array, unless one is text, or no one type holds them all exactly.
---@param columns table[]
---@return rille.Array?
local function as_array(columns)
  local arrays, has_long = {}, false
  for k, column in ipairs(columns) do
    if not check.is_array(column[2]) then return nil end
    arrays[k], has_long = column[2], has_long or column[2].dtype == "int64"
  end
  if #arrays == 1 then return arrays[1] end
  if has_long then
    local alike = converted(arrays, "int64") or converted(arrays, "float64")
    if not alike then return nil end
    arrays = alike
  end
  local by_column = core.reshape(core.concatenate(arrays, 1), { #arrays, -1 })
  return core.copy(core.transpose(by_column, { 2, 1 }))
end

---@param path string
---@param columns table[]
---@param first_line integer of the rows below the heading
local function check_names_differ(path, columns, first_line)
  local seen = {}
  for _, column in ipairs(columns) do
    if seen[column[1]] then
      local message = "%s: the name '%s' is there twice; rename one column, or give the options "
        .. "skip = %d and heading = false to take the columns by place"
      check.fail(message, path, column[1], math.max(1, first_line - 1))
    end
    seen[column[1]] = true
  end
end

--- With a heading or any text, columns by name. Numbers alone make a matrix, or a vector.
---@param path string
---@param opts table
---@return any, {columns: string[], units: table<string, string>?}?
function csv.load(path, opts)
  local columns, headed, unit_list, first_line, totals, totals_line = core.read_csv(
    path,
    separator_of(opts),
    opts.decimal,
    opts.heading,
    check.integer(opts.skip or 0, "skip", 0),
    opts.comments,
    opts.units,
    opts.totals and opts.totals == "drop",
    opts.text or {},
    opts.numbers or {},
    opts.empty_rows and opts.empty_rows == "drop"
  )
  if totals > 0 and not opts.totals then
    local more = totals > 1 and (" and %d more"):format(totals - 1) or ""
    local message = '%s: left out the row of totals in line %d%s; give totals = "keep" or "drop"'
    warn(message:format(path, totals_line, more))
  end
  check_names_differ(path, columns, first_line)
  local array = not headed and as_array(columns)
  if array then return core.to(array, opts.device) end
  local named, names = items.by_name(path, columns, opts.device)
  local units = #unit_list > 0 and items.by_name(path, unit_list) or nil
  return named, options.second_result { columns = names, units = units }
end

--- A vector or a matrix as columns.
---@param a rille.Array
---@param names? string[]
---@return table[]
local function columns_of(a, names)
  if a.ndim > 2 then check.fail("a table of text has two axes, and the array has %d", a.ndim) end
  a = core.to(a.ndim == 2 and a or core.reshape(a, { a.size, 1 }), "cpu")
  if names and #names ~= a.shape[2] then
    check.fail("there are %d names for %d columns", #names, a.shape[2])
  end
  local list = {}
  for k = 1, a.shape[2] do
    list[k] = { names and names[k] or tostring(k), a[{ {}, k }] }
  end
  return list
end

---@param path string
---@param content any
---@param opts table
function csv.save(path, content, opts)
  local named, ending = items.is_named(content), file_names.ending(path)
  local list = named and items.list(content, opts.columns)
    or columns_of(items.array(content), opts.columns)
  local separator = separator_of(opts) or ({ tsv = "\t", txt = " ", dat = " " })[ending]
  local heading = opts.heading
  if heading == nil then heading = named or opts.columns ~= nil end
  core.write_csv(path, separator, opts.decimal, heading, list)
end

return csv
