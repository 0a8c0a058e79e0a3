-- Sparse solves with no options, set-up and bound of the error included, of systems that no
-- incomplete factors can solve. The rival is SciPy's splu, which gets them through files.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

--- Entries, each a list of arrays.
---@alias rille.bench.Entries {row: rille.Array[], col: rille.Array[], values: rille.Array[]}

---@param entries rille.bench.Entries
---@param row rille.Array
---@param col rille.Array
---@param value number for each pair, and for its mirror image
local function add(entries, row, col, value)
  for _, pair in ipairs { { row, col }, { col, row } } do
    table.insert(entries.row, pair[1]:flatten())
    table.insert(entries.col, pair[2]:flatten())
    table.insert(entries.values, rille.full(row.size, value + 0.0))
  end
end

--- Five points on a grid of unknowns.
---@param entries rille.bench.Entries
---@param grid rille.Array their numbers
---@param centre number
local function add_stencil(entries, grid, centre)
  add(entries, grid, grid, centre / 2)
  add(entries, grid[{ { 1, -2 } }], grid[{ { 2, -1 } }], -1)
  add(entries, grid[{ {}, { 1, -2 } }], grid[{ {}, { 2, -1 } }], -1)
end

---@param side integer
---@param width integer
---@return rille.Array
local function numbers(side, width) return rille.arange(side * width):reshape { side, width } end

---@type table<string, fun(entries: rille.bench.Entries)>
local systems = {}

function systems.helmholtz(entries) add_stencil(entries, numbers(400, 400), 3.7) end

--- On a staggered grid. One cell's pressure is held, which fixes the others.
function systems.stokes(entries)
  local faces = numbers(130, 129)
  local cells = 2 * faces.size + numbers(130, 130)
  for axis, grid in ipairs { cells, cells:transpose() } do
    local own = faces + (axis - 1) * faces.size
    add_stencil(entries, own, 4)
    add(entries, own, grid[{ {}, { 1, -2 } }], -1)
    add(entries, own, grid[{ {}, { 2, -1 } }], 1)
  end
  add(entries, cells[{ 1, { 1, 1 } }], cells[{ 1, { 1, 1 } }], -0.5)
end

--- Poisson's equations, each moved down by some rows.
function systems.no_diagonal(entries)
  add_stencil(entries, numbers(400, 400), 4)
  for k, row in ipairs(entries.row) do
    entries.row[k] = (row + 1206) % 160000 + 1
  end
end

---@param name string
---@return rille.SparseMatrix, rille.Array
local function make(name)
  local entries = { row = {}, col = {}, values = {} }
  systems[name:match "default%.(.*)_cpu"](entries)
  local a = rille.sparse.coo {
    row = rille.concatenate(entries.row),
    col = rille.concatenate(entries.col),
    values = rille.concatenate(entries.values),
  }
  return a, rille.random.normal(a.shape[1], { seed = 1 })
end

---@type rille.Baseline
local function splu(name)
  if not rivals.has_python_module "scipy" then return "" end
  local a, b = make(name)
  local command = "OMP_NUM_THREADS=1 python3 %s/tests/baselines/splu.py %s/system.npz %s"
  return harness.in_folder(function(folder)
    local parts = { ptr = a.ptr - 1, col = a.col - 1, values = a.values, b = b }
    rille.save(folder .. "/system.npz", parts)
    return harness.run(command:format(harness.root, harness.quote(folder), name))
  end)
end

local benchmarks = {}
for k, system in ipairs { "helmholtz", "stokes", "no_diagonal" } do
  local name = ("sparse.default.%s_cpu"):format(system)
  local function measure()
    local a, b = make(name)
    local error = answers.relative(a * rille.sparse.solve(a, b), b)
    return harness.time(1, function() rille.sparse.solve(a, b):free() end), error
  end
  benchmarks[k] = {
    name = name,
    device = "cpu",
    measure = harness.on_one_thread(name, measure),
    tolerance = 1e-10,
    baseline = splu,
  }
end
return benchmarks
