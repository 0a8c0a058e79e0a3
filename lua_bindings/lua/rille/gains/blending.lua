-- Linear blends of gains and of delays, which have the axes [place, block, antenna, polarisation].
--
-- No data fix the phase that all antennas share, so it may jump from one interval or block to the
-- next. Were each antenna's phase unwrapped by itself, some would follow that jump one way round
-- and some the other. So the *common change* is found first, and all antennas follow it alike. Only
-- what is left is each antenna's own, and one that lacks the further gain has none of that.
local core = require "rille.core"
local fuse = require "rille.fuse"

local op = core.operations
local blending = {}

local over_antennas = { axis = 3, keepdims = true }

---@param phase any
---@return any
local function turn(phase) return op.complex(op.cos(phase), op.sin(phase)) end
blending.turn = turn

--- Of the antennas' finite values, the one that a share of them exceed; or 0 if there is none.
---@param values rille.Array
---@param share number
---@return rille.Array
local function exceeded_by(values, share)
  local is_known = op.isfinite(values)
  local sorted = op.where(is_known, values, math.huge):sort { axis = 3 }
  local count = is_known:sum(over_antennas)
  local ranks = core.sequence(values.shape[3], "float64", values.context, 1, 1)
  local is_chosen = op.eq(core.reshape(ranks, { -1, 1 }), count - op.floor(share * (count - 1)))
  return op.where(is_chosen & op.isfinite(sorted), sorted, 0):sum(over_antennas)
end

--- Each antenna counts by its gains' size, so a dead one has no say, but by no more than the upper
--- quartile, so a wild one has no more than others. A Jones matrix has a phase for each column.
---@param near rille.Array
---@param far rille.Array
---@return rille.Array
local function common_phase(near, far)
  local change, count = far * op.conj(near), near.shape[4]
  local function entries(a, first, last) return a[{ {}, {}, {}, { first, last } }] end
  if count == 4 then change = entries(change, 1, 2) + entries(change, 3, 4) end
  local size = op.abs(change)
  local vote = change / size * op.minimum(size, exceeded_by(size, 0.25))
  local total = op.where(op.isfinite(vote), vote, 0):sum(over_antennas)
  -- The phase between the polarisations shows in the cross-hands, so it too goes the shorter way.
  local first = op.angle(entries(total, 1, 1))
  local phase = first + op.angle(total * turn(-first))
  return count == 4 and core.concatenate({ phase, phase }, 4) or phase
end

---@class rille.gains.Blend
---@field common fun(near: rille.Array, far: rille.Array): rille.Array
---@field between rille.Fused of the near and far values, the latter's share and the common change

---@type rille.gains.Blend
blending.gains = {
  common = common_phase,
  between = fuse.fuse(function(near, far, share, common)
    local aligned = op.where(op.isfinite(far), far * turn(-common), near)
    local size = op.abs(near) + share * (op.abs(aligned) - op.abs(near))
    local start = op.angle(op.where(op.eq(near, 0), aligned, near))
    local own = op.where(op.gt(op.abs(near * aligned), 0), op.angle(aligned * op.conj(near)), 0)
    return op.where(op.gt(share, 0), size * turn(start + share * (common + own)), near)
  end),
}

---@type rille.gains.Blend
blending.delays = {
  common = function(near, far) return exceeded_by(far - near, 0.5) end,
  between = fuse.fuse(
    function(near, far, share, common)
      return near + share * op.where(op.isfinite(far), far - near, common)
    end
  ),
}

--- The distinct pairs of places, which are far fewer than the samples, and the pair of each sample.
---@param located rille.gains.Located
---@return integer[] near, integer[] far, integer[] pair_of
local function distinct_pairs(located)
  local near, far, pair_of, seen = {}, {}, {}, {}
  for k, place in ipairs(located.near) do
    local key = place << 32 | located.far[k]
    if not seen[key] then
      near[#near + 1], far[#near + 1], seen[key] = place, located.far[k], #near + 1
    end
    pair_of[k] = seen[key]
  end
  return near, far, pair_of
end

--- The values at some places along an axis, or between pairs of places.
---@param values rille.Array
---@param axis integer
---@param located rille.gains.Located
---@param blend rille.gains.Blend
---@return rille.Array
function blending.resample(values, axis, located, blend)
  local function take(from, places) return from:take(places, { axis = axis }) end
  if not located.far then return take(values, located.near) end
  local shape = { 1, 1, 1, 1 }
  shape[axis] = -1
  local share = core.reshape(core.from_table(located.share, "float64", values.context), shape)
  local near, far, pair_of = distinct_pairs(located)
  local common = take(blend.common(take(values, near), take(values, far)), pair_of)
  return blend.between(take(values, located.near), take(values, located.far), share, common)
end

return blending
