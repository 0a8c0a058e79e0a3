-- When stored points are kept, and when they are computed again.
local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"
local sweep = require "support.sweep"
local warnings = require "support.warnings"

--- A script's output, and how many points it computed. They call `count()`.
local function run(place, way, words)
  local output = place:shell(
    ("rm -f calls; touch calls; chmod a+w calls; %s %s"):format(place:command(way), words or "")
  )
  return output, #files.read(place:path "calls")
end

local preamble = 'local function count() io.open("calls", "a"):write("x"):close() end\n'

local function script(body, opts)
  return preamble
    .. body
    .. ([[

    local results = rille.sweep({ k = { 1, 2, 3 } }, f, { store = "s.db", %s })
    print(results:column("value"):sum())]]):format(opts or "")
end

local function warning(change, points, former)
  local text = "warning: s.db: %s changed, so %s will be computed again; "
    .. "reuse = true would keep the old, which stay as sweep %d\n"
  return text:format(change, points, former)
end

describe("stored points", function()
  before_each(function() rille.use "cpu" end)

  sweep.each_way("follow the function and its values, and nothing else", "alone jobs", function(way)
    local body = [[
      local opts = rille.args { mass = 1, title = "a" }
      local function model(x) return %d * x end
      local function f(p) count() return opts.mass * model(p.k) end]]
    local place = sweep.place(script(body:format(1)))
    assert.same({ "6\n", 3 }, { run(place, way) })
    place:write(
      "-- a comment\n\nlocal other = 5\n"
        .. script((body:format(1):gsub("model", "renamed")))
        .. " other = 6"
    )
    assert.same({ "6\n", 0 }, { run(place, "alone", "title=b") })
    place:write(script(body:format(1)))
    assert.same({ warning("opts.mass", "3 points", 1) .. "12\n", 3 }, { run(place, way, "mass=2") })
    assert.same({ "6\n", 0 }, { run(place, way) })
    place:write(script(body:format(5)))
    assert.same({ warning("model", "3 points", 1) .. "30\n", 3 }, { run(place, way) })
    expect.equal({ 2, 4, 6 }, rille.results(place:path "s.db", { sweep = 2 }):column "value")
  end)

  sweep.each_way("follow the files that each loaded, by their content", "alone jobs", function(way)
    local place = sweep.place(script [[
      local function f(p)
        count()
        if p.k == 1 then return rille.load("one.csv").x[1] end
        if p.k == 2 then return io.open("two.txt"):read "n" + (io.open "extra" and 100 or 0) end
        return dofile "three.lua"
      end]])
    place:shell [[printf 'x\n1\n' >one.csv; echo 2 >two.txt; echo return 3 >three.lua]]
    assert.same({ "6.0\n", 3 }, { run(place, way) })
    place:shell "touch one.csv; cp two.txt copy; mv copy two.txt"
    assert.same({ "6.0\n", 0 }, { run(place, way) })
    place:shell "cp -p one.csv old; sed s/1/5/ old >one.csv; touch -r old one.csv"
    assert.same({ warning("one.csv", "1 point", 1) .. "10.0\n", 1 }, { run(place, way) })
    place:shell "touch extra; echo return 4 >three.lua"
    assert.same(
      { warning("extra and three.lua", "2 points", 2) .. "111.0\n", 2 },
      { run(place, way) }
    )
    place:shell "rm extra; echo return 3 >three.lua; mv old one.csv"
    assert.same({ "6.0\n", 0 }, { run(place, way) })
  end)

  it("follow lists of files, environment variables, modules and other stores", function()
    local place = sweep.place(script [[
      local function f(p)
        count()
        if p.k == 1 then return #rille.glob "*.dat" + (os.getenv "RILLE_TEST_MASS" or 0) end
        if p.k == 2 then return require("model" .. p.k) + 0 end
        return rille.results("first.db")[1].value
      end]])
    local function first(value)
      rille.sweep(
        { j = 1 },
        function() return value end,
        { store = place:path "first.db", depends = value }
      )
    end
    first(1)
    place:shell "echo return 10 >model2.lua"
    assert.same({ "11\n", 3 }, { run(place, "alone") })
    assert.same({ "11\n", 0 }, { run(place, "alone") })
    first(2)
    place:shell "echo return 20 >model2.lua; touch a.dat"
    assert.same(
      { warning("./model2.lua, the list of *.dat and first.db", "3 points", 1) .. "23\n", 3 },
      { run(place, "alone") }
    )
    assert.equal(
      warning("the environment's RILLE_TEST_MASS", "1 point", 2) .. "123\n",
      (place:shell("RILLE_TEST_MASS=100 " .. place:command "alone"))
    )
  end)

  sweep.each_way("do not follow the files that they made", "alone jobs", function(way)
    local place = sweep.place(script [[
      local function f(p)
        count()
        local own, other = p.k .. ".npy", p.k .. ".txt"
        rille.save(own, { p.k })
        rille.save("all.h5", { p.k }, { dataset = "d" .. p.k })
        os.execute("echo 10 >" .. other)
        return rille.load(own)[1] + io.open(other):read "n"
      end]])
    assert.same({ "36.0\n", 3 }, { run(place, way) })
    place:shell "rm ?.npy ?.txt"
    assert.same({ "36.0\n", 0 }, { run(place, way) })
  end)

  it("are kept with reuse, even after a run without it has begun", function()
    local store, grid = files.scratch "reuse.db", { k = { 1, 2, 3 } }
    local input = files.write("input.txt", "1")
    local function sum(scale, points, reuse)
      local function f(p) return scale * p.k * io.open(input):read "n" end
      return rille.sweep(points, f, { store = store, reuse = reuse }):column("value"):sum()
    end
    assert.equal(6, sum(1, grid))
    warnings(function() assert.equal(10, sum(10, { k = 1 })) end)
    files.write("input.txt", "2")
    assert.equal(
      "",
      warnings(function()
        assert.same(
          { 15, 15, 95 },
          { sum(10, grid, true), sum(10, grid), sum(10, { k = { 1, 2, 3, 4 } }) }
        )
        assert.same({ 15, 15 }, { sum(7, grid, true), sum(7, grid) })
      end)
    )
  end)
end)

