local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local exp, log, sqrt, i = math.exp, math.log, math.sqrt, rille.i

local function erf(x)
  local total, term = 0, x
  for n = 0, 40 do
    total, term = total + term / (2 * n + 1), -term * x * x / (n + 1)
  end
  return total * 2 / sqrt(math.pi)
end

-- Each is taken at x in (0, 1) and y in (1, 2).
local formulas = {
  add = function(x, y) return x + y end,
  subtract = function(x, y) return x - y end,
  multiply = function(x, y) return x * y end,
  divide = function(x, y) return x / y end,
  power = function(x, y) return x ^ y end,
  remainder = function(x, y) return x % y end,
  hypot = function(x, y) return sqrt(x * x + y * y) end,
  arctan2 = function(x, y) return math.atan(x, y) end,
  minimum = function(x, y) return math.min(x, y) end,
  maximum = function(x, y) return math.max(x, y) end,
  fmin = function(x, y) return math.min(x, y) end,
  fmax = function(x, y) return math.max(x, y) end,
  copysign = function(x, y) return x * y / math.abs(y) end,
  negative = function(x) return -x end,
  square = function(x) return x * x end,
  sqrt = function(x) return sqrt(x) end,
  cbrt = function(x) return x ^ (1 / 3) end,
  abs = function(x) return x end,
  degrees = function(x) return math.deg(x) end,
  radians = function(x) return math.rad(x) end,
  exp = function(x) return exp(x) end,
  exp2 = function(x) return 2 ^ x end,
  expm1 = function(x) return exp(x) - 1 end,
  log = function(x) return log(x) end,
  log2 = function(x) return log(x, 2) end,
  log10 = function(x) return log(x, 10) end,
  log1p = function(x) return log(1 + x) end,
  sin = function(x) return math.sin(x) end,
  cos = function(x) return math.cos(x) end,
  tan = function(x) return math.tan(x) end,
  arcsin = function(x) return math.asin(x) end,
  arccos = function(x) return math.acos(x) end,
  arctan = function(x) return math.atan(x) end,
  sinh = function(x) return (exp(x) - exp(-x)) / 2 end,
  cosh = function(x) return (exp(x) + exp(-x)) / 2 end,
  tanh = function(x) return 1 - 2 / (exp(2 * x) + 1) end,
  arcsinh = function(x) return log(x + sqrt(x * x + 1)) end,
  arctanh = function(x) return log((1 + x) / (1 - x)) / 2 end,
  erf = erf,
  erfc = function(x) return 1 - erf(x) end,
}

local function draw(low)
  local values = {}
  for k = 1, 21 do
    values[k] = low + math.random(8, 56) / 64
  end
  return values
end

local function map(f, xs, ys)
  local values = {}
  for k, x in ipairs(xs) do
    values[k] = f(x, ys[k])
  end
  return values
end

