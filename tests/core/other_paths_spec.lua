-- Specs run again in processes whose GPU takes other paths: those for lesser cards, compiled
-- kernels for the expressions that it would interpret, and the interpreter for cached ones.
local files = require "support.files"
local on_each_device = require "support.devices"

local function run_again(title, setting, names)
  on_each_device(title .. " #slow", function(device)
    if device == "cpu" then return end
    for name in names:gmatch "%S+" do
      it("passes " .. name, function()
        local command = "%s %s tests/run.lua -t cuda tests/%s_spec.lua"
        local output, code = files.run(command:format(setting, files.program, name))
        assert.equal(0, code, output)
        assert.matches("[1-9]%d* passed, 0 failed", output)
      end)
    end
  end)
end

run_again(
  "a small GPU",
  "RILLE_TEST_SMALL_GPU=1",
  "gains/solve imaging/batches sparse/preconditioner spectral/lookup thermal/flow"
)
run_again(
  "a GPU that compiles every expression",
  "RILLE_TEST_COMPILE_ALL=1",
  "expr/fuse expr/operations expr/reduce"
)
run_again(
  "a GPU with an empty kernel cache",
  "RILLE_CACHE=" .. files.quote(files.scratch "empty_cache"),
  "expr/repetition"
)
