-- Linear blends must not depend on the phase that all antennas share.
local gains = require "support.gains"
local on_each_device = require "support.devices"
local rille = require "rille"

local turn = gains.turn
local linear = { interpolation = "linear" }

local function observe(time, frequency)
  local products = { "XX", "XY", "YX", "YY" }
  local vis =
    rille.radio.simulate { antennas = 9, time = time, frequency = frequency, products = products }
  return vis:with { data = vis.data + 0.3 }
end

on_each_device("linear blends of gains", function()
  local function solved(values)
    local vis = observe({ 100, 200 }, { 1e8, 2e8 })
    return rille.gains.solution(vis, values, { solint = 1, nchan = 1 })
  end

  local function predicted(solution)
    local target = observe({ 110, 140, 175 }, { 1.2e8, 1.7e8 })
    return solution:corrupt(target:select { antennas = { 2, 3, 4, 5, 6 } }, linear).data
  end

  it("follow each antenna's drift through jumps of the common phase", function()
    for _, count in ipairs { 1, 2, 4 } do
      for _ = 1, 4 do
        local first = turn(gains.uniform({ 9, 1, count }, -3, 3):real())
        local drift = gains.uniform({ 9, 1, count }, -0.7, 0.7):real()
        local values = first * turn(drift * rille.array({ 0, 1 }):reshape { 2, 1, 1, 1, 1 })
        values = values * turn(gains.uniform({ 2, 2, 1, 1, 1 }, -3, 3):real())
        local wild = 1e6 * turn(gains.uniform({ 2, 2, 1, count }, -3, 3):real())
        values[{ {}, {}, 1 }], values[{ {}, {}, 9 }] = 1e-12 * wild, wild
        local shares = rille.array({ 0.1, 0.4, 0.75 }):reshape { 3, 1, 1, 1, 1 }
        local target = observe({ 110, 140, 175 }, { 1.2e8, 1.7e8 })
        local truth = rille.gains.solution(target, first * turn(drift * shares), { solint = 1 })
        gains.near(predicted(truth), predicted(solved(values)), 1e-5)
        gains.near(predicted(truth), predicted(solved(values):reference(1)), 1e-5)
      end
    end
  end)

  it("keep in step an antenna that lacks a gain on one side", function()
    local steady = turn(gains.uniform({ 9, 1, 2 }, -3, 3):real())
    local values = steady * turn(gains.uniform({ 2, 2, 1, 1, 1 }, -3, 3):real())
    values[{ 2, {}, 2 }] = rille.nan
    local target = observe({ 110, 140 }, { 1.2e8 })
    local vis = solved(steady):corrupt(target)
    for _, each in ipairs { solved(values), solved(values):reference(2) } do
      gains.near(target.data, each:apply(vis, linear).data, 1e-5)
    end
  end)

  it("keep in step a delay that is missing on one side", function()
    local solution, target = solved(rille.ones { 9, 1, 1 }), observe({ 140 }, { 1e8 })
    solution.clock = rille.array({ 0, 1e-8 }):reshape { 2, 1, 1 } * rille.ones { 9, 1 }
    solution.clock[{ 2, 3 }] = rille.nan
    gains.near(target.data, solution:apply(target, linear).data, 1e-5)
  end)
end)
