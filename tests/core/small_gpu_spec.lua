-- The specs that reach the paths for lesser cards, with this one acting as such.
local files = require "support.files"
local on_each_device = require "support.devices"

on_each_device("a small GPU #slow", function(device)
  if device == "cpu" then return end
  for name in
    ([[
    gains/solve imaging/batches sparse/preconditioner spectral/lookup thermal/flow
  ]]):gmatch "%S+"
  do
    it("passes " .. name, function()
      local command = "RILLE_TEST_SMALL_GPU=1 %s tests/run.lua -t cuda tests/%s_spec.lua"
      local output, code = files.run(command:format(files.program, name))
      assert.equal(0, code, output)
      assert.matches("[1-9]%d* passed, 0 failed", output)
    end)
  end
end)
