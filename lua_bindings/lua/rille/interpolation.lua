-- Finding values in sorted tables: linear interpolation and histograms.
local check = require "rille.check"
local core = require "rille.core"
local creation = require "rille.creation"
local fuse = require "rille.fuse"
local options = require "rille.options"
local tracing = require "rille.tracing"

local op = core.operations
local interpolation = {}

--- The last position in `sorted`, short of its end, whose entry is at most x; else 1. It is a
--- binary search with its steps written out, so that it can be traced.
---@param x any
---@param sorted rille.Array
---@return any
local function interval_of(x, sorted)
  local last, place, step = #sorted - 1, op.isnan(x) * 0 + 1, 1
  while 2 * step < last do
    step = 2 * step
  end
  while step >= 1 do
    local further = op.minimum(place + step, last)
    place, step = op.where(op.le(sorted[further], x), further, place), step // 2
  end
  return place
end

---@param a rille.Array
---@param what string
local function check_rising(a, what)
  if
    a.ndim ~= 1
    or #a < 2
    or not op.isfinite(a):all()
    or not op.gt(a[{ { 2 } }], a[{ { 1, -2 } }]):all()
  then
    check.fail("%s must be two or more finite values that rise", what)
  end
end

local interpolate = fuse.fuse(function(x, tables)
  local xp, fp = tables.xp, tables.fp
  local place = interval_of(x, xp)
  local from, to, low, high = xp[place], xp[place + 1], fp[place], fp[place + 1]
  local share = (x - from) / (to - from)
  local value =
    op.where(op.le(x, from), low, op.where(op.ge(x, to), high, low + (high - low) * share))
  local position = place + op.clip(share, -0.5, 1.5)
  tracing.note_profile { kind = "table", value = value, argument = x, position = position }
  if tables.left then value = op.where(op.lt(x, xp[1]), tables.left, value) end
  return tables.right and op.where(op.gt(x, xp[-1]), tables.right, value) or value
end)

---@param x any
---@param xp rille.ArrayLike
---@param fp rille.ArrayLike
---@param opts? table
---@return any
function interpolation.interp(x, xp, fp, opts)
  local tables = options.read(opts, { left = "float", right = "float" })
  xp, fp = check.arrays(check.array(xp, "xp", check.is_array(x) and x.context or nil), fp)
  xp, fp = xp / 1, fp / 1
  check_rising(xp, "xp")
  if fp.ndim ~= 1 or #fp ~= #xp then
    check.fail("fp needs one value for each of the %d in xp", #xp)
  end
  tables.xp, tables.fp = xp, fp
  local result =
    interpolate(core.kind(x) == "traced" and x or check.array(x, "x", xp.context), tables)
  return type(x) == "number" and core.item(result) or result
end

---@param values rille.Array
---@param opts table
---@return rille.Array
local function edges_of(values, opts)
  if opts.bins and type(opts.bins) ~= "number" then
    if opts.range then check.fail "give range or the bins' edges, not both" end
    return core.copy(check.array(opts.bins, "bins", values.context), "float64")
  end
  local finite = values[op.isfinite(values)]
  local range = opts.range or #finite > 0 and { finite:min(), finite:max() } or { 0, 1 }
  local low = check.finite(range[1], "the range's start")
  local high = check.finite(range[2], "the range's end")
  local margin = low == high and math.max(0.5, math.abs(low) * 1e-9) or 0
  local count = math.min(opts.bins or 10, 1 << 62) + 1
  return creation.linspace(low - margin, high + margin, count, { device = values.context })
end

--- How many entries of `sorted` lie below x; at the last edge, those equal to it too.
local count_below = fuse.fuse(function(x, tables)
  local sorted, place = tables.sorted, op.isnan(x) * 0
  for power = math.floor(math.log(#sorted, 2)) + 1, 0, -1 do
    local further = op.minimum(place + (1 << power), #sorted)
    local entry = sorted[further]
    place = op.where(op.lt(entry, x) | op.eq(entry, x) & op.eq(x, tables.last), further, place)
  end
  return place
end)

---@param a rille.ArrayLike
---@param opts? table
---@return rille.Array, rille.Array
function interpolation.histogram(a, opts)
  opts = options.read(
    opts,
    { bins = "count|table|array", range = "table", weights = "array|table", density = "boolean" }
  )
  local values = core.reshape(check.array(a), -1)
  local edges = edges_of(values, opts)
  check_rising(edges, "the edges")
  if #values == 0 then return core.full(#edges - 1, "int64", values.context, 0), edges end
  local order = opts.weights and values:argsort()
  local below =
    count_below(edges, { sorted = order and values[order] or values:sort(), last = edges[-1] })
  local counts = below:diff()
  if order then
    local weights = core.reshape(check.array(opts.weights, "weights", values.context), -1)
    if #weights ~= #values then
      check.fail("there are %d weights for %d values", #weights, #values)
    end
    counts = core.range_sums(core.copy(weights[order], "float64"), below)
  end
  return opts.density and counts / (counts:sum() * edges:diff()) or counts, edges
end

return interpolation
