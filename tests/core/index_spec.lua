local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local function counting(shape) return rille.arange(rille.zeros(shape).size):reshape(shape) end

on_each_device("indexing", function()
  it("picks with numbers and slices with inclusive ranges", function()
    local a = counting { 3, 4 }
    expect.equal({ 5, 6, 7, 8 }, a[2])
    assert.same({ 5, 12, 7 }, { a[{ 2, 1 }], a[{ -1, -1 }], a[2.0][3] })
    expect.equal({ { 1, 2, 3, 4 }, { 9, 10, 11, 12 } }, a[{ { 1, -1, 2 }, {} }])
    expect.equal({ 11, 7, 3 }, a[{ { nil, nil, -1 }, 3 }])
    assert.same({ 0, 4 }, a[{ { 4, 3 } }].shape)
  end)

  it("agrees with a Lua loop on any range", function()
    for _ = 1, 200 do
      local length = math.random(9)
      local first, last, step =
        math.random(length), math.random(length), math.random(3) * (2 * math.random(2) - 3)
      local expected = {}
      for k = first, last, step do
        expected[#expected + 1] = k
      end
      expect.equal(expected, rille.arange(length)[{ { first, last - length - 1, step } }])
    end
  end)

  it("refuses positions that are not there", function()
    local a = counting { 3, 4 }
    local function get(key) return a[key] end
    expect.failure("0 is not a position on axis 1, which runs from 1 to 3", get, 0)
    expect.failure("5 is not a position on axis 2", get, { 1, 5 })
    expect.failure("-4 is not a position", get, -4)
    expect.failure("4 is not a position", get, { { 1, 4 } })
    expect.failure("is not a position", get, math.mininteger)
    expect.failure("whole number, not 1.5", get, 1.5)
    expect.failure("more entries than the array's 2 axes", get, { 1, 1, 1 })
    expect.failure("step cannot be 0", get, { { 1, 2, 0 } })
    expect.failure("list of positions as an array", get, { { 1, 2, 3, 4 } })
    expect.failure("9 is not a position on axis 2", get, { 1, rille.array { 1, 9 } })
    expect.failure("0 is not a position on axis 1", get, rille.array { 0 })
    expect.failure("a mask of shape 2", get, rille.array { true, false })
  end)

  it("chooses by masks and positions as NumPy does", function()
    local a = counting { 2, 3, 4 }
    expect.equal({ 22, 23, 24 }, a[rille.gt(a, 21)])
    expect.equal({ { 9, 1 }, { 21, 13 } }, a[{ {}, rille.array { -1, 1 }, 1 }])
    expect.equal(
      { { 4, 8, 12 }, { 13, 17, 21 } },
      a[{ rille.array { 1, 2 }, {}, rille.array { 4, 1 } }]
    )
    expect.equal({ 1, 24 }, a[{ rille.nonzero(rille.eq(a, 1) | rille.eq(a, 24)) }])
    expect.equal({ 1, 3 }, a:take({ 0, 2 }, { base = 0 }))
    assert.same({ 0 }, a[rille.lt(a, 0)].shape)
  end)

  it("assigns through every kind of index", function()
    local a = rille.zeros { 2, 3 }
    a[1] = { 1, 2, 3 }
    a[{ 2, { 2, 3 } }] = 7
    a[{ {}, 1 }] = rille.array({ 8, 9 }, { dtype = "int32" })
    expect.equal({ { 8, 2, 3 }, { 9, 7, 7 } }, a)
    a[rille.eq(a, 7)] = -1
    a[{ 1, rille.array { 2, 3, 2 } }] = { 4, 5, 6 }
    expect.equal({ { 8, 6, 5 }, { 9, -1, -1 } }, a)
    a:transpose():put({ 2 }, 0)
    expect.equal({ { 8, 6, 5 }, { 0, -1, -1 } }, a)
    expect.failure("does not fit into 3", function() a[1] = { 1, 2 } end)
    expect.failure("cannot hold", function() a[1] = rille.i end)
    expect.failure("broadcast view", function() a:broadcast_to({ 2, 2, 3 })[{}] = 0 end)
  end)

  it("assigns overlapping parts as if the source were copied first", function()
    local count = 100000
    local a = rille.arange(count)
    a[{ { 2, count } }] = a[{ { 1, count - 1 } }]
    assert.is_true(rille.eq(a, rille.maximum(rille.arange(count) - 1, 1)):all())
    local b = counting { 2, 2 }
    b[{}] = b:transpose()
    expect.equal({ { 1, 3 }, { 2, 4 } }, b)
    b[rille.array { 2, 1 }] = b
    expect.equal({ { 2, 4 }, { 1, 3 } }, b)
  end)

  it("shares storage in views, and not in copies", function()
    local a = counting { 2, 3 }
    a:transpose()[{ 3, 1 }], a:reshape({ 6 })[4], a:copy()[1], a:flatten()[1] = 30, 40, 0, 0
    expect.equal({ { 1, 2, 30 }, { 40, 5, 6 } }, a)
  end)

  it("rearranges and joins", function()
    local a = counting { 2, 3 }
    expect.equal({ 1, 4, 2, 5, 3, 6 }, a:transpose():reshape { -1 })
    assert.same({ 3, 1, 2 }, a:expand_dims():transpose({ 3, 1, 2 }).shape)
    assert.same({ 3 }, a[{ { 1, 1 } }]:squeeze().shape)
    expect.equal({ { 3, 1, 2 }, { 6, 4, 5 } }, a:roll(1, { axis = 2 }))
    expect.equal(
      { { 1, 2, 3, 0 }, { 4, 5, 6, 0 } },
      rille.concatenate({ a, rille.zeros { 2, 1 } }, { axis = -1 })
    )
    expect.equal({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, rille.stack({ a[1], a[2] }, { axis = 2 }))
    expect.equal({ 2, 2 }, rille.diff(rille.arange(4) ^ 2, { n = 2 }))
    expect.equal({ { { 1, 2 } }, { { 5, 5 } } }, { rille.meshgrid({ 1, 2 }, { 5 }) })
    expect.failure("cannot make shape 4", a.reshape, a, { 4 })
    expect.failure("array 2 has shape 3, but the first has 2x3", rille.stack, { a, a[1] })
    local total = 0
    for k, row in a:rows() do
      total = total + k * row[1]
    end
    assert.equal(9, total)
  end)
end)
