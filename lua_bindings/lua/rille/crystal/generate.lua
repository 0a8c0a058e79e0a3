-- The database of a crystal, over (phi1, Phi, phi2, theta). Symmetry leaves a sixty-second part of
-- the grid to be solved, and a sixteenth to be transformed:
--   phi2 + pi/2 changes nothing, and Phi + pi is the same as -phi2;
--   phi1 + pi, or -Phi, negates the components 02 and 12;
--   theta + pi negates both tensors.
local check = require "rille.check"
local core = require "rille.core"
local database = require "rille.spectral.database"
local fft = require "rille.fft"
local material = require "rille.crystal.material"
local options = require "rille.options"
local rotations = require "rille.crystal.rotations"
local rows = require "rille.spectral.rows"

local op = core.operations
local generate = {}

local largest_size = 256
local schema = options.merge(database.schemas.DatabaseOptions, { size = "integer", rows = "count" })

--- Datasets whose wave numbers in phi1 and in theta have the same parities.
---@class rille.crystal.Family
---@field first integer
---@field theta integer
---@field [integer] integer the datasets' places

---@type rille.crystal.Family[]
local families = {
  { 9, first = 0, theta = 0 },
  { 1, 2, 5, 6, first = 0, theta = 1 },
  { 3, 4, 7, 8, first = 1, theta = 1 },
}

--- 0 to count - 1, along one of four axes.
---@param count integer
---@param axis integer
---@param device rille.Device
---@return rille.Array
local function counting(count, axis, device)
  local shape = { 1, 1, 1, 1 }
  shape[axis] = count
  return core.reshape(core.sequence(count, "int64", device, 0, 1), shape)
end

