-- Handing visibilities to the programs in tests/c/defaults, and comparing what they give back.
local assert = require "luassert"
local files = require "support.files"
local rille = require "rille"

local from_c = {}

local function path_of(name) return files.scratch(("from_c/%s.npy"):format(name)) end

--- What a program of the build prints. It must succeed.
function from_c.run(name, ...)
  local program = files.quote(files.build .. "/bin/" .. name)
  local printed, code = files.run(table.concat({ program, ... }, " "))
  assert.equal(0, code, printed)
  return printed
end

--- Runs it on some visibilities, whose antennas then count from 0, and on further arrays.
function from_c.run_on(name, vis, arrays, opts)
  local words = { vis.data.context.name, files.quote(rille.mkdir(files.scratch "from_c")) }
  arrays.data, arrays.time, arrays.frequency = vis.data, vis.time, vis.frequency
  arrays.antenna1, arrays.antenna2 = vis.antenna1 - 1, vis.antenna2 - 1
  arrays.flag = vis.flag or rille.zeros(vis.data.shape, { dtype = "bool" })
  for key, array in pairs(arrays) do
    rille.save(path_of(key), array)
  end
  for key, value in pairs(opts) do
    words[#words + 1] = ("%s %s"):format(key, value)
  end
  return from_c.run(name, table.unpack(words))
end

--- The elements to the last bit. The sign of a NaN does not count.
local function digits(array)
  local wide, words = array:astype "complex128", {}
  for k, value in ipairs(rille.stack({ wide:real(), wide:imag() }):flatten():totable()) do
    words[k] = value == value and ("%a"):format(value) or "nan"
  end
  return { array.dtype, array.shape, words }
end

--- The program has written just this array under that name.
function from_c.wrote(name, array) assert.same(digits(array), digits(rille.load(path_of(name)))) end

return from_c
