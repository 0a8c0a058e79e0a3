local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local nan = 0 / 0
local quiet = { quiet = true }

on_each_device("interp and histogram", function()
  it("interpolate linearly, and hold the ends", function()
    expect.equal(
      { 10, 10, 15, 20, 10, 0, 0, nan },
      rille.interp({ 0, 1, 1.5, 2, 3, 4, 9, nan }, { 1, 2, 4 }, { 10, 20, 0 })
    )
    expect.equal(
      { -1, 1, nan },
      rille.interp({ 0, 1, 3 }, { 1, 2 }, { 1, 2 }, { left = -1, right = nan })
    )
    assert.equal(2.5, rille.interp(1.5, { 1, 2 }, { 1, 4 }))
    expect.failure("values that rise", rille.interp, 1, { 2, 1 }, { 1, 2 })
  end)

  it("find the right interval in a table of any length", function()
    for _, count in ipairs { 2, 3, 4, 5, 8, 9, 1000 } do
      local xp = rille.arange(count)
      local x = xp[{ { 1, -2 } }] + 0.5
      expect.equal(x * x + 0.25, rille.interp(x, xp, xp * xp))
    end
  end)

  it("count as NumPy does, with the last edge inside", function()
    expect.equal(
      { { 1, 2, 2 }, { 0, 1, 2, 3 } },
      { rille.histogram({ 0, 1, 1.5, 2, 3, nan, math.huge }, { bins = 3 }) }
    )
    expect.equal(
      { 2, 12 },
      rille.histogram({ -1, 0.5, 3, 1, 9 }, { bins = { 0, 1, 3 }, weights = { 1, 2, 4, 8, 16 } })
    )
    expect.equal(
      { 0.125, 0.375 },
      rille.histogram({ 1, 3, 3, 3 }, { bins = 2, range = { 0, 4 }, density = true })
    )
    expect.equal(
      rille.full(10, 100),
      rille.histogram(rille.arange(1000) - 0.5, { range = { 0, 1000 } })
    )
    assert.equal(3, rille.histogram({ 7, 7, 7 }):sum())
  end)

  it("keep each bin's weights to itself", function()
    local weights = { 1e20, 1, 2, nan, 1e-20 }
    expect.equal(
      { 1e20, 3, nan, 0, 1e-20 },
      rille.histogram({ 0, 1, 1, 2, 4 }, { bins = rille.arange(0, 5), weights = weights })
    )
    local values, expected = {}, { 0, 0, 0, 0, 0, 0, 0 }
    for k = 1, math.random(50, 300) do
      values[k] = math.random(7)
      expected[values[k]] = expected[values[k]] + k
    end
    expect.equal(
      expected,
      rille.histogram(values, { bins = rille.arange(8), weights = rille.arange(#values) })
    )
  end)
end)

on_each_device("root", function()
  it("finds a number's root to rounding, in few steps", function()
    local x, info = rille.root(function(t) return math.cos(t) - t end, { bracket = { 0, 1 } })
    expect.near(0.7390851332151607, x, 1e-15)
    assert.is_true(info.converged and info.iterations < 12)
    assert.equal(0, rille.root(function(t) return t end, { bracket = { 0, 1 } }))
    expect.near(0, rille.root(function(t) return t ^ 3 end, { bracket = { -1, 2 } }), 1e-25)
  end)

  it("keeps the single precision of its bracket", function()
    local squares = rille.array({ 4, 9 }):astype "float32"
    local x, info = rille.root(function(x)
      assert.is_true(type(x) == "number" or x.dtype == "float32")
      return x * x - squares
    end, { bracket = { 0, squares + 1 } })
    assert.same({ "float32", "float32" }, { x.dtype, info.error.dtype })
    expect.near({ 2, 3 }, x, 1e-6)
  end)

  it("works on each element, and one failure spoils no other", function()
    local squares = rille.array { 2, 1e-6, -1, 81 }
    local opts = { bracket = { 0, 10 }, quiet = true }
    local x, info = rille.root(function(t) return t * t - squares end, opts)
    expect.near({ math.sqrt(2), 1e-3, nan, 9 }, x, 1e-15)
    assert.same(
      { false, "no root", { true, true, false, true } },
      { info.converged, info.reason, info.found:totable() }
    )
  end)

  it("meets its tolerance in a bracket that is far wider than the root", function()
    for _, case in ipairs {
      { 2, { 1e-3, 1e9 }, 1e-3 },
      { 1e-25, { 1e-40, 1e10 }, 1e-12 },
      { 1e-25, { 1e10, 1e-40 }, 1e-12 },
    } do
      local root, bracket, tolerance = table.unpack(case)
      local x, info = rille.root(
        function(t) return math.log(t / root) end,
        { bracket = bracket, tolerance = tolerance }
      )
      assert.is_true(info.converged and math.abs(x / root - 1) <= 2 * tolerance)
    end
    local squares = rille.array({ 4, 9 }, { dtype = "float32" })
    expect.near(
      { 2, 3 },
      rille.root(function(t) return t * t - squares end, { bracket = { 0, 1e15 } }),
      1e-6
    )
  end)
end)

on_each_device("minimize and fit", function()
  it("find the bottom of Rosenbrock's valley", function()
    local p, info = rille.minimize(
      function(p) return (1 - p.x) ^ 2 + 100 * (p.y - p.x ^ 2) ^ 2 end,
      { x = -1.2, y = 1 }
    )
    expect.near({ 1, 1, true }, { p.x, p.y, info.converged }, 1e-6)
    expect.near(math.exp(-1), rille.minimize(function(x) return x * math.log(x) end, 2), 1e-7)
    expect.near(
      { 3, 4 },
      rille.minimize(function(a) return ((a - { 3, 4 }) ^ 2):sum() end, rille.zeros(2)),
      1e-6
    )
    assert.is_false(select(2, rille.minimize(function(x) return x end, 1, quiet)).converged)
  end)

  it("give the textbook line and its errors", function()
    local x, y = rille.arange(4), rille.array { 6, 5, 7, 10 }
    local p, info = rille.fit(function(p) return p.a + p.b * x - y end, { a = 0, b = 1 })
    expect.near(
      { 3.5, 1.4, 4.2, 2, true },
      { p.a, p.b, info.chi_square, info.dof, info.converged },
      1e-8
    )
    expect.near(
      { math.sqrt(2.1 * 1.5), math.sqrt(2.1 / 5) },
      { info.stderr.a, info.stderr.b },
      1e-7
    )
    info = select(
      2,
      rille.fit(function(q) return q[1] + q[2] * x - y end, { 1, 1 }, { absolute_sigma = true })
    )
    expect.near({ { 1.5, -0.5 }, { -0.5, 0.2 } }, info.covariance, 1e-7)
  end)

  it("fit parameters of any size, and admit those that are not determined", function()
    local t = rille.linspace(0, 1e-8, 30)
    local y = 3e20 * rille.exp(-t / 2e-9)
    local p = rille.fit(
      function(p) return p.size * rille.exp(-t / p.life) - y end,
      { size = 1e20, life = 1e-8 }
    )
    expect.near({ 3, 2 }, { p.size / 1e20, p.life / 1e-9 }, 1e-8)
    assert.equal(
      math.huge,
      select(2, rille.fit(function(q) return q[1] + q[2] - t end, { 1, 2 }, quiet)).stderr[1]
    )
  end)

  it("pass on the function's own errors", function()
    local calls = 0
    local function failing()
      calls = calls + 1
      return calls < 4 and { calls, 1 } or error "mine"
    end
    expect.failure("mine", rille.fit, failing, 1)
    expect.failure("must be a number, not nil", rille.minimize, function() end, 1)
    expect.failure("residual 2 is not finite", rille.fit, function() return { 1, nan } end, 1)
    expect.failure(
      "1 residuals cannot determine 2",
      rille.fit,
      function() return { 1 } end,
      { 1, 2 }
    )
  end)

  it("finds a line that is narrow beside its position", function()
    for _, case in ipairs {
      { 59000.05, 0.007, "float64" },
      { 1420e6, 700, "float64" },
      { 505, 0.7, "float32" },
    } do
      local centre, width, dtype = table.unpack(case)
      local x = rille.linspace(centre - 8 * width, centre + 8 * width, 161):astype(dtype)
      local function line(p) return p[1] * rille.exp(-((x - p[2]) / p[3]) ^ 2 / 2) end
      local data = line { 2, centre, width }
      local start = { 1.5, centre - 0.3 * width, 1.3 * width }
      local best, info = rille.fit(
        function(p) return line(p) - data end,
        start,
        { absolute_sigma = true }
      )
      assert.is_true(info.converged)
      expect.near({ 2, 0, 1 }, { best[1], (best[2] - centre) / width, best[3] / width }, 1e-3)
      -- The sum of the squared slopes is 4 sqrt(pi) / (2 width) over the spacing, width / 10.
      expect.near(1 / math.sqrt(20 * math.sqrt(math.pi)), info.stderr[2] / width, 1e-3)
    end
  end)
end)
