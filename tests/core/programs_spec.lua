-- The test programs in tests/c, each of which prints nothing unless it fails.
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"

local function passes(name)
  assert.same({ "", 0 }, { files.run(files.quote(files.build .. "/bin/" .. name)) })
end

it("the engine works without Lua", function() passes "test_engine" end)
it("C sets options, reads records and gives callbacks", function() passes "test_contract" end)
it("C lends its memory, streams and tensors", function() passes "test_wrapping" end)
it("threads in C do not hear each other's interrupts", function() passes "test_threads" end)

it("a program that only solves A x = b loads no library for files or pictures", function()
  local loaded = files.run("ldd " .. files.quote(files.build .. "/bin/test_contract"))
  assert.matches("librille_sparse", loaded)
  for name in ("cairo hdf5 cfitsio sqlite gsl rille_io"):gmatch "%S+" do
    assert.is_nil(loaded:find("lib" .. name, 1, true), name)
  end
end)

on_each_device("C with its defaults", function(device)
  it("gets Lua's bits from a sparse solve", function()
    for _, precision in ipairs { false, "float" } do
      local A, b = rille.sparse.reservoir { 6, 5, 4 }
      local x, info = rille.sparse.solve(A, b, { precision = precision or nil, quiet = true })
      local words = { info.reason, ("%a"):format(info.reduction) }
      for k, value in ipairs(x:flatten():totable()) do
        words[2 + k] = ("%a"):format(value)
      end
      local program = files.quote(files.build .. "/bin/test_contract")
      local printed = files.run(("%s %s %s"):format(program, device, precision or ""))
      assert.equal(table.concat(words, " "), printed)
    end
  end)
end)

it("generated kernels compile #slow", function()
  if not io.open(files.build .. "/lib/librille_cuda.so") then
    return pending "this build has no CUDA"
  end
  passes "test_kernels"
end)
