-- Random arrays. Element k depends on the seed and on k alone, on every device.
local core = require "rille.core"
local options = require "rille.options"

local random = {}

---@class rille.RandomOptions
---@field seed? integer by default drawn from math.random, which math.randomseed makes repeatable
---@field dtype? rille.DType
---@field device? rille.Device

local schema = { seed = "integer", dtype = "string", device = options.device }

---@param distribution string
---@return fun(shape: rille.Shape, opts?: rille.RandomOptions): rille.Array
local function drawing(distribution)
  return function(shape, opts)
    opts = options.read(opts, schema)
    return core.random(
      shape,
      opts.dtype or "float64",
      opts.device,
      distribution,
      opts.seed or math.random(0)
    )
  end
end

--- In [0, 1).
random.uniform = drawing "uniform"
--- With mean 0 and standard deviation 1, in each part of a complex value.
random.normal = drawing "normal"

return random
