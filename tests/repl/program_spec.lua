local files = require "support.files"

local quote = files.quote
local program = "RILLE_DEVICE=cpu " .. files.program

local function run(arguments) return { files.run(program .. " " .. arguments) } end

local function piped(text) return run("< " .. quote(files.write("input.txt", text))) end

describe("the rille program", function()
  it("runs code, and then a script with its arguments", function()
    local script = files.write("s.lua", "#!/usr/bin/env rille\nprint(x, #arg, arg[2], ...)")
    assert.same(
      { "3.0\t2\t-e\ta b\t-e\n", 0 },
      run("-e 'x = rille.ones(3)' -e 'x = x:sum()' " .. quote(script) .. " 'a b' -e")
    )
  end)

  it("exits with 1 for an error, 2 for misuse, and what a script asks", function()
    local script = files.write("bad.lua", "local function f()\n  rille.zeros{-1}\nend\nf()")
    local message = ("%s:2: zeros: axis 1 has the negative length -1\n  from %s:4\n"):format(
      script,
      script
    )
    assert.same({ message, 1 }, run(quote(script)))
    assert.same({ 1, 1, 2, 7, 0 }, {
      run("-e 'x ='")[2],
      run("missing.lua")[2],
      run("--frob")[2],
      run("-e 'os.exit(7)'")[2],
      run("--help")[2],
    })
  end)

  it("takes its device from --device before RILLE_DEVICE", function()
    local show = " -e 'print(rille.use().name)'"
    assert.equal(
      "cpu\n",
      (files.run("RILLE_DEVICE=nonsense " .. files.program .. " --device cpu" .. show))
    )
    assert.matches(
      "RILLE_DEVICE: unknown device 'nonsense'",
      (files.run("RILLE_DEVICE=nonsense " .. files.program .. show))
    )
    local output, status = table.unpack(run("--device cuda:99" .. show))
    assert.matches("^rille: %-%-device: .*cuda:99", output)
    assert.equal(1, status)
  end)

  it("prints the values of piped input, and goes on after an error", function()
    assert.same(
      { '3\n2 float64 on cpu\n{1, 2}\n{1, a = "x"}\n', 0 },
      piped 'function f(x)\n  return x\nend\nf(1) +\n2\nrille.arange(2)\n{1, a = "x"}\n'
    )
    assert.same({ "input:1: oops\n5\n", 1 }, piped "error 'oops'\n5")
    assert.equal(1, piped("if true then")[2])
  end)

  it(
    "warns when samples are left out",
    function()
      assert.matches(
        "^warning: %d+ of 496 samples do not fit",
        run("-e 'rille.imaging.snapshot(rille.radio.simulate(), {size = 8, cell = 1})'")[1]
      )
    end
  )

  it("warns when the sky moves during an image", function()
    local code = "vis = rille.radio.simulate{steps = 2, interval = 1800} "
      .. "rille.imaging.snapshot(vis, {size = 128}):sky(1, 1)"
    assert.matches("^warning: the sky moves by", run("-e " .. quote(code))[1])
  end)

  it(
    "fails if its output is lost",
    function() assert.equal(1, run("-e 'print(1)' > /dev/full")[2]) end
  )

  for name, code in pairs {
    ["a Lua loop, even round pcall"] = "while true do pcall(function() while true do end end) end",
    ["a coroutine"] = "coroutine.wrap(function() while true do end end)()",
    ["a long call"] = "vis = rille.radio.simulate{antennas = 300} "
      .. "rille.imaging.dirty(vis, {size = 4096, pixel = 1e-4, method = 'direct'})",
  } do
    it("stops " .. name .. " at Ctrl-C", function()
      local interrupt = [[io.popen("sleep 0.3; kill -INT $PPID") ]]
      local output, status = files.run(
        "exec timeout -s KILL 60 env " .. program .. " -e " .. quote("kept = " .. interrupt .. code)
      )
      assert.matches("interrupted", output)
      assert.equal(130, status)
    end)
  end
end)

describe("a plug-in that cannot be used", function()
  --- A copy of the program, with that file or none as its MPI plug-in, starts a sweep as a rank.
  local function complaint(plugin)
    local copy = "rm -rf $to; mkdir -p $to/lib $to/bin; cp $from/bin/rille $to/bin; "
      .. "cp -P $from/lib/librille_*.so.* $to/lib; "
      .. (plugin and "cp " .. plugin .. " $to/lib/librille_mpi.so; " or "")
    local sweep = "PMI_RANK=0 $to/bin/rille --device cpu -e 'rille.sweep({ k = 1 }, print)'"
    local folders = ("from=%s to=%s; "):format(quote(files.build), quote(files.scratch "copy"))
    return (files.run(folders .. (copy .. sweep):gsub("%$%a+", '"%0"')))
  end

  it("is named, with the cure", function()
    assert.matches("this build has no mpi plug%-in", complaint())
    assert.matches(
      "mpi plug%-in cannot be loaded: .*; install the libraries",
      complaint "README.md"
    )
    local other_library = files.read("/proc/self/maps"):match "/[^\n]*/libz%.so[^\n]*"
    assert.matches("is from another build", complaint(quote(other_library)))
  end)
end)

it("loads in stock Lua #stock", function()
  local path = quote(files.build .. "/lib/lua/5.4/?.so")
  assert.same({ "6.0\n", 0 }, {
    files.run("LUA_CPATH=" .. path .. [[ lua5.4 -e 'print(require("rille").arange(3):sum())']]),
  })
end)
