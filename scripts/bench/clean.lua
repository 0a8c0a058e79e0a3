-- CLEAN from a file to its images: 40 sources and noise, seen by 64 antennas at 30 times and 8
-- channels, on 1024^2 pixels with Briggs weights, down to 20 mJy.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

local opts = { size = 1024, pixel = "1arcmin", robust = 0, threshold = 0.02 }

--- Writes the observation, and gives the sources' total flux.
---@param path string
---@return number
local function observe(path)
  local sources, total = {}, 0
  for k, draw in rille.random.uniform({ 40, 2 }, { seed = 1 }):rows() do
    sources[k], total =
      { flux = 10 / k, l = 0.26 * (draw[1] - 0.5), m = 0.26 * (draw[2] - 0.5) }, total + 10 / k
  end
  local setting = {
    antennas = 64,
    radius = 700,
    steps = 30,
    interval = 240,
    sources = sources,
    noise = 1,
    seed = 1,
  }
  setting.centre, setting.products = { ra = "90deg", dec = "-35deg" }, { "XX", "YY" }
  setting.frequency = 140e6 + 4e6 * rille.arange(0, 7)
  rille.radio.simulate(setting):save(path)
  return total
end

---@return number, number, string
local function measure()
  local path = os.tmpname()
  local total = observe(path)
  local is_cpu = rille.use().name == "cpu"
  local result
  local seconds = rille.time(function()
    result = rille.imaging.clean(rille.radio.read(path), opts)
    result:save(path)
  end, { runs = is_cpu and 1 or 9, warm_up = not is_cpu })
  harness.run(("rm %s*"):format(harness.quote(path)))
  answers.finite(result.restored.data)
  return seconds, math.abs(result.model.data:sum() / total - 1), (tostring(result):gsub("\n ", ";"))
end

--- WSClean reads the same data as a Measurement Set. It refuses OpenBLAS's OpenMP build.
---@param name string
---@return string
local function wsclean(name)
  local make_set = harness.programs .. "/make_set"
  if not (rivals.has_program "wsclean" and rivals.has_program(make_set)) then return "" end
  local command = "LD_LIBRARY_PATH=$(echo /usr/lib/*/openblas-pthread) "
    .. "OPENBLAS_NUM_THREADS=1 wsclean -quiet -name %s -size 1024 1024 -scale 1amin "
    .. "-weight briggs 0 "
    .. "-weighting-rank-filter 0 -use-wgridder -wgridder-accuracy 1e-5 -niter 1000000 -mgain 0.8 "
    .. "-threshold 0.02 -no-update-model-required %s.ms"
  return harness.in_folder(function(folder)
    observe(folder .. "/sky")
    local path = harness.quote(folder .. "/sky")
    harness.run(("%s %s %s.ms 2>&1"):format(make_set, path, path))
    local function clean() harness.run(command:format(path, path)) end
    local seconds = rille.time(clean, { runs = 1, warm_up = false })
    answers.finite(rille.load(folder .. "/sky-image.fits", { device = "cpu" }))
    return ("%s wsclean %g\n"):format(name, seconds)
  end)
end

return {
  { name = "imaging.clean", device = "cuda", measure = measure, tolerance = 0.03 },
  {
    name = "imaging.clean_cpu",
    device = "cpu",
    measure = measure,
    tolerance = 0.03,
    baseline = wsclean,
  },
}
