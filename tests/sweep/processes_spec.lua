local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local sweep = require "support.sweep"

local all = "alone jobs mpi"

describe("a sweep's processes", function()
  before_each(function() rille.use "cpu" end)

  sweep.each_way("share the points, and print and write once", "jobs mpi", function(way)
    local place = sweep.place [[
      local first = rille.sweep({ k = rille.arange(30) }, function(p)
        os.execute "sleep 0.02"
        return { square = p.k ^ 2, worker = rille.worker() }
      end)
      local sum = first:column("square"):sum()
      print "between"
      io.stdout:write "written\n"
      io.open("log.txt", "a"):write("once\n"):close()
      rille.save("who.npy", { rille.worker() or 0 })
      local scratch = os.tmpname()
      rille.save(scratch, { sum }, { format = "npy" })
      sum = rille.load(scratch, { format = "npy" })[1]
      os.remove(scratch)
      local second = rille.sweep({ k = rille.arange(30) }, function(p)
        local inner = rille.sweep({ j = { 1, 2 } }, function(q) return q.j * p.k end)
        return sum + inner:column("value"):sum()
      end, { store = "s.db" })
      local workers = first:column "worker"
      print(workers:min() >= 1, workers:std() > 0, second[30].value)]]
    assert.same({ "between\nwritten\ntrue\ttrue\t9545.0\n", 0 }, { place:run(way) })
    assert.equal("once\n", files.read(place:path "log.txt"))
    expect.equal({ 0 }, rille.load(place:path "who.npy"))
    assert.same({ "between\nwritten\ntrue\ttrue\t9545.0\n", 0 }, { place:run(way) })
  end)

  sweep.each_way("follow a script that skips sweeps and reads stores", "jobs mpi", function(way)
    local place = sweep.place [[
      local sums = {}
      for size = 1, 3 do
        local known, stored = pcall(rille.results, "s.db")
        local before = known and #stored or 0
        if not io.open(size .. ".csv") then
          local opts = { store = "s.db" }
          local grid = { k = rille.arange(size) }
          local results = rille.sweep(grid, function() return 10 * size + before end, opts)
          results:save(size .. ".csv")
          sums[size] = results:column("value"):sum()
        end
      end
      print(table.concat(sums, " "))]]
    assert.same({ "10 31 63\n", 0 }, { place:run(way) })
    place:write [[
      for size = 1, 3 do
        if not io.open(size .. ".txt") then
          local results = rille.sweep({ k = { 1, 2, 3 } }, function() return size end)
          results:save(size .. ".txt")
          print(results:column("value"):sum())
        end
      end]]
    assert.same({ "3\n6\n9\n", 0 }, { place:run(way) })
  end)

  sweep.each_way("do not take the dealer's new set for a clash", "jobs mpi", function(way)
    local place = sweep.place [[
      rille.sweep({ k = { 1, 2, 3 } }, function() return 0 end)
      local solution = rille.gains.solution(rille.radio.simulate { antennas = 2 }, 2)
      solution:save("gains.h5", { set = "mine" })
      local function gain() return rille.gains.read("gains.h5").gains:real():max() end
      print(rille.sweep({ k = { 1, 2, 3 } }, gain):column("value"):sum())]]
    assert.same({ "6.0\n", 0 }, { place:run(way) })
  end)

  -- Under MPI, a message of more than 32 MiB goes in pieces.
  sweep.each_way("pass large results to the dealer and back", "jobs mpi", function(way)
    local place = sweep.place [[
      local count = 9000000
      local first = rille.sweep({ k = 1 }, function() return rille.arange(count) end)
      local function misplaced() return rille.ne(first[1].value, rille.arange(count)):sum() end
      print(misplaced(), rille.sweep({ k = 2 }, misplaced)[1].value)]]
    assert.same({ "0\t0\n", 0 }, { place:run(way) })
  end)

  sweep.each_way("refuse the launcher of another MPI, each time", "mpi", function()
    local place = sweep.place [[
      for _ = 1, 2 do print(select(2, pcall(rille.sweep, { k = 1 }, print))) end]]
    local alone = "OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self"
    local output = place:shell(alone .. " PMI_RANK=0 PMI_SIZE=2 " .. place:command "alone")
    assert.equal(2, select(2, output:gsub("launcher is of another MPI", "")), output)
  end)

  it("blame no point for the dealer's death, and stop at Ctrl-C in a command", function()
    local place = sweep.place [[
      rille.sweep({ k = 1 }, function()
        os.execute(io.open "calm" and "true" or "touch running; exec sleep 9")
      end, { store = "s.db" })]]
    for _ = 1, 4 do
      place:meanwhile("jobs", "test -e running", "kill -KILL -- -$job; rm running")
    end
    assert.equal(130, select(2, place:meanwhile("alone", "test -e running", "kill -INT -- -$job")))
    assert.equal(0, #rille.results(place:path "s.db"))
    assert.same({ "", 0 }, { place:shell("touch calm; " .. place:command "jobs") })
  end)

  sweep.each_way("end as if undisturbed after 20 kills #slow", all, function(way)
    local place = sweep.place [[
      rille.sweep({ a = rille.linspace(-1, 1, 41), b = rille.arange(100) }, function(p)
        if not io.open "quick" then
          io.open("running", "w"):close()
          os.execute "sleep 0.01"
        end
        return { x = math.random() * p.a, v = rille.random.normal(50) }
      end, { store = arg[1] or "s.db", progress = false })]]
    place:shell("touch quick; " .. place:command "alone" .. " calm.db; rm quick")
    math.randomseed(20)
    local kill = "sleep %.3f; pkill -KILL -P $job; kill -KILL -- -$job; sleep 0.05; rm -f running"
    for _ = 1, 20 do
      place:meanwhile(way, "test -e running", kill:format(0.4 * math.random()))
    end
    local kept = #rille.results(place:path "s.db")
    assert.is_true(kept > 0 and kept < 4100)
    assert.same({ "", 0 }, { place:shell("touch quick; " .. place:command(way)) })
    local calm, killed = rille.results(place:path "calm.db"), rille.results(place:path "s.db")
    for _, name in ipairs { "a", "b", "x", "v", "seed", "status" } do
      expect.equal(calm:column(name), killed:column(name), name)
    end
  end)

  for signal, code in pairs { INT = 130, TERM = 143 } do
    sweep.each_way("keep all that was finished at SIG" .. signal, all, function(way)
      local place = sweep.place [[
        rille.sweep({ k = rille.arange(60) }, function(p)
          if p.k > 40 then io.open(("waiting%d"):format(p.k), "w"):close() end
          while p.k > 40 do pcall(math.sin, 1) end
        end, { store = "s.db" })]]
      local last = way == "alone" and "waiting41" or "waiting43"
      local _, status =
        place:meanwhile(way, "test -e " .. last, ("kill -%s -- -$job"):format(signal))
      local results = rille.results(place:path "s.db")
      assert.same({ 40, 0 }, { #results, #results.failed })
      assert.is_true(way == "mpi" or status == code)
      assert.is_nil((io.open(place:path "s.db-running")))
    end)
  end

  sweep.each_way("give up a point that kills them, and no other", all, function(way)
    local place = sweep.place [[
      rille.sweep({ k = rille.arange(12) }, function(p)
        os.execute(p.k == 5 and not arg[1] and "kill -KILL $PPID" or "sleep 0.03")
        return p.k
      end, { store = "s.db", retry = arg[1] ~= nil })]]
    local runs = 1
    while select(2, place:run(way)) ~= 0 and runs < 9 do
      runs = runs + 1
    end
    local results = rille.results(place:path "s.db")
    assert.same({ way == "jobs" and 1 or 4, 12, 1 }, { runs, #results, #results.failed })
    assert.same({ 5, "crashed" }, { results.failed[1].k, results.failed[1].status })
    place:run(way, "mended")
    expect.equal(rille.arange(12), rille.results(place:path "s.db"):column "value")
  end)

  sweep.each_way("stop if the workers reach another sweep, or none", "jobs mpi", function(way)
    local place = sweep.place "rille.sweep({ k = 1 }, print, { depends = { rille.worker() } })"
    assert.matches("no worker is left: a worker found another script", (place:run(way)))
    if way == "mpi" then return end
    place:write "assert(not rille.worker(), 'no input') rille.sweep({ k = 1 }, print)"
    assert.matches("no input.*they ended before they reached this sweep", (place:run(way)))
  end)

  it("are not started for a prompt or a senseless count", function()
    for _, words in ipairs { "--jobs 2", "--jobs 2 -", "--jobs 0 -e x=1", "--jobs two -e x=1" } do
      local output, status = files.run(files.program .. " " .. words .. " </dev/null")
      assert.same({ "rille: --jobs", 2 }, { output:sub(1, 13), status })
    end
  end)
end)

on_each_device("a point that loses its GPU", function(device)
  if device == "cpu" then return end
  it("costs only its worker", function()
    local place = sweep.place [[
    local wreck = rille.kernel "__global__ void wreck(double *a) { a[1LL << 40] = 1; }"
    rille.sweep({ k = rille.arange(8) }, function(p)
      local a = rille.full(4, p.k, { device = "cuda" })
      if p.k == 3 then return wreck(a) end
      return a:sum()
    end, { store = arg[1] })]]
    local program = files.run("realpath " .. files.program):match "[^\n]+"
    assert.equal(0, select(2, place:shell(files.quote(program) .. " --jobs 2 s.lua jobs.db")))
    assert.matches(
      "the GPU was lost at k = 3",
      (place:shell(files.quote(program) .. " s.lua alone.db"))
    )
    assert.equal(0, select(2, place:shell(files.quote(program) .. " s.lua alone.db")))
    for _, name in ipairs { "jobs.db", "alone.db" } do
      local results = rille.results(place:path(name))
      expect.equal({ 4, 8, 0 / 0, 16, 20, 24, 28, 32 }, results:column "value")
      assert.matches("is lost", results[3].error)
    end
  end)
end)
