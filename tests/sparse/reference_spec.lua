-- The systems of the outside data, by the tests that its README gives.
local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.sparse"

local sparse, norm = rille.sparse, rille.linalg.norm

local function data(name) return files.data("sparse/" .. name) end
local function facts(name)
  return require("dkjson").decode(files.read(data(name or "expected.json")))
end
local function close(expected, actual, tolerance) expect.near(1, actual / expected, tolerance) end
local function ramp(count) return 1 + rille.arange(0, count - 1) % 7 / 7 end

local function load(name, block)
  local a = sparse.read(rille.glob(data(name .. "_A.*"))[1], { block = block })
  local right = rille.glob(data(name .. "_b.*"))[1]
  return a, right and sparse.read(right) or a * ramp(a.shape[1])
end

local function check_counts(expected, solver, b, is_cpr)
  for _, tolerance in ipairs { "1e-2", "1e-6" } do
    local _, info = solver:solve(b, { tolerance = tonumber(tolerance), rule = "flow" })
    local low, high = table.unpack(expected[tolerance].range)
    low, high = is_cpr and 0 or 0.75 * low - 1, (is_cpr and 1.5 or 1.25) * high + 1
    assert.is_true(
      info.converged and info.iterations >= low and info.iterations <= high,
      tostring(solver) .. ": " .. tostring(info)
    )
  end
end

