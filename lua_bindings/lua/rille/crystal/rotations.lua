-- Rotations as arrays of unit quaternions [..., 4], with w first.
local check = require "rille.check"
local core = require "rille.core"
local shaping = require "rille.shaping"

local op = core.operations
local rotations = {}

--- The entries of the last axis.
---@param a rille.Array
---@return rille.Array ...
function rotations.parts(a)
  local parts, flat = {}, core.reshape(a, { -1, a.shape[a.ndim] })
  for k = 1, flat.shape[2] do
    parts[k] = flat[{ {}, k }]
  end
  return table.unpack(parts)
end

---@param ... rille.Array
---@return rille.Array [item, part]
function rotations.join(...) return shaping.stack({ ... }, { axis = 2 }) end

--- Rows scaled to length 1.
---@param a rille.Array
---@return rille.Array
function rotations.normalise(a) return a / op.sqrt((a * a):sum { axis = -1, keepdims = true }) end

---@param first rille.Array
---@param tilt rille.Array
---@param last rille.Array
---@return rille.Array
function rotations.from_bunge(first, tilt, last)
  local sum, difference, cosine, sine =
    (first + last) / 2, (first - last) / 2, op.cos(tilt / 2), op.sin(tilt / 2)
  return rotations.join(
    cosine * op.cos(sum),
    sine * op.cos(difference),
    sine * op.sin(difference),
    cosine * op.sin(sum)
  )
end

--- phi1 and phi2 from 0 to 2 pi, and Phi from 0 to pi.
---@param q rille.Array
---@return rille.Array [item, 3]
function rotations.to_bunge(q)
  local w, x, y, z = rotations.parts(q)
  local sum, difference = op.arctan2(z, w), op.arctan2(y, x)
  return rotations.join(
    (sum + difference) % (2 * math.pi),
    2 * op.arctan2(op.hypot(x, y), op.hypot(w, z)),
    (sum - difference) % (2 * math.pi)
  )
end

--- First b, and then a. Either may be a single rotation.
---@param a rille.Array
---@param b rille.Array
---@return rille.Array
function rotations.compose(a, b)
  local aw, ax, ay, az = rotations.parts(a)
  local bw, bx, by, bz = rotations.parts(b)
  return rotations.join(
    aw * bw - ax * bx - ay * by - az * bz,
    aw * bx + ax * bw + ay * bz - az * by,
    aw * by + ay * bw + az * bx - ax * bz,
    aw * bz + az * bw + ax * by - ay * bx
  )
end

---@param q rille.Array
---@return rille.Array
function rotations.inverse(q) return q * core.from_table({ 1, -1, -1, -1 }, q.dtype, q.context) end

---@param q rille.Array
---@return rille.Array [item, 3, 3]
function rotations.matrices(q)
  local w, x, y, z = rotations.parts(q)
  local halves = rotations.join(
    0.5 - y * y - z * z,
    x * y - w * z,
    x * z + w * y,
    x * y + w * z,
    0.5 - x * x - z * z,
    y * z - w * x,
    x * z - w * y,
    y * z + w * x,
    0.5 - x * x - y * y
  )
  return core.reshape(2 * halves, { -1, 3, 3 })
end

--- The 24 rotations of a cube are those whose parts are 0 or of one size, and number 1, 2 or 4.
---@param device rille.Device
---@return rille.Array
function rotations.cubic(device)
  local list = {}
  for code = 41, 80 do -- in balanced ternary, the half whose first part that is not 0 is 1
    local q = { code // 27 - 1, code // 9 % 3 - 1, code // 3 % 3 - 1, code % 3 - 1 }
    if q[1] ^ 2 + q[2] ^ 2 + q[3] ^ 2 + q[4] ^ 2 ~= 3 then list[#list + 1] = q end
  end
  return rotations.normalise(core.from_table(list, "float64", device))
end

--- The least angle of a rotation, over the cube's symmetry.
---@param q rille.Array
---@return rille.Array
function rotations.least_angle(q)
  q = rotations.normalise(core.copy(q, "float64"))
  local cubic = rotations.cubic(q.context)
  local nearest = op.abs(core.matmul(q, cubic:transpose())):argmax { axis = 2 }
  local w, x, y, z = rotations.parts(rotations.compose(q, rotations.inverse(cubic[nearest])))
  return 2 * op.arctan2(op.sqrt(x * x + y * y + z * z), op.abs(w))
end

--- Checked directions of length 1.
---@param given any [3] or [..., 3]
---@param what string
---@param device rille.Device
---@return rille.Array [direction, 3]
function rotations.directions(given, what, device)
  local array = check.reals(given, what, device)
  if array.shape[array.ndim] ~= 3 or array.size == 0 then
    check.fail_type(what, "three numbers, such as {1, 1, 1}", given)
  end
  array = rotations.normalise(core.reshape(array, { -1, 3 }))
  if not op.isfinite(array):all() then check.fail("%s must be finite, and not zero", what) end
  return array
end

---@param given any
---@param what string
---@param device rille.Device
---@return rille.Array [3]
function rotations.direction(given, what, device)
  local all = rotations.directions(given, what, device)
  if #all > 1 then check.fail_type(what, "three numbers, such as {1, 1, 1}", given) end
  return all[1]
end

--- D / |D| in its principal frame, for each of a database's angles theta.
---@param theta rille.Array
---@return rille.Array [angle, 3, 3]
function rotations.stretchings(theta)
  local directions = core.full({ #theta, 3, 3 }, "float64", theta.context, 0)
  for k, shift in ipairs { -math.pi / 3, math.pi / 3, math.pi } do
    directions[{ {}, k, k }] = math.sqrt(2 / 3) * op.cos(theta + shift)
  end
  return directions
end

return rotations
