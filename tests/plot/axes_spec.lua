local core = require "rille.core"
local expect = require "support.expect"
local on_each_device = require "support.devices"
local picture = require "support.picture"
local rille = require "rille"
local ticks = require "rille.plot.ticks"

local function labels(list)
  local texts = {}
  for _, tick in ipairs(list) do
    texts[#texts + 1] = tick.label
  end
  return table.concat(texts, " ")
end

local function number(text)
  return tonumber((text:gsub("−", "-"):gsub("×10%^{(.*)}", "e%1"):gsub(" ", "")))
end

describe("ticks", function()
  it("are round", function()
    assert.equal("−0.2 0.0 0.2 0.4", labels(ticks.linear(-0.3, 0.55, 5)))
    assert.equal("0 1×10^{−6} 2×10^{−6}", labels(ticks.linear(0, 2e-6, 2)))
    assert.equal("0.1 1 10 100", labels(ticks.logarithmic(0.05, 300, 6)))
    assert.equal("10^{0} 10^{10} 10^{20}", labels(ticks.logarithmic(1, 1e25, 3)))
    assert.equal("− 5100000000", select(2, ticks.linear(5.1e9 - 4, 5.1e9 + 4, 5)))
  end)

  it("say where they are, over any range", function()
    math.randomseed(3)
    for _ = 1, 500 do
      local span = 10 ^ (math.random() * 60 - 30)
      local low = span * (math.random() - 0.6) * 10 ^ math.random(0, 12)
      local list, note = ticks.linear(low, low + span, math.random(2, 9))
      assert.is_true(#list >= 2 and #list <= 10)
      for _, tick in ipairs(list) do
        local said = number(tick.label) - (note and number(note) or 0)
        expect.near(0, (said - tick.value) / span, 1e-3, tick.label)
        expect.near(0.5, (tick.value - low) / span, 0.501)
      end
    end
  end)
end)

describe("a contour", function()
  it("crosses once each edge between a higher and a lower value", function()
    for seed = 1, 20 do
      local z = rille.random.normal({ 7, 9 }, { seed = seed, device = "cpu" })
      local above, seen, count = z:gt(0), {}, 0
      for _, point in ipairs(core.contour(z, 0):totable()) do
        local x, y = table.unpack(point)
        if x == x then
          local from, to = z[{ y // 1 + 1, x // 1 + 1 }], z[{ math.ceil(y) + 1, math.ceil(x) + 1 }]
          expect.near(0, from + (to - from) * (x % 1 + y % 1), 1e-12)
          local edge = ("%d %d %s"):format(x // 1, y // 1, x % 1 == 0)
          count, seen[edge] = count + (seen[edge] and 0 or 1), true
        end
      end
      assert.equal(above:diff({ axis = 1 }):sum() + above:diff({ axis = 2 }):sum(), count)
    end
  end)
end)

on_each_device("a sky image's figure", function()
  local function image_at(ra, dec, pixel)
    local vis = rille.radio.simulate { antennas = 6, radius = 2, centre = { ra = ra, dec = dec } }
    return rille.imaging.dirty(vis, { size = 64, pixel = pixel })
  end

  it("has ticks where the orthographic projection puts them, across 0 hours", function()
    local shown = picture(image_at(0, 0, "0.5deg"):plot())
    local pixel = math.rad(0.5)
    local bottom = math.asin(-32.5 * pixel)
    for label, hours in pairs { ["0^{h}30^{m}"] = 0.5, ["23^{h}30^{m}"] = -0.5 } do
      local x = 33 - math.cos(bottom) * math.sin(math.rad(15 * hours)) / pixel
      expect.near(0, shown.texts[label].x - shown.place(x, 1), 0.05)
    end
    local _, y = shown.place(1, 33 + math.sin(math.rad(-10)) / pixel)
    expect.near(0, shown.texts["−10°"].y - y, 0.05)
  end)

  it("gives seconds for a small field, and offsets if asked", function()
    local image = image_at("12h30m49.4s", "12d23m28s", "0.1arcsec")
    assert.is_table(picture(image:plot()).texts["28″"])
    local shown = picture(image:plot { coordinates = "offset" })
    assert.is_table(shown.texts["East (arcsec)"])
  end)

  it("is clear beyond the horizon, and labels its grid", function()
    local shown =
      picture(rille.imaging.snapshot(rille.radio.simulate(), { size = 128, cell = 0.5 }):plot())
    assert.equal(0, shown.at(5, 5))
    assert.is_table(shown.texts["−30°"])
  end)
end)
