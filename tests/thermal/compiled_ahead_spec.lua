-- The kernels of flows that are compiled before any GPU asks for them. None of this needs a GPU.
local files = require "support.files"
local lfs = require "lfs"

local architecture = files.run("ls " .. files.quote(files.build)):match "model_kernels_(%d+)"

local function run(compile_for, script)
  local command = "RILLE_CACHE=%s RILLE_COMPILE_FOR=%s %s --device cpu -e %s"
  local cache = files.quote(files.scratch "flow_cache")
  return files.run(command:format(cache, compile_for, files.program, files.quote(script)))
end

describe("RILLE_COMPILE_FOR", function()
  it("refuses what is no architecture", function()
    local output, code = run("sm_90", "rille.thermal.quark_meson { T = 0.1 }")
    assert.equal(1, code)
    assert.matches("give an architecture, as 90", output)
  end)

  if not architecture then return pending "this build has no CUDA" end

  it("finds the models' kernels in the build, whatever their parameters", function()
    local models = [[
      rille.thermal.quark_meson { T = { 0, 0.2 }, mu = 0.1, set = "B", range = 0.2 }
      rille.thermal.o_n { N = 1, m2 = -0.1, lambda = 1, T = 0.1, source = 0.01 }]]
    local output, code = run(architecture, models)
    assert.equal(0, code, output)
    assert.is_nil((lfs.attributes(files.scratch "flow_cache")))
    assert.equal("directory", (lfs.attributes(files.build .. "/lib/rille/kernels", "mode")))
  end)
end)
