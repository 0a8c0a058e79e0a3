-- CLEAN's options, from the forms in which people give them.
local check = require "rille.check"
local cleaned = require "rille.imaging.cleaned"
local core = require "rille.core"
local files = require "rille.files"
local imager = require "rille.imaging.imager"
local record = require "rille.record"
local request = require "rille.imaging.request"
local units = require "rille.units"

local clean = {}

--- {major, minor, angle} in radians, from one width, from such a list, or from another beam.
---@param given any
---@return number[]
local function read_beam(given)
  if type(given) ~= "table" then given = { given } end
  local major = check.positive(units.angle(given.major or given[1], "the beam"), "the beam")
  return {
    major,
    check.positive(units.angle(given.minor or given[2] or major, "the beam"), "the beam"),
    units.angle(given.angle or given[3] or 0, "the beam's angle"),
  }
end

---@param given any a file's name, an image or an array
---@param context rille.Context
---@return rille.Array
local function read_mask(given, context)
  if type(given) == "string" then given = files.load(given, { device = context }) end
  return core.kind(given) == "image" and given.data or check.array(given, "mask", context)
end

--- Turns the checked options of a deconvolution into numbers and arrays.
---@param opts table
---@param vis rille.Visibilities
---@return table opts
function clean.complete(opts, vis)
  opts.threshold = opts.threshold and units.flux(opts.threshold, "threshold")
  opts.beam = opts.beam and read_beam(opts.beam)
  if opts.mask ~= nil then opts.mask = read_mask(opts.mask, vis.data.context) end
  if type(opts.scales) == "table" then
    opts.scales = check.list(opts.scales, "scales", check.finite)
  end
  return opts
end

--- The options of an imager and of its CLEAN. It finds any slip before the work.
---@param vis rille.Visibilities
---@param given table
---@param group string
---@return table
function clean.read(vis, given, group)
  local opts = clean.complete(imager.read(vis, given, group), vis)
  core.check_clean(request.for_engine(opts, "CleanOptions", vis))
  return opts
end

---@param plan rille.imaging.WideImager
---@param vis? rille.Visibilities by default the plan's own
---@param opts table completed
---@param began number
---@return rille.imaging.Cleaned, table
function clean.run(plan, vis, opts, began)
  local own = request.for_engine(opts, "KeptCleanOptions")
  local found, info = core.clean(plan.handle, imager.other_data(plan, vis), own)
  local result = cleaned(found, imager.fields(vis or plan.vis, plan.opts), info, began)
  record.warn("clean", info, opts.quiet)
  return result, info
end

---@param vis rille.Visibilities
---@param given table
---@return rille.imaging.Cleaned, table
function clean.clean(vis, given)
  local began, opts = core.clock(), clean.read(vis, given, "CleanOptions")
  local plan <close> = imager.new(vis, opts)
  return clean.run(plan, nil, opts, began)
end

return clean
