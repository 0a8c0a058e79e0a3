-- Judging a benchmark's answer. NaN fails each check here, whereas Lua's own maximum drops it.
local answers = {}

--- The larger of two errors, or NaN if either is.
---@param first number
---@param second number
---@return number
function answers.worse(first, second)
  return (first ~= first or first > second) and first or second
end

--- Raises an error unless `deviation` is within `limit`.
---@param what string
---@param deviation number
---@param limit number
function answers.within(what, deviation, limit)
  if math.abs(deviation) <= limit then return end
  error(("%s is wrong by %g"):format(what, deviation), 0)
end

--- For an answer of which only a sample is compared. Its sum needs no memory, and keeps any NaN.
---@param answer rille.Array|number
function answers.finite(answer)
  if not rille.isfinite(rille.sum(answer)) then error("the answer is not finite", 0) end
end

--- The relative error in the L2 norm.
---@param found rille.Array
---@param exact rille.Array
---@return number
function answers.relative(found, exact)
  return rille.linalg.norm(found - exact) / rille.linalg.norm(exact)
end

--- The rms distance between gains, as g_p conj(g_1), which drops the phase that data leave free.
--- Both are [interval, block, antenna, direction, polarisation]. The truth has one interval, and
--- each of its blocks may stand for several of the solution's.
---@param found rille.Array
---@param truth rille.Array
---@return number
function answers.gains_distance(found, truth)
  local function referred(gains)
    local products = gains * gains[{ {}, {}, { 1, 1 } }]:conj()
    return products:reshape { #gains, truth.shape[2], -1, truth.size // truth.shape[2] }
  end
  return rille.linalg.norm(referred(found) - referred(truth)) / math.sqrt(found.size)
end

return answers
