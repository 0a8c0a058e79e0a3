local on_each_device = require "support.devices"
local rille = require "rille"
local strike = require "support.strike"
local workloads = require "support.workloads"

local function held()
  local arrays = strike.live_arrays()
  local memory = rille.use():memory()
  return { arrays = arrays, live = memory.live, pooled = memory.pooled, heap = strike.heap_bytes() }
end

on_each_device("a mixed workload #slow", function()
  it("holds no more memory after 10,000 calls than after 1000", function()
    local works, early = {}, nil
    for k, workload in ipairs(workloads) do
      works[k] = workload.prepare()
    end
    for call = 1, 10000 do
      works[math.random(#works)]()
      if call == 1000 then early = held() end
    end
    local late = held()
    assert.same(early.arrays, late.arrays)
    assert.equal(early.live, late.live)
    -- The pool's high-water mark follows the collector's timing. A kilobyte a call would show.
    assert.is_true(late.heap + late.pooled - early.heap - early.pooled < 4e6)
  end)
end)