on_each_device("element-wise functions", function()
  for name, formula in pairs(formulas) do
    local arity = debug.getinfo(formula, "u").nparams

    it(name .. " follows its formula, and so does its derivative", function()
      local xs, ys = draw(0), draw(1)
      for dtype, tolerance in pairs { float32 = 5e-7, float64 = 1e-14 } do
        local x, y = rille.array(xs, { dtype = dtype }), rille.array(ys, { dtype = dtype })
        local result = rille[name](table.unpack({ x, y }, 1, arity))
        assert.equal(dtype, result.dtype)
        expect.near(map(formula, xs, ys), result, tolerance)
      end
      expect.near(
        formula(xs[1], ys[1]),
        rille[name](table.unpack({ xs[1], ys[1] }, 1, arity)),
        1e-14
      )
      local slopes =
        { rille.grad(rille[name])(table.unpack({ rille.array(xs), rille.array(ys) }, 1, arity)) }
      for k = 1, arity do
        local dx, dy = k == 1 and 1e-6 or 0, k == 2 and 1e-6 or 0
        local function slope(x, y)
          return (formula(x + dx, y + dy) - formula(x - dx, y - dy)) / 2e-6
        end
        expect.near(map(slope, xs, ys), slopes[k], 1e-7)
      end
    end)
  end

  it("round and divide as NumPy does", function()
    local x = rille.array { -2.5, -0.5, 1.5, 2.5, 2.7 }
    expect.equal(
      { { -2, 0, 2, 2, 3 }, { -3, -1, 1, 2, 2 }, { -2, 0, 2, 3, 3 }, { -2, 0, 1, 2, 2 } },
      { x:round(), x:floor(), x:ceil(), x:trunc() }
    )
    expect.equal({ -1, -1, 1, 1, 1 }, x:sign())
    for _, dtype in ipairs { "int32", "float64" } do
      local a, b =
        rille.array({ 7, -7, 7, -7 }, { dtype = dtype }),
        rille.array({ 2, 2, -2, -2 }, { dtype = dtype })
      expect.equal({ { 3, -4, -4, 3 }, { 1, 1, -1, -1 } }, { a // b, a % b })
    end
    expect.near({ log(2 + sqrt(3)) }, rille.arccosh { 2 }, 1e-15)
  end)

  it("never trap on integers", function()
    local a = rille.array({ math.mininteger, 5 }, { dtype = "int64" })
    expect.equal(
      { { 0, 0 }, { math.mininteger, -5 }, { math.maxinteger, 4 } },
      { a // 0, a // -1, a - 1 }
    )
    expect.equal({ { 0, 20 }, { 0, 4 }, { math.maxinteger, -6 } }, { a << 2, a & 6, ~a })
    expect.equal({ 0, 255, 0, 2 }, rille.array({ -1, 1e9, 0 / 0, 2.9 }):astype "uint8")
  end)

  it(
    "raise a number to integer powers as Lua does",
    function()
      expect.near({ 0.01, 1e20 }, 10 ^ rille.array({ -2, 20 }, { dtype = "int64" }), 1e-15)
    end
  )

  it("keep NaN", function()
    local x = rille.array { 0 / 0, math.huge, -2, 0.5 }
    expect.equal({ 0 / 0, 1, 0, 0.5 }, x:clip { lo = 0, hi = 1 })
    expect.equal(
      { { 0 / 0, math.huge, 0, 0.5 }, { 0, math.huge, 0, 0.5 } },
      { rille.maximum(x, 0), rille.fmax(x, 0) }
    )
    expect.equal(
      { { true, false, false, false }, { false, false, true, true } },
      { x:isnan(), x:isfinite() }
    )
    expect.equal({ false, true, true, true }, rille.isclose(x, x * (1 + 1e-9)))
    expect.equal({ 0, 0, -2, 0.5 }, rille.where(rille.lt(x, 1), x, 0))
  end)

  it("promote as NumPy does, and let a number take the array's type", function()
    local function of(dtype) return rille.ones(1, { dtype = dtype }) end
    for _, case in ipairs {
      { "float64", of "int32" + of "float32" },
      { "float32", of "uint8" * of "float32" },
      { "complex128", of "float64" + of "complex64" },
      { "int32", of "bool" + of "int32" },
      { "float32", of "float32" * 0.1 },
      { "complex64", of "float32" * i },
      { "int32", of "int32" * 2 },
      { "float64", of "int32" * 2.0 },
      { "float64", of "int32" * 2.5 },
      { "float64", of "int32" / 2 },
      { "int32", of "int32" ^ 2 },
      { "float32", rille.abs(of "complex64") },
      { "bool", of "bool" & of "bool" },
    } do
      assert.equal(case[1], case[2].dtype)
    end
  end)

  it("broadcast over any layout", function()
    local column, row = rille.arange(3):reshape { 3, 1 }, rille.arange(4):flip()[{ { 1, -1, 2 } }]
    expect.equal({ { 14, 12 }, { 24, 22 }, { 34, 32 } }, 10 * column + row)
    expect.equal({ 11, 22 }, rille.array { 1, 2 } + { 10, 20 })
    assert.same({ 0, 2 }, (rille.ones { 0, 1 } + row).shape)
    expect.failure(
      "a + b: shapes 2x3 and 2x4 differ on axis 2",
      function() return rille.ones { 2, 3 } + rille.ones { 2, 4 } end
    )
    expect.failure("rille.lt", function() return row < 1 end)
    expect.failure(
      "an operand must be an array or a number, not nil",
      function() return row + nil end
    )
  end)

  it("give the same bits wherever an element lies", function()
    local x = rille.random.uniform(1003, { seed = 1, dtype = "float32" })
    expect.equal(rille.sin(x)[{ { 4, -2 } }], rille.sin(x[{ { 4, -2 } }]))
  end)

  it("compute with complex values", function()
    local z = rille.array { 3 + 4 * i }
    expect.near(
      { { -7 + 24 * i }, { 0.12 - 0.16 * i }, { 2 + i }, { 5 } },
      { z ^ 2, 1 / z, z:sqrt(), z:abs() },
      1e-15
    )
    expect.near({ exp(3) * (math.cos(4) + math.sin(4) * i) }, z:exp(), 1e-14)
    expect.near({ log(5) + math.atan(4, 3) * i }, z:log(), 1e-15)
    expect.near({ 1 + 0 * i }, z:sin() ^ 2 + z:cos() ^ 2, 1e-12)
    expect.near(
      { z:sinh() / z:cosh(), z:sin() / z:cos(), z:sqrt() },
      { z:tanh(), z:tan(), z ^ 0.5 },
      1e-14
    )
    expect.near({ 1 + 0 * i }, rille.array { 1e300 + 1e300 * i } / (1e300 + 1e300 * i), 1e-15)
    expect.failure("not defined for complex128", rille.lt, z, 1)
  end)
end)

describe("complex scalars", function()
  it("are immutable values", function()
    local z = (2 + 3 * i) * (1 - i)
    assert.same({ 5, 1, "5+1i" }, { z.re, z.im, tostring(z) })
    assert.is_true(z == 5 + i and rille.conj(z) == 5 - i)
    assert.has_error(function() z.re = 0 end)
  end)
end)
