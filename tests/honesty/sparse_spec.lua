-- Manufactured solutions, b = A x, of systems in which a small residual can hide a wrong x.
local honesty = require "support.honesty"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.sparse"

local between, decades, one_of = honesty.between, honesty.decades, honesty.one_of

--- Each kind gives the options of support.diffusion for a grid. `hard` is the largest contrast.
local kinds = {
  plain = function() return {} end,
  ["time step"] = function() return { edge = 0, shift = decades(1e-3, 1e3) } end,
  penalty = function() return { edge = decades(1e6, 1e30) } end,
  convection = function() return { wind = decades(0.01, 100) } end,
  rough = function(_, _, hard)
    local contrast = decades(10, math.sqrt(hard))
    return { conductivity = function() return decades(1, contrast) end }
  end,
  islands = function(_, _, hard)
    local contrast, period = decades(10, hard), math.random(5, 12)
    local function conductivity(i, j)
      return i % period > 2 and (j == 1 or j % period > 2) and contrast or 1
    end
    return { conductivity = conductivity }
  end,
  layers = function(nx, _, hard)
    local contrast = decades(10, hard)
    local function conductivity(i) return i * 5 // (nx + 1) % 2 == 1 and 1 / contrast or 1 end
    return { conductivity = conductivity }
  end,
  ["nearly closed"] = function(_, _, hard) return { edge = 0, shift = 1 / decades(10, hard) } end,
  resonant = function(nx, _, hard) -- beside the second eigenvalue of the closed grid
    return { edge = 0, shift = 2 * math.cos(math.pi / nx) - 2 + 1 / decades(1e3, 10 * hard + 1e3) }
  end,
}
local names =
  { "plain", "time step", "penalty", "convection", "rough", "islands", "layers", "nearly closed" }

local function factors(count, range) return rille.array(honesty.factors(count, range)) end

local function draw_matrix(is_single)
  local name = math.random(12) == 1 and not is_single and "resonant" or one_of(names)
  if math.random(10) == 1 and not is_single then
    local cells = { math.random(2, 8), math.random(2, 8), math.random(1, 4) }
    return rille.sparse.reservoir(cells, { seed = math.random(1000) }), "reservoir"
  end
  local nx = math.random(6, is_single and 14 or 40)
  local ny = math.random(1, nx - 2)
  local hard = is_single and 30 or one_of { 1e5, 1e9 }
  return support.diffusion(nx, ny, kinds[name](nx, ny, hard)), name
end

--- CPR adds equations together, so it is for rows in their natural scale.
local function draw_options(name, scaling, is_single)
  local is_definite = name ~= "convection" and name ~= "reservoir" and name ~= "resonant"
  local opts = { quiet = true, precision = is_single and "float" or nil }
  local choice = math.random(10)
  if choice == 1 then
    opts.method, opts.restart = one_of { "gmres", "fgmres" }, 100
  elseif choice <= 4 and is_definite and scaling == "no" then
    opts.method, opts.preconditioner = "cg", one_of { "ilu0", "jacobi", "amg" }
  elseif choice <= 5 and name ~= "resonant" and (scaling == "no" or scaling == "column") then
    opts.preconditioner, opts.pressure = "cpr", 1
  elseif choice == 6 then
    opts.ordering = "multicolor"
  elseif choice == 7 then
    opts.method = "direct"
  elseif choice == 8 and name ~= "convection" and name ~= "reservoir" and scaling == "no" then
    opts.method = "minres"
  end
  opts.tolerance = not is_single and math.random(3) == 1 and decades(1e-10, 1e-3) or nil
  return opts
end

