local eda2 = require "support.eda2"
local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local snapshot, light = rille.imaging.snapshot, 299792458

local function round(x) return x < 0 and -math.floor(0.5 - x) or math.floor(x + 0.5) end

--- The grids of the definition, as a map from cell to sums, and how many samples miss them.
local function grid_by_loops(vis, opts)
  local cells, outside = {}, 0
  local data, weight, flag, uvw =
    vis.data:totable(), vis.weight:totable(), vis.flag:totable(), vis.uvw:totable()
  for channel, frequency in vis.frequency:rows() do
    for row, baseline in ipairs(uvw) do
      local u, v = baseline[1] / light * frequency, baseline[2] / light * frequency
      local value, w, length =
        data[row][channel][1], weight[row][channel][1], math.sqrt(u * u + v * v)
      local iu, iv = round(u / opts.cell[2]), round(v / opts.cell[1])
      local used = not flag[row][channel][1]
        and w > 0
        and value.re == value.re
        and length > opts.min_uv
        and length <= opts.max_uv
      local fits = 2 * math.abs(iu) < opts.size[2] and 2 * math.abs(iv) < opts.size[1]
      outside = outside + (used and not fits and 1 or 0)
      for sign = used and fits and -1 or 2, 1, 2 do
        local key = sign * iu .. " " .. sign * iv
        local cell = cells[key] or { u = sign * iu, v = sign * iv, re = 0, im = 0, weight = 0 }
        cell.re, cell.im, cell.weight, cells[key] =
          cell.re + w * value.re, cell.im + sign * w * value.im, cell.weight + w, cell
      end
    end
  end
  return cells, outside
end

