-- Sums over consecutive ranges of a list.
local core = require "rille.core"

local op = core.operations

--- The sum of the terms from after each bound to the next. Differences of a running sum would lose
--- small bins, so each range takes its odd ends, and the rest are summed in pairs, again and again.
---@param terms rille.Array
---@param bounds rille.Array
---@return rille.Array
return function(terms, bounds)
  local low, high = bounds[{ { 1, -2 } }], bounds[{ { 2 } }]
  local sums = core.full(#low, "float64", terms.context, 0)
  while #terms > 0 do
    local is_open = op.lt(low, high)
    sums = sums + op.where(is_open & op.eq(low & 1, 1), terms[op.minimum(low + 1, #terms)], 0)
    sums = sums + op.where(is_open & op.eq(high & 1, 1), terms[op.maximum(high, 1)], 0)
    low, high = (low + 1) // 2, high // 2
    terms = core.reshape(terms[{ { 1, #terms // 2 * 2 } }], { #terms // 2, 2 }):sum { axis = 2 }
  end
  return sums
end
