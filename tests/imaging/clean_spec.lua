local expect = require "support.expect"
local files = require "support.files"
local json = require "dkjson"
local merge = require("rille.options").merge
local on_each_device = require "support.devices"
local rille = require "rille"
local warnings = require "support.warnings"

local imaging = rille.imaging
local field = { size = 128, pixel = 4e-4 }

--- Sources are {flux, y, x} on the pixels of `field`.
local function observe(sources, opts)
  for k, source in ipairs(sources) do
    sources[k] =
      { flux = source[1], m = (source[2] - 65) * field.pixel, l = (65 - source[3]) * field.pixel }
  end
  local usual = { antennas = 24, radius = 300, steps = 12, interval = 900, seed = 3 }
  usual.centre, usual.sources = { ra = "60deg", dec = "-50deg" }, sources
  return rille.radio.simulate(merge(usual, opts or {}))
end

local function pair(opts) return observe({ { 3, 50, 70 }, { 0.5, 90, 21 } }, opts) end

on_each_device("CLEAN", function()
  it("finds point sources, and restores them with the beam", function()
    local result, info = imaging.clean(pair(), merge(field, { threshold = "1mJy" }))
    local own = result.components
    expect.equal({ { 50, 90 }, { 70, 21 } }, { own.y[{ { 1, 2 } }], own.x[{ { 1, 2 } }] })
    expect.near({ 3, 0.5 }, own.flux[{ { 1, 2 } }], 5e-3)
    expect.near({ result.restored:sky(50, 70) }, { own.ra[1], own.dec[1] }, 1e-15)
    expect.near({ 3, 50, 70 }, { result.restored:peak() }, 1e-3)
    local beam_area = math.pi
      * result.beam.major
      * result.beam.minor
      / math.log(16)
      / field.pixel ^ 2
    expect.relative(3.5, result.restored.data:sum() / beam_area, 0.01)
    assert.same({ true, "threshold" }, { info.converged, info.reason })
    assert.is_true(result.residual.data:abs():max() <= 1e-3)
    local left = pair():with { data = pair().data - imaging.predict(result.model, pair()).data }
    expect.near(imaging.dirty(left, field).data, result.residual.data, 1e-4)
  end)

  it("fits the beam of a Gaussian uv coverage, also on pixels too coarse for it", function()
    local turn, count = math.rad(30), 20000 -- the major axis lies 30 degrees east of north
    local along, across = 50 * rille.random.normal(count), 100 * rille.random.normal(count)
    local u, v =
      along * math.sin(turn) + across * math.cos(turn),
      along * math.cos(turn) - across * math.sin(turn)
    local vis = rille.radio.visibilities {
      data = rille.ones { count, 1, 1 },
      uvw = rille.stack({ u, v, 0 * u }, { axis = 2 }),
      frequency = 299792458,
      time = 0,
      antenna1 = rille.ones(count),
      antenna2 = rille.full(count, 2),
      products = "I",
    }
    local major = math.sqrt(2 * math.log(2)) / (math.pi * 50)
    for _, size in ipairs { 41, 2 } do
      local result = imaging.clean(vis, { size = size, pixel = 1e-3, threshold = 1e-3 })
      local own = result.beam
      expect.relative(
        rille.array { major, major / 2, turn },
        rille.array { own.major, own.minor, own.angle },
        0.03
      )
      expect.near(result.psf.data, result.restored.data, 0.04)
    end
  end)

  it("stops for each of its reasons", function()
    local vis = pair { noise = 0.5 }
    local function outcome(opts) return select(2, imaging.clean(vis, merge(field, opts))) end
    local deep = outcome { sigma = 5 }
    assert.equal("noise", deep.reason)
    expect.relative(0.5 / math.sqrt(vis.data.size), deep.noise, 0.15)
    local short = outcome { max_iterations = 7 }
    assert.equal("iteration limit", short.reason)
    assert.same({ 7, false }, { short.iterations, short.converged })
    assert.equal("iteration limit", outcome({ max_cycles = 1 }).reason)
    assert.equal(0, outcome({ threshold = 10 }).iterations)
  end)

  it("does not take sidelobes for noise", function()
    for _, opts in ipairs { {}, { auto_mask = 5 } } do
      for _, noise in ipairs { 0, 1e-3 } do
        local vis = observe(
          { { 3, 50, 70 }, { 2, 90, 21 }, { -2, 40, 40 } },
          { antennas = 3, noise = noise, steps = 1 }
        )
        local result, info = imaging.clean(vis, merge(field, opts))
        assert.is_true(result.dirty:peak() < 3 * result.dirty:noise())
        assert.is_true(info.converged and result.residual.data:abs():max() < 6e-3)
      end
    end
  end)

  it("says, in one warning, what a mask or the scales have left", function()
    local mask = rille.zeros { 128, 128 }
    mask[{ { 45, 55 }, { 65, 75 } }] = 1
    local cures = { mask = { mask = mask }, scales = { scales = { 40 }, threshold = 0.5 } }
    for cure, opts in pairs(cures) do
      local function run(quiet)
        imaging.clean(pair { noise = 0.1 }, merge(field, opts, { quiet = quiet }))
      end
      assert.matches(
        "^[^\n]*clean did not converge %(stagnation%)[^\n]*" .. cure .. "[^\n]*$",
        warnings(run)
      )
      assert.equal("", warnings(function() run(true) end))
    end
  end)

  it("does not take the sidelobes of a source outside the image for noise", function()
    local vis = observe({ { 3, 65, -35 }, { 0.5, 65, 65 } }, { noise = 0.1 })
    local _, info = imaging.clean(vis, field)
    assert.equal("stagnation", info.reason)
    assert.matches("make the image or the mask larger", info.message)
    assert.equal("noise", select(2, imaging.clean(vis, merge(field, { size = 256 }))).reason)
  end)

  it("self-calibrates beside dead and weak antennas, with any weighting", function()
    local vis, sizes = pair { antennas = 16, steps = 6 }, rille.ones { 16, 1, 1 }
    sizes[3], sizes[9], sizes[12] = 0, 1e-3, 0.05
    local noise = observe({}, { antennas = 16, steps = 6, noise = 0.2 })
    vis = noise:with { data = noise.data + rille.gains.solution(vis, sizes):corrupt(vis).data }
    for _, weighting in ipairs { "natural", "uniform" } do
      local result, info = imaging.selfcal(vis, merge(field, { weighting = weighting, rounds = 4 }))
      assert.is_true(info.converged and info.noise < 2 * 0.2 / math.sqrt(78 * 6))
      expect.relative(3, (result.restored:peak()), 0.03)
    end
    local hasty = merge(field, { rounds = 2, solve = { max_iterations = 1 } })
    assert.matches(
      "^[^\n]*selfcal did not converge[^\n]*for gains[^\n]*$",
      warnings(function() imaging.selfcal(vis, hasty) end)
    )
  end)

  it("does not take relative weights for the noise of a sparse array", function()
    local centre = { ra = "60deg", dec = "-50deg" }
    local opts = { size = 48, pixel = 2e-3, scales = true, quiet = true }
    local array = { antennas = 8, radius = 300, centre = centre, sources = { { flux = 0 } } }
    local noise = rille.radio.simulate(merge(array, { noise = 0.01, seed = 3 }))
    local blob = merge(centre, { flux = 5, major = "900arcsec", minor = "900arcsec" })
    local data, sigma = noise.data + rille.radio.sky({ blob }):predict(noise)[1], 0.01 / 28 ^ 0.5
    for _, weight in ipairs { 0.99, 2, 10, 100 } do
      local result, info = imaging.clean(noise:with { data = data, weight = weight }, opts)
      assert.is_true(not info.converged or result.residual.data:abs():max() < 10 * sigma)
    end
    -- True weights are borne out, but for noise that by chance looks like something else.
    local believed = 0
    for seed = 1, 10 do
      local point = merge(array, { antennas = 10, noise = 0.01, seed = seed })
      point.sources = { { flux = 1 } }
      local vis = rille.radio.simulate(point):with { weight = 1e4 }
      local _, info = imaging.clean(vis, merge(opts, { scales = false }))
      believed = believed + (info.reason == "noise" and 1 or 0)
    end
    assert.is_true(believed >= 7)
  end)

  it("finds only noise in noise, whatever the size of the weights", function()
    local vis = observe({}, { antennas = 27, steps = 1, noise = 0.1 })
    for _, weight in ipairs { 1e-2, 1e2, 1e6 } do
      local _, info = imaging.clean(vis:with { weight = weight }, field)
      assert.is_true(info.reason == "noise" and info.iterations < 100)
    end
  end)

  it("undoes a cycle that makes things worse", function()
    -- Far from the centre, w makes a source look nothing like the PSF that the minor cycle takes.
    local vis = rille.radio.simulate {
      antennas = 8,
      radius = 30,
      centre = { ra = "60deg", dec = "30deg" },
      sources = { { flux = 1, l = 0.25, m = 0.2 } },
    }
    local reckless = { size = 32, pixel = 0.017, beam = 0.03, threshold = 1e-3, major_gain = 1 }
    local result, info = imaging.clean(vis, merge(reckless, { gain = 1, max_iterations = 3000 }))
    assert.same({ "diverged", false, 0 }, { info.reason, info.converged, info.iterations })
    assert.equal(0, #result.components.flux)
    expect.equal(result.dirty.data, result.residual.data)
  end)

  it("keeps to a given mask, and to one of its own", function()
    local vis, mask = pair { noise = 0.5 }, rille.zeros { 128, 128 }
    mask[{ { 45, 55 }, { 65, 75 } }] = 1
    rille.save(files.scratch "mask.fits", mask:reshape { 1, 1, 128, 128 })
    local result = imaging.clean(vis, merge(field, { mask = files.scratch "mask.fits" }))
    assert.equal(0, (result.model.data * (1 - mask)):abs():max())
    expect.failure(
      "the mask has shape 2x2",
      imaging.clean,
      vis,
      merge(field, { mask = rille.eye(2) })
    )
    result = imaging.clean(vis, merge(field, { auto_mask = 5, sigma = 0.3 }))
    assert.is_true(#result.components.flux < 12)
    expect.near(3.5, result.model.data:sum(), 0.01)
  end)

  it("keeps single precision in all its images", function()
    local opts = merge(field, { dtype = "float32", scales = { 0, 8 }, threshold = 1 })
    local result = imaging.clean(pair(), opts)
    for name in ("restored model residual dirty psf"):gmatch "%a+" do
      assert.equal("float32", result[name].data.dtype, name)
    end
  end)

  it("is not misled by scales that repeat or are below the beam", function()
    local opts = merge(field, { sigma = 5, scales = { 0, 0, 1, 2, 16 } })
    local result, info = imaging.clean(pair { noise = 0.5 }, opts)
    assert.is_true(info.converged and info.iterations < 1000)
    expect.near(3.5, result.model.data:sum(), 0.05)
    expect.failure("in Jy per beam", imaging.predict, result.restored, pair())
  end)

  it("self-calibrates on one hand, but not on a polarised product", function()
    local vis = pair { products = { "RR", "LL" }, noise = 0.1 }
    local result = imaging.selfcal(vis, merge(field, { product = "LL", rounds = 1 }))
    expect.near(3, result.restored:peak(), 0.02)
    expect.failure("a parallel hand", imaging.selfcal, vis, merge(field, { product = "V" }))
  end)

  it("leaves the pixels beyond the horizon alone", function()
    local vis = rille.radio.simulate { radius = 5, sources = { { flux = 2, l = 0.6, m = 0.3 } } }
    local result = imaging.clean(vis, { size = 50, pixel = 0.05, threshold = 0.01 })
    expect.near({ 2, 32, 14 }, { result.restored:peak() }, 0.01)
    assert.same(
      { true, 0 },
      { rille.isnan(result.restored.data[{ 1, 1 }]), result.model.data[{ 1, 1 }] }
    )
  end)

  it(
    "recovers a Gaussian of ten beams on several scales, in a tenth of the components #slow",
    function()
      local positions = {} -- crowded in the middle, or no baseline would see the source
      for k = 1, 64 do
        local radius, angle = 20 * (k / 64) ^ 0.5 + 600 * (k / 64) ^ 3, 2.4 * k
        positions[k] = { radius * math.cos(angle), radius * math.sin(angle), 0 }
      end
      local vis, opts =
        observe({}, { antennas = positions, steps = 6 }), { size = 192, pixel = 6e-4, robust = 0 }
      local beam = imaging.clean(vis, opts).beam
      local width = 10 * math.sqrt(beam.major * beam.minor)
      local squares = (vis.uvw[{ {}, { 1, 2 } }] ^ 2):sum { axis = 2 }
        * (vis.frequency[1] / 299792458) ^ 2
      local data = 10 * rille.exp(-(math.pi * width) ^ 2 * squares / math.log(16))
      vis, opts.threshold = vis:with { data = data:reshape({ -1, 1, 1 }):astype "complex64" }, 1e-3
      local plain = imaging.clean(vis, merge(opts, { max_iterations = 20000 }))
      local result, info = imaging.clean(vis, merge(opts, { scales = true }))
      assert.is_true(info.converged)
      expect.relative(10, result.model.data:sum(), 0.02)
      assert.is_true(10 * #result.components.flux < #plain.components.flux)
      assert.is_true(10 * info.iterations < plain.iterations)
    end
  )

  it("saves its images with their beam and units, and its components", function()
    local result = imaging.clean(
      pair(),
      merge(field, { threshold = 0.1, beam = { "9arcmin", "6arcmin", "20deg" } })
    )
    result:save(files.scratch "pair")
    local _, header = rille.load(files.scratch "pair-restored.fits")
    expect.near({ 0.15, 0.1, 20 }, { header.BMAJ, header.BMIN, header.BPA }, 1e-12)
    local _, model = rille.load(files.scratch "pair-model.fits")
    assert.same({ "JY/BEAM", "JY/PIXEL", nil }, { header.BUNIT, model.BUNIT, model.BMAJ })
    expect.equal(result.components.flux, rille.load(files.scratch "pair-components.csv").flux)
  end)

  it("with self-calibration comes near the thermal noise #slow", function()
    local sources = { { 8, 50, 70 }, { 2, 90, 21 }, { 0.7, 30, 100 }, { 0.2, 80, 80 } }
    local vis = observe(sources, { products = { "XX", "YY" } })
    local shape = { 12, 1, 24, 1, 2 }
    local truth = (1 + 0.1 * rille.random.normal(shape))
      * rille.exp(0.5 * rille.i * rille.random.normal(shape))
    local noise = 0.2
      * rille.complex(rille.random.normal(vis.data.shape), rille.random.normal(vis.data.shape))
    vis = rille.gains.solution(vis, truth, { solint = 1 }):corrupt(vis)
    vis = vis:with { data = (vis.data + noise):astype "complex64" }
    local result, info =
      imaging.selfcal(vis, merge(field, { auto_mask = 5, solve = { solint = 1 } }))
    local thermal = 0.2 / math.sqrt(vis.data.size)
    assert.is_true(info.history[1] > 10 * thermal)
    assert.is_true(result.residual.data:std() < 1.5 * thermal)
    expect.near({ 8, 50, 70 }, { result.restored:peak() }, 0.03)
    assert.equal(rille.use().name, result.corrected.data.device)
  end)

  files.with_data("meets the figures for M87 #slow", function()
    local facts = json.decode(files.read(files.data "imaging/expected/facts.json")).mojave_clean
    local vis = rille.radio.read(files.data "imaging/vlba_m87_mojave.uvfits")
    local result =
      imaging.clean(vis, { size = 512, pixel = "0.2mas", robust = 0, threshold = 0.002 })
    local own, beam, mas = result.components, result.beam, math.rad(1 / 3.6e6)
    local east, north = 0.2 * (257 - own.x), 0.2 * (own.y - 257)
    local jet = own.flux
      * (rille.ge(rille.hypot(east, north), 2) & rille.le(rille.hypot(east, north), 20))
    for _, rival in ipairs { facts.wsclean, facts.spec_method } do
      expect.relative(rival.model_flux_jy, result.model.data:sum(), 0.03)
      expect.relative(rival.restored_peak_jy_per_beam, (result.restored:peak()), 0.03)
      expect.relative(rival.jet_flux_jy, jet:sum(), 0.05)
      local angle = math.deg(math.atan((jet * east):sum(), (jet * north):sum()))
      assert.is_true(math.abs(angle - rival.jet_position_angle_deg) < 3)
    end
    local major, minor, angle = table.unpack(facts.beam_mas_mas_deg)
    expect.relative(
      rille.array { major, minor } * mas,
      rille.array { beam.major, beam.minor },
      0.01
    )
    assert.is_true(math.abs(math.deg(beam.angle) - angle) < 1)
  end)
end)
