local c_programs = require "support.c_programs"
local on_each_device = require "support.devices"
local rille = require "rille"

local function residuals(p) return { 10 * (p[2] - p[1] * p[1]), 1 - p[1], p[2] } end

local function height(p)
  local r = residuals(p)
  return r[1] * r[1] + r[2] * r[2] + r[3] * r[3]
end

on_each_device("searches in C with their defaults", function(device)
  it("have Lua's bits", function()
    local squares = rille.array { 2, 3, 50 }
    local roots = rille.root(function(x) return x * x - squares end, { bracket = { 0, 10 } })
    local lowest, fitted, info = rille.minimize(height, { -1, 1 }), rille.fit(residuals, { -1, 1 })
    local expected = { roots = roots, covariance = info.covariance }
    assert.equal(
      ("%a %a %a %a"):format(lowest[1], lowest[2], fitted[1], fitted[2]),
      c_programs.compare("analysis", device, { squares = squares }, expected)
    )
  end)
end)
