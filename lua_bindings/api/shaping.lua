---@meta
-- Rearranging arrays: views, joins and picking by position.

---@class rille.Array
local Array = {}

--- The same elements in another shape. It is a view where the strides allow one, else a copy.
---
---     rille.arange(4):reshape { 2, -1 } --> { { 1, 2 }, { 3, 4 } }
---@param a rille.ArrayLike
---@param shape rille.Shape one length may be -1, for whatever is left
---@return rille.Array reshaped a view or a copy
function rille.reshape(a, shape) end
Array.reshape = rille.reshape

--- A copy with one axis.
---
---     rille.eye(2):flatten() --> { 1, 0, 0, 1 }
---@param a rille.ArrayLike
---@return rille.Array copy in row-major order
function rille.flatten(a) end
Array.flatten = rille.flatten

--- A view with the axes in another order.
---
---     rille.zeros({ 2, 3, 4 }):transpose({ 2, 1, 3 }).shape --> { 3, 2, 4 }
---@param a rille.ArrayLike
---@param order? rille.Position[] axis k of the view is axis `order[k]` (default reversed)
---@return rille.Array view it shares the elements of `a`
function rille.transpose(a, order) end
Array.transpose = rille.transpose

---@class rille.SqueezeOptions
---@field axis? rille.Position|rille.Position[] which to drop (default all such)

--- A view without axes of length 1.
---
---     rille.zeros({ 1, 3, 1 }):squeeze().shape --> { 3 }
---@param a rille.ArrayLike
---@param opts? rille.SqueezeOptions
---@return rille.Array view it shares the elements of `a`
function rille.squeeze(a, opts) end
Array.squeeze = rille.squeeze

---@class rille.ExpandDimsOptions
---@field axis? rille.Position its place in the result (default 1)

--- A view with a new axis of length 1.
---
---     rille.zeros(3):expand_dims({ axis = 2 }).shape --> { 3, 1 }
---@param a rille.ArrayLike
---@param opts? rille.ExpandDimsOptions
---@return rille.Array view it shares the elements of `a`
function rille.expand_dims(a, opts) end
Array.expand_dims = rille.expand_dims

--- A view that repeats the array without copying it. It cannot be written.
---
---     rille.broadcast_to({ 1, 2 }, { 2, 2 }) --> { { 1, 2 }, { 1, 2 } }
---@param a rille.ArrayLike
---@param shape rille.Shape
---@return rille.Array view it shares the elements of `a`
function rille.broadcast_to(a, shape) end
Array.broadcast_to = rille.broadcast_to

---@class rille.FlipOptions
---@field axis? rille.Position|rille.Position[] which to reverse (default all)

--- A view in reverse order.
---
---     rille.flip { 1, 2, 3 } --> { 3, 2, 1 }
---@param a rille.ArrayLike
---@param opts? rille.FlipOptions
---@return rille.Array view it shares the elements of `a`
function rille.flip(a, opts) end
Array.flip = rille.flip

---@class rille.RollOptions
---@field axis? rille.Position along which (default none: in row-major order)

--- A copy with the elements moved on, wrapping round.
---
---     rille.roll({ 1, 2, 3 }, 1) --> { 3, 1, 2 }
---@param a rille.ArrayLike
---@param shift integer how many places
---@param opts? rille.RollOptions
---@return rille.Array copy of the same shape
function rille.roll(a, shift, opts) end
Array.roll = rille.roll

---@class rille.DiffOptions
---@field axis? rille.Position along which (default the last)
---@field n? integer how many times (default 1)

--- The differences between neighbours.
---
---     rille.diff { 1, 4, 9 } --> { 3, 5 }
---@param a rille.ArrayLike
---@param opts? rille.DiffOptions
---@return rille.Array differences each element less the one before it
function rille.diff(a, opts) end
Array.diff = rille.diff

---@class rille.ConcatenateOptions
---@field axis? rille.Position along which (default 1)

--- Joins arrays along an axis that they have.
---
---     rille.concatenate { { 1, 2 }, { 3 } } --> { 1, 2, 3 }
---@param list rille.ArrayLike[]
---@param opts? rille.ConcatenateOptions
---@return rille.Array joined a new array
function rille.concatenate(list, opts) end

---@class rille.StackOptions
---@field axis? rille.Position its place in the result (default 1)

--- Joins arrays of one shape along a new axis.
---
---     rille.stack({ { 1, 2 }, { 3, 4 } }, { axis = 2 }) --> { { 1, 3 }, { 2, 4 } }
---@param list rille.ArrayLike[]
---@param opts? rille.StackOptions
---@return rille.Array joined a new array
function rille.stack(list, opts) end

--- Two vectors as views of a grid [y, x].
---
---     local x, y = rille.meshgrid({ 1, 2 }, { 10, 20 })
---     x + y --> { { 11, 12 }, { 21, 22 } }
---@param x rille.ArrayLike
---@param y rille.ArrayLike
---@return rille.Array xs each row is `x`
---@return rille.Array ys each column is `y`
function rille.meshgrid(x, y) end

---@class rille.TakeOptions
---@field axis? rille.Position along which (default none: in row-major order)
---@field base? integer what positions count from, 0 or 1 (default 1)

--- The elements at a list of positions.
---
---     rille.take({ 10, 20, 30 }, { 2, 0 }, { base = 0 }) --> { 30, 10 }
---@param a rille.ArrayLike
---@param positions rille.Positions
---@param opts? rille.TakeOptions
---@return any values one for each position
function rille.take(a, positions, opts) end
Array.take = rille.take

--- Writes values where `take` would read them.
---
---     local a = rille.zeros(3)
---     rille.put(a, { 1, 3 }, 7)
---     a --> { 7, 0, 7 }
---@param a rille.Array
---@param positions rille.Positions
---@param values rille.ArrayLike
---@param opts? rille.TakeOptions
function rille.put(a, positions, values, opts) end
Array.put = rille.put
