-- Reductions, and the other functions that run along an axis.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"

local reductions = {}

local common = { axis = "integer|table", keepdims = "boolean", skip_nan = "boolean" }

---@param name string
---@param schema rille.Schema
---@return fun(a: rille.ArrayLike, opts?: rille.ReductionOptions): any
local function reduction(name, schema)
  return function(a, opts)
    a, opts = check.array(a), options.read(opts, schema)
    return core.reduce(
      a,
      name,
      check.axes(opts.axis, a.ndim),
      opts.keepdims,
      opts.skip_nan,
      opts.ddof
    )
  end
end

for name in ("sum prod min max any all mean median"):gmatch "%a+" do
  reductions[name] = reduction(name, common)
end

for _, name in ipairs { "var", "std" } do
  reductions[name] = reduction(name, options.merge(common, { ddof = "number" }))
end

-- These give the row-major position within the reduced axes.
for _, name in ipairs { "argmin", "argmax" } do
  local from_zero = reduction(name, common)
  reductions[name] = function(a, opts) return from_zero(a, opts) + 1 end
end

---@param a any
---@param opts any
---@return rille.Array, integer
local function along_last(a, opts)
  a = check.array(a)
  return a, check.axis(options.read(opts, { axis = "integer" }).axis or -1, a.ndim)
end

---@param a rille.ArrayLike
---@param opts? {axis?: integer}
---@return rille.Array
function reductions.cumsum(a, opts)
  if not (type(opts) == "table" and opts.axis) then a = core.reshape(check.array(a), -1) end
  return core.cumsum(along_last(a, opts))
end

---@param a rille.ArrayLike
---@param opts? {axis?: integer}
---@return rille.Array
function reductions.sort(a, opts) return core.sort(along_last(a, opts)) end

---@param a rille.ArrayLike
---@param opts? {axis?: integer}
---@return rille.Array
function reductions.argsort(a, opts) return core.argsort(along_last(a, opts)) + 1 end

---@param a rille.ArrayLike
---@return rille.Array ...
function reductions.nonzero(a)
  a = check.array(a)
  local rest, shape, positions = core.nonzero(a), a.shape, {}
  for axis = #shape, 2, -1 do
    positions[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
  end
  positions[1] = rest + 1
  return table.unpack(positions)
end

return reductions
