-- Imaging weights: which samples fit the pixel, natural, uniform and Briggs weighting, and tapers.
local check = require "rille.check"
local core = require "rille.core"
local fuse = require("rille.fuse").fuse
local range_sums = require "rille.range_sums"
local runs = require "rille.runs"
local units = require "rille.units"

local op = core.operations
local weights = {}

weights.schema =
  { weighting = { "natural", "uniform", "briggs" }, robust = "number", taper = "number|string" }

--- Fills in the defaults.
---@param opts table
function weights.complete(opts)
  opts.weighting = opts.weighting or opts.robust and "briggs" or "natural"
  if
    opts.robust
    and (opts.weighting ~= "briggs" or math.abs(check.finite(opts.robust, "robust")) > 10)
  then
    check.fail "robust is for weighting = 'briggs', and runs from about -2 (uniform) to 2 (natural)"
  end
  opts.taper = opts.taper and check.positive(units.angle(opts.taper, "taper"), "taper")
end

--- u and v are in seconds here.
local fitting = fuse(function(weight, u, v, frequency, dy, dx)
  local reach = op.maximum(op.abs(u * frequency) * dx, op.abs(v * frequency) * dy)
  return op.where(op.lt(2 * reach, 1), weight, 0)
end)

local cell_number = fuse(function(weight, u, v, frequency, height, width, ny)
  local signed = op.where(op.lt(v, 0), -frequency, frequency)
  local number = op.floor(u * signed * width) * ny + op.floor(v * signed * height)
  return op.where(op.gt(weight, 0), number, 0)
end)

local tapered = fuse(function(weight, u, v, frequency, width)
  local exponent = (math.pi * width * frequency) ^ 2 * (u ^ 2 + v ^ 2) / (4 * math.log(2))
  return op.where(op.gt(weight, 0), weight * op.exp(-exponent), 0)
end)

local evened = fuse(
  function(weight, density, base, scale)
    return op.where(op.gt(weight, 0), weight / (base + density * scale), 0)
  end
)

--- The sum of the weights in each sample's cell, and in each cell.
---@param natural rille.Array
---@param cells rille.Array
---@return rille.Array, rille.Array
local function densities(natural, cells)
  local flat = core.reshape(cells, -1)
  local order = flat:argsort()
  local is_first = runs.starts(flat[order])
  local bounds =
    core.concatenate({ is_first:nonzero() - 1, core.full(1, "int64", flat.context, #flat) }, 1)
  local sums, of_samples =
    range_sums(core.reshape(natural, -1)[order], bounds), core.full(#flat, "float64", flat.context)
  of_samples[order] = sums[is_first:cumsum()]
  return core.reshape(of_samples, natural.shape), sums
end

---@class rille.imaging.Samples
---@field values rille.Array [row, channel], 0 where the weight is
---@field weights rille.Array for imaging
---@field total number of those
---@field count integer
---@field weight number the sum of the data's own weights
---@field outside integer

---@param vis rille.Visibilities
---@param opts table with size and pixel as pairs
---@return rille.imaging.Samples
function weights.samples(vis, opts)
  if not vis.uvw then check.fail "the visibilities have no uvw" end
  local values, usable = core.samples(vis, opts)
  local seconds, frequency = vis.uvw / core.light_speed, vis.frequency
  local u, v, dy, dx =
    seconds[{ {}, { 1, 1 } }], seconds[{ {}, { 2, 2 } }], table.unpack(opts.pixel)
  local own = fitting(usable, u, v, frequency, dy, dx)
  local samples = { values = values, count = op.gt(own, 0):sum(), weight = own:sum() }
  samples.outside = op.gt(usable, 0):sum() - samples.count
  if opts.weighting ~= "natural" and samples.count > 0 then
    local ny, nx = table.unpack(opts.size)
    local density, sums =
      densities(own, cell_number(own, u, v, frequency, ny * dy, nx * dx, ny + 0.0))
    local scale = (5 * 10 ^ -(opts.robust or 0)) ^ 2 * samples.weight / (sums ^ 2):sum()
    own = opts.weighting == "uniform" and evened(own, density, 0.0, 1.0)
      or evened(own, density, 1.0, scale)
  end
  samples.weights = opts.taper and tapered(own, u, v, frequency, opts.taper) or own
  samples.total = samples.weights:sum()
  if samples.count > 0 and samples.total == 0 then
    check.fail "the taper leaves no weight; use a narrower one"
  end
  return samples
end

return weights