--- The nine values where phi1 < pi, Phi <= pi/2, phi2 < pi/2 and theta < pi.
---@param own rille.Material
---@param size integer
---@param device rille.Device
---@return rille.Array [phi1, Phi, phi2, theta, value]
local function solve(own, size, device)
  local shape, angles = { size // 2, size // 4 + 1, size // 4, size // 2 }, {}
  for axis, count in ipairs(shape) do
    local along = counting(count, axis, device) * (2 * math.pi / size)
    angles[axis] = (
      axis < 4 and core.broadcast(along, { shape[1], shape[2], shape[3], 1 }) or along
    ):flatten()
  end
  local directions = rotations.stretchings(angles[4])
  local turns = core.reshape(rotations.from_bunge(angles[1], angles[2], angles[3]), { -1, 1, 4 })
  turns = core.reshape(core.broadcast(turns, { #turns, shape[4], 4 }), { -1, 4 })
  local values, info = core.respond(options.merge(own), turns, directions)
  if info.failures > 0 then check.fail("%d points of the grid did not converge", info.failures) end
  values[{ {}, { 1, 5 } }] = values[{ {}, { 1, 5 } }] * own.gdot0 ^ -own.m
  shape[5] = 9
  return core.reshape(values, shape)
end

--- One dataset's coefficients, [phi1 / 2, Phi, phi2 / 4, theta / 2]. Where half a turn negates it,
--- a twist makes it periodic, and moves its odd wave numbers onto the even ones.
---@param solved rille.Array [phi1, Phi, phi2, theta]
---@param family rille.crystal.Family
---@param size integer
---@return rille.Array
local function transform(solved, family, size)
  local device, quarter = solved.context, size // 4
  local tilt, last = counting(size, 2, device), counting(quarter, 3, device)
  local in_half, is_past = tilt % (size // 2), op.ge(tilt, size // 2)
  local is_mirrored = op.gt(in_half, quarter)
  local from_tilt = op.where(is_mirrored, size // 2 - in_half, in_half)
  local from_last = op.where(op.ne(is_mirrored, is_past), -last % quarter, last)
  local places = core.reshape(from_tilt * quarter + from_last + 1, -1)
  local samples = core.reshape(solved, { size // 2, -1, size // 2 })[{ {}, places }]
  local phase = family.first * counting(size // 2, 1, device)
    + family.theta * counting(size // 2, 4, device)
  local twist = op.exp(-2 * math.pi / size * core.i * phase)
    * op.where(is_mirrored, (-1) ^ family.first, 1)
  samples = core.reshape(samples, { size // 2, size, quarter, size // 2 }) * twist
  local spectrum = fft.fftn(samples, { norm = "forward" })
  return core.copy(spectrum[{ {}, {}, {}, { 1, quarter + 1 - family.theta } }])
end

--- A family's strongest rows, on the CPU, with scores that are lower for stronger ones.
---@param solved rille.Array
---@param family rille.crystal.Family
---@param size integer
---@param most integer
---@return {numbers: rille.Array, coefficients: rille.Array, scores: rille.Array}
---@return number[] totals the datasets' mean squares
local function strongest(solved, family, size, most)
  local spectra, totals, scores, is_even = {}, {}, nil, family.theta == 0
  for k, set in ipairs(family) do
    spectra[k] = transform(solved[{ {}, {}, {}, {}, set }], family, size)
    local squares = rows.squares(spectra[k])
    local theta = 2 * counting(squares.shape[4], 4, solved.context) + family.theta
    totals[k] = (rows.weights(theta, size) * squares):sum()
    local variance = totals[k] - (is_even and squares[{ 1, 1, 1, 1 }] or 0)
    scores = (scores or 0) - (variance > 1e-24 and squares / variance or 0 * squares)
  end
  scores = scores:flatten()
  if is_even then scores[1] = -math.huge end
  local kept = scores:argsort()[{ { 1, math.min(most, #scores) } }]
  local coefficients = core.full({ #kept, 9 }, "complex128", "cpu", 0)
  for k, set in ipairs(family) do
    coefficients[{ {}, set }] = core.to(spectra[k]:flatten()[kept], "cpu")
  end
  local numbers = core.to(rows.numbers_at(kept, spectra[1].shape), "cpu")
      * core.from_table({ 2, 1, 4, 2 }, "int32", "cpu")
    + core.from_table({ family.first, 0, 0, family.theta }, "int32", "cpu")
  return { numbers = numbers, coefficients = coefficients, scores = core.to(scores[kept], "cpu") },
    totals
end

---@param solved rille.Array
---@param size integer
---@param most integer
---@return rille.spectral.List, number[] and each dataset's mean square that it lacks
local function choose_rows(solved, size, most)
  local found, totals = { numbers = {}, coefficients = {}, scores = {} }, {}
  for k, family in ipairs(families) do
    local part, own_totals = strongest(solved, family, size, most)
    for name, parts in pairs(found) do
      parts[k] = part[name]
    end
    for j, set in ipairs(family) do
      totals[set] = own_totals[j]
    end
  end
  local numbers = core.concatenate(found.numbers, 1)
  local row_major = core
    .matmul(
      core.copy(numbers, "float64"),
      core.from_table({ size ^ 3, size ^ 2, size, 1 }, "float64", "cpu")
    )
    :argsort()
  local order = row_major[core.concatenate(found.scores, 1)[row_major]:argsort()]
  order = order[{ { 1, math.min(most, #order) } }]
  local list = {
    numbers = numbers[order],
    coefficients = core.concatenate(found.coefficients, 1)[order],
  }
  local powers = rows.weights(list.numbers[{ {}, { -1 } }], size) * rows.squares(list.coefficients)
  local kept, lost = powers:sum { axis = 1 }, {}
  for set, total in ipairs(totals) do
    lost[set] = total - kept[set] > 1e-14 * total and total - kept[set] or 0
  end
  return list, lost
end

---@param given? rille.Material
---@param opts? table
---@return rille.spectral.Database
function generate.database(given, opts)
  local own = given == nil and material.copper
    or check.object(given, "the first argument", "material", "from rille.crystal.material")
  opts = options.read(opts, schema)
  local size, most = opts.size or 128, opts.rows or 65536
  if size < 8 or size > largest_size or size % 4 ~= 0 then
    check.fail_type("size", "a multiple of 4 from 8 to " .. largest_size, size)
  end
  local turn, list, lost = 2 * math.pi, choose_rows(solve(own, size, opts.device), size, most)
  return database.new({
    names = database.crystal_names,
    shape = { size, size, size, size },
    starts = { 0, 0, 0, 0 },
    ends = { turn, turn, turn, turn },
    lists = { list },
    lost = lost,
    material = { lattice = own.lattice, m = own.m, gdot0 = own.gdot0 },
  }, { dtype = opts.dtype, device = opts.device, memory = opts.memory })
end

return generate
