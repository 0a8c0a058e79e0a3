-- The test programs in tests/c, each of which prints nothing unless it fails.
local files = require "support.files"

local function passes(name)
  assert.same({ "", 0 }, { files.run(files.quote(files.build .. "/bin/" .. name)) })
end

it("the engine works without Lua", function() passes "test_engine" end)

it("generated kernels compile #slow", function()
  if not io.open(files.build .. "/lib/librille_cuda.so") then
    return pending "this build has no CUDA"
  end
  passes "test_kernels"
end)
