-- Running a benchmark's rivals. One that is not installed is left out; one that fails is an error.
local harness = require "harness"

local rivals = {}

---@param program string its name or path, quoted for the shell
---@return boolean
function rivals.has_program(program)
  return os.execute(("command -v %s >/dev/null"):format(program)) == true
end

--- It is looked for and not imported, so that a broken one counts as installed.
---@param module string
---@return boolean
function rivals.has_python_module(module)
  local question = "from importlib.util import find_spec; print(bool(find_spec(%q)))"
  return rivals.has_program "python3"
    and harness.run("python3 -c " .. harness.quote(question:format(module))) == "True\n"
end

--- A baseline whose command takes the benchmark's name.
---@param program string quoted for the shell
---@param script? string likewise
---@return rille.Baseline
function rivals.command(program, script)
  return function(name)
    if not rivals.has_program(program) then return "" end
    return harness.run(("%s %s %s"):format(program, script or "", name))
  end
end

--- One of the programs of tests/baselines, if it has been built.
---@param science string
---@return rille.Baseline
function rivals.built(science)
  return rivals.command(harness.programs .. "/baseline_" .. science)
end

--- Runs a rival on a sparse system, whose arrays it finds in a folder.
---@param command string it takes that folder, and the benchmark's name
---@param name string
---@param a rille.SparseMatrix
---@param b rille.Array
---@return string
function rivals.on_system(command, name, a, b)
  return harness.in_folder(function(folder)
    for part, content in pairs { ptr = a.indptr, col = a.indices, values = a.values, b = b } do
      rille.save(("%s/%s.npy"):format(folder, part), content)
    end
    return harness.run(("%s %s %s"):format(command, harness.quote(folder), name))
  end)
end

--- The best rival's seconds and name, or nothing if none is installed.
---@param benchmark rille.Benchmark
---@return number?, string?
function rivals.best(benchmark)
  local ran, output = pcall(benchmark.baseline, benchmark.name)
  if not ran then error("the baseline " .. tostring(output):gsub("%s+$", ""), 0) end
  local best, winner
  for name, rival, text in output:gmatch "(%S+) (%S+) (%S+)\n" do
    local seconds = name == benchmark.name and harness.check_seconds(tonumber(text), rival)
    if seconds and (not best or seconds < best) then
      best, winner = seconds, rival
    end
  end
  if not best and output ~= "" then error("the baseline gave no time: " .. output, 0) end
  return best, winner
end

return rivals