describe("a changed sweep", function()
  it("reuses the points of its own version among several, or asks which", function()
    local loop = [[
      for mass = 1, 3 do
        local opts = { store = "s.db", reuse = arg[1] and true }
        local results = rille.sweep({ x = { %s } }, function(p) return %s end, opts)
        io.write(results:column("value"):sum(), " ")
      end]]
    local place = sweep.place(loop:format("1", "mass * p.x"))
    place:run "alone"
    for count, expected in ipairs { "1 2 3 ", "-1 0 1 " } do
      place:write(loop:format(count == 1 and "1" or "1, 2", "-p.x + 0 * mass"))
      assert.same({ expected, 0 }, { place:run("alone", "reuse") })
    end
    local pair = [[
      local function value(f, reuse)
        return rille.sweep({ y = 1 }, f, { store = "s.db", reuse = reuse })[1].value
      end
      io.write(value(function() return %d end, %s), " ", value(function() return -100 end))]]
    place:write(pair:format(2, "false"))
    place:run "alone"
    place:write(pair:format(3, "true"))
    assert.matches("may be those of its sweep 4 or 5; give 'reuse' that", (place:run "alone"))
    place:write(pair:format(3, "4"))
    assert.same({ "2 -100", 0 }, { place:run "alone" })
  end)

  it("follows a file that its own program has only linked", function()
    local place = sweep.place(
      script [[
      local function f(p) os.execute "ln -f k.txt link" return p.k * io.open("k.txt"):read "n" end]]
    )
    place:shell "echo 1 >k.txt"
    run(place, "alone")
    place:shell "echo 2 >k.txt"
    assert.equal(warning("k.txt", "3 points", 1) .. "12\n", (run(place, "alone")))
  end)

  it("is unchanged by saving the same data again, or by an earlier sweep's timings", function()
    local place = sweep.place(script [[
      rille.save("d.h5", { group = { a = { 1 } } }, { attributes = { ["/other"] = { b = 2 } } })
      rille.save("d.npz", { a = { 2 } })
      local best = rille.sweep({ j = 3 }, function(p) return p.j end):best "value"
      local function value_of(row) return row.value end
      local function f()
        count()
        return rille.load("d.h5")["group/a"][1] + rille.load("d.npz").a[1] + value_of(best)
      end]])
    assert.same({ "18.0\n", 3 }, { run(place, "alone") })
    place:shell "sleep 2.1" -- a zip file's dates have steps of two seconds
    assert.same({ "18.0\n", 0 }, { run(place, "alone") })
  end)

  sweep.each_way("runs a module only in the points that ask for it", "alone jobs", function(way)
    local place = sweep.place(
      script [[
      warn "@off"
      mass = 1
      local function f(p) count() if p.k == 2 then require "heavy" end return mass end]]
        .. " print(mass)"
    )
    place:shell "echo mass = 50 >heavy.lua"
    assert.same({ "52\n1\n", 3 }, { run(place, way) })
    place:shell "echo -- a comment >>heavy.lua"
    assert.same({ "52\n1\n", 0 }, { run(place, way) })
    place:shell "echo mass = 60 >heavy.lua"
    assert.same({ "62\n1\n", 3 }, { run(place, way) })
  end)
end)

