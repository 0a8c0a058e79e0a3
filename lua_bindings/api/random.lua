---@meta
-- Random arrays. A seed gives the same bits on every device (Philox).

rille.random = {}

---@class rille.RandomOptions: rille.CreationOptions
---@field seed? integer which sequence (default drawn from `math.random`)

--- Values spread evenly over [0, 1).
---
---     rille.random.uniform(100, { seed = 1 }):lt(1):all() --> true
---@param shape rille.Shape
---@param opts? rille.RandomOptions
---@return rille.Array a the new array
function rille.random.uniform(shape, opts) end

--- Gaussian values with mean 0 and standard deviation 1, in each part of a complex value.
---
---     rille.round(rille.random.normal(10000, { seed = 1 }):std()) --> 1
---@param shape rille.Shape
---@param opts? rille.RandomOptions
---@return rille.Array a the new array
function rille.random.normal(shape, opts) end
