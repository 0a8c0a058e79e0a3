-- Every public function, method and operator, with one argument, option or entry of those spoilt or
-- freed. A call may accept that or refuse it, but a refusal must be Rille's own and name the call.
-- The same share of the cases runs each time; RILLE_SPOIL_ONE_IN=1 runs them all.
local core = require "rille.core"
local examples = require "support.examples"
local on_each_device = require "support.devices"
local rille = require "rille"
local spoiling = require "support.spoiling"
local subjects = require "support.subjects"

on_each_device("spoilt arguments", function(device)
  local one_in = tonumber(os.getenv "RILLE_SPOIL_ONE_IN") or device == "cpu" and 11 or 23
  setup(examples.prepare)

  for _, subject in ipairs(subjects(device)) do
    it("do no harm to " .. subject.name, function()
      local small <close> = rille.context(device, { memory_limit = 2 ^ 28 })
      rille.use(small)
      finally(function() rille.use(device) end)
      local faults = {}
      for _, case in ipairs(spoiling.cases(subject)) do
        if core.hash(subject.name .. case.title) % one_in == 0 then
          local message, is_fault = spoiling.try(subject, case)
          faults[#faults + 1] = is_fault and case.title .. ": " .. message or nil
        end
      end
      assert.same({}, faults)
    end)
  end
end)

describe("the search for such faults", function()
  local function faults_of(f)
    local guarded, count = core.guard("f", f), 0
    local subject = { name = "f", key = "f", names = { "x" }, options = {} }
    function subject.run(stand_in) return stand_in(guarded, 1) end
    for _, case in ipairs(spoiling.cases(subject)) do
      count = count + (select(2, spoiling.try(subject, case)) and 1 or 0)
    end
    return count
  end

  local function as_rille(code) return assert(load(code, "=[rille] made.lua")) end

  it("tells a check from its absence", function()
    assert.equal(0, faults_of(as_rille [[return require("rille.check").finite(..., "x") + 1]]))
    assert.is_true(faults_of(as_rille "return ... + 1") > 10)
    assert.is_true(faults_of(as_rille "return math.max(..., 1)") > 10)
  end)

  it(
    "ends a call that runs on",
    function() assert.equal(1, faults_of(as_rille "while ... == 0.5 do end")) end
  )
end)