local function image_by_loops(cells, opts)
  local ny, nx = table.unpack(opts.size)
  local image = {}
  for y = 0, ny - 1 do
    image[y + 1] = {}
    for x = 0, nx - 1 do
      local sum, total = 0, 0
      for _, cell in pairs(cells) do
        local scale = opts.weighting == "uniform" and 1 / cell.weight or 1
        local angle = 2 * math.pi * (cell.u * (x - nx // 2) / nx - cell.v * (y - ny // 2) / ny)
        sum, total =
          sum + scale * (cell.re * math.cos(angle) - cell.im * math.sin(angle)),
          total + scale * cell.weight
      end
      image[y + 1][x + 1] = sum / total
    end
  end
  return image
end

--- Noise with random weights, flags and NaN.
local function messy(changes)
  local opts = {
    antennas = 9,
    radius = 6,
    frequency = { 1e8, 1.2e8, 1.5e8 },
    noise = 1,
    steps = 4,
    dtype = "complex128",
  }
  for key, value in pairs(changes or {}) do
    opts[key] = value
  end
  local vis = rille.radio.simulate(opts)
  local function draw() return rille.random.uniform(vis.data.shape) end
  vis.data[rille.lt(draw(), 0.05)] = 0 / 0
  return vis:with { weight = 3 * draw() - 0.3, flag = rille.lt(draw(), 0.1) }
end

on_each_device("snapshots", function(device)
  it("follow the definition for any size, weighting, limits and flags", function()
    for trial = 1, 12 do
      local vis = messy { steps = 2, dtype = trial % 3 == 0 and "complex64" or "complex128" }
      local opts = {
        size = { math.random(4, 13), math.random(4, 13) },
        cell = { 0.5 + math.random(), 0.5 + 2 * math.random() },
        weighting = trial % 2 == 0 and "uniform" or "natural",
        min_uv = math.random(-1, 1),
        max_uv = 3 + 3 * math.random(),
      }
      local cells, outside = grid_by_loops(vis, opts)
      local image, info = snapshot(vis, opts)
      expect.image(image_by_loops(cells, opts), image.data, trial % 3 == 0 and 1e-6 or 1e-13)
      assert.same(
        { outside, trial % 3 == 0 and "float32" or "float64" },
        { info.outside, image.data.dtype }
      )
    end
  end)

  it("give the grids on request, the centre cell too", function()
    local vis, opts =
      messy(), { size = { 5, 6 }, cell = { 2, 3 }, min_uv = -1, max_uv = 99, grids = true }
    local cells = grid_by_loops(vis, opts)
    local image, total = snapshot(vis, opts), 0
    assert.is_not_nil(cells["0 0"])
    for _, cell in pairs(cells) do
      local at = { cell.v % 5 + 1, cell.u % 6 + 1 }
      expect.near(
        { cell.re + cell.im * rille.i, cell.weight },
        { image.grid[at], image.weight_grid[at] },
        1e-13
      )
      total = total + cell.weight
    end
    expect.near({ total, total / 2 }, { image.weight_grid:sum(), image.weight }, 1e-13)
  end)

  it("round halves away from zero, and leave autocorrelations out unless asked", function()
    local vis = rille.radio.visibilities {
      data = rille.ones { 3, 1, 1 },
      uvw = { { 0.5 * light, -2.5 * light, 0 }, { 0, 0, 0 }, { 0 / 0, 0, 0 } },
      antenna1 = { 1, 1, 1 },
      antenna2 = { 2, 1, 3 },
      time = 0,
      frequency = 1,
      products = "I",
    }
    expect.equal(
      { { 4, 6 }, { 8, 2 } },
      { snapshot(vis, { size = 8, cell = 1, grids = true }).weight_grid:nonzero() }
    )
    assert.equal(2, snapshot(vis, { size = 8, cell = 1, autocorrelations = true }).samples)
  end)

  it("put a source where it is, east to the left, and by default lose no baseline", function()
    local vis =
      rille.radio.simulate { antennas = 40, sources = { { flux = 3, l = 5 / 64, m = 2 / 64 } } }
    local value, y, x = snapshot(vis, { size = { 255, 256 }, pixel = 1 / 64 }):peak()
    expect.near({ 3, 128 + 2, 129 - 5 }, { value, y, x }, 1e-3)
    assert.equal(780, snapshot(vis, { size = 31 }).samples)
  end)

  for name, pointing in pairs {
    fixed = {},
    moving = { centre = { ra = 1, dec = -0.5 }, interval = 3000 },
  } do
    it(
      "make each image of a cube as they would alone, with " .. name .. " baselines",
      function()
        local vis = messy(pointing)
        vis = vis
          :add_flags({ time = { vis.time:max() }, channels = 2 })
          :select { rows = rille.random.uniform(#vis.data):argsort() }
        local times = vis.time:sort()[{ { 1, -1, 36 } }]
        local opts = {
          size = { 7, 9 },
          cell = 1.1,
          weighting = "uniform",
          per = { "channel", "time" },
          chunk = 5,
        }
        local cube = snapshot(vis, opts)
        expect.equal(
          { times, vis.frequency, { 4, 3, 7, 9 } },
          { cube.time, cube.frequency, cube.data.shape }
        )
        assert.is_true(rille.isnan(cube.data[{ 4, 2 }]):all())
        assert.same({ 0, 0 }, { cube.samples[{ 4, 2 }], cube.weight[{ 4, 2 }] })
        for _, at in ipairs { { 1, 1 }, { 2, 3 }, { 3, 2 }, { 4, 3 } } do
          opts.per = nil
          local alone = snapshot(
            vis:select { time = { times[at[1]], times[at[1]] }, channels = at[2] },
            opts
          )
          expect.image(alone.data, cube:at(at[1], at[2]).data, 1e-13)
          assert.same({ alone.samples, alone.outside }, { cube.samples[at], cube.outside[at] })
        end
      end
    )
  end

  it("give the same cube in any chunks, and from the host", function()
    local vis = messy { dtype = "complex64", products = { "XX", "YY" } }
    for _, per in ipairs { "time", "channel", { "time", "channel" } } do
      local whole = snapshot(vis, { size = 9, per = per, grids = true })
      for _, chunk in ipairs { 1, 2, 7 } do
        local imager = rille.imaging.snapshot_imager(
          vis:to "cpu",
          { size = 9, per = per, grids = true, chunk = chunk, device = device }
        )
        local cube, total = imager(vis:to "cpu"), 0
        assert.equal("cpu", cube.data.device)
        expect.image(whole.data, cube.data, 1e-6)
        expect.equal({ whole.grid, whole.samples }, { cube.grid, cube.samples })
        for part in imager:chunks(vis) do
          total = total + part.samples:sum()
        end
        assert.equal(whole.samples:sum(), total)
        expect.image(
          whole.data:reshape({ -1, 9, 9 }):mean { axis = 1 },
          imager:mean(vis).data,
          1e-6
        )
      end
      expect.image(whole.data:reshape({ -1, 9, 9 }):mean { axis = 1 }, whole:mean().data, 1e-6)
    end
  end)

  it("image a batch far larger than the device's memory", function()
    local small <close> = rille.context(device, { memory_limit = 2 << 20 })
    local vis = rille.radio.simulate {
      antennas = 48,
      steps = 300,
      frequency = { 1e8, 2e8 },
      device = "cpu",
    }
    local cube = snapshot(vis, { size = 64, per = { "time", "channel" }, device = small })
    expect.near(rille.ones { 300, 2 }, cube.data[{ {}, {}, 33, 33 }], 1e-6)
    assert.is_true(cube.data.size * 4 > 4 * small:memory().peak)
  end)

  it("reuse an imager with no trace of earlier calls, for later times too", function()
    local vis = messy()
    local imager <close> = rille.imaging.snapshot_imager(vis, { size = 16, per = "time" })
    local first = imager(vis).data
    local later =
      imager(vis:with { data = 2 * vis.data, time = vis.time + 100, uvw = vis.uvw:copy() })
    expect.equal(
      { 2 * first, first, vis.time[1] + 100 },
      { later.data, imager(vis).data, later.time[1] }
    )
    expect.failure("in their uvw; make a new imager", imager, vis:with { uvw = 2 * vis.uvw })
    expect.failure("in their frequencies", imager, vis:select { channels = 1 })
    expect.failure("in their rows for each time", imager, vis:with { time = 0 })
    imager:free()
    expect.failure("has been freed", imager, vis)
  end)

  it("say why there is no image", function()
    local vis = messy()
    expect.failure("each is flagged", snapshot, vis:with { flag = true }, { size = 8 })
    expect.failure("between min_uv and max_uv", snapshot, vis, { size = 8, min_uv = 1e3 })
    expect.failure("use a larger cell", snapshot, vis, { size = 8, cell = 1e-3 })
    expect.failure("have no uvw", snapshot, vis:with { uvw = false }, { size = 8 })
    expect.failure("1 to 32768 pixels", snapshot, vis, { size = 1e6 })
    expect.failure("did you mean 'uniform'", snapshot, vis, { size = 8, weighting = "unifrom" })
    expect.failure("option 'size' is required", snapshot, vis)
  end)
end)

on_each_device("EDA2 snapshots", function()
  local function reference(name)
    return (rille.load(files.data("imaging/expected/eda2_" .. name)))
  end

  for dtype, tolerance in pairs { complex64 = 1e-6, complex128 = 1e-12 } do
    local function read(day)
      local vis = eda2(day)
      return vis:with { data = vis.data:astype(dtype) }
    end

    files.with_data("equal the PaCER imager's, in " .. dtype, function()
      local sky = snapshot(read "20211116", { size = 180, cell = 1 / math.pi })
      expect.image(
        reference("20211116_pacer.fits"):flip({ axis = 1 }):roll(1, { axis = 1 }),
        sky.data,
        1e-6
      )
      local vis, opts = read "20200209", { size = 180, cell = 0.412697967 }
      local with_dead = snapshot(vis:with { flag = false }, opts)
      expect.image(
        reference("20200209_pacer.fits"):flip({ axis = 2 }):roll(1, { axis = 2 }),
        with_dead.data,
        1e-6
      )
      local sun = snapshot(vis, opts)
      expect.near({ 55883.80, 26565 }, { sun:peak(), sun.samples }, 1e-6)
    end)

    files.with_data("equal the reference for uniform weights, in " .. dtype, function()
      local sky =
        snapshot(read "20211116", { size = 61, cell = 0.5, min_uv = 2, weighting = "uniform" })
      expect.image(reference "20211116_nearest_uniform.npy", sky.data, tolerance)
      assert.equal(30633, sky.samples)
    end)
  end
end)
