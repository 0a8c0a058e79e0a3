-- Skies are made here, and so is their noise. CLEAN must leave no more of a sky than it says.
local honesty = require "support.honesty"
local on_each_device = require "support.devices"
local rille = require "rille"

local between, decades, one_of = honesty.between, honesty.decades, honesty.one_of
local size, wavelength = 32, 299792458 / 150e6

local function normal(shape)
  local function part() return rille.random.normal(shape, { seed = math.random(1 << 30) }) end
  return rille.complex(part(), part())
end

--- The visibilities of Gaussians {flux, l, m, width}, from their formula.
local function observe(uvw, sources)
  local u, v, w =
    uvw[{ {}, 1 }] / wavelength, uvw[{ {}, 2 }] / wavelength, uvw[{ {}, 3 }] / wavelength
  local total = 0
  for _, source in ipairs(sources) do
    local flux, l, m, width = table.unpack(source)
    local phase = 2 * math.pi * (u * l + v * m + w * (math.sqrt(1 - l * l - m * m) - 1))
    total = total
      + flux * rille.exp(rille.i * phase - (math.pi * width) ^ 2 * (u ^ 2 + v ^ 2) / math.log(16))
  end
  return total:reshape { -1, 1, 1 }
end

--- Points lie on pixels, in the middle half of the image unless they crowd it.
local function draw_sky(kind, pixel, flux)
  local sources, reach = {}, kind == "crowded" and 14 or 8
  local count = kind == "crowded" and math.random(20, 60) or math.random(1, 5)
  for k = 1, count do
    local sign = kind == "negative" and one_of { -1, -1, 1 } or 1
    local own = sign * flux * (kind == "bright" and k == 1 and decades(10, 1e3) or between(0.3, 1))
    local width = kind == "extended" and between(4, 14) * pixel or 0
    local y, x = math.random(-reach, reach), math.random(-reach, reach)
    sources[k] = {
      own * (1 + width / pixel),
      x * pixel / (width > 0 and 2 or 1),
      y * pixel / (width > 0 and 2 or 1),
      width,
    }
  end
  return sources
end

local function draw_options(kind, pixel, flux)
  local opts =
    { size = size, pixel = pixel, quiet = true, robust = one_of { false, false, 0 } or nil }
  local rule = one_of { "noise", "noise", "auto_mask", "mask", "threshold" }
  opts.scales = kind == "extended" and math.random() < 0.5 or nil
  opts.auto_mask = rule == "auto_mask" and 5 or nil
  opts.threshold = rule == "threshold" and flux * decades(0.02, 0.3) or nil
  if rule == "mask" and kind ~= "extended" and kind ~= "crowded" then
    opts.mask = rille.zeros { size, size }
    opts.mask[{ { 8, 26 }, { 8, 26 } }] = 1
  end
  return opts, rule
end

