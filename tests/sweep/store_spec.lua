local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"
local sweep = require "support.sweep"

local function sql(path, ...)
  local core = require "rille.core"
  local store <close> = core.store_open(path, true)
  return core.store_query(store, { ... })
end

describe("a store", function()
  before_each(function() rille.use "cpu" end)

  it("shows its points to SQL, with where they came from", function()
    local place = sweep.place [[
      local function f(p) return { ['a"b'] = -p.T } end
      rille.sweep({ T = { 2, 1 } }, f, { store = ":memory:" })]]
    assert.same({ "", 0 }, { place:run "alone" })
    local path = place:path ":memory:"
    assert.same(
      { 1, -1, "done", 2, -2, "done" },
      sql(path, 'SELECT T, "a""b", status FROM results')
    )
    local run =
      sql(path, "SELECT version, script, length(script_hash) FROM runs", "PRAGMA user_version")
    assert.same({ rille.version, "s.lua", 16, 2 }, run)
    assert.equal(":memory:\ns.lua\n", (place:shell "LC_ALL=C ls"))
  end)

  it("keeps names apart in SQL that differ only in case", function()
    local path = files.scratch "case.db"
    rille.sweep({ T = 1, t = 2 }, function() return { Status = 3 } end, { store = path })
    assert.same(
      { 1, 2, 3, "done" },
      sql(path, 'SELECT "T:1", "t:2", status, point_status FROM results')
    )
    expect.failure("no such column", sql, path, "SELECT t FROM results")
  end)

  it("shows its points in order, whatever its columns are called", function()
    local path = files.scratch "names.db"
    local function f(p) return { key = -p.x, sweep = 0, id = 0, name = "a", point = 0 } end
    rille.sweep({ x = { 2, 1, 3 } }, f, { store = path })
    assert.same({ 1, -1, 2, -2, 3, -3 }, sql(path, "SELECT x, key FROM results"))
  end)

  it("holds the most parameters and results that a sweep may have", function()
    local path, point, values = files.scratch "wide.db", {}, {}
    local function name(letter, k) return ("%s%03d"):format(letter, k) .. ("'"):rep(196) end
    for k = 1, 500 do
      point[name("p", k)], values[name("r", k)] = k, -k
    end
    rille.sweep(point, function() return values end, { store = path })
    local row = sql(path, "SELECT * FROM results")
    assert.same({ 1005, 500, -500, "done" }, { #row, row[500], row[1000], row[1001] })
  end)

  it("may have a path as long as SQLite allows, and says so of a longer one", function()
    local folder = files.scratch(("a"):rep(200) .. "/" .. ("b"):rep(200))
    folder = files.run("realpath " .. files.quote(rille.mkdir(folder))):match "[^\n]+"
    local longest = folder .. "/" .. ("c"):rep(503 - #folder)
    assert.equal(1, #rille.sweep({ x = 1 }, function() end, { store = longest }))
    local opts = { store = longest .. "c" }
    expect.failure("at most 504 bytes, not 505", rille.sweep, { x = 1 }, print, opts)
  end)

  it("stops a long query at Ctrl-C", function()
    local place = sweep.place [[
      local core = require "rille.core"
      local store, signal = core.store_open(nil, true), io.popen "sleep 0.3; kill -INT $PPID"
      local endless = "WITH n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"
      core.store_query(store, { endless })]]
    local output, status = place:run "alone"
    assert.matches("interrupted", output)
    assert.equal(130, status)
  end)

  it("can be read while it is written, but not written twice", function()
    local path = files.scratch "busy.db"
    local results = rille.sweep({ x = { 1, 2 } }, function(p)
      if p.x == 1 then return 5 end
      local _, fault = pcall(rille.sweep, { y = 1 }, print, { store = path })
      return fault:find "another sweep is writing it" and rille.results(path)[1].value + 1
    end, { store = path })
    expect.equal({ 5, 6 }, results:column "value")
  end)

  it("is not confused with another file, which is left as it was", function()
    local text, other, later =
      files.write("text.db", "T,mu\n1,2\n"), files.scratch "other.db", files.scratch "later.db"
    sql(other, "CREATE TABLE points (x)")
    rille.sweep({ x = 1 }, function() end, { store = later })
    sql(later, "PRAGMA user_version = 3")
    local newer_syntax = files.read(later):gsub("WITHOUT ROWID", "LATER FEATURE")
    files.write("later.db", newer_syntax)
    for path, message in pairs {
      [text] = "not a store",
      [other] = "not a store",
      [later] = "its format is 3, and Rille " .. rille.version .. " knows only 1 to 2; use a later",
    } do
      local before = files.read(path)
      expect.failure(message, rille.sweep, { x = 1 }, print, { store = path })
      expect.failure(message, rille.results, path)
      assert.equal(before, files.read(path))
    end
    expect.failure("No such file", rille.results, files.scratch "missing.db")
    expect.failure(
      "No such file",
      rille.sweep,
      { x = 1 },
      print,
      { store = files.scratch "no/folder.db" }
    )
  end)

  sweep.each_way("stays readable when it can grow no more", "alone jobs", function(way)
    local place = sweep.place [[
      rille.sweep({ k = rille.arange(30) }, function(p)
        if p.k == 9 then os.execute "sleep 0.4" end
        return rille.full(5000, p.k)
      end, { store = "s.db" })]]
    local output, status = place:shell("trap '' XFSZ; ulimit -f 600; " .. place:command(way))
    assert.matches("s.db: File too large; a rerun goes on from what was stored", output)
    assert.same({ 1, "ok" }, { status, sql(place:path "s.db", "PRAGMA integrity_check")[1] })
    assert.is_true(#rille.results(place:path "s.db") < 30)
    assert.same({ "", 0 }, { place:run(way) })
    expect.equal(
      rille.arange(30),
      rille.results(place:path "s.db"):column("value"):mean { axis = 2 }
    )
  end)
end)
