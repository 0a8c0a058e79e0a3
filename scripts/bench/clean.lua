-- CLEAN from a file to its images: 40 sources and noise, seen by 64 antennas at 30 times and 8
-- channels, on 1024^2 pixels with Briggs weights, down to 20 mJy.
local harness = require "harness"

local opts = { size = 1024, pixel = "1arcmin", robust = 0, threshold = 0.02 }

--- Writes the observation, and gives the path and the sources' total flux.
---@return string, number
local function observe()
  local path, sources, total = os.tmpname(), {}, 0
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
  return path, total
end

---@return number, number, string
local function measure()
  local path, total = observe()
  local result
  local seconds = rille.time(function()
    result = rille.imaging.clean(rille.radio.read(path), opts)
    result:save(path)
  end, { runs = 1, warm_up = rille.use().name ~= "cpu" })
  harness.run(("rm %s*"):format(harness.quote(path)))
  return seconds, math.abs(result.model.data:sum() / total - 1), (tostring(result):gsub("\n ", ";"))
end

--- WSClean reads the same data as a Measurement Set. It refuses OpenBLAS's OpenMP build.
---@param name string
---@return string
local function wsclean(name)
  local path = harness.quote((observe()))
  local command = "LD_LIBRARY_PATH=$(echo /usr/lib/*/openblas-pthread) "
    .. "OPENBLAS_NUM_THREADS=1 wsclean -quiet -name %s -size 1024 1024 -scale 1amin "
    .. "-weight briggs 0 "
    .. "-weighting-rank-filter 0 -use-wgridder -wgridder-accuracy 1e-5 -niter 1000000 -mgain 0.8 "
    .. "-threshold 0.02 -no-update-model-required %s.ms"
  harness.run(("%s/make_set %s %s.ms 2>&1"):format(harness.programs, path, path))
  local ran, seconds = pcall(
    rille.time,
    function() harness.run(command:format(path, path)) end,
    { runs = 1, warm_up = false }
  )
  harness.run(("rm -r %s*"):format(path))
  return ran and ("%s wsclean %g\n"):format(name, seconds) or ""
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
