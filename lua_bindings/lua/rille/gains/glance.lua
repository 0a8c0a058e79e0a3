-- What a solver must know of its problem beforehand, judged from a few hundred samples.
local core = require "rille.core"
local model = require "rille.gains.model"
local options = require "rille.options"
local sky = require "rille.radio.sky"

local op = core.operations
local glance = {}

--- Cross-hands with less of a model's power than this hardly tie the polarisations together.
local least_crossed_share = 1e-4
local enough_rows = 32 -- to judge that by

--- Samples on the CPU.
---@class rille.gains.Glance
---@field data rille.Array [row, channel, product]
---@field weight rille.Array likewise; 0 where a sample does not count
---@field parts rille.Array the model's, [direction, row, channel, product]

---@param own rille.gains.Model
---@param vis rille.Visibilities
---@return rille.gains.Glance
function glance.take(own, vis)
  local shape = vis.data.shape
  local rows, channels = { 1, -1, shape[1] // 127 + 1 }, { 1, -1, shape[2] // 3 + 1 }
  local few = options.merge(vis, { frequency = vis.frequency[{ channels }] })
  for name in ("data weight flag uvw time antenna1 antenna2"):gmatch "%w+" do
    few[name] = vis[name] and vis[name][vis[name].ndim == 3 and { rows, channels } or { rows }]
  end
  local parts = own.array and own.array[{ {}, rows, channels }]
    or core.predict_sky(sky.prediction(own.sources, few), few, "complex64")
  local counts = core.reshape(op.ne(few.antenna1, few.antenna2), { -1, 1, 1 })
    & op.isfinite(few.data)
  local weight = op.where(few.flag and counts & ~few.flag or counts, few.weight or 1.0, 0.0)
  return {
    data = core.to(few.data, "cpu"),
    weight = core.to(weight, "cpu"),
    parts = core.to(parts, "cpu"),
  }
end

--- The power of two that is nearest to the size of the gains.
---@param few rille.gains.Glance
---@return number
function glance.gain_scale(few)
  local ratios = op.abs(few.data) / core.copy(op.abs(few.parts:sum { axis = 1 }), "float64")
  ratios = ratios[op.gt(few.weight, 0) & op.isfinite(ratios) & op.gt(ratios, 0)]
  return #ratios > 0 and 2.0 ^ math.floor(math.log(ratios:median(), 4) + 0.5) or 1
end

--- For each direction, whether its cross-hands fix the phase between the polarisations.
---@param few rille.gains.Glance
---@param vis rille.Visibilities
---@return rille.Array
function glance.polarised(few, vis)
  local rows = op.gt(few.weight, 0):any({ axis = { 2, 3 } }):nonzero()
  rows = #rows > 0 and rows[{ { 1, -1, #rows // enough_rows + 1 } }] or { 1, 1 }
  local parts, axes = few.parts[{ {}, rows }], { 2, 3, 4 }
  local power = core.copy(op.abs(parts), "float64") ^ 2 * few.weight[{ rows }]
  power = op.where(op.isfinite(power), power, 0)
  local crossed = power:take(core.from_table(model.cross_hands(vis), "int64", "cpu"), { axis = 4 })
  return op.gt(crossed:sum { axis = axes }, least_crossed_share * power:sum { axis = axes })
end

return glance
