local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local quote = files.quote

on_each_device("examples", function(device)
  --- Runs a script in the scratch folder, and gives its output.
  local function run(script, arguments)
    local paths = ("p=$(realpath %s) s=$(realpath %s)"):format(files.program, quote(script))
    local output, status = files.run(
      ('%s; cd %s && "$p" --device %s "$s" %s'):format(
        paths,
        quote(files.scratch ""),
        device,
        arguments or ""
      )
    )
    assert.equal(0, status, output)
    return output
  end

  it("the tour finds the sources that it simulated", function()
    assert.matches("brightest at time 7, ", run "scripts/examples/tour.lua")
    assert.same({ 1, 1, 256, 256 }, rille.load(files.scratch "tour.fits").shape)
  end)

  files.with_data("image.lua images a file with no further help", function()
    local path =
      files.run("realpath " .. quote(files.data "imaging/vlba_m87_mojave.uvfits")):match "[^\n]+"
    assert.matches("peak 1.52%d* Jy/beam", run("scripts/examples/image.lua", quote(path)))
    assert.equal(
      "1228+126",
      select(2, rille.load(files.scratch "vlba_m87_mojave-image.fits")).OBJECT
    )
  end)

  -- A Lua block that is followed by a text block must print that text.
  for _, page in ipairs {
    "README.md",
    "docs/getting-started.md",
    "docs/arrays.md",
    "docs/visibilities.md",
    "docs/imaging.md",
  } do
    it(page .. " shows what its examples print", function()
      local count = 0
      for code, printed in files.read(page):gmatch "```lua\n([^`]*)```%s*```text\n([^`]*)```" do
        assert.equal(printed, (run(files.write("page.lua", code)):gsub("on cuda:0", "on cpu")))
        count = count + 1
      end
      assert.is_true(count > 0)
    end)
  end
end)
