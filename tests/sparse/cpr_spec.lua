local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.sparse"

local sparse, matmul, inv = rille.sparse, rille.linalg.matmul, rille.linalg.inv
local cpu = { device = "cpu" }

local function cpr(a, opts)
  opts = opts or {}
  opts.preconditioner, opts.tolerance, opts.rule = "cpr", 1e-6, "flow"
  return sparse.solver(a, opts)
end

local function iterations(solver, b)
  local _, info = solver:solve(b)
  assert.is_true(info.converged)
  return info.iterations
end

--- Wallis's two stages for blocks of 3 whose pressure is second, as dense matrices.
local function two_stages(a, dense, weights_of, r)
  local restrict = rille.zeros({ 30, 90 }, cpu)
  for i = 1, 30 do
    restrict[{ i, { 3 * i - 2, 3 * i } }] = weights_of(i, { 3 * i - 2, 3 * i })
  end
  local columns = dense[{ {}, { 2, nil, 3 } }]
  local pressure = rille.linalg.solve(matmul(restrict, columns), matmul(restrict, r))
  local z = rille.linalg.solve(support.incomplete(a), r - matmul(columns, pressure))
  z[{ { 2, nil, 3 } }] = z[{ { 2, nil, 3 } }] + pressure
  return z
end

--- Wells at a fixed rate, of one unknown each. Each takes `index` times its cells' pressures less
--- its own from their first equations. It gives the wells, and the matrix with their own terms.
local function with_wells(a, lists, index)
  local ptr, cells, inverses, own = { 1 }, {}, {}, rille.zeros(a.shape[1])
  for k, list in ipairs(lists) do
    table.move(list, 1, #list, #cells + 1, cells)
    ptr[k + 1], inverses[k] = #cells + 1, { { 1 / (index * #list) } }
    for _, cell in ipairs(list) do
      own[a.block * (cell - 1) + 1] = own[a.block * (cell - 1) + 1] + index
    end
  end
  local couplings = rille.zeros { #cells, 1, a.block }
  couplings[{ {}, 1, 1 }] = index
  local standard = { ptr = ptr, cells = cells, B = couplings, C = couplings, Dinv = inverses }
  return sparse.wells { standard = standard }, a + sparse.diags({ own }, { offsets = { 0 } })
end

on_each_device("CPR", function()
  it("is its formula where the pressure is solved exactly, with each kind of weights", function()
    local a = support.random(30, 3, function(i, j) return (i * j + i + j) % 7 == 0 end)
    local dense, r = a:dense():to "cpu", rille.random.normal(90, cpu)
    local given = rille.random.uniform({ 30, 3 }, cpu) + 1
    local function of_storage(_, span)
      return inv(dense[{ {}, span }]:reshape({ 30, 3, 3 }):sum { axis = 1 })[2]
    end
    for _, case in ipairs {
      { {}, function(_, span) return inv(dense[{ span, span }])[2] end },
      { { true_impes = true }, of_storage },
      { { weights = given:to(a.context) }, function(i) return given[i] end },
    } do
      case[1].pressure = 2
      local z = cpr(a, case[1]):precondition(r:to(a.context))
      assert.is_true(support.error(two_stages(a, dense, case[2], r), z) < 1e-11)
    end
  end)

  it("is linear, follows new values, and sets up again only for other couplings", function()
    local a, b = sparse.reservoir { 14, 12, 9 }
    local solver, r = cpr(a), rille.random.normal(#b)
    local z = solver:precondition(b) + 3 * solver:precondition(r)
    assert.is_true(#solver.amg_rows >= 3 and solver.amg_rows[2] < 1512 / 2)
    assert.is_true(support.error(z, solver:precondition(b + 3 * r)) < 1e-11)
    assert.is_true(support.error(z / 4, solver:update(4 * a):precondition(b + 3 * r)) < 1e-11)
    local near = a:with(a.values * (1 + rille.random.uniform { a.blocks, 1, 1 } / 1e7))
    assert.equal(1, solver:update(near).setups)
    expect.equal(cpr(near):precondition(b), solver:update({ aggregate = true }):precondition(b))
    local other = sparse.reservoir({ 14, 12, 9 }, { seed = 5 })
    expect.equal(cpr(other):precondition(b), solver:update(other):precondition(b))
    assert.equal(3, solver.setups)
  end)

  it("finds the pressure in any place", function()
    local a = sparse.reservoir { 9, 8, 5 }
    for place, order in ipairs { { 1, 2, 3 }, { 3, 1, 2 }, { 2, 3, 1 } } do
      assert.equal(place, cpr(a:with(a.values:take(order, { axis = 3 }))).pressure)
    end
    assert.is_nil(sparse.solver(a).pressure)
  end)

  it("solves a scalar system with wells at once, since their unknowns are its own", function()
    local lists = { { 3, 40, 77 }, { 40, 5 }, { 64 } }
    local wells, a = with_wells(support.diffusion(9, 9), lists, 30)
    local b = rille.random.normal(81)
    local x = support.dense_solve(wells:merge(a):dense(), b)
    assert.is_true(support.error(x, cpr(a, { wells = wells }):precondition(b)) < 1e-11)
  end)

  it("is no slower for strong wells, which may open and close", function()
    local grid, b = sparse.reservoir { 12, 12, 8 }
    local solver = cpr(grid)
    local most = iterations(solver, b) + 2
    local function column(cell) return rille.arange(cell, 12 * 12 * 8, 144):totable() end
    local setups = {}
    for k, lists in ipairs {
      { column(30), column(100) },
      { column(30), column(100) },
      { column(100), { 50 }, column(7), column(100) },
      { column(30) },
    } do
      local wells, a = with_wells(grid, lists, 300 + k)
      local x = solver:update(a, { wells = wells }):solve(b)
      assert.is_true(support.error(b, a * x - wells * x) < 1.1e-6 and iterations(solver, b) <= most)
      setups[k] = solver.setups
    end
    assert.same({ 2, 2, 3, 4 }, setups)
    expect.equal(cpr(grid):precondition(b), solver:update(grid, { wells = false }):precondition(b))
  end)
end)
