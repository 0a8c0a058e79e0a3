local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local builders = {
  function(a, b) return a + b end,
  function(a, b) return a * b end,
  function(a, b) return a / b end,
  function(a) return a * 3 - 0.5 end,
  function(a) return a ^ 2 end,
  function(a) return rille.exp(-rille.abs(a)) end,
  function(a, b) return rille.where(rille.gt(rille.real(a), 1), a, b) end,
}

local function random_function(depth)
  if depth == 0 then
    local place = math.random(2)
    return function(...) return (select(place, ...)) end
  end
  local build, left, right =
    builders[math.random(#builders)], random_function(depth - 1), random_function(depth - 1)
  return function(...) return build(left(...), right(...)) end
end

on_each_device("fuse", function()
  it("agrees with the unfused function in type and bits", function()
    local dtypes = { "uint8", "int32", "float32", "float64", "complex64" }
    for seed = 1, 15 do
      local f = random_function(3)
      local x = (4 * rille.random.uniform({ 5, 7 }, { seed = seed }) + 1):astype(
        dtypes[math.random(5)]
      )
      local y = (4 * rille.random.uniform(7, { seed = -seed }) + 1):astype(dtypes[math.random(5)])
      local fused, plain = rille.fuse(f)(x, y), f(x, y)
      assert.equal(plain.dtype, fused.dtype)
      expect.equal(plain, fused)
    end
  end)

  it("sees a changed upvalue", function()
    local scale, offsets = 2, rille.array { 10, 20 }
    local f = rille.fuse(function(x) return scale * x + offsets end)
    expect.equal({ 12, 22 }, f(rille.ones(2)))
    scale, offsets = 3, rille.array { 0, 1 }
    expect.equal({ 3, 4 }, f(rille.ones(2)))
  end)

  it("gives several results, calls other fused functions, and takes numbers", function()
    local square = rille.fuse(function(x) return x * x end)
    local f = rille.fuse(function(x, y) return square(x) + y, rille.gt(y, 1), 7 end)
    expect.equal(
      { { { 2, 5 }, { 3, 6 } }, { { false }, { true } }, 7 },
      { f(rille.array { 1, 2 }, rille.array { { 1 }, { 2 } }) }
    )
    assert.same({ 11, true, 7 }, { f(3, 2) })
  end)

  it("writes into its own arguments", function()
    local x, y = rille.array { 1, 2 }, rille.array { 10, 20 }
    rille.fuse(function(a, b) return a + b, a - b end):into({ x, y }, x, y)
    expect.equal({ { 11, 22 }, { -9, -18 } }, { x, y })
    rille.fuse(rille.negative):into(x, x:flip())
    expect.equal({ -22, -11 }, x)
  end)

  it("looks up tables, and refuses a position outside", function()
    local table_of = rille.array { 10, 20, 30 }
    local f = rille.fuse(function(k) return table_of[k] + 1 end)
    expect.equal({ 31, 11 }, f(rille.array { 3, 1 }))
    expect.failure("outside", f, rille.array { 4 })
  end)

  it(
    "names the function of Rille's that a math function stands for",
    function() expect.failure("rille.sin for math.sin", rille.fuse(math.sin), rille.ones(2)) end
  )

  it("takes a function that does not repeat itself", function()
    local x = rille.array { 0.5 }
    expect.near(
      { math.sin(0.6 ^ 7) },
      rille.fuse(function(t) return rille.sin((t + 0.1) ^ 7) end)(x),
      1e-15
    )
    assert.is_true(rille.fuse(function(t) return t + math.random() end)(x)[1] >= 0.5)
  end)

  it("refuses what is not element-wise, and recovers", function()
    local escaped
    local f = rille.fuse(function(x)
      escaped = x
      return x:sum()
    end)
    expect.failure("a traced value has no 'sum'", f, rille.ones(2))
    expect.failure("after its fused function has returned", rille.exp, escaped)
    expect.failure("only element-wise", rille.fuse(rille.sum), rille.ones(2))
    expect.equal({ 1 }, rille.fuse(rille.exp)(rille.zeros(1)))
  end)
end)

on_each_device("grad", function()
  it("gives each partial derivative, for arrays and for numbers", function()
    local function f(x, y) return x ^ 3 * y + 2 * y end
    expect.equal({ { 15, 60 }, { 3, 10 } }, { rille.grad(f)(rille.array { 1, 2 }, 5) })
    assert.same({ 60, 10 }, { rille.grad(f)(2, 5) })
    assert.same({ 10 }, { rille.grad(f, { arguments = 2 })(2, 5) })
    assert.equal("float32", rille.grad(f)(rille.ones(1, { dtype = "float32" }), 5).dtype)
  end)

  it("tells apart two uses of one array", function()
    local x = rille.array { 3 }
    expect.equal({ { 9 }, { 18 } }, { rille.grad(function(a, b) return a * b * b end)(x, x) })
  end)

  it("stays finite where the function does", function()
    local function slope(f, x) return rille.grad(f)(rille.array { x })[1] end
    assert.equal(0, slope(function(x) return 1 / (rille.exp(x) + 1) end, 800))
    assert.equal(0, slope(function(x) return rille.exp(-rille.exp(x)) end, 800))
    assert.equal(
      0,
      slope(function(x) return rille.maximum(x, 0) ^ 0.5 + rille.sqrt(rille.maximum(x, 0)) end, -1)
    )
    assert.equal(-2, slope(rille.grad(function(x) return x / (1 + x) end), 0))
    assert.equal(1, slope(rille.grad(function(x) return rille.sqrt(1 + x * x) end), 0))
  end)

  it("nests, and follows where", function()
    expect.near({ -math.sin(0.3) }, rille.grad(rille.grad(rille.sin))(rille.array { 0.3 }), 1e-15)
    local function root(x) return rille.where(rille.gt(x, 0), rille.sqrt(x), 0) end
    expect.equal({ 0, 0.25 }, rille.grad(root)(rille.array { -1, 4 }))
    expect.equal({ 0, 0 }, rille.grad(function() return 1 end)(rille.ones(2)))
  end)
end)
