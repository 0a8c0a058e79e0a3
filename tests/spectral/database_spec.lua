local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.spectral"

local build, read, with_data = rille.spectral.build, rille.spectral.read, files.with_data

local function whole_grid(shape)
  local size, columns = rille.array(shape):prod(), {}
  local rest = rille.arange(0, size - 1)
  for axis = #shape, 1, -1 do
    columns[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
  end
  return rille.stack(columns, { axis = 2 })
end

local function smooth(seed)
  local x, y =
    rille.meshgrid(rille.arange(0, 23) * math.pi / 12, rille.arange(0, 20) * math.pi / 10.5)
  return rille.exp(rille.sin(x + seed) * rille.cos(y - seed))
end

on_each_device("a spectral database", function()
  it("keeps the fewest rows that meet a tolerance", function()
    local samples = { a = smooth(1), b = 1e-9 * smooth(2), flat = rille.full({ 21, 24 }, 0.1) }
    for _, layout in ipairs { "unified", "per_dataset" } do
      for _, tolerance in ipairs { 0.1, 1e-3, 1e-10 } do
        local db = build(samples, { tolerance = tolerance, layout = layout })
        local values = db:lookup(whole_grid(db.shape))
        for k, name in ipairs(db.names) do
          local wrong = support.error(samples[name]:flatten(), values[{ {}, k }])
          assert.is_true(wrong <= db.errors[name] + 1e-15 and db.errors[name] <= tolerance)
          assert.is_true(wrong >= 0.7 * db.errors[name] or name == "flat")
        end
        local fewer = db:truncate({ rows = db.rows - 1 }).errors
        assert.is_true(math.max(fewer.a, fewer.b) > tolerance)
        assert.equal(
          db.rows,
          build(samples, { layout = layout }):truncate({ tolerance = tolerance }).rows
        )
      end
    end
    expect.failure(
      "leave an error of",
      function() build(samples, { rows = 3 }):truncate { tolerance = 1e-9 } end
    )
  end)

  it("keeps the mean first, and lets no unit decide the rest", function()
    local x = rille.arange(0, 15) * math.pi / 8
    local db = build(
      { big = 1 + 1e6 * (rille.cos(x) + 0.9 * rille.cos(2 * x)), small = 1e-6 * rille.cos(5 * x) },
      { rows = 3 }
    )
    expect.near({ 1e6 + 1, 1e-6 }, db:lookup(1), 1e-12)
    expect.near({ 1, 0 }, db:truncate({ rows = 1 }):lookup(1), 1e-9)
    expect.near({ 1e6 / 2 + 1, 1e-6 }, db:truncate({ terms = 4 }):lookup(1), 1e-12)
  end)

  it("is saved and read in each layout, with its tensors, order and errors", function()
    local samples = { z = rille.random.normal { 5, 6 }, t = rille.random.normal { 2, 3, 5, 6 } }
    local db = build(samples, { rows = 11, starts = { -1, 2 }, ends = 7 })
    assert.same({ "t_00", "t_01", "t_02", "t_10", "t_11", "t_12", "z" }, db.names)
    db = db:with { names = { "z", table.unpack(db.names, 1, 6) } }
    local path, x = files.scratch "db.hdf5", rille.random.normal { 9, 2 }
    for layout, shapes in pairs {
      unified = { unified_coords = { 11, 2 }, t_12_vals = { 11 } },
      per_dataset = { t_coords = { 2, 3, 11, 2 }, t_vals = { 2, 3, 11 }, z_vals = { 11 } },
      raw = { t = { 2, 3, 5, 6 }, z = { 5, 6 } },
    } do
      db:save(path, { layout = layout })
      for name, shape in pairs(shapes) do
        assert.same(shape, rille.load(path)[name].shape)
      end
      local back = read(path)
      assert.same(db.names, back.names)
      expect.near(db:evaluate(x), back:evaluate(x), 1e-13)
      expect.near(db.errors.t_01, back.errors.t_01, 0.05)
    end
    local ragged = build(
      { t = rille.stack { smooth(1), smooth(1) ^ 4 } },
      { layout = "per_dataset", tolerance = 1e-3, ends = { 1, 1 } }
    )
    ragged:save(path)
    expect.equal(ragged:evaluate(x), read(path):evaluate(x))
    expect.failure("save it as 'per_dataset'", ragged.save, ragged, path, { layout = "unified" })
    expect.failure(
      "cannot stand for a dataset",
      function() build({ ["a/b"] = { 1 } }):save(path) end
    )
    assert.same(ragged.names, read(path).names)
    build({ long = rille.arange(70000) }, { rows = 5 }):save(path)
    assert.same({ 70000 }, read(path).shape)
  end)

  it("ranks the rows of a file of samples by the datasets that are asked for", function()
    local x, path = rille.arange(0, 15) * math.pi / 8, files.scratch "samples.hdf5"
    local slow = rille.cos(x)
    build({ a = slow, b = slow, c = rille.cos(5 * x) }):save(path, { layout = "raw" })
    expect.near({ 1 }, read(path, { names = { "c" }, rows = 2 }):lookup(1), 1e-12)
  end)

  it("names each fault of a file", function()
    local path = files.scratch "bad.hdf5"
    local function integers(values) return rille.array(values, { dtype = "int32" }) end
    local function refuses(text, changes, attributes)
      local content = {
        grid_dims = integers { 4, 6 },
        grid_starts = { 0, 0 },
        grid_ends = { 1, 1 },
        unified_coords = integers { { 0, 0 }, { 3, 3 } },
        a_vals = rille.array { 1, rille.i },
      }
      for name, value in pairs(changes) do
        content[name] = value or nil
      end
      rille.save(path, content, { attributes = attributes, overwrite = true })
      expect.failure("bad.hdf5: " .. text, read, path)
    end
    refuses("the dataset 'grid_ends' is missing", { grid_ends = false })
    refuses("the dataset 'a_coords' is missing", { unified_coords = false })
    refuses("the datasets 'NAME_vals' are missing", { a_vals = false })
    refuses(
      "the dataset 'b_vals' is missing",
      { unified_coords = false, a_vals = false, b_coords = integers { { 0, 0 } } }
    )
    refuses("'a_vals' has shape 3, but 'unified_coords' has 2x2", { a_vals = { 1, 2, 3 } })
    refuses("'grid_starts' must list 2 numbers", { grid_starts = { 0 } })
    refuses("'unified_coords' has shape 2x1", { unified_coords = integers { { 0 }, { 1 } } })
    refuses(
      "'unified_coords' has the wave number 4 on axis 2, not 0 to 3",
      { unified_coords = integers { { 0, 0 }, { 3, 4 } } }
    )
    refuses(
      "'unified_coords' has the wave number 4 on axis 1",
      { unified_coords = integers { { 0, 0 }, { 4, 0 } } }
    )
    refuses("'grid_dims' gives axis 2 0 samples", { grid_dims = integers { 4, 0 } })
    refuses("'grid_ends' must be above 'grid_starts', but on axis 1", { grid_ends = { 0, 1 } })
    refuses("'a_vals' has values that are not finite", { a_vals = { 1, 0 / 0 } })
    refuses(
      "'s' has shape 4x5, but the grid is 4x6",
      { unified_coords = false, a_vals = false, s = rille.ones { 4, 5 } }
    )
    refuses("axis 1 has 2000000000 samples", { grid_dims = integers { 2e9, 6 } })
    refuses("its format is 2", {}, { rille_format = 2 })
  end)

  it("names each fault of samples", function()
    expect.failure("a table of samples by name", build, rille.ones(3))
    expect.failure(
      "'b' has shape 4, but the grid is 3",
      build,
      { a = rille.ones(3), b = rille.ones(4) }
    )
    expect.failure("'a' has values that are not finite", build, { a = { 1, math.huge } })
    expect.failure("'a' is complex", build, { a = { 1, rille.i } })
    expect.failure("'a' has no axis of samples", build, { a = rille.zeros(0) })
    expect.failure(
      "its end must be above its start",
      build,
      { a = { 1 } },
      { starts = 1, ends = 1 }
    )
    expect.failure(
      "ends has 2 values, but the grid has 1 axes",
      build,
      { a = { 1 } },
      { ends = { 1, 2 } }
    )
    expect.failure("two datasets called 't_0'", build, { t = { { 1 }, { 2 } }, t_0 = { 1 } })
    expect.failure("rows must be", build, { a = { 1 } }, { rows = 0 })
  end)

  for dtype, tolerance in pairs { float64 = 1e-12, float32 = 1e-5 } do
    local function check_table(file, name, cases)
      for suffix, limits in pairs(cases) do
        limits.dtype = dtype
        local db, off = read(support.path("hpp/" .. file .. ".hdf5"), limits), name:find "off"
        local axes = {
          table.unpack(
            off and { "x0", "x1", "x2", "x3" } or { "j0", "j1", "j2", "j3" },
            1,
            #db.shape
          ),
        }
        local points = support.columns("hpp/" .. name .. ".csv", axes)
        local expected = support.columns("hpp/" .. name .. ".csv", db.names, suffix)
        for _, method in ipairs { "sum", not off and #axes == 3 and "table" or nil } do
          local values = off and db:evaluate(points)
            or db:lookup(points, { base = 0, method = method })
          assert.is_true(support.error(expected, values) < tolerance)
        end
        for row = 1, off and 0 or 2 do
          local line = points[{ { row, row } }] + rille.zeros { 2, 1 }
          line[{ 2, { 1, -2 } }] = (line[{ 2, { 1, -2 } }] + 1) % 5
          expect.image(expected[row], db:lookup(line, { base = 0, method = "slice" })[1], tolerance)
        end
      end
    end

    it("gives the reference values of HPP's layouts in " .. dtype, function()
      for _, file in ipairs { "small_unified", "small_raw" } do
        check_table(file, "small_unified_on_grid", {
          [""] = {},
          _rows40 = file ~= "small_raw" and { rows = 40 } or nil,
          _terms32 = file ~= "small_raw" and { terms = 32 } or nil,
        })
        check_table(file, "small_unified_off_grid", { [""] = {} })
      end
      check_table("small_per_dataset", "small_per_dataset_on_grid", { [""] = {} })
    end)

    with_data("gives the reference values of copper's database in " .. dtype, function()
      check_table(
        "copper128_unified",
        "copper128_on_grid",
        { [""] = {}, _rows1024 = { rows = 1024 }, _terms8192 = { terms = 8192 } }
      )
      check_table("copper128_unified", "copper128_off_grid", { [""] = {} })
      assert.equal(4183, read(support.path "hpp/copper128_unified.hdf5", { terms = 8192 }).rows)
    end)
  end

  it("chooses the rows that the reference files have", function()
    for layout, file in pairs { unified = "small_unified", per_dataset = "small_per_dataset" } do
      local made = read(support.path "hpp/small_raw.hdf5", { layout = layout, rows = 40 })
      local given = read(support.path("hpp/" .. file .. ".hdf5"), { rows = 40 })
      local grid = whole_grid(made.shape)
      assert.is_true(support.error(given:lookup(grid), made:lookup(grid)) < 1e-12)
    end
  end)
end)
