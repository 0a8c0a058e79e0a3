-- How a sweep's arrays and contexts travel. A *span* is a range of one storage that some of the
-- arrays lie in. Those that overlap share a span, so a write through one shows in the others.
local check = require "rille.check"
local core = require "rille.core"
local sharing = require "rille.sharing"

local spans = {}

local alignment = 256 -- bytes; libraries choose their kernels by that of an address
local chunk_bytes = 4 << 20

--- The contexts of one sweep, by *token*: a device's name, in which "cuda" is each process's own
--- GPU; and for a context that the script made, its number and its memory limit too.
---@alias rille.sweep.Contexts table<string, rille.Context>

---@param contexts rille.sweep.Contexts
---@param context rille.Context
---@return string
function spans.token(contexts, context)
  local name, count = context.name, 0
  for token, known in pairs(contexts) do
    if known == context then return token end
    count = count + 1
  end
  local is_own_gpu = name ~= "cpu" and not sharing.names_gpu and name == core.device_name "cuda"
  local token = is_own_gpu and "cuda" or name
  if context ~= check.context(name) then
    token = ("%s %d %d"):format(token, count, core.memory(context).limit)
  end
  contexts[token] = check.context(context)
  return token
end

---@param contexts rille.sweep.Contexts
---@param token string
---@return rille.Context
function spans.context(contexts, token)
  local name, limit = token:match "^(%S+) %d+ (%d+)$"
  contexts[token] = contexts[token]
    or name and core.context(name, tonumber(limit) --[[@as integer]])
    or check.context(token)
  return contexts[token]
end

---@class rille.sweep.Placed an array, with what core.layout says of it
---@field array rille.Array
---@field storage integer
---@field origin integer
---@field low integer
---@field high integer
---@field bytes integer
---@field strides integer[]
---@field span? integer its number; then `origin` counts from the span's start

---@param array rille.Array
---@return rille.sweep.Placed
local function place(array)
  local own = core.layout(array)
  own.array, own.low = array, own.low // alignment * alignment
  return own
end

--- Groups of arrays whose ranges overlap, each with its `low` and `high`.
---@param placed rille.sweep.Placed[]
---@return table[]
local function group(placed)
  local sorted, groups = table.move(placed, 1, #placed, 1, {}), {}
  table.sort(
    sorted,
    function(a, b) return a.storage < b.storage or a.storage == b.storage and a.low < b.low end
  )
  for _, own in ipairs(sorted) do
    local last = groups[#groups]
    if not (last and last[1].storage == own.storage and own.low < last.high) then
      last = { low = own.low, high = own.high }
      groups[#groups + 1] = last
    end
    last[#last + 1], last.high = own, math.max(last.high, own.high)
  end
  return groups
end

--- A column of a large array goes without the rest.
---@param members table
local function close_gaps(members)
  local only = members[1]
  if members[2] or members.high - members.low <= 2 * only.bytes + 16 * alignment then return end
  for name, value in pairs(place(core.copy(only.array))) do
    only[name] = value
  end
  members.low, members.high = only.low, only.high
end

--- The spans, as views of bytes; and where each of the arrays, which are not empty, lies in them.
---@param arrays rille.Array[]
---@return rille.Array[], rille.sweep.Placed[]
function spans.cover(arrays)
  local placed, views = {}, {}
  for k, array in ipairs(arrays) do
    placed[k] = place(array)
  end
  for k, members in ipairs(group(placed)) do
    close_gaps(members)
    local first, size = members[1], members.high - members.low
    views[k] = core.view(first.array, members.low - first.origin, "uint8", { size }, { 1 })
    for _, own in ipairs(members) do
      own.span, own.origin = k, own.origin - members.low
    end
  end
  return views, placed
end

--- A piece that is small enough to send.
---@param span rille.Array
---@param first integer from 0
---@return rille.Array
function spans.chunk(span, first)
  return core.view(span, first, "uint8", { math.min(chunk_bytes, #span - first) }, { 1 })
end

--- Makes a span here.
---@param size integer
---@param context rille.Context
---@param fetch fun(first: integer): string that chunk's bytes
---@return rille.Array
function spans.receive(size, context, fetch)
  local span = core.full(size, "uint8", context)
  for first = 0, size - 1, chunk_bytes do
    local chunk <close> = spans.chunk(span, first)
    core.overwrite(chunk, fetch(first))
  end
  return span
end

return spans
