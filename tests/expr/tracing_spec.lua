-- A traced function gives what plain Lua would or an error, and nothing that it reaches goes stale.
local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local thermal = rille.thermal

--- An integral of 1, times a factor.
local function integrator(factor)
  return thermal.integrator(
    function(_, q0, _, p) return factor(p) * 2 / (q0 ^ 2 + 1) end,
    { d = 2, x_extent = 1, parameters = { k = math.pi, T = 0 } }
  )
end

--- Each way to trace a function of one value.
local tracers = {
  function(f) return rille.fuse(f)(rille.ones(2)) end,
  function(f) return rille.grad(f)(0.25) end,
  function(f)
    return integrator(function(p) return f(p.x) end) { x = 4 }
  end,
  function(f)
    return thermal.integrator(function(_, q0) return f(q0) end) { k = 1, T = 1 }
  end,
  function(f)
    local function flux(_, _, _, _, p) return f(p.x) end
    return thermal.flow {
      flux = flux,
      initial = function(s) return s ^ 2 end,
      from = 2,
      to = 1,
      range = 1,
      parameters = { x = 4 },
    }
  end,
}

local function expect_refusal(f)
  for _, trace in ipairs(tracers) do
    expect.failure("rille.where", trace, f)
  end
end

describe("a branch on a traced value", function()
  before_each(function() rille.use "cpu" end)

  it("is refused whatever the constant, and however the comparison is written", function()
    math.randomseed(17)
    local forms = {
      "return x == C and 1 or x",
      "if C ~= x then return x end return 1",
      "local c = C if x * 2 == c then return 0 end return x",
      "local is = x == C return x",
      "for _, c in ipairs { 'a', C } do if c == x then return 0 end end return x",
      "return ({ [C] = 2 })[x] or x",
      "return rawequal(x, C) and 0 or x",
    }
    for _, form in ipairs(forms) do
      for _, constant in ipairs {
        math.random(-100, 100),
        math.random(1 << 40),
        math.random(),
        "true",
      } do
        expect_refusal(assert(load("local x = ... " .. form:gsub("C", tostring(constant)))))
      end
    end
  end)

  it("is refused in each of Lua's other forms", function()
    local inherited = setmetatable({}, { __index = { 5 } })
    for _, f in ipairs {
      function(x) return x < 0 and -x or x end,
      function(x) return math.max(x, 0) end,
      function(x) return x ~= x and 0 or x end,
      function(x) return x == 2 * x and 0 or x end,
      function(x) return x == rille.i and 0 or x end,
      function(x) return rille.lt(x, 100) and x or 100 end,
      function(x) return not rille.isfinite(x) and 0 or x end,
      function(x)
        local is_small = rille.lt(x, 1e7)
        return rille.where(is_small, is_small and x or 1, 0)
      end,
      function(x) return assert(rille.gt(x, 0)) and x end,
      function(x) return inherited[x] or x end,
      function(x)
        return pcall(function() return x < 3 end) and 0 or x
      end,
      function(x) return pcall(math.floor, x) and 0 or x end,
      function(x) return ({ [x] = 5 })[2] or x end,
      function(x)
        local is_large = rille.gt(x, 3)
        return rille.where(assert(is_large), x, 0)
      end,
      function(x)
        local is_large = rille.gt(x, 3)
        local box = setmetatable({}, { __lt = function() return is_large end })
        return rille.where(is_large, box < 1 and 1 or 2, 0)
      end,
      function(x) return tonumber(x) or x end,
      function(x) return math.tointeger(x) or x end,
      function(x) return tostring(x) == "4" and 0 or x end,
    } do
      expect_refusal(f)
    end
  end)

  it("is refused although the function catches the error, or a coroutine has it", function()
    local function is_four(x) return x == 4 end
    expect_refusal(function(x) return pcall(is_four, x) and 0 or x end)
    for _, trace in ipairs(tracers) do
      local wrapped, thread = coroutine.wrap(is_four), coroutine.create(is_four)
      expect.failure("rille.where", trace, function(x) return pcall(wrapped, x) and 0 or x end)
      expect.failure(
        "rille.where",
        trace,
        function(x) return coroutine.resume(thread, x) and 0 or x end
      )
    end
  end)

  it("is refused on a batch of booleans", function()
    local loop = integrator(function(p) return p.on and 2 or 1 end)
    expect.failure("branches on a traced condition", loop, { on = { true, false } })
    expect.near(
      { 2, 1 },
      integrator(function(p) return rille.where(p.on, 2, 1) end) { on = { true, false } },
      1e-10
    )
  end)

  it("is named by its line", function()
    local f = assert(load("local x = ...\n\nreturn x == 4 and 0 or x", "=model"))
    expect.failure("model:3: the function branches", rille.fuse(f), rille.ones(1))
  end)

  it("is told from a choice that no value could change", function()
    local function f(x)
      local seen = { x = 2 }
      if x == nil or x == "four" or x == seen or not x or type(x) == "table" then return 0 end
      return assert(x or 1) * (seen[x] or seen.x)
    end
    expect.equal({ 2, 2 }, tracers[1](f))
    expect.near(8, tracers[3](f), 1e-10)
    expect.near(4, tracers[3](function(x) return type(x) == "number" and x or 0 end), 1e-10)
    expect.near(4, tracers[3](function(x) return getmetatable(x) and 0 or x end), 1e-10)
    local both = rille.fuse(function(x) return -x, rille.lt(x, 0) end)
    expect.equal({ -1, -1 }, tracers[1](function(x) return (both(x)) end))
  end)

  it("leaves a debugger's hook as it was", function()
    local function hook() end
    local before = table.pack(debug.gethook())
    debug.sethook(hook, "", 1000)
    tracers[1](rille.exp)
    local after = { debug.gethook() }
    debug.sethook(table.unpack(before))
    assert.same({ hook, "", 1000 }, after)
    expect.failure("debug.sethook", tracers[1], function() debug.sethook() end)
  end)
end)

