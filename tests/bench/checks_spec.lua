-- The benchmarks' own checks, tried with stand-ins that give wrong answers and with failing rivals.
local answers = dofile "scripts/bench/answers.lua"
local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"

local nan = 0 / 0

--- The output and exit code of scripts/bench/all.lua after `code`, with stand-ins first on the
--- path.
local function bench(code, words)
  local command = "PATH=%s:$PATH OMP_NUM_THREADS=1 %s --device cpu -e %s scripts/bench/all.lua %s"
  local folder = files.quote(rille.mkdir(files.scratch "rivals"))
  return files.run(command:format(folder, files.program, files.quote(code), words))
end

local function fails(name, reason, code, words)
  local output, status = bench(code, words or name)
  assert.matches(name .. " +FAILED: [^\n]*" .. reason, output)
  assert.equal(1, status)
end

--- Code that makes `trial` a benchmark, with Lua expressions for its results and its baseline.
local function trial(results, baseline)
  return ([[package.preload.sweeps = function()
    local rivals = require "rivals"
    return { { name = "trial", device = "cpu", tolerance = 0.1, baseline = %s,
               measure = function() return %s end } }
  end]]):format(baseline, results)
end

local function install(name, script)
  rille.mkdir(files.scratch "rivals")
  files.run("chmod +x " .. files.quote(files.write("rivals/" .. name, "#!/bin/sh\n" .. script)))
end

describe("a benchmark's answer", function()
  before_each(function() rille.use "cpu" end)

  it("has the worse of two errors, which is NaN if either is", function()
    local worse = answers.worse
    expect.equal({ 2, 2, nan, nan }, { worse(1, 2), worse(2, 1), worse(nan, 1), worse(1, nan) })
  end)

  it("has no error gathered by a maximum that drops NaN", function()
    for _, path in ipairs(rille.glob "scripts/bench/*.lua") do
      local source = path:find "growth" and "" or files.read(path) -- those have no answers
      assert.is_nil(source:find "math%.max%(" or source:find "fmax%(", path)
    end
  end)

  it("is compared with the true gains, but for the phase that they share", function()
    local truth = rille.exp(rille.i * rille.random.normal({ 1, 2, 5, 3, 2 }, { seed = 1 }))
    local finer = truth[{ {}, rille.array { 1, 1, 2, 2 } }] * rille.ones { 3, 1, 1, 1, 1 }
    local turned = finer * rille.exp(rille.i * rille.random.normal({ 3, 4, 1, 3, 2 }, { seed = 2 }))
    expect.near(0, answers.gains_distance(turned, truth), 1e-14)
    expect.near(1.1 ^ 2 - 1, answers.gains_distance(1.1 * turned, truth), 1e-14)
    turned:put(17, nan)
    expect.equal(nan, answers.gains_distance(turned, truth))
  end)

  local no_number = "rille.thermal.integrator = function() return function() return 0 / 0 end end"
  for name, code in pairs {
    ["thermal.single_cpu"] = no_number,
    ["thermal.adaptive_single_cpu"] = no_number,
    ["thermal.phase_diagram_cpu"] = [[
      rille.thermal.quark_meson = function()
        return { sigma = rille.array { { 0.093378, 0 / 0 } } }, { converged = true }
      end]],
    ["array.fused_cpu"] = [[
      local fuse = rille.fuse
      rille.fuse = function(f)
        return function(...)
          local values = fuse(f)(...)
          values[2] = 0 / 0 -- which is not among the elements that are compared
          return values
        end
      end]],
    ["crystal.direct_step_cpu"] = [[
      local taylor, texture = rille.crystal.taylor, rille.crystal.random_texture
      rille.crystal.random_texture = function(_, opts) return texture(8, opts) end
      rille.crystal.taylor = function(grains, opts)
        local run, info = taylor(grains, opts)
        local function continue() return { stress = run.stress * (0 / 0) } end
        return { texture = run.texture, stress = run.stress, continue = continue }, info
      end]],
  } do
    it(
      "fails " .. name .. " if a part of it is NaN",
      function() fails(name, "the answer is [wn]", code, "--alone " .. name) end
    )
  end
end)

