-- Dense algebra, as NumPy defines it.
local check = require "rille.check"
local core = require "rille.core"
local fuse = require "rille.fuse"
local options = require "rille.options"
local record = require "rille.record"
local reductions = require "rille.reductions"

local op = core.operations
local linalg = {}

---@param a rille.ArrayLike
---@param b rille.ArrayLike
---@return any
function linalg.matmul(a, b) return core.matmul(check.arrays(a, b)) end

---@param a rille.ArrayLike
---@param b rille.ArrayLike
---@return any
function linalg.dot(a, b)
  a, b = check.arrays(a, b)
  if b.ndim > 2 then check.fail "for stacks of matrices use rille.linalg.matmul" end
  return (a.ndim == 0 or b.ndim == 0) and a * b or core.matmul(a, b)
end

---@param a rille.ArrayLike
---@param b rille.ArrayLike
---@return rille.Array
function linalg.solve(a, b) return core.solve(check.arrays(a, b)) end

---@param a rille.ArrayLike
---@return rille.Array
function linalg.inv(a) return core.inverse(check.array(a)) end

---@param a rille.ArrayLike
---@return rille.Array, rille.Array
function linalg.eigh(a) return core.eigh(check.array(a)) end

---@param a rille.ArrayLike
---@param b rille.ArrayLike
---@param opts? {rcond?: number} singular values below this share of the largest count as zero
---@return rille.Array, {rank: integer, singular_values: rille.Array}
function linalg.lstsq(a, b, opts)
  a, b = check.arrays(a, b)
  local began = core.clock()
  local x, singular_values, rank =
    core.lstsq(a, b, options.read(opts, { rcond = "number" }).rcond or -1)
  local info = { reason = "converged", rank = rank, singular_values = singular_values }
  return x, record.finish(info, began)
end

local scaled_power = fuse.fuse(function(size, scale, order) return (size / scale) ^ order end)

--- Scaling by the largest magnitude keeps the powers from overflowing or vanishing.
---@param size rille.Array which is overwritten
---@param order number
---@param axes integer[]
---@return rille.Array with the axes kept
local function power_norm(size, order, axes)
  local over = { axis = axes, keepdims = true }
  if size.size == 0 or order == 1 then return reductions.sum(size, over) end
  local largest = reductions.max(size, over)
  if order == math.huge then return largest end
  local scale = op.where(op.isfinite(largest) & op.gt(largest, 0), largest, 1)
  local total = reductions.sum(scaled_power:into(size, size, scale, order), over)
  return scale * (order == 2 and op.sqrt(total) or total ^ (1 / order))
end

---@param a rille.ArrayLike
---@param opts? {ord?: number, axis?: integer|integer[], keepdims?: boolean}
---@return any
function linalg.norm(a, opts)
  a, opts =
    check.array(a),
    options.read(opts, { ord = "number", axis = "integer|table", keepdims = "boolean" })
  local axes, order = check.axes(opts.axis, a.ndim), opts.ord or 2
  if opts.ord and #axes > 1 then
    check.fail "ord is for vectors; name one axis, or flatten the array"
  end
  if order <= 0 or order ~= order then check.fail_type("ord", "positive", order) end
  local size <close> = op.abs(a.dtype:find "^complex" and a or a / 1)
  return reductions.sum(power_norm(size, order, axes), { axis = axes, keepdims = opts.keepdims })
end

return linalg
