-- A GPU interprets an expression at first, and compiles it once it has been used often. Nothing of
-- that may show in its values, which the other specs compare with formulas. A kernel that is
-- cached is used at once, so core/other_paths_spec.lua runs these again with an empty cache.
local await_compiler = require "support.await_compiler"
local on_each_device = require "support.devices"
local rille = require "rille"

local calls = 65 -- after which a GPU compiles in the background
local dtypes =
  { "bool", "uint8", "int32", "int64", "float32", "float64", "complex64", "complex128" }

--- Values over many decades, with the special ones among them.
local function draw(shape, dtype, seed)
  local function part(stream)
    local values = rille.random.normal(shape, { seed = stream })
      * 10 ^ rille.round(rille.random.normal(shape, { seed = stream + 1 }))
    for k, special in ipairs { 0, -0.0, 1, 1 / 0, -1 / 0, 0 / 0, 1e-310, 1e300 } do
      values:put(1 + (k * stream) % values.size, special)
    end
    return values
  end
  if dtype == "bool" then return rille.gt(part(seed), 0) end
  if dtype:find "complex" then return rille.complex(part(seed), part(seed + 2)):astype(dtype) end
  if dtype:find "float" then return part(seed):astype(dtype) end
  return rille.fmin(rille.fmax(part(seed), -2e9), 2e9):astype(dtype)
end

--- Hexadecimal floats tell -0 from 0. The sign of a NaN means nothing.
local function bits(array)
  if array.dtype:find "complex" then return bits(array:real()) .. bits(array:imag()) end
  local texts = {}
  for k, value in ipairs(array:to("cpu"):reshape({ -1 }):totable()) do
    texts[k] = math.type(value) == "float" and (value ~= value and "nan" or ("%a"):format(value))
      or tostring(value)
  end
  return table.concat(texts, " ")
end

local function expect_steady(work, what)
  local first = { work() }
  for _ = 2, calls do
    work()
  end
  await_compiler()
  local last = { work() }
  for k, array in ipairs(first) do
    assert.equal(bits(array), bits(last[k]), what .. ", result " .. k)
  end
end

--- Each operation that takes the type, as a function of three values.
local function operations_for(dtype)
  local names, found = {}, {}
  for name in pairs(require("rille.core").operations) do
    names[#names + 1] = name
  end
  table.sort(names)
  local x = rille.ones({ 1 }, { dtype = dtype, device = "cpu" })
  for _, name in ipairs(names) do
    for arity = 1, 3 do
      local function call(...) return rille[name](table.unpack({ ... }, 1, arity)) end
      if pcall(call, x, x, x) then
        found[#found + 1] = { name = name, call = call }
        break
      end
    end
  end
  return found
end

on_each_device("an expression that is used again and again", function()
  for _, dtype in ipairs(dtypes) do
    it("keeps the bits of every operation on " .. dtype, function()
      local x, y, z = draw({ 300 }, dtype, 3), draw({ 300 }, dtype, 7), draw({ 300 }, dtype, 11)
      local operations = operations_for(dtype)
      assert.is_true(#operations >= 30)
      for first = 1, #operations, 7 do
        local fused = rille.fuse(function(...)
          local results = {}
          for k = first, math.min(first + 6, #operations) do
            results[#results + 1] = operations[k].call(...)
          end
          return table.unpack(results)
        end)
        expect_steady(function() return fused(x, y, z) end, "from " .. operations[first].name)
      end
    end)

    it("keeps the bits of conversions from a strided view of " .. dtype, function()
      local view = draw({ 4, 9, 7 }, dtype, 5):transpose({ 3, 1, 2 })[{ { -1, 1, -2 } }]
      local convert = rille.fuse(function(x)
        local results = {}
        for _, other in ipairs(dtypes) do
          if other:find "complex" or not dtype:find "complex" then
            results[#results + 1] = x:astype(other)
          end
        end
        return table.unpack(results)
      end)
      expect_steady(function() return convert(view) end, "astype")
    end)
  end

  it("keeps the order of a sum, along short rows, long rows and columns", function()
    for k, case in ipairs { { 70001, 1 }, { 37, 515 }, { 3, 4099 }, { 1031, 67, axis = 1 } } do
      for _, dtype in ipairs { "float32", "float64", "complex128" } do
        local x = rille.random.normal({ case[1], case[2] }, { seed = k }):astype(dtype)
        local opts = { axis = case.axis or case[2] > 1 and 2 or nil, keepdims = true }
        expect_steady(function() return x:sum(opts) end, dtype .. " sum " .. k)
      end
    end
  end)
end)
