local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local imaging = rille.imaging

local function observe(dtype)
  local vis = rille.radio.simulate {
    antennas = 30,
    steps = 22,
    frequency = { 1e8, 1.2e8, 1.5e8 },
    noise = 1,
    dtype = dtype,
  }
  local flag = rille.lt(rille.random.uniform(vis.data.shape), 0.1)
  flag[{ rille.eq(vis.time, vis.time[1]), 2 }] = true
  return vis:with { flag = flag }
end

on_each_device("a large batch of snapshots", function()
  it("equals its images made one by one, at any size", function()
    for k, size in ipairs {
      { 180, 180 },
      { 63, 45 },
      { 512, 264 },
      { 26, 1400 },
      { 1, 2 },
      { 34, 38 },
      { 360, 385 },
    } do
      local vis = observe(k % 3 == 2 and "complex128" or "complex64")
      local opts = { size = size, cell = { 30 / size[1], 36 / size[2] }, min_uv = 0, max_uv = 14 }
      opts.weighting, opts.per = k % 2 == 0 and "uniform" or "natural", { "time", "channel" }
      if k == 5 then opts.cell = 50 end
      local cube = imaging.snapshot(vis, opts)
      assert.is_true(rille.isnan(cube.data[{ 1, 2 }]):all())
      opts.per = nil
      local one = imaging.snapshot(
        vis:select { rows = rille.eq(vis.time, vis.time[-1]), channels = 3 },
        opts
      ).data
      local apart = rille.linalg.norm(cube.data[{ -1, 3 }] - one) / rille.linalg.norm(one)
      assert.is_true(apart < (k % 3 == 2 and 1e-13 or 1e-6), k .. ": " .. apart)
    end
  end)

  it("gives each image's peak and noise, from data that stay on the CPU", function()
    local vis, opts = observe "complex64", { size = 36, per = { "time", "channel" }, chunk = 7 }
    local pixels = imaging.snapshot(vis, opts).data[{ 5, 3 }]:reshape(-1):totable()
    opts.device, vis = rille.use(), vis:to "cpu"
    local imager = imaging.snapshot_imager(vis, opts)
    local found, sum, squares = imager:statistics(vis), 0, 0
    local place = (found.y[{ 5, 3 }] - 1) * 36 + found.x[{ 5, 3 }]
    expect.near(
      { pixels[place], pixels[place] },
      { math.max(table.unpack(pixels)), found.peak[{ 5, 3 }] },
      1e-6
    )
    local function median(list)
      table.sort(list)
      return (list[648] + list[649]) / 2
    end
    local middle = median(pixels)
    for k, value in ipairs(pixels) do
      pixels[k], sum, squares =
        math.abs(value - middle), sum + value / 1296, squares + value ^ 2 / 1296
    end
    expect.relative(1.4826 * median(pixels), found.noise[{ 5, 3 }], 1e-5)
    expect.relative(
      (squares - sum ^ 2) ^ 0.5,
      imager:statistics(vis, { noise = "std" }).noise[{ 5, 3 }],
      1e-5
    )
    assert.is_true(rille.isnan(found.peak[{ 1, 2 }]))
  end)
end)

on_each_device("a snapshot of odd size", function()
  it("is untouched by a neighbour that is empty, far brighter or zero", function()
    for _, dtype in ipairs { "complex64", "complex128" } do
      local vis = rille.radio.simulate { antennas = 12, radius = 6, steps = 7, dtype = dtype }
      local step = ((vis.time - vis.time[1]) / 10 + 1):round():reshape { -1, 1, 1 }
      local gain = rille.where(rille.eq(step, 4), 1e12, rille.where(rille.eq(step, 5), 0, 1))
      local spoilt = vis:with {
        data = (vis.data * gain):astype(dtype),
        flag = rille.eq(step, 2):broadcast_to(vis.data.shape):copy(),
      }
      for _, size in ipairs { 19, 67, 191, { 32, 67 }, { 67, 32 } } do
        local plain = imaging.snapshot(vis, { size = size, per = "time" }).data
        local images = imaging.snapshot(spoilt, { size = size, per = "time" }).data
        assert.is_true(images[2]:isnan():all())
        assert.equal(0, images[5]:abs():max())
        for k, factor in pairs { [1] = 1, [3] = 1, [4] = 1e12, [6] = 1, [7] = 1 } do
          assert.is_true((images[k] / factor - plain[k]):abs():max() < 1e-5)
        end
      end
    end
  end)
end)

