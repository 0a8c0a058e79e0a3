-- Searching for the hardening constants behind a flow curve: rille [--jobs N] crystal.lua
local grains = rille.crystal.random_texture(100, { even = true })
local tension = { { -0.0005, 0, 0 }, { 0, -0.0005, 0 }, { 0, 0, 0.001 } }

---@param constants table
---@return rille.Array
local function flow_curve(constants)
  local opts = { material = rille.crystal.material(constants), L = tension, dt = 16, steps = 50 }
  return rille.crystal.taylor(grains, opts).von_mises
end

local measured = flow_curve { h0 = 180, s_s = 148 }
local points = rille.samples({ h0 = { 100, 300 }, s_s = { 100, 200 } }, { count = 200 })
local results = rille.sweep(points, function(p)
  local curve = flow_curve(p)
  return { misfit = rille.sqrt(((curve - measured) ^ 2):mean()), curve = curve }
end, { store = "crystal.db", depends = { grains = #grains } })

local best = results:best "misfit"
print(("h0 = %.0f, s_s = %.0f leave %.2f MPa"):format(best.h0, best.s_s, best.misfit))
results:plot("misfit", { log = true }):save "crystal.png"
