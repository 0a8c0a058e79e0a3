-- Array arithmetic and start-up, on the workloads of tests/baselines/arrays.py.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

local baseline = rivals.command("python3", harness.root .. "/tests/baselines/arrays.py")

---@param count integer
---@return rille.Array, rille.Array, rille.Array
local function operands(count)
  local function draw(key) return rille.random.uniform(count, { seed = key, dtype = "float32" }) end
  return draw(1), draw(2), draw(3)
end

--- Times `f` on arrays, after comparing scattered elements with `exact` on plain numbers.
---@param count integer
---@param calls integer
---@param f function|rille.Fused
---@param exact fun(a: number, b: number, c: number): number
---@return fun(): number, number
local function elementwise(count, calls, f, exact)
  return function()
    local a, b, c = operands(count)
    local result, deviation = f(a, b, c), 0
    for k = count, 1, -(count // 97) do
      deviation = deviation + math.abs(result[k] / exact(a[k], b[k], c[k]) - 1) / 97
    end
    answers.finite(result)
    result:free()
    return harness.time(calls, function() return f(a, b, c) end), deviation
  end
end

local function add(a, b) return a + b end
local function expression(a, b, c) return a * b + math.exp(-c * c) * 0.5 end
local fused = rille.fuse(function(a, b, c) return a * b + rille.exp(-c * c) * 0.5 end)

--- The draws are whole multiples of 2^-24, so their sum as integers is exact.
---@param opts? table
---@return fun(): number, number
local function sum(opts)
  return function()
    local a = operands(1 << 28)
    local exact = (a * 2 ^ 24):astype("int32"):sum() / 2 ^ 24
    return harness.time(10, function() return a:sum(opts) end),
      math.abs(rille.sum(a:sum(opts)) / exact - 1)
  end
end

---@param arguments string
---@return fun(): number, number
local function start_up(arguments)
  return function()
    local command = harness.program .. " " .. arguments
    local deviation = math.abs(tonumber(harness.run(command)) - 9)
    return harness.time(1, function() harness.run(command) end), deviation
  end
end

---@param name string
---@param device "cpu"|"cuda"
---@param measure fun(): number, number
---@return rille.Benchmark
local function benchmark(name, device, measure)
  return {
    name = name,
    device = device,
    measure = measure,
    tolerance = 2e-7,
    baseline = baseline,
  }
end

return {
  benchmark("array.small_add", "cuda", elementwise(1000, 20000, add, add)),
  benchmark("array.add", "cuda", elementwise(1 << 28, 10, add, add)),
  benchmark("array.sum", "cuda", sum { keepdims = true }), -- on the device, as in the rivals
  benchmark("array.sum_to_host", "cuda", sum()),
  benchmark("array.fused", "cuda", elementwise(1 << 28, 10, fused, expression)),
  benchmark(
    "array.fused_cpu",
    "cpu",
    harness.on_one_thread("array.fused_cpu", elementwise(1 << 24, 3, fused, expression))
  ),
  benchmark("start.cuda", "cuda", start_up "--device cuda -e 'print(rille.ones{9}:sum())'"),
  {
    name = "start.cpu",
    device = "cpu",
    measure = start_up "--device cpu -e 'print(rille.ones{9}:sum())'",
    tolerance = 0,
  },
}
