-- rille.thermal. Its parts are loaded on first use.
local thermal = {}

function thermal.integrator(integrand, opts)
  return require "rille.thermal.integrator"(integrand, opts)
end

for module, names in pairs {
  rules = "rule",
  regulators = "regulator coth tanh",
  flow = "flow",
  models = "quark_meson o_n",
} do
  for name in names:gmatch "%S+" do
    thermal[name] = function(...) return require("rille.thermal." .. module)[name](...) end
  end
end

return thermal