describe("a benchmark's rival", function()
  it("is the quickest of those that are installed", function()
    install("two", 'echo "$1 slow 8"; echo "$1 quick 6"')
    local output, status = bench(trial("2, 0", "rivals.command 'two'"), "trial")
    assert.matches("3.00x quick", output, 1, true)
    assert.equal(0, status)
  end)

  it("may be missing", function()
    local output, status = bench(trial("2, 0", "rivals.built 'of_nothing'"), "trial")
    assert.matches("baseline not installed", output)
    assert.equal(0, status)
  end)

  it("must succeed, and give a time, as Rille must", function()
    for script, reason in pairs {
      ['echo "$1 early 3"; exit 1'] = "the baseline failed",
      ["exit 127"] = "the baseline failed", -- as when a shared library is missing
      ['echo "$1 odd nan"'] = "the time of odd",
      ['echo "$1 odd 0"'] = "the time of odd",
      ["echo done"] = "gave no time",
    } do
      install("rival", script)
      fails("trial", reason, trial("2, 0", "rivals.command 'rival'"))
    end
    fails("trial", "the time of Rille", trial("0 / 0, 0", "nil"))
    fails("trial", "the answer is wrong", trial("2, 0 / 0", "nil"))
  end)

  it("that fails is an error, whichever science it is of #slow", function()
    for science in ("imaging gains sparse thermal spectral"):gmatch "%S+" do
      install("baseline_" .. science, "exit 1")
    end
    install("python3", '[ "$1" = -c ] && echo True')
    install("wsclean", "exit 1")
    install("make_set", "exit 0")
    local skip_own_part = ([[package.preload.harness = function()
      local harness = dofile "scripts/bench/harness.lua"
      harness.programs = %q
      return harness
    end
    package.preload.sweeps = function()
      local groups = "arrays imaging gridding clean gains sparse thermal spectral crystal"
      for group in groups:gmatch "%%S+" do
        for _, benchmark in ipairs((require(group))) do
          benchmark.device, benchmark.measure = "cpu", function() return 1, 0 end
        end
      end
      return {}
    end]]):format(files.quote(files.scratch "rivals"))
    local names = "array.add snapshot.mwa imaging.grid_cpu imaging.clean_cpu gains.mwa "
      .. "sparse.iteration_cpu sparse.update.small thermal.single "
      .. "spectral.table crystal.direct_step"
    local output, status = bench(skip_own_part, names)
    for name in names:gmatch "%S+" do
      assert.matches(name .. " +FAILED: the baseline failed", output)
    end
    assert.equal(1, status)
  end)
end)

describe("a run of benchmarks", function()
  local earlier = files.scratch "earlier.json"

  local function compare(seconds, path)
    return bench(trial(seconds .. ", 0", "nil"), "--compare " .. files.quote(path) .. " trial")
  end

  setup(function() bench(trial("2, 0", "nil"), "trial --json " .. files.quote(earlier)) end)

  it("lists what has slowed by more than a tenth since an earlier one", function()
    local output, status = compare(2.19, earlier)
    assert.matches("0 of 1 have slowed", output)
    assert.equal(0, status)
    output, status = compare(2.22, earlier)
    assert.matches("trial +SLOWED by 11 %%: from 2e%+06 us to 2.22e%+06 us", output)
    assert.equal(1, status)
  end)

  it("reads JSON that another program has laid out", function()
    local spread = files.read(earlier):gsub('([{,]) ?"', '%1\r\n\t"'):gsub('": ', '" :')
    assert.matches("SLOWED by 50 %%", (compare(3, files.write("spread.json", spread))))
  end)

  it("does not pass when there is nothing to compare with", function()
    local other = files.read(earlier):gsub('"device": ".-"', '"device": "an abacus"')
    for text, reason in pairs {
      [other] = "the earlier time is of an abacus.*no benchmark could be compared",
      ["[]"] = "holds no benchmark's record",
      ['[{"name": "trial", "seconds": NaN}]'] = "not a benchmark's record",
    } do
      local output, status = compare(2, files.write("other.json", text))
      assert.matches(reason, output)
      assert.equal(1, status)
    end
  end)

  it("gives a floor from the slower of memory and arithmetic", function()
    local limits = "echo bytes 10; echo float32 100; echo float64 $((25 * OMP_NUM_THREADS))"
    install("limits_cpu", limits)
    local code = [[package.preload.sweeps = function()
      require("harness").programs = %q
      return { { name = "trial", device = "cpu", tolerance = 0, work = %s,
                 measure = function() return 6, 0 end } }
    end]]
    for work, ratio in pairs {
      ["{ bytes = 30, flops = 100, dtype = 'float32' }"] = "2.00",
      ["{ bytes = 30, flops = 100, dtype = 'float64' }"] = "1.50",
      ["{ flops = 100, dtype = 'float64', threads = 4 }"] = "6.00",
    } do
      local output = bench(code:format(files.quote(files.scratch "rivals"), work), "trial")
      assert.matches(ratio .. " times its floor", output, 1, true)
    end
  end)
end)
