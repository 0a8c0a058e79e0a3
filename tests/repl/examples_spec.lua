local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local quote = files.quote

on_each_device("examples", function(device)
  --- Runs a script in the scratch folder, and gives its output.
  local function run(script, arguments, redirect)
    local paths = ("p=$(realpath %s) s=$(realpath %s)"):format(files.program, quote(script))
    local output, status = files.run(
      ('%s; cd %s && "$p" --device %s %s "$s" %s'):format(
        paths,
        quote(files.scratch ""),
        device,
        redirect or "",
        arguments or ""
      )
    )
    assert.equal(0, status, output)
    return output
  end

  local function typed(path) return run(path, nil, "<") end

  it("the tour finds the sources that it simulated", function()
    local output = run "scripts/examples/tour.lua"
    assert.matches("brightest at time 7, ", output)
    assert.matches("and 3.0 after", output)
    assert.matches("93.4  87.0  61.8  22.3", output)
    assert.same({ 1, 1, 256, 256 }, rille.load(files.scratch "tour.fits").shape)
    assert.matches("^\137PNG", files.read(files.scratch "tour.png"))
  end)

  files.with_data("image.lua images a file with no further help", function()
    local path =
      files.run("realpath " .. quote(files.data "imaging/vlba_m87_mojave.uvfits")):match "[^\n]+"
    assert.matches("peak 1.3%d* Jy/beam", run("scripts/examples/image.lua", quote(path)))
    assert.equal(
      "1228+126",
      select(2, rille.load(files.scratch "vlba_m87_mojave-restored.fits")).OBJECT
    )
  end)

  it("selfcal.lua lowers the noise of a file with bad gains #slow", function()
    local vis = rille.radio.simulate {
      radius = 200,
      steps = 3,
      centre = { ra = 1, dec = 0 },
      noise = 0.01,
      seed = 1,
    }
    local gains = rille.exp(0.3 * rille.i * rille.random.normal { 32, 1, 1 })
    rille.gains.solution(vis, gains):corrupt(vis):save(files.scratch "blurred.uvfits")
    local output =
      run("scripts/examples/selfcal.lua", "blurred.uvfits size=64 rounds=3 weighting=natural")
    assert.is_true(
      tonumber(output:match "after 3 rounds: (%S+)") < 1.5 * 0.01 / math.sqrt(vis.data.size)
    )
    assert.matches("^\137PNG", files.read(files.scratch "blurred.png"))
  end)

  it("calibrate.lua corrects a file, with a sky model or without", function()
    local vis = rille.radio.simulate {
      antennas = 9,
      steps = 2,
      centre = { ra = 1, dec = 0 },
      products = { "XX", "YY" },
    }
    local truth = rille.gains.solution(vis, rille.exp(rille.i * rille.random.uniform { 9, 1, 2 }))
    local sky = files.write("two.skymodel", "a, POINT, 1, 0, 3\nb, POINT, 1.2, 0.1, 1\n")
    for model, words in pairs { [2] = "flux=2", [rille.radio.read_sky(sky)] = "two.skymodel" } do
      truth:predict(vis, model):save(files.scratch "seen.uvfits")
      assert.matches("converged", run("scripts/examples/calibrate.lua", "seen.uvfits " .. words))
      local corrected = rille.radio.read(files.scratch "seen-corrected.uvfits")
      local left = rille.gains.solution(vis, 1):subtract(corrected, model).data
      assert.is_true(left:abs():max() < 1e-3)
      assert.equal(9, #rille.gains.read(files.scratch "seen-solutions.h5").antennas)
    end
  end)

  it("phase_diagram.lua draws the condensate", function()
    assert.matches("f_pi = 93.38 MeV", run("scripts/examples/phase_diagram.lua", "size=3"))
    assert.matches("^\137PNG", files.read(files.scratch "phase_diagram.png"))
  end)

  it("polycrystal.lua draws a texture's curves and poles, by both models", function()
    files.write("cube.txt", "0 0 0\n")
    rille.crystal.database(nil, { size = 8 }):save(files.scratch "copper.hdf5")
    local words = "cube.txt unit=degrees database=copper.hdf5 steps=3"
    local output = run("scripts/examples/polycrystal.lua", words)
    assert.matches("Rolling: Taylor factor 2.121", output) -- 3 / sqrt 2
    assert.matches("cube   100.0 %% before", output)
    assert.matches("^\137PNG", files.read(files.scratch "polycrystal.png"))
  end)

  it("truncation.lua finds no error in the stress where the slip law is linear", function()
    -- With m = 1 the stress is a short trigonometric polynomial of the angles.
    local output = run("scripts/examples/truncation.lua", "size=20 m=1 grains=20 steps=2")
    assert.matches("1024 +0 %%, [^\n]* 0.0°\n", output)
  end)

  it("solve.lua compares preconditioners on a system in files", function()
    local a, b = rille.sparse.reservoir({ 8, 7, 6 }, { device = "cpu" })
    a:save(files.scratch "A.mm")
    rille.save(files.scratch "b.mm", b)
    local output = run("scripts/examples/solve.lua", "A.mm b.mm pressure=1")
    assert.equal(6, select(2, output:gsub("converged", "")))
    assert.is_true(
      tonumber(output:match "pressure 1 +(%S+)") < tonumber(output:match "ILU0 +(%S+)")
    )
  end)

  for family, finding in pairs {
    imaging = "has natural weights",
    gains = "the least gain error is 0.0",
    sparse = "fewest iterations: cpr",
    thermal = "results of 200 points",
    spectral = "36 rows are enough",
    crystal = "h0 = 1",
  } do
    it("the sweep of " .. family .. " runs on several workers #slow", function()
      local output = run("scripts/examples/sweeps/" .. family .. ".lua", "", "--jobs 3")
      assert.matches(finding, output, 1, true)
      local stored = rille.results(files.scratch(family .. ".db"))
      assert.same({ 0, device }, { #stored.failed, stored[1].device })
      os.remove(files.scratch(family .. ".db"))
    end)
  end

  -- A Lua block that is followed by a text block must print that text.
  for _, page in ipairs(rille.glob "docs/*.md") do
    for code, printed in files.read(page):gmatch "```lua\n([^`]*)```%s*```text\n([^`]*)```" do
      it(page .. " shows what its example prints", function()
        local path = files.write("page.lua", code)
        local output = page:find "prompt" and typed(path) or run(path)
        assert.equal(printed, (output:gsub("on cuda:0", "on cpu")))
      end)
    end
  end

  it("the README's transcript is what the prompt prints", function()
    local transcript, input = files.read("README.md"):match "```console\n([^`]*)```", {}
    local printed = transcript:gsub("rille> ([^\n]*\n)", function(line)
      input[#input + 1] = line
      return ""
    end)
    local output = typed(files.write("typed.txt", table.concat(input)))
    assert.equal(printed, (output:gsub("on cuda:0", "on cpu")))
  end)
end)
