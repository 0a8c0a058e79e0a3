-- rille.thermal
return require("rille.public").on_first_use("rille.thermal", {
  integrator = "integrator",
  rules = "rule",
  regulators = "regulator coth tanh",
  flow = "flow",
  models = "quark_meson o_n",
})
