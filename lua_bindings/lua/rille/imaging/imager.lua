-- A plan for wide-field images of one set of baselines.
local check = require "rille.check"
local core = require "rille.core"
local fuse = require("rille.fuse").fuse
local gridding = require "rille.imaging.gridding"
local image = require "rille.imaging.image"
local options = require "rille.options"
local prediction = require "rille.imaging.prediction"
local public = require "rille.public"
local request = require "rille.imaging.request"
local sharing = require "rille.sharing"
local visibilities = require "rille.radio.visibilities"
local weights = require "rille.imaging.weights"

local op = core.operations
local imager = { schema = options.merge(weights.schema, gridding.schema) }

local cure = "use a smaller pixel"

---@class rille.imaging.WideImager: rille.Imager
---@field vis rille.Visibilities
---@field opts table
---@field samples rille.imaging.Samples
---@field used rille.Array
---@field gridder userdata
---@field predictor? userdata the gridder of all samples, flagged or not
local Imager = {}
local class

--- The checked options, with their defaults.
---@param vis any
---@param given any
---@param schema? rille.Schema further options
---@return table
function imager.read(vis, given, schema)
  local opts = request.read(vis, given, options.merge(imager.schema, schema or {}))
  options.require(opts, "pixel")
  opts.pixel = request.pixel(opts.pixel)
  weights.complete(opts)
  gridding.complete(opts, vis)
  return opts
end

--- Fails if no sample is left, and warns of those that do not fit.
---@param vis rille.Visibilities
---@param opts table
---@param count integer
---@param outside integer
function imager.report(vis, opts, count, outside)
  if count == 0 then request.fail_empty(vis, opts, outside, cure) end
  request.warn_outside(outside, count, cure)
end

--- What an image of these visibilities knows, beside its pixels.
---@param vis rille.Visibilities
---@param opts table
---@return table
function imager.fields(vis, opts)
  local fields = options.merge(request.band(vis, opts), request.pointing(vis), image.span(vis.time))
  fields.pixel, fields.origin =
    { table.unpack(opts.pixel) }, { opts.size[1] // 2 + 1, opts.size[2] // 2 + 1 }
  fields.weighting = opts.weighting == "briggs" and ("briggs %g"):format(opts.robust or 0)
    or opts.weighting
  return fields
end

local weighted = {}
for real, complex in pairs { float32 = "complex64", float64 = "complex128" } do
  weighted[real] = fuse(
    function(value, weight, total) return (value * (weight / total)):astype(complex) end
  )
end

--- The normalised image of values [row, channel], or of one value for all.
---@param gridder userdata
---@param samples rille.imaging.Samples
---@param values rille.Array|number
---@param opts table
---@return rille.Array
function imager.grid(gridder, samples, values, opts)
  local scaled <close> = weighted[opts.dtype](values, samples.weights, samples.total)
  return core.grid(gridder, scaled)
end

--- The samples of other data on the same baselines.
---@param self rille.imaging.WideImager
---@param vis? rille.Visibilities
---@return rille.imaging.Samples, rille.Visibilities
function imager.samples_of(self, vis)
  if not vis or rawequal(vis, self.vis) then return self.samples, self.vis end
  prediction.check_baselines(self.vis, visibilities.check(vis))
  local samples = weights.samples(vis, self.opts)
  if samples.count == 0 then request.fail_empty(vis, self.opts, samples.outside, cure) end
  if (op.gt(samples.weights, 0) & ~self.used):any() then
    check.fail "these visibilities have samples that the imager's had flagged; make a new imager"
  end
  return samples, vis
end

---@param self rille.imaging.WideImager
---@param samples rille.imaging.Samples
---@param vis rille.Visibilities
---@param values rille.Array|number
---@return rille.imaging.Image, rille.ImagingInfo
function imager.image(self, samples, vis, values)
  local fields = imager.fields(vis, self.opts)
  fields.data = imager.grid(self.gridder, samples, values, self.opts)
  return image.new(fields, samples.count, samples.weight, samples.outside)
end

---@param vis? rille.Visibilities
---@return rille.imaging.Image, rille.ImagingInfo
function Imager:dirty(vis)
  local samples, own = imager.samples_of(self, vis)
  return imager.image(self, samples, own, samples.values)
end

---@param vis? rille.Visibilities
---@return rille.imaging.Image, rille.ImagingInfo
function Imager:psf(vis)
  local samples, own = imager.samples_of(self, vis)
  return imager.image(self, samples, own, 1.0)
end

---@param model rille.imaging.Image|rille.ArrayLike
---@return rille.Visibilities
function Imager:predict(model)
  local pixels, product = prediction.read_model(model, self.vis, self.opts)
  if not self.predictor then self.predictor = gridding.plan(self.vis, nil, self.opts) end
  return prediction.as_visibilities(self.vis, core.degrid(self.predictor, pixels), product)
end

---@param vis? rille.Visibilities|table
---@param opts? table
---@return rille.imaging.Cleaned, table
function Imager:clean(vis, opts)
  if core.kind(vis) == "table" then
    vis, opts = nil, vis
  end
  local clean = require "rille.imaging.clean"
  opts = clean.complete(options.merge(self.opts, options.read(opts, clean.schema)))
  return clean.run(clean.start(self, vis), opts)
end

function Imager:free()
  core.release(self.gridder)
  if self.predictor then core.release(self.predictor) end
end

class = public.class("imager", Imager, function(self)
  local text = "imager of %dx%d pixels to %g: %d planes of %dx%d, and a kernel of %d cells"
  local size, grid = self.opts.size, self.grid
  return text:format(
    size[1],
    size[2],
    self.opts.epsilon,
    self.planes,
    grid[1],
    grid[2],
    self.support
  )
end)
class.__send = sharing.all_but "predictor"

---@param vis rille.Visibilities
---@param opts table checked
---@return rille.imaging.WideImager
function imager.new(vis, opts)
  local samples = weights.samples(vis, opts)
  imager.report(vis, opts, samples.count, samples.outside)
  local used = op.gt(samples.weights, 0)
  local gridder, self = gridding.plan(vis, used, opts)
  self.vis, self.opts, self.samples, self.used, self.gridder = vis, opts, samples, used, gridder
  return setmetatable(self, class)
end

---@param vis rille.Visibilities
---@param given table
---@return rille.imaging.WideImager
function imager.imager(vis, given) return imager.new(vis, imager.read(vis, given)) end

return imager
