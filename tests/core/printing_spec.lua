local display = require "rille.display"
local on_each_device = require "support.devices"
local rille = require "rille"

local function entries(values, dtype)
  local list = {}
  for text in tostring(rille.array(values, { dtype = dtype })):match "\n(.*)":gmatch "[^{},%s]+" do
    list[#list + 1] = text
  end
  return list
end

on_each_device("a printed array", function()
  it("has six digits where those tell its elements apart", function()
    assert.same({ "0.333333", "0.333333", "2" }, entries { 1 / 3, 1 / 3, 2 })
    assert.same({ "nan", "nan", "inf", "0.1" }, entries({ 0 / 0, 0 / 0, 1 / 0, 0.1 }, "float32"))
  end)

  it("has more where they do not, but none that a number does not need", function()
    assert.same({ "60000.25001", "60000.25003" }, entries { 60000.25001, 60000.25003 })
    assert.same({ "59000.14", "59000.16" }, entries { 59000.14, 59000.16 })
    assert.same({ "0.3", "0.30000000000000004" }, entries { 0.3, 0.1 + 0.2 })
    assert.same({ "1", "1.0000001", "1.1" }, entries({ 1, 1 + 2 ^ -23, 1.1 }, "float32"))
    local z = 1e7 * rille.i
    assert.same({ "1+10000001i", "1+10000002i" }, entries { 1 + z + rille.i, 1 + z + 2 * rille.i })
  end)

  it("takes no notice of rounding error among elements that are far apart", function()
    assert.same({ "0.3", "0.3", "0.666667" }, entries { 0.3, 0.1 + 0.2, 2 / 3 })
  end)

  it("never shows different elements alike", function()
    for _ = 1, 100 do
      local base, gap = (math.random() - 0.5) * 10 ^ math.random(-30, 30), 2 ^ -math.random(52)
      local texts = entries { base, base * (1 + gap), base * (1 + 3 * gap) }
      assert.is_true(texts[1] ~= texts[2] and texts[2] ~= texts[3], texts[1])
    end
  end)
end)

it("a list at the prompt shows the digits that tell its floats apart", function()
  assert.equal("{1.0, 0.5, 2}", display.value { 1.0, 0.5, 2 })
  assert.equal(
    "{5100000000.00001, 5100000000.00002}",
    display.value { 5100000000.00001, 5100000000.00002 }
  )
end)
