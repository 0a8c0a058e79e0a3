local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local picture = require "support.picture"
local rille = require "rille"

local plot, nan = rille.plot, rille.nan
local ink, clear = 0xff123456, 0
local viridis = { first = 0xff440154, last = 0xfffde725 }

local function pen(opts)
  opts = opts or {}
  opts.color, opts.width = "#123456", 3
  return opts
end

on_each_device("a figure", function()
  it("has a line through its points, with gaps at NaN", function()
    local shown = picture(plot.line(rille.arange(0, 5), rille.array { 0, 2, 0, nan, 0, 2 }, pen()))
    assert.same({ ink, ink, ink }, { shown.at(0.5, 1), shown.at(1.5, 1), shown.at(4.5, 1) })
    assert.same({ clear, clear }, { shown.at(1, 0.5), shown.at(3, 0) })
  end)

  it("keeps the direction of a line whose end is far outside", function()
    local shown =
      picture(plot.line({ 0, 1e200 }, { 0, 5e199 }, pen { xlim = { 0, 2 }, ylim = { 0, 2 } }))
    assert.same({ ink, clear }, { shown.at(1.5, 0.75), shown.at(1.5, 1.5) })
  end)

  it("loses no spike in a long line", function()
    local y, at = rille.zeros(300000), math.random(1000, 299000)
    y[at] = 1
    local shown = picture(plot.line(y, pen()))
    assert.same({ ink, clear }, { shown.at(at, 0.9), shown.at((at + 150000) % 300000, 0.9) })
  end)

  it("draws a path of very many corners", function()
    local turn = rille.arange(60000) / 20
    local shown = picture(plot.line(turn:cos(), turn:sin(), pen()))
    assert.same({ ink, clear }, { shown.at(0.6, 0.8), shown.at(0.3, 0.4) })
  end)

  it("makes a power law straight on log axes, and leaves out what they cannot show", function()
    local shown =
      picture(plot.line({ -1, 0, 1, 1e6 }, { 1, 1, 1, 1e-12 }, pen { xlog = true, ylog = true }))
    assert.equal(ink, shown.at(1e3, 1e-6))
    assert.is_table(shown.texts["10^{−6}"] or shown.texts["10^{−10}"])
  end)

  it("has markers, error bars and room for both", function()
    local errors = { below = { 1, 0 }, above = { 3, 0 } }
    local shown = picture(plot.scatter({ 1, 2 }, { 5, 6 }, { color = "#123456", yerr = errors }))
    assert.same({ ink, ink, ink }, { shown.at(2, 6), shown.at(1, 4.1), shown.at(1, 7.9) })
    assert.same({ clear, clear }, { shown.at(1.5, 5.5), shown.at(2, 7) })
  end)

  it("colours markers by their values", function()
    local shown = picture(plot.scatter({ 1, 2, 3 }, { 1, 2, 3 }, { values = { 9, nan, -9 } }))
    assert.same(
      { viridis.last, clear, viridis.first },
      { shown.at(1, 1), shown.at(2, 2), shown.at(3, 3) }
    )
  end)

  it("has histogram bars as high as their counts, on either scale", function()
    for _, ylog in ipairs { false, true } do
      local opts =
        { bins = { 0, 1, 2, 3 }, color = "#123456", alpha = 1, ylog = ylog, ylim = { 0.5, 4 } }
      local shown = picture(plot.histogram(rille.array { 0.5, 2.1, 2.2, 2.3 }, opts))
      assert.same({ ink, ink }, { shown.at(0.5, 0.9), shown.at(2.5, 2.9) })
      assert.same(
        { clear, clear, clear },
        { shown.at(0.5, 1.1), shown.at(1.5, 0.7), shown.at(2.5, 3.1) }
      )
    end
  end)

  it("fills the envelope of a long band", function()
    local x = rille.linspace(0, 1, 50000)
    local shown =
      picture(plot.band(x, 0, x * (rille.arange(50000) % 2), { color = "#123456", alpha = 1 }))
    assert.same({ ink, clear }, { shown.at(0.5, 0.45), shown.at(0.5, 0.55) })
  end)

  it("has an image's first row at the bottom, and NaN clear", function()
    local shown =
      picture(plot.image(rille.array { { 1, nan, 1 }, { 5, 1, 1 } }, { x = { 30, 10 } }))
    assert.same(
      { viridis.first, clear, viridis.last },
      { shown.at(30, 1), shown.at(20, 1), shown.at(30, 2) }
    )
    assert.is_true(select(2, shown.place(30, 1)) > select(2, shown.place(30, 2)))
  end)

  it("places uneven cells", function()
    local shown = picture(plot.image({ { 0, 1, 0 } }, { x = { 1, 2, 100 } }))
    assert.same({ viridis.last, viridis.first }, { shown.at(49, 1), shown.at(53, 1) })
  end)

  it("keeps a large image's one bright element, in a ragged last block too", function()
    for _, place in ipairs { { math.random(20, 980), math.random(20, 1180) }, { 1009, 1201 } } do
      local a = rille.zeros { 1009, 1201 }
      a[place] = 1
      local shown, found =
        picture(plot.image(a, { reduce = "max", xlim = { -50, 1250 }, ylim = { -50, 1050 } })),
        false
      for k = 0, 24 do
        found = found
          or shown.at(place[2] + 3 * (k % 5 - 2), place[1] + 3 * (k // 5 - 2)) == viridis.last
      end
      assert.is_true(found)
    end
  end)

  it("has contours where the formula puts them", function()
    local x = rille.linspace(-2, 2, 81)
    local radius = rille.hypot(rille.meshgrid(x, x))
    local shown = picture(plot.contour(radius, pen { x = x, y = x, levels = { 1 } }))
    assert.same({ ink, ink, clear }, { shown.at(0.6, 0.8), shown.at(-1, 0), shown.at(0.9, 0.9) })
  end)

  it("keeps its own copy of the data", function()
    local y, a = rille.array { 0, 1 }, rille.array { { 0, 1 } }
    local line, image = plot.line(y, pen()), plot.image(a)
    y[2], a[1] = -1, 0
    y:free()
    assert.same({ ink, viridis.last }, { picture(line).at(1.5, 0.5), picture(image).at(2, 1) })
  end)

  it("draws data of any size or none", function()
    for _, values in ipairs {
      {},
      { nan },
      { 0 },
      { 3, 3 },
      { -1e308, 1e308 },
      { 5e-324, 1e-320 },
      { 1, 1 + 2 ^ -52 },
      { rille.inf, 1 },
    } do
      for _, log in ipairs { false, true } do
        local figure = plot.scatter(values, values, { xlog = log, label = "a" })
        if #values > 0 then
          figure = plot.panels { figure, plot.image({ values }, { log = log }) }
        end
        local plan = picture(figure).plan
        assert.is_true(plan.x.from < plan.x.to and #plan.below.marks >= 2)
      end
    end
  end)
end)

describe("a figure", function()
  before_each(function() rille.use "cpu" end)

  it("puts its legend in the empty corner", function()
    local shown =
      picture(plot.line({ 0, 1, 2 }, { 0, 1, 1 }, { label = "rise" }):line({ 0, 0 }, { 0, 1 }))
    local x, y = shown.place(1, 0.5)
    assert.is_true(shown.texts.rise.x > x and shown.texts.rise.y > y)
  end)

  it("is saved in the format and the size asked for", function()
    local figure = plot.line({ 1, 2 }, { title = "<b> & %s ^{" })
    for _, name in ipairs { "f.png", "f.SVG", "f.pdf" } do
      figure:save(files.scratch(name), { size = { 3, 2 }, dpi = 100 })
    end
    assert.same(
      { "\137PNG", 300, 200, 25 },
      { string.unpack(">c4xxxxxxxxxxxxI4I4", files.read(files.scratch "f.png")) }
    )
    assert.matches('<svg [^>]*width="216pt" height="144pt"', files.read(files.scratch "f.SVG"))
    assert.is_nil(files.read(files.scratch "f.SVG"):find "<b>")
    assert.matches("^%%PDF%-.*%%%%EOF", files.read(files.scratch "f.pdf"))
  end)

  it("reaches kitty and iTerm2 as a whole PNG", function()
    for protocol, pattern in pairs {
      kitty = "\27_G[^;]*m=[01];([^\27]*)\27\\",
      iterm2 = ";size=%d+:(.*)\a",
    } do
      local code = ("rille.plot.line{1, 2}:show{protocol = '%s'}"):format(protocol)
      local pieces = {}
      for piece in
        files.run(files.program .. " --device cpu -e " .. files.quote(code)):gmatch(pattern)
      do
        assert.is_true(protocol == "iterm2" or #piece <= 4096)
        pieces[#pieces + 1] = piece
      end
      local png = files.run("base64 -d " .. files.quote(files.write("text", table.concat(pieces))))
      assert.matches("^\137PNG.*IEND\174B`\130$", png)
    end
  end)

  it("names what is wrong, and stays as it was", function()
    local figure, path = plot.line { 1, 2 }, files.write("kept.png", "old")
    expect.failure("y has 3 values, not 2", figure.line, figure, { 1, 2 }, { 1, 2, 3 })
    expect.failure("y is complex", figure.line, figure, { rille.i })
    expect.failure(
      "xlim must be positive",
      figure.line,
      figure,
      { 1 },
      { xlog = true, xlim = { 0, 1 } }
    )
    expect.failure("did you mean 'color'", figure.line, figure, { 1 }, { colour = "red" })
    expect.failure("title is not UTF-8", figure.axes, figure, { title = "\xff" })
    expect.failure("rise or fall", figure.image, figure, { { 1, 2, 3 } }, { x = { 1, 3, 2 } })
    expect.failure("1 to 16384 pixels", figure.save, figure, path, { dpi = 1e6 })
    expect.failure("no room for the axes", figure.save, figure, path, { size = { 0.5, 0.5 } })
    expect.failure("must end in .png", figure.save, figure, "a.jpg")
    assert.same({ "figure: line", "old" }, { tostring(figure), files.read(path) })
  end)

  it("keeps the edges of a band that is seen from very close", function()
    local view = { xlim = { -1, 1 }, ylim = { -1, 1 }, color = "#123456" }
    local shown =
      picture(plot.band({ -1e9, 1e9 }, { -1e9 - 0.5, 1e9 - 0.5 }, { -1e9 + 0.5, 1e9 + 0.5 }, view))
    assert.same({ clear, clear }, { shown.at(-0.5, 0.5), shown.at(0.5, -0.5) })
    assert.not_equal(clear, shown.at(0.5, 0.5))
  end)

  it("records a PNG's resolution, and names a path that it cannot write", function()
    local figure = plot.line { 1, 2 }
    figure:save(files.scratch "dense.png", { dpi = 254 })
    assert.same(
      { "pHYs", 10000, 10000, 1, 51 },
      { string.unpack(">c4I4I4B", files.read(files.scratch "dense.png"), 38) }
    )
    expect.failure("/no/such/a.png", figure.save, figure, "/no/such/a.png")
  end)
end)
