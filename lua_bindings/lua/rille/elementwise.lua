-- Element-wise functions that are made of the engine's own, and so can be traced as well.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"

local op = core.operations
local elementwise = {}

---@param x any
---@param lo any a bound, or the options {lo = , hi = }
---@param hi? any
---@return any
function elementwise.clip(x, lo, hi)
  if core.kind(lo) == "table" and lo[1] == nil then
    if hi ~= nil then check.fail "give the bounds as two arguments or as options, not both ways" end
    local opts = options.read(lo, { lo = "any", hi = "any" })
    lo, hi = opts.lo, opts.hi
  end
  if lo and hi then return op.clip(x, lo, hi) end
  return lo and op.maximum(x, lo) or op.minimum(x, hi or x)
end

---@param a any
---@param b any
---@param opts? {rtol?: number, atol?: number} by default 1e-5 and 1e-8
---@return any
function elementwise.isclose(a, b, opts)
  opts = options.read(opts, { rtol = "amount", atol = "amount" })
  a, b = op.divide(a, 1), op.divide(b, 1) -- integers would wrap in the difference
  local near = op.le(op.abs(a - b), (opts.atol or 1e-8) + (opts.rtol or 1e-5) * op.abs(b))
  return op.where(op.isfinite(b), near, op.eq(a, b))
end

return elementwise
