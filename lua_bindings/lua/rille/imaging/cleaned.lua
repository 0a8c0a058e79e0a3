-- What CLEAN gives: its images, its components, and why it stopped.
local beam = require "rille.imaging.beam"
local check = require "rille.check"
local core = require "rille.core"
local files = require "rille.files"
local image = require "rille.imaging.image"
local options = require "rille.options"
local projection = require "rille.imaging.projection"
local public = require "rille.public"
local record = require "rille.record"
local units = require "rille.units"

local op = core.operations

---@class rille.imaging.Cleaned: rille.Cleaned
local Cleaned = {}

--- Each component's place on the sky, if the image has one.
---@param components table<string, rille.Array>
---@param model rille.imaging.Image
local function add_directions(components, model)
  local sky, moves = projection.of(model)
  if not sky or moves > 1 then return end
  local ra, dec, across = {}, {}, components.x:totable()
  for k, y in ipairs(components.y:totable()) do
    local l, m =
      (model.origin[2] - across[k]) * model.pixel[2], (y - model.origin[1]) * model.pixel[1]
    ra[k], dec[k] = projection.to_sky(sky, l, m)
  end
  components.ra = core.from_table(ra, "float64", model.data.context)
  components.dec = core.from_table(dec, "float64", model.data.context)
end

--- The brightest first.
---@param scales rille.imaging.Scale[]
---@param model rille.imaging.Image
---@return table<string, rille.Array>
local function list_components(scales, model)
  local places, fluxes, widths = {}, {}, {}
  for k, scale in ipairs(scales) do
    local flat = core.reshape(scale.fluxes, -1)
    places[k] = flat:nonzero()
    fluxes[k] = core.copy(flat[places[k]], "float64")
    widths[k] = core.full(#places[k], "float64", flat.context, scale.size)
  end
  local flux, width = core.concatenate(fluxes, 1), model.data.shape[2]
  local order = op.negative(op.abs(flux)):argsort()
  local place = core.concatenate(places, 1)[order] - 1
  local components = {
    y = place // width + 1,
    x = place % width + 1,
    flux = flux[order],
    scale = core.concatenate(widths, 1)[order],
  }
  add_directions(components, model)
  return components
end

---@param prefix string
---@param opts? table
function Cleaned:save(prefix, opts)
  opts = options.read(opts, { overwrite = "boolean" })
  prefix = check.string(prefix, "the start of the files' names"):gsub("%.[Ff][Ii][Tt][Ss]$", "")
  for _, name in ipairs { "restored", "model", "residual", "dirty", "psf" } do
    self[name]:save(("%s-%s.fits"):format(prefix, name), opts)
  end
  local own = self.components
  local listed, columns = options.merge(own), { "flux", "scale", "x", "y" }
  if own.ra then
    listed.ra_deg, listed.dec_deg = op.degrees(own.ra), op.degrees(own.dec)
    table.move({ "ra_deg", "dec_deg" }, 1, 2, 5, columns)
  end
  files.save(prefix .. "-components.csv", listed, options.merge(opts, { columns = columns }))
end

---@param opts? table
---@return rille.Figure
function Cleaned:plot(opts) return self.restored:plot(opts) end

---@param self table
---@return string
local function outcome_text(self)
  local text = "stopped by %s after %s in %s; residual noise %s"
  local iterations, cycles =
    units.count_text(self.iterations, "iteration"), units.count_text(self.cycles, "major cycle")
  return text:format(self.reason, iterations, cycles, units.flux_text(self.noise))
end

local info_class = record.class("clean_info", {}, outcome_text)

local class = public.class("cleaned", Cleaned, function(self)
  local own = self.beam
  return ("CLEAN: %s in %s; beam %s by %s at %.1f deg\n  %s"):format(
    units.flux_text(self.components.flux:sum()),
    units.count_text(#self.components.flux, "component"),
    units.angle_text(own.major),
    units.angle_text(own.minor),
    math.deg(own.angle),
    outcome_text(self)
  )
end)

---@param dirty rille.imaging.Image with its beam
---@param psf rille.Array
---@param residual rille.Array
---@param minor rille.imaging.MinorCycle
---@param info table with the reason, any message, and the cycles
---@param began number
---@return rille.imaging.Cleaned, table
return function(dirty, psf, residual, minor, info, began)
  local own = dirty.beam --[[@as rille.Beam]]
  local self = { dirty = dirty, beam = own }
  local restored = beam.smooth(minor.model, own, dirty.pixel) + residual
  for name, pixels in pairs {
    psf = psf,
    residual = residual,
    restored = restored,
    model = minor.model,
  } do
    self[name] = image.with(dirty, { data = pixels })
  end
  self.model.is_model, self.model.beam = true, nil
  self.components = list_components(minor.scales, self.model)
  info.iterations, info.noise = minor.iterations, image.noise(residual)
  record.finish(info, began, info_class)
  return setmetatable(options.merge(info, self), class), info
end
