-- Fits whose least-squares answer is known: the noise is orthogonal to the model's slopes there.
local honesty = require "support.honesty"
local on_each_device = require "support.devices"
local rille = require "rille"

local between, decades, one_of = honesty.between, honesty.decades, honesty.one_of
local exp = rille.exp

local function near(value, factor) return value * decades(1 / factor, factor) end

--- A factor in the model may start right, at zero, at 1, or wrong by many decades.
local function start_of(factor) return one_of { near(factor, 2), near(factor, 1e12), 0, 1 } end

--- Each gives the model, the answer, the model's slopes there, and a start. `u` runs from 0 to 1.
local kinds = {}

function kinds.polynomial(u, size, unit)
  local answer, slopes, start = {}, {}, {}
  for k = 1, math.random(5) do
    slopes[k] = (u * unit) ^ (k - 1)
    answer[k] = math.random(5) == 1 and 0 or between(-1, 1) * size / unit ^ (k - 1)
    start[k] = start_of(answer[k])
  end
  local function model(p)
    local sum = 0
    for k, slope in ipairs(slopes) do
      sum = sum + p[k] * slope
    end
    return sum
  end
  return model, answer, slopes, start
end

function kinds.decay(u, size, unit)
  local t, life, base = u * unit, unit * decades(0.1, 1), size * one_of { 0, 1, 1e4 }
  local function model(p) return p[1] * exp(-t / p[2]) + p[3] end
  local fall = exp(-t / life)
  return model,
    { size, life, base },
    { fall, fall * t, u * 0 + 1 },
    { base == 0 and start_of(size) or near(size, 3), near(life, 3), base * between(0.9999, 1.0001) }
end

function kinds.power(u, size, unit)
  local x, index = (1 + 9 * u) * unit ^ 0.1, between(-3, 3)
  local function model(p) return p[1] * x ^ p[2] end
  return model,
    { size, index },
    { x ^ index, x ^ index * rille.log(x) },
    { start_of(size), index + between(-0.5, 0.5) }
end

function kinds.line(u, size, width)
  local centre = width * one_of { 0, decades(1, 1e8) }
  local x = centre + (u - 0.45) * 10 * width
  local function model(p) return p[1] * exp(-((x - p[2]) / p[3]) ^ 2 / 2) end
  local shape, z = model { 1, centre, width }, (x - centre) / width
  return model,
    { size, centre, width },
    { shape, shape * z, shape * z * z },
    { start_of(size), centre + between(-0.5, 0.5) * width, near(width, 1.5) }
end

function kinds.saturation(u, size, unit)
  local x, half = u * unit, unit * decades(0.05, 2)
  local function model(p) return p[1] * x / (math.abs(p[2]) + x) end
  return model,
    { size, half },
    { x / (half + x), x / (half + x) ^ 2 },
    { start_of(size), near(half, 5) }
end

local function orthogonal_noise(slopes, seed)
  local basis = {}
  local function reject(vector)
    for _ = 1, 2 do
      for _, unit in ipairs(basis) do
        vector = vector - unit * (unit * vector):sum()
      end
    end
    return vector / rille.linalg.norm(vector)
  end
  for k, slope in ipairs(slopes) do
    basis[k] = reject(slope)
  end
  return reject(rille.random.normal(#slopes[1], { seed = seed }))
end

local function attempt(seed)
  local name = one_of { "polynomial", "decay", "power", "line", "saturation" }
  local u, size = rille.linspace(0, 1, math.random(12, 60)), decades(1e-30, 1e30)
  local model, answer, slopes, start = kinds[name](u, size, decades(1e-15, 1e15))
  local clean, noise = model(answer), one_of { 0, decades(1e-10, 0.03) }
  local range = rille.linalg.norm(name == "decay" and clean - answer[3] or clean)
  local data = clean + noise * range * orthogonal_noise(slopes, seed)
  local weight = one_of { 1, 1 / size }
  local best, info = rille.fit(
    function(p) return (model(p) - data) * weight end,
    start,
    { quiet = true }
  )
  local worst = 0
  for k, exact in ipairs(answer) do
    local is_even = name == "line" and k == 3 or name == "saturation" and k == 2
    local off = math.abs((is_even and math.abs(best[k]) or best[k]) - exact)
    worst = rille.maximum(worst, off == 0 and 0 or off / info.error[k])
  end
  local about = "%s of size %.0e with noise %.0e from %.0e: %s after %d"
  return info.converged,
    worst,
    1,
    about:format(name, size, noise, start[1], info.reason, info.iterations)
end

on_each_device("a converged fit", function()
  it(
    "is within its stated error",
    function() honesty.judge("Fits", { quick = 60, count = 1000 }, attempt) end
  )
end)
