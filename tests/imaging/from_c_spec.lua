local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local function run(program, ...)
  local words = { files.build .. "/bin/" .. program, ... }
  for k, word in ipairs(words) do
    words[k] = files.quote(word)
  end
  return files.run("OMP_NUM_THREADS=1 " .. table.concat(words, " "))
end

it("the example in C finds its source", function()
  assert.same({ "2.00 Jy, 5 pixels north\n", 0 }, { run "example_imaging" })
end)

on_each_device("imaging from C with its defaults", function(device)
  it("gets Lua's images", function()
    local sources = { { flux = 3, l = 0.002 }, { flux = 0.5, m = -0.004 } }
    local vis = rille.radio.simulate { antennas = 12, radius = 300, noise = 0.1, sources = sources }
    vis = vis:with { data = vis.data:astype "complex128" }
    local folder, opts = rille.mkdir(files.scratch "from_c"), { size = 48, pixel = 4e-4 }
    for name in ("data weight uvw time antenna1 antenna2 frequency"):gmatch "%S+" do
      rille.save(("%s/%s.npy"):format(folder, name), vis[name])
    end
    local result, info = rille.imaging.clean(vis, opts)
    local outcome = ("%s %d"):format(info.reason, info.iterations)
    assert.same({ outcome, 0 }, { run("defaults_imaging", device, folder) })
    -- Only a snapshot promises its bits. The gridder's order of sums follows the threads.
    for name, case in pairs {
      snapshot = { rille.imaging.snapshot(vis, opts), 0 },
      dirty = { rille.imaging.dirty(vis, opts), 1e-12 },
      restored = { result.restored, 1e-9 },
    } do
      local from_c = rille.load(("%s/%s.npy"):format(folder, name))
      assert.is_true((from_c - case[1].data):abs():max() <= case[2], name)
    end
  end)
end)
