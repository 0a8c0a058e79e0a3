-- Nine datasets of 8192 rows on a grid of 128^4, at 4,194,304 points. Rows and points come from
-- splitmix64, as in tests/baselines/spectral.cu.
local answers = require "answers"
local harness = require "harness"
local rivals = require "rivals"

local grid, rows, datasets = 128, 8192, 9
local golden = 0x9e3779b97f4a7c15

--- Of a number or an array. An array's shift keeps the sign, which the masks remove.
---@param bits any
---@return any
local function mix(bits)
  bits = (bits ~ (bits >> 30 & (1 << 34) - 1)) * 0xbf58476d1ce4e5b9
  bits = (bits ~ (bits >> 27 & (1 << 37) - 1)) * 0x94d049bb133111eb
  return bits ~ (bits >> 31 & (1 << 33) - 1)
end

---@return table<string, any> the datasets of a unified file
local function make_file()
  local state, taken, numbers, values = 1, {}, {}, {}
  local function draw()
    state = state + golden
    return mix(state)
  end
  for row = 1, rows do
    local key = 0
    while taken[key] do
      local bits = draw()
      key = bits & 0x7f7f7f | (bits >> 24) % 65 << 24
    end
    taken[key], numbers[row], values[row] =
      true,
      { key & 127, key >> 8 & 127, key >> 16 & 127, key >> 24 },
      {}
    for k = 1, 2 * datasets do
      values[row][k] = ((draw() >> 11) * 2 ^ -52 - 1) / row ^ 0.75
    end
  end
  local parts = rille.array(values, { device = "cpu" })
  local file = {
    grid_dims = rille.full(4, grid, { dtype = "int32" }),
    grid_starts = rille.zeros(4),
    grid_ends = rille.full(4, grid),
    unified_coords = rille.array(numbers, { dtype = "int32", device = "cpu" }),
  }
  for set = 1, datasets do
    file[set .. "_vals"] = parts[{ {}, 2 * set - 1 }] + rille.i * parts[{ {}, 2 * set }]
  end
  return file
end

---@param count integer
---@param last? integer
---@return rille.Array
local function make_points(count, last)
  local bits = mix(2 + golden * rille.arange(count, { dtype = "int64" })):reshape { -1, 1 }
  local points = (bits >> rille.array({ 0, 8, 16, 24 }, { dtype = "int64" }) & 127):astype "int32"
  if last then points[{ {}, 4 }] = last end
  return points
end

--- Against the formula, in float64, at 256 of the points.
---@param file table<string, any>
---@param points rille.Array
---@param values rille.Array
---@return number
local function error_of(file, points, values)
  local some, numbers = { { 1, -1, #points // 256 } }, file.unified_coords:astype "float64"
  local phases = rille.linalg.matmul(points[some]:to("cpu"):astype "float64", numbers:transpose())
  local terms = rille.exp(2 * math.pi / grid * rille.i * (phases % grid))
    * rille.where(rille.eq(numbers[{ {}, 4 }] % (grid / 2), 0), 1, 2)
  local wrong, whole = 0, 0
  for set = 1, datasets do
    local exact = rille.real(rille.linalg.matmul(terms, file[set .. "_vals"]))
    wrong = wrong + ((values[some][{ {}, set }]:to "cpu" - exact) ^ 2):sum()
    whole = whole + (exact ^ 2):sum()
  end
  return math.sqrt(wrong / whole)
end

--- With a shared index, calls take turns between two values of it, so that each builds its slice.
--- The budget keeps them from making a whole table instead.
---@param case {expected: string, count: integer, dtype: string, calls: integer, memory?: number}
---@return fun(): number, number, string
local function lookups(case)
  return function()
    local file, path = make_file(), os.tmpname()
    rille.save(path, file, { format = "hdf5" })
    local db <close> = rille.spectral.read(path, { dtype = case.dtype, memory = case.memory })
    os.remove(path)
    local is_shared, opts = case.expected == "slice", { base = 0 }
    local points = { make_points(case.count, is_shared and 11 or nil) }
    points[2] = is_shared and make_points(case.count, 12) or points[1]
    local turn, info = 0, nil
    local function call()
      turn = turn % 2 + 1
      local values
      values, info = db:lookup(points[turn], opts)
      return values
    end
    for _ = 1, case.expected == "table" and 8 or 0 do
      call():free()
    end
    local seconds = harness.time(case.calls, function() call():free() end)
    local values = call()
    assert(
      info and info.method == case.expected and info.reused == (case.expected == "table"),
      tostring(info)
    )
    answers.finite(values)
    return seconds, error_of(file, points[turn], values), tostring(info)
  end
end

--- The points are read and the results written. A sum adds two products for each row, dataset and
--- point, in float64. In float32 a GPU instead folds the rows into each subgrid of 32^3 cells, with
--- a complex product and sum, and transforms that by a real FFT of 2.5 n log2 n.
---@param case {expected: string, count: integer, dtype: string}
---@param device string
---@return table
local function work_of(case, device)
  local is_narrow, subgrid = case.dtype == "float32", 32 ^ 3
  local each = 4 * 4 + datasets * (is_narrow and 4 or 8)
  local work = { bytes = case.count * each, dtype = case.dtype }
  if case.expected == "sum" and device == "cuda" and is_narrow then
    work.flops = grid ^ 4 / subgrid * datasets * (8 * rows + 2.5 * subgrid * 15)
  elseif case.expected == "sum" then
    work.flops, work.dtype = 4 * case.count * rows * datasets, "float64"
  elseif case.expected == "slice" then
    work.flops = datasets * 2.5 * grid ^ 3 * math.log(grid ^ 3, 2)
  end
  return work
end

local benchmarks = {}
for _, variant in ipairs {
  { "", "cuda", "float32" },
  { "_double", "cuda", "float64" },
  { "_cpu", "cpu", "float32" },
} do
  local suffix, device, dtype = table.unpack(variant)
  local count, calls = 1 << 22, device == "cpu" and 1 or 20
  for _, case in ipairs {
    { "shared", expected = "slice", count = count, calls = calls, memory = 2e9 },
    {
      "scattered",
      expected = "sum",
      count = device == "cpu" and count >> 6 or count,
      calls = 1,
      memory = 0,
    },
    device == "cuda"
        and { "table", expected = "table", count = count, calls = calls, memory = 24e9 }
      or nil,
  } do
    case.dtype = dtype
    benchmarks[#benchmarks + 1] = {
      name = "spectral." .. case[1] .. suffix,
      device = device,
      measure = lookups(case),
      work = work_of(case, device),
      tolerance = dtype == "float32" and 1e-5 or 1e-12,
      baseline = suffix == "" and rivals.built "spectral" or nil,
    }
  end
end
return benchmarks
