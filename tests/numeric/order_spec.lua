local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

on_each_device("ordering", function()
  it("sorts stably, as table.sort does with ties broken by position", function()
    for _, dtype in ipairs { "uint8", "int32", "int64", "float32", "float64" } do
      local values, order = {}, {}
      for k = 1, math.random(2000, 6000) do
        values[k], order[k] = math.random(dtype == "uint8" and 0 or -100, 100), k
      end
      local a = rille.array(values, { dtype = dtype })
      table.sort(
        order,
        function(p, q) return values[p] < values[q] or values[p] == values[q] and p < q end
      )
      table.sort(values)
      expect.equal({ values, order }, { a:sort(), a:argsort() }, dtype)
    end
  end)

  it("puts NaN last, and sorts along any axis", function()
    expect.equal(
      { -math.huge, 1, math.huge, 0 / 0 },
      rille.sort { 0 / 0, math.huge, 1, -math.huge }
    )
    local a = rille.array { { 3, 1, 2 }, { 0, 5, 1 } }
    expect.equal(
      { { { 1, 2, 3 }, { 0, 1, 5 } }, { { 2, 1, 2 }, { 1, 2, 1 } } },
      { a:sort(), a:argsort { axis = 1 } }
    )
    expect.equal({ 2, 1 }, a:median { axis = 2 })
    expect.equal({}, rille.zeros(0):sort())
  end)

  it("accumulates", function()
    local count = rille.arange(200001, { dtype = "int32" })
    assert.is_true(rille.eq(count:cumsum(), count:astype "int64" * (count + 1) // 2):all())
    local a = rille.array { { 1, 2 }, { 3, 4 } }
    expect.equal({ { 1, 3, 6, 10 }, { { 1, 2 }, { 4, 6 } } }, { a:cumsum(), a:cumsum { axis = 1 } })
    expect.equal({ rille.i, 1 + rille.i }, rille.cumsum { rille.i, 1 })
  end)

  it("finds what is not zero", function()
    expect.equal({ { 1, 2 }, { 2, 1 } }, { rille.nonzero { { 0, 3 }, { 0 / 0, 0 } } })
    expect.equal(rille.arange(7, 100000, 7), rille.nonzero(rille.eq(rille.arange(100000) % 7, 0)))
  end)
end)
