local c_programs = require "support.c_programs"
local on_each_device = require "support.devices"
local rille = require "rille"

on_each_device("a spectral database in C", function(device)
  it("has Lua's bits", function()
    local function normal(shape, seed) return rille.random.normal(shape, { seed = seed }) end
    local samples = { a = normal({ 12, 9 }, 1), b = 1e-3 * normal({ 12, 9 }, 2) }
    local indices, x = rille.array { { 1, 1 }, { 12, 9 }, { 5, 2 } }, normal({ 20, 2 }, 3)
    local inputs = { a = samples.a, b = samples.b, indices = indices - 1, x = x }
    local expected, printed = {}, ""
    for k, prefix in ipairs { "", "rough_" } do
      local db = rille.spectral.build(samples, { tolerance = k == 2 and 0.5 or nil })
      local values, info = db:lookup(indices)
      expected[prefix .. "values"], expected[prefix .. "between"] = values, db:evaluate(x)
      expected.errors = rille.array { db.errors.a, db.errors.b }
      printed = ("%s%s converged %d\n"):format(printed, info.method, db.rows)
    end
    assert.equal(printed, c_programs.compare("spectral", device, inputs, expected))
  end)
end)

it("the example of a spectral database in C is right", function() c_programs.example "spectral" end)
