local c_programs = require "support.c_programs"
local on_each_device = require "support.devices"
local rille = require "rille"

local thermal = rille.thermal

on_each_device("thermal integrals, rules and flows in C", function(device)
  it("have Lua's bits", function()
    local inputs = { m2 = rille.array { 0.5, 1, 4 }, rate = rille.array { -0.001, -0.01 } }
    local loop = thermal.integrator(
      function(q, q0, _, p) return rille.exp(-q) / (q0 * q0 + p.m2) end
    )
    local values, info = loop { k = 1, T = 0.1, m2 = inputs.m2 }
    local nodes, weights = thermal.rule { T = 0.1 }
    local flow, flow_info = thermal.flow {
      flux = function(_, _, _, curvature, p) return p.rate * curvature end,
      initial = function(sigma) return (sigma * sigma - 1) * (sigma * sigma - 1) end,
      from = 3,
      to = 2,
      range = 2,
      parameters = { rate = inputs.rate },
    }
    local printed = c_programs.compare("thermal", device, inputs, {
      values = rille.stack { values },
      later = rille.stack { values },
      error = rille.stack { info.error },
      absolute = rille.stack { info.absolute },
      nodes = info.nodes,
      rule = rille.stack({ nodes, weights }, { axis = 2 }),
      curves = rille.stack { flow.u, flow.potential },
      flow_error = flow_info.error,
    })
    assert.equal("converged\nconverged\n", printed)
  end)
end)

it("the example of a thermal integral in C is right", function() c_programs.example "thermal" end)
