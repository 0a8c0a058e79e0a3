-- Rolls and shears a copper polycrystal, and draws its stress-strain curves and pole figures:
-- rille polycrystal.lua [TEXTURE] [unit=degrees] [phase=N] [database=FILE] [steps=N] [out=FILE]
-- Without a texture it takes 2000 random grains. With a database it adds the spectral model.
local args = rille.args {
  "texture?",
  unit = "",
  phase = -1,
  database = "",
  steps = 50,
  out = "polycrystal.png",
}

local crystal = rille.crystal
local grains = args.texture
    and crystal.read_texture(args.texture, {
      unit = args.unit ~= "" and args.unit or nil,
      phase = args.phase >= 0 and args.phase or nil,
    })
  or crystal.random_texture(2000, { even = true })
local database = args.database ~= "" and rille.spectral.read(args.database) or nil
print(grains)

local loads = {
  { name = "Rolling", color = "blue", L = { { 1e-3, 0, 0 }, { 0, 0, 0 }, { 0, 0, -1e-3 } } },
  { name = "Shear", color = "red", L = { { 0, 1e-3, 0 }, { 0, 0, 0 }, { 0, 0, 0 } } },
}
local curves = rille.plot.figure {
  title = "Copper",
  xlabel = "Von Mises strain",
  ylabel = "Von Mises stress (MPa)",
  ylim = { 0 },
}
local ends = {}
for k, load in ipairs(loads) do
  local opts = { L = load.L, dt = 20, steps = args.steps }
  local run = crystal.taylor(grains, opts)
  curves:line(run.strain, run.von_mises, { label = load.name, color = load.color })
  local text = "%s: Taylor factor %.3f at first; %.1f MPa at a strain of %.2f"
  print(text:format(load.name, run.taylor_factor[1], run.von_mises[-1], run.strain[-1]))
  ends[k] = run.texture
  if database then
    opts.database, opts.tolerance = database, 1e-3
    run = crystal.taylor(grains, opts)
    local label = load.name .. ", spectral"
    curves:line(run.strain, run.von_mises, { label = label, color = load.color, style = "dashed" })
  end
end

local before, after = grains:fractions(), ends[1]:fractions()
for _, name in ipairs { "cube", "goss", "brass", "copper", "S" } do
  print(
    ("%-6s %5.1f %% before rolling, %5.1f %% after"):format(
      name,
      100 * before[name],
      100 * after[name]
    )
  )
end

local sheet = { "RD", "TD" }
local figure = rille.plot.panels({
  curves,
  grains:pole_figure({ 1, 1, 1 }, { title = "{111} at first" }),
  ends[2]:pole_figure({ 1, 1, 1 }, { title = "{111} after shear" }),
  ends[1]:pole_figure({ 1, 1, 1 }, { title = "{111} after rolling", labels = sheet }),
  ends[1]:pole_figure({ 1, 0, 0 }, { title = "{100} after rolling", labels = sheet }),
  ends[1]:inverse_pole_figure({ 1, 0, 0 }, { title = "Along RD after rolling" }),
}, { columns = 3 })
figure:save(args.out)
figure:show()
print("wrote " .. args.out)
