-- Measures what a spectral database of a crystal gives up, against the direct model:
-- rille truncation.lua [size=128] [m=0.012] [lattice=fcc] [grains=500] [steps=50]
-- Each figure is the worse of plane-strain compression and simple shear.
local args = rille.args { size = 128, m = 0.012, lattice = "fcc", grains = 500, steps = 50 }

local crystal = rille.crystal
local material = crystal.material { m = args.m, lattice = args.lattice }
local whole = crystal.database(material, { size = args.size })
local grains = crystal.random_texture(args.grains, { seed = 1 })

-- A flow curve plots the sum of the stress's components with these weights.
local loads = {
  { { 1, 0, 0 }, { 0, 0, 0 }, { 0, 0, -1 } },
  { { 0, 1, 0 }, { 0, 0, 0 }, { 0, 0, 0 } },
}

--- The largest relative error of any step.
---@param exact rille.Array [step, component]
---@param rough rille.Array
---@return number percent
local function worst(exact, rough)
  return 100
    * math.sqrt((((rough - exact) ^ 2):sum { axis = 2 } / (exact ^ 2):sum { axis = 2 }):max())
end

--- Of single grains, looked up where the principal axes are the sample's and theta is pi/6.
---@param database rille.Database
---@return number stress in percent, rms
---@return number spin likewise
local function grain_errors(database)
  local theta = rille.full({ #grains, 1 }, math.pi / 6)
  local rough =
    database:evaluate(rille.concatenate({ grains:euler { unit = "radians" }, theta }, { axis = 2 }))
  local exact = grains:response { L = rille.array(loads[1]) / math.sqrt(2), material = material }
  local stress = exact.stress:reshape({ -1, 9 })[{
    {},
    rille.array({ 1, 5, 6, 3, 2 }, { dtype = "int32" }),
  }] / material.s0
  local spin = exact.spin:reshape({ -1, 9 })[{ {}, rille.array({ 2, 6, 3 }, { dtype = "int32" }) }]
  return worst(stress:reshape { 1, -1 }, rough[{ {}, { 1, 5 } }]:reshape { 1, -1 }),
    worst(spin:reshape { 1, -1 }, rough[{ {}, { 6, 8 } }]:reshape { 1, -1 })
end

print "  Rows   One grain's stress, spin   Flow curve   Mean tensor   Median turn"
for _, rows in ipairs { 1024, 8192, 65536 } do
  local database, curve, tensor, turn = whole:truncate { rows = rows }, 0, 0, 0
  for _, load in ipairs(loads) do
    local weights = rille.array(load)
    local opts = { L = 0.001 * weights, dt = 20, steps = args.steps, material = material }
    local exact = crystal.taylor(grains, opts)
    opts.database, opts.quiet = database, true -- its error is what is measured here
    local rough = crystal.taylor(grains, opts)
    local expected, actual = exact.stress:reshape { -1, 9 }, rough.stress:reshape { -1, 9 }
    local plotted = weights:reshape { 9, 1 }
    curve = math.max(
      curve,
      worst(rille.linalg.matmul(expected, plotted), rille.linalg.matmul(actual, plotted))
    )
    tensor = math.max(tensor, worst(expected, actual))
    turn = math.max(turn, math.deg(rough.texture:disorientation(exact.texture):median()))
  end
  local stress, spin = grain_errors(database)
  print(
    ("%6d %15.0f %%, %3.0f %% %13.1f %% %11.1f %% %12.1f°"):format(
      database.rows,
      stress,
      spin,
      curve,
      tensor,
      turn
    )
  )
end
