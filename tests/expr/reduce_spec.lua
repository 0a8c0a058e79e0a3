local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local nan = 0 / 0

--- The sums of a nested table of three axes over the axes in the set.
local function sum_by_loops(values, reduced)
  local sums = {}
  for i, plane in ipairs(values) do
    for j, row in ipairs(plane) do
      for k, value in ipairs(row) do
        local a, b, c = reduced[1] and 1 or i, reduced[2] and 1 or j, reduced[3] and 1 or k
        sums[a] = sums[a] or {}
        sums[a][b] = sums[a][b] or {}
        sums[a][b][c] = (sums[a][b][c] or 0) + value
      end
    end
  end
  return sums
end

on_each_device("reductions", function(device)
  it("give the textbook values", function()
    local a = rille.array { { 2, 4, 4, 4 }, { 5, 5, 7, 9 } }
    assert.same(
      { 40, 5, 2, 4, 2, 9, 4.5, 1, 8 },
      { a:sum(), a:mean(), a:std(), a:var(), a:min(), a:max(), a:median(), a:argmin(), a:argmax() }
    )
    expect.equal({ { 10, 20, 28, 36 }, { 2, 4 } }, { a:prod { axis = 1 }, a:argmax { axis = -1 } })
    expect.equal({ { 5 } }, a:mean { axis = { 1, 2 }, keepdims = true })
    expect.near(32 / 7, a:var { ddof = 1 }, 1e-15)
    assert.same(
      { true, false, 2 },
      { rille.gt(a, 8):any(), rille.gt(a, 2):all(), rille.eq(a, 5):sum() }
    )
    expect.equal(2 + rille.i, rille.array({ 1 + 2 * rille.i, 3 }):mean())
  end)

  it("agree with loops over any axes of any layout", function()
    local lengths = { 1, 2, 5, 33, 70 }
    for seed = 1, 25 do
      local shape = { lengths[math.random(4)], lengths[math.random(5)], lengths[math.random(5)] }
      local a = rille.floor(100 * rille.random.uniform(shape, { seed = seed }))
      a = seed % 2 == 0 and a:transpose():flip { axis = 2 } or a
      local axes, reduced = {}, {}
      for axis = 1, 3 do
        reduced[axis] = math.random(2) == 1
        axes[#axes + 1] = reduced[axis] and axis or nil
      end
      expect.equal(sum_by_loops(a:totable(), reduced), a:sum { axis = axes, keepdims = true })
    end
  end)

  it("spread NaN, or skip it when asked", function()
    local a, skip = rille.array { 1, nan, 3 }, { skip_nan = true }
    expect.equal({ nan, nan, nan, nan, 2 }, { a:sum(), a:min(), a:max(), a:median(), a:argmax() })
    expect.equal({ 4, 2, 1, 3, 2, 1, 3 }, {
      a:sum(skip),
      a:mean(skip),
      a:min(skip),
      a:max(skip),
      a:median(skip),
      a:std(skip),
      a:argmax(skip),
    })
    expect.equal(nan, rille.array({ nan }):mean(skip))
  end)

  it("treat empty arrays as NumPy does", function()
    local empty = rille.zeros { 0, 2 }
    expect.equal(
      { 0, 1, nan, true, { 0, 0 } },
      { empty:sum(), empty:prod(), empty:mean(), empty:all(), empty:sum { axis = 1 } }
    )
    expect.failure("no elements", rille.max, empty)
    expect.failure("there is no axis 3", rille.sum, empty, { axis = 3 })
  end)

  it("do not lose small terms", function()
    assert.equal(2 ^ 25, rille.ones(2 ^ 25, { dtype = "float32" }):sum())
    expect.near(math.sqrt(2 / 3), (rille.arange(3) + 1e9):std(), 1e-15)
    assert.equal((1 << 53) + 1, rille.array({ 1 << 53, 1 }, { dtype = "int64" }):sum())
  end)

  it("count past 2^32 elements #slow", function()
    local row = rille.ones(1 << 16, { dtype = "uint8" })
    assert.equal((1 << 32) + (1 << 16), row:broadcast_to({ (1 << 16) + 1, 1 << 16 }):sum())
  end)

  if device ~= "cpu" then
    it("find a position past 2^32 in real memory #slow", function()
      if rille.use():memory().limit < 12 << 30 then return pending "needs 12 GiB" end
      local a <close> = rille.zeros((1 << 32) + 9, { dtype = "uint8" })
      a[-2] = 7
      local b <close> = a + 1
      assert.same({ (1 << 32) + 8, (1 << 32) + 16 }, { b:argmax(), b:sum() })
    end)
  end
end)

it("gives the same bits on any number of threads", function()
  local code = [[local a = rille.random.normal({300, 3000}, {seed = 1})
    print(("%a %a %a"):format(a:sum(), a:std{axis = 1}[7], a:cumsum()[-1]))]]
  local command = files.program .. " --device cpu -e " .. files.quote(code)
  local one, status = files.run("OMP_NUM_THREADS=1 " .. command)
  assert.equal(0, status)
  assert.equal(one, (files.run("OMP_NUM_THREADS=5 " .. command)))
end)
