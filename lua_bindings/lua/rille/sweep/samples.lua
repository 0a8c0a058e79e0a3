-- Random and Latin-hypercube points. Each value is a function of the seed, the parameter's name and
-- the position, and must stay so for stored sweeps to resume.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local design = require "rille.sweep.design"
local keys = require "rille.sweep.keys"
local options = require "rille.options"
local public = require "rille.public"

local mix, golden = keys.mix, 0x9e3779b97f4a7c15

local class = public.class(
  "samples",
  {},
  function(self)
    return ("%d %s samples of %s"):format(self.count, self.method, table.concat(self.names, ", "))
  end
)

function class.__len(self) return self.count end

--- A shuffle of 0 to count - 1 that needs no table: a Feistel cipher, repeated until in range.
---@param place integer
---@param count integer
---@param stream integer
---@return integer
local function shuffled(place, count, stream)
  local half = 3
  while 1 << 2 * half < count do
    half = half + 1
  end
  local mask = (1 << half) - 1
  repeat
    local left, right = place >> half, place & mask
    for round = 1, 4 do
      left, right = right, left ~ mix(stream + (right << 3 | round)) & mask
    end
    place = left << half | right
  until place < count
  return place
end

--- The function from a share of a range to the value there.
---@param name string
---@param given any
---@return fun(share: number): number
local function read_range(name, given)
  local what = ("the range of '%s'"):format(name)
  if core.kind(given) ~= "table" or #given ~= 2 then check.fail_type(what, "{low, high}", given) end
  local low, high, rest = check.finite(given[1], what), check.finite(given[2], what), {}
  for key, value in pairs(given) do
    if key ~= 1 and key ~= 2 then rest[key] = value end
  end
  if high - low <= 1e-6 * math.max(math.abs(low), math.abs(high)) then
    check.fail("%s must rise, by more than a millionth; it is %g to %g", what, low, high)
  end
  if not options.read(rest, { log = "boolean" }).log then
    return function(share) return low * (1 - share) + high * share end
  end
  check.positive(low, what)
  return function(share) return low ^ (1 - share) * high ^ share end
end

---@param ranges table<string, table>
---@param opts table
---@return rille.sweep.Design
return function(ranges, opts)
  opts = options.read(opts, described.SamplesOptions)
  options.require(opts, "count")
  if core.kind(ranges) ~= "table" then
    check.fail_type("the first argument", "ranges by name, as {T = {0, 1}}", ranges)
  end
  local count, method = check.integer(opts.count, "count", 1), opts.method or "latin"
  if count > design.most_points then
    check.fail("a sweep has at most %d points", design.most_points)
  end
  local names, scales, streams = design.names_of(ranges), {}, {}
  for k, name in ipairs(names) do
    scales[k], streams[k] =
      read_range(name, ranges[name]), mix(mix(opts.seed or 1) ~ core.hash(name))
  end
  local function point(position)
    local values, key = {}, ""
    for k, stream in ipairs(streams) do
      local share = (mix(stream + position * golden) >> 11) * 2 ^ -53
      if method == "latin" then share = (shuffled(position - 1, count, ~stream) + share) / count end
      values[k] = scales[k](share)
      key = key .. keys.part(values[k])
    end
    return values, key
  end
  return setmetatable({ names = names, count = count, method = method, point = point }, class)
end
