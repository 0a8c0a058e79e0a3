-- rille scripts/bench/all.lua [--json FILE] [NAME_PREFIX...]
-- Checks each benchmark's answer, and times it and its baseline. Those for a GPU need one.
package.path = (arg[0]:match "(.*)/" or ".") .. "/?.lua;" .. package.path
local harness = require "harness"

---@return string?, string[]
local function read_arguments()
  local prefixes, json = { table.unpack(arg) }, nil
  for k = #prefixes, 1, -1 do
    if prefixes[k] == "--json" then
      table.remove(prefixes, k)
      json = table.remove(prefixes, k) or error("--json needs a file's name", 0)
    end
  end
  return json, #prefixes > 0 and prefixes or { "" }
end

---@param prefixes string[]
---@return rille.Benchmark[]
local function choose(prefixes)
  local chosen = {}
  for _, group in ipairs { "arrays", "imaging", "plots" } do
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
  if not benchmark.baseline then return nil end
  local best, name
  local ran, output = pcall(harness.run, benchmark.baseline .. " " .. benchmark.name)
  for rival, seconds in (ran and output or ""):gmatch "%S+ (%S+) (%S+)\n" do
    if not best or tonumber(seconds) < best then
      best, name = tonumber(seconds), rival
    end
  end
  return best, name
end

--- In a context of its own, so that the peak is its own and the baseline finds the device empty.
---@param benchmark rille.Benchmark
---@return number, number, integer
local function run_own(benchmark)
  local context <close> = rille.context(benchmark.device)
  rille.use(context)
  local seconds, deviation = benchmark.measure()
  local peak = context:memory().peak
  rille.use "cpu"
  if deviation > benchmark.tolerance or deviation ~= deviation then
    error(("%s: the answer is wrong by %g"):format(benchmark.name, deviation), 0)
  end
  return seconds, deviation, peak
end

--- Prints a line of the table, and gives the record as JSON.
---@param benchmark rille.Benchmark
---@param model string
---@return string
local function run(benchmark, model)
  local seconds, deviation, peak = run_own(benchmark)
  collectgarbage()
  local baseline, rival = run_baseline(benchmark)
  local against = baseline
      and ("%5.2fx %s (%.5g us)"):format(baseline / seconds, rival, baseline * 1e6)
    or "no baseline"
  print(
    ("%-16s %10.5g us  error %.0e  peak %5.0f MiB  %s"):format(
      benchmark.name,
      seconds * 1e6,
      deviation,
      peak / 2 ^ 20,
      against
    )
  )
  local record = '{"name": %q, "seconds": %.6g, "baseline_seconds": %s, "error": %.3g, '
    .. '"peak_bytes": %d, "device": %q}'
  return record:format(benchmark.name, seconds, baseline or "null", deviation, peak, model)
end

local json, prefixes = read_arguments()
local records, devices = {}, rille.devices()
local models = { cpu = devices[1].model, cuda = devices[2] and devices[2].model }
print(models.cuda and models.cuda .. "; " .. models.cpu or models.cpu)
for _, benchmark in ipairs(choose(prefixes)) do
  if models[benchmark.device] then
    records[#records + 1] = run(benchmark, models[benchmark.device])
  else
    print(("%-16s needs a GPU"):format(benchmark.name))
  end
end
if json then
  local file <close> = assert(io.open(json, "w"))
  assert(file:write("[\n  ", table.concat(records, ",\n  "), "\n]\n"))
end
