local await_compiler = require "support.await_compiler"
local on_each_device = require "support.devices"
local rille = require "rille"
local strike = require "support.strike"
local workloads = require "support.workloads"

local function held()
  await_compiler()
  local arrays = strike.live_arrays()
  local memory = rille.use():memory()
  return { arrays = arrays, live = memory.live, pooled = memory.pooled, heap = strike.heap_bytes() }
end

on_each_device("a mixed workload #slow", function()
  it("holds no more memory after 10,000 calls than when it has warmed up", function()
    local works, warming = {}, 66 -- calls of each; a GPU loads its compiled expressions in the last
    for k, workload in ipairs(workloads) do
      works[k] = workload.prepare()
    end
    for call = 1, warming * #works do
      works[call % #works + 1]()
      if call == (warming - 1) * #works then await_compiler() end
    end
    local early = held()
    for _ = warming * #works + 1, 10000 do
      works[math.random(#works)]()
    end
    local late = held()
    assert.same(early.arrays, late.arrays)
    assert.equal(early.live, late.live)
    -- The pool's high-water mark follows the collector's timing. A kilobyte a call would show.
    assert.is_true(late.heap + late.pooled - early.heap - early.pooled < 3.4e6)
  end)
end)
