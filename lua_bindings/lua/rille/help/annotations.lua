-- The rows of a module's options.def as annotations, in the form of the files in api/.
local contract = require "rille.contract"

local types = {
  flag = "boolean",
  integer = "integer",
  position = "rille.Position",
  number = "number",
  text = "string",
  array = "rille.Array",
  list = "integer[]",
  map = "fun(x:rille.Array):rille.ArrayLike",
  monitor = "fun(iteration:number,measure:number)",
}

local common_fields = [[
---@field converged boolean whether the result has met its tolerance
---@field reason string why the solver stopped
---@field message? string if it did not converge, what to try
---@field seconds number for the whole call]]

---@param row rille.contract.Row an option
---@return string
local function type_of(row)
  if row.type == "choice" then return '"' .. table.concat(row, '"|"') .. '"' end
  if row.type == "array" then
    return row.holds_positions and "rille.Positions" or "rille.ArrayLike"
  end
  if row.type == "lua" then return row[2] end
  if row.type ~= "object" then return types[row.type] end
  local class = ("_" .. row[2]):gsub("_(%l)", string.upper)
  return "rille." .. class .. (row.may_be_absent and "|false" or "")
end

---@param row rille.contract.Row an option
---@return string
local function default_of(row)
  if row.type == "choice" then return '"' .. row[1] .. '"' end
  if row.type == "flag" then return tostring(row.initial ~= 0) end
  if row.type == "position" then return "1" end
  if row.type ~= "number" and row.type ~= "integer" then return "none" end
  return (("%.10g"):format(row.initial):gsub("e([-+])0", "e%1"))
end

--- A whole number's limit is worth telling where it is more than a matter of course.
---@param row rille.contract.Row an option's last
---@param first rille.contract.Row its first, which has the default
---@param help string
---@return string
local function text_of(row, first, help)
  local meaning, default = help:match "^(.-) %(default (.*)%)$"
  local has_limit = row.type == "integer" and row.most > 1 and row.most < math.huge
  local limit = has_limit and (", up to %d"):format(row.most) or ""
  return ("%s%s (default %s)"):format(meaning or help, limit, default or default_of(first))
end

--- From the rows of one option. Its form in Lua replaces the types before it.
---@param rows rille.contract.Row[]
---@param help string
---@return string
local function option_line(rows, help)
  local kinds, required = {}, help:match "^(.*) %(required%)$"
  for _, row in ipairs(rows) do
    kinds = row.type == "lua" and {} or kinds
    kinds[#kinds + 1] = type_of(row)
  end
  local name, kind = rows[1].name .. (required and "" or "?"), table.concat(kinds, "|")
  return ("---@field %s %s %s"):format(name, kind, required or text_of(rows[#rows], rows[1], help))
end

--- By a heading's role. Each adds its lines to a list.
local writers = {}

---@param lines string[]
---@param heading rille.contract.Row
---@param module string
function writers.about(lines, heading, module)
  lines[#lines] = ("-- %s\n\nrille.%s = {}"):format(heading.help, module)
end

---@param lines string[]
---@param heading rille.contract.Row
function writers.options(lines, heading)
  local included = heading[1] and ": rille." .. table.concat(heading, ", rille.") or ""
  lines[#lines + 1] = "---@class rille." .. heading.name .. included
  for k, row in ipairs(heading.rows) do
    local rows = { row }
    while (heading.rows[k + #rows] or {}).help == "" do
      rows[#rows + 1] = heading.rows[k + #rows]
    end
    rows = #rows == 1 and row.original or rows
    if row.help ~= "" then lines[#lines + 1] = option_line(rows, row.help) end
  end
end

--- One without a description is no solver's record, and only lends its fields to a class.
---@param lines string[]
---@param heading rille.contract.Row
function writers.record(lines, heading)
  local class = "---@class rille." .. heading.name
  lines[#lines + 1] = heading.help == "" and class
    or ("--- %s\n%s\n%s"):format(heading.help, class, common_fields)
  for _, row in ipairs(heading.rows) do
    local name = row.name .. (row.may_be_absent and "?" or "")
    local kind = row.holds_positions and "rille.PositionArray" or types[row.type] or row[2]
    local line = ("---@field %s %s %s"):format(name, kind, row.help)
    lines[#lines + 1] = row.help ~= "" and line or nil
  end
end

---@param lines string[]
---@param heading rille.contract.Row
---@param module string
writers["function"] = function(lines, heading, module)
  local function add(format, ...) lines[#lines + 1] = format:format(...) end
  add("--- %s\n---", heading.help)
  for _, row in ipairs(contract.rows_of(heading, "example")) do
    add("---     %s", row.help)
  end
  local names = ""
  for _, row in ipairs(contract.rows_of(heading, "argument")) do
    add("---@param %s rille.ArrayLike %s", row.name, row.help)
    names = names .. row.name .. ", "
  end
  add("---@param opts? rille.%s", heading[1])
  for _, row in ipairs(contract.rows_of(heading, "result")) do
    add("---@return rille.Array %s %s", row.name, row.help)
  end
  add("---@return rille.%s info whether it converged, and why it stopped", heading[2])
  add("function rille.%s.%s(%sopts) end", module, heading.name, names)
end

---@param module string
---@return string
return function(module)
  local lines = { "---@meta" }
  for _, heading in ipairs(contract.headings(module)) do
    lines[#lines + 1] = ""
    writers[heading.role](lines, heading, module)
  end
  return table.concat(lines, "\n") .. "\n"
end
