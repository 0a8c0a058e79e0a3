-- Incomplete factors on the patterns of real reservoirs, beside a plain grid of as many blocks; and
-- whole solves on all the CPU's threads, beside the same on one. All are to 1e-6 by Flow's rule.
local answers = require "answers"
local harness = require "harness"
local systems = require "systems"

local sparse = rille.sparse
local data = os.getenv "RILLE_TEST_DATA"
local by_flow = { tolerance = 1e-6, rule = "flow" }
local nx, ny, nz = 36, 56, 22

---@param i integer
---@param j integer
---@param k integer
---@return integer
local function cell(i, j, k) return i + nx * (j - 1 + ny * (k - 1)) end

--- Across each of five faults, a cell meets two cells of other layers.
---@param link fun(first: integer, second: integer)
local function add_faults(link)
  for fault, at in ipairs { 9, 18, 27, 19, 38 } do
    local di, dj = fault <= 3 and 1 or 0, fault <= 3 and 0 or 1
    for along = 1, fault <= 3 and ny or nx do
      local i, j = di * at + dj * along, dj * at + di * along
      local throw = (1 + along // 20) * (fault % 2 == 0 and 1 or -1)
      for k = 1, nz do
        for other = k + throw, k + throw + 1 do
          if other >= 1 and other <= nz then link(cell(i, j, k), cell(i + di, j + dj, other)) end
        end
      end
    end
  end
end

--- A merged well couples all its cells. Twelve pierce every layer. Eight have 48 cells, and sink
--- through four layers as they run along y, in either direction.
---@param link fun(first: integer, second: integer)
local function add_wells(link)
  for well = 1, 20 do
    local cells = {}
    for n = 1, well <= 12 and nz or 48 do
      cells[n] = well <= 12 and cell(3 * well - 1, 1 + 17 * well % ny, n)
        or cell(4 * well - 49, well % 2 == 0 and 4 + n or 53 - n, 2 * well - 24 + (n - 1) // 12)
      for earlier = 1, n - 1 do
        link(cells[earlier], cells[n])
      end
    end
  end
end

--- The system of Norne's size, in which a difference of pressure drives a flow along each link.
---@return rille.SparseMatrix, rille.Array
local function faulted()
  local a, b = sparse.reservoir({ nx, ny, nz }, { device = "cpu" })
  local row, col, values = {}, {}, {}
  local function add(from, to, sign)
    for phase, mobility in ipairs { 0.1, 0.3, 0.15 } do
      local n = #row + 1
      row[n], col[n], values[n] = 3 * from - 3 + phase, 3 * to - 2, sign * mobility
    end
  end
  local function link(first, second)
    add(first, first, 1)
    add(first, second, -1)
    add(second, second, 1)
    add(second, first, -1)
  end
  add_faults(link)
  add_wells(link)
  local links =
    sparse.coo { row = row, col = col, values = values, shape = a.shape, block = 3, device = "cpu" }
  return (a + links):to(rille.use()), b:to(rille.use())
end

---@return rille.SparseMatrix, rille.Array
local function reek() return systems.reek(data --[[@as string]]) end

---@param work "iteration"|"update"
---@param a rille.SparseMatrix
---@param b rille.Array
---@return number, number, string
local function measure(work, a, b)
  local solver <close> = sparse.solver(a, { preconditioner = "ilu0" })
  local x, info = solver:solve(b, by_flow)
  local seconds = harness.time(1, function()
    if work == "update" then return solver:update(a.values) end
    solver:solve(b, by_flow):free()
  end)
  local note = ("%d blocks, %d levels, %g iterations; uses %.2f times the matrix"):format(
    a.blocks,
    solver.levels,
    info.iterations,
    solver.bytes / (8 * a.values.size + 4 * a.blocks)
  )
  return seconds / (work == "update" and 1 or info.iterations), answers.relative(a * x, b), note
end

--- The larger system takes seconds on one thread, so it is solved only once.
---@param preconditioner string
---@param is_small boolean
---@return number, number
local function solve_afresh(preconditioner, is_small)
  local a, b = sparse.reservoir(is_small and { nx, ny, nz } or { 60, 100, 46 }, { device = "cpu" })
  local opts = { preconditioner = preconditioner, tolerance = 1e-6, rule = "flow" }
  local x
  local function solve() x = sparse.solve(a, b, opts) end
  local seconds = is_small and harness.time(1, solve)
    or rille.time(solve, { runs = 1, warm_up = preconditioner == "cpr" })
  return seconds, answers.relative(a * x, b)
end

local benchmarks = {}
local patterns = {
  { name = "faulted", system = faulted, plain = { 38, 57, 23 } },
  data and { name = "reek", system = reek, plain = { 40, 65, 14 } } or nil,
}
for _, work in ipairs { "iteration", "update" } do
  for _, pattern in ipairs(patterns) do
    benchmarks[#benchmarks + 1] = {
      name = ("sparse.%s.%s"):format(work, pattern.name),
      device = "cuda",
      measure = function() return measure(work, pattern.system()) end,
      tolerance = 1.1e-6,
      baseline = function(own)
        local context <close> = rille.context "cuda"
        rille.use(context)
        local seconds = measure(work, sparse.reservoir(pattern.plain))
        rille.use "cpu"
        return ("%s plain_grid %g\n"):format(own, seconds)
      end,
    }
  end
end
for _, name in ipairs { "ilu0.small", "ilu0.medium", "cpr.small", "cpr.medium" } do
  local function solve() return solve_afresh(name:match "%w+", name:find "small" ~= nil) end
  benchmarks[#benchmarks + 1] = {
    name = "sparse.threads." .. name,
    device = "cpu",
    measure = solve,
    tolerance = 1.1e-6,
    baseline = function(own)
      return ("%s one_thread %g\n"):format(own, (harness.on_one_thread(own, solve)()))
    end,
  }
end
return benchmarks
