-- The time to a user's answer: each script of jobs/ from the start of its process, with no compiled
-- kernel in any cache, to its saved result. The inputs are made beforehand.
local answers = require "answers"
local harness = require "harness"

local duration = require("rille.units").duration_text

local centre = { ra = "60deg", dec = "-30deg" }
local random_factor = 3.067 -- Taylor's, of random FCC grains in tension

--- Each writes a job's inputs, and gives a function for the error of its saved result.
---@type table<string, fun(folder: string): fun(): number>
local prepare = {}

function prepare.snapshot(folder)
  local vis = rille.radio.simulate {
    antennas = 128,
    radius = 700,
    steps = 16,
    frequency = 150e6 + 0.16e6 * rille.arange(0, 7),
    products = { "XX", "YY" },
    centre = centre,
    sources = { { flux = 5, l = 0, m = math.rad(20 / 60) } },
  }
  vis:save(folder .. "/observation.uvfits")
  return function()
    local cube = rille.load(folder .. "/cube.fits"):reshape { 16, 1024, 1024 }
    answers.finite(cube)
    return rille.abs(cube[{ {}, 513 + 20, 513 }] / 5 - 1):max()
  end
end

--- Five patches of 20 points.
---@param path string
local function write_sky(path)
  local file <close> = assert(io.open(path, "w"))
  file:write "format = Name, Type, Patch, Ra, Dec, I\n"
  for patch = 0, 4 do
    file:write((", , p%d, 60deg, -30deg\n"):format(patch))
  end
  for k = 0, 99 do
    local patch, turn = k % 5, 2 * math.pi * (k % 5) / 5
    local ra = 60 + 2 * math.cos(turn) + 0.1 * math.sin(k * k)
    local dec = -30 + 2 * math.sin(turn) + 0.1 * math.cos(k * k)
    file:write(("s%d, POINT, p%d, %.6fdeg, %.6fdeg, %g\n"):format(k, patch, ra, dec, 1 - k / 200))
  end
end

function prepare.calibration(folder)
  write_sky(folder .. "/field.skymodel")
  local vis = rille.radio.simulate {
    antennas = 62,
    radius = 3e3,
    steps = 32,
    interval = 60,
    frequency = 120e6 + 195312.5 * rille.arange(16),
    products = { "XX", "XY", "YX", "YY" },
    centre = centre,
  }
  local gains = rille.exp(rille.i * rille.random.uniform({ 4, 62, 5, 2 }, { seed = 1 }))
  local truth = rille.gains.solution(vis, gains, { nchan = 4 })
  local sky = rille.radio.read_sky(folder .. "/field.skymodel")
  truth:predict(vis, sky):save(folder .. "/observation.uvfits")
  return function()
    return answers.gains_distance(rille.gains.read(folder .. "/gains.h5").gains, truth.gains)
  end
end

function prepare.phase_diagram(folder)
  return function()
    local sigma = rille.load(folder .. "/condensate.npy")
    answers.finite(sigma)
    return math.abs(sigma[{ 1, 1 }] - 0.093378)
  end
end

function prepare.polycrystal(folder)
  rille.crystal.random_texture(100000, { even = true }):save(folder .. "/start.tex")
  return function()
    answers.finite(rille.crystal.read_texture(folder .. "/end.tex").quaternions)
    return math.abs(rille.load(folder .. "/factors.npy")[1] / random_factor - 1)
  end
end

function prepare.database(folder)
  return function()
    local run = rille.crystal.taylor(rille.crystal.random_texture(4096, { even = true }), {
      L = { { 1e-3, 0, 0 }, { 0, -5e-4, 0 }, { 0, 0, -5e-4 } },
      dt = 0,
      steps = 1,
      database = rille.spectral.read(folder .. "/copper.h5"),
    })
    return math.abs(run.taylor_factor[1] / random_factor - 1)
  end
end

--- NVRTC has a cache too, which is the driver's.
---@param job string
---@param device string
---@param folder string where the job runs
---@param cache string a name for its caches there
---@return number
local function time_job(job, device, folder, cache)
  local paths = ('root=$(realpath %s) program=$(realpath "$(command -v %s)")'):format(
    harness.root,
    harness.program
  )
  local caches = ('RILLE_CACHE=%s CUDA_CACHE_PATH="$PWD/%s"'):format(cache, cache)
  local run = ('"$program" --device %s "$root/scripts/bench/jobs/%s.lua"'):format(device, job)
  local command = ("%s && cd %s && %s %s"):format(paths, harness.quote(folder), caches, run)
  return (rille.time(function() harness.run(command) end, { runs = 1, warm_up = false }))
end

--- The median of three runs, each with empty caches.
---@param job string
---@param device string
---@return fun(): number, number, string
local function measure(job, device)
  ---@param folder string
  ---@return {seconds: number, deviation: number, cached: number}
  local function run_in(folder)
    local error_of = prepare[job](folder)
    local function run(cache) return time_job(job, device, folder, cache) end
    local passes = { run "first", run "second", run "third" }
    table.sort(passes)
    return { seconds = passes[2], deviation = error_of(), cached = run "third" }
  end
  return function()
    rille.use "cpu"
    local found = harness.in_folder(run_in)
    return found.seconds, found.deviation, duration(found.cached) .. " when run again"
  end
end

local benchmarks = {}
for _, case in ipairs {
  { "snapshot", 1e-2 },
  { "calibration", 1e-3 },
  { "phase_diagram", 5e-5 },
  { "polycrystal", 5e-3 },
  { "database", 1e-2 },
} do
  for _, device in ipairs { "cuda", "cpu" } do
    benchmarks[#benchmarks + 1] = {
      name = (device == "cpu" and "cold_cpu." or "cold.") .. case[1],
      device = device,
      measure = measure(case[1], device),
      tolerance = case[2],
    }
  end
end
return benchmarks
