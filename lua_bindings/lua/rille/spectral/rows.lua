-- Lists of rows, and cutting them short.
local check = require "rille.check"
local core = require "rille.core"

local op = core.operations
local rows = {}

--- Rows that some datasets share, on the CPU.
---@class rille.spectral.List
---@field numbers rille.Array [row, axis], the wave numbers from 0
---@field coefficients rille.Array [row, dataset]
---@field lost number[] each dataset's mean square that the rows lack, as far as is known

rows.schema = { rows = "count", terms = "count", tolerance = "amount" }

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

--- Each row's part of each dataset's mean square.
---@param list rille.spectral.List
---@param shape integer[]
---@return rille.Array
function rows.powers(list, shape)
  return rows.weights(list.numbers[{ {}, { -1 } }], shape[#shape]) * rows.squares(list.coefficients)
end

--- How many rows leave a relative error within the tolerance. Sums start from the weakest, so
--- that a small remainder is not lost in rounding.
---@param powers rille.Array of one dataset, in the rows' order
---@param lost number
---@param tolerance number
---@return integer
function rows.needed(powers, lost, tolerance)
  local tails = powers:flip():cumsum() + lost
  if lost > tolerance ^ 2 * tails[-1] then
    check.fail("all its rows leave an error of %.2g already", math.sqrt(lost / tails[-1]))
  end
  return math.max(1, op.gt(tails, tolerance ^ 2 * tails[-1]):sum())
end

--- The rows that HPP's count of terms reaches, and whether the last gets only half its weight.
---@param list rille.spectral.List
---@param shape integer[]
---@param terms integer
---@return integer, boolean
local function rows_of_terms(list, shape, terms)
  local used = rows.weights(list.numbers[{ {}, -1 }], shape[#shape]):cumsum()
  local count = math.min(#used, op.lt(used, terms):sum() + 1)
  return count, used[count] > terms
end

--- The longest prefix that is within every limit that is given.
---@param list rille.spectral.List
---@param shape integer[]
---@param limits {rows?: integer, terms?: integer, tolerance?: number}
---@return rille.spectral.List
function rows.truncate(list, shape, limits)
  if not (limits.rows or limits.terms or limits.tolerance) then return list end
  local powers, count, is_halved = rows.powers(list, shape), #list.numbers, false
  if limits.tolerance then
    count = 1
    for set, lost in ipairs(list.lost) do
      count = math.max(count, rows.needed(powers[{ {}, set }], lost, limits.tolerance))
    end
  end
  count = math.min(count, limits.rows or count)
  if limits.terms then
    local reached, halves = rows_of_terms(list, shape, limits.terms)
    count, is_halved = math.min(count, reached), halves and reached <= count
  end
  local kept = { { 1, count } }
  local coefficients, dropped = list.coefficients[kept]:copy(), powers[{ { count + 1 } }]
  local lost = check.array(list.lost, nil, "cpu") + dropped:sum { axis = 1 }
  if is_halved then
    coefficients[count], lost = coefficients[count] / 2, lost + powers[count] / 4
  end
  return { numbers = list.numbers[kept]:copy(), coefficients = coefficients, lost = lost:totable() }
end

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
