-- Polycrystals of grains whose paths SciPy has followed; tests/data/make_grains.py has the layout.
local honesty = require "support.honesty"
local on_each_device = require "support.devices"
local rille = require "rille"

local between, decades, one_of = honesty.between, honesty.decades, honesty.one_of
local crystal, matmul = rille.crystal, rille.linalg.matmul

local grain_count, time_count, interval = 64, 4, 0.15
local cases = {
  { lattice = "fcc", m = 0.012, L = { { 1, 0, 0 }, { 0, 0, 0 }, { 0, 0, -1 } } },
  { lattice = "bcc", m = 0.05, L = { { 0, 2, 0 }, { 0, 0, 0 }, { 0, 0, 0 } } },
  { lattice = "fcc", m = 0.3, L = { { 0.5, 1, 0 }, { -0.2, 0.3, 0.4 }, { 0.9, 0, -0.8 } } },
}

local function read_paths()
  local file, columns = rille.load "tests/data/grains.csv", {}
  for k, name in ipairs { "slip", "s00", "s11", "s12", "s02", "s01" } do
    columns[k] = file[name]
  end
  local rows = rille.stack(columns, { axis = 2 })
  local quaternions = rows[{ { 1, grain_count }, { 1, 4 } }]
  local paths = rows[{ { grain_count + 1, -1 } }]:reshape { #cases, time_count, grain_count, 6 }
  return quaternions / (quaternions ^ 2):sum({ axis = 2, keepdims = true }):sqrt(), paths
end

--- The hardening law, integrated.
local function resistance(material, start, slip)
  if material.s_s == math.huge then return start + material.h0 * slip end
  local room, decay, a = 1 - start / material.s_s, material.h0 / material.s_s * slip, material.a
  room = a == 1 and room * rille.exp(-decay)
    or rille.maximum(room ^ (1 - a) + (a - 1) * decay, 0) ^ (1 / (1 - a))
  return material.s_s * (1 - room)
end

local function draw_material(case)
  local s0 = decades(1e-3, 1e9)
  return crystal.material {
    lattice = case.lattice,
    m = case.m,
    gdot0 = decades(1e-6, 1e3),
    s0 = s0,
    h0 = s0 * one_of { 0, decades(0.1, 12), decades(0.1, 12) },
    s_s = s0 * one_of { math.huge, decades(2, 20), decades(2, 20) },
    a = one_of { 1, between(0, 3) },
  }
end

local function size(tensor) return math.sqrt((tensor ^ 2):sum()) end

--- Runs a random problem, in two calls, and compares its stress at the table's times.
local function attempt(quaternions, paths, seed, count, steps, database_of)
  local place = math.random(#cases)
  local case, rate = cases[place], decades(1e-8, 1e4)
  local material, dtype = draw_material(case), one_of { "float64", "float32" }
  local random = rille.random.uniform({ 3, count }, { seed = seed })
  local picks = (random[1] * grain_count):astype "int64" + 1
  local weights = random[2] ^ one_of { 0, 1, 3 }
  local start = material.s0 * (1 + one_of { 0, 0.5 } * random[3])
  local turn = crystal.texture { euler = { 0, 0, 0 }, unit = "degrees" }
  local axis, angle = { between(-1, 1), between(-1, 1), 1 }, between(0, 6)
  local frame = turn:rotate(axis, angle):matrices()[1]
  local function turned(tensor) return matmul(matmul(frame, tensor), frame:transpose()) end
  local gradient = rille.array(case.L, { dtype = "float64" })
  local grains = crystal
    .texture({ quaternions = quaternions[picks], weights = weights, resistance = start })
    :rotate(axis, angle)
  local first_run, first = crystal.taylor(grains, {
    L = turned(gradient) * rate / size((gradient + gradient:transpose()) / 2),
    dt = interval / steps / rate,
    steps = 2 * steps,
    material = material,
    dtype = dtype,
    database = database_of and database_of(place, dtype),
    tolerance = database_of and one_of { 3e-3, 1e-2 },
    quiet = true,
  })
  local run, second = first_run:continue()
  local worst = 0
  for time = 1, time_count do
    local own = paths[{ place, time }][picks]
    local scale = grains.weights * resistance(material, start, own[{ {}, 1 }])
    local _, xx, yy, yz, xz, xy = table.unpack(matmul(scale:reshape { 1, -1 }, own)[1]:totable())
    local exact = turned(rille.array { { xx, xy, xz }, { xy, yy, yz }, { xz, yz, -xx - yy } })
      * (rate / material.gdot0) ^ material.m
    local share = size(run.stress[time * steps] - exact) / size(exact)
      / (time <= 2 and first or second).error
    worst = share == share and math.max(worst, share) or math.huge
  end
  local about = ("case %d, %d grains, %d steps, %s"):format(place, count, 4 * steps, dtype)
  return first.converged and second.converged, worst, 1, about
end

on_each_device("polycrystals", function()
  it("by the direct model are within their errors", function()
    local quaternions, paths = read_paths()
    honesty.judge("Polycrystals, direct", { quick = 12 }, function(k)
      local count = math.floor(decades(1, 2000))
      -- One run in thirty has steps that are too long. Few grains need short ones.
      local steps = k % 30 == 0 and 1 or math.floor(decades(5, 20) * math.max(1, 16 / count))
      return attempt(quaternions, paths, k, count, steps)
    end)
  end)

  it("by the spectral model are within their errors", function()
    local quaternions, paths = read_paths()
    local made = {}
    local function database_of(place, dtype)
      local material = crystal.material { lattice = cases[place].lattice, m = cases[place].m }
      made[place] = made[place] or crystal.database(material, { size = 32, rows = 4096 })
      return made[place]:truncate({ rows = math.floor(decades(1500, 4096)) }):with { dtype = dtype }
    end
    honesty.judge("Polycrystals, spectral", { quick = 3 }, function(k)
      local count = math.floor(decades(60, 2000))
      return attempt(quaternions, paths, k, count, math.random(5, 8), database_of)
    end)
  end)
end)