local function attempt()
  local is_single = math.random(8) == 1
  local a, name = draw_matrix(is_single)
  local n, scaling = a.shape[1], one_of { "no", "no", "row", "row", "column", "both" }
  local ones, range = rille.ones(n), decades(10, is_single and 1e3 or 1e12)
  local rows = (scaling == "row" or scaling == "both") and factors(n, range) or ones
  local columns = (scaling == "column" or scaling == "both") and factors(n, range ^ 0.3) or ones
  local size = is_single and decades(1e-4, 1e4) or decades(1e-40, 1e40)
  a = support.scaled(a, rows * size, columns)

  local function field()
    local wave = rille.cos(rille.arange(n) * (between(0, 5) / n) + between(0, 6))
    return (wave + one_of { 0, 1e-3, 1 } * rille.log(factors(n, 3))) / columns * size ^ 0.5
  end
  local exact = field()
  local opts = draw_options(name, scaling, is_single)
  opts.guess = math.random(3) == 1 and exact + field() * decades(1e-12, 1e12) or nil
  local x, info = rille.sparse.solve(a, a * exact, opts)
  local about = ("%s of %d, %s scaling, %s, %s with %s: %s"):format(
    name,
    n,
    scaling,
    x.dtype,
    info.method,
    info.preconditioner,
    info
  )
  return info.converged, support.error(exact, x), info.error or 0, about
end

--- Conductivities of a small grid, on which a method ends so abruptly that it shows little.
local patterns = {
  scattered = function(_, contrast)
    local share = between(0.05, 0.6)
    return function() return math.random() < share and contrast or 1 end
  end,
  pair = function(side, contrast)
    local x, y = math.random(2, side - 1), math.random(2, side - 1)
    return function(i, j) return (i == x or i == x + 1) and j == y and contrast or 1 end
  end,
  strata = function(side, contrast)
    local of_layer = honesty.factors(side, math.sqrt(contrast))
    return function(i) return of_layer[i] end
  end,
}

--- A well that ties one cell down, and is kept apart from the matrix.
local function draw_well(cells)
  local index = decades(1e-2, 1e12)
  local well = { ptr = { 1, 2 }, cells = { math.random(cells) }, Dinv = { { { 1 } } } }
  well.B, well.C = { { { 1 } } }, { { { -index } } }
  return rille.sparse.wells { standard = well, device = rille.use() }
end

--- Flipping the signs of unknowns keeps the matrix definite, but its slow modes are then not
--- positive. One problem in forty is at or past the edge of what float64 can resolve.
local function attempt_contrast(seed)
  local name, side = one_of { "scattered", "scattered", "pair", "strata" }, math.random(4, 8)
  local form, n = one_of { "open", "open", "flipped", "flipped", "closed", "well" }, side * side
  local contrast = seed % 40 == 0 and decades(1e9, 1e15) or decades(1e3, 1e9)
  local a = support.diffusion(side, side, {
    conductivity = patterns[name](side, contrast),
    edge = (form == "closed" or form == "well") and 0 or one_of { 1, 1, 1e20 },
  })
  local signs = form == "flipped" and rille.sign(factors(n, 2) - 1) or rille.ones(n)
  a = support.scaled(a, signs, signs)
  local level = form == "closed" and 0 or one_of { 0, 1, 1 } -- the error leaves a free one out
  local exact = signs * (level + decades(1e-6, 1) * rille.log(factors(n, 3)))
  local opts = {
    method = one_of { "bicgstab", "cg", "gmres", "minres", "direct", false } or nil,
    restart = 64,
    tolerance = one_of { 1e-8, 1e-6, 1e-4 },
    wells = form == "well" and draw_well(n) or nil,
    quiet = true,
  }
  local x, info = rille.sparse.solve(a, (opts.wells and opts.wells:merge(a) or a) * exact, opts)
  if info.closed then
    x, exact = x - x:mean(), exact - exact:mean()
  end
  local about = ("%s %s of %.0e, %s: %s"):format(form, name, contrast, info.method, info)
  return info.converged, support.error(x, exact), info.error or 0, about
end

on_each_device("a converged sparse solve", function()
  it(
    "is within its stated error",
    function() honesty.judge("Sparse systems", { quick = 100, count = 2000 }, attempt) end
  )

  it("is so on small grids of high contrast", function()
    local sizes = { quick = 400, count = 4000 }
    honesty.judge("Sparse systems of high contrast", sizes, attempt_contrast)
  end)
end)
