-- Running the programs of tests/c/defaults and the examples of tests/install/outside.
local assert = require "luassert"
local files = require "support.files"
local rille = require "rille"

local c_programs = {}

local function run(name, ...)
  local words = { files.quote(files.build .. "/bin/" .. name) }
  for k, word in ipairs { ... } do
    words[k + 1] = files.quote(word)
  end
  local output, code = files.run(table.concat(words, " "))
  assert.equal(0, code, output)
  return output
end

function c_programs.example(science) return run("example_" .. science) end

--- Gives the program arrays by name. Its own must then have the types and the bits of the expected
--- ones, of which none is NaN. Returns what it printed.
function c_programs.compare(science, device, inputs, expected)
  local folder = rille.mkdir(files.scratch(("%s_%s"):format(science, device)))
  for name, array in pairs(inputs) do
    rille.save(("%s/%s.npy"):format(folder, name), array)
  end
  local printed = run("defaults_" .. science, device, folder)
  for name, array in pairs(expected) do
    local own, theirs = array:to "cpu", rille.load(("%s/%s.npy"):format(folder, name)):to "cpu"
    assert.same({ own.dtype, own.shape }, { theirs.dtype, theirs.shape }, name)
    assert.is_true(rille.eq(own, theirs):all(), name)
  end
  return printed
end

return c_programs
