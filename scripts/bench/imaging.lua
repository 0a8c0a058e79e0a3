-- Snapshot imaging, on the workloads of tests/baselines/imaging.cu. Times are for one image.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

local channels = 8

--- Lua's logical shift; on arrays, >> keeps the sign.
local function shift_down(z, bits) return (z >> bits) & (-1 >> bits) end

--- The baseline's sample of a given number, by splitmix64.
local sample = rille.fuse(function(index)
  local z = (index + 1) * 0x9E3779B97F4A7C15
  z = (z ~ shift_down(z, 30)) * 0xBF58476D1CE4E5B9
  z = (z ~ shift_down(z, 27)) * 0x94D049BB133111EB
  z = z ~ shift_down(z, 31)
  local value =
    rille.complex(shift_down(z, 40) / 2 ^ 23 - 1, (z >> 16 & 0xFFFFFF) / 2 ^ 23 - 1)
  return rille.where(rille.eq(z & 1023, 0), rille.nan, value):astype "complex64"
end)

---@param load table
---@param images integer
---@return rille.Visibilities
local function observe(load, images)
  local positions, times = {}, images // channels
  for k = 1, load.antennas do
    local q, angle = (k - 0.5) / load.antennas, 2.399963229728653 * (k - 1)
    local radius = load.core * math.sqrt(q) + load.arm * q ^ 3
    positions[k] = { radius * math.cos(angle), radius * math.sin(angle), 0 }
  end
  local frequency = load.frequency + load.channel_step * rille.arange(0, channels - 1)
  local vis = rille.radio.simulate {
    antennas = positions,
    steps = times,
    frequency = frequency,
    sources = {},
  }
  local index =
    rille.arange(0, vis.data.size - 1, { dtype = "int64" }):reshape { times, channels, -1 }
  return vis:with {
    data = sample(index:transpose { 1, 3, 2 }):reshape(vis.data.shape),
    uvw = vis.uvw:astype "float32",
  }
end

--- The relative L2 error of one image of the cube over 200 pixels, against the sum in float64.
---@param load table
---@param vis rille.Visibilities
---@param cube rille.Image
---@param time integer
---@param channel integer
---@return number
local function image_error(load, vis, cube, time, channel)
  local count = #vis.data // #cube.time
  local rows = { (time - 1) * count + 1, time * count }
  local cells = rille.round(vis.uvw[{ rows }] * (vis.frequency[channel] / 299792458 / load.cell))
  local y, x = table.unpack(
    rille.floor(load.size * rille.random.uniform({ 2, 200 }, { seed = time })):totable()
  )
  local function offsets(pixels) return rille.array(pixels):reshape { -1, 1 } - load.size // 2 end
  local turns = (cells[{ {}, 1 }] * offsets(x) - cells[{ {}, 2 }] * offsets(y)) / load.size
  local terms = vis.data[{ rows, channel, 1 }] * rille.exp(2 * math.pi * rille.i * turns)
  local exact = terms:real():mean { axis = 2, skip_nan = true }
  local found = cube.data[{ time, channel, rille.array(y) + 1, rille.array(x) + 1 }]
  return answers.relative(found, exact)
end

--- For one image: its samples are read and its pixels written, and a real FFT of n points takes
--- 2.5 n log2 n operations.
---@param load table
---@return table
local function work(load)
  local samples, pixels = load.antennas * (load.antennas - 1) // 2, load.size ^ 2
  return {
    bytes = 8 * samples + 4 * pixels,
    flops = 2 * samples + 2.5 * pixels * math.log(pixels, 2),
    dtype = "float32",
  }
end

---@param name string
---@param device "cpu"|"cuda"
---@param load table
---@param images integer
---@return rille.Benchmark
local function benchmark(name, device, load, images)
  local function measure()
    local vis = observe(load, images)
    local imager <close> = rille.imaging.snapshot_imager(
      vis,
      { size = load.size, cell = load.cell, per = { "time", "channel" } }
    )
    local cube = imager:image(vis)
    local deviation = image_error(load, vis, cube, 1, 1)
      + image_error(load, vis, cube, imager.times // 2, 4)
      + image_error(load, vis, cube, imager.times, channels)
    answers.finite(cube.data)
    cube.data:free()
    collectgarbage()
    rille.use():memory { reset_peak = true }
    return harness.time(1, function() imager:image(vis).data:free() end) / images,
      deviation / 3
  end
  return {
    name = name,
    device = device,
    measure = measure,
    tolerance = 3e-6,
    baseline = device == "cuda" and rivals.built "imaging" or nil,
    work = work(load),
  }
end

local eda2 = {
  antennas = 256,
  size = 180,
  cell = 0.4127,
  frequency = 159.375e6,
  channel_step = 0.03e6,
  core = 17.5,
  arm = 0,
}
local mwa = {
  antennas = 128,
  size = 1024,
  cell = 3.2,
  frequency = 150e6,
  channel_step = 0.16e6,
  core = 50,
  arm = 1500,
}

return {
  benchmark("snapshot.eda2", "cuda", eda2, 4096),
  benchmark("snapshot.mwa", "cuda", mwa, 512),
  benchmark("snapshot_cpu.eda2", "cpu", eda2, 1024),
  benchmark("snapshot_cpu.mwa", "cpu", mwa, 96),
}