on_each_device("an integrand", function()
  it("sees a change to anything that it reaches", function()
    local world = setmetatable({ weight_1 = 1 }, { __index = _G })
    local long_name = ("weight"):rep(30)
    local function within(source) return assert(load(source, "=model", "t", world)) end
    local holder, settings = {}, { weight = 1 }
    local yielding = coroutine.wrap(function()
      while true do
        coroutine.yield(settings.weight)
      end
    end)
    local derived = rille.grad(function(x) return settings.weight * x end)
    local function set(t, key)
      return function(value) t[key] = value end
    end
    finally(function()
      package.loaded.settings_of_spec = nil
      set(math, "weight_of_spec")(nil)
      set(string, "weight_of_spec")(nil)
    end)
    package.loaded.settings_of_spec = settings
    for place, case in ipairs {
      { within "return require('settings_of_spec').weight", set(settings, "weight") },
      { within "return package.loaded.settings_of_spec.weight", set(settings, "weight") },
      { within "return _ENV['weight_' .. #'a']", set(world, "weight_1") },
      { within "return rawget(_ENV, 'weight_' .. #'a')", set(world, "weight_1") },
      { within("return " .. long_name), set(world, long_name) },
      { within "return math.weight_of_spec", set(math, "weight_of_spec") },
      { within "return math['weight_of_' .. ('spec'):lower()]", set(math, "weight_of_spec") },
      { within "return load('return weight_1', '', 't', _ENV)()", set(world, "weight_1") },
      {
        within "return ('GeV'):weight_of_spec()",
        function(value)
          set(string, "weight_of_spec")(function() return value end)
        end,
      },
      { function() return yielding() end, set(settings, "weight") },
      { function(p) return derived(p.T) end, set(settings, "weight") },
      {
        function() return holder.weight end,
        function(value) setmetatable(holder, { __index = { weight = value } }) end,
      },
    } do
      local loop = integrator(case[1])
      for _, value in ipairs { 2, 2, 3, 5 } do
        case[2](value)
        expect.near(value, loop {}, 1e-10, "case " .. place)
      end
    end
  end)

  it("tells the two zeros apart", function()
    local zero = 0.0
    local loop = integrator(function() return 1 / zero > 0 and 1 or 2 end)
    expect.near(1, loop {}, 1e-10)
    zero = -zero
    expect.near(2, loop {}, 1e-10)
  end)

  it("is not traced again while nothing changes", function()
    local world = { rille = rille, math = math, regulator = thermal.regulator "exp", traces = 0 }
    local source = [[
      local q, q0, k, p = ...
      traces = traces + 1
      return regulator(q ^ 2, k) * rille.thermal.tanh(q, p.T) * math.sqrt(2) / (q0:square() + 1)]]
    local loop = thermal.integrator(assert(load(source, "=model", "t", world)))
    for T = 1, 5 do
      loop { k = 1, T = T }
    end
    assert.is_true(world.traces <= 2) -- the first use of a function of Rille's loads it
  end)
end)
