-- Rows as arrays, for code that makes its own.
local core = require "rille.core"

local op = core.operations
local rows = {}

--- 2 for a row that stands for its mirror image too, and else 1.
---@param last_numbers rille.Array
---@param length integer of the last axis
---@return rille.Array
function rows.weights(last_numbers, length)
  return op.where(op.eq(last_numbers, 0) | op.eq(2 * last_numbers, length), 1.0, 2.0)
end

---@param coefficients rille.Array
---@return rille.Array
function rows.squares(coefficients) return op.real(coefficients) ^ 2 + op.imag(coefficients) ^ 2 end

--- The wave numbers at places in a row-major array, which count from 1.
---@param places rille.Array
---@param shape integer[]
---@return rille.Array [place, axis]
function rows.numbers_at(places, shape)
  local numbers, rest = core.full({ #places, #shape }, "int32", places.context, 0), places - 1
  for axis = #shape, 1, -1 do
    numbers[{ {}, axis }], rest = core.copy(rest % shape[axis], "int32"), rest // shape[axis]
  end
  return numbers
end

return rows
