-- What roots, minima and fits claim of themselves.
local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"
local warnings = require "support.warnings"

local quiet = { quiet = true }

local function reason(search, f, start) return select(2, search(f, start, quiet)).reason end

on_each_device("a root", function()
  local function root(f, low, high, tolerance)
    return rille.root(f, { bracket = { low, high }, tolerance = tolerance, quiet = true })
  end

  it("is not a pole or a jump, at any tolerance", function()
    for _, tolerance in ipairs { 0, 1e-3 } do
      for _, case in ipairs {
        { "singular", math.tan, 1, 1.5707963268 },
        { "singular", function(t) return 1 / t end, -1, 2 },
        { "no root", function(t) return math.floor(t) - 2.5 end, 0, 1e12 },
        { "no root", function(t) return math.atan(1 / (t - 1.1)) end, 0, 3 },
        { "not finite", math.log, -1, 3 },
      } do
        local x, info = root(case[2], case[3], case[4], tolerance)
        expect.equal({ 0 / 0, false }, { x, info.converged })
        assert.equal(case[1], info.reason)
      end
    end
    local steps = rille.array { 0, 1 }
    local x, info = root(function(t) return t - 1 + steps * (rille.floor(t) - 0.5) end, 0.5, 1.5)
    expect.near({ { 1, 0 / 0 }, { true, false } }, { x, info.found }, 1e-15)
  end)

  it("may be steep, blurred by rounding, or in a very tight bracket", function()
    for _, case in ipairs {
      { 1, function(t) return rille.tanh(1e9 * (t - 1)) end, 0, 3 },
      { 1e-9 - 5e-19, function(t) return math.exp(t) - 1 - 1e-9 end, 0, 1 },
      { 0, function(t) return math.cos(t + math.pi / 2) end, -1, 2 },
      { math.sqrt(2), function(t) return t * t - 2 end, 1.414213562373, 1.4142135623731 },
    } do
      local x, info = root(case[2], case[3], case[4])
      assert.is_true(info.converged and math.abs(x - case[1]) <= info.error and info.error < 1e-11)
    end
  end)

  it("is not where the function has merely underflowed", function()
    local _, info = root(function(t) return (t - 1) * math.exp(-t * t) end, 0, 100)
    assert.equal("inaccurate", info.reason)
  end)
end)

describe("a minimum", function()
  local function check(exact, f, start)
    local best, info = rille.minimize(f, start)
    assert.is_true(info.converged)
    for k, value in ipairs(exact) do
      assert.is_true(math.abs(best[k] - value) <= info.error[k])
      assert.is_true(info.error[k] <= 1e-5 * (value == 0 and 1 or math.abs(value)))
    end
  end

  it("is found at scales far from the start's", function()
    for _, start in ipairs { { 1, 1 }, { 0, 0 } } do
      check(
        { 2e25, 3e-15 },
        function(p) return (p[1] / 1e25 - 2) ^ 2 + (p[2] / 1e-15 - 3) ^ 2 + 1 end,
        start
      )
    end
  end)

  it("is found from a saddle, from flat ground, at kinks and at bounds", function()
    check(
      { 0, 1 },
      function(p) return p[1] ^ 2 + (p[2] ^ 2 - 1) ^ 2 + math.max(-p[2], 0) ^ 3 * 9 end,
      { 0, 0 }
    )
    check({ 3, 0.5 }, function(p) -- Beale's function, which is flat in x at the start
      local x, y = p[1], p[2]
      return (1.5 - x + x * y) ^ 2 + (2.25 - x + x * y ^ 2) ^ 2 + (2.625 - x + x * y ^ 3) ^ 2
    end, { 1, 1 })
    check(
      { 1, 1 },
      function(p) return 100 * math.abs(p[1] - p[2]) + math.abs(p[1] + p[2] - 2) end,
      { 5, 5 }
    )
    check(
      { 1, 3 },
      function(p) return p[1] < 1 and math.huge or p[1] + (p[2] - p[1] - 2) ^ 2 end,
      { 3, 1 }
    )
  end)

  it("is not claimed where there is none, or no single one", function()
    assert.equal("no minimum", reason(rille.minimize, function(x) return 1 / (1 + x * x) end, 1))
    assert.equal("singular", reason(rille.minimize, function() return 1 end, { 1, 2 }))
    assert.equal("inaccurate", reason(rille.minimize, function(x) return 1e20 + (x - 3) ^ 2 end, 1))
    local function walled(p) return p[1] + p[2] < 1 and math.huge or p[1] ^ 2 + 2 * p[2] ^ 2 end
    assert.equal("not finite", reason(rille.minimize, walled, { 3, 1 }))
  end)
end)

on_each_device("a fit", function()
  it("leaves a start that is wrong by many decades", function()
    local t = rille.linspace(0, 1, 30)
    for _, size in ipairs { 1e-40, 7e22, 1e80 } do
      local data = size * (3 * rille.exp(-t / 0.2) + 0.5)
      local best, info = rille.fit(
        function(p) return p[1] * rille.exp(-t / p[2]) + p[3] - data end,
        { 1, 1, 0 }
      )
      expect.near(
        { 3, 0.2, 0.5, true },
        { best[1] / size, best[2], best[3] / size, info.converged },
        1e-9
      )
    end
  end)

  it("leaves a maximum, and the edge of its model's domain", function()
    expect.near(
      math.sqrt(0.5),
      math.abs((rille.fit(function(p) return { p, 1 - p * p } end, 0))),
      1e-7
    )
    expect.near(4, (rille.fit(function(p) return { math.sqrt(p) - 2 } end, 0)), 1e-9)
  end)

  it("states an error that covers a large constant's rounding", function()
    local t = rille.linspace(0, 1, 200)
    local best, info = rille.fit(function(p) return 1e12 + p * t - (1e12 + 2 * t) end, 1)
    assert.is_true(info.converged and math.abs(best - 2) <= info.error and info.error < 0.01)
  end)

  it("has not converged if the data leave a parameter open", function()
    local t = rille.linspace(0, 1, 30)
    assert.equal(
      "singular",
      reason(rille.fit, function(p) return p[1] * p[2] * t - t ^ 2 end, { 1, 1 })
    )
    assert.equal("singular", reason(rille.fit, function() return t end, 1))
  end)
end)

describe("a search that fails", function()
  it("warns once, unless it is quiet", function()
    for name, call in pairs {
      root = function(is_quiet) rille.root(math.cos, { bracket = { 0, 1 }, quiet = is_quiet }) end,
      minimize = function(is_quiet)
        rille.minimize(math.cos, 1, { max_iterations = 2, quiet = is_quiet })
      end,
      fit = function(is_quiet)
        rille.fit(function() return { 1 } end, 1, { quiet = is_quiet })
      end,
    } do
      assert.matches("^[^\n]*" .. name .. " did not converge %b(): [^\n]+$", warnings(call))
      assert.equal("", warnings(function() call(true) end))
    end
  end)
end)