local function check_history(expected, info)
  for k = 1, math.min(4, #expected) do
    expect.near(0, (info.history[k] - expected[k]) / math.max(expected[k], 1e-7), 1e-5)
  end
end

local function check_solution(name, expected, a, b, x)
  local path = rille.glob(data(name .. "_x.npy"))[1]
  local exact = (path and rille.load(path) or ramp(#x)):reshape { -1, a.block }
  local by_default, info = sparse.solve(a, b)
  assert.is_true(info.converged and support.error(exact:flatten(), by_default) <= info.error)
  assert.is_true(norm(b - a * x) <= 1.1e-6 * norm(b))
  local errors = norm(x:reshape(exact.shape) - exact, { axis = 1 }) / norm(exact, { axis = 1 })
  assert.is_true(errors:max() <= math.max(100 * expected["x_error_at_1e-6"], 1e-10))
end

local function check_system(name, expected)
  local a, b = load(name, expected.block_size)
  local ilu0, dilu =
    sparse.solver(a, { replace_zeros = false }), sparse.solver(a, { preconditioner = "dilu" })
  assert.same({ expected.blocks, expected.levels }, { a.blocks, ilu0.levels })
  assert.equal(
    expected.zero_diagonal_entries,
    sparse.solver(a, { replace_zeros = true }).replaced_zeros
  )
  close(expected.norm_A, norm(a.values), 1e-12)
  close(expected.norm_b, norm(b), 1e-12)
  close(expected.norm_z, norm(ilu0:precondition(b)), 1e-8)
  close(expected.norm_z_dilu, norm(dilu:precondition(b)), 1e-8)
  if name ~= "spe9" then
    assert.is_true(support.error(rille.load(data(name .. "_z.npy")), ilu0:precondition(b)) < 1e-8)
  end
  local x, info = ilu0:solve(b, { tolerance = 1e-6, rule = "flow" })
  check_history(expected.history, info)
  check_solution(name, expected, a, b, x)
  check_counts(expected.ilu0, ilu0, b)
  check_counts(expected.dilu, dilu, b)
  check_counts(expected.ilu0_float_stored, sparse.solver(a, { precision = "mixed" }), b)
  if expected.cpr_amg then
    local cpr = sparse.solver(a, { preconditioner = "cpr" })
    assert.equal(expected.pressure_index + 1, cpr.pressure)
    check_counts(
      expected.cpr_amg,
      cpr,
      b,
      true
    )
  end
  if expected.ilu0_as_block_size_1 then
    check_counts(expected.ilu0_as_block_size_1, sparse.solver((load(name, 1))), b)
  end
  for key, opts in pairs {
    ["gmres30_1e-6"] = { method = "gmres" },
    ["cg_1e-6"] = { method = "cg", preconditioner = "none" },
    ["cg_ilu0_1e-6"] = { method = "cg", preconditioner = "ilu0" },
  } do
    opts.tolerance, opts.rule = 1e-6, "flow"
    if expected[key] then
      expect.near(0, select(2, sparse.solve(a, b, opts)).iterations - expected[key], 1, key)
    end
  end
end

local function check_reservoir(cells)
  local expected = facts().RES[table.concat(cells, "x")]
  local a, b = sparse.reservoir(cells)
  local ilu0 <close> = sparse.solver(a)
  assert.same({ expected.blocks, expected.levels }, { a.blocks, ilu0.levels })
  close(expected.norm_A, norm(a.values), 1e-12)
  close(expected.norm_b, norm(b), 1e-12)
  local x, info = ilu0:solve(b, { tolerance = 1e-6, rule = "flow" })
  check_history(expected.history, info)
  close(expected.norm_x, norm(x), 1e-4)
  check_counts(expected.ilu0, ilu0, b)
  check_counts(
    expected.cpr_amg,
    sparse.solver(a, { preconditioner = "cpr", pressure = 1 }),
    b,
    true
  )
end

local function wells_of(kinds)
  local function array(name) return rille.load(data("wells/" .. name .. ".npy")) end
  local function group(prefix)
    return {
      ptr = array(prefix .. "ptr"),
      cells = array(prefix .. "cells"),
      B = array(prefix .. "B"),
      C = array(prefix .. "C"),
    }
  end
  local standard, multisegment = group "std_", group "ms_"
  standard.Dinv, multisegment.D = array "std_Dinv", sparse.read(data "wells/ms_D.mtx")
  return sparse.wells {
    standard = (kinds == "std" or kinds == "both") and standard or nil,
    multisegment = (kinds == "ms" or kinds == "both") and { multisegment } or nil,
    base = 0,
  }
end

on_each_device("the reference system", function(device)
  for name in
    ("matr33 spe1 spe1_2p spe1_thermal spe10m1 sherman5 orsirr_1 gr_30_30 spe9"):gmatch "%S+"
  do
    files.with_data(
      name .. (name == "spe9" and " #slow" or ""),
      function() check_system(name, facts()[name]) end
    )
  end

  it("RES of 7 by 6 by 14 cells has NumPy's product and right-hand side", function()
    local a, b = sparse.reservoir({ 7, 6, 14 }, { seed = 2 })
    assert.is_true(support.error(rille.load(data "wells/y_none.npy"), a * ramp(#b)) < 1e-12)
    assert.is_true(support.error(rille.load(data "wells/b.npy"), b) < 1e-13)
  end)

  files.with_data("RES at Norne's size #slow", function() check_reservoir { 36, 56, 22 } end)
  if device ~= "cpu" or os.getenv "RILLE_TEST_LARGE" then
    files.with_data("RES at SPE10's size #slow", function() check_reservoir { 60, 220, 85 } end)
  end

  files.with_data("with wells", function()
    local a, b = sparse.read(data "wells/A.mtx.gz", { block = 3 }), rille.load(data "wells/b.npy")
    local made, made_b = sparse.reservoir({ 7, 6, 14 }, { seed = 2 })
    assert.is_true(
      support.error(a.values, made.values) < 1e-13 and support.error(b, made_b) < 1e-13
    )
    local solvers = {
      { "ilu0_of_A", sparse.solver(a) },
      { "ilu0_of_P", sparse.solver(a, { P = sparse.read(data "wells/P.mtx.gz", { block = 3 }) }) },
      { "ilu0_of_P", sparse.solver(a, { partition = rille.arange(588):gt(294) }) },
    }
    for kinds, expected in pairs(facts().wells) do
      local wells, u, y = wells_of(kinds), ramp(#b), rille.load(data("wells/y_" .. kinds .. ".npy"))
      assert.is_true(
        support.error(y, a * u - wells * u) < 1e-12 and support.error(y, wells:merge(a) * u) < 1e-12
      )
      for _, entry in ipairs(solvers) do
        local solver = entry[2]:update { wells = wells }
        local x, info = solver:solve(b, { tolerance = 1e-11, rule = "flow" })
        assert.is_true(support.error(y, solver:multiply(u)) < 1e-12)
        assert.is_true(support.error(rille.load(data("wells/x_" .. kinds .. ".npy")), x) < 1e-7)
        check_history(expected[entry[1]].history, info)
        check_counts(expected[entry[1]], solver, b)
      end
    end
  end)

  -- The counts are to be near those of BoomerAMG, and of Flow's CPRW, in the data's README.
  files.with_data("Reek, and SPE9 with its wells apart, by CPR #slow", function()
    local opts = { preconditioner = "cpr", tolerance = 1e-6, rule = "flow" }
    local function check(solver, a, b, most)
      local x, info = solver:solve(b)
      assert.is_true(support.error(b:flatten(), a * x) < 1.1e-6 and info.iterations <= most, info)
    end
    local function matrix(file, values)
      return sparse.bsr { ptr = file.ptr, col = file.col, values = values, dtype = "float64" }
    end
    local reek, spe9 = rille.load(data "reek.h5"), rille.load(data "spe9_wells.h5")
    local a = matrix(reek, reek.values)
    check(sparse.solver(a, opts), a, reek.b, 7)
    local solver = sparse.solver(matrix(spe9, spe9["newton0/values"]), opts)
    for k, most in ipairs { 5.5, 5, 4.5 } do
      local function part(name) return spe9[("newton%d/%s"):format(k - 1, name)] end
      local standard = { ptr = part "well_ptr", cells = part "well_cells", Dinv = part "Dinv" }
      standard.B, standard.C = part "B", part "C"
      local wells = sparse.wells { standard = standard }
      a = matrix(spe9, part "values")
      check(solver:update(a, { wells = wells }), wells:merge(a), part "b", most)
    end
  end)

  it("of each dialect", function()
    for name, expected in pairs(facts "dialects/expected.json") do
      local path = data("dialects/" .. name .. ".mtx")
      if expected.error_line then
        expect.failure(name .. ".mtx: line " .. expected.error_line .. ":", sparse.read, path)
      elseif name == "vector_coordinate" then
        expect.equal(expected.dense, sparse.read(path):reshape { -1, 1 })
      else
        local a = sparse.read(path)
        expect.equal(expected.dense, a:dense(), name)
        assert.same(
          { expected.block_size or 1, expected.blocks or expected.stored or a.blocks },
          { a.block, a.blocks }
        )
      end
    end
  end)
end)
