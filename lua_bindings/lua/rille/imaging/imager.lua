-- A plan for wide-field images of one set of baselines.
local core = require "rille.core"
local image = require "rille.imaging.image"
local options = require "rille.options"
local prediction = require "rille.imaging.prediction"
local public = require "rille.public"
local request = require "rille.imaging.request"
local sharing = require "rille.sharing"
local visibilities = require "rille.radio.visibilities"

local imager = {}

---@class rille.imaging.WideImager: rille.Imager
---@field vis rille.Visibilities
---@field opts table
---@field handle userdata
local Imager = {}
local class

---@param vis any
---@param given any
---@param group string
---@return table
function imager.read(vis, given, group)
  local opts = request.read(vis, given, group)
  options.require(opts, "pixel")
  return opts
end

--- Fails if no sample is left, and warns of those that do not fit.
---@param vis rille.Visibilities
---@param opts table
---@param count integer
---@param outside integer
function imager.report(vis, opts, count, outside)
  local cure = "use a smaller pixel"
  if count == 0 then core.explain_no_samples(vis, opts, outside, cure) end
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
  local is_briggs = opts.robust or opts.weighting == "briggs"
  fields.weighting = is_briggs and ("briggs %g"):format(opts.robust or 0)
    or opts.weighting
    or "natural"
  return fields
end

--- Nil for the data that the imager was made with.
---@param self rille.imaging.WideImager
---@param vis? rille.Visibilities
---@return rille.Visibilities?
function imager.other_data(self, vis)
  return vis and not rawequal(vis, self.vis) and visibilities.check(vis) or nil
end

---@param self rille.imaging.WideImager
---@param vis? rille.Visibilities
---@param is_psf boolean
---@return rille.imaging.Image, rille.ImagingInfo
local function make(self, vis, is_psf)
  local pixels, samples, weight, outside =
    core.imager_image(self.handle, imager.other_data(self, vis), is_psf)
  local fields = imager.fields(vis or self.vis, self.opts)
  fields.data = pixels
  return image.new(fields, samples, weight, outside)
end

---@param vis? rille.Visibilities
---@return rille.imaging.Image, rille.ImagingInfo
function Imager:dirty(vis) return make(self, vis, false) end

---@param vis? rille.Visibilities
---@return rille.imaging.Image, rille.ImagingInfo
function Imager:psf(vis) return make(self, vis, true) end

---@param model rille.imaging.Image|rille.ArrayLike
---@return rille.Visibilities
function Imager:predict(model)
  local pixels, product = prediction.read_model(model, self.vis, self.opts)
  return prediction.as_visibilities(self.vis, core.imager_predict(self.handle, pixels), product)
end

---@param vis? rille.Visibilities|table
---@param opts? table
---@return rille.imaging.Cleaned, table
function Imager:clean(vis, opts)
  if core.kind(vis) == "table" then
    vis, opts = nil, vis
  end
  local clean = require "rille.imaging.clean"
  opts = clean.complete(options.read(opts, request.schemas.KeptCleanOptions), self.vis)
  return clean.run(self, vis, opts, core.clock())
end

function Imager:free() core.release(self.handle) end

class = public.class("imager", Imager, function(self)
  local text = "imager of %dx%d pixels to %g: %d planes of %dx%d, and a kernel of %d cells"
  local size, grid = self.opts.size, self.grid
  return text:format(size[1], size[2], self.epsilon, self.planes, grid[1], grid[2], self.support)
end)
class.__send = sharing.all_but()

---@param vis rille.Visibilities
---@param opts table checked
---@return rille.imaging.WideImager
function imager.new(vis, opts)
  local recipe =
    { maker = "imager", vis = {}, opts = request.for_engine(opts, "ImagerOptions", vis) }
  for name in ("products data weight flag uvw time antenna1 antenna2 frequency"):gmatch "%S+" do
    recipe.vis[name] = vis[name]
  end
  local handle, self, samples, _, outside = core.imager(vis, recipe.opts)
  imager.report(vis, opts, samples, outside)
  self.vis, self.opts, self.handle = vis, opts, sharing.note_recipe(handle, recipe)
  return setmetatable(self, class)
end

---@param vis rille.Visibilities
---@param given table
---@return rille.imaging.WideImager
function imager.imager(vis, given)
  return imager.new(vis, imager.read(vis, given, "ImagerOptions"))
end

return imager
