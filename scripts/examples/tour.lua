-- A tour of Rille on simulated data. It writes tour.fits and tour.png into the current folder.

---@param title string
local function heading(title) print(("\n%s\n%s"):format(title, ("-"):rep(#title))) end

local function arrays()
  heading "Arrays"
  local a = rille.arange(12):reshape { 3, 4 }
  print(a)
  print("column means:", table.concat(a:mean({ axis = 1 }):totable(), "  "))
  a[rille.gt(a, 10)] = 0
  print("last row, with all above 10 cleared:", table.concat(a[-1]:totable(), "  "))

  heading "One kernel from a Lua function, and its derivative"
  local planck = rille.fuse(function(x) return x ^ 3 / rille.expm1(x) end)
  local x = rille.linspace(1e-5, 40, 4000000)
  print(("integral %.6f, and pi^4 / 15 = %.6f"):format(planck(x):mean() * 40, math.pi ^ 4 / 15))
  print(
    ("the slope turns negative at x = %.4f"):format(x[rille.lt(rille.grad(planck)(x), 0):argmax()])
  )

  heading "A tone in noise, found by an FFT"
  local time = rille.arange(0, 4095) / 1024
  local signal = rille.sin(2 * math.pi * 50 * time) + 3 * rille.random.normal(4096, { seed = 1 })
  local loudest = rille.abs(rille.fft.rfft(signal)):argmax()
  print(("%g Hz"):format(rille.fft.rfftfreq(4096, { spacing = 1 / 1024 })[loudest]))
end

---@param image rille.Image
---@param y integer
---@param x integer
---@return string
local function direction(image, y, x)
  local ra, dec = image:sky(y, x)
  return ("RA %.1f, Dec %.1f degrees"):format(math.deg(ra), math.deg(dec))
end

---@return rille.Figure
local function fitting()
  heading "A decay, fitted with its errors"
  local time = rille.linspace(0, 8, 25)
  local function decay(p) return p.start * rille.exp(-time / p.life) end
  local counts = decay { start = 5, life = 2 } + 0.2 * rille.random.normal(25, { seed = 2 })
  local best, info = rille.fit(function(p) return decay(p) - counts end, { start = 1, life = 1 })
  local label = ("lifetime %.2f ± %.2f s"):format(best.life, info.stderr.life)
  print(label)
  return rille.plot.scatter(time, counts, { yerr = 0.2, label = "measured" }):line(
    time,
    decay(best),
    { label = label, title = "A fit", xlabel = "Time (s)", ylabel = "Rate (s^{−1})" }
  )
end

---@return rille.Figure
local function imaging()
  heading "Radio imaging: 64 antennas watch a source at RA 110, Dec -20"
  local setting = {
    antennas = 64,
    radius = 30,
    centre = { ra = "100deg", dec = "-26deg" },
    frequency = { "150MHz", "151MHz" },
    steps = 12,
    noise = 2,
    seed = 1,
    sources = { { flux = 3, ra = "110deg", dec = "-20deg" } },
  }
  local vis = rille.radio.simulate(setting)
  local image = rille.imaging.snapshot(vis, { size = 256, cell = 0.5 })
  local flux, y, x = image:peak()
  print(vis)
  print(image)
  print(("peak %.1f Jy/beam at %s; saved as tour.fits"):format(flux, direction(image, y, x)))
  image:save "tour.fits"

  heading "CLEAN, with the w term"
  print((rille.imaging.clean(vis, { size = 128, pixel = "0.5deg", auto_mask = 5 })))

  heading "A burst at RA 85, Dec -35 in one of twelve snapshots"
  setting.sources, setting.noise = { { flux = 1, ra = "85deg", dec = "-35deg" } }, 0
  local seventh = rille.eq(vis.time, vis.time[1] + 60):reshape { -1, 1, 1 }
  vis = vis:with { data = vis.data + seventh * rille.radio.simulate(setting).data }
  local cube = rille.imaging.snapshot(vis, { size = 256, cell = 0.5, per = "time" })
  cube.data = cube.data - cube.data:median { axis = 1 }
  local rise, time, burst_y, burst_x = cube:peak()
  local sigmas, where = rise / cube.data:std(), direction(cube:at(time), burst_y, burst_x)
  print(
    ("brightest at time %d, %.0f sigma above the steady sky, at %s"):format(time, sigmas, where)
  )
  return image
    :plot({ title = "Radio imaging", range = { 0, 1 } })
    :scatter({ burst_x }, { burst_y }, { marker = "ring", size = 12, color = "cyan" })
    :text(burst_x, burst_y - 16, "burst", { align = "center", color = "cyan" })
end

---@return rille.Figure
local function calibrating()
  heading "Calibration: each antenna's phase is off by up to two radians, anew every minute"
  local centre = { ra = "100deg", dec = "-26deg" }
  local vis =
    rille.radio.simulate { centre = centre, steps = 18, sources = {}, noise = 0.1, seed = 3 }
  local sky = rille.radio.sky { { ra = centre.ra, dec = centre.dec, flux = 3 } }
  local phases = 4 * rille.random.uniform({ 3, 1, 32, 1, 1 }, { seed = 4 }) - 2
  local errors = rille.gains.solution(vis, rille.exp(rille.i * phases), { solint = 6 })
  vis = vis:with { data = vis.data + errors:predict(vis, sky).data }
  local solution, info = rille.gains.solve(vis, sky, { solint = 6, phase_only = true })
  local function peak(seen) return rille.imaging.snapshot(seen, { size = 128 }):peak() end
  print(solution)
  print(info)
  print(
    ("the source shows %.1f Jy before, and %.1f after"):format(peak(vis), peak(solution:apply(vis)))
  )
  local function phase(gains) return rille.angle(gains:reference(10).gains[{ 1, 1, {}, 1, 1 }]) end
  local antennas = rille.arange(32)
  return rille.plot
    .scatter(antennas, phase(errors), { marker = "ring", size = 9, label = "true" })
    :scatter(antennas, phase(solution), {
      label = "solved",
      title = "Gain calibration",
      xlabel = "Antenna",
      ylabel = "Phase (rad)",
      ylim = { -3.5, 5 },
    })
end

---@return rille.Figure
local function heating()
  heading "A Matsubara sum and momentum integral: the thermal mass of a massless field"
  local function tadpole(q, q0) return 1 / (q0 ^ 2 + q ^ 2) end
  local loop = rille.thermal.integrator(tadpole, { x_extent = 100 })
  local values, info = loop { k = 1, T = { 0, 0.2 } }
  print(
    ("%.10f ± %.0e, and T^2 / 12 = %.10f"):format(
      values[2] - values[1],
      info.error:sum(),
      0.2 ^ 2 / 12
    )
  )
  local T = rille.linspace(0, 250, 21)
  local condensate = 1000 * rille.thermal.quark_meson({ T = T / 1000 }).sigma
  print(
    ("the quark condensate at T = 0, 100, 150, 200 MeV: %.1f  %.1f  %.1f  %.1f MeV"):format(
      table.unpack(rille.interp({ 0, 100, 150, 200 }, T, condensate):totable())
    )
  )
  return rille.plot.line(T, condensate, {
    title = "A thermal flow of quarks and mesons",
    xlabel = "Temperature (MeV)",
    ylabel = "Condensate (MeV)",
  })
end

---@return rille.Figure
local function solving()
  heading "A reservoir of 24,000 cells, solved with two preconditioners"
  local a, b = rille.sparse.reservoir { 40, 60, 10 }
  print(a)
  local _, plain = rille.sparse.solve(a, b)
  local _, cpr = rille.sparse.solve(a, b, { preconditioner = "cpr", pressure = 1 })
  print("ILU0:", plain)
  print("CPR:", cpr)
  return cpr:plot { figure = plain:plot(), title = "A reservoir's sparse system" }
end

---@return rille.Figure
local function rolling()
  heading "A spectral database: a function of two angles, from its strongest Fourier rows"
  local x, y =
    rille.meshgrid(rille.arange(0, 63) * math.pi / 32, rille.arange(0, 63) * math.pi / 32)
  local db = rille.spectral.build({ height = rille.exp(x:sin() * y:cos()) }, { tolerance = 1e-6 })
  print(db)
  print(
    ("%.5f, and exactly %.5f"):format(
      db:evaluate({ 0.4, 2 })[1],
      math.exp(math.sin(2) * math.cos(0.4))
    )
  )

  heading "A thousand grains of copper, rolled to a third of their thickness"
  local gradient = { { 1e-3, 0, 0 }, { 0, 0, 0 }, { 0, 0, -1e-3 } }
  local grains = rille.crystal.random_texture(1000, { even = true })
  local run = rille.crystal.taylor(grains, { L = gradient, dt = 20, steps = 55 })
  print(run)
  return run.texture:pole_figure(
    { 1, 1, 1 },
    { title = "{111} of rolled copper", labels = { "RD", "TD" } }
  )
end

print(("Rille %s on %s"):format(rille.version, rille.use().name))
arrays()
local panels = { fitting(), imaging(), calibrating(), solving(), heating(), rolling() }
local figure = rille.plot.panels(panels, { columns = 3 })
heading "All of them as one figure, saved as tour.png"
figure:save("tour.png", { size = { 13.2, 7 }, dpi = 90 })
figure:show()
