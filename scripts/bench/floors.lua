-- A benchmark's floor: the time that its work needs at the limits of this machine's memory or
-- arithmetic, whichever is longer. The programs tests/baselines/limits_* measure those limits.
local harness = require "harness"
local rivals = require "rivals"

local floors = {}

--- What one unit of a benchmark's time cannot do without.
---@class rille.Work
---@field bytes? number that move through memory
---@field flops? number operations of arithmetic; a fused multiply-add is two
---@field dtype? "float32"|"float64" of that arithmetic
---@field threads? integer if the work cannot use them all

---@type table<string, table<string, number>>
local measured = {}

--- Bytes a second, and operations a second in each type; or nothing if the program is not built.
---@param device "cpu"|"cuda"
---@param threads? integer
---@return table<string, number>?
local function limits_of(device, threads)
  local program = harness.programs .. "/limits_" .. device
  if not rivals.has_program(program) then return nil end
  local command = threads and ("OMP_NUM_THREADS=%d %s"):format(threads, program) or program
  if not measured[command] then
    local limits = {}
    for name, rate in harness.run(command):gmatch "(%S+) (%S+)\n" do
      limits[name] = tonumber(rate)
    end
    measured[command] = limits
  end
  return measured[command]
end

---@param work rille.Work
---@param device "cpu"|"cuda"
---@return number?
function floors.of(work, device)
  local limits = limits_of(device, work.threads)
  if not limits then return nil end
  local moving = (work.bytes or 0) / limits.bytes
  local computing = work.flops and work.flops / limits[work.dtype] or 0
  return moving > computing and moving or computing
end

return floors
