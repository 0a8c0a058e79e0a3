-- Reading visibilities from either kind of file, and antennas.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local options = require "rille.options"
local units = require "rille.units"
local visibilities = require "rille.radio.visibilities"

local radio = {}

---@param path string
---@return table[]
function radio.read_antennas(path) return core.read_antennas(path) end

---@param path string
---@param channels integer[]
---@param opts table
---@return table fields
local function read_uvfits(path, channels, opts)
  local source = opts.source and tostring(opts.source)
  local fields, unapplied =
    core.read_uvfits(path, opts.device, channels[1] or 1, channels[2] or -1, source, opts.setup)
  if unapplied ~= "" then
    fields.unapplied = unapplied
    warn(("%s has calibration tables that were not applied: %s"):format(path, unapplied))
  end
  return fields
end

--- Drops what a file leaves unknown, or says only by default.
---@param path string
---@param fields table
local function tidy(path, fields)
  local centre = fields.centre
  if centre then
    centre.ra = centre.ra % (2 * math.pi)
    if centre.ra ~= centre.ra or centre.dec ~= centre.dec then fields.centre = nil end
    if math.abs(centre.dec) > math.pi / 2 + 1e-12 then
      check.fail("%s: its phase centre has the declination %g degrees", path, math.deg(centre.dec))
    end
  end
  fields.unit = units.of_data(fields.unit)
  if fields.exposure and not core.operations.gt(fields.exposure, 0):all() then
    fields.exposure = nil
  end
  if fields.time_offset == 0 then fields.time_offset = nil end
  if fields.rest_frequency == 0 then fields.rest_frequency = nil end
end

---@param path string
---@param opts? rille.RadioReadOptions
---@return rille.Visibilities
function radio.read(path, opts)
  opts = options.read(opts, described.RadioReadOptions)
  local channels = type(opts.channels) == "number" and { opts.channels, opts.channels }
    or opts.channels
    or {}
  if #channels > 2 then check.fail "channels is {first, last}; choose others with vis:select" end
  local is_set = core.is_folder(path)
  for _, name in ipairs(is_set and { "source", "setup" } or { "column", "field", "window" }) do
    if opts[name] then
      local own = is_set and "UVFITS; a Measurement Set has 'field' and 'window'"
        or "Measurement Sets"
      check.fail("%s: option '%s' is for %s", path, name, own)
    end
  end
  local fields = is_set and check.about(path, require "rille.radio.set_read", path, channels, opts)
    or read_uvfits(path, channels, opts)
  tidy(path, fields)
  fields.base = 0
  return visibilities.new(fields)
end

return radio
