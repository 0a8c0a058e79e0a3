local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local count = 400000

on_each_device("random numbers", function()
  for _, dtype in ipairs { "float32", "float64" } do
    it("have the right moments in " .. dtype, function()
      local uniform = rille.random.uniform(count, { seed = 1, dtype = dtype })
      local normal = rille.random.normal(count, { seed = 1, dtype = dtype })
      assert.is_true(uniform:min() >= 0 and uniform:max() < 1)
      expect.near({ 1 / 2, 1 / 12 }, { uniform:mean(), uniform:var() }, 2e-3)
      expect.near({ 0, 1, 3 }, { normal:mean(), normal:var(), (normal ^ 4):mean() }, 1.5e-2)
      expect.near(0.0455, rille.gt(rille.abs(normal), 2):mean(), 1.5e-3)
      expect.near(0, (normal * normal:roll(1)):mean(), 7e-3)
    end)
  end

  it("are one stream, whatever the device and the shape", function()
    for _, draw in pairs(rille.random) do
      for _, dtype in ipairs { "float32", "float64", "complex64", "complex128" } do
        local on_cpu = draw(3001, { seed = 5, dtype = dtype, device = "cpu" })
        expect.equal(
          on_cpu[{ { 1, 2997 } }],
          draw({ 999, 3 }, { seed = 5, dtype = dtype }):flatten()
        )
      end
    end
  end)

  it("differ from seed to seed, and without one", function()
    assert.not_equal(
      rille.random.uniform(1, { seed = 1 })[1],
      rille.random.uniform(1, { seed = 2 })[1]
    )
    assert.not_equal(rille.random.uniform(1)[1], rille.random.uniform(1)[1])
    expect.failure("int32", rille.random.normal, 1, { dtype = "int32" })
  end)
end)
