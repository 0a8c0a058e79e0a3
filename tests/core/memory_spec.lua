local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local MiB = 1 << 20

it("runs on Lua 5.4", function() assert.equal("Lua 5.4", _VERSION) end)

on_each_device("memory", function(device)
  for _, mode in ipairs { "incremental", "generational" } do
    it("stays bounded while 5000 arrays of 64 MiB are dropped, " .. mode, function()
      local context <close> = rille.context(device)
      local before, recent = collectgarbage(mode), {}
      for k = 1, 5000 do
        recent[k % 4] = rille.empty(64 * MiB, { dtype = "uint8", device = context })
      end
      collectgarbage(before)
      assert.equal(64 * MiB, recent[0].size)
      assert.is_true(context:memory().peak <= 2048 * MiB)
    end)
  end

  it("collects garbage before it gives up", function()
    local context <close> = rille.context(device, { memory_limit = 16 * MiB })
    for _ = 1, 20 do
      assert.equal(1, rille.ones(10 * MiB, { dtype = "uint8", device = context })[-1])
    end
  end)

  it("says what does not fit, and goes on", function()
    local context <close> = rille.context(device, { memory_limit = 16 * MiB })
    local kept = rille.ones(MiB, { device = context })
    expect.failure(
      "zeros: 16.0 MiB does not fit on " .. device,
      rille.zeros,
      2 * MiB,
      { device = context }
    )
    expect.failure("8.0 PiB does not fit", rille.zeros, 2 ^ 50)
    assert.equal(MiB, kept:sum())
  end)

  it("refuses shapes that overflow or make no sense", function()
    expect.failure("too large", rille.zeros, { 2 ^ 40, 2 ^ 40 })
    expect.failure("too large", rille.zeros, { 0, 2 ^ 40, 2 ^ 40 })
    expect.failure("negative length", rille.zeros, { 2, -1 })
    expect.failure("whole number, not 2.5", rille.zeros, { 2.5 })
    expect.failure("whole number, not '12'", rille.zeros, { "12" })
    expect.failure("at most 8 axes", rille.zeros, { 1, 1, 1, 1, 1, 1, 1, 1, 1 })
    expect.failure("options go in a table of their own", rille.zeros, { 3, dtype = "bool" })
  end)

  it("returns memory at free and at the end of a scope", function()
    local context <close> = rille.context(device)
    local a = rille.ones(1000, { device = context })
    a[{ { 1, 10 } }], a[5] = 2, a[1]
    a:free()
    do
      local b <close> = rille.ones(1000, { device = context })
      assert.equal(1, context:memory().arrays)
      assert.equal(1000, #b)
    end
    assert.equal(0, context:memory().live)
  end)

  it("reports use after free", function()
    local a = rille.ones(3)
    a:free()
    a:free()
    assert.equal("freed array", tostring(a))
    for _, use in ipairs {
      function() return a + 1 end,
      function() return a[1] end,
      function() a[1] = 1 end,
      function() return a.shape end,
      function() return #a end,
      function() return rille.ones(3)[a] end,
      function() return rille.stack { a } end,
      function() return rille.fuse(rille.exp)(a) end,
    } do
      expect.failure("the array has been freed", use)
    end
  end)

  it("keeps a view valid after its parent and its context are gone", function()
    local context = rille.context(device)
    local parent = rille.arange(1, 6, { device = context })
    local view = parent[{ { 2, 6, 2 } }]
    parent:free()
    context:close()
    collectgarbage()
    expect.equal({ 4, 8, 12 }, view * 2)
    expect.failure("has been closed", rille.ones, 1, { device = context })
  end)
end)

on_each_device("contexts", function(device)
  it("are chosen by name or by object", function()
    assert.equal(device, rille.use().name)
    assert.equal("cpu", rille.devices()[1].name)
    local context <close> = rille.context(device)
    assert.equal(context, rille.ones(1, { device = context }).context)
    assert.not_equal(context, rille.ones(1).context)
    expect.failure("unknown device 'gpu'", rille.use, "gpu")
    expect.failure("cuda:99", rille.use, "cuda:99")
  end)

  it("of one device work together", function()
    local context <close> = rille.context(device)
    local a = rille.arange(1, 100000, { device = context })
    assert.equal(100000 * 100001, (a + rille.arange(1, 100000)):sum())
  end)

  it("move arrays of any size and layout", function()
    local large = rille.arange(1, 5 * MiB + 3, { dtype = "int64", device = "cpu" })
    assert.is_true(rille.eq(large:to(device):flip():to "cpu", large:flip()):all())
  end)

  if device ~= "cpu" then
    it(
      "do not mix silently",
      function()
        expect.failure("do not mix", rille.add, rille.ones(2), rille.ones(2, { device = "cpu" }))
      end
    )
  end
end)
