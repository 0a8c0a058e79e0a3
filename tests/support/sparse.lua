-- Random sparse systems, and their preconditioners by the textbook, as dense matrices.
local rille = require "rille"

local sparse = {}

local matmul, inv = rille.linalg.matmul, rille.linalg.inv

function sparse.error(expected, actual)
  expected, actual = expected:to "cpu", actual:to "cpu"
  return rille.linalg.norm(actual - expected) / rille.linalg.norm(expected)
end

--- Diagonally dominant. `linked(i, j)` says which blocks there are besides the diagonal.
function sparse.random(rows, block, linked)
  local ptr, col, values = { 1 }, {}, {}
  for i = 1, rows do
    for j = 1, rows do
      col[#col + 1] = (i == j or linked(i, j)) and j or nil
    end
    ptr[i + 1] = #col + 1
    for k = ptr[i], #col do
      for e = 0, block * block - 1 do
        local dominance = col[k] == i and e % (block + 1) == 0 and 0.7 * block * (#col + 2 - ptr[i])
        values[#values + 1] = math.random() - 0.4 + (dominance or 0)
      end
    end
  end
  return rille.sparse.bsr { ptr = ptr, col = col, values = values, block = block }
end

function sparse.scattered(rows, block)
  return sparse.random(rows, block, function() return math.random() < 3 / rows end)
end

--- Diffusion on nx by ny cells, which are numbered along x first. `conductivity(i, j)` is that of a
--- cell (default 1). `edge` ties the cells at i = 1 to zero (default their conductivity), `shift`
--- is added to the diagonal, and `wind` blows along x.
function sparse.diffusion(nx, ny, opts)
  opts = opts or {}
  local row, col, values, own = {}, {}, {}, {}
  local function add(i, j, value)
    row[#row + 1], col[#col + 1], values[#values + 1] = i, j, value
  end
  local function link(p, q, wind)
    local flow = 2 / (1 / own[p] + 1 / own[q])
    add(p, p, flow + wind)
    add(p, q, -flow - wind)
    add(q, q, flow)
    add(q, p, -flow)
  end
  for k = 1, nx * ny do
    local i, j = (k - 1) % nx + 1, (k - 1) // nx + 1
    own[k] = opts.conductivity and opts.conductivity(i, j) or 1
    add(k, k, (opts.shift or 0) + (i == 1 and (opts.edge or own[k]) or 0))
    if i > 1 then link(k, k - 1, opts.wind or 0) end
    if j > 1 then link(k, k - nx, 0) end
  end
  return rille.sparse.coo { row = row, col = col, values = values }
end

--- The matrix with a factor on each row and on each column.
function sparse.scaled(a, rows, columns)
  local row, col, values = a:triplets()
  return a:with(values * rows[row] * (columns and columns[col] or 1))
end

--- M = (I + L)(D + U), by incomplete elimination in the natural order.
function sparse.incomplete(a, diagonal_only)
  local size, rows = a.block, a.shape[1] // a.block
  local ptr, col, values, blocks = a.ptr:totable(), a.col:totable(), a.values:to("cpu"), {}
  local lower, upper =
    rille.eye(a.shape[1], { device = "cpu" }), rille.zeros(a.shape, { device = "cpu" })
  local function span(i) return { (i - 1) * size + 1, i * size } end
  for i = 1, rows do
    local row = {}
    for k = ptr[i], ptr[i + 1] - 1 do
      row[col[k]] = values[k]:astype "float64"
    end
    for k = 1, i - 1 do
      local multiplier = row[k] and matmul(row[k], inv(blocks[k][k]))
      for j, block in pairs(multiplier and blocks[k] or {}) do
        if j > k and row[j] and (j == i or not diagonal_only) then
          row[j] = row[j] - matmul(multiplier, block)
        end
      end
      row[k] = multiplier
    end
    blocks[i] = row
    for j, block in pairs(row) do
      (j < i and lower or upper)[{ span(i), span(j) }] = block
    end
  end
  return matmul(lower, upper)
end

function sparse.dense_solve(dense, b)
  return rille.linalg.solve(dense:to("cpu"):astype "float64", b:to "cpu")
end

return sparse
