local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local linalg, i = rille.linalg, rille.i

local function product_by_sums(a, b)
  return (a:expand_dims { axis = -1 } * b:expand_dims { axis = -3 }):sum { axis = -2 }
end

on_each_device("dense algebra", function()
  it("multiplies vectors and matrices", function()
    local a = rille.array { { 1, 2, 3 }, { 4, 5, 6 } }
    expect.equal({ { 14, 32 }, { 32, 77 } }, linalg.matmul(a, a:transpose()))
    expect.equal(
      { { -2, -2 }, { 9, 12, 15 }, 32 },
      { linalg.matmul(a, { 1, 0, -1 }), linalg.dot({ 1, 2 }, a), linalg.dot(a[1], a[2]) }
    )
    expect.equal({ { 0 } }, linalg.matmul(rille.ones { 1, 0 }, rille.ones { 0, 1 }))
    assert.equal(
      (1 << 53) + 1,
      linalg.dot(
        rille.array({ 1 << 53, 1 }, { dtype = "int64" }),
        rille.ones(2, { dtype = "int64" })
      )
    )
    expect.failure("2x3 and 2x3", linalg.matmul, a, a)
  end)

  for dtype, tolerance in pairs {
    float32 = 2e-5,
    float64 = 1e-13,
    complex64 = 2e-5,
    complex128 = 1e-13,
  } do
    it("multiplies, solves and factorises in " .. dtype, function()
      local function draw(shape) return rille.random.normal(shape, { dtype = dtype }) end
      local a, x = draw { 2, 6, 6 } + 5 * rille.eye(6, { dtype = dtype }), draw { 6, 3 }
      local b = product_by_sums(a, x)
      expect.image(b, linalg.matmul(a, x), tolerance)
      expect.image({ x, x }, linalg.solve(a, b), tolerance)
      expect.image(x[{ {}, 1 }], linalg.solve(a[1], b[{ 1, {}, 1 }]), tolerance)
      expect.image(
        rille.eye(6, { dtype = dtype }),
        product_by_sums(linalg.inv(a[1]), a[1]),
        tolerance
      )
      local tall = draw { 9, 6 }
      expect.image(x, linalg.lstsq(tall, product_by_sums(tall, x)), tolerance)
      local hermitian = a[1] + a[1]:transpose():conj()
      local values, vectors = linalg.eigh(hermitian)
      expect.image(vectors * values, product_by_sums(hermitian, vectors), tolerance)
      assert.equal(dtype, vectors.dtype)
    end)
  end

  it("solves stacks as NumPy 2 broadcasts them", function()
    local stack = rille.stack { rille.eye(2), 2 * rille.eye(2) }
    expect.equal(
      { { { 1, 0 }, { 0, 1 } }, { { 0.5, 0 }, { 0, 0.5 } } },
      linalg.solve(stack, rille.eye(2))
    )
    expect.equal({ { 2, 4 }, { 1, 2 } }, linalg.solve(stack, { 2, 4 }))
    expect.equal(stack, linalg.solve(rille.eye(2), stack))
    expect.failure("does not suit", linalg.solve, stack, rille.ones { 3, 2, 2 })
  end)

  it("finds known eigenvalues from the lower triangle", function()
    expect.near({ 1, 3 }, linalg.eigh { { 2, 0 }, { i, 2 } }, 1e-15)
    expect.near({ 1, 3 }, linalg.eigh { { 2, 1e-12 - i }, { i, 2 } }, 1e-15)
    expect.failure("not Hermitian", linalg.eigh, { { 2, i }, { i, 2 } })
    expect.failure(
      "not Hermitian",
      linalg.eigh,
      { { { 1e9, 0 }, { 0, 1 } }, { { 1, 2 }, { 0, 1 } } }
    )
  end)

  it("fits a line, and takes the shortest of many solutions", function()
    expect.near(
      { 3.5, 1.4 },
      linalg.lstsq({ { 1, 1 }, { 1, 2 }, { 1, 3 }, { 1, 4 } }, { 6, 5, 7, 10 }),
      1e-14
    )
    local x, info = linalg.lstsq({ { 1, 1, 0 }, { 2, 2, 0 } }, { 2, 4 })
    expect.near({ { 1, 1, 0 }, 1 }, { x, info.rank }, 1e-14)
  end)

  it("refuses singular and non-finite matrices", function()
    expect.failure("singular", linalg.solve, { { 1, 2 }, { 2, 4 } }, { 1, 1 })
    expect.failure("NaN", linalg.eigh, { { 0 / 0 } })
  end)

  it("refuses a matrix that is singular to its own precision, and names it in a stack", function()
    local tenths = rille.arange(9):reshape { 3, 3 } / 10
    local column, row = rille.meshgrid(rille.arange(13), rille.arange(13))
    local hilbert = 1 / (row + column - 1)
    for _, a in ipairs { tenths, tenths:astype "float32", tenths * (1 + 2 * i), hilbert } do
      expect.failure("singular to working precision", linalg.inv, a)
      expect.failure("singular to working precision", linalg.solve, a, a[1])
    end
    expect.failure("matrix 2 is singular", linalg.inv, rille.stack { rille.eye(3), tenths })
    hilbert = hilbert[{ { 1, 9 }, { 1, 9 } }]
    expect.near(rille.ones(9), linalg.solve(hilbert, hilbert:sum { axis = 2 }), 1e-3)
  end)

  it("solves a matrix that is only badly scaled", function()
    local chain = { { 1, 1e20, 0, 0 }, { 0, 1, 1e20, 0 }, { 0, 0, 1, 1e20 }, { 0, 0, 0, 1 } }
    local sizes = rille.array { 1e60, 1e40, 1e20, 1 }
    expect.near(rille.ones(4), linalg.solve(chain, { 2e60, 2e40, 2e20, 1 }) / sizes, 1e-14)
    local far_apart = { { 1e-200, 2e-200 }, { 3e200, 1e200 } }
    expect.near({ 2, 3 }, linalg.solve(far_apart, { 8e-200, 9e200 }), 1e-14)
  end)

  it("refuses an answer that overflows, but passes on the caller's NaN", function()
    local tiny = rille.array({ { 1e-30, 0 }, { 0, 1 } }, { dtype = "float32" })
    expect.failure("too large for float32", linalg.solve, tiny, tiny[2] + 1e10)
    expect.failure("too large for float64", linalg.inv, { { 1e-310 } })
    expect.failure("too large for float64", linalg.lstsq, { { 1e-200 } }, { 1e200 })
    assert.is_true(rille.isnan(linalg.solve(tiny, { 0 / 0, 1 })[1]))
  end)

  it("does not let the sizes of columns hide a part of a deficient rank", function()
    local years = rille.linspace(1990, 2020, 31):reshape { 31, 1 }
    local powers = years ^ rille.arange(0, 6)
    expect.failure("rank of 6 or more", linalg.lstsq, powers, rille.sin(years / 5))
  end)

  it("keeps small columns in least squares, or says that it cannot", function()
    local t = rille.linspace(0, 1e7, 20)
    local powers = rille.stack({ t ^ 0, t, t ^ 2, t ^ 3 }, { axis = 2 })
    local exact = rille.array { 1, 2e-7, 3e-14, 4e-21 }
    local b = linalg.matmul(powers, exact)
    local x, info = linalg.lstsq(powers, b)
    expect.near({ rille.ones(4), 4 }, { x / exact, info.rank }, 1e-11)
    assert.is_true(select(2, linalg.lstsq(powers, b, { rcond = 1e-12 })).rank < 4)
    expect.failure("give rcond", linalg.lstsq, { { 1e30, 1e30 }, { 1, 2 }, { 1, 3 } }, { 0, 1, 2 })
  end)

  it("takes norms without overflow", function()
    expect.near({ 5, 7, 4, 5e200, 0 }, {
      linalg.norm { 3, 4 * i },
      linalg.norm({ 3, -4 }, { ord = 1 }),
      linalg.norm({ 3, -4 }, { ord = math.huge }),
      linalg.norm { 3e200, 4e200 },
      linalg.norm { 0, 0 },
    }, 1e-15)
    expect.near({ 5, 13 }, linalg.norm({ { 3, 4 }, { 5, 12 } }, { axis = 2 }), 1e-15)
  end)
end)

on_each_device("a matrix too large for LAPACK's 32-bit counts", function(device)
  it("is refused before anything is allocated", function()
    local small <close> = rille.context(device, { memory_limit = 2 ^ 20 })
    local function ones(dtype, ...)
      return rille.ones(1, { dtype = dtype, device = small }):broadcast_to { ... }
    end
    local function fit(dtype, rows, columns)
      return rille.linalg.lstsq(ones(dtype, rows, columns), ones(dtype, rows))
    end
    for _, dtype in ipairs { "int32", "float32", "float64", "complex64", "complex128" } do
      expect.failure("at most 32766", rille.linalg.eigh, ones(dtype, 32767, 32767))
      expect.failure("LAPACK", fit, dtype, 26754, 26754)
      expect.failure("LAPACK", fit, dtype, 23170, 50000)
      expect.failure("2^31 - 1 elements", rille.linalg.inv, ones(dtype, 46341, 46341))
    end
    expect.failure("at most 20723", fit, "complex64", 20724, 20724)
    expect.failure("2^30 elements", fit, "complex128", 1 << 21, 512)
    expect.failure("square", rille.linalg.inv, ones("float64", 1, 40000))
  end)
end)
