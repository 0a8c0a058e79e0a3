-- Large figures, from the array to a saved PNG.
local harness = require "harness"

--- The check is that a spike in one element changes the picture.
---@param shape integer[]
---@param draw fun(a: rille.Array): rille.Figure
---@return fun(): number, number
local function plotting(shape, draw)
  return function()
    local a, path = rille.random.normal(shape, { seed = 1, dtype = "float32" }), os.tmpname()
    local function save()
      draw(a):save(path, { format = "png" })
      local file <close> = assert(io.open(path, "rb"))
      return file:read "a"
    end
    local seconds, plain = harness.time(1, save), save()
    a:put(a.size // 3, 1e4)
    local is_seen = save() ~= plain
    os.remove(path)
    return seconds, is_seen and 0 or 1
  end
end

local benchmarks = {}
for _, device in ipairs { "cuda", "cpu" } do
  for _, work in ipairs { { "line", { 10000000 } }, { "image", { 8192, 8192 } } } do
    benchmarks[#benchmarks + 1] = {
      name = ("plot.%s_%s"):format(work[1], device),
      device = device,
      measure = plotting(work[2], rille.plot[work[1]]),
      tolerance = 0,
    }
  end
end
return benchmarks
