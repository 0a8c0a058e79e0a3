-- Nothing is left out of a figure in silence.
local new_cells = require "rille.plot.cells"
local picture = require "support.picture"
local render = require "rille.plot.render"
local rille = require "rille"
local warnings = require "support.warnings"

local plot = rille.plot

local function curves(count, label)
  local figure = plot.figure()
  for k = 1, count do
    figure:line({ 0, k }, { label = (label or "run %d;"):format(k), width = 1 + k / 99 })
  end
  return figure
end

--- The texts on a page, and the warnings.
local function on_page(figure)
  local texts
  local heard = warnings(function() texts = picture(figure).texts end)
  return texts, heard
end

--- The letters in a terminal of 60 by 16, and the warnings.
local function in_terminal(figure)
  local cells <close> = new_cells(60, 16, true)
  local heard = warnings(function() render(cells, figure) end)
  return cells:finish(), heard
end

describe("a legend", function()
  it("shows all its entries, each in a place of its own within the page", function()
    for _, count in ipairs { 1, 19, 40, 150 } do
      local texts, heard = on_page(curves(count))
      local taken = {}
      for k = 1, count do
        local at = texts[("run %d;"):format(k)]
        assert.is_true(at.x > 0 and at.x < 432 and at.y > 0 and at.y < 288)
        assert.is_nil(taken[at.x .. " " .. at.y])
        taken[at.x .. " " .. at.y] = true
      end
      assert.equal("", heard)
    end
  end)

  it("warns where two of its entries look alike", function()
    for kind, most in pairs { line = 21, scatter = 49 } do
      local figure = plot.figure()
      for k = 1, most do
        figure[kind](figure, { 0, k }, { label = tostring(k) })
      end
      assert.equal("", select(2, on_page(figure)))
      figure[kind](figure, { 0, 1 }, { label = "last" })
      assert.matches("'1' and 'last' look alike", (select(2, on_page(figure))))
    end
  end)

  it("takes columns in a terminal too", function()
    local shown, heard = in_terminal(curves(25))
    for k = 1, 25 do
      assert.matches(("run %d;"):format(k), shown)
    end
    assert.equal("", heard)
  end)

  it("counts the entries that have no room, and warns", function()
    local shown, heard = in_terminal(curves(100))
    local _, listed = shown:gsub("run %d+;", "")
    assert.equal(100, listed + tonumber(shown:match "and (%d+) more"))
    assert.matches(("only %d of its 100 entries"):format(listed), heard)
  end)
end)

describe("a long text", function()
  local long = ("word "):rep(19) .. "end"

  it("is set smaller on a page, and cut short with a warning in a terminal", function()
    for _, figure in ipairs {
      plot.line({ 1, 2 }, { title = long }),
      plot.line({ 1, 2 }, { xlabel = long }),
      plot.line({ 1, 2 }, { ylabel = long }),
      plot.line({ 1, 2 }, { label = long }),
      plot.line({ 1, 2 }):text(2, 2, long),
      plot.panels({ plot.line { 1, 2 } }, { title = long }),
    } do
      local texts, heard = on_page(figure)
      assert.same({ true, "" }, { texts[long] ~= nil, heard })
      local shown, said = in_terminal(figure)
      assert.matches("…", shown)
      assert.equal("", said)
    end
  end)

  it("moves in from the edge of the axes, and is reported if it lies outside them", function()
    local figure = plot.line({ 1, 2 }, { xlim = { 1, 2 } }):text(2, 1.5, "the last point")
    assert.matches("the last point", (in_terminal(figure)))
    assert.matches("'far' lies outside", select(2, in_terminal(figure:text(9, 1.5, "far"))))
  end)
end)

describe("colour bars", function()
  local function layers(count, range)
    local figure = plot.figure()
    for k = 1, count do
      local title = not range and "bar " .. k or nil
      figure:scatter({ 1, 2 }, { values = { 0, k }, range = range, colorbar = title })
    end
    return figure
  end

  it("are drawn for each scale, or reported", function()
    local texts, heard = on_page(layers(2))
    assert.is_true(texts["bar 1"].x < texts["bar 2"].x and texts["bar 2"].x < 432)
    assert.equal("", heard)
    assert.matches("of its 9 colour bars", select(2, on_page(layers(9))))
    assert.equal("", select(2, on_page(layers(9, { 0, 9 }))))
  end)
end)
