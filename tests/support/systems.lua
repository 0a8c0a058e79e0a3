-- Sparse systems that one method or another cannot solve.
local rille = require "rille"
local support = require "support.sparse"

local systems = {}

--- Waves on a square grid, whose negative eigenvalues grow in number with `shift`.
function systems.helmholtz(side, shift) return support.diffusion(side, side, { shift = -shift }) end

--- Stokes flow on a staggered grid, between walls. Leaving one pressure out fixes the others.
function systems.stokes(side)
  local row, col, values, faces = {}, {}, {}, side * (side - 1)
  local function add(i, j, value)
    local k = #row
    row[k + 1], col[k + 1], values[k + 1] = i, j, value
    row[k + 2], col[k + 2], values[k + 2] = j, i, value
  end
  for axis = 0, 1 do
    local along, across = axis == 0 and 1 or side, axis == 0 and side or 1
    for k = 0, faces - 1 do
      local i, j, face = k % (side - 1), k // (side - 1), axis * faces + k + 1
      local cell = i * along + j * across
      add(face, face, 2 * side ^ 2)
      if i > 0 then add(face, face - 1, -side ^ 2) end
      if j > 0 then add(face, face - side + 1, -side ^ 2) end
      if cell > 0 then add(face, 2 * faces + cell, -side) end
      add(face, 2 * faces + cell + along, side)
    end
  end
  return rille.sparse.coo { row = row, col = col, values = values }
end

--- A matrix with its equations moved down by some rows, and so without a diagonal.
function systems.rolled(a, rows)
  local row, col, values = a:triplets()
  return rille.sparse.coo { row = (row + rows - 1) % a.shape[1] + 1, col = col, values = values }
end

--- Kershaw's matrix is positive definite, and its incomplete factors are not.
function systems.kershaw()
  local rows = { { 3, -2, 0, 2 }, { -2, 3, -2, 0 }, { 0, -2, 3, -2 }, { 2, 0, -2, 3 } }
  return rille.sparse.from_dense(rows)
end

--- Solves for a known x, checks that the answer is within its stated error, and gives the record.
function systems.solve(a, opts, solver)
  local exact = 2 + rille.cos(rille.arange(a.shape[1]) * 0.7)
  local x, info
  if solver then
    x, info = solver:solve(a * exact, opts)
  else
    x, info = rille.sparse.solve(a, a * exact, opts)
  end
  assert(info.converged and support.error(x, exact) <= info.error, tostring(info))
  return info
end

return systems
