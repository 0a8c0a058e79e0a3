-- A solve that says it has converged is right, and one that has not says why.
local expect = require "support.expect"
local gains = require "support.gains"
local on_each_device = require "support.devices"
local options = require "rille.options"
local rille = require "rille"
local warnings = require "support.warnings"

--- Weighs the baselines between the first four antennas and the rest, and then all others.
local function weighted(case, between, within)
  local joins = rille.ne(rille.le(case.vis.antenna1, 4), rille.le(case.vis.antenna2, 4))
  local weight = rille.where(joins, between, within):reshape { -1, 1, 1 }
  return options.merge(case, { vis = case.vis:with { weight = weight } })
end

on_each_device("the check of a gain solve", function()
  it("calls gains singular that the data leave open, in one warning", function()
    local case = gains.case { antennas = 8, slots = { 1 } }
    local twins = options.merge(case, { model = { case.model, case.model }, slots = { 1, 1 } })
    for _, open in ipairs { weighted(case, 0.0, 1.0), weighted(case, 1.0, 0.0), twins } do
      for _, mode in ipairs { "diagonal", "full_jones" } do
        local info
        local heard = warnings(
          function() info = select(2, gains.solve(open, { mode = mode, solint = 2 })) end
        )
        assert.same({ false, "singular" }, { info.converged, info.reason })
        assert.matches(
          "^[^\n]*gains.solve did not converge %(singular%): the data do not[^\n]*$",
          heard
        )
      end
    end
  end)

  it("is quiet on request, where the solver is made or called", function()
    local case = gains.case {}
    local function heard(made, called)
      local solver <close> =
        rille.gains.solver(case.vis, case.model, { max_iterations = 2, quiet = made })
      return warnings(function() solver:solve(case.vis, case.model, { quiet = called }) end) ~= ""
    end
    assert.same(
      { true, false, false, true },
      { heard(), heard(true), heard(nil, true), heard(true, false) }
    )
  end)

  it("does not take creeping for convergence, by either method", function()
    local case = weighted(gains.case { antennas = 8, slots = { 1 } }, 0.003, 1.0)
    for _, method in ipairs { "anderson", "plain" } do
      local solution, info =
        gains.solve(case, { method = method, stall = false, max_iterations = 50000 })
      assert.is_true(info.converged and info.error <= (method == "plain" and 0.01 or 1e-3))
      gains.near(gains.products(case.truth), gains.products(solution.gains), 2 * info.error)
    end
  end)

  it("bounds the error of an ordinary solve, with no iteration beyond its tolerance", function()
    for _, strategy in ipairs { "sums", "data" } do
      local case = gains.case { antennas = 24, steps = 2, channels = 2, slots = { 1, 1 } }
      local solution, info = gains.solve(case, { strategy = strategy })
      assert.is_true(info.converged and info.error <= 0.01)
      assert.equal(1, rille.le(info.measures, 1e-5):sum())
      gains.near(gains.products(case.truth), gains.products(solution.gains), 2 * info.error)
    end
  end)

  it("does not take a saddle of the phase between the polarisations for the answer", function()
    local case = gains.case { antennas = 16, slots = { 1 } }
    local vis = case.vis:with { data = case.model[1] * rille.array { 1, -1, -1, 1 } }
    local solution, info = rille.gains.solve(vis, case.model, { quiet = true })
    local left = solution:subtract(vis, case.model).data:abs():max()
    assert.is_true(not info.converged or left < 1e-3)
  end)

  it("has the phase between the polarisations from faint cross-hands too", function()
    local case = gains.case { antennas = 8, steps = 1, channels = 1, slots = { 1 } }
    for share, angle in pairs { [1e-5] = 1, [1e-3] = 3.1, [3e-3] = -2, [0.03] = 1 } do
      local turn = rille.exp(rille.i * angle * rille.array { 0, -1, 1, 0 }) -- Y leads X
      local model = rille.array({ 1, share, share, 1 }):broadcast_to(case.vis.data.shape) + 0 * turn
      local vis = case.vis:with { data = model * turn }
      for _, opts in ipairs {
        { strategy = "sums" },
        { strategy = "data" },
        { strategy = "data", memory = 4000 },
        { tolerance = 1e-8 },
      } do
        local solution, info = rille.gains.solve(vis, model, opts)
        local own = solution.gains[{ 1, 1, 1, 1 }]
        assert.is_true(info.converged)
        assert.is_true(math.abs(rille.angle(own[2] / own[1]) - angle) <= 2 * info.error, share)
      end
      local _, plain = rille.gains.solve(vis, model, { method = "plain", quiet = true })
      assert.is_false(plain.converged)
      assert.matches('correlations = "parallel"', plain.message)
    end
  end)

  it("finds points in one snapshot singular, since gains can turn one into another", function()
    local sky = rille.radio.sky {
      { name = "a", ra = 2, dec = -0.5, flux = 2 },
      { name = "b", ra = 2.03, dec = -0.47, flux = 1 },
    }
    local vis = gains.case({ antennas = 24, steps = 1, channels = 1 }).vis
    vis = rille.gains.solution(vis, 1 + gains.uniform({ 24, 2, 2 }, -0.2, 0.2)):predict(vis, sky)
    for _, strategy in ipairs { "sums", "data" } do
      local _, info = rille.gains.solve(vis, sky, { strategy = strategy, quiet = true })
      assert.equal("singular", info.reason)
    end
  end)

  it("is made at a loose tolerance too", function()
    local case = gains.case { antennas = 8, slots = { 1 } }
    local solution, info = gains.solve(weighted(case, 0.01, 1.0), { tolerance = 0.05 })
    assert.is_true(info.converged and info.error <= 0.01)
    gains.near(gains.products(case.truth), gains.products(solution.gains), 2 * info.error)
    info = select(2, gains.solve(weighted(case, 0.0, 1.0), { tolerance = 0.05, quiet = true }))
    assert.equal("singular", info.reason)
  end)

  it("holds for gains of any size, with a constraint or from a start far off", function()
    local case = gains.case { slots = { 1, 1, 1 }, antennas = 12 }
    for _, size in ipairs { 1e-8, 1e8 } do
      local scaled =
        options.merge(case, { vis = case.vis:with { data = case.vis.data * size ^ 2 } })
      local solution, info = gains.solve(scaled, { constraint = function() end })
      assert.is_true(info.converged)
      gains.near(gains.products(case.truth * size), gains.products(solution.gains), 2e-4)
      solution, info = gains.solve(scaled, { start = 1 })
      if info.converged then
        gains.near(gains.products(case.truth * size), gains.products(solution.gains), 2e-4)
      end
    end
  end)

  it("is not biased by weights that differ between the hands of full Jones", function()
    local case = gains.case { slots = { 1 }, antennas = 8 }
    local clear = case.vis:with { data = case.model[1] }
    local truth = rille.gains.solution(
      clear,
      gains.uniform({ 8, 1, 4 }, -0.2, 0.2) + rille.array { 1, 0, 0, 1 }
    )
    local vis = truth:corrupt(clear):with { weight = { { { 1, 4, 2, 9 } } } }
    gains.near(
      clear.data,
      rille.gains.solve(vis, case.model, { mode = "full_jones" }):apply(vis).data,
      1e-3
    )
  end)

  it("leaves dead antennas out of the mean amplitude", function()
    local vis = rille.radio.simulate { antennas = 6 }
    local sizes = rille.array { 1.5, 2.5, 2, 1e-3, 0, 0.1 }
    local solution = rille.gains.solution(vis, sizes:reshape { 6, 1, 1 }):normalise()
    expect.near(sizes / 2, solution.gains:abs():flatten(), 1e-12)
  end)
end)
