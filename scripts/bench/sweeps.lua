-- What a sweep adds to its points' own time, with a store on the disk of temporary files.
local clock = require("rille.core").clock
local harness = require "harness"

local workers, point_seconds, points_each = 15, 0.02, 300

--- Seconds for each point of one whole sweep. The check is the sum of all results, read back.
---@param side integer
---@return fun(): number, number, string
local function overhead(side)
  return function()
    local path, axis = os.tmpname(), rille.arange(side)
    local function sweep()
      local start = clock()
      local opts = { store = path, progress = false }
      local results = rille.sweep(
        { a = axis, b = axis },
        function(p) return { product = p.a * p.b, ratio = p.a / p.b } end,
        opts
      )
      return (clock() - start) / #results, results
    end
    local seconds, again, results = sweep(), sweep()
    local deviation = math.abs(results:column("product"):sum() / (side * (side + 1) / 2) ^ 2 - 1)
    local file <close> = assert(io.open(path))
    local note = "%.1f us to pass over a stored point; %.0f bytes each"
    os.remove(path)
    return seconds, deviation, note:format(1e6 * again, file:seek "end" / #results)
  end
end

--- A point spins for a fixed processor time, so a core that is shared shows as a loss.
local parallel_script = [[
  local results = rille.sweep({ k = rille.arange(%d) }, function(p)
    local start = os.clock()
    repeat until os.clock() - start >= %g
    return p.k
  end, { store = %q, progress = false })
  print(results:column("value"):sum())]]

--- The whole command is timed, with the workers' start and end.
---@return number, number, string
local function scaling()
  local path, count = os.tmpname(), workers * points_each
  local script = harness.quote(parallel_script:format(count, point_seconds, path))
  local start = clock()
  local sum =
    harness.run(("%s --device cpu --jobs %d -e %s"):format(harness.program, workers, script))
  local seconds = (clock() - start) / count
  os.remove(path)
  local note = ("%.1f %% efficiency with %d workers"):format(
    100 * point_seconds / workers / seconds,
    workers
  )
  return seconds, math.abs(tonumber(sum) - count * (count + 1) / 2), note
end

return {
  { name = "sweep.overhead", device = "cpu", measure = overhead(100), tolerance = 0 },
  { name = "sweep.overhead_million", device = "cpu", measure = overhead(1000), tolerance = 0 },
  { name = "sweep.scaling", device = "cpu", measure = scaling, tolerance = 0 },
}
