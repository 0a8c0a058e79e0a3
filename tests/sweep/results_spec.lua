local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local warnings = require "support.warnings"

local nan = 0 / 0

local function products(opts)
  return rille.sweep(
    { a = { 2, 1 }, b = { 10, 30, 20 } },
    function(p)
      return { product = p.a * p.b, pair = { p.a, p.b }, label = p.a == 1 and 'one, "1"' or nil }
    end,
    opts
  )
end

--- The layers that a plot of results has, each as its kind and arguments.
local function layers_of(results, ...)
  local methods, layers, usual = require("rille.plot.figure").methods, {}, {}
  for _, kind in ipairs { "line", "scatter", "image" } do
    usual[kind] = methods[kind]
    methods[kind] = function(figure, ...)
      local opts = select(-1, ...)
      layers[#layers + 1] = { kind = kind, label = opts.label, ... }
      return usual[kind](figure, ...)
    end
  end
  local ran, figure = pcall(results.plot, results, ...)
  for kind, method in pairs(usual) do
    methods[kind] = method
  end
  assert(ran, figure)
  figure:save(files.scratch "sweep.png")
  return layers
end

on_each_device("a sweep's results", function(device)
  it("come back from the store to the last bit", function()
    local path = files.scratch(device .. "-bits.db")
    local plain =
      { tiny = 5e-324, third = 1 / 3, large = math.maxinteger, infinite = -math.huge, no = false }
    plain.text, plain.bytes, plain.empty, plain.long =
      "é'); DROP TABLE cells; --", "\0\255", "", ("x"):rep(1e4)
    plain["a \"b' c"], plain.whole = true, 2.0
    local arrays = {
      nan = nan,
      z = 1 / 3 - rille.i,
      none = rille.zeros { 0, 3 },
      wide = rille.random.normal({ 40, 50 }):transpose(),
    }
    for dtype in ("bool uint8 int32 int64 float32 complex64 complex128"):gmatch "%w+" do
      arrays[dtype] = rille.eye(2):astype(dtype)
    end
    rille.sweep(
      { x = 1 },
      function() return require("rille.options").merge(plain, arrays, { zero = -0.0 }) end,
      { store = path }
    )
    local row = rille.results(path)[1]
    for name, value in pairs(plain) do
      assert.same({ value, math.type(value) }, { row[name], math.type(row[name]) })
    end
    for name, value in pairs(arrays) do
      expect.equal(value, row[name], name)
    end
    assert.same(
      { -math.huge, "complex64", { 0, 3 } },
      { 1 / row.zero, row.complex64.dtype, row.none.shape }
    )
    assert.same(
      { "done", rille.use().name, rille.use().name },
      { row.status, row.device, row.wide.device }
    )
  end)

  it("form grids in the sweep's order, and rising when read later", function()
    local path = files.scratch(device .. "-grid.db")
    local values, axes = products({ store = path }):grid "product"
    expect.equal({ { 20, 60, 40 }, { 10, 30, 20 } }, values)
    expect.equal({ 10, 30, 20 }, axes.b)
    local stored = rille.results(path)
    expect.equal(
      { { 10, 20 }, { 20, 40 }, { 30, 60 } },
      stored:grid("product", { axes = { "b", "a" } })
    )
    expect.equal(
      { { 1, 20 }, { 2, 20 } },
      stored:filter({ b = 20 }):grid("pair", { axes = { "a" } })
    )
    expect.failure("'b' varies too", stored.grid, stored, "product", { axes = { "a" } })
    expect.failure("did you mean 'product'", stored.grid, stored, "produkt")
    expect.failure("'label' holds text", stored.grid, stored, "label")
    local diagonal = rille.sweep({ { a = 1, b = 1 }, { a = 2, b = 2 } }, function() return true end)
    expect.equal({ { 1, nan }, { nan, 1 } }, diagonal:grid "value")
  end)

  it("are found in a store by their parameters", function()
    local store = files.scratch("named_" .. rille.use().name .. ".db")
    products { store = store }
    rille.sweep({ c = { 1 } }, function() return 1 end, { store = store })
    assert.equal(6, #rille.results(store, { parameters = { "b", "a" } }))
    expect.failure("entry 1 of parameters", rille.results, store, { parameters = { 1, 2 } })
  end)

  it("are filtered, ranked and walked", function()
    local results = products()
    expect.equal({ 20, 40, 10, 20 }, results:filter({ b = { 10, 20 + 1e-14 } }):column "product")
    assert.equal(3, #results:filter { label = 'one, "1"' })
    expect.failure("a must be a number", results.filter, results, { a = coroutine.create(print) })
    assert.equal(0, #results:filter(function(row) return row.product > 60 end))
    assert.same(
      { 10, 60 },
      { results:best("product").product, results:best("product", { goal = "max" }).product }
    )
    local many, sum =
      rille.sweep({ k = rille.arange(600) }, function(p) return p.k > 1 and p.k or nan end), 0
    for position, row in ipairs(many:filter(function(row) return row.k % 2 == 0 end):rows()) do
      sum = sum + row.value / position
    end
    assert.same({ 600, 2, 600 }, { sum, many:best("value").k, many[-1].k })
  end)

  it("leave their names to the user", function()
    local row = rille.sweep({ seed = 7 }, function(p)
      p.error, p.status = 0.5, "fine"
      return p
    end)[1]
    assert.same({ 7, 0.5, "fine", "done" }, { row.seed, row.error, row.status, row.point_status })
    warnings(function()
      for text, value in pairs {
        ["the name of a parameter"] = { x = 2 },
        ["the result 'f' must be"] = { f = print },
      } do
        assert.matches(text, rille.sweep({ x = 1 }, function() return value end)[1].error)
      end
    end)
  end)

  it("are saved as CSV and HDF5", function()
    local results, csv, hdf5 = products(), files.scratch "r.csv", files.scratch "r.h5"
    assert.matches("'pair' holds arrays", warnings(function() results:save(csv) end))
    assert.matches(
      '^a,b,label,product,status\n2,10,[^,]*,20,done\n.*\n1,10,"one, ""1""",10,done\n',
      files.read(csv)
    )
    results:save(hdf5)
    expect.equal({ 2, 30 }, rille.load(hdf5).pair[2])
    local function f(p) return { ["a/b"] = rille.ones(p.n), z = p.n * rille.i } end
    rille.sweep({ n = { 1, 2 } }, f):save(hdf5)
    expect.equal({ 1, 1 }, rille.load(hdf5, { dataset = "a%2Fb/2" }))
    rille
      .sweep({ n = 2 }, function() return { z = 1 + 2 * rille.i } end)
      :save(csv, { columns = { "z" } })
    assert.equal("z_re,z_im\n1,2\n", files.read(csv))
  end)

  it("are plotted as curves, a heat map or scattered points", function()
    local curves = layers_of(products(), "product")
    assert.same({ 2, "line", "a = 2" }, { #curves, curves[1].kind, curves[1].label })
    expect.equal({ { 10, 20, 30 }, { 20, 40, 60 } }, { curves[1][1], curves[1][2] })
    expect.equal(
      { { 10, 20, 30 }, { 20, 40, 60 } },
      layers_of(products(), "product", { y = "a" })[1][1]
    )
    local samples = rille.samples({ a = { 0, 1 }, b = { 0, 1 } }, { count = 9 })
    assert.equal("scatter", layers_of(rille.sweep(samples, function(p) return p.a end))[1].kind)
    local cube = rille.sweep({ a = { 1, 2 }, b = { 1, 2 }, c = { 1, 2 } }, function() return 1 end)
    expect.failure("varies too", cube.plot, cube)
  end)

  it("take no more memory for more points", function()
    local function held_at_end(count)
      local context <close>, usual = rille.context(), rille.use()
      rille.use(context)
      local results = rille.sweep({ a = rille.arange(50), b = rille.arange(count) }, function(p)
        local held
        if p.a == 50 and p.b == count then
          collectgarbage()
          collectgarbage() -- the first only finalises dead arrays, however many there are
          held = collectgarbage "count"
        end
        return { held = held, a = p.a, sums = rille.ones({ 2, 2 ^ 14 }):sum { axis = 2 } }
      end)
      rille.use(usual)
      return results[-1].held, context:memory().peak
    end
    local few, many, peak = held_at_end(2), held_at_end(80)
    assert.is_true(many - few < 100, "kilobytes of Lua")
    -- Half of all that the points make. Dead arrays may reach 256 MiB before they are collected.
    assert.is_true(peak < 50 * 80 * 2 ^ 18 / 2)
  end)
end)
