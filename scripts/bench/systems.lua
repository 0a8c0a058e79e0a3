-- Sparse test systems, which the benchmarks and the specs share. Each maker gives A and b, on the
-- device in use. `cells` is {nx, ny} or {nx, ny, nz}, and the cells are numbered along x first.
local rille = require "rille"

local systems = {}

---@param cells integer[]
---@return integer
local function count_of(cells) return cells[1] * cells[2] * (cells[3] or 1) end

--- -div(k grad u) = 1 by five or seven points, with u = 0 one cell beyond each side. A face has the
--- harmonic mean of its two cells' k, times its axis's weight. A face on a side has its cell's k.
---@param cells integer[]
---@param k rille.Array a vector with an element for each cell
---@param weights? number[] of the axes (default ones)
---@return rille.SparseMatrix, rille.Array
function systems.diffusion(cells, k, weights)
  k = k:to "cpu" -- where a pattern is made
  local count, stride = count_of(cells), 1
  local diagonals, offsets = { rille.zeros_like(k) }, { 0 }
  for axis, length in ipairs(cells) do
    local own = k:reshape { -1, length, stride } * (weights and weights[axis] or 1)
    local sums, links = diagonals[1]:reshape(own.shape), rille.zeros_like(own)
    local function add(places, faces) sums[places] = sums[places] + faces end
    for _, side in ipairs { 1, -1 } do
      add({ {}, side }, own[{ {}, side }])
    end
    if length > 1 then
      local before, after = { {}, { 1, -2 } }, { {}, { 2, -1 } }
      local faces = 2 / (1 / own[before] + 1 / own[after])
      add(before, faces)
      add(after, faces)
      links[before] = -faces
      for _, offset in ipairs { -stride, stride } do
        table.insert(diagonals, links:reshape({ count })[{ { 1, count - stride } }])
        table.insert(offsets, offset)
      end
    end
    stride = stride * length
  end
  local a = rille.sparse.diags(diagonals, { offsets = offsets, device = rille.use() })
  return a, rille.ones(count)
end

--- Poisson's equation, in which k is 1.
---@param cells integer[]
---@param weights? number[] of the axes, such as {1, 1, 1e3} for anisotropy
---@return rille.SparseMatrix, rille.Array
function systems.poisson(cells, weights)
  return systems.diffusion(cells, rille.ones(count_of(cells), { device = "cpu" }), weights)
end

--- Each cell's k is exp(sigma g), where g is Gaussian and independent of the others'.
---@param cells integer[]
---@param sigma? number (default 3)
---@param seed? integer (default 1)
---@return rille.SparseMatrix, rille.Array
function systems.lognormal(cells, sigma, seed)
  local g = rille.random.normal(count_of(cells), { seed = seed or 1, device = "cpu" })
  return systems.diffusion(cells, rille.exp((sigma or 3) * g))
end

--- k is 1 but for cubes, or squares, of 4 cells a side, with 4 cells between them.
---@param cells integer[]
---@param contrast? number their k (default 1e4)
---@return rille.SparseMatrix, rille.Array
function systems.inclusions(cells, contrast)
  local place, is_inside = rille.arange(0, count_of(cells) - 1, 1, { device = "cpu" }), true
  for _, length in ipairs(cells) do
    is_inside = rille.lt((place % length + 6) % 8, 4) & is_inside
    place = place // length
  end
  return systems.diffusion(cells, rille.where(is_inside, contrast or 1e4, 1.0))
end

--- A Newton system of the Reek field, from OPM Flow. The pressure is second in its blocks of 3.
---@param data string the folder of real files
---@return rille.SparseMatrix, rille.Array
function systems.reek(data)
  local parts = rille.load(data .. "/sparse/reek.h5")
  local a = { ptr = parts.ptr, col = parts.col, values = parts.values, dtype = "float64" }
  return rille.sparse.bsr(a), parts.b
end

return systems
