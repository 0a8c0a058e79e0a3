-- What is saved as text loads back equal, for seeded tables of all that could be mistaken.
local files = require "support.files"
local rille = require "rille"

local texts = {
  "a", "Vega", "two words", " padded ", "", "007", "1E1", "1.5", "1,5", "1,250", "1.250", "1 250",
  "0", "1", "2020", "-3", "nan", "inf", "NA", "Na", "None", "true", "#N/A", "# note", "#1", '"',
  'a "b" c', "back\\", '\\"', "'", "'007", "''", "'=1", "=1+1", "+x", "-12:30:00", "@a", "\t=1",
  "\r", "two\nlines", "a;b", "a|b", "a,b", "---", "-", "```", "m", "km/s", "(s)", "Total", "sum",
  "All", "mean", "sep=;", "2020-01-01", "2020-01-02", "µ°", "\u{FEFF}x", "\26", "index", "12%",
  "1\u{A0}2", "%", "//", "+--x", "a\nb,c\n# d", "Columns: a",
}
local reals = { 0, 1, 2, 100, 2019, 2020, 0.5, 1.125, -1e-300, 1e23, 2 ^ 53 + 2, 0.1, 1 / 0, 0 / 0 }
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
