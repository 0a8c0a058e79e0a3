local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.spectral"

local build, pi = rille.spectral.build, math.pi
local roundings = { float64 = 1e-12, float32 = 1e-5 }

local function random_samples(shape, count)
  local samples = {}
  for k = 1, count do
    samples[("f%02d"):format(k)] = 10 ^ (3 * (k % 5) - 6) * rille.random.normal(shape)
  end
  return samples
end

local function random_indices(shape, count)
  return (rille.random.uniform { count, #shape } * rille.array(shape) + 1):astype "int32"
end

local function samples_at(samples, db, indices)
  local key, columns = {}, {}
  for axis = 1, #db.shape do
    key[axis] = indices[{ {}, axis }]
  end
  for k, name in ipairs(db.names) do
    columns[k] = samples[name][key]
  end
  return rille.stack(columns, { axis = 2 })
end

--- Trigonometric interpolation by its closed form, one axis after another. `places` count from 0.
local function interpolated(samples, places)
  local values = samples:reshape { 1, -1 }
  for axis, length in ipairs(samples.shape) do
    local angle = pi * (places[{ {}, { axis, axis } }] - rille.arange(0, length - 1)) / length
    local kernel = rille.sin(length * angle)
      / length
      / (length % 2 == 0 and rille.tan or rille.sin)(angle)
    values = (values:reshape { #values, length, -1 } * kernel:reshape { -1, length, 1 }):sum {
      axis = 2,
    }
  end
  return values
end

on_each_device("spectral lookup", function(device)
  it("gives back the samples, on any grid and by any method", function()
    for case = 1, 24 do
      local shape, dtype = {}, case % 2 == 0 and "float32" or "float64"
      local axes = case % 8 + 1
      for axis = 1, axes do
        shape[axis] = math.random(math.ceil(3000 ^ (1 / axes)))
      end
      local samples = random_samples(shape, math.random(case % 3 == 0 and 20 or 3))
      local db = build(samples, { dtype = dtype, layout = case % 5 == 0 and "per_dataset" or nil })
      local indices = random_indices(shape, math.random(300))
      for _, method in ipairs { "sum", "table", "slice", "auto" } do
        if method == "slice" then indices[{ {}, math.random(axes) }] = 1 end
        local values, info = db:lookup(indices, { method = method })
        assert.equal(dtype, values.dtype)
        assert.is_true(method == "auto" or method == info.method)
        local wrong = support.error(samples_at(samples, db, indices), values)
        assert(wrong < roundings[dtype], ("%s by %s: %g"):format(db, method, wrong))
      end
    end
  end)

  it("interpolates between them, with Nyquist rows, outside the bounds too", function()
    local shapes = { { 7 }, { 8 }, { 1, 2 }, { 4, 5 }, { 6, 4, 2 }, { 2, 3, 4, 2, 5 } }
    for case, shape in ipairs(shapes) do
      local samples, starts = rille.random.normal(shape), rille.random.normal(#shape)
      local ends = starts + 0.1 + case
      local places = (rille.random.uniform { 200, #shape } * 7 - 3) * rille.array(shape)
      local x = starts + places / rille.array(shape) * (ends - starts)
      local db, expected =
        build({ f = samples }, { starts = starts, ends = ends }), interpolated(samples, places)
      assert.is_true(support.error(expected, db:evaluate(x)) < 1e-12)
      local tolerance = #shape > 3 and 0.03 or 1e-5
      assert.is_true(
        support.error(expected, db:evaluate(x, { method = "table", tolerance = tolerance }))
          < 2 * tolerance
      )
    end
  end)

  it("sums many points in float32, on grids of powers of two and on others #slow", function()
    for _, case in ipairs {
      { { 8, 4, 2, 16 }, 9 },
      { { 256, 2 }, 2 },
      { { 7, 6, 5 }, 11 },
      { { 3, 2, 4, 3, 3 }, 9 },
    } do
      local shape, samples = case[1], random_samples(case[1], case[2])
      local db, indices = build(samples, { dtype = "float32" }), random_indices(shape, 9001)
      local values = db:lookup(indices, { method = "sum" })
      assert.is_true(support.error(samples_at(samples, db, indices), values) < 1e-5)
      local places = rille.random.uniform { 9001, #shape } * rille.array(shape)
      values = db:evaluate(places / rille.array(shape) * 2 * pi)
      assert.is_true(
        support.error(interpolated(samples.f02, places), values[{ {}, { 2, 2 } }]) < 1e-5
      )
    end
  end)

  -- A GPU takes three axes of multiples of 32 by subgrids, and packs cells of nine datasets.
  it("gives a sparse series in float32 on long axes, by every method", function()
    local function series(shape, count, repeats)
      local file = { grid_starts = rille.zeros(#shape), grid_ends = shape }
      local numbers = random_indices(shape, 1500) - 1
      numbers[{ {}, -1 }] = numbers[{ {}, -1 }] % (shape[#shape] // 2 + 1)
      numbers[{ {}, 1 }] = numbers[{ {}, 1 }] // repeats * repeats
      file.grid_dims, file.unified_coords = rille.array(shape, { dtype = "int32" }), numbers
      for name, values in pairs(random_samples({ 2, #numbers }, count)) do
        file[name .. "_vals"] = (values[1] + rille.i * values[2]) / rille.arange(1, #numbers)
      end
      local path = os.tmpname()
      rille.save(path, file, { format = "hdf5" })
      return rille.spectral.read(path, { dtype = "float32" }), os.remove(path)
    end
    for _, case in ipairs { { { 32, 3, 96, 32 }, 11, 1 }, { { 128, 32, 32 }, 9, 2 } } do
      local db = series(table.unpack(case))
      local step = device == "cpu" and 1 or 1500 -- subgrids take a sum only of many points
      local indices, some = random_indices(db.shape, 300 * step + 1), { { 1, -1, step } }
      for _, method in ipairs { "sum", "table", "table", #db.shape > 3 and "slice" or nil } do
        if method == "slice" then indices[{ {}, 2 }] = 3 end
        local exact = db:with({ dtype = "float64" }):lookup(indices[some], { method = "sum" })
        local wrong = support.error(exact, db:lookup(indices, { method = method })[some])
        local limit = method == "sum" and 2e-6 or 1e-6 -- a lesser card sums on its tensor cores
        assert(wrong < limit, ("%s by %s: %g"):format(db, method, wrong))
      end
    end
  end)

  it("finds bad points, and serves new ones, while it reads the table of the last call", function()
    local samples = random_samples({ 6, 5 }, 10)
    local db, opts = build(samples, { dtype = "float32" }), { method = "table" }
    for _, dtype in ipairs { "int32", "int32", "int64", "float32" } do
      local indices = random_indices(db.shape, 77)
      local values = db:lookup(indices:astype(dtype), opts)
      assert.is_true(support.error(samples_at(samples, db, indices), values) < 1e-6)
    end
    for _, bad in ipairs { 1 << 30, -7, 0 / 0 } do
      local dtype = math.type(bad) == "integer" and "int32" or "float64"
      local indices = rille.array({ { 1, 1 }, { bad, 2 } }, { dtype = dtype })
      expect.failure("point 2 has index", db.lookup, db, indices, opts)
    end
  end)

  it("keeps its digits on a long axis", function()
    local samples, indices = { f = rille.random.normal(100003) }, random_indices({ 100003 }, 20)
    local db = build(samples)
    assert.is_true(
      support.error(samples_at(samples, db, indices), db:lookup(indices, { method = "sum" }))
        < 1e-12
    )
  end)

  it("makes tables only as long as the function's own period", function()
    local x = rille.arange(0, 4095) * 2 * pi / 4096
    local db = build(
      { f = rille.cos(512 * x) + 0 * x:reshape({ -1, 1 })[{ { 1, 50 } }] },
      { tolerance = 1e-9 }
    )
    local values, info = db:lookup({ { 7, 1 }, { 9, 4093 }, { 50, 2 } }, { method = "table" })
    expect.near({ { 1 }, { -1 }, { 0.5 ^ 0.5 } }, values, 1e-9)
    assert.is_true(info.bytes < 1000)
  end)

  it("meets a spline's tolerance, and knows its error", function()
    local db = build(random_samples({ 12, 9, 10 }, 3), { rows = 200 })
    local x = rille.random.uniform { 4000, 3 } * 2 * pi
    for _, method in ipairs { "table", "slice" } do
      if method == "slice" then x[{ {}, 2 }] = 0.37 end
      local exact = db:evaluate(x)
      for _, tolerance in ipairs { 0.05, 1e-3, 1e-6 } do
        local values, info = db:evaluate(x, { tolerance = tolerance, method = method })
        local ratio = support.error(exact, values) / info.error
        assert.is_true(info.error <= tolerance and info.order >= 2)
        assert.is_true(math.abs(ratio - 1) < (method == "table" and 0.1 or 0.4), ratio)
      end
    end
    assert.equal("sum", select(2, db:evaluate(x)).method)
  end)

  it("chooses by cost, and keeps its tables within the budget", function()
    local samples = random_samples({ 32, 32, 32, 16 }, 1)
    local db, indices = build(samples, { rows = 20000 }), random_indices({ 32, 32, 32, 16 }, 100000)
    local function method(...) return select(2, db:lookup(...)).method end
    assert.equal("sum", method(indices[{ { 1, 2 } }]))
    assert.equal("sum", method(indices[{ { 1, 2000 } }], { memory = 0 }))
    local shared = indices:copy()
    shared[{ {}, 4 }] = 3
    local sliced, info = db:lookup(shared, { memory = 4e6 })
    assert.same({ "slice", false }, { info.method, info.reused })
    assert.is_true(select(2, db:lookup(shared)).reused)
    shared[{ {}, 4 }] = 4
    assert.is_false(select(2, db:lookup(shared, { memory = 4e6 })).reused)
    assert.equal("table", method(indices))
    assert.equal("table", method(indices[{ { 1, 2 } }]))
    shared[{ {}, 4 }] = 3
    expect.near(sliced[{ { 1, 99 } }], db:lookup(shared[{ { 1, 99 } }]), 1e-12)
    assert.is_true(select(2, db:lookup(shared, { memory = 4e6 })).bytes <= 4e6)
    db:forget()
    assert.equal(0, select(2, db:lookup(indices[{ { 1, 2 } }])).bytes)
    local few, calls = indices[{ { 1, 50 } }], 1
    while method(few) == "sum" and calls < 1000 do
      calls = calls + 1
    end
    assert.is_true(calls > 1 and calls < 1000)
  end)

  it("falls back on the sum if a table does not fit beside other arrays", function()
    local context <close> = rille.context(device, { memory_limit = 8e6 })
    local samples = random_samples({ 128, 128, 64 }, 1)
    local db = build(samples, { rows = 3000 }):with { device = context, memory = 1e9 }
    local indices = random_indices(db.shape, 40000)
    local values, info = db:lookup(indices:to(context))
    assert.equal("sum", info.method)
    expect.near(
      db:with({ device = device }):lookup(indices[{ { 1, 9 } }]),
      values[{ { 1, 9 } }],
      1e-12
    )
  end)

  it("takes points of any shape and real type", function()
    local db = build { a = { { 1, 2, 3 }, { 4, 5, 6 } }, zero = rille.zeros { 2, 3 } }
    expect.near({ 6, 0 }, db:lookup { 2, 3 }, 1e-14)
    expect.near({ { { 2, 0 } } }, db:lookup({ { { 0, 1 } } }, { base = 0 }), 1e-14)
    for _, dtype in ipairs { "uint8", "int32", "int64", "float32" } do
      local across = rille.array({ { 1, 2 }, { 3, 1 } }, { dtype = dtype }):transpose()
      expect.near({ { 3, 0 }, { 4, 0 } }, db:lookup(across), 1e-14)
    end
    assert.same({ 0, 2 }, db:lookup(rille.zeros { 0, 2 }).shape)
    expect.near(
      { 0 },
      build({ zero = { 0, 0, 0 } }):evaluate(1, { method = "table", tolerance = 0.1 }),
      0
    )
  end)

  it("refuses bad points and methods by name", function()
    local db = build { a = rille.ones({ 4, 5 }):cumsum { axis = 2 } ^ 2 }
    local two = { { 1, 1 }, { 2, 2 } }
    expect.failure(
      "point 2 has index 6 on axis 2, not a whole number from 1 to 5",
      db.lookup,
      db,
      { { 1, 1 }, { 4, 6 }, { 9, 9 } }
    )
    expect.failure("give base = 0", db.lookup, db, { 0, 1 })
    expect.failure("index 1.5 on axis 1", db.lookup, db, { 1.5, 1 })
    expect.failure("base must be from 0 to 1", db.lookup, db, two, { base = 2 })
    expect.failure("point 1 is at inf on axis 2", db.evaluate, db, { 1, math.huge })
    expect.failure("each needs 2 values", db.evaluate, db, { 1, 2, 3 })
    expect.failure("must be real", db.evaluate, db, { 1, rille.i })
    expect.failure(
      "an axis on which all the points are equal",
      db.lookup,
      db,
      two,
      { method = "slice" }
    )
    expect.failure("give a 'tolerance'", db.evaluate, db, two, { method = "table" })
    expect.failure("may be 0 to 0.1", db.evaluate, db, two, { tolerance = 1 })
    expect.failure(
      "raise the option 'memory'",
      db.lookup,
      db,
      two,
      { method = "table", memory = 10 }
    )
    db:free()
    expect.failure("has been freed", db.lookup, db, two)
  end)
end)
