-- Nulls among long integers. FITS marks a missing integer by a number that its header names, and
-- loading makes that NaN in float64. Integers of 2^53 or more must stay int64, which has no NaN, so
-- their nulls keep that number. Such arrays are remembered, so that no save makes it a value.
local check = require "rille.check"
local core = require "rille.core"
local sharing = require "rille.sharing"
local units = require "rille.units"

local nulls = {}

---@type table<rille.Array, integer>
local null_of = sharing.attachment "null"

--- Warns of any nulls in an array that was loaded, and remembers them.
---@param path string
---@param what string
---@param values rille.Array
---@param null integer
function nulls.note(path, what, values, null)
  local count = core.operations.eq(values, null):sum()
  if count == 0 then return end
  null_of[values] = null
  local message = "%s: %s has %s, which int64 can only show as the number %d; leave out those "
    .. "entries, or give raw_nulls = true to take it as a value"
  warn(message:format(path, what:gsub("%c", "?"), units.count_text(count, "null"), null))
end

--- The number that stands for nulls in a loaded array, while it has any.
---@param values any
---@return integer?
function nulls.find(values)
  local null = null_of[values]
  return null and core.operations.eq(values, null):any() and null or nil
end

--- Before a save in a format that cannot mark them.
---@param values any
---@param what string
function nulls.refuse(values, what)
  local null = nulls.find(values)
  if not null then return end
  local cure = "replace them, leave it out, save FITS, or load it with raw_nulls = true"
  check.fail("%s has nulls, which this format would take for the value %d; %s", what, null, cure)
end

return nulls
