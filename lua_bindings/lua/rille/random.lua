-- Random arrays. Element k depends on the seed and on k alone, on every device.
local core = require "rille.core"
local options = require "rille.options"

local random = {}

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

random.uniform = drawing "uniform"
random.normal = drawing "normal"

return random
