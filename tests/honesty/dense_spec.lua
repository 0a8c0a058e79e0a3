-- Matrices of a known condition, with their rows and columns scaled at random. An answer may lose
-- what that condition explains, and nothing to the scaling. A few are singular, and must be
-- refused.
local honesty = require "support.honesty"
local on_each_device = require "support.devices"
local rille = require "rille"

local decades, one_of = honesty.decades, honesty.one_of
local linalg = rille.linalg
local matmul, norm = linalg.matmul, linalg.norm

local function normal(shape, dtype)
  return rille.random.normal(shape, { dtype = dtype, seed = math.random(1 << 30) })
end

local function factors(count, range) return rille.array(honesty.factors(count, range)) end

local function reflection(n, dtype)
  local v = normal({ n, 1 }, dtype)
  return rille.eye(n) - 2 * matmul(v, v:transpose():conj()) / norm(v) ^ 2
end

--- Its singular values are 1 / condition, 1, and others between those.
local function full(n, dtype, condition)
  local values = condition ^ -rille.linspace(1, 0, n)
  if condition == math.huge then values = rille.arange(n):gt(1) * 1.0 end
  return matmul(reflection(n, dtype) * values, reflection(n, dtype))
end

--- Diagonally dominant, so its condition is below 10.
local function banded(n, dtype, is_triangular)
  local column, row = rille.meshgrid(rille.arange(n), rille.arange(n))
  local is_beside = (column - row):eq(1) | (column - row):eq(is_triangular and 2 or -1)
  local entries = normal({ n, n }, dtype)
  return rille.eye(n) + 0.4 * is_beside * entries / (0.5 + rille.abs(entries))
end

--- Wilkinson's matrix, whose last column partial pivoting doubles at each step. Its condition is
--- about its side.
local function growing(n, dtype)
  local column, row = rille.meshgrid(rille.arange(n), rille.arange(n))
  local last = 1 + rille.tanh(normal({ n, 1 }, "float64")) / 10
  return rille.where(column:eq(n), last, rille.eye(n) - column:lt(row) * 1.0):astype(dtype)
end

local function attempt(seed)
  local is_singular, n = seed % 40 == 0, math.floor(decades(2, 60))
  local dtype = one_of { "float64", "float64", "complex128", "float32" }
  local is_single, wide = dtype == "float32", dtype == "complex128" and dtype or "float64"
  local kind = is_singular and "full"
    or one_of { "full", "full", "banded", "triangular", "growing" }
  local condition = kind == "full" and decades(1, is_single and 1e5 or 1e13) or 10
  if is_singular then condition = math.huge end
  if kind == "growing" then
    n = math.random(10, 70)
    condition = n
  end
  local core = kind == "full" and full(n, wide, condition)
    or kind == "growing" and growing(n, wide)
    or banded(n, wide, kind == "triangular")
  local range = is_single and 1e6 or 1e40
  local rows = factors(n, one_of { 1, decades(1, range) })
  local columns = factors(n, one_of { 1, decades(1, range) })
  local a, exact = (core * columns * rows:reshape { n, 1 }):astype(dtype), normal(n, wide)
  local b = (matmul(core, exact) * rows):astype(dtype)
  local has_one_answer = kind == "full" and not is_singular
  local way = one_of { "solve", "stack", "inv", has_one_answer and "lstsq" or "solve" }
  local is_solved, x = pcall(function()
    if way == "inv" then return linalg.inv(a) end
    if way ~= "stack" then return (linalg[way](a, b)) end
    return linalg.solve(rille.stack { rille.eye(n, { dtype = dtype }), a }, b)[2]
  end)
  local about = ("%s of %s %s, side %d, condition %.0e"):format(way, kind, dtype, n, condition)
  if not is_solved then return false, 0, 0, about .. ": " .. x end
  local allowed = 10 * n * condition * (is_single and 2 ^ -23 or 2 ^ -52)
  if is_singular then return true, math.huge, 0, about end
  if way ~= "inv" then return true, norm(x * columns - exact) / norm(exact), allowed, about end
  local product = matmul(core, x * rows * columns:reshape { n, 1 })
  return true, norm(product - rille.eye(n)), allowed, about
end

on_each_device("a dense solution", function()
  it(
    "loses no more than its condition explains",
    function() honesty.judge("Dense systems", { quick = 120, count = 1500 }, attempt) end
  )
end)
