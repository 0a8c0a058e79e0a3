-- What is saved as text loads back equal, for seeded tables of all that could be mistaken.
local files = require "support.files"
local rille = require "rille"

local texts = {
  "a", "Vega", "two words", " padded ", "", "007", "1E1", "1.5", "1,5", "1,250", "1.250", "1 250",
  "0", "1", "2020", "-3", "nan", "inf", "NA", "Na", "None", "true", "#N/A", "# note", "#1", '"',
  'a "b" c', "back\\", '\\"', "'", "'007", "''", "'=1", "=1+1", "+x", "-12:30:00", "@a", "\t=1",
  "\r", "two\nlines", "a;b", "a|b", "a,b", "---", "-", "```", "m", "km/s", "(s)", "Total", "sum",
  "All", "mean", "sep=;", "2020-01-01", "2020-01-02", "µ°", "\u{FEFF}x", "\26", "index", "12%",
  "1\u{A0}2", "%", "//", "+--x", "a\nb,c\n# d", "Columns: a", "(1+2j)", "''a b",
  "'a'", "5 # x",
}
local reals = {
  0, 1, 2, 100, 2019, 2020, 0.5, 1.125, -1e-300, 1e23, 2 ^ 53 + 2, 0.1, 1 / 0, 0 / 0, 998, 3,
}
local integers = { 0, 1, 2, (1 << 53) + 1, math.mininteger, math.maxinteger }
local endings = { "csv", "tsv", "txt", "dat" }

