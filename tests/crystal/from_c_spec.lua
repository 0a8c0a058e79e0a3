local c_programs = require "support.c_programs"
local on_each_device = require "support.devices"
local rille = require "rille"
local support = require "support.spectral"

local crystal = rille.crystal

on_each_device("a polycrystal in C", function(device)
  it("has Lua's bits, and its verdict", function()
    local grains, db = crystal.random_texture(40, { seed = 1 }), crystal.database(nil, { size = 8 })
    local shear = rille.array { { { 0, 0.5, 0.5 }, { 0.5, 0, 0 }, { 0.5, 0, 0 } } } -- of norm 1
    local inputs = {
      quaternions = grains.quaternions,
      weights = grains.weights,
      L = rille.array(support.general),
      direction = shear,
    }
    local expected, printed = { slip = grains:response({ L = shear[1] }).slip }, ""
    for _, database in ipairs { false, db } do
      local opts = { L = inputs.L, dt = 10, steps = 4, database = database, quiet = true }
      local run, info = crystal.taylor(grains, opts)
      expected[info.model .. "_stress"] = run.stress
      expected[info.model .. "_texture"] = run.texture.quaternions
      printed = printed
        .. ("%s %s %a %s\n"):format(info.model, info.reason, info.error, info.message or "")
    end
    assert.equal(printed .. "converged\n", c_programs.compare("crystal", device, inputs, expected))
  end)
end)

it("the example of a polycrystal in C is right", function() c_programs.example "crystal" end)
