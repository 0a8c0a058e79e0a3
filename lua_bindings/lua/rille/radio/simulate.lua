-- Visibilities of unpolarised point sources, with noise, for any array.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local fuse = require "rille.fuse"
local options = require "rille.options"
local places = require "rille.radio.places"
local random = require "rille.random"
local rows = require "rille.radio.rows"
local units = require "rille.units"
local visibilities = require "rille.radio.visibilities"

local op = core.operations

local defaults = {
  antennas = 32,
  radius = 20,
  sources = { { flux = 1 } },
  frequency = 150e6,
  time = "2025-01-01 16:00",
  interval = 10,
  site = { latitude = "-26.70332deg", longitude = "116.67082deg" },
  products = { "I" },
  noise = 0,
  dtype = "complex64",
}

--- A sunflower's seeds: an even fill with no two baselines alike.
---@param count integer
---@param radius number
---@return number[][]
local function spiral(count, radius)
  local positions = {}
  for k = 1, places.check_count(count) do
    local distance, angle =
      radius * math.sqrt((k - 0.5) / count), (k - 1) * math.pi * (3 - math.sqrt(5))
    positions[k] = { distance * math.cos(angle), distance * math.sin(angle), 0 }
  end
  return positions
end

--- The rotation from east, north and height to the uvw of a direction, [time, 3, 3].
---@param opts table
---@param times rille.Array
---@param direction {ra: number, dec: number}
---@return rille.Array
local function axes_towards(opts, times, direction)
  local axes = core.totable(times)
  for k, time in ipairs(axes) do
    axes[k] =
      core.uvw_axes(opts.site.latitude, opts.site.longitude, time, direction.ra, direction.dec)
  end
  return core.reshape(core.from_table(axes, "float64", opts.device), { -1, 3, 3 })
end

--- [time, baseline, 3]
---@param opts table
---@param times rille.Array
---@param baselines rille.Array
---@return rille.Array
local function tracks(opts, times, baselines)
  if not opts.centre then return core.broadcast(baselines, { #times, #baselines, 3 }) end
  local axes = core.reshape(axes_towards(opts, times, opts.centre), { -1, 1, 3, 3 })
  return (axes * core.reshape(baselines, { -1, 1, 3 })):sum { axis = 4 }
end

--- A source's flux and its l, m and n. Those of a fixed star change as it drifts through the
--- zenith.
---@param opts table
---@param times rille.Array
---@param given any
---@return any, any, any, any
local function locate(opts, times, given)
  if type(given) == "table" and given[1] then
    check.fail "a source has names, as in {flux = 1, l = 0.1, m = 0}"
  end
  local angle = "number|string"
  local source = options.read(
    given,
    { flux = "number", l = angle, m = angle, ra = angle, dec = angle, name = "string" }
  )
  local flux = check.finite(source.flux or 1, "flux")
  if not (source.ra or source.dec) then
    local l, m = units.angle(source.l or 0, "l"), units.angle(source.m or 0, "m")
    if l * l + m * m >= 1 then
      check.fail("a source at l = %g, m = %g is beyond the horizon", l, m)
    end
    return flux, l, m, math.sqrt(1 - l * l - m * m)
  end
  if source.l or source.m then check.fail "a source has l and m, or ra and dec, but not both" end
  local direction = places.centre { ra = source.ra, dec = source.dec }
  if opts.centre then return flux, places.cosines(opts.centre, direction.ra, direction.dec) end
  local towards = core.reshape(axes_towards(opts, times, direction)[{ {}, 3 }], { -1, 3, 1, 1 })
  local n = towards[{ {}, 3 }]
  return op.where(op.gt(n, 0), flux, 0), towards[{ {}, 1 }], towards[{ {}, 2 }], n
end

local add_source = fuse.fuse(function(total, u, v, w, frequency, flux, l, m, n)
  local path = u * l + v * m - w * (l * l + m * m) / (1 + n)
  local phase = path * frequency * (2 * math.pi / core.light_speed)
  return total + op.complex(flux * op.cos(phase), flux * op.sin(phase))
end)

--- [row, channel, product]
---@param opts table
---@param times rille.Array
---@param uvw rille.Array
---@param frequency rille.Array
---@return rille.Array
local function observe(opts, times, uvw, frequency)
  local sky = core.full({ #times, uvw.shape[2], #frequency }, opts.dtype, opts.device, 0)
  local u, v, w = uvw[{ {}, {}, { 1, 1 } }], uvw[{ {}, {}, { 2, 2 } }], uvw[{ {}, {}, { 3, 3 } }]
  if next(opts.sources) and not opts.sources[1] then
    check.fail "sources is a list of sources, as in {{flux = 1}}"
  end
  for _, source in ipairs(opts.sources) do
    add_source:into(sky, sky, u, v, w, frequency, locate(opts, times, source))
  end
  local response = {}
  for k, name in ipairs(opts.products) do
    response[k] = visibilities.sees_intensity[tostring(name):upper()] or 0
  end
  local data = core.reshape(sky, { -1, #frequency, 1 })
    * core.from_table(response, "float32", opts.device)
  if opts.noise == 0 then return data end
  local noise =
    random.normal(data.shape, { seed = opts.seed, dtype = opts.dtype, device = opts.device })
  return data + check.finite(opts.noise, "noise") * noise
end

--- Simulated visibilities. With noise, each weight is the inverse of its variance.
---@param given? rille.RadioSimulateOptions
---@return rille.Visibilities
return function(given)
  local opts = options.merge(defaults, options.read(given, described.RadioSimulateOptions))
  opts.device = opts.device or core.use()
  opts.site, opts.centre = places.site(opts.site), opts.centre and places.centre(opts.centre)
  if opts.centre and opts.centre.frame ~= "ICRS" and opts.centre.equinox ~= 2000 then
    check.fail "the simulator takes a centre in the ICRS, or of equinox 2000"
  end
  local layout = type(opts.antennas) == "number" and spiral(opts.antennas, opts.radius)
  local antennas = places.antennas(layout or opts.antennas)
  local p, q = places.pairs(#antennas, opts.device)
  local positions = places.positions(antennas, opts.device)
  local times = rows.times(opts.time, opts.steps, opts.interval, opts.device)
  local fields = rows.labels(times, p, q)
  local uvw = tracks(opts, times, positions[p] - positions[q])
  fields.frequency = core.from_table(rows.frequencies(opts.frequency), "float64", opts.device)
  fields.data = observe(opts, times, uvw, fields.frequency)
  fields.uvw, fields.weight =
    core.reshape(core.copy(uvw), { -1, 3 }), opts.noise > 0 and opts.noise ^ -2
  fields.products, fields.antennas, fields.site, fields.centre =
    opts.products, antennas, opts.site, opts.centre
  fields.telescope = "simulation"
  return visibilities.new(fields)
end
