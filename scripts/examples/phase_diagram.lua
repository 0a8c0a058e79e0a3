-- Draws the quark-meson model's condensate over temperature and chemical potential:
-- rille phase_diagram.lua [size=N] [set=B] [out=FILE]
-- A point is one flow of the potential. By default a GPU takes 64 x 64 of them, and a CPU 24 x 24.
local args = rille.args { size = 0, set = "A", out = "phase_diagram.png" }

local size = args.size > 0 and args.size or rille.use().name == "cpu" and 24 or 64
local temperature, mu = rille.linspace(3, 250, size), rille.linspace(0, 350, size) -- MeV
local flows, info = rille.thermal.quark_meson {
  set = args.set,
  T = temperature:reshape { -1, 1 } / 1000,
  mu = mu / 1000,
}
local sigma = 1000 * flows.sigma
print(flows)
print(info)
print(("the condensate is good to %.2g MeV everywhere"):format(1000 * info.errors.sigma:max()))
print(
  ("in the vacuum: f_pi = %.2f MeV, m_pi = %.2f MeV, m_sigma = %.2f MeV"):format(
    sigma[{ 1, 1 }],
    1000 * flows.m_pi[{ 1, 1 }],
    1000 * flows.m_sigma[{ 1, 1 }]
  )
)

local figure = rille.plot
  .image(sigma, {
    x = mu,
    y = temperature,
    title = "The quark-meson model, set " .. args.set,
    xlabel = "μ (MeV)",
    ylabel = "T (MeV)",
    colorbar = "Condensate σ (MeV)",
  })
  :contour(sigma, { x = mu, y = temperature, levels = { 20, 40, 60, 80 } })
figure:save(args.out)
figure:show()
print("wrote " .. args.out)
