-- How Lua's two kinds of number meet arrays. The expected types are NumPy 2's.
local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local function typed(values, dtype) return rille.array(values, { dtype = dtype }) end

on_each_device("a float that is whole", function()
  local forms = {
    function(a, x) return a * x end,
    function(a, x) return x - a end,
    function(a, x) return a ^ x end,
    function(a, x) return a // x end,
    function(a, x) return a % x end,
    function(a, x) return rille.maximum(a, x) end,
    function(a, x) return rille.clip(a, 0, x) end,
    function(a, x) return rille.where(rille.gt(a, 0), a, x) end,
  }

  it("makes integers float64, fused or not, and an integer does not", function()
    for _, dtype in ipairs { "uint8", "int32", "int64" } do
      local a = typed({ 1, 200 }, dtype)
      for _, form in ipairs(forms) do
        assert.same({ "float64", dtype }, { form(a, 2.0).dtype, form(a, 2).dtype })
        expect.equal(form(a:astype "float64", 2.0), rille.fuse(form)(a, 2.0))
      end
    end
    assert.equal("float64", (typed({ true }, "bool") * 1.0).dtype)
    assert.equal("float32", (typed({ 1 }, "float32") * 1e5).dtype)
    expect.equal({ 4e9 }, typed({ 40000 }, "int32") * 1e5)
  end)

  it("is compared exactly, and may be a mask of bits, as in Lua", function()
    local a = typed({ 1 << 53, (1 << 53) + 1 }, "int64")
    expect.equal({ true, false }, rille.eq(a, 2 ^ 53))
    expect.equal({ 0, 1 }, a & 2 ^ 0)
  end)
end)

on_each_device("an integer that a type cannot hold", function()
  it("widens an operation", function()
    expect.equal({ 500, -100 }, rille.concatenate { typed({ 200 }, "uint8") + 300, { -100 } })
    expect.equal({ -1 }, typed({ 0 }, "uint8") + -1)
  end)

  it("is refused by conversions, assignments and sequences", function()
    local wide, bytes = typed({ 7, 300 }, "int32"), typed({ 1, 2 }, "uint8")
    expect.failure("uint8 cannot hold 300", wide.astype, wide, "uint8")
    expect.failure("uint8 cannot hold -300", rille.array, -wide, { dtype = "uint8" })
    expect.failure("uint8 cannot hold 300", function() bytes[{}] = wide end)
    expect.failure("uint8 cannot hold 300", rille.put, bytes, { 2, 1 }, wide)
    expect.failure("uint8 cannot hold 256", rille.arange, 250, 256, { dtype = "uint8" })
    expect.equal({ 1, 2 }, bytes)
    expect.equal({ 7, 44 }, (wide & 255):astype "uint8")
  end)

  it("is refused in an array of floats too", function()
    local bytes, large = typed({ 1, 2 }, "uint8"), rille.array { 0 / 0, 3e9 }
    expect.failure("uint8 cannot hold 256", function() bytes[{}] = rille.array { 0, 256 } end)
    expect.failure("uint8 cannot hold -1", rille.array, rille.array { -1 }, { dtype = "uint8" })
    expect.failure("uint8 cannot hold nan", function() bytes[{}] = large end)
    expect.failure("int32 cannot hold 3000000000", large.astype, large, "int32")
    expect.failure("int32 cannot hold -3000000000", large.astype, -large, "int32")
    expect.failure("int64 cannot hold", large.astype, rille.array { 2 ^ 63 }, "int64")
    expect.equal({ 0, 3000000000 }, large:astype "int64")
    bytes[{}] = rille.array { -0.5, 255.5 }
    expect.equal({ 0, 255 }, bytes)
  end)
end)

on_each_device("an integer beyond 2^53", function()
  local id = (1 << 62) + 1024 -- float64 holds this one, but none of its neighbours

  it("makes a list, a number or a sequence int64", function()
    expect.equal({ 1, id + 1 }, rille.array { 1, id + 1 })
    expect.equal({ id + 1 }, rille.full(1, id + 1))
    expect.equal({ id + 1, id + 2 }, rille.arange(id + 1, id + 2))
    expect.equal({ id + 1, 0 }, rille.where({ true, false }, id + 1, 0))
    assert.equal(id + 1, rille.maximum(id + 1, id))
    assert.equal(id + 3, rille.sum { id, 3 })
    assert.equal("float64", rille.array({ 1, (1 << 53) - 1 }).dtype)
  end)

  it("stays exact beside lists of short integers", function()
    local ids = typed({ id, id + 1 }, "int64")
    expect.equal({ true, false }, rille.eq(ids, { id }))
    expect.equal({ id + 1, id + 3 }, ids + { 1, 2 })
    expect.equal({ id + 1, id + 2 }, rille.add({ 1, 2 }, id))
    expect.equal({ id + 1 }, rille.add({ 1 }, { id }))
    expect.equal({ 5, id, id + 1 }, rille.concatenate { { 5 }, ids })
    expect.equal({ { id, id + 1 }, { 1, 2 } }, rille.array { ids, { 1, 2 } })
    assert.equal(1, rille.linalg.dot({ -1, 1 }, ids))
  end)

  it("is compared with floats as Lua compares them", function()
    local wholes = { 0, 16777217, (1 << 53) + 1, -id - 1, id, math.maxinteger, math.mininteger }
    local reals = { 0.5, 2 ^ 24, 2 ^ 53, -(2 ^ 62), id + 0.0, 2 ^ 63, -(2 ^ 63), 1 / 0, 0 / 0 }
    for _, dtype in ipairs { "float32", "float64" } do
      for _, real in ipairs(reals) do
        local b = typed({ real }, dtype)
        for _, x in ipairs(wholes) do
          local a, y = typed({ x }, "int64"), b[1]
          for _, pair in ipairs { { a, b }, { x, b }, { a, y } } do
            local p, q = table.unpack(pair)
            local found = { rille.lt(p, q)[1], rille.eq(p, q)[1], rille.le(q, p)[1] }
            assert.same({ x < y, x == y, y <= x }, found)
          end
        end
      end
    end
  end)

  it("is refused among floats, unless the type was asked for", function()
    expect.failure("would round the integer", rille.array, { id + 1, 0.5 })
    expect.failure("would round the integer", function() rille.zeros(2)[1] = id + 1 end)
    expect.failure("would round the integer", function() rille.zeros(2)[{}] = { 1, id + 1 } end)
    expect.failure("would round the integer", function() rille.zeros(1)[{}] = rille.full(1, id) end)
    expect.failure("would round the integer", rille.where, { true }, id + 1, 0.5)
    expect.failure("would round the integer", rille.full_like, rille.zeros(1), id + 1)
    expect.failure("would round the integers", rille.stack, { { 0.5 }, { id + 1 } })
    expect.equal({ 1, 1 }, (rille.histogram({ id, id + (1 << 40) }, { bins = 2 })))
    expect.equal({ id + 0.0 }, typed({ id + 1 }, "float64"))
  end)
end)
