-- Reading stores: several as one, damaged ones, and a great many.
local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"
local sweep = require "support.sweep"
local warnings = require "support.warnings"

local function store(name, points, f, depends)
  os.remove(files.scratch(name))
  warnings(
    function() rille.sweep(points, f, { store = files.scratch(name), depends = depends }) end
  )
  return files.scratch(name)
end

describe("several stores", function()
  before_each(function() rille.use "cpu" end)

  local function times(scale)
    return function(p)
      return { [p.x > 2 and "large" or "small"] = rille.full(1000, p.x), y = scale * p.x }
    end
  end

  it("are read as one, in the order of their points", function()
    local many = store("c.db", { x = rille.arange(5, 400) }, times(2))
    local results = rille.results {
      store("a.db", { x = { 4, 1 } }, times(2)),
      many,
      store("b.db", { x = { 2, 3, 4 } }, times(2)),
    }
    expect.equal(2 * rille.arange(400), (results:grid "y"))
    assert.same({ "large", "small", "y" }, results.names)
    assert.same({ 400, 2 }, { results[400].large[1000], results[2].small[1] })
    assert.is_nil(results[2].large)
  end)

  it("may differ in values, but not in code, parameters or the same point", function()
    local first = store("a.db", { x = { 1, 2 } }, times(2))
    assert.matches(
      "differ in scale",
      warnings(
        function()
          expect.equal(
            { 2, 4, 9 },
            rille.results({ first, store("b.db", { x = 3 }, times(3)) }):column "y"
          )
        end
      )
    )
    for text, other in pairs {
      ["both have the point x = 2, but differ in scale"] = store("c.db", { x = 2 }, times(3)),
      ["but differ in 'depends'"] = store("d.db", { x = 2 }, times(2), 5),
      ["come from different functions"] = store("e.db", { x = 3 }, function() return 1 end),
      ["is over x, and"] = store("f.db", { x = 3, z = 1 }, times(2)),
      ["No such file"] = files.scratch "missing.db",
    } do
      expect.failure(text, rille.results, { first, other })
    end
    local input = files.write("input.txt", "1")
    local function read() return io.open(input):read "n" end
    local old = store("g.db", { x = 1 }, read)
    files.write("input.txt", "2")
    expect.failure(
      "but differ in " .. input,
      rille.results,
      { old, store("h.db", { x = 1 }, read) }
    )
    expect.failure("a list of one or more", rille.results, {})
  end)
end)

describe("a damaged store", function()
  before_each(function() rille.use "cpu" end)

  local grid = { x = rille.arange(12), kind = { "a", "b" } }
  local function f(p) return { y = p.x / 7, text = p.kind:rep(3), v = rille.arange(4) * p.x } end

  local function text_of(results)
    local lines =
      { table.concat(results.parameters), table.concat(results.names), tostring(results:grid "y") }
    for _, row in results:rows() do
      lines[#lines + 1] = ("%s %a %a %s %a %s %a %d"):format(
        row.kind,
        row.x,
        row.y,
        row.text,
        row.v:std(),
        row.status,
        row.seconds,
        row.seed
      )
    end
    return table.concat(lines, "\n")
  end

  it("gives an error or the same results, whichever bit is flipped", function()
    local path = store("sound.db", grid, f, 1)
    rille.sweep(grid, f, { store = path, depends = 2 })
    local bytes, expected, refused, used = files.read(path), text_of(rille.results(path)), 0, {}
    for place in bytes:gmatch "()[^\0]" do
      used[#used + 1] = place
    end
    math.randomseed(5)
    for _ = 1, os.getenv "RILLE_HONESTY" == "full" and 20000 or 400 do
      local place, bit = used[math.random(#used)], math.random(0, 7)
      local flipped = files.write(
        "flipped.db",
        bytes:sub(1, place - 1)
          .. string.char(bytes:byte(place) ~ 1 << bit)
          .. bytes:sub(place + 1)
      )
      local is_read, results = pcall(rille.results, flipped)
      if is_read then
        assert.equal(
          expected,
          select(2, pcall(text_of, results)),
          ("byte %d, bit %d"):format(place, bit)
        )
      end
      refused = refused + (is_read and 0 or 1)
    end
    assert.is_true(refused > 100)
  end)

  it("stops its sweep, until retry computes those points again", function()
    local path = store("mended.db", grid, f)
    files.write(
      "mended.db",
      (files.read(path):gsub(string.pack(">d", 5 / 7), string.pack(">d", 0.5), 1))
    )
    expect.failure("mended.db is damaged, in 1 point", rille.sweep, grid, f, { store = path })
    rille.sweep(grid, f, { store = path, retry = true })
    expect.equal({ 5 / 7, 5 / 7 }, rille.results(path):filter({ x = 5 }):column "y")
  end)
end)

it("a stored file of format 2 opens whole", function()
  rille.use "cpu"
  local path = files.write("format_2.db", files.read "tests/data/sweep_2.db")
  for number, scale in ipairs { 1, 2 } do
    local results = rille.results(path, { sweep = number })
    expect.equal({ scale, 2 * scale, 0 / 0 }, results:column "y")
    expect.equal({ { 1, 0.5 }, "n2", true }, { results[1].v, results[2].label, results[2].on })
    assert.same({ "failed", "three" }, { results[3].status, results[3].error })
  end
end)

sweep.each_way("many sweeps hold no more files or memory than one", "alone jobs", function(way)
  local place = sweep.place [[
    local kept, sizes = {}, {}
    for k = 1, 150 do
      local data = rille.full(1000, k)
      local function f(p) return p.x * data[1] end
      rille.sweep({ x = { 1, 2 } }, f)
      kept[k] = k <= 50 and rille.sweep({ x = { 1, 2 } }, f, { store = k .. ".db" }) or nil
      if k % 50 == 0 then
        for _ = 1, 3 do collectgarbage() end
        sizes[#sizes + 1] = collectgarbage "count"
      end
    end
    print(kept[7][2].value, sizes[3] - sizes[2] < 20, rille.use():memory().live < 1e5)]]
  assert.same({ "14.0\ttrue\ttrue\n", 0 }, { place:shell("ulimit -n 32; " .. place:command(way)) })
end)
