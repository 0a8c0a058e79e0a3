-- Whether a database is that of a material.
local check = require "rille.check"
local core = require "rille.core"
local database = require "rille.spectral.database"
local options = require "rille.options"
local random = require "rille.random"
local rotations = require "rille.crystal.rotations"

local op = core.operations
local match = {}

local point_count = 1024

--- For each database that records no material, the last one that it was found to fit.
---@type table<rille.spectral.Database, rille.Material>
local fitted = setmetatable({}, { __mode = "k" })

--- By how much the exact values are larger than a database's, less what chance could explain.
--- Truncating a Fourier series is an orthogonal projection, so for the right material this is 0
--- however few rows are kept.
---@param exact rille.Array [point, value]
---@param rough rille.Array
---@return number
local function mismatch(exact, rough)
  local excess, power = ((exact - rough) * rough):sum { axis = 2 }, (rough ^ 2):sum()
  local beyond_chance = math.abs(excess:sum()) - 4 * math.sqrt(point_count) * excess:std()
  return beyond_chance <= 1e-9 * point_count and 0 or beyond_chance / power
end

--- Solves the crystal at random points of the grid. The work and the slip tell m, the work also
--- gdot0, and the spin's sign the lattice.
---@param db rille.spectral.Database with the nine datasets in their order
---@param own rille.Material
---@return boolean
local function is_like(db, own)
  local shape = core.from_table(db.shape, "float64", "cpu")
  local places = op.floor(shape * random.uniform({ point_count, 4 }, { seed = 1, device = "cpu" }))
  local first, tilt, last, theta = rotations.parts(2 * math.pi * places / shape)
  local directions = rotations.stretchings(theta)
  local turns = rotations.from_bunge(first, tilt, last)
  local exact = core.respond(options.merge(own), turns, directions)
  local found = db:lookup(core.to(places, db.context), { base = 0, method = "sum" })
  local rough = core.copy(core.to(found, "cpu"), "float64")
  local function work(values)
    local stretch = directions:reshape({ -1, 9 })[{ {}, { 1, 5, 4 } }]
      - directions:reshape({ -1, 9 })[{ {}, { 9, 9 } }]
    return (values[{ {}, { 1, 2 } }] * stretch):sum { axis = 2, keepdims = true }
  end
  return mismatch(work(exact) * own.gdot0 ^ -own.m, work(rough)) < 0.015
    and mismatch(exact[{ {}, { 9, 9 } }], rough[{ {}, { 9, 9 } }]) < 0.05
    and mismatch(exact[{ {}, { 6, 8 } }], rough[{ {}, { 6, 8 } }]) < 0.25
end

---@param db rille.spectral.Database
---@return rille.spectral.Database
local function in_order(db)
  if database.is_crystal(db.names) then return db end
  local found = database.by_name(db)
  for _, name in ipairs(database.crystal_names) do
    if not found[name] then
      check.fail("the database has no '%s', so it is not a crystal's", name)
    end
  end
  db.in_crystal_order = db.in_crystal_order or db:with { names = database.crystal_names }
  return db.in_crystal_order
end

--- Whether it is over four angles. The engine names the fault of one that is not.
---@param db rille.spectral.Database
---@return boolean
local function has_angles(db)
  for axis, start in ipairs(db.starts) do
    if math.abs(start) + math.abs(db.ends[axis] - 2 * math.pi) >= 1e-5 then return false end
  end
  return #db.shape == 4
end

--- The database with just the nine datasets, in their order. One of another material is refused.
---@param db rille.spectral.Database
---@param own rille.Material
---@return rille.spectral.Database
function match.database(db, own)
  local made = check.live(db).material
  if made and (made.lattice ~= own.lattice or math.abs(made.m / own.m - 1) > 1e-9) then
    local text = "the database is for %s with m = %g, but the material is %s with m = %g"
    check.fail(text, made.lattice, made.m, own.lattice, own.m)
  end
  db = in_order(db)
  if made or fitted[db] == own or not has_angles(db) then return db end
  if not is_like(db, own) then
    check.fail(
      "the database records no material, and its values are not those of %s with m = %g and "
        .. "gdot0 = %g; give its own material, or generate one with rille.crystal.database",
      own.lattice,
      own.m,
      own.gdot0
    )
  end
  fitted[db] = own
  return db
end

return match