on_each_device("snapshots of channels that lie close", function()
  local steps, channels, cell = 6, 11, 0.4
  local function close_channels(products)
    local vis = rille.radio.simulate {
      antennas = 24,
      radius = 6,
      steps = steps,
      frequency = 1e8 + 5e4 * rille.arange(0, channels - 1),
      noise = 1,
      products = products,
      dtype = "complex64",
    }
    vis.data[rille.lt(rille.random.uniform(vis.data.shape), 0.05)] = 0 / 0
    return vis:with { weight = false, flag = false }
  end

  --- The definition in float64, for one image of the last time.
  local function by_sum(vis, channel, ny, nx)
    local rows = { #vis.data - #vis.data // steps + 1, #vis.data }
    local cells = rille.round(vis.uvw[{ rows }] / 299792458 * vis.frequency[channel] / cell)
    local u, v, at = cells[{ {}, 1 }], cells[{ {}, 2 }], { rows, channel, 1 }
    local fits = rille.lt(2 * u:abs(), nx) & rille.lt(2 * v:abs(), ny)
    local weight = (vis.weight and vis.weight[at]:astype "float64" or 1) * fits:astype "float64"
    weight = rille.where(vis.data[at]:isnan(), 0, rille.maximum(weight, 0))
    if vis.flag then weight = rille.where(vis.flag[at], 0, weight) end
    local function waves(index, size)
      local offsets = (rille.arange(0, size - 1) - size // 2):reshape { -1, 1 }
      return rille.exp(2 * math.pi * rille.i * index * offsets / size)
    end
    local terms = rille.where(rille.gt(weight, 0), weight * vis.data[at], 0) / weight:sum()
    return rille.linalg.matmul(waves(-v, ny) * terms, waves(u, nx):transpose()):real()
  end

  local function check(vis, ny, nx)
    local opts = { size = { ny, nx }, cell = cell, per = { "time", "channel" } }
    local cube = imaging.snapshot(vis, opts)
    for _, channel in ipairs { 8, channels } do
      expect.image(by_sum(vis, channel, ny, nx), cube.data[{ steps, channel }], 1e-6)
    end
  end

  it("follow the definition, with NaN, flags, weights and samples outside", function()
    local vis = close_channels()
    local function draw() return rille.random.uniform(vis.data.shape, { dtype = "float32" }) end
    check(vis, 63, 45)
    check(vis, 32, 1024)
    check(vis:with { flag = rille.lt(draw(), 0.1) }, 14, 17)
    check(vis:with { weight = 3 * draw() - 0.3, flag = rille.lt(draw(), 0.1) }, 180, 180)
  end)

  it("choose and combine products as a single channel does", function()
    local vis = close_channels { "XX", "XY", "YY" }
    local function draw() return rille.random.uniform(vis.data.shape, { dtype = "float32" }) end
    local weighted = vis:with { weight = 3 * draw() - 0.3, flag = rille.lt(draw(), 0.1) }
    for _, case in ipairs { { vis, "I" }, { vis, "YY" }, { weighted, "I" }, { weighted, "Q" } } do
      local opts = { size = { 63, 45 }, cell = cell, per = { "time", "channel" } }
      opts.product = case[2]
      local cube = imaging.snapshot(case[1], opts)
      local wide = case[1]:with { data = vis.data:astype "complex128" }:select { channels = 7 }
      local alone = imaging.snapshot(wide, opts)
      expect.image(alone.data[{ {}, 1 }], cube.data[{ {}, 7 }], 1e-6)
      expect.equal(alone.samples[{ {}, 1 }], cube.samples[{ {}, 7 }])
      expect.near(alone.weight[{ {}, 1 }], cube.weight[{ {}, 7 }], 1e-13)
    end
  end)

  it("keep their accuracy where W V is beyond float32", function()
    local vis = close_channels()
    for _, factor in ipairs { 1e-30, 1e30 } do
      local weight = rille.full(vis.data.shape, factor, { dtype = "float32" })
      check(vis:with { data = (factor * vis.data):astype "complex64", weight = weight }, 63, 45)
    end
  end)
end)
