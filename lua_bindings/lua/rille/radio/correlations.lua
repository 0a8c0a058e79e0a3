-- Visibilities from correlation matrices, as aperture arrays such as EDA2 record them.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local files = require "rille.files"
local options = require "rille.options"
local places = require "rille.radio.places"
local rows = require "rille.radio.rows"
local visibilities = require "rille.radio.visibilities"

local op = core.operations

--- An option that is a file or an array, as a real array [time, channel, antenna, antenna].
---@param opts table
---@param name string
---@return rille.Array
local function read_matrices(opts, name)
  local given = opts[name] or check.fail("option '%s' is required", name)
  local a = type(given) == "string" and files.load(given, { device = opts.device })
    or check.array(given, name, opts.device)
  if not check.is_array(a) then check.fail("%s holds a table, not a matrix", given) end
  local shape = a.shape
  if #shape < 2 or #shape > 4 or shape[#shape] ~= shape[#shape - 1] or a.dtype:find "complex" then
    check.fail(
      "%s is %s %s, but must be real square matrices",
      name,
      table.concat(shape, "x"),
      a.dtype
    )
  end
  local count = places.check_count(shape[#shape])
  return core.reshape(
    core.to(a, opts.device),
    { #shape > 2 and shape[1] or 1, #shape > 3 and shape[2] or 1, count, count }
  )
end

--- One value for each antenna.
---@param given any
---@param name string
---@param count integer
---@param device rille.Device
---@return rille.Array
local function per_antenna(given, name, count, device)
  local a = core.to(check.array(given, name, device), device)
  if a.ndim ~= 1 or #a ~= count then
    check.fail(
      "%s has %s values, but the matrices have %d antennas",
      name,
      table.concat(a.shape, "x"),
      count
    )
  end
  return a
end

--- [baseline, 3], from the matrices u, v and w, or else from the antennas' positions.
---@param opts table
---@param antennas rille.Antenna[]
---@param p rille.Array
---@param q rille.Array
---@return rille.Array
local function read_uvw(opts, antennas, p, q)
  if not (opts.u or opts.v or opts.w) then
    if not opts.antennas then check.fail "give antennas, or the matrices u, v and w" end
    local positions = places.positions(antennas, opts.device)
    return positions[p] - positions[q]
  end
  local uvw = core.full({ #p, 3 }, "float64", opts.device, 0)
  for axis, name in ipairs { "u", "v", "w" } do
    local metres = read_matrices(opts, name)
    if metres.size ~= #antennas * #antennas or metres.shape[4] ~= #antennas then
      check.fail("%s must be one matrix of %d antennas", name, #antennas)
    end
    uvw[{ {}, axis }] = metres[{ 1, 1, p, q }]
  end
  return uvw
end

--- What multiplies each visibility, [baseline, 1], and which baselines have a dead antenna.
---@param opts table
---@param count integer
---@param p rille.Array
---@param q rille.Array
---@return rille.Array, rille.Array
local function read_gains(opts, count, p, q)
  local gains = opts.gains
  if type(gains) == "string" then
    local column = ({ XX = 1, YY = 2 })[opts.product]
      or check.fail("a gain file serves XX and YY, not %s", opts.product)
    gains = core.read_gains(gains)[{ {}, column }]
  end
  gains = per_antenna(gains, "gains", count, opts.device)
  local factor = core.reshape(op.conj(gains[p]) * gains[q], { -1, 1 })
  return factor, op.eq(factor, 0) | ~op.isfinite(factor)
end

--- Takes out the paths that the options name, as phases [baseline, channel].
---@param opts table
---@param fields table
---@param p rille.Array
---@param q rille.Array
---@return rille.Array
local function delay_correction(opts, fields, p, q)
  local ahead = fields.uvw[{ {}, 3 }] * (opts.fringe_stop and 1 or 0)
  if opts.cables then
    local cables = per_antenna(opts.cables, "cables", #fields.antennas, opts.device)
    ahead = ahead - (cables[p] - cables[q])
  end
  return op.exp(
    core.reshape(ahead, { -1, 1 }) * fields.frequency * (-2 * math.pi / core.light_speed * core.i)
  )
end

--- The upper triangles as [time, baseline, channel]. A visibility is the conjugate of its entry.
---@param opts table
---@return rille.Array, integer, rille.Array, rille.Array
local function read_triangles(opts)
  local real, imag = read_matrices(opts, "real"), read_matrices(opts, "imag")
  local shapes = { table.concat(real.shape, "x"), table.concat(imag.shape, "x") }
  if shapes[1] ~= shapes[2] then check.fail("real is %s, but imag is %s", shapes[1], shapes[2]) end
  local p, q = places.pairs(real.shape[4], opts.device)
  local data = op.conj(op.complex(real[{ {}, {}, p, q }], imag[{ {}, {}, p, q }]))
  return core.transpose(data, { 1, 3, 2 }), real.shape[4], p, q
end

--- Visibilities from the upper triangle of each matrix. NaN and dead antennas are flagged.
---@param given rille.RadioReadCorrelationsOptions
---@return rille.Visibilities
return function(given)
  local opts = options.read(given, described.RadioReadCorrelationsOptions)
  options.require(opts, "real", "imag", "frequency")
  if opts.site and not opts.time then check.fail "a site needs a time, to find its zenith" end
  opts.device = opts.device or check.is_array(opts.real) and opts.real.context or core.use()
  opts.product = (opts.product or "XX"):upper()
  local data, count, p, q = read_triangles(opts)
  local dtype, shape = data.dtype, { #data * #p, data.shape[3], 1 }
  local fields = rows.labels(rows.times(opts.time or 0, #data, opts.interval, opts.device), p, q)
  fields.frequency = core.from_table(rows.frequencies(opts.frequency), "float64", opts.device)
  if #fields.frequency ~= shape[2] then
    check.fail(
      "frequency has %d values for %d channels; matrices are [time, channel, antenna, antenna]",
      #fields.frequency,
      shape[2]
    )
  end
  fields.antennas = places.antennas(opts.antennas or count)
  if #fields.antennas ~= count then
    check.fail("there are %d antennas, but the matrices have %d", #fields.antennas, count)
  end
  fields.uvw = read_uvw(opts, fields.antennas, p, q)
  local flag = op.logical_not(op.isfinite(data))
  if opts.gains then
    local factor, dead = read_gains(opts, count, p, q)
    data, flag = data * factor, flag | dead
  end
  if opts.fringe_stop or opts.cables then data = data * delay_correction(opts, fields, p, q) end
  fields.uvw = rows.each_time(fields.uvw, #data)
  fields.data, fields.flag = core.reshape(core.copy(data, dtype), shape), core.reshape(flag, shape)
  fields.products, fields.site, fields.centre, fields.telescope =
    opts.product, opts.site, opts.centre, opts.telescope
  return visibilities.new(fields)
end
