-- rille scripts/bench/all.lua [--json FILE] [--alone] [NAME_PREFIX...]
-- Checks each benchmark's answer, and times it and its baseline. Those for a GPU need one.
-- --alone leaves out the baselines.
package.path = (arg[0]:match "(.*)/" or ".") .. "/?.lua;" .. package.path
local harness = require "harness"

---@return string?, boolean, string[]
local function read_arguments()
  local prefixes, json, alone = { table.unpack(arg) }, nil, false
  for k = #prefixes, 1, -1 do
    if prefixes[k] == "--json" then
      table.remove(prefixes, k)
      json = table.remove(prefixes, k) or error("--json needs a file's name", 0)
    elseif prefixes[k] == "--alone" then
      alone = table.remove(prefixes, k) ~= nil
    end
  end
  return json, alone, #prefixes > 0 and prefixes or { "" }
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
    "gains",
    "plots",
    "sparse",
    "thermal",
    "spectral",
    "crystal",
    "sweeps",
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

--- The best rival's seconds and name, if any is installed.
---@param benchmark rille.Benchmark
---@return number?, string?
local function run_baseline(benchmark)
  local baseline, best, name = benchmark.baseline, nil, nil
  if not baseline then return nil end
  local ran, output = pcall(
    function()
      return type(baseline) == "function" and baseline(benchmark.name)
        or harness.run(baseline .. " " .. benchmark.name)
    end
  )
  for rival, seconds in (ran and output or ""):gmatch "%S+ (%S+) (%S+)\n" do
    if not best or tonumber(seconds) < best then
      best, name = tonumber(seconds), rival
    end
  end
  return best, name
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
  if deviation > benchmark.tolerance or deviation ~= deviation then
    error(("%s: the answer is wrong by %g"):format(benchmark.name, deviation), 0)
  end
  return seconds, deviation, peak, note
end

--- Prints a line of the table, and gives the record as JSON.
---@param benchmark rille.Benchmark
---@param model string
---@return string
local function run(benchmark, model)
  local seconds, deviation, peak, note = run_own(benchmark)
  collectgarbage()
  local baseline, rival = run_baseline(benchmark)
  local against = baseline
      and ("%5.2fx %s (%.5g us)"):format(baseline / seconds, rival, baseline * 1e6)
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
  if note then print("  " .. note) end
  local record = '{"name": %q, "seconds": %.6g, "baseline_seconds": %s, "error": %.3g, '
    .. '"peak_bytes": %d, "device": %q}'
  return record:format(benchmark.name, seconds, baseline or "null", deviation, peak, model)
end

local json, alone, prefixes = read_arguments()
local records, devices = {}, rille.devices()
local models = { cpu = devices[1].model, cuda = devices[2] and devices[2].model }
print(models.cuda and models.cuda .. "; " .. models.cpu or models.cpu)
for _, benchmark in ipairs(choose(prefixes)) do
  if alone then benchmark.baseline = nil end
  if models[benchmark.device] then
    records[#records + 1] = run(benchmark, models[benchmark.device])
  else
    print(("%-22s needs a GPU"):format(benchmark.name))
  end
end
if json then
  local file <close> = assert(io.open(json, "w"))
  assert(file:write("[\n  ", table.concat(records, ",\n  "), "\n]\n"))
end
