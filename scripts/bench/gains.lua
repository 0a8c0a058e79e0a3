-- Gain calibration: exactly 50 plain iterations through rille.gains.solve, planning included.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

local duration = require("rille.units").duration_text

local shapes = {
  lofar = { antennas = 62, directions = 20, blocks = 24, nchan = 4, steps = 32 },
  mwa = { antennas = 128, directions = 1, blocks = 384, nchan = 2, steps = 14 },
}

--- A complex number with parts in [-1, 1), from splitmix64 of a position, as in the baseline.
---@param stream integer
---@param position any
---@return any
local function uniform(stream, position)
  local function shifted(z, bits) return z >> bits & (1 << 64 - bits) - 1 end
  local z = (position * 4 + stream + 1) * 0x9E3779B97F4A7C15
  z = (z ~ shifted(z, 30)) * 0xBF58476D1CE4E5B9
  z = (z ~ shifted(z, 27)) * 0x94D049BB133111EB
  z = z ~ shifted(z, 31)
  local function part(bits) return bits:astype "float32" / 2 ^ 23 - 1 end
  return rille.complex(part(shifted(z, 40)), part(z & 0xFFFFFF))
end

local draw = rille.fuse(
  function(stream, scale, direction, row, channel, hand)
    return scale * uniform(stream[1], direction + row + channel + hand)
  end
)

local add = rille.fuse(function(a, b) return a + b end)

---@param count integer
---@param shape integer[]
---@return rille.Array
local function from_zero(count, shape)
  return rille.arange(0, count - 1, { dtype = "int64" }):reshape(shape)
end

