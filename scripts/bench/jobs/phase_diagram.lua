-- The quark-meson model's condensate over temperature and chemical potential.
local size = rille.use().name == "cpu" and 16 or 64
local flows, info = rille.thermal.quark_meson {
  T = rille.linspace(0.003, 0.25, size):reshape { -1, 1 },
  mu = rille.linspace(0, 0.35, size),
}
assert(info.converged, info.message)
rille.save("condensate.npy", flows.sigma)
