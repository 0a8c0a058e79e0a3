-- Laying out rows as every baseline at every time, for sources of data that have no rows of their
-- own.
local check = require "rille.check"
local core = require "rille.core"
local units = require "rille.units"

local rows = {}

--- A list of numbers, from one value, a list or an array of them.
---@param given any
---@param what string
---@param parse fun(value: any, what: string): number
---@return number[]
function rows.list_of(given, what, parse)
  if check.is_array(given) then given = core.totable(core.reshape(given, -1)) end
  local values = {}
  for k, value in ipairs(type(given) == "table" and given or { given }) do
    values[k] = parse(value, what)
  end
  if #values == 0 then check.fail("%s has no values", what) end
  return values
end

---@param given any
---@return number[]
function rows.frequencies(given) return rows.list_of(given, "frequency", units.frequency) end

--- The times as listed; or from one time, `count` of them at an interval.
---@param given any
---@param count? integer
---@param interval? number seconds
---@param device rille.Device
---@return rille.Array
function rows.times(given, count, interval, device)
  local times = rows.list_of(given, "time", units.time)
  if #times == 1 then
    return core.sequence(
      count or 1,
      "float64",
      device,
      times[1],
      check.positive(interval or 1, "interval")
    )
  end
  if count and count ~= #times then
    check.fail("time has %d values for %d time steps", #times, count)
  end
  return core.from_table(times, "float64", device)
end

--- An array [baseline, ...] repeated for each time.
---@param a rille.Array
---@param times integer
---@return rille.Array
function rows.each_time(a, times)
  local shape = a.shape
  local repeated = core.copy(core.broadcast(a, { times, table.unpack(shape) }))
  shape[1] = shape[1] * times
  return core.reshape(repeated, shape)
end

--- The fields time, antenna1 and antenna2.
---@param times rille.Array
---@param p rille.Array
---@param q rille.Array
---@return table
function rows.labels(times, p, q)
  return {
    time = core.reshape(
      core.copy(core.broadcast(core.reshape(times, { -1, 1 }), { #times, #p })),
      -1
    ),
    antenna1 = rows.each_time(core.copy(p, "int32"), #times),
    antenna2 = rows.each_time(core.copy(q, "int32"), #times),
  }
end

return rows
