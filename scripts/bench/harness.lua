-- What the benchmarks share: timing, and running other programs.
local clock = require("rille.core").clock
local records = require "records"

local harness = {}

---@class rille.Benchmark
---@field name string
---@field device "cpu"|"cuda"
---@field measure fun(): number, number, string? seconds for a unit of work, its error, and a note
---@field tolerance number the largest error with which a time counts
---@field baseline? rille.Baseline
---@field work? rille.Work from which its floor follows

--- Gives a line "name rival seconds" for each rival that is installed, and raises their failures.
---@alias rille.Baseline fun(name: string): string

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

--- Gives `work` a temporary folder, which is removed even if it fails.
---@generic T
---@param work fun(folder: string): T
---@return T
function harness.in_folder(work)
  local folder = harness.run("mktemp -d"):match "[^\n]+"
  local function remove() harness.run("rm -r " .. harness.quote(folder)) end
  local _ <close> = setmetatable({}, { __close = remove })
  return work(folder)
end

---@param seconds? number
---@param whose string
---@return number
function harness.check_seconds(seconds, whose)
  if seconds and seconds > 0 and seconds < math.huge then return seconds end
  error(("the time of %s is not a positive number"):format(whose), 0)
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
    if pass > 0 then passes[pass] = (clock() - start) / calls end
  end
  table.sort(passes)
  return passes[3]
end

--- The thread count is fixed when a process starts, so this may have to start another.
---@param name string
---@param measure fun(): number, number
---@return fun(): number, number
function harness.on_one_thread(name, measure)
  if os.getenv "OMP_NUM_THREADS" == "1" then return measure end
  return function()
    local command = "OMP_NUM_THREADS=1 %s %s --alone --json /dev/stderr %s 2>&1 >/dev/null"
    local report = harness.run(command:format(harness.program, harness.quote(arg[0]), name))
    local record = assert(records.parse(report)[1])
    return record.seconds, record.error
  end
end

return harness
