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
    opts.method, opts.preconditioner = "cg", one_of { "ilu0", "jacobi" }
  elseif choice <= 5 and name ~= "resonant" and (scaling == "no" or scaling == "column") then
    opts.preconditioner, opts.pressure = "cpr", 1
  elseif choice == 6 then
    opts.ordering = "multicolor"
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

on_each_device("a converged sparse solve", function()
  it(
    "is within its stated error",
    function() honesty.judge("Sparse systems", { quick = 100, count = 2000 }, attempt) end
  )
end)
