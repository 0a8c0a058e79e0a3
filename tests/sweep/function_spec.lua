-- What a sweep's function may reach, and what becomes of its changes.
local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"
local sweep = require "support.sweep"
local warnings = require "support.warnings"

local three = { k = { 1, 2, 3 } }

local function values(f, opts)
  local column
  local heard = warnings(function() column = rille.sweep(three, f, opts):column "value" end)
  return column, heard
end

describe("a sweep's function", function()
  before_each(function() rille.use "cpu" end)

  sweep.in_and_out("starts each point from the same values", function(opts)
    local settings, cache, mass = { T = 1, nested = { 5 } }, {}, 0
    local function weigh() return mass end
    local column, heard = values(function(p)
      local before = settings.T
        + settings.nested[1]
        + (cache[7] or 0)
        + (getmetatable(cache) and 1 or 0)
      settings.nested[1], cache[7], mass = nil, 100, p.k
      rawset(settings, "T", 10)
      setmetatable(cache, {})
      return before + weigh()
    end, opts)
    expect.equal({ 7, 8, 9 }, column)
    assert.matches("^the sweep's function changes '[^\n]*$", heard)
    assert.same({ { T = 1, nested = { 5 } }, {}, 0 }, { settings, cache, mass })
  end)

  sweep.in_and_out("may not add to a sum or a list", function(opts)
    local total, stats, list, best = 0, { calls = 0 }, {}, math.huge
    for name, f in pairs {
      total = function(p) total = total + p.k end,
      best = function(p)
        if p.k < best then best = p.k end
      end,
      stats = function() stats.calls = stats.calls + 1 end,
      list = function(p) list[#list + 1] = p.k end,
      ["list'"] = function(p) table.insert(list, p.k) end,
    } do
      expect.failure("the function adds to '" .. name, rille.sweep, three, f, opts)
    end
    assert.same({ 0, 0, 0 }, { total, stats.calls, #list })
  end)

  it("may use a counter or a generator that it resets", function()
    local state = 0
    local function draw()
      state = state * 3 + 1
      return state
    end
    expect.equal({ 17, 29, 41 }, (values(function(p)
      state = p.k
      return draw() + draw()
    end)))
  end)

  it("keeps the script's default files apart from a point's", function()
    local path = files.scratch "default.txt"
    values(function(p) return io.output(path):write(p.k) and 0 end)
    assert.same({ io.stdout, "3" }, { io.output(), files.read(path) })
    io.input(path)
    local _, fault = pcall(rille.sweep, three, function() return io.read "n" end)
    io.input(io.stdin)
    assert.matches("an open file through io.input()", fault, 1, true)
  end)

  it("goes through a set of its own objects by what they hold", function()
    local column = values(function()
      local set, text = {}, ""
      for _, name in ipairs { "d", "b", "e", "a", "c" } do
        set[{ name = name }] = true
      end
      for member in pairs(set) do
        text = text .. member.name
      end
      return text
    end)
    assert.same({ "abcde", "abcde", "abcde" }, column)
  end)

  it("is checked for changes only if it could make one", function()
    local parcel, outer = require "rille.sweep.parcel", {}
    local function may_write(body)
      local f = load("local outer = ... return function(p) " .. body .. " end")(outer)
      return parcel.pack(f).may_write
    end
    assert.is_false(
      may_write "local t = { a = outer[1] } for k = 1, 3 do t[k] = math.sin(k) end return t"
    )
    for _, body in ipairs {
      "local t = outer.t or {} t.a = 1",
      "local t = {} for _ = 1, 2 do t.a = 1 t = outer end",
      "local t = {} while p.k do t[1] = 1 t = p.k and outer or {} end",
      "local t = {} for _, u in next, outer do t.a = 1 t = u end",
      "local t = {} ::again:: t[p.k] = 1 t = outer goto again",
      "local t = {} local function swap() t = outer end swap() t.a = 1",
      "local sort = table.sort sort(outer)",
      "local library = table library.remove(outer)",
      "global = 1",
    } do
      assert.is_true(may_write(body), body)
    end
  end)

  it("has a table restored however it was reached", function()
    for _, body in ipairs {
      "outer[k] = 2",
      "local t = outer t[k] = 2",
      "outer[k + 1][k] = 2",
      "outer[k + 1].up[k] = 2",
      "table.move({ 2 }, 1, 1, 1, outer)",
      "local t local function set() t[k] = 2 end t = outer set() t = t[k]",
      "local t = {} t[k] = outer t[k][k] = 2",
      "for t in next, { [outer] = true } do t[k] = 2 end",
    } do
      local outer = { 1, { 1 } }
      outer[2].up = outer
      local code =
        "local outer, k = ..., 1 return function() local sum = outer[k] + outer[k + 1][k] "
      local f = load(code .. body .. " return sum end")(outer)
      assert.same({ 2, 2, 2 }, values(f):totable(), body)
    end
  end)

  it("has no table compared that it only looks into", function()
    local list = { 1, 2 }
    local own = require("rille.sweep.parcel").pack(function(p)
      p.found = list[p.k] + #list
      return p.found
    end)
    local writable = {}
    for _, node in ipairs(own.nodes) do
      if node.values[1] == "table" then writable[node.label] = node.is_writable end
    end
    assert.same({ true, false }, { own.may_write, writable.list })
  end)

  it("is refused, by the variable's name, for what cannot be sent", function()
    local log <close> = io.tmpfile()
    local config, numbers, words =
      { log = log, mass = 2 }, coroutine.create(print), ("a b"):gmatch "%a"
    for text, f in pairs {
      ["an open file through 'log'"] = function() log:write "x" end,
      ["an open file through 'config.log'"] = function() return #config end,
      ["a coroutine through 'numbers'"] = function() return coroutine.resume(numbers) end,
      ["has made through 'words'"] = function() return words() end,
    } do
      expect.failure(text, rille.sweep, three, f)
    end
    expect.equal(
      { 2, 2, 2 },
      (values(function() return config.mass + #tostring(io.stdout) * 0 end))
    )
  end)

  sweep.in_and_out("goes through tables in rising order", function(opts)
    local t = { 10, 20, z = 1, a = 2, [-1] = 3, [0.5] = 4, [true] = 5, M = 6 }
    local column = values(function()
      local seen, own = {}, {}
      for key, value in pairs(t) do
        seen[#seen + 1], own[key] = tostring(key), value
      end
      for key in next, own do
        seen[#seen + 1], own[key] = tostring(key), nil
      end
      return table.concat(seen, " ") .. tostring(next(own))
    end, opts)
    assert.equal("-1 0.5 1 2 M a z true -1 0.5 1 2 M a z truenil", column[3])
  end)

  sweep.in_and_out("keeps lists with holes, and long chains", function(opts)
    local holes, chain = { 1, nil, nil, 4 }, nil
    for k = 1, 20000 do
      chain = { k, chain }
    end
    expect.equal({ 20004, 20004, 20004 }, (values(function()
      local link, length = chain, 0
      while link do
        link, length = link[2], length + 1
      end
      return length + #holes
    end, opts)))
  end)

  it("does not run an object's finaliser for its copy", function()
    local path = files.write("kept.txt", "")
    local owner = setmetatable({}, { __gc = function() os.remove(path) end })
    rille.sweep(three, function() return #owner end)
    collectgarbage()
    collectgarbage()
    assert.same({ "", 0 }, { files.read(path), #owner })
  end)

  it("tells an error's line", function()
    local line = debug.getinfo(1, "l").currentline + 1
    local function f() error "here" end
    warnings(function()
      local text = rille.sweep({ k = 1 }, f, { timeout = 600 }).failed[1].error
      assert.equal(("function_spec.lua:%d: here"):format(line), text:match "[^/]*$")
    end)
  end)

  sweep.each_way(
    "has the script's globals, modules and additions to libraries",
    "alone jobs mpi",
    function(way)
      local place = sweep.place [[
      local function write(name, text) io.open(name, "w"):write(text):close() end
      write("early.lua", "return { scale = 1 }")
      write("late1.lua", "calls = (calls or 0) + 1 return function() return calls * mass end")
      require("early").scale, mass = 10, 100
      function string.twice(text) return text .. text end
      function math.half(x) return x / 2 end
      getmetatable("").__mod = function(format, x) return format:format(x) end
      local plain = rille.sweep({ k = { 1, 2, 3 } }, function(p)
        return require("early").scale * math.half(p.k) + tonumber(("%d" % mass):twice())
      end)
      warn "@off"
      local loaded = rille.sweep({ k = { 1, 2, 3 } }, function(p)
        local masses = require("late" .. 1)() + load("return mass")() + _G["ma" .. "ss"]
        return masses + rille.args { n = 0 }.n
      end)
      local function sum(results) return results:column("value"):sum() end
      print(sum(plain), sum(loaded), calls, package.loaded.late1)]]
      assert.same({ "300330.0\t912\tnil\tnil\n", 0 }, { place:run(way, "n=4") })
    end
  )

  it("gives the same bytes with any workers #slow", function()
    local place = sweep.place [[
      local weights, noise = {}, rille.random.normal(1000, { seed = 1 })
      for k = 1, 50 do weights["source" .. k] = 1.1 ^ k / 3 end
      local A, b = rille.sparse.reservoir { 6, 6, 3 }
      local solver = rille.sparse.solver(A)
      rille.sweep({ k = rille.arange(12) }, function(p)
        local sum = math.random()
        for _, weight in pairs(weights) do sum = sum * 0.9 + weight end
        if p.k % 3 == 0 then solver:update(A * p.k) end
        return { sum = sum, x = solver:solve(b), y = (noise * rille.random.normal(1000)):sum() }
      end):save "results.h5"
      local content = rille.load "results.h5"
      for _, name in ipairs { "sum", "x", "y" } do
        for _, x in ipairs(content[name]:flatten():totable()) do io.write(("%a "):format(x)) end
      end]]
    local alone = place:run "alone"
    assert.matches("^0x.*0x", alone)
    for _, command in ipairs {
      place:command "jobs",
      place:command("jobs"):gsub("jobs 3", "jobs 1"),
      sweep.has_mpi and place:command "mpi" or nil,
    } do
      assert.equal(alone, (place:shell("rm results.h5; " .. command)))
    end
  end)
end)
