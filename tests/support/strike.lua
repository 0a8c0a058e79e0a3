-- The module of tests/faults/strike.c, and a way to strike each pass of a point in turn.
local assert = require "luassert"
local files = require "support.files"
local rille = require "rille"

local strike = assert(package.loadlib(files.build .. "/lib/libtest_strike.so", "luaopen_strike"))()

local host = rille.zeros(0, { device = "cpu" }).context

--- How many arrays are alive, on the CPU and on the device in use.
function strike.live_arrays()
  collectgarbage()
  collectgarbage() -- for those that only an object with a finaliser held
  return { host:memory().arrays, rille.use():memory().arrays }
end

--- Runs `work`, which gives an array, with a fault at the first pass of the point, then at the
--- `step`-th after it, and so on until the work ends before the fault. `lasts` is for how many
--- passes. The work must fail with one of the `messages`, or give its usual result; afterwards it
--- must give that result, and nothing may be left over. Gives the number of failures.
function strike.in_turn(fault, work)
  local usual = work():to "cpu"
  local function check(result, nth)
    local wrong = rille.linalg.norm(result:to "cpu" - usual) / rille.linalg.norm(usual)
    assert.is_true(wrong <= 1e-5, ("wrong by %g after a fault at pass %d"):format(wrong, nth))
  end
  local before, failures = strike.live_arrays(), 0
  for nth = 1, math.maxinteger, fault.step or 1 do
    local has_struck, succeeded, result = strike.at(fault.point, nth, nth + fault.lasts - 1, work)
    if not succeeded then
      local is_expected = false
      for _, message in ipairs(fault.messages) do
        is_expected = is_expected or tostring(result):find(message) ~= nil
      end
      assert.is_true(is_expected, ("at pass %d: %s"):format(nth, result))
      failures, result = failures + 1, work()
    end
    check(result, nth)
    if not has_struck then break end
  end
  assert.same(before, strike.live_arrays())
  return failures
end

return strike