--- The rows, with noise for data; the true solution; and unless there is a sky, the model.
---@param shape table
---@param has_sky? boolean
---@return rille.Visibilities, rille.GainSolution, rille.Array?
local function observe(shape, has_sky)
  local channels, directions = shape.blocks * shape.nchan, shape.directions
  local vis = rille.radio.simulate {
    antennas = shape.antennas,
    radius = 30e3,
    steps = shape.steps,
    frequency = 120e6 + 195312.5 * rille.arange(channels),
    products = { "XX", "XY", "YX", "YY" },
    centre = { ra = 2, dec = -0.5 },
    sources = {},
  }
  local each = #vis.data * shape.nchan * 4
  local channel = from_zero(channels, { -1, 1 })
  local place = {
    from_zero(#vis.data, { -1, 1, 1 }) * shape.nchan * 4,
    channel // shape.nchan * (directions + 1) * each + channel % shape.nchan * 4,
    from_zero(4, { 4 }),
  }
  local direction = from_zero(directions, { -1, 1, 1, 1 })
  local flux = rille.divide({ 1, 0.1, 0.1, 1 }, 1 + 0.25 * direction):astype "float32"
  local layout = { shape.blocks, shape.antennas, directions, 2 }
  local drawn = uniform(0, from_zero(2 * shape.blocks * shape.antennas * directions, layout))
  local gains = (1 + 0.3 * drawn:real()) * rille.exp(rille.i * drawn:imag())
  vis = vis:with { data = draw({ 1 }, 0.05, 0, table.unpack(place)) }
  collectgarbage()
  return vis,
    rille.gains.solution(vis, gains, { nchan = shape.nchan }),
    not has_sky and draw({ 2 }, flux, direction * each, table.unpack(place)) or nil
end

--- 2000 points in 20 patches, over five degrees.
---@return rille.Sky
local function many_points()
  local sources = {}
  math.randomseed(1)
  for patch = 1, 20 do
    local ra, dec = 1.95 + 0.1 * math.random(), -0.545 + 0.09 * math.random()
    for _ = 1, 100 do
      sources[#sources + 1] = {
        patch = tostring(patch),
        ra = ra + 0.01 * math.random(),
        dec = dec + 0.01 * math.random(),
        flux = 0.2 * math.random(),
        frequency = 150e6,
        spectrum = { -0.7 },
      }
    end
  end
  return rille.radio.sky(sources)
end

--- The error is the residual's rms over the data's; noise alone leaves 0.07 at most. The
--- gains must also lie within `variant.distance` of the true ones, in rms.
---@param array string
---@param variant {weighted?: boolean, short?: boolean, sky?: boolean, distance?: number}
---@return fun(): number, number, string
local function measure(array, variant)
  return function()
    local vis, truth, model = observe(shapes[array], variant.sky)
    local sky = model or many_points()
    add:into(vis.data, vis.data, truth:predict(vis, sky).data)
    collectgarbage()
    if variant.weighted then
      local chance = rille.random.uniform(vis.data.shape, { seed = 1, dtype = "float32" })
      vis = vis:with { weight = 0.5 + chance, flag = rille.lt(chance, 0.01) }
    end
    local opts = { method = "plain", min_iterations = 50, max_iterations = 50, quiet = true }
    opts.nchan, opts.solint = variant.short and 1 or shapes[array].nchan, variant.short and 1 or 0
    collectgarbage()
    local before = rille.use():memory { reset_peak = true }
    local solution, info = rille.gains.solve(vis, sky, opts)
    local extra = rille.use():memory().peak - before.live
    local function solve() rille.gains.solve(vis, sky, opts).gains:free() end
    local is_slow = info.seconds > 2 and vis.data.device == "cpu" -- and so steady
    local seconds = is_slow and info.seconds or harness.time(1, solve)
    assert(info.measures:isfinite():sum() == 50 * #info.intervals, "an interval ended early")
    local distance = answers.gains_distance(solution.gains, truth.gains)
    answers.within("the solution, against the true gains,", distance, variant.distance or 0.01)
    local whole = rille.linalg.norm(vis.data)
    local left = rille.linalg.norm(solution:subtract(vis, sky).data) / whole
    collectgarbage()
    local note = ("%.1e from the true gains; on the %s; %.0f MiB beyond inputs of %.0f MiB"):format(
      distance,
      info.strategy,
      extra / 2 ^ 20,
      before.live / 2 ^ 20
    )
    if not is_slow then
      opts.method, opts.min_iterations, opts.max_iterations = nil, nil, nil
      local _, quick = rille.gains.solve(vis, sky, opts)
      note = ("%s; accelerated: %s in %d, %s"):format(
        note,
        quick.reason,
        quick.iterations,
        duration(harness.time(1, solve))
      )
    end
    return seconds, left, note
  end
end

--- The inputs are read once, at 32 bytes a sample of each direction and of the data. Each iteration
--- then reads the sums, or for `short` the samples again. A GPU can keep the sums of one direction
--- on its chip. A sky's point costs 8 operations in float64 for each sample.
---@param array string
---@param variant table
---@param device string
---@return rille.Work
local function work(array, variant, device)
  local shape = shapes[array]
  local directions, iterations = shape.directions, 50
  local units = shape.antennas * (shape.antennas - 1) / 2 * shape.blocks
  local samples = units * shape.nchan * shape.steps
  if variant.short then return { bytes = iterations * 32 * samples * (directions + 1) } end
  local vectors = variant.sky and 1 or directions + 1
  local inputs = samples * (32 * vectors + (variant.weighted and 20 or 0))
  local sums = units * (16 * directions * (directions - 1) + 48 * directions)
  local stays = device == "cuda" and directions == 1
  return {
    bytes = inputs + (stays and 0 or iterations * sums),
    flops = variant.sky and 8 * 2000 * samples or nil,
    dtype = "float64",
  }
end

local benchmarks = {}
for _, case in ipairs {
  { "lofar", "lofar", {}, has_baseline = true },
  { "mwa", "mwa", {}, has_baseline = true },
  -- Each of these gains rests on few samples. They come within 0.19, and gains of 1 within 0.8.
  { "short", "lofar", { short = true, distance = 0.25 }, has_baseline = true },
  { "from_sky", "lofar", { sky = true } },
  { "weighted.lofar", "lofar", { weighted = true } },
  { "weighted.mwa", "mwa", { weighted = true } },
} do
  for _, device in ipairs { "cuda", "cpu" } do
    benchmarks[#benchmarks + 1] = {
      name = (device == "cpu" and "gains_cpu." or "gains.") .. case[1],
      device = device,
      measure = measure(case[2], case[3]),
      tolerance = 0.1,
      work = work(case[2], case[3], device),
      baseline = device == "cuda" and case.has_baseline and rivals.built "gains" or nil,
    }
  end
end
return benchmarks
