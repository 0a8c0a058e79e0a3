local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"

local function load(text, opts) return rille.load(files.write("a.csv", text), opts) end

describe("CSV", function()
  before_each(function() rille.use "cpu" end)

  it("reads the same however it was saved", function()
    for _, text in ipairs {
      "name,T,M\nNGC 1,1.5,-2\nb,1e3,\n",
      '\xEF\xBB\xBF"name","T","M"\r\n"NGC 1","1.5","-2"\r\n\r\nb,1000,NA',
      "Run 7\r,,\r# a comment\rname, T, M,\rNGC 1, 1.5, -2,\rb, 1000, nan,\r,,\r",
      "name;T;M\nNGC 1;1,5;-2\nb;1000;#N/A\n",
      "sep=;\nname;T;M\nNGC 1;1.5;-2\nb;1000;\n",
      "name\tT\tM\nNGC 1\t1,5\t-2\nb\t1000\t\n",
      '  name    T    M\n"NGC 1"  1.5  -2\n  b     1000  nan\n',
    } do
      local columns, info = load(text)
      assert.same({ { "name", "T", "M" }, { "NGC 1", "b" } }, { info.columns, columns.name }, text)
      expect.equal({ { 1.5, 1000 }, { -2, 0 / 0 } }, { columns.T, columns.M }, text)
    end
  end)

  it("gives a matrix without a heading", function()
    expect.equal({ { 1, 0 / 0 }, { 3, 4.5 } }, load "1,\n3,4.5\n")
    expect.equal({ 1.5, 2.25 }, load("1,5\n2,25\n", { decimal = "," }))
    expect.equal({ { 1, 2, 3 } }, load "My data\n1,2,3\n")
    expect.equal({ 3 }, load("1,2\n3,4\n", { heading = true })["1"])
  end)

  it("names what is ambiguous or wrong", function()
    expect.failure("line 2: '1,250' may be a fraction or thousands", load, "a;b\n1,250;3\n")
    expect.failure("line 2: '1.250' may be", load, "a;b\n1.250;3\n")
    expect.equal({ 1.25 }, load("a;b\n1,250;3\n", { decimal = "," }).a)
    expect.failure("line 2 has 2 fields, but the table has 1", load, "x\n1,5\n2,5\n")
    expect.failure("line 3: '1,206' in column 'a' may be", load, 'a,b\n1.5,1\n"1,206",2\n')
    expect.failure("line 3 has 1 fields", load, "a,b\n1,2\n3\n4,5\n")
    expect.failure("line 2: a quote is never closed", load, 'a,b\n"x,1\ny,2\n')
    expect.failure("'a' is there twice", load, "a,a\n1,2\n")
    expect.failure("no rows", load, "\n")
    expect.failure("line 1: '1.0 ******' may be a heading or data", load, "1.0 ******\n3 4\n")
    expect.equal({ 4 }, load("x,2020\n3,4\n", { heading = true })["2020"])
    assert.same({ "007", "x" }, load("id,v\n007,1\nx,2\n", { text = { "id" } }).id)
  end)

  it("writes numbers to the last bit, and text as text", function()
    local texts = { '=1+1, "x"', "two\nlines", "'-", "# no comment", "" }
    local numbers = rille.random.normal(5, { seed = 1 }) * rille.logspace(-200, 200, 5)
    local columns =
      { x = numbers, note = texts, big = { (1 << 53) + 1, 1, 2, 3, 4 }, ok = rille.gt(numbers, 0) }
    for name, opts in pairs { ["a.csv"] = {}, ["a.tsv"] = {}, ["b.csv"] = { decimal = "," } } do
      rille.save(files.scratch(name), columns, opts)
      local back = rille.load(files.scratch(name))
      assert.same(texts, back.note)
      expect.equal({ numbers, columns.big, columns.ok }, { back.x, back.big, back.ok })
    end
    rille.save(
      files.scratch "c.csv",
      { T = { 0.1, 1 / 0 }, M = { "=A1", "b" } },
      { columns = { "T", "M" } }
    )
    assert.equal('T,M\n0.1,"\'=A1"\ninf,b\n', files.read(files.scratch "c.csv"))
    rille.save(files.scratch "c.csv", rille.eye(2))
    assert.equal("1,0\n0,1\n", files.read(files.scratch "c.csv"))
  end)

  it("keeps a row whose only value is empty", function()
    expect.equal({ 1.5, 0 / 0, 3 }, load('a\r\n1.5\r\n""\r\n\r\n3\r\n').a)
    for _, name in ipairs { "a.csv", "a.txt" } do
      for _, columns in ipairs { { s = { "", "a", "" } }, { s = { "", "a" }, t = { "b", "" } } } do
        rille.save(files.scratch(name), columns)
        assert.same(columns, (rille.load(files.scratch(name))))
      end
    end
  end)

  it("is known by its ending when gzipped", function()
    local path = files.write("packed.tsv", "x\ty\n1\t2\n")
    files.run("gzip " .. files.quote(path))
    expect.equal({ 2 }, rille.load(path .. ".gz").y)
  end)

  it("takes decimal commas between blanks, and Fortran's exponents", function()
    expect.equal({ 2.5, -40 }, load("x y\n1,5 2,5\n3 -4,0e1\n").y)
    expect.equal({ { 1.5, 2.5 } }, load("1,5 2,5\n", { decimal = "," }))
    expect.failure("give the option separator", load, "NGC 1,5\nNGC 2,7\n")
    expect.equal({ 5 }, load("full name,T\nNGC 1,5\n").T)
    expect.equal({ { 1000, 0.025 }, { 3, 4 } }, load "1.0D+03 2.5d-2\n3 4\n")
  end)

  it("does not drop a row as a comment, or round an identifier", function()
    expect.equal({ 1, 2 }, load("#,v\n1,5\n2,6\n")["#"])
    expect.equal({ 5, 6 }, load("a v\nx 5\n#DIV/0! 6\n", { separator = " " }).v)
    local colours = "colour,v\nred,1\n#00ff00,2\n"
    expect.failure("line 3 starts with #", load, colours)
    expect.equal(
      { { 1, 2 }, { 1 } },
      { load(colours, { comments = false }).v, load(colours, { comments = true }).v }
    )
    expect.failure("in column 'id' is too long", load, "id,v\n4295806720123456789,1\n,2\n")
  end)
end)
