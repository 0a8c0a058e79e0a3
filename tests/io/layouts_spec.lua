-- Tables of text as other programs lay them out.
local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"
local warnings = require "support.warnings"

local nan = 0 / 0

local function load(text, opts) return rille.load(files.write("a.csv", text), opts) end

local function load_plain(text, opts) return rille.load(files.write("a.dat", text), opts) end

describe("a table of text", function()
  before_each(function() rille.use "cpu" end)

  it("has the same columns whoever wrote it", function()
    for _, text in ipairs {
      ",x,y\n0,1.5,3\n1,2.0,4\n", -- pandas
      '"x" "y"\n"1" 1.5 3\n"2" 2 4\n', -- R's write.table
      "x\ty\n1\t1.5\t3\n2\t2\t4\n",
      '"","x","y"\n"1",1.5,3\n"2",2,4\n', -- write.csv
      '"";"x";"y"\n"1";1,5;3\n"2";2;4\n', -- write.csv2
      "# x y\n1.5e+00 3.0e+00\n2.0e+00 4.0e+00\n", -- NumPy
      "# made today\n# x y\n1.5,3\n2,4\n",
      "#x,y\n1.5,3\n2,4\n",
      "#   x   y\n#   m   s\n#  ------\n  1.5   3\n  2.0   4\n",
      "+-----+---+\n| x   | y |\n+-----+---+\n| 1.5 | 3 |\n| 2.0 | 4 |\n+-----+---+\n", -- TOPCAT
      "#Column\tx\t(F4.1)\n\nx\ty\nfurlong\t \n----\t-\n01.5\t3\n02.0\t4\n\n", -- VizieR
      "x;y\n;\n---;---\n1.5;3\n2;4\n",
      "Report,,\nRate,100,\n,,\nname,x,y\n,[furlong],-\nA,1.5,3\nB,2,4\n,,\nTotal,3.5,7\n,,\n",
      "Star,Values,\nname,x,y\nA,1.5,3\nB,2,4\n",
      "The first run of 2020\nx y\n1.5 3 # a remark\n2 4\n",
      "x y\n1.5\t3\n2\t4\n",
      "```csv\nx,y\n1.5,3\n2,4\n```\n",
    } do
      for _, read in ipairs { load, load_plain } do
        local columns = read(text)
        expect.equal({ { 1.5, 2 }, { 3, 4 } }, { columns.x, columns.y }, text)
      end
    end
  end)

  it("gives the rows' names and the units", function()
    local columns, about = load_plain '"t" "v"\n"a" 1 2\n"b \\"c\\"" 3 4\n'
    assert.same({ { "index", "t", "v" }, { "a", 'b "c"' } }, { about.columns, columns.index })
    assert.same({ RA = "deg" }, select(2, load "RA\ndeg\n---\n").units)
    assert.same({ t = "s", v = "km/h" }, select(2, load "t,v\ns,km/h\n1,2\n").units)
    assert.same({ "t (s)", "v [m / s]" }, select(2, load_plain "t (s) v [m / s]\n1 2\n").columns)
  end)

  it("does not take a damaged first row for units", function()
    expect.failure("or give units = true", load, "name,v\nA,n.d.\nB,2\nC,3\n")
    expect.failure("line 2: '-' in column 'v'", load, "name,v\nA,-\nB,2\n")
    expect.failure("line 2: '5 m' in column 'v'", load, "v\n5 m\n2\n3\n")
    expect.equal({ 2 }, load("name,v\n,cubits\nB,2\n", { units = true }).v)
  end)

  it("tells a heading of numbers from data, or asks", function()
    expect.equal({ 4, 6 }, load(",0,1\n0,3,4\n1,5,6\n")["1"])
    expect.equal({ 4, 6.5 }, load("0,1\n3.0,4.0\n5.5,6.5\n")["1"])
    expect.equal({ 0.75 }, load("0,1,2\n0.3333333333333333,0.5,0.75\n")["2"])
    expect.equal({ 4 }, load(",2019,2020\n0,3,4\n")["2020"])
    expect.equal({ { 0, 1 }, { 0.5, 2 }, { 3, 7 } }, load "0,1\n0.5,2\n3,7\n")
    expect.equal({ 0, 0.25, 0.5 }, load "0\n0.25\n0.5\n")
    expect.equal({ { 0, 1 }, { 5, 7 } }, load_plain "0 1\n5 7\n")
    for _, text in ipairs { "0,1\n5,7\n", "land,2019,2020\nA,5,7\n", ",0.5,1.5\nA,5,7\n" } do
      expect.failure("may be a heading or data", load, text)
      assert.equal(1, #select(2, next((load(text, { heading = true })))))
    end
  end)

  it("takes a comment for its heading only if that names every column", function()
    for _, comment in ipairs { "# a b c", "# n = 2", "# Author: me", "# run 7", "# my data" } do
      expect.equal({ { 1, 2 } }, load_plain(comment .. "\n1 2\n"), comment)
    end
    expect.failure("or the comment above it", load_plain, "# name kind\na b\nc d\n")
    expect.equal({ 1, 2 }, load_plain "# two words\n1\n2\n")
    expect.equal({ { 1, 2 } }, load_plain("# x y\n1 2\n", { heading = false }))
  end)

  it("has numbers between any mixture of blanks and tabs", function()
    for _, text in ipairs {
      "1 2\t3\n4 5\t6\n \n",
      "\t1\t2\t3\n\t4\t5\t6\n",
      "1\t\t2\t3\n4\t5\t6\n",
    } do
      expect.equal({ { 1, 2, 3 }, { 4, 5, 6 } }, load_plain(text), text)
    end
    expect.equal({ { 1, nan, 3 }, { nan, 5, 6 } }, load_plain "1\t\t3\n\t5\t6\n")
    expect.failure("line 3 has 1 fields", load_plain, "1 2\n3 4\nEND\n")
    expect.failure("give the option skip", load_plain, "2\n1 2\n3 4\n")
    expect.failure("no-break spaces", load_plain, "1\u{A0}2\n3\u{A0}4\n")
  end)

  it("keeps text that holds other separators whole", function()
    assert.same({ "a;b", "c;d" }, load("id,tags\n1,a;b\n2,c;d\n").tags)
    assert.same({ "a,b", "c,d" }, load_plain("s x\na,b 1.5\nc,d 2\n").s)
    assert.same({ "12 30 45" }, load("RA\tx\n12 30 45\t1\n").RA)
    assert.same({ "Ann Lee" }, load("full name\nAnn Lee\n")["full name"])
    expect.failure("its blanks may part columns", load, "star name\nHD 1\n")
  end)

  it("keeps rows of gaps", function()
    expect.equal({ 1, nan, 3 }, load("a,b\n1,4\n,\n3,6\n").a)
    expect.equal({ nan, 0.5 }, load("2020-01-01,\n2020-01-02,0.5\n")["2"])
    expect.equal({ 1, nan, 0 }, load("a,b\nTrue,1\n,2\nFalse,3\n").a)
    expect.failure("may be a heading or data", load, "A,,\nB,1,2\n")
  end)

  it("keeps text that looks like numbers, unless told", function()
    local columns = load '"code","x","sym"\n"1E1",1,"Na"\nNA,2,"Na"\n'
    assert.same({ { "1E1", "NA" }, { "Na", "Na" } }, { columns.code, columns.sym })
    assert.same({ "007", "10" }, load("id,x\n007,1\n10,2\n").id)
    expect.equal({ 7, 10 }, load("id,x\n007,1\n10,2\n", { numbers = { "id" } }).id)
    expect.equal({ 1, 2 }, load('"x","y"\n"1","3"\n"2","4"\n').x)
    expect.equal({ 1, 2 }, load("Na\n1\n2\n").Na)
  end)

  it("never gives numbers as text because of their dress", function()
    expect.equal({ 1250, 980 }, load('n,y\n"1,250",1\n980,2\n', { decimal = "." }).n)
    expect.equal({ 1250, 12500 }, load("n;y\n1.250;1\n12.500;2\n", { decimal = "," }).n)
    expect.equal({ 1234.5, -2.5 }, load("n;y\n1\u{A0}234,5;1\n\u{2212}2,5;2\n").n)
    expect.equal({ 1234567, 1.5 }, load('n,y\n"1,234,567",1\n1.5,2\n').n)
    expect.failure("'1,5' in column 'n' is not", load, "n;y\n1,5;1\n", { decimal = "." })
    expect.failure("'(2.5)' in column 'n' is not", load, "n\n1\n(2.5)\n(3)\n")
    expect.failure("'--' in column 'n' is not", load, "n,y\n1,1\n--,2\n--,3\n")
  end)

  it("leaves out totals, and asks where a row only may be one", function()
    local groups = "site,mass\nA,1\nB,2\nSubtotal,3\nC,4\nSubtotal,4\nGrand Total,7\n"
    local said = warnings(function() expect.equal({ 1, 2, 4 }, load(groups).mass) end)
    assert.matches('row of totals in line 4 and 2 more; give totals = "keep"', said, 1, true)
    assert.equal("", warnings(function() load(groups, { totals = "drop" }) end))
    expect.equal({ 1, 5, 2 }, load("kind,n\nPartial,1\nTotal,5\nAnnular,2\n").n)
    for _, last in ipairs { "Total,9", "Sum,4", "All,4", "All,2.25", ",4", "Mean,2" } do
      local text = "site,mass\nA,1\nB,3\n" .. last .. "\n"
      expect.failure("line 4: the row", load, text)
      assert.equal(2, #load(text, { totals = "drop" }).mass)
      assert.equal(3, #load(text, { totals = "keep" }).mass)
    end
  end)

  it("asks about totals above their rows", function()
    for _, rows in ipairs {
      "Total,7\nA,1\nB,2\nC,4\n",
      "N total,3\nA,1\nB,2\nS total,9\nC,4\nD,5\n",
    } do
      expect.failure("or sum up the rows below it", load, "s,x\n" .. rows)
      assert.equal("A", load("s,x\n" .. rows, { totals = "drop" }).s[1])
    end
    expect.equal({ 5, 1, 2 }, load("kind,n\nTotal,5\nPartial,1\nAnnular,2\n").n)
  end)

  it("asks about a first row of numbers that is unlike the others", function()
    for _, text in ipairs {
      "450,550,650\n42,31,25\n13,15,2\n",
      "4000,2500,400\n42,31,25\n",
      "450,550,650\n700,310,925\n130,150,200\n",
      "10,2,5\n0.25,0.5,0.75\n0.5,0.5,0.25\n",
      "7,3\n8.0,2.5\n",
      "0.1,0.5\n3,8\n4,1\n",
    } do
      expect.failure("may be a heading or data", load, text)
    end
    for _, text in ipairs {
      "10,2,5\n9.5,2.25,5.5\n",
      "1,0\n0.99,0.125\n",
      "100,200,300\n400,500,600\n",
      "8,9\n1,2\n",
      "255,120,200\n3,40,17\n",
    } do
      assert.equal(2, load(text).shape[1], text)
    end
  end)

  it("asks which of two comments names the columns", function()
    local signed = "# time flux err\n# John Smith Lab\n1 2 3\n"
    expect.failure("may each be the heading", load_plain, signed)
    expect.equal({ 2 }, load_plain("# John Smith Lab\n# time flux err\n1 2 3\n").flux)
    expect.equal({ 2 }, load_plain("# Second trial\n# apples pears\n1 2\n").pears)
  end)

  it("asks about pandas' rows of NaN at its ends, but not about a spreadsheet's padding", function()
    for text, kept in pairs {
      ["a,b\n1.0,2.5\n,\n,\n"] = { 1, nan, nan },
      ["a,b\n0.25,2.5\n,\n"] = { 0.25, nan },
      ["a;b\r\n0,25;1,5\r\n1,0;2,5\r\n;\r\n"] = { 0.25, 1, nan },
    } do
      expect.failure("its last row is empty", load, text)
      expect.equal(kept, load(text, { empty_rows = "keep" }).a)
      assert.is_false(rille.isnan(load(text, { empty_rows = "drop" }).a):any())
    end
    expect.failure("its first row is empty", load, ",\n0.30000000000000004,1.5\n")
    expect.equal({ { nan, nan }, { 1, 2 } }, load(",\n1.0,2.0\n", { empty_rows = "keep" }))
    expect.equal({ nan, 1, nan }, load '""\n1.0\n""\n')
    for _, text in ipairs { "a,b\n1,2.0\n,\n", "a,b\r\n1.0,2.5\r\n,\r\n", ",\na,b\n1.0,2.0\n" } do
      expect.equal({ 1 }, load(text).a, text)
    end
  end)

  it("takes no list, address or well for a number", function()
    for _, rows in ipairs { '1,"1,2"\n2,"10,20"\n', '1,"100,200"\n2.5,7\n', "1,1E1\n2,1E2\n" } do
      local text = "x,s\n" .. rows
      expect.failure("may be a number or", load, text)
      assert.is_string(load(text, { text = { "s" } }).s[1])
      assert.is_number(load(text, { numbers = { "s" } }).s[1])
    end
    expect.equal({ 1.2, 3.4 }, load('n,x\r\n1,"1,2"\r\n2,"3,4"\r\n').x)
    expect.equal({ 100200, 7 }, load('n,x\r\n1.5,"100,200"\r\n2,7\r\n').x)
    assert.same({ "1E1", "1E2", "A1" }, load("well\n1E1\n1E2\nA1\n").well)
    assert.same({ "192.168.100.200" }, load("host;x\n192.168.100.200;1,5\n").host)
    expect.equal({ 1.5 }, load("host;x\n192.168.100.200;1.5\n").x)
    assert.same({ "12%", "7%" }, load("share\n12%\n7%\n").share)
  end)

  it("asks whether points between tabs group thousands", function()
    for _, last in ipairs { "998\n2\t1.013", "5\n2\t1.020" } do
      expect.failure("may be a fraction or thousands", load, "t\tp\n1\t" .. last .. "\n")
    end
    expect.equal({ 998, 1013 }, load("t\tp\n1\t998\n2\t1.013\n", { decimal = "," }).p)
    expect.equal({ 1, 1.013 }, load("t\tp\n1\t1\n2\t1.013\n").p)
    expect.equal({ 998, 1.013 }, load("t\tp\n0.5\t998\n2\t1.013\n").p)
  end)

  it("has complex numbers as NumPy writes them", function()
    local z = load_plain " (1.0e+00+2.0e+00j)  (-3.0e+00-4.0e+00j)\n (5+-6j)  (0+0j)\n"
    expect.equal({ { { 1, -3 }, { 5, 0 } }, { { 2, -4 }, { -6, 0 } } }, { z:real(), z:imag() })
    expect.equal({ 2, 3 }, load("z\n(1+2j)\n3j\n", { numbers = { "z" } }).z:imag())
  end)

  it("takes words for what their place makes them", function()
    expect.equal({ 1.5 }, load("true,pred\n1.5,3\n")["true"])
    expect.equal({ false }, load("true,pred\nFalse,True\n")["true"])
    assert.same({ wl = "nm", I = "a.u." }, select(2, load "wl,I\nnm,a.u.\n1,2\n").units)
    assert.same({ t = "s", v = "knots" }, select(2, load "t,v\ns,knots\n1,2\n").units)
    assert.same({ "5 # x", "ok" }, load("note,v\n5 # x,3\nok,4\n").note)
    assert.same({ "a", "b", "5 # x" }, load("v,note\n1,a\n2,b\n3,5 # x\n").note)
    expect.equal({ 2, 4 }, load("a,b\n1,2 # one, two\n3,4\n").b)
    expect.failure("skip = 2 and heading = false", load, "# run\nt,v,t,v\n1,2,3,4\n")
  end)

  it("rounds no integer", function()
    local long = (1 << 53) + 1
    assert.same({ { long, 1 }, { 2, 3 } }, load_plain(long .. " 1\n2 3\n"):totable())
    assert.equal(long, load_plain(long .. " 0.5\n")["1"][1])
    assert.equal(math.mininteger, load("id\n-9223372036854775808\n").id[1])
    expect.failure("is too long for float64", load, "id\n18446744073709551615\n")
    expect.equal({ 2 ^ 64 }, load("id\n18446744073709551615\n", { numbers = { "id" } }).id)
  end)

  it("is refused by every reader unless it is UTF-8", function()
    local function read(reader, name, text) return reader(files.write(name, text)) end
    local banner = "%%MatrixMarket matrix array real general\n"
    for name, reader in pairs {
      ["a.csv"] = rille.load,
      ["a.mtx"] = rille.load,
      ["a.sky"] = rille.radio.read_sky,
      ["a.txt"] = rille.radio.read_antennas,
      ["a.ang"] = rille.crystal.read_texture,
    } do
      local first = name == "a.mtx" and banner or "#\n"
      expect.failure("line 2 is not UTF-8", read, reader, name, first .. "# 5 \xB5m\n")
    end
    expect.failure("is not UTF-8", rille.save, files.scratch "a.csv", { a = { "\xB5" } })
  end)
end)
