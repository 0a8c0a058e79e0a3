-- What the benchmarks share: timing, and running other programs.
local clock = require("rille.core").clock

local harness = {}

---@class rille.Benchmark
---@field name string
---@field device "cpu"|"cuda"
---@field measure fun(): number, number the seconds for one unit of work, and the answer's error
---@field tolerance number the largest error with which a time counts
---@field baseline? string a command that takes the name, and prints "name rival seconds"

---@param word string
---@return string
function harness.quote(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

local first = 0
while arg[first - 1] do
  first = first - 1
end

--- The running program, its folder, and the project's, each quoted for the shell.
harness.program = harness.quote(arg[first])
harness.programs = ('"$(dirname "$(command -v %s)")"'):format(harness.program)
harness.root = harness.quote((arg[0]:match "(.*)/" or ".") .. "/../..")

--- A command's output. It must succeed.
---@param command string
---@return string
function harness.run(command)
  local pipe = assert(io.popen(command))
  local output = pipe:read "a"
  if not pipe:close() then error(("failed: %s\n%s"):format(command, output), 0) end
  return output
end

--- Seconds a call: the median of five passes of `calls` calls, after one pass to warm up.
--- A pass ends when the device has finished.
---@param calls integer
---@param work function
---@return number
function harness.time(calls, work)
  local context, passes = rille.use(), {}
  for pass = 0, 5 do
    context:sync()
    local start = clock()
    for _ = 1, calls do
      work()
    end
    context:sync()
    passes[math.max(pass, 1)] = (clock() - start) / calls
  end
  table.sort(passes)
  return passes[3]
end

return harness