on_each_device("honesty of imaging", function()
  it("holds for CLEAN, whatever the array and the sky", function()
    honesty.judge("CLEAN", { quick = 20 }, function()
      local antennas, steps = one_of { math.random(4, 8), math.random(9, 24) }, one_of { 1, 6, 24 }
      local radius, flux = decades(300, 1e5), decades(1e-6, 1e6)
      local vis = rille.radio.simulate {
        antennas = antennas,
        radius = radius,
        steps = steps,
        interval = one_of { 60, 600 },
        centre = { ra = "20deg", dec = "-45deg" },
      }
      local kind = one_of { "points", "negative", "bright", "crowded", "extended" }
      local pixel = wavelength / radius / between(4.5, 7)
      local sky = observe(vis.uvw, draw_sky(kind, pixel, flux))
      local sigma = flux * math.sqrt(#sky) * decades(1e-3, 0.1)
      local noise = sigma * normal(sky.shape)
      local weight = one_of { false, sigma ^ -2, sigma ^ -2 }
      vis = vis:with { data = (sky + noise):astype "complex64", weight = weight }
      local opts, rule = draw_options(kind, pixel, flux)
      local result, info = rille.imaging.clean(vis, opts)

      -- Both by the direct sum, which shares nothing with CLEAN's gridder.
      local function image_of(data)
        local direct = { size = size, pixel = pixel, robust = opts.robust, method = "direct" }
        return rille.imaging.dirty(vis:with { data = data }, direct).data
      end
      local components, at = {}, { result.model.data:nonzero() }
      local fluxes = result.model.data[at]:reshape { 1, -1 }
      components.l, components.m = pixel * (17.0 - at[2]), pixel * (at[1] - 17.0)
      local n = rille.sqrt(1 - components.l ^ 2 - components.m ^ 2) - 1
      local path = vis.uvw[{ {}, { 1, 1 } }] * components.l
        + vis.uvw[{ {}, { 2, 2 } }] * components.m
        + vis.uvw[{ {}, { 3, 3 } }] * n
      local model = (fluxes * rille.exp(2 * math.pi / wavelength * rille.i * path)):sum { axis = 2 }
      local left = image_of(vis.data - model:reshape(sky.shape)):abs():max()

      -- The noise of one pixel is at least that of natural weights. Ten times that is no noise.
      local thermal = math.max(sigma / math.sqrt(#sky), opts.robust and image_of(noise):std() or 0)
      local rounding = 2e-5 * result.dirty.data:abs():max()
      local allowed = rounding + (opts.threshold or (opts.auto_mask and 15 or 10) * thermal)
      local about = ("%s sky, %d antennas, %d steps, %s, by %s%s: %s"):format(
        kind,
        antennas,
        steps,
        weight and "weights" or "no weights",
        rule,
        opts.scales and " on scales" or "",
        info
      )
      return info.converged, left, allowed, about
    end)
  end)

  it("holds for the gridder, against the direct sum", function()
    honesty.judge("Wide-field images", { quick = 20 }, function()
      local radius, field = decades(5, 1e5), decades(1e-4, 1)
      local sides = { math.random(8, 24), math.random(8, 24) }
      local pixel = field / 24
      local dtype = one_of { "float32", "float64" }
      local rows = math.random(20, 200)
      local uvw = (rille.random.uniform({ rows, 3 }, { seed = math.random(1 << 30) }) - 0.5)
        * rille.array { 1, 1, math.min(decades(0.01, 3), 1 / field) }
        * 0.98
        * radius
      local vis = rille.radio.visibilities {
        data = decades(1e-8, 1e8) * normal { rows, 1, 1 },
        weight = decades(1e-30, 1e30) * rille.exp(normal({ rows, 1, 1 }):real()),
        uvw = uvw,
        frequency = 299792458 / radius / pixel,
        time = 0,
        antenna1 = rille.ones(rows),
        antenna2 = rille.full(rows, 2),
        products = "I",
      }
      local epsilon = decades(dtype == "float32" and 1e-5 or 1e-12, 0.1)
      local image =
        rille.imaging.dirty(vis, { size = sides, pixel = pixel, epsilon = epsilon, dtype = dtype })

      local m = (pixel * (rille.arange(sides[1]) - sides[1] // 2 - 1.0)):reshape { -1, 1 }
      local l = pixel * (sides[2] // 2 + 1.0 - rille.arange(sides[2]))
      local waves = (uvw / radius / pixel):reshape { rows, 3, 1, 1 }
      local sag = -(l ^ 2 + m ^ 2) / (1 + rille.sqrt(1 - l ^ 2 - m ^ 2))
      local phase = 2
        * math.pi
        * (waves[{ {}, 1 }] * l + waves[{ {}, 2 }] * m + waves[{ {}, 3 }] * sag)
      local exact = (vis.weight * vis.data * rille.exp(-rille.i * phase)):real():sum { axis = 1 }
        / vis.weight:sum()
      local distance = rille.linalg.norm(image.data - exact) / rille.linalg.norm(exact)
      return true, distance, epsilon, ("%s, a field of %.2g radians"):format(dtype, field)
    end)
  end)
end)
