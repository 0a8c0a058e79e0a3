-- Linear elasticity on a box of unit cubes, whose side at x = 0 is clamped.
local rille = require "rille"

local sparse = rille.sparse

--- The integrals of products of linear elements and their slopes, along a line of cells.
local function integrals(cells, is_clamped)
  local function assemble(element)
    local whole = rille.zeros({ cells + 1, cells + 1 }, { device = "cpu" })
    for k = 1, cells do
      local span = { { k, k + 1 }, { k, k + 1 } }
      whole[span] = whole[span] + rille.array(element, { device = "cpu" })
    end
    local free = { is_clamped and 2 or 1, cells + 1 }
    return sparse.from_dense(whole[{ free, free }]:to(rille.use()))
  end
  local slope_value = assemble { { -0.5, -0.5 }, { 0.5, 0.5 } }
  return {
    [true] = { [true] = assemble { { 1, -1 }, { -1, 1 } }, [false] = slope_value },
    [false] = {
      [true] = slope_value:transpose(),
      [false] = assemble { { 1 / 3, 1 / 6 }, { 1 / 6, 1 / 3 } },
    },
  }
end

local function rigid_motions(cells)
  local nodes = cells[1] * (cells[2] + 1) * (cells[3] + 1)
  local number, modes = rille.arange(0, nodes - 1), rille.zeros { nodes, 3, 6 }
  local row = number // cells[1]
  local place = { number % cells[1], row % (cells[2] + 1), row // (cells[2] + 1) }
  for axis = 1, 3 do
    local second, third = axis % 3 + 1, (axis + 1) % 3 + 1
    modes[{ {}, axis, axis }] = 1
    modes[{ {}, second, 3 + axis }], modes[{ {}, third, 3 + axis }] = -place[third], place[second]
  end
  return modes:reshape { -1, 6 }
end

--- Gives the stiffness matrix in blocks of 3, for Poisson's ratio of 0.3, and the rigid motions.
return function(cells)
  local lambda, mu, stiffness = 1.5, 1, nil
  local x, y, z = integrals(cells[1], true), integrals(cells[2]), integrals(cells[3])
  for i = 1, 3 do
    for j = 1, 3 do
      local slopes =
        sparse.kron(z[i == 3][j == 3], sparse.kron(y[i == 2][j == 2], x[i == 1][j == 1]))
      local moduli = rille.eye(3) * (i == j and mu or 0)
      moduli[{ i, j }] = moduli[{ i, j }] + lambda
      moduli[{ j, i }] = moduli[{ j, i }] + mu
      local term = sparse.kron(slopes, sparse.from_dense(moduli, { block = 3 }))
      stiffness = stiffness and stiffness + term or term
    end
  end
  return stiffness, rigid_motions(cells)
end
