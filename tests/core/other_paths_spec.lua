-- Specs run again in processes whose GPU takes other paths: those for lesser cards, and compiled
-- kernels for the expressions that it would interpret.
local files = require "support.files"
local on_each_device = require "support.devices"

local function run_again(title, variable, names)
  on_each_device(title .. " #slow", function(device)
    if device == "cpu" then return end
    for name in names:gmatch "%S+" do
      it("passes " .. name, function()
        local command = "%s=1 %s tests/run.lua -t cuda tests/%s_spec.lua"
        local output, code = files.run(command:format(variable, files.program, name))
        assert.equal(0, code, output)
        assert.matches("[1-9]%d* passed, 0 failed", output)
      end)
    end
  end)
end

run_again(
  "a small GPU",
  "RILLE_TEST_SMALL_GPU",
  "gains/solve imaging/batches sparse/preconditioner spectral/lookup thermal/flow"
)
run_again(
  "a GPU that compiles every expression",
  "RILLE_TEST_COMPILE_ALL",
  "expr/fuse expr/operations expr/reduce"
)
