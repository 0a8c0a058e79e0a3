-- Each allocation fails in turn. The sanitizer's run finds any host memory that is lost.
local on_each_device = require "support.devices"
local strike = require "support.strike"
local workloads = require "support.workloads"

local messages = { "does not fit", "out of host memory", "out of memory", "not enough memory" }
local for_good = 1e12

on_each_device("without memory", function()
  for _, workload in ipairs(workloads) do
    it(workload.name .. " fails cleanly, and then works", function()
      local fault = { point = "allocation", lasts = for_good, messages = messages }
      fault.step = workload.stride
      assert.is_true(strike.in_turn(fault, workload.prepare()) > 0)
    end)

    it(workload.name .. " is right when tried again after a collection #slow", function()
      local fault = { point = "allocation", lasts = 1, messages = messages }
      fault.step = 3 * workload.stride
      strike.in_turn(fault, workload.prepare())
    end)

    it(workload.name .. " survives Lua's own lack of it", function()
      local fault = { point = "lua", lasts = for_good, step = 7, messages = messages }
      assert.is_true(strike.in_turn(fault, workload.prepare()) > 0)
    end)
  end
end)
