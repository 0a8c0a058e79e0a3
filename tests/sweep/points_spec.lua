local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"
local warnings = require "support.warnings"

local function nothing() end

--- How many points a sweep computes, and its results.
local function computed(points, opts, f)
  local log = files.write("calls.txt", "")
  local results = rille.sweep(points, function(p, seed)
    io.open(log, "a"):write("x"):close()
    return (f or nothing)(p, seed)
  end, opts)
  return #files.read(log), results
end

local function fresh_store()
  os.remove(files.scratch "points.db")
  return { store = files.scratch "points.db" }
end

describe("a sweep's points", function()
  before_each(function() rille.use "cpu" end)

  it("are a grid with the last name fastest, or a list", function()
    local grid = rille.sweep({ b = { "x", "y" }, a = rille.array { 2, 1, 2 }, c = false }, nothing)
    expect.equal({ 2, 2, 1, 1 }, grid:column "a")
    assert.same({ "x", "y", "x", "y" }, grid:column "b")
    assert.is_false(grid[1].c)
    local list = rille.sweep({ { a = 3 }, { a = 1 }, { a = 3 } }, function(p) return -p.a end)
    expect.equal({ -3, -1, -3 }, list:column "value")
  end)

  it("have seeds that depend on their parameters alone", function()
    local function draw(_, seed)
      return { own = seed, lua = math.random(), array = rille.random.normal(2) }
    end
    local grid = rille.sweep({ a = { 1, 2 }, b = { 0.1 + 0.2, 5 } }, draw)
    local alone = rille.sweep({ { b = 0.3, a = 2.0 } }, draw)[1]
    assert.same({ alone.own, alone.own, alone.lua }, { grid[3].own, grid[3].seed, grid[3].lua })
    expect.equal(alone.array, grid[3].array)
    assert.is_true(grid:column("seed"):sort():diff():min() > 0)
  end)

  it("keep the keys and seeds of format 1", function()
    local keys = require "rille.sweep.keys"
    assert.equal("n\xBF\xF0\0\0\0\0\0\0\x80\0", keys.part(1))
    assert.equal("sa\0\1\0\0", keys.part "a\0")
    -- The first output of SplitMix64 from seed 0, and FNV-1a of "a".
    assert.equal(0xe220a8397b1dcdaf, keys.mix(0x9e3779b97f4a7c15))
    assert.equal(keys.mix(0xaf63dc4c8601ec8c) >> 11, keys.seed("", "a"))
    assert.equal('{1, "b", a = 0.1, c = {true}}', keys.text { 1.0, "b", c = { true }, a = 0.1 })
  end)

  it("are found again when an axis is extended, whatever its rounding", function()
    math.randomseed(8)
    for _ = 1, 12 do
      local opts, step = fresh_store(), math.random(99) / 10 ^ math.random(-3, 9)
      local low, high, more = -math.random(9), math.random(2, 9), math.random(30)
      local count = high - low + 1
      assert.equal(count, (computed({ x = rille.linspace(low * step, high * step, count) }, opts)))
      local longer = low * step + rille.arange(0, count + more - 1) * step
      assert.equal(more, (computed({ x = longer }, opts)))
      expect.image(longer, rille.results(opts.store):column "x", 1e-14)
    end
  end)

  it("stay apart when they are tiny, or large whole numbers", function()
    local values = {
      math.mininteger,
      -1e-300,
      0,
      1e-20,
      1,
      (1 << 60) + 1,
      (1 << 60) + 2,
      math.maxinteger,
      math.huge,
    }
    local opts = fresh_store()
    assert.equal(#values, (computed({ x = values }, opts)))
    for k, row in rille.results(opts.store):rows() do
      assert.equal(values[k], row.x)
    end
  end)

  it("fill each strip of a Latin hypercube once", function()
    for _, count in ipairs { 1, 2, 63, 64, 1000 } do
      local ranges = { a = { -1, 1 }, b = { 1e-3, 10, log = true } }
      local results = rille.sweep(rille.samples(ranges, { count = count, seed = count }), nothing)
      local a, b = (results:column "a" + 1) / 2, (rille.log10(results:column "b") + 3) / 4
      expect.equal(rille.arange(0, count - 1), rille.floor(a * count):sort())
      expect.equal(rille.arange(0, count - 1), rille.floor(b * count):sort())
      assert.is_true(math.abs(12 * ((a - 0.5) * (b - 0.5)):mean()) < 4 / count ^ 0.5)
    end
  end)

  it("are uniform when random, and stay when there are more", function()
    local opts = fresh_store()
    local function samples(count, seed)
      return rille.samples({ x = { 0, 1 } }, { count = count, method = "random", seed = seed })
    end
    computed(samples(500), opts)
    local count, results = computed(samples(2000), opts)
    assert.same({ 1500, 10 }, { count, (computed(samples(10, 2), opts)) })
    -- Kolmogorov's bound at the level of 0.1 %.
    local distance = (results:column("x"):sort() - rille.arange(2000) / 2000):abs():max()
    assert.is_true(distance < 1.95 / 2000 ^ 0.5)
  end)

  it("are computed afresh under another 'depends', and the old are kept", function()
    local opts = fresh_store()
    local function under(depends)
      opts.depends = depends
      local cutoff = depends.cutoff + 0.0
      return (computed({ x = { 1, 2 } }, opts, function() return cutoff end))
    end
    local mask = rille.arange(3)
    assert.same({ 2, 2, 0, 2, 2, 0 }, {
      under { cutoff = 1 },
      under { cutoff = 1 + 2 ^ -52 },
      under { cutoff = 1.0 },
      under { cutoff = 3, mask = mask, rille.crystal.copper },
      under { cutoff = 3, mask = mask + 1, rille.crystal.copper },
      under { cutoff = 3, mask = mask:copy(), rille.crystal.material() },
    })
    expect.equal({ 3, 3 }, rille.results(opts.store):column "value")
    expect.equal({ 1, 1 }, rille.results(opts.store, { depends = { cutoff = 1 } }):column "value")
    expect.failure(
      'only parameters = {"x"}, depends = {cutoff = 1}',
      rille.results,
      opts.store,
      { parameters = { "y" } }
    )
  end)

  it("that fail are recorded, and run again only on request", function()
    local opts, grid = fresh_store(), { x = { 1, 2, 3 } }
    local heard = warnings(function()
      local function f(p) return p.x ~= 2 and p.x or error "two" end
      local _, results = computed(grid, opts, f)
      expect.equal({ 1, 0 / 0, 3 }, results:column "value")
      assert.same({ 1, 2, "failed" }, { #results.failed, results.failed[1].x, results[2].status })
      assert.matches("two$", results[2].error)
      assert.equal(0, (computed(grid, opts, f)))
      opts.retry, opts.reuse = true, true
      local count, again = computed(grid, opts, function() return 9 end)
      assert.same({ 1, 0, nil }, { count, #again.failed, again[2].error })
      expect.equal({ 1, 9, 3 }, again:column "value")
    end)
    assert.matches("the point x = 2 failed: .*two.*1 of 3 points failed", heard)
  end)

  it("can fail by returning nil and a message, or by raising a table", function()
    warnings(function()
      assert.equal("stiff", rille.sweep({ x = 1 }, function() return nil, "stiff" end)[1].error)
      assert.equal("{code = 3}", rille.sweep({ x = 1 }, function() error { code = 3 } end)[1].error)
    end)
  end)

  it("are refused by name when they make no sense", function()
    for text, points in pairs {
      ["'x' must be a list of one or more values"] = { x = {} },
      ["a value of 'x' must be a number, text or a boolean, not a table"] = { x = { {} } },
      ["agree to 12 digits"] = { x = { 1, 1 + 1e-12 } },
      ["a sweep has 1 to 500 parameters, not 0"] = {},
      ["point 2: a value of 'x' must be"] = { { x = 1 }, { y = 1 } },
      ["point 2: it has more parameters"] = { { x = 1 }, { x = 1, y = 1 } },
      ["give values by name"] = { 1, 2 },
      ["the grid has 1e+12 points"] = {
        a = rille.arange(1e4),
        b = rille.arange(1e4),
        c = rille.arange(1e4),
      },
    } do
      expect.failure(text, rille.sweep, points, nothing)
    end
    expect.failure("nan", rille.sweep, { x = 0 / 0 }, nothing)
    expect.failure("what 'depends' holds", rille.sweep, { x = 1 }, nothing, { depends = { print } })
    expect.failure("must rise", rille.samples, { x = { 1, 1 } }, { count = 2 })
    expect.failure("must be positive", rille.samples, { x = { 0, 1, log = true } }, { count = 2 })
  end)
end)

it("a sweep's log says when it should end", function()
  local place = require("support.sweep").place [[
    local function now() return 3600 * #rille.glob "*.hour" end
    require("rille.core").clock, os.time = now, now
    rille.sweep({ k = { 1, 2, 3 } }, function(p) io.open(p.k .. ".hour", "w"):close() end)]]
  local line = "sweep: %d of 3 points; it should end at 1970-01-01 03:00:00 UTC\n"
  local log = place:shell("TZ=UTC " .. place:command "alone")
  assert.equal(line:format(1) .. line:format(2), log)
end)
