-- rille scripts/bench/all.lua [--json FILE] [--compare FILE] [--on cpu|cuda] [--alone] [PREFIX...]
-- Checks each benchmark's answer, and times it and its baseline. Those for a GPU need one.
-- --on keeps those of one device, and --alone leaves out the baselines. --compare lists those that
-- have slowed by more than a tenth since the run that wrote that JSON, and fails if there are any.
package.path = (arg[0]:match "(.*)/" or ".") .. "/?.lua;" .. package.path
local answers = require "answers"
local floors = require "floors"
local harness = require "harness"
local records = require "records"
local rivals = require "rivals"

---@return {json?: string, compare?: string, on?: string, alone?: boolean}, string[]
local function read_arguments()
  local opts, prefixes, words = {}, {}, { table.unpack(arg) }
  while #words > 0 do
    local word = table.remove(words, 1)
    if word == "--json" or word == "--compare" or word == "--on" then
      opts[word:sub(3)] = table.remove(words, 1) or error(word .. " needs a value", 0)
    elseif word == "--alone" then
      opts.alone = true
    else
      prefixes[#prefixes + 1] = word
    end
  end
  if opts.on and opts.on ~= "cpu" and opts.on ~= "cuda" then error("--on is cpu or cuda", 0) end
  return opts, #prefixes > 0 and prefixes or { "" }
end

---@param prefixes string[]
---@return rille.Benchmark[]
local function choose(prefixes)
  local chosen = {}
  for _, group in ipairs {
    "arrays",
    "imaging",
    "gridding",
    "clean",
    "factors",
    "gains",
    "plots",
    "sparse",
    "sparse_hypre",
    "sparse_setup",
    "sparse_default",
    "thermal",
    "spectral",
    "crystal",
    "sweeps",
    "cold",
  } do
    for _, benchmark in ipairs((require(group))) do
      for _, prefix in ipairs(prefixes) do
        if chosen[#chosen] ~= benchmark and benchmark.name:sub(1, #prefix) == prefix then
          chosen[#chosen + 1] = benchmark
        end
      end
    end
  end
  if #chosen == 0 then
    error("no benchmark's name starts with " .. table.concat(prefixes, " or "), 0)
  end
  return chosen
end

--- In a context of its own, so that the peak is its own and the baseline finds the device empty.
---@param benchmark rille.Benchmark
---@return number, number, integer, string?
local function run_own(benchmark)
  local context <close> = rille.context(benchmark.device)
  rille.use(context)
  local seconds, deviation, note = benchmark.measure()
  local peak = context:memory().peak
  rille.use "cpu"
  answers.within("the answer", deviation, benchmark.tolerance)
  return harness.check_seconds(seconds, "Rille"), deviation, peak, note
end

--- Prints a line of the table, and gives the record.
---@param benchmark rille.Benchmark
---@param model string
---@return rille.BenchmarkRecord
local function run(benchmark, model)
  local seconds, deviation, peak, note = run_own(benchmark)
  collectgarbage()
  local baseline, rival
  if benchmark.baseline then
    baseline, rival = rivals.best(benchmark)
  end
  local against = baseline
      and ("%5.2fx %s (%.5g us)"):format(baseline / seconds, rival, baseline * 1e6)
    or benchmark.baseline and "baseline not installed"
    or "no baseline"
  print(
    ("%-22s %10.5g us  error %.0e  peak %5.0f MiB  %s"):format(
      benchmark.name,
      seconds * 1e6,
      deviation,
      peak / 2 ^ 20,
      against
    )
  )
  local floor = benchmark.work and floors.of(benchmark.work, benchmark.device)
  if floor then
    print(("  %.2f times its floor of %.3g us"):format(seconds / floor, floor * 1e6))
  end
  if note then print("  " .. note) end
  return {
    name = benchmark.name,
    seconds = seconds,
    baseline_seconds = baseline,
    error = deviation,
    peak_bytes = peak,
    device = model,
  }
end

--- Adds the benchmark's record, or prints why there is none. Gives false if it failed.
---@param benchmark rille.Benchmark
---@param model? string of its device, if that is present
---@param found rille.BenchmarkRecord[]
---@return boolean
local function attempt(benchmark, model, found)
  if not model then
    print(("%-22s needs a GPU"):format(benchmark.name))
    return true
  end
  local ran, record = pcall(run, benchmark, model)
  if ran then
    found[#found + 1] = record
  elseif tostring(record):find "interrupted" then
    error(record, 0)
  else
    print(("%-22s FAILED: %s"):format(benchmark.name, record))
  end
  return ran
end

local opts, prefixes = read_arguments()
local earlier = opts.compare and records.read(opts.compare)
local found, devices, has_failed = {}, rille.devices(), false
local models = { cpu = devices[1].model, cuda = devices[2] and devices[2].model }
io.stdout:setvbuf "line"
print(models.cuda and models.cuda .. "; " .. models.cpu or models.cpu)
for _, benchmark in ipairs(choose(prefixes)) do
  if opts.alone then benchmark.baseline = nil end
  if not opts.on or opts.on == benchmark.device then
    has_failed = not attempt(benchmark, models[benchmark.device], found) or has_failed
  end
end
if opts.json then records.write(opts.json, found) end
local slowed = earlier and records.compare(earlier, found) or 0
if has_failed then error("a benchmark failed", 0) end
if slowed > 0 then error("a benchmark has slowed", 0) end
