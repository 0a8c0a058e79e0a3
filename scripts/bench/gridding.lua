-- Wide-field imaging, on the workload "wide": 128 antennas, 30 times and 32 channels, on 2048^2
-- pixels. Each time is of one call, with its plan.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

local opts = { size = 2048, pixel = 2.2e-4, epsilon = 1e-5 }

---@return rille.Visibilities
local function observe()
  local positions = {}
  for k = 1, 128 do
    local q, angle = (k - 0.5) / 128, 2.399963229728653 * (k - 1)
    local radius = 50 * math.sqrt(q) + 1500 * q ^ 3
    positions[k] = { radius * math.cos(angle), radius * math.sin(angle), 0 }
  end
  local frequency = 140e6 + 0.96e6 * rille.arange(0, 31)
  local vis =
    rille.radio.simulate { antennas = positions, steps = 30, frequency = frequency, sources = {} }
  local east, north = vis.uvw[{ {}, 1 }]:reshape { 30, -1 }, vis.uvw[{ {}, 2 }]:reshape { 30, -1 }
  local hour, latitude, dec =
    0.2 + 5.8e-4 * rille.arange(0, 29):reshape { 30, 1 }, math.rad(-26.7), math.rad(-10)
  local x, z = -math.sin(latitude) * north, math.cos(latitude) * north
  local e = hour:cos() * x - hour:sin() * east
  local uvw = {
    hour:sin() * x + hour:cos() * east,
    math.cos(dec) * z - math.sin(dec) * e,
    math.cos(dec) * e + math.sin(dec) * z,
  }
  return vis:with {
    data = rille
      .complex(
        rille.random.normal(vis.data.shape, { seed = 1 }),
        rille.random.normal(vis.data.shape, { seed = 2 })
      )
      :astype "complex64",
    uvw = rille.stack(uvw, { axis = 3 }):reshape { -1, 3 },
  }
end

---@param work function
---@return number
local function time(work)
  collectgarbage()
  rille.use():memory { reset_peak = true }
  return harness.time(1, work)
end

--- Checked on 64 pixels that reach the edges, against the exact sum.
---@return number, number, string
local function grid()
  local vis, region = observe(), { { 1, -1, 292 }, { 1, -1, 292 } }
  local exact = rille.imaging.dirty(
    vis,
    { size = opts.size, pixel = opts.pixel, method = "direct", region = region }
  )
  local image = rille.imaging.dirty(vis, opts).data
  local deviation = answers.relative(image[region], exact.data)
  answers.finite(image)
  image:free()
  local note = tostring(rille.imaging.imager(vis, opts))
  return time(function() rille.imaging.dirty(vis, opts) end), deviation, note
end

--- Checked against the formula, for sources in the middle, in between and in a corner.
---@return number, number
local function degrid()
  local vis, model = observe(), rille.zeros({ opts.size, opts.size }, { dtype = "float32" })
  local exact = 0 ---@type any
  for _, place in ipairs { { 1025, 1025 }, { 300, 1500 }, { 1, 1 } } do
    local l, m = (1025 - place[2]) * opts.pixel, (place[1] - 1025) * opts.pixel
    local metres =
      rille.linalg.matmul(vis.uvw, rille.array { l, m, math.sqrt(1 - l * l - m * m) - 1 })
    model[place] = 1
    exact = exact
      + rille.exp(2 * math.pi / 299792458 * rille.i * metres:reshape { -1, 1 } * vis.frequency)
  end
  local function predict()
    return rille.imaging.predict(model, vis, { pixel = opts.pixel, epsilon = opts.epsilon })
  end
  local deviation = answers.relative(predict().data[{ {}, {}, 1 }], exact)
  exact:free()
  return time(predict), deviation
end

---@param name string
---@return string
local function ducc(name)
  if not rivals.has_python_module "ducc0" then return "" end
  local vis, threads = observe():to "cpu", rille.devices()[1].model:match "(%d+) thread"
  return harness.in_folder(function(folder)
    local path = folder .. "/wide.npz"
    rille.save(path, { uvw = vis.uvw, frequency = vis.frequency, data = vis.data })
    local command = "python3 %s/tests/baselines/gridding.py %s %s %s"
    return harness.run(command:format(harness.root, harness.quote(path), threads, name))
  end)
end

return {
  { name = "imaging.grid", device = "cuda", measure = grid, tolerance = opts.epsilon },
  { name = "imaging.degrid", device = "cuda", measure = degrid, tolerance = opts.epsilon },
  {
    name = "imaging.grid_cpu",
    device = "cpu",
    measure = grid,
    tolerance = opts.epsilon,
    baseline = ducc,
  },
  {
    name = "imaging.degrid_cpu",
    device = "cpu",
    measure = degrid,
    tolerance = opts.epsilon,
    baseline = ducc,
  },
}
