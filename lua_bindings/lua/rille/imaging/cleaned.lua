-- What CLEAN gives: its images, its components, and why it stopped.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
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

---@param prefix string
---@param opts? table
function Cleaned:save(prefix, opts)
  opts = options.read(opts, described.OverwriteOptions)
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

---@param found table the engine's result
---@param fields table what its images know
---@param info table the engine's record, which this completes
---@param began number
---@return rille.imaging.Cleaned
return function(found, fields, info, began)
  local self = { beam = found.beam }
  for name in ("restored model residual dirty psf"):gmatch "%a+" do
    fields.data, fields.beam = found[name], found.beam
    self[name] = image.new(fields, table.unpack(found))
  end
  self.model.is_model, self.model.beam = true, nil
  self.components = { y = found.y + 1, x = found.x + 1, flux = found.flux, scale = found.scale }
  add_directions(self.components, self.model)
  info.seconds = nil -- the engine's leaves out the making of the imager
  return setmetatable(options.merge(record.finish(info, began, info_class), self), class)
end