describe("a store of format 1", function()
  local function copy_of_old()
    local place = sweep.place ""
    for _, name in ipairs { "sweep.db", "killed.db", "killed.db-running" } do
      files.write(place.name .. "/" .. name, files.read("tests/data/1.0.0/" .. name))
    end
    return place
  end

  local function dump(path, number)
    local rows = {}
    for k, row in rille.results(path, { sweep = number }):rows() do
      rows[k] = {}
      for name, value in pairs(row) do
        rows[k][name] = type(value) == "number" and ("%a"):format(value) or tostring(value)
      end
    end
    return rows
  end

  before_each(function() rille.use "cpu" end)

  it("is read without a change, and is whole after a sweep has converted it", function()
    local path = copy_of_old():path "sweep.db"
    local function all() return { dump(path, 1), dump(path, 2), dump(path, 3) } end
    local before = all()
    assert.equal(files.read "tests/data/1.0.0/sweep.db", files.read(path))
    assert.matches(
      "the script or its arguments changed, so 2 points",
      warnings(function()
        expect.equal(
          { -1, -1 },
          rille.sweep({ x = { 1, 2 } }, function() return -1 end, { store = path }):column "value"
        )
      end)
    )
    assert.same({ 2, before }, { string.unpack(">I4", files.read(path), 61), all() })
  end)

  it("keeps its points for the script that computed them, or with reuse", function()
    local place = copy_of_old()
    local path = place:path "sweep.db"
    place:write [[
      for scale = 1, 2 do
        local f = function() return { y = -scale } end
        print(rille.sweep({ x = { 1, 2, 3, 4 } }, f, { store = "sweep.db" }):column("y"):sum())
      end]]
    local function as_if_by_this_script()
      local core = require "rille.core"
      files.write(place.name .. "/sweep.db", files.read "tests/data/1.0.0/sweep.db")
      local store <close> = core.store_open(path, false)
      local hash = ("%016x"):format(core.hash(files.read(place:path "s.lua")))
      core.store_query(store, { "UPDATE runs SET script_hash = ?", hash })
    end
    as_if_by_this_script()
    assert.matches("\n%-4\n.*\n%-8\n$", (place:run("alone", "other")))
    as_if_by_this_script()
    assert.matches("^13.0\nwarning: sweep.db: scale changed, so 4 .*\n%-8\n$", (place:run "alone"))
    local points = rille.samples({ u = { 0, 1 }, m = { 1e-3, 1, log = true } }, { count = 4 })
    local kept = rille.sweep(points, function() return 0 end, { store = path, reuse = true })
    expect.equal(kept:column "u" * kept:column "m", kept:column "value")
  end)

  it("goes on after a kill", function()
    local path = copy_of_old():path "killed.db"
    local first = rille.results(path)
    local name = first.parameters[1]
    local points = { [name] = { first[1][name], 77 } }
    local results = rille.sweep(
      points,
      function() return { new = 1 } end,
      { store = path, reuse = true }
    )
    assert.same({ first[1], 1 }, { results[1], results[2].new })
  end)
end)
