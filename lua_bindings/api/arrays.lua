---@meta
-- Making arrays, and what they are.

---@class rille
---@field version string
---@field i rille.Complex
---@field pi number
---@field inf number
---@field nan number
rille = {}

---@alias rille.DType "bool"|"uint8"|"int32"|"int64"|"float32"|"float64"|"complex64"|"complex128"
---@alias rille.Shape integer|integer[]
---@alias rille.Scalar number|boolean|rille.Complex
---@alias rille.ArrayLike rille.Array|rille.Scalar|any[]|table
---@alias rille.PositiveInteger integer
---@alias rille.NonnegativeInteger integer
---@alias rille.PositiveNumber number
---@alias rille.NonnegativeNumber number
---@alias rille.Base 0|1

---@alias rille.Position integer an index or an axis, from 1
---@alias rille.Positions rille.ArrayLike any number of those
---@alias rille.PositionArray rille.Array an array of them
---@alias rille.PositionRange integer[] {first, last, step}, which includes the last
---@alias rille.PositionInPixels number it may have a fraction, and the first pixel's centre is 1

--- Elements of one type on a device, in row-major order. Positions count from 1, and from the end if negative. `#a` is
--- the length of the first axis, and the operators work on each element.
---
--- `a[2]` is a row, `a[{2, 3}]` an element, and `a[{{1, 9, 2}, {}}]` a view with a range {first, last, step} for each
--- axis. `a[mask]` and `a[positions]` take arrays. Each form can be assigned to.
---
---     local a = rille.array { { 1, 2, 3 }, { 4, 5, 6 } }
---     a[rille.gt(a, 5)] = 0
---     a[{ {}, -1 }] + 1 --> { 4, 1 }
---@class rille.Array
---@field shape integer[] the length of each axis
---@field ndim integer the number of axes
---@field size integer the number of elements
---@field dtype rille.DType their type
---@field device string the name of its device
---@field context rille.Context the context that holds it
---@field [any] any
---@operator add: rille.Array
---@operator sub: rille.Array
---@operator mul: rille.Array
---@operator div: rille.Array
---@operator idiv: rille.Array
---@operator mod: rille.Array
---@operator pow: rille.Array
---@operator band: rille.Array
---@operator bor: rille.Array
---@operator unm: rille.Array
---@operator bnot: rille.Array
---@operator len: integer
local Array = {}

--- One complex number, made with `rille.i`. The other constants are `rille.pi`, `rille.inf` and `rille.nan`.
---
---     (rille.i * (2 + 3 * rille.i)).re --> -3
---@class rille.Complex
---@field re number the real part
---@field im number the imaginary part
---@operator add: any
---@operator sub: any
---@operator mul: any
---@operator div: any
---@operator unm: rille.Complex

---@class rille.CreationOptions
---@field dtype? rille.DType the elements' type (default that of the values; float64 for numbers, but int64 for integers that it would round)
---@field device? rille.Device where it goes (default that of an array given, else `rille.use()`)

--- A new array from nested tables, a number, another array, or a list of arrays.
---
---     rille.array({ { 1, 2, 3 }, { 4, 5, 6 } }, { dtype = "float32" }).shape --> { 2, 3 }
---@param values rille.ArrayLike
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.array(values, opts) end

--- An array of zeros.
---
---     rille.zeros { 2, 1 } --> { { 0 }, { 0 } }
---@param shape rille.Shape a list of lengths, or one length
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.zeros(shape, opts) end

--- An array of ones.
---
---     rille.ones(2) --> { 1, 1 }
---@param shape rille.Shape a list of lengths, or one length
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.ones(shape, opts) end

--- An array of one value.
---
---     rille.full(2, 7) --> { 7, 7 }
---@param shape rille.Shape a list of lengths, or one length
---@param value rille.Scalar
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.full(shape, value, opts) end

--- An array whose elements are not yet set.
---
---     rille.empty({ 2, 3 }).size --> 6
---@param shape rille.Shape a list of lengths, or one length
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.empty(shape, opts) end

--- Zeros with the shape, type and device of another array.
---
---     rille.zeros_like(rille.arange(2)) --> { 0, 0 }
---@param model rille.ArrayLike
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.zeros_like(model, opts) end

--- Ones with the shape, type and device of another array.
---
---     rille.ones_like(rille.arange(2)) --> { 1, 1 }
---@param model rille.ArrayLike
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.ones_like(model, opts) end

--- One value with the shape, type and device of another array.
---
---     rille.full_like(rille.arange(2), 7) --> { 7, 7 }
---@param model rille.ArrayLike
---@param value rille.Scalar
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.full_like(model, value, opts) end

--- The identity matrix.
---
---     rille.eye(2) --> { { 1, 0 }, { 0, 1 } }
---@param size integer
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.eye(size, opts) end

--- A range of values in equal steps. `last` is included if the steps reach it to within rounding, and `arange(n)` is 1
--- to n.
---
---     rille.arange(0, 1, 0.5) --> { 0, 0.5, 1 }
---@param first number
---@param last? number|rille.CreationOptions
---@param step? number|rille.CreationOptions
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.arange(first, last, step, opts) end

---@class rille.LinspaceOptions: rille.CreationOptions
---@field endpoint? boolean whether `last` is one of them (default true)

--- A given number of evenly spaced values.
---
---     rille.linspace(0, 10, 3) --> { 0, 5, 10 }
---@param first number
---@param last number
---@param count integer
---@param opts? rille.LinspaceOptions
---@return rille.Array a the new array
function rille.linspace(first, last, count, opts) end

--- Powers of ten with evenly spaced exponents.
---
---     rille.logspace(0, 2, 3) --> { 1, 10, 100 }
---@param first number the first exponent
---@param last number the last
---@param count integer
---@param opts? rille.CreationOptions
---@return rille.Array a the new array
function rille.logspace(first, last, count, opts) end

--- A copy that shares nothing.
---
---     rille.arange(2):copy() --> { 1, 2 }
---@return rille.Array copy of the same shape
function Array:copy() end

--- A copy of another type. Reals become integers by truncation, NaN becomes 0, and `uint8` clips them to its range. Any
--- other value out of range is refused. An imaginary part is never dropped.
---
---     rille.array({ 1.9, 300 }):astype "uint8" --> { 1, 255 }
---@param dtype rille.DType the new type
---@return rille.Array copy of the same shape
function Array:astype(dtype) end

--- The array on a device, or itself if it is there already.
---
---     rille.ones(3):to("cpu").device --> "cpu"
---@param device rille.Device
---@return rille.Array moved the array on that device
function Array:to(device) end

--- The elements as nested Lua tables, fetched together.
---
---     table.concat(rille.arange(3, { dtype = "int32" }):totable(), " ") --> "1 2 3"
---@return any values a table, with a level for each axis
function Array:totable() end

--- The one element of an array of size 1.
---
---     rille.full({ 1, 1 }, 5):item() --> 5
---@return any value a number, a boolean or a complex number
function Array:item() end

--- An iterator over the first axis. A vector's elements are fetched together.
---
---     for k, row in rille.eye(2):rows() do print(k, row:argmax()) end
---@return fun():rille.Position,any iterator gives each position and its row
function Array:rows() end

--- Releases the array's memory now, once no view shares it. `local a <close> = ...` does the same at the end of a
--- block.
---
---     rille.zeros(1000):free()
function Array:free() end