--- A generator of its own, so that no other spec's draws matter.
local function chooser(seed)
  return function(list)
    seed = seed * 6364136223846793005 + 1442695040888963407
    return list[(seed >> 33) % #list + 1]
  end
end

local function draw(choose, pool, count)
  local list, few = {}, { choose(pool), choose(pool), choose(pool) }
  for k = 1, count do
    list[k] = choose(few)
  end
  return list
end

local function draw_column(choose, kinds, rows)
  local kind = choose(kinds)
  if kind == "text" then return draw(choose, texts, rows) end
  local pool = ({ float64 = reals, int64 = integers, bool = { true, false } })[kind]
  return rille.array(draw(choose, pool, rows), { dtype = kind })
end

--- Lists that compare equal if the values are, with NaN equal to itself.
local function comparable(values)
  if type(values) == "userdata" then values = values:totable() end
  if type(values) ~= "table" then return values ~= values and "(NaN)" or values end
  local copy = {}
  for key, value in pairs(values) do
    copy[key] = comparable(value)
  end
  return copy
end

local function expect_round_trip(choose, content)
  local path = files.scratch("trip." .. choose(endings))
  rille.save(path, content, { decimal = choose { ".", ".", "," } })
  local loaded, back = pcall(rille.load, path)
  assert(loaded, ("%s\n%s"):format(back, files.read(path)))
  assert.same(comparable(content), comparable(back), path .. "\n" .. files.read(path))
end

describe("a saved table of text", function()
  before_each(function() rille.use "cpu" end)

  it("gives back its columns", function()
    for seed = 1, 400 do
      local choose, columns = chooser(seed), {}
      local rows = choose { 0, 1, 1, 2, 3, 5 }
      for _ = 1, choose { 1, 1, 2, 3, 4 } do
        local name = choose { "x", "y", choose(texts), choose(texts) }
        local kinds = { "text", "text", "float64", "int64", "bool" }
        columns[name == "" and "z" or name] = draw_column(choose, kinds, rows)
      end
      expect_round_trip(choose, columns)
    end
  end)

  it("gives back a vector or a matrix", function()
    for seed = 1, 150 do
      local choose = chooser(seed)
      local shape = choose { { 1 }, { 4 }, { 1, 3 }, { 2, 2 }, { 3, 3 } }
      local values = draw_column(choose, { "float64", "int64", "bool" }, shape[1] * (shape[2] or 1))
      expect_round_trip(choose, values:reshape(shape))
    end
  end)

  it("is not refused for a label of totals among text", function()
    local columns = { ["1.5"] = { "a", "b", "Total" }, c = { "", "x", "1,250" } }
    for seed = 1, 8 do
      expect_round_trip(chooser(seed), columns)
    end
  end)

  it("guards formulas, but not signed quantities", function()
    local path = files.scratch "guard.csv"
    for _, text in ipairs { "=A1", "+A1", "-1+A1", "@SUM(A1)", "\t=A1", "\r=A1" } do
      rille.save(path, { s = { text } })
      assert.equal(("s\n\"'%s\"\n"):format(text), files.read(path))
    end
    for _, text in ipairs { "-12:30:00.5", "+05d30m", "-00 10 20", "-", "-1e-5" } do
      rille.save(path, { s = { text } })
      assert.not_matches("'", files.read(path))
    end
  end)
end)

describe("a table of text that release 1.0.0 saved", function()
  before_each(function() rille.use "cpu" end)

  --- That release quoted text only to protect its marks, and spelt every number plainly.
  local function spell(value, decimal)
    if type(value) == "string" then
      local guard = value:find "^[=+@-]" and "'" or ""
      local is_plain = value ~= "" and guard == "" and not value:find '[",;|# \t\r\n]'
      return is_plain and value or '"' .. guard .. value:gsub('"', '""') .. '"'
    end
    if math.type(value) ~= "float" then return tostring(value) end
    local short = value ~= value and "nan" or ("%.15g"):format(value)
    local is_exact = not tonumber(short) or tonumber(short) + 0.0 == value
    return ((is_exact and short or ("%.17g"):format(value)):gsub("%.", decimal))
  end

  --- Loads the rows as they were saved, or fails with the name of an option.
  local function expect_same_or_option(choose, rows, content)
    local ending, decimal = choose(endings), choose { ".", ".", "," }
    local separator = ({ csv = decimal == "," and ";" or ",", tsv = "\t" })[ending] or " "
    local lines = {}
    for k, row in ipairs(rows) do
      local cells = {}
      for place, value in ipairs(row) do
        cells[place] = spell(value, decimal)
      end
      lines[k] = table.concat(cells, separator) .. "\n"
    end
    local text = table.concat(lines)
    local loaded, back = pcall(rille.load, files.write("old." .. ending, text))
    if not loaded then return assert.matches("option", back, 1, true, back .. "\n" .. text) end
    assert.same(comparable(content), comparable(back), ending .. "\n" .. text)
  end

  it("has all its columns and rows, or names an option", function()
    local words = {
      "a", "two words", "", "1,5", "1,250", "1,234.5", "1 250", "Na", "# note", "5 # x", '"', "'a'",
      "''a", "''a b", "=1+1", "-12:30:00", "two\nlines", "a;b", "---", "m", "(s)", "Total", "Sum",
      "Grand total", "All", "mean", "2020-01-01", "12%", "(1+2j)", "192.168.100.200",
      "back\\", '\\"',
    }
    for seed = 1, 400 do
      local choose, columns = chooser(seed), {}
      local rows, count = { {} }, choose { 1, 2, 3, 5 }
      for place = 1, choose { 2, 2, 3, 4 } do
        local name = choose { "x", "y", "full name", "T(K)" } .. place
        columns[name] = draw(choose, choose { words, reals, { 1.0, 2.0, 3.0 } }, count)
        rows[1][place] = name
        for k, value in ipairs(columns[name]) do
          rows[k + 1] = rows[k + 1] or {}
          rows[k + 1][place] = value
        end
      end
      expect_same_or_option(choose, rows, columns)
    end
  end)

  it("takes neither its units nor its decimal mark from text", function()
    assert.same({ "m", "(1+2j)" }, rille.load(files.write("a.csv", "a,b\nm,m\n(1+2j),x\n")).a)
    local path = files.write("a.csv", 'a;b\n1,125;x\n2;y\n3;"1,234.5"\n')
    assert.error_matches(function() rille.load(path) end, "give the option decimal")
  end)

  it("has all the rows of its matrix, or names an option", function()
    for seed = 1, 200 do
      local choose, rows = chooser(seed), {}
      local width = choose { 2, 3, 4 }
      for k = 1, choose { 1, 2, 3, 5 } do
        rows[k] = draw(choose, choose { reals, { 0.25, 1 / 3, 0.1 + 0.2 } }, width)
      end
      if choose { true, false } then rows[1] = table.move({ 0, 1, 2, 3 }, 1, width, 1, {}) end
      expect_same_or_option(choose, rows, rows)
    end
  end)
end)
