local eda2 = require "support.eda2"
local expect = require "support.expect"
local files = require "support.files"
local merge = require("rille.options").merge
local on_each_device = require "support.devices"
local rille = require "rille"
local wide_field = require "support.wide_field"

local imaging, observe = rille.imaging, wide_field.observe

local function random_problem(trial)
  local size = { math.random(trial % 5 == 0 and 4 or 70), math.random(70) }
  local field = ({ 1e-7, 0.05, 0.4, 1.2, 2.5 })[trial % 5 + 1]
  local pixel = { field / 70 * (0.5 + math.random() / 2), field / 70 }
  local dtype = trial % 2 == 0 and "float32" or "float64"
  local digits = dtype == "float32" and 5 or 12
  local opts = { size = size, pixel = pixel, dtype = dtype, memory = trial % 3 == 0 and 1e5 or nil }
  opts.epsilon = 10 ^ -(trial % 4 < 2 and digits or 1 + (digits - 1) * math.random())
  return observe(math.random(40, 300), pixel, ({ 0, 3, 20 })[math.random(3)] / field), opts
end

on_each_device("w-gridding", function()
  it("keeps its epsilon against the exact sum, for any size and field", function()
    for trial = 1, 40 do
      local vis, opts = random_problem(trial)
      local exact = imaging.dirty(vis, merge(opts, { method = "direct" }))
      expect.image(exact.data, imaging.dirty(vis, opts).data, opts.epsilon)
    end
  end)

  it("predicts to its epsilon, even for one source in a corner", function()
    for trial = 1, 40 do
      local vis, opts = random_problem(trial)
      local model = rille.random.normal(opts.size)
      if trial % 5 < 3 and trial % 3 == 1 then
        model = 0 * model
        model[{ 1, 1 }] = 1
      end
      local found = imaging.imager(vis, opts):predict(model).data[{ {}, {}, 1 }]
      expect.image(wide_field.predict(vis, model, opts.pixel), found, opts.epsilon)
    end
  end)

  it("is adjoint to its prediction, however coarse", function()
    local vis, model = observe(500, { 0.01, 0.01 }, 60), rille.random.normal { 33, 48 }
    local imager = imaging.imager(vis, { size = model.shape, pixel = 0.01, epsilon = 0.01 })
    local through_samples = (vis.weight * vis.data * imager:predict(model).data:conj())
      :real()
      :mean()
    expect.relative(through_samples / vis.weight:mean(), (imager:dirty().data * model):sum(), 1e-11)
  end)

  it("sums a million equal samples without losing float32's accuracy #slow", function()
    local vis = rille.radio.simulate { antennas = 64, radius = 0.2, steps = 500, interval = 0.01 }
    local psf = imaging.psf(vis, { size = 32, pixel = 0.001 })
    expect.near(1, psf.data[{ 17, 17 }], 1e-5)
  end)

  it("weights as Briggs does, and tapers", function()
    local vis = rille.radio.visibilities {
      data = rille.array({ 1, 2, 4 }):reshape { 3, 1, 1 },
      weight = rille.array({ 1, 3, 2 }):reshape { 3, 1, 1 },
      uvw = { { 11, 11, 0 }, { -19, -12, 0 }, { 9, 11, 0 } }, -- the first two share a cell of 10
      frequency = 299792458,
      time = 0,
      antenna1 = { 1, 1, 2 },
      antenna2 = { 2, 3, 3 },
      products = "I",
    }
    local function expect_weights(weights, opts)
      weights = rille.array(weights)
      local image = imaging.dirty(vis, merge({ size = 10, pixel = 0.01 }, opts))
      expect.near(
        (weights * rille.array { 1, 2, 4 }):sum() / weights:sum(),
        image.data[{ 6, 6 }],
        1e-9
      )
    end
    local scale = (5 * 10 ^ -0.5) ^ 2 * 6 / 20
    expect_weights({ 1 / 4, 3 / 4, 1 }, { weighting = "uniform" })
    expect_weights(
      { 1 / (1 + 4 * scale), 3 / (1 + 4 * scale), 2 / (1 + 2 * scale) },
      { robust = 0.5 }
    )
    local squares = rille.array { 242, 505, 202 }
    expect_weights(
      rille.array { 1, 3, 2 } * rille.exp(-(math.pi * 0.03) ^ 2 * squares / math.log(16)),
      { taper = 0.03 }
    )
  end)

  it("predicts each Stokes parameter so that it is imaged again", function()
    local model = rille.zeros { 8, 8 }
    model[{ 3, 6 }] = 2
    for _, feeds in ipairs { { "XX", "YY", "XY", "YX" }, { "RR", "RL", "LR", "LL" } } do
      for given in ("IQUV"):gmatch "." do
        local vis = imaging.predict(
          model,
          observe(20, { 0.1, 0.1 }, 3, feeds),
          { pixel = 0.1, product = given }
        )
        for asked in ("IQUV"):gmatch "." do
          local image = imaging.dirty(vis, { size = 8, pixel = 0.1, product = asked })
          expect.near(given == asked and 2 or 0, image.data[{ 3, 6 }], 1e-9)
        end
      end
    end
  end)

  it("makes cubes, with NaN where nothing is left, and predicts from them", function()
    local vis, opts = observe(40, { 0.02, 0.02 }, 10), { size = { 6, 9 }, pixel = 0.02, robust = 0 }
    local flag = rille.zeros(vis.data.shape, { dtype = "bool" })
    flag[{ { 1, -1, 2 }, 3 }] = true
    vis = vis:with { flag = flag }
    local cube, info = imaging.dirty(vis, merge(opts, { per = { "time", "channel" } }))
    expect.equal({ { 20, 20, 20 }, { 20, 20, 0 } }, info.samples)
    assert.is_true(rille.isnan(cube:at(2, 3).data):all())
    local part = vis:select { channels = 2, rows = rille.eq(vis.time, 0) }
    expect.image(imaging.dirty(part, opts).data, cube:at(1, 2).data, 1e-12)
    cube.data[{ 2, 3 }] = 0
    local found = imaging.predict(cube, vis).data[{ { 2, -1, 2 }, { 2, 2 }, 1 }]
    expect.image(wide_field.predict(part, cube.data[{ 1, 2 }], cube.pixel), found, 1e-10)
  end)

  it("serves other data from one plan, and refuses other baselines", function()
    local vis = observe(50, { 0.02, 0.02 }, 10)
    local flagged = vis:with { flag = rille.gt(vis.data:real(), 1) }
    local opts = { size = 12, pixel = 0.02, weighting = "uniform" }
    local imager <close>, narrow = imaging.imager(vis, opts), imaging.imager(flagged, opts)
    expect.image(narrow:dirty().data, imager:dirty(flagged).data, 1e-9)
    expect.failure("samples that the imager's had flagged", narrow.dirty, narrow, vis)
    expect.failure("in their uvw", imager.psf, imager, vis:with { uvw = -vis.uvw })
    narrow:free()
    expect.failure("has been freed", narrow.dirty, narrow)
  end)

  it("names the cure for bad input", function()
    local vis = rille.radio.simulate { antennas = 5 }
    local function refuses(text, opts, data)
      expect.failure(text, imaging.dirty, data or vis, merge({ size = 8, pixel = 0.01 }, opts))
    end
    refuses('below 1e-5; give dtype = "float64"', { epsilon = 1e-6 })
    refuses("from 1e-12 to 0.1", { epsilon = 1e-13, dtype = "float64" })
    refuses("use a smaller pixel", { pixel = 1 })
    refuses("no sample is usable", {}, vis:with { flag = true })
    refuses("Stokes V cannot be formed from I", { product = "V" })
    refuses("robust is for weighting = 'briggs'", { robust = 0, weighting = "uniform" })
    refuses("1 to 32768 pixels", { size = 40000 })
    refuses(
      "image less of the sky",
      {},
      vis:with { uvw = vis.uvw + rille.arange(10):reshape { 10, 1 } * rille.array { 0, 0, 1e9 } }
    )
    expect.failure("'pixel' is required", imaging.predict, rille.ones { 2, 2 }, vis)
    expect.failure("not finite", imaging.predict, { { 0 / 0 } }, vis, { pixel = 0.1 })
  end)

  local real = wide_field.real
  local function expected(name)
    return rille.load(files.data("imaging/expected/" .. name .. ".npy"))
  end
  local mojave, hydra = { size = 128, pixel = "0.3mas" }, { size = 1024, pixel = "0.01deg" }
  local cutout = merge(hydra, { region = { { 668, 731 }, { 186, 249 } } })
  for dtype, tolerance in pairs { float32 = 1e-5, float64 = 1e-9 } do
    for name, case in pairs {
      mojave_natural = { "vlba_m87_mojave", mojave },
      mojave_briggs0 = { "vlba_m87_mojave", merge(mojave, { robust = 0 }) },
      mojave_briggs0_psf = { "vlba_m87_mojave", merge(mojave, { robust = 0 }), "psf" },
      mojave_uniform = {
        "vlba_m87_mojave",
        merge(mojave, { size = { 64, 96 }, weighting = "uniform" }),
      },
      j0414_natural = { "vlba_j0414_8if", { size = 48, pixel = "0.5mas" } },
      eht_uniform = {
        "eht_m87_2017_100_lo",
        { size = { 63, 65 }, pixel = "4uas", weighting = "uniform" },
      },
      hydra_natural_every16 = {
        "mwa_hydra_offset",
        merge(hydra, { region = { { 1, -1, 16 }, { 1, -1, 16 } } }),
      },
      hydra_natural_cutout = { "mwa_hydra_offset", cutout },
      hydra_briggs_cutout = { "mwa_hydra_offset", merge(cutout, { robust = -0.5 }) },
      eda2_20211116_allsky = { nil, { size = 96, pixel = 0.021 } },
    } do
      files.with_data(("gives %s in %s #slow"):format(name, dtype), function()
        local vis = case[1] and real(case[1]) or eda2 "20211116"
        local image = imaging[case[3] or "dirty"](vis, merge(case[2], { dtype = dtype }))
        expect.image(expected(name), image.data, tolerance)
      end)
    end

    files.with_data("predicts hydra in " .. dtype .. " #slow", function()
      local model = rille.zeros { 1024, 1024 }
      model[{ 700, 218 }], model[{ 1024, 1 }], model[{ 41, 901 }] = 100, 7, -3
      local vis =
        imaging.predict(model, real "mwa_hydra_offset", { pixel = hydra.pixel, dtype = dtype })
      expect.image(
        expected("hydra_predict"):reshape(-1),
        vis.data[{ { 1, -1, 8 }, 1, 1 }],
        tolerance
      )
    end)
  end
end)
