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

  sweep.each_way("run the script once, even without a sweep", "jobs mpi", function(way)
    local place = sweep.place [[os.execute "echo once >>log" print "once"]]
    assert.same({ "once\n", 0 }, { place:run(way) })
    assert.equal("once\n", files.read(place:path "log"))
  end)

  sweep.each_way("have one run's name, and so keep each other's saves", "jobs mpi", function(way)
    local place = sweep.place [[
      local vis = rille.radio.simulate { antennas = 2 }
      rille.sweep({ k = rille.arange(6) }, function(p)
        rille.gains.solution(vis, p.k):save("gains.h5", { set = ("set%d"):format(p.k) })
      end)
      local sum = 0
      for k = 1, 6 do
        sum = sum + rille.gains.read("gains.h5", { set = "set" .. k }).gains:real():max()
      end
      print(sum)]]
    for _ = 1, 2 do
      assert.same({ "21.0\n", 0 }, { place:run(way) })
    end
  end)

  it("leave a deputy all the threads, and the dealer too afterwards", function()
    local place = sweep.place [[
      local function model() return rille.devices()[1].model end
      print(rille.sweep({ k = 1 }, model, { timeout = 60 })[1].value, model())]]
    local output = place:shell("OMP_NUM_THREADS=3 " .. place:command "alone")
    assert.equal("CPU, 3 threads\tCPU, 3 threads\n", output)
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

  sweep.each_way("refuse the launcher of another MPI", "mpi", function()
    local place = sweep.place "print(1)"
    local alone = "OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self"
    local output = place:shell(alone .. " PMI_RANK=0 PMI_SIZE=2 " .. place:command "alone")
    assert.matches("^rille: the launcher is of another MPI", output)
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
        os.execute "test -e quick || { touch running; sleep 0.01; }"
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
        os.execute(p.k == 5 and "test -e mended || kill -KILL $PPID" or "sleep 0.03")
        return p.k
      end, { store = "s.db", retry = io.open "mended" ~= nil }).failed:rows()]]
    local runs = 1
    while select(2, place:run(way)) ~= 0 and runs < 9 do
      runs = runs + 1
    end
    local results = rille.results(place:path "s.db")
    assert.same({ way == "jobs" and 1 or 4, 12, 1 }, { runs, #results, #results.failed })
    assert.same({ 5, "crashed" }, { results.failed[1].k, results.failed[1].status })
    place:shell("touch mended; " .. place:command(way))
    expect.equal(rille.arange(12), rille.results(place:path "s.db"):column "value")
  end)

  sweep.each_way("end a point at its timeout, with what it started", all, function(way)
    local place = sweep.place [[
      warn "@off"
      local results = rille.sweep({ k = rille.arange(6) }, function(p)
        if p.k == 2 then os.execute "echo $$ >child; exec sleep 600" end
        while p.k == 4 do end
        return p.k
      end, { store = "s.db", timeout = 3 })
      for _, row in results.failed:rows() do print(row.k, row.status, row.error) end
      print(results:column("value"):sum { skip_nan = true })]]
    local line = "%d.0\tfailed\tit timed out, at the timeout of 3 s\n"
    assert.same({ line:format(2) .. line:format(4) .. "15.0\n", 0 }, { place:run(way) })
    assert.matches("^Z?%s*$", (place:shell "ps -o state= -p $(cat child)"))
  end)

  sweep.each_way("fail if the script has not looked at failed points", all, function(way)
    local failing =
      'local results = rille.sweep({ k = 1 }, error, { store = "s.db" }) print(results) '
    local place = sweep.place(failing)
    assert.same({ 1, 1 }, { select(2, place:run(way)), select(2, place:run(way)) })
    for _, look in ipairs {
      "local _ = results.failed",
      'local _ = rille.results("s.db").failed',
      'rille.sweep({ k = 1 }, print, { store = "s.db", retry = true, reuse = true })',
    } do
      place:write(failing .. look)
      assert.equal(0, select(2, place:run(way)))
    end
  end)

  sweep.each_way("go on with the next sweep after one has stopped", "jobs mpi", function(way)
    local place = sweep.place [[
      local total = 0
      print((pcall(rille.sweep, { k = rille.arange(9) }, function(p)
        os.execute("sleep 0." .. math.tointeger(p.k))
        total = total + 1
      end)))
      local results = rille.sweep({ k = rille.arange(9) }, function(p) return p.k end)
      print(results:column("value"):sum())]]
    assert.same({ "false\n45.0\n", 0 }, { place:run(way) })
  end)

  it("serve -e, standard input and the prompt", function()
    local code = "local n = 5\nlocal function f() return n + rille.worker() end\n"
      .. "print(rille.sweep({ k = 1 }, f)[1].value)\n"
    local program = files.program .. " --device cpu --jobs 1 "
    local piped = ("printf %%s %s | %s"):format(files.quote(code), program)
    for _, command in ipairs { program .. "-e " .. files.quote(code), piped .. "-", piped } do
      assert.same({ "6\n", 0 }, { files.run(command) })
    end
  end)

  it("are not started for a senseless count", function()
    for _, words in ipairs { "--jobs 0 -e x=1", "--jobs two -e x=1" } do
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
    end, { store = arg[1] }).failed:rows()]]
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
