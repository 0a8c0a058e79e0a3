-- The judge of every test of honesty; docs/solvers.md states its rules.
local assert = require "luassert"

local is_full = os.getenv "RILLE_HONESTY" == "full"
local honesty = { problems = 500 }

--- A number between two positive ones, whose logarithm is uniform.
function honesty.decades(low, high) return low * (high / low) ^ math.random() end

function honesty.between(low, high) return low + (high - low) * math.random() end

--- A list of such numbers, from 1 / range to range.
function honesty.factors(count, range)
  local list = {}
  for k = 1, count do
    list[k] = honesty.decades(1 / range, range)
  end
  return list
end

function honesty.one_of(list) return list[math.random(#list)] end

--- Tries `count` problems, by default 500, or only the first `quick` unless the run is full.
--- `attempt(k)` draws problem k with math.random, which is seeded by k. It gives whether the solver
--- said it converged, the distance from the true answer, the distance allowed, and a description.
function honesty.judge(family, sizes, attempt)
  local count = is_full and (sizes.count or honesty.problems) or sizes.quick
  local failed, lies, worst = {}, {}, 0
  for k = 1, count do
    math.randomseed(k)
    local converged, distance, allowed, about = attempt(k)
    local is_right = distance <= allowed
    local line = ("%d, %s: off by %.3g, with %.3g allowed"):format(k, about, distance, allowed)
    if not converged then
      failed[#failed + 1] = line
    elseif not is_right then
      lies[#lies + 1] = line
    elseif distance > 0 then
      worst = math.max(worst, distance / allowed)
    end
  end
  if is_full then
    local share = 100 * (count - #failed) / count
    io.stderr:write(("\n| %s | %d | %.1f %% | %.2g |\n"):format(family, count, share, worst))
  end
  assert.equal(0, #lies, "called converged, but wrong:\n" .. table.concat(lies, "\n"))
  assert.is_true(#failed <= count / 20, "too few converged:\n" .. table.concat(failed, "\n"))
end

return honesty
