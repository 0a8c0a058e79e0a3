---@meta
-- Arithmetic, rounding, comparisons and logic on each element. These take numbers, arrays and traced values alike, and
-- broadcast as NumPy does.

---@class rille.Array
local Array = {}

---@alias rille.Operand any

--- The sum, as `a + b`.
---
---     rille.add({ 1, 2 }, 10) --> { 11, 12 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.add(a, b) end
Array.add = rille.add

--- The difference, as `a - b`.
---
---     rille.subtract({ 1, 2 }, 1) --> { 0, 1 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.subtract(a, b) end
Array.subtract = rille.subtract

--- The product of elements, as `a * b`.
---
---     rille.multiply({ 1, 2 }, 3) --> { 3, 6 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.multiply(a, b) end
Array.multiply = rille.multiply

--- The quotient, as `a / b`. Integers give float64.
---
---     rille.divide({ 1, 2 }, 4) --> { 0.25, 0.5 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.divide(a, b) end
Array.divide = rille.divide

--- The quotient rounded down, as `a // b`.
---
---     rille.floor_divide({ 7, -7 }, 2) --> { 3, -4 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.floor_divide(a, b) end
Array.floor_divide = rille.floor_divide

--- What division leaves, with the sign of `b`, as `a % b`.
---
---     rille.remainder({ 7, -7 }, 3) --> { 1, 2 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.remainder(a, b) end
Array.remainder = rille.remainder

--- `a` to the power `b`, as `a ^ b`.
---
---     rille.power(2, { 3, -1 }) --> { 8, 0.5 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.power(a, b) end
Array.power = rille.power

--- The opposite, as `-x`.
---
---     rille.negative { 1, -2 } --> { -1, 2 }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.negative(x) end
Array.negative = rille.negative

--- `x` times itself.
---
---     rille.square { 3, -2 } --> { 9, 4 }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.square(x) end
Array.square = rille.square

--- The magnitude.
---
---     rille.abs(3 + 4 * rille.i) --> 5
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.abs(x) end
Array.abs = rille.abs

--- -1, 0 or 1.
---
---     rille.sign { -3, 0, 2 } --> { -1, 0, 1 }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.sign(x) end
Array.sign = rille.sign

--- The magnitude of `a` with the sign of `b`.
---
---     rille.copysign(2, -1) --> -2
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.copysign(a, b) end
Array.copysign = rille.copysign

--- Rounds down.
---
---     rille.floor { 1.5, -1.5 } --> { 1, -2 }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.floor(x) end
Array.floor = rille.floor

--- Rounds up.
---
---     rille.ceil { 1.5, -1.5 } --> { 2, -1 }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.ceil(x) end
Array.ceil = rille.ceil

--- Rounds towards zero.
---
---     rille.trunc { 1.5, -1.5 } --> { 1, -1 }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.trunc(x) end
Array.trunc = rille.trunc

--- Rounds to the nearest whole number, and halves to the even one.
---
---     rille.round { 1.5, 2.5, 2.6 } --> { 2, 2, 3 }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.round(x) end
Array.round = rille.round

--- The lesser of two, or NaN if either is.
---
---     rille.minimum({ 1, 5 }, 3) --> { 1, 3 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.minimum(a, b) end
Array.minimum = rille.minimum

--- The greater of two, or NaN if either is.
---
---     rille.maximum({ 1, 5 }, 3) --> { 3, 5 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.maximum(a, b) end
Array.maximum = rille.maximum

--- The lesser of two, passing over NaN.
---
---     rille.fmin({ 1, rille.nan }, 3) --> { 1, 3 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.fmin(a, b) end
Array.fmin = rille.fmin

--- The greater of two, passing over NaN.
---
---     rille.fmax({ 5, rille.nan }, 3) --> { 5, 3 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.fmax(a, b) end
Array.fmax = rille.fmax

--- `a` where the condition holds, and `b` elsewhere.
---
---     rille.where({ true, false }, 1, { 8, 9 }) --> { 1, 9 }
---@param condition rille.Operand
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.where(condition, a, b) end
Array.where = rille.where

--- Whether `a` is less than `b`.
---
---     rille.lt({ 1, 2 }, 2) --> { true, false }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.lt(a, b) end
Array.lt = rille.lt

--- Whether `a` is at most `b`.
---
---     rille.le({ 2, 3 }, 2) --> { true, false }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.le(a, b) end
Array.le = rille.le

--- Whether `a` is greater than `b`.
---
---     rille.gt({ 2, 3 }, 2) --> { false, true }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.gt(a, b) end
Array.gt = rille.gt

--- Whether `a` is at least `b`.
---
---     rille.ge({ 1, 2 }, 2) --> { false, true }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.ge(a, b) end
Array.ge = rille.ge

--- Whether elements are equal. `a == b` only asks if two arrays are the same one.
---
---     rille.eq({ 1, 2 }, 2) --> { false, true }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.eq(a, b) end
Array.eq = rille.eq

--- Whether elements differ.
---
---     rille.ne({ 1, 2 }, 2) --> { true, false }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.ne(a, b) end
Array.ne = rille.ne

--- Whether `x` is NaN.
---
---     rille.isnan { 1, rille.nan } --> { false, true }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.isnan(x) end
Array.isnan = rille.isnan

--- Whether `x` is infinite.
---
---     rille.isinf { 1, -rille.inf } --> { false, true }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.isinf(x) end
Array.isinf = rille.isinf

--- Whether `x` is neither infinite nor NaN.
---
---     rille.isfinite { 1, rille.nan } --> { true, false }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.isfinite(x) end
Array.isfinite = rille.isfinite

--- Whether both are true or not zero.
---
---     rille.logical_and({ 0, 2 }, true) --> { false, true }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.logical_and(a, b) end
Array.logical_and = rille.logical_and

--- Whether either is true or not zero.
---
---     rille.logical_or({ 0, 2 }, false) --> { false, true }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.logical_or(a, b) end
Array.logical_or = rille.logical_or

--- Whether just one is true or not zero.
---
---     rille.logical_xor({ 0, 2 }, true) --> { true, false }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.logical_xor(a, b) end
Array.logical_xor = rille.logical_xor

--- Whether `x` is false or zero.
---
---     rille.logical_not { 0, 2 } --> { true, false }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.logical_not(x) end
Array.logical_not = rille.logical_not

--- The bits set in both, as `a & b`, which also combines masks.
---
---     rille.bitwise_and(rille.array({ 12 }, { dtype = "int32" }), 10) --> { 8 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.bitwise_and(a, b) end
Array.bitwise_and = rille.bitwise_and

--- The bits set in either, which also combines masks.
---
---     rille.bitwise_or(rille.array({ 12 }, { dtype = "int32" }), 10) --> { 14 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.bitwise_or(a, b) end
Array.bitwise_or = rille.bitwise_or

--- The bits set in just one, as `a ~ b`.
---
---     rille.bitwise_xor(rille.array({ 12 }, { dtype = "int32" }), 10) --> { 6 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.bitwise_xor(a, b) end
Array.bitwise_xor = rille.bitwise_xor

--- Flips every bit, or a mask, as `~x`.
---
---     rille.invert { true, false } --> { false, true }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.invert(x) end
Array.invert = rille.invert

--- Moves the bits of `a` up by `b` places, as `a << b`.
---
---     rille.left_shift(rille.array({ 3 }, { dtype = "int32" }), 2) --> { 12 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.left_shift(a, b) end
Array.left_shift = rille.left_shift

--- Moves the bits of `a` down by `b` places and keeps its sign, as `a >> b`.
---
---     rille.right_shift(rille.array({ -12 }, { dtype = "int32" }), 2) --> { -3 }
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.right_shift(a, b) end
Array.right_shift = rille.right_shift

--- Complex values from their parts.
---
---     rille.complex(3, 4).im --> 4
---@param re rille.Operand
---@param im rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.complex(re, im) end
Array.complex = rille.complex

--- Limits `x` to a range. NaN stays NaN.
---
---     rille.clip({ -2, 0.5, 9 }, 0, 1) --> { 0, 0.5, 1 }
---@param x rille.Operand
---@param lo? rille.Operand the least value, or nil for none
---@param hi? rille.Operand the greatest
---@return any y an array, or a single value if every operand is one
function rille.clip(x, lo, hi) end
Array.clip = rille.clip

---@class rille.IscloseOptions
---@field rtol? number the relative tolerance (default 1e-5)
---@field atol? number the absolute one (default 1e-8)

--- Whether `a` is within `atol + rtol * abs(b)` of `b`. Equal infinities are close.
---
---     rille.isclose({ 1, 1.1 }, 1 + 1e-9) --> { true, false }
---@param a rille.Operand
---@param b rille.Operand
---@param opts? rille.IscloseOptions
---@return any mask true where they are close
function rille.isclose(a, b, opts) end
Array.isclose = rille.isclose
