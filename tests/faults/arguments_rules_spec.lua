-- The rules that all functions and objects share, with the words of their refusals.
local expect = require "support.expect"
local on_each_device = require "support.devices"
local options = require "rille.options"
local rille = require "rille"

local nan = rille.nan

describe("options", function()
  local function read(rule, value) return options.read({ x = value }, { x = rule }).x end
  local guarded = require("rille.core").guard("f", read)

  it("of each kind take what they should, in the form in which it is used", function()
    assert.equal("integer", math.type(read("count", 2.0)))
    assert.same({ 0, 1, 0, math.huge }, {
      read("natural", 0),
      read("base", 1),
      read("amount", 0),
      read("number", math.huge),
    })
    assert.same(
      { 1, 2, 1 << 62 },
      { read("bytes", 0), read("bytes", 2.5), read("bytes", 1e300) }
    )
    assert.is_false(read("wells|false", false))
    assert.is_true(read("float", nan) ~= nan)
  end)

  it("name the option, what it takes and what it got", function()
    for _, case in ipairs {
      { "count", 0, "a whole number of at least 1, not 0" },
      { "natural", -1, "a whole number of at least 0, not -1" },
      { "base", 2, "0 or 1, not 2" },
      { "number", nan, "a number, not nan" },
      { "amount", nan, "0 or more, not nan" },
      { "positive", math.huge, "positive and finite, not inf" },
      { "bytes", -1, "0 or more bytes, not -1" },
      { "callable", {}, "a function, not a table" },
      { "sparse_matrix|false", true, "a sparse matrix or false, not true" },
      { "array|table", rille.crystal.copper, "an array or a table, not a material" },
    } do
      expect.failure("f: option 'x' must be " .. case[3], guarded, case[1], case[2])
    end
  end)
end)

on_each_device("arguments", function()
  local function mode(_, q0) return 1 / (q0 ^ 2 + 1) end

  it("that are objects do not pass for empty lists", function()
    local a, copper = rille.ones(3), rille.crystal.copper
    expect.failure("not a material", function() a[copper] = 0 end)
    expect.failure("not a material", rille.zeros, copper)
    expect.failure("not a material", rille.sum, a, { axis = copper })
    expect.failure("not visibilities", rille.sin, rille.radio.simulate())
    expect.equal({ 1, 1, 1 }, a)
  end)

  it("that were once let through, or met by Lua's own errors, are refused by name", function()
    local vis, a = rille.radio.simulate { antennas = 3 }, rille.sparse.from_dense { { 1 } }
    local mask, source = { true, false, true }, { ra = 0, dec = 0, flux = 1, frequency = 1e8 }
    local function scales(list) return { size = 8, pixel = 0.01, scales = list } end
    for _, case in ipairs {
      { "root: the first argument must be a function", rille.root, 1, { bracket = { 0, 1 } } },
      { "args: entry 1 of the words must be a string", rille.args, { "file" }, { 1 } },
      { "args: an argument's name must be a string", rille.args, { 1 }, {} },
      { "arange: expected a table of options", rille.arange, 1, 2, 1, "float32" },
      { "put: the first argument must be an array", rille.put, { 1, 2 }, { 1 }, 0 },
      { "grad: entry 1 of arguments", rille.grad, mode, { arguments = { "x" } } },
      { "with: antenna1 must hold whole numbers", vis.with, vis, { antenna1 = mask } },
      { "coo: row must hold whole", rille.sparse.coo, { row = mask, col = mask, values = 1 } },
      { "solver: option 'tolerance'", rille.sparse.solver, a, { tolerance = nan } },
      { "clean: entry 1 of scales", rille.imaging.clean, vis, scales(mask) },
      { "pixel is 30 radians", rille.imaging.predict, { { 1 } }, vis, { pixel = 30 } },
      { "solve: slots must be a list", rille.gains.solve, vis, 1, { slots = rille.ones {} } },
      { "o_n: N has no values", rille.thermal.o_n, { m2 = 1, lambda = 1, N = {} } },
      { "of the spectrum", rille.radio.sky, { options.merge(source, { spectrum = { "x" } }) } },
    } do
      expect.failure(table.unpack(case))
    end
  end)

  it("that have been freed say so, and can be freed again", function()
    local vis, field = rille.radio.simulate { antennas = 4 }, { size = 8, pixel = 0.01 }
    for name, object in pairs {
      ["sparse matrix"] = rille.sparse.from_dense { { 1 } },
      ["solver"] = rille.sparse.solver(rille.sparse.from_dense { { 1 } }),
      ["gain solver"] = rille.gains.solver(vis, 1),
      ["imager"] = rille.imaging.imager(vis, field),
      ["snapshot imager"] = rille.imaging.snapshot_imager(vis, field),
      ["integrator"] = rille.thermal.integrator(mode),
      ["database"] = rille.spectral.build { a = { 1, 2 } },
    } do
      do
        local _ <close> = object
      end
      object:free()
      assert.equal("freed " .. name, tostring(object))
      for key, method in pairs(require("rille.public").kinds[name:gsub(" ", "_")]) do
        if key ~= "free" then expect.failure(name .. " has been freed", method, object) end
      end
    end
  end)

  it("of a request outlast its integrator", function()
    local loop, at = rille.thermal.integrator(mode, { x_extent = 1 }), { k = 1, T = 0 }
    local future = loop:request(at)
    loop:free()
    expect.relative(1 / (12 * math.pi ^ 2), future:get(), 1e-9)
    expect.failure("the integrator has been freed", loop, at)
  end)
end)

on_each_device("the record of every solver", function()
  it("has converged, reason and seconds, and is never taken for options", function()
    local vis, still = rille.radio.simulate { antennas = 8 }, rille.zeros { 3, 3 }
    for _, outcome in ipairs {
      { rille.root(math.sin, { bracket = { 3, 4 } }) },
      { rille.minimize(math.cos, 3) },
      { rille.fit(function(p) return { p - 1, p - 2 } end, 0) },
      { rille.sparse.solve(rille.sparse.from_dense { { 2 } }, { 1 }) },
      { rille.gains.solve(vis, 1) },
      { rille.imaging.clean(vis, { size = 16, pixel = 0.02, threshold = 0.01 }) },
      { rille.thermal.quark_meson { cells = 50 } },
      { rille.crystal.taylor(rille.crystal.random_texture(1), { L = still, dt = { 1 } }) },
    } do
      local info = outcome[2]
      assert.same({ true, "string", "float" }, {
        info.converged,
        type(info.reason),
        math.type(info.seconds),
      })
      assert.equal(2, #rille.zeros(2, info))
    end
  end)
end)
