local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

on_each_device("creation", function(device)
  it("keeps every type's extremes", function()
    for dtype, values in pairs {
      bool = { true, false },
      uint8 = { 0, 255 },
      int32 = { -2 ^ 31, 2 ^ 31 - 1 },
      int64 = { math.mininteger, (1 << 53) + 1 },
      float32 = { 2 ^ -149, math.huge },
      float64 = { 0.1, 0 / 0 },
      complex64 = { 1.5 - 2 * rille.i },
      complex128 = { 0.1 + 0.2 * rille.i },
    } do
      local a = rille.array(values, { dtype = dtype })
      assert.same({ dtype, device, { #values } }, { a.dtype, a.device, a.shape })
      expect.equal(values, a, dtype)
    end
  end)

  it("chooses a type by kind, and never by 1 against 1.0", function()
    assert.equal("float64", rille.array({ 1, 2 }).dtype)
    assert.equal("bool", rille.array({ true }).dtype)
    assert.equal("complex128", rille.array({ 1, rille.i }).dtype)
    assert.same({ 2, 0 }, rille.array({ {}, {} }).shape)
    assert.equal(2.5, rille.array(2.5):item())
    expect.equal({ { 1, 1 }, { 0, 0 } }, rille.array { rille.ones(2), { 0, 0 } })
  end)

  it("names a ragged or foreign entry", function()
    expect.failure("entry [2] is not a list of 2", rille.array, { { 1, 2 }, { 3 } })
    expect.failure("entry [1][2] is 'x', not a number", rille.array, { { 1, "x" } })
    expect.failure("has the key 'dtype'", rille.array, { 1, dtype = "bool" })
    expect.failure("uint8 cannot hold 300", rille.array, { 300 }, { dtype = "uint8" })
    local endless = {}
    endless[1] = endless
    expect.failure("at most 8 axes", rille.array, endless)
  end)

  it("makes the usual patterns", function()
    expect.equal({ { 1, 0 }, { 0, 1 } }, rille.eye(2))
    expect.equal({ 2.5, 2.5 }, rille.full({ 2 }, 2.5))
    expect.equal({ 1, 2, 3 }, rille.arange(3))
    expect.equal({ 5, 3, 1 }, rille.arange(5, 0, -2))
    expect.equal({}, rille.arange(1, 0))
    expect.near({ 0, 0.1, 0.2, 0.3 }, rille.arange(0, 0.3, 0.1), 1e-15)
    expect.equal({ 0, 0.25, 0.5, 0.75 }, rille.linspace(0, 1, 4, { endpoint = false }))
    assert.equal(0.7, rille.linspace(0.1, 0.7, 50)[-1])
    expect.near({ 1, 10, 100 }, rille.logspace(0, 2, 3), 1e-15)
    assert.equal("int32", rille.zeros_like(rille.ones(2, { dtype = "int32" })).dtype)
    assert.same({ 0, 0 }, rille.eye(0).shape)
  end)

  it("prints the shape, and only the ends of a large array", function()
    assert.equal(
      "2x2 float64 on " .. device .. "\n{{  1, 2.5},\n { -3, nan}}",
      tostring(rille.array { { 1, 2.5 }, { -3, 0 / 0 } })
    )
    assert.matches("{ +1, +2, +3, %.%.%., +998, +999, 1000}", tostring(rille.arange(1000)))
  end)
end)

describe("errors", function()
  it("give the user's line, the function and the nearest option", function()
    local line = debug.getinfo(1, "l").currentline + 1
    local _, message = pcall(function() rille.zeros(1, { dtyp = "bool" }) end)
    assert.matches(
      "creation_spec.lua:" .. line .. ": zeros: unknown option 'dtyp'; did you mean 'dtype'?",
      message,
      1,
      true
    )
  end)

  it("name a value of the wrong kind", function()
    expect.failure("option 'dtype' must be a string, not 4", rille.zeros, 1, { dtype = 4 })
    expect.failure("unknown dtype 'float'", rille.zeros, 1, { dtype = "float" })
    expect.failure("expected a table of options", rille.sum, { 1 }, 1)
    expect.failure("call it with a colon", rille.ones(1).sum)
  end)
end)
