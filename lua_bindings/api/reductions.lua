---@meta
-- Sums, statistics, sorting and searching. A reduction gives a Lua value where no axis is left.

---@class rille.Array
local Array = {}

---@class rille.ReductionOptions
---@field axis? rille.Position|rille.Position[] which to reduce (default all)
---@field keepdims? boolean keep those axes with length 1, so that the result stays on the device and the call does not wait (default false)
---@field skip_nan? boolean leave NaN out (default false)

---@class rille.SpreadOptions: rille.ReductionOptions
---@field ddof? number divide by the count less this (default 0)

--- The sum, formed in 64 bits.
---
---     rille.sum({ { 1, 2 }, { 3, 4 } }, { axis = 1 }) --> { 4, 6 }
---@param a rille.ArrayLike
---@param opts? rille.ReductionOptions
---@return any total a number, or an array if an axis is left
function rille.sum(a, opts) end
Array.sum = rille.sum

--- The product.
---
---     rille.prod { 2, 3, 4 } --> 24
---@param a rille.ArrayLike
---@param opts? rille.ReductionOptions
---@return any product a number, or an array if an axis is left
function rille.prod(a, opts) end
Array.prod = rille.prod

--- The average.
---
---     rille.mean({ 1, rille.nan, 3 }, { skip_nan = true }) --> 2
---@param a rille.ArrayLike
---@param opts? rille.ReductionOptions
---@return any mean a number, or an array if an axis is left
function rille.mean(a, opts) end
Array.mean = rille.mean

--- The middle value, or the mean of the two in the middle.
---
---     rille.median { 9, 1, 2, 3 } --> 2.5
---@param a rille.ArrayLike
---@param opts? rille.ReductionOptions
---@return any median a number, or an array if an axis is left
function rille.median(a, opts) end
Array.median = rille.median

--- The variance.
---
---     rille.var({ 1, 2, 3 }, { ddof = 1 }) --> 1
---@param a rille.ArrayLike
---@param opts? rille.SpreadOptions
---@return any variance a number, or an array if an axis is left
function rille.var(a, opts) end
Array.var = rille.var

--- The standard deviation.
---
---     rille.std { 1, 5 } --> 2
---@param a rille.ArrayLike
---@param opts? rille.SpreadOptions
---@return any deviation a number, or an array if an axis is left
function rille.std(a, opts) end
Array.std = rille.std

--- The least element.
---
---     rille.min { 3, 1, 2 } --> 1
---@param a rille.ArrayLike
---@param opts? rille.ReductionOptions
---@return any least a number, or an array if an axis is left
function rille.min(a, opts) end
Array.min = rille.min

--- The greatest element.
---
---     rille.max { 3, 1, 2 } --> 3
---@param a rille.ArrayLike
---@param opts? rille.ReductionOptions
---@return any greatest a number, or an array if an axis is left
function rille.max(a, opts) end
Array.max = rille.max

--- The first row-major position, within the reduced axes, of the least element.
---
---     rille.argmin { 3, 1, 2 } --> 2
---@param a rille.ArrayLike
---@param opts? rille.ReductionOptions
---@return rille.Position|rille.PositionArray position a number, or an array if an axis is left
function rille.argmin(a, opts) end
Array.argmin = rille.argmin

--- The first row-major position, within the reduced axes, of the greatest element.
---
---     rille.argmax { 3, 1, 2 } --> 1
---@param a rille.ArrayLike
---@param opts? rille.ReductionOptions
---@return rille.Position|rille.PositionArray position a number, or an array if an axis is left
function rille.argmax(a, opts) end
Array.argmax = rille.argmax

--- Whether any element is true or not zero.
---
---     rille.any { false, true } --> true
---@param a rille.ArrayLike
---@param opts? rille.ReductionOptions
---@return any truth a boolean, or an array if an axis is left
function rille.any(a, opts) end
Array.any = rille.any

--- Whether every element is true or not zero.
---
---     rille.all { false, true } --> false
---@param a rille.ArrayLike
---@param opts? rille.ReductionOptions
---@return any truth a boolean, or an array if an axis is left
function rille.all(a, opts) end
Array.all = rille.all

---@class rille.CumsumOptions
---@field axis? rille.Position along which (default none: all elements in row-major order)

--- Running sums.
---
---     rille.cumsum { 1, 2, 3 } --> { 1, 3, 6 }
---@param a rille.ArrayLike
---@param opts? rille.CumsumOptions
---@return rille.Array sums one for each element
function rille.cumsum(a, opts) end
Array.cumsum = rille.cumsum

---@class rille.OrderOptions
---@field axis? rille.Position along which (default the last)

--- A sorted copy. It is stable, and NaN comes last.
---
---     rille.sort { 3, 1, 2 } --> { 1, 2, 3 }
---@param a rille.ArrayLike
---@param opts? rille.OrderOptions
---@return rille.Array sorted rising
function rille.sort(a, opts) end
Array.sort = rille.sort

--- The positions that would sort the array.
---
---     rille.argsort { 30, 10, 20 } --> { 2, 3, 1 }
---@param a rille.ArrayLike
---@param opts? rille.OrderOptions
---@return rille.PositionArray positions counted from 1
function rille.argsort(a, opts) end
Array.argsort = rille.argsort

--- Where the elements are true or not zero.
---
---     rille.nonzero { 0, 5, 0, 7 } --> { 2, 4 }
---@param a rille.ArrayLike
---@return rille.PositionArray ... for each axis, the positions along it
function rille.nonzero(a) end
Array.nonzero = rille.nonzero
