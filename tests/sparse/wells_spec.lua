local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.sparse"

local sparse, matmul = rille.sparse, rille.linalg.matmul
local cells, cpu = 30, { device = "cpu" }

--- Random perforations for each row, with B and C as dense matrices too.
local function perforate(counts, width, block)
  local well = { ptr = { 1 }, cells = {}, C_cells = {} }
  for row, count in ipairs(counts) do
    well.ptr[row + 1] = well.ptr[row] + count
  end
  local dense = {}
  for name, list in pairs { B = well.cells, C = well.C_cells } do
    well[name] = rille.random.normal({ well.ptr[#well.ptr] - 1, width, block }, cpu) / 10
    dense[name] = rille.zeros({ #counts, width, cells, block }, cpu)
    for row = 1, #counts do
      for k = well.ptr[row], well.ptr[row + 1] - 1 do
        list[k] = math.random(cells)
        dense[name][{ row, {}, list[k] }] = dense[name][{ row, {}, list[k] }] + well[name][k]
      end
    end
  end
  return well, dense.B:reshape { -1, cells * block }, dense.C:reshape { -1, cells * block }
end

--- A random tree's D, whose scalar diagonal starts with a zero.
local function tree(segments, width, has_loop)
  local outlets = { 0 }
  for k = 2, segments do
    outlets[k] = math.random(math.max(1, k - 3), k - 1)
  end
  local d = support.random(
    segments,
    width,
    function(i, j)
      return outlets[i] == j or outlets[j] == i or has_loop and i == 1 and j == segments
    end
  )
  d.values[{ 1, 1, 1 }] = 0
  return d
end

local function check(well, b, c, d, block)
  local wells =
    sparse.wells { [well.D and "multisegment" or "standard"] = well, device = rille.use() }
  local a = support.scattered(cells, block)
  local b_cells, b_well = rille.random.normal(cells * block), rille.random.normal(#d)
  local whole = rille.concatenate {
    rille.concatenate({ a:dense():to "cpu", c:transpose() }, { axis = 2 }),
    rille.concatenate({ b, d }, { axis = 2 }),
  }
  local exact = support.dense_solve(whole, rille.concatenate { b_cells, b_well })
  local reduced = wells:reduce(b_cells, b_well)
  for _, x in ipairs {
    sparse.solve(a, reduced, { wells = wells, tolerance = 1e-13 }),
    sparse.solve(a, reduced, { wells = wells, tolerance = 1e-13, preconditioner = "cpr" }),
    (sparse.solve(wells:merge(a), reduced, { tolerance = 1e-13 })),
  } do
    assert.is_true(support.error(exact, rille.concatenate { x, wells:recover(x, b_well) }) < 1e-9)
  end
  local x, info = sparse.solve(a, reduced, { wells = wells, precision = "float", tolerance = 1e-5 })
  assert.is_true(info.converged and support.error(exact[{ { 1, #x } }], x) < 1e-3)
end

on_each_device("wells", function()
  it("of the standard kind solve the whole system, at every width", function()
    for width = 1, 8 do
      local block = width % 6 + 1
      local well, b, c = perforate({ 3, 0, 70, 1 }, width, block)
      local d = rille.zeros({ 4, width, 4, width }, cpu)
      well.Dinv = rille.random.uniform({ 4, width, width }, cpu) / 8 + rille.eye(width, cpu)
      for k = 1, 4 do
        d[{ k, {}, k }] = rille.linalg.inv(well.Dinv[k])
      end
      check(well, b, c, d:reshape { 4 * width, -1 }, block)
    end
  end)

  it("of many segments do so too: small, large, and with a loop", function()
    for _, case in ipairs { { 5, 4 }, { 140, 4 }, { 90, 6 }, { 180, 3, true } } do
      local counts = {}
      for k = 1, case[1] do
        counts[k] = k % 3 == 0 and 2 or 0
      end
      local well, b, c = perforate(counts, case[2], 3)
      well.D = tree(table.unpack(case))
      check(well, b, c, well.D:dense():to "cpu", 3)
    end
  end)

  it("may have more segments than a dense inverse could hold", function()
    local i, count = rille.arange(4999), 5000
    local rows, columns =
      rille.concatenate { i, i + 1, i, { count } }, rille.concatenate { i + 1, i, i, { count } }
    local d = sparse.coo {
      row = rows,
      col = columns,
      values = rille.where(rows:eq(columns), 3, rows:lt(columns)) - 0.5,
    }
    local ptr = rille.concatenate { { 1 }, rille.full(count, 2) }
    local wells = sparse.wells {
      multisegment = { ptr = ptr, cells = { 1 }, B = { { { 1 } } }, C = { { { 1 } } }, D = d },
    }
    local exact = rille.random.normal(count)
    assert.is_true(support.error(exact, wells:recover({ 0 }, d * exact)) < 1e-13)
  end)

  it("are right where a segment's own pivot is tiny", function()
    local d, count = rille.eye(300), 300
    d[{ count, count }], d[{ count, count - 1 }], d[{ count - 1, count }] = 1e-20, 1, 1
    local ptr = rille.concatenate { rille.ones(count), { 2 } }
    local wells = sparse.wells {
      multisegment = { ptr = ptr, cells = { 1 }, B = { { { 1 } } }, C = { { { 1 } } }, D = d },
    }
    expect.near({ 0.5 }, sparse.solve(sparse.from_dense { { 1 } }, { 1 }, { wells = wells }), 1e-12)
  end)

  it("may all be shut", function()
    local a = sparse.from_dense { { 2 } }
    local wells = sparse.wells { standard = { ptr = { 1 }, cells = {}, B = {}, C = {}, Dinv = {} } }
    wells:merge(a):free()
    expect.near({ 3 }, sparse.solve(a, { 6 }, { wells = wells }), 1e-15)
  end)

  it("come and go at an update", function()
    local well, b, c = perforate({ 4 }, 2, 2)
    local a, x = support.scattered(cells, 2), rille.random.normal(2 * cells)
    well.Dinv = { rille.eye(2):totable() }
    local solver =
      sparse.solver(a):update { wells = sparse.wells { standard = well, device = a.context } }
    local w = matmul(c:transpose(), b):to(a.context)
    assert.is_true(support.error(a * x - matmul(w, x), solver:multiply(x)) < 1e-13)
    assert.is_true(support.error(a * x, solver:update({ wells = false }):multiply(x)) < 1e-13)
  end)

  it("are refused by name if they are singular or do not fit", function()
    local good, bad = perforate({ 1 }, 2, 3), perforate({ 1 }, 2, 3)
    good.D, bad.D, good.cells = { { 0, 1e9 }, { 1e-9, 1 } }, { { 1, 2 }, { 3, 6 } }, { 31 }
    expect.failure(
      "multisegment well 2: its D is singular",
      sparse.wells,
      { multisegment = { good, bad } }
    )
    local wells = sparse.wells { multisegment = { good }, device = rille.use() }
    expect.failure(
      "perforates cell 31, but there are 30",
      sparse.solver,
      support.scattered(30, 3),
      { wells = wells }
    )
    expect.failure(
      "3 unknowns in a cell, and the matrix 2",
      sparse.solver,
      support.scattered(50, 2),
      { wells = wells }
    )
    bad.D, bad.Dinv = nil, { { { 1, 0 }, { 0, rille.inf } } }
    expect.failure("well 1 is singular", sparse.wells, { standard = bad })
  end)
end)
