-- Smooth densities of weighted poles, in multiples of a random texture's.
local check = require "rille.check"
local core = require "rille.core"
local fuse = require "rille.fuse"
local rotations = require "rille.crystal.rotations"
local units = require "rille.units"

local op = core.operations
local density = {}

local most_pairs, most_poles, few_poles = 1 << 22, 1 << 21, 20000 -- at a time

---@param given any
---@return number
function density.halfwidth(given)
  local angle = units.angle(given or "7.5deg", "halfwidth")
  if angle < math.rad(0.999) or angle > math.pi / 2 then
    check.fail("halfwidth is %s; give 1 to 90 degrees, as '7.5deg'", units.angle_text(angle))
  end
  return angle
end

--- The distinct images of a direction under the cube's rotations, with one of each opposite pair.
---@param direction rille.Array [3]
---@return rille.Array [3, image]
function density.equivalents(direction)
  local images = core.matmul(rotations.matrices(rotations.cubic "cpu"), core.to(direction, "cpu"))
  local is_same = op.gt(op.abs(core.matmul(images, images:transpose())), 1 - 1e-12)
  local is_first = op.eq(is_same:argmax { axis = 2 }, core.sequence(#images, "int64", "cpu", 1, 1))
  return core.to(images[is_first]:transpose(), direction.context)
end

local kernel = fuse.fuse(
  function(cosine, sharpness)
    return op.exp(sharpness * (cosine - 1)) + op.exp(-sharpness * (cosine + 1))
  end
)

--- Poles as rows of x, y, z and weight.
---@alias rille.crystal.Poles rille.Array

---@param poles rille.crystal.Poles
---@param directions rille.Array [direction, 3]
---@param halfwidth number
---@return rille.Array
function density.at(poles, directions, halfwidth)
  local sharpness, sum = math.log(2) / (1 - math.cos(halfwidth)), 0
  local step = math.max(1, most_pairs // #directions)
  for first = 1, #poles, step do
    local part = poles[{ { first, math.min(first + step - 1, #poles) } }]
    local cosines = core.matmul(part[{ {}, { 1, 3 } }], directions:transpose())
    sum = sum + core.matmul(part[{ {}, 4 }], (kernel:into(cosines, cosines, sharpness)))
  end
  return sum * (sharpness / (1 - math.exp(-2 * sharpness)))
end

--- Poles that share a cell of a fifth of the halfwidth become one, at their centre.
---@param poles rille.crystal.Poles
---@param halfwidth number
---@return rille.crystal.Poles
function density.merge(poles, halfwidth)
  poles = poles[op.gt(poles[{ {}, 4 }], 0)]
  if #poles <= few_poles then return poles end
  local x, y, z, weight = rotations.parts(poles)
  local sign, cells = op.where(op.lt(z, 0), -1.0, 1.0), 5 / halfwidth
  local function cell(part) return op.floor((sign * part + 1) * cells) end
  local keys = core.copy((cell(x) * 1024 + cell(y)) * 1024 + cell(z), "int32")
  local order = keys:argsort()
  local signed = sign * weight
  local running =
    rotations.join(signed * x, signed * y, signed * z, weight)[order]:cumsum { axis = 1 }
  local ends = running[keys[order]:diff():nonzero()]
  local origin = core.full({ 1, 4 }, "float64", poles.context, 0)
  local sums = core.concatenate({ origin, ends, running[{ { -1 } }] }, 1):diff { axis = 1 }
  sums = sums[op.gt(sums[{ {}, 4 }], 1e-14)]
  sums[{ {}, { 1, 3 } }] = rotations.normalise(sums[{ {}, { 1, 3 } }])
  return sums
end

--- Calls `visit` with the rotation matrices and the weights of some grains at a time.
---@param grains rille.crystal.Texture
---@param each integer poles of a grain
---@param visit fun(matrices: rille.Array, weights: rille.Array)
function density.each_part(grains, each, visit)
  local count, step = #grains.quaternions, most_poles // each
  for first = 1, count, step do
    local part = { { first, math.min(first + step - 1, count) } }
    local matrices = rotations.matrices(core.copy(grains.quaternions[part], "float64"))
    visit(matrices, core.copy(grains.weights[part], "float64"))
  end
end

--- The images of vectors under matrices, of which each shares a weight among its images.
---@param matrices rille.Array [item, 3, 3]
---@param vectors rille.Array [3, image]
---@param weights rille.Array [item]
---@return rille.crystal.Poles
function density.poles(matrices, vectors, weights)
  local count, each = #matrices, vectors.shape[2]
  local images =
    core.reshape(core.matmul(core.reshape(matrices, { -1, 3 }), vectors), { count, 3, each })
  local shares = core.broadcast(core.reshape(weights / each, { count, 1, 1 }), { count, 1, each })
  return core.reshape(core.concatenate({ images, shares }, 2):transpose { 1, 3, 2 }, { -1, 4 })
end

return density
