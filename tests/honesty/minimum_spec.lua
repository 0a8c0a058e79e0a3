-- Functions with one minimum, which is moved, turned, stretched and lifted at random.
local honesty = require "support.honesty"
local rille = require "rille"

local between, decades, one_of = honesty.between, honesty.decades, honesty.one_of

local function sum_of(term)
  return function(z)
    local sum = 0
    for _, value in ipairs(z) do
      sum = sum + term(value)
    end
    return sum
  end
end

--- Each is least, and zero, at the origin.
local shapes = {
  bowl = sum_of(function(z) return z * z end),
  quartic = sum_of(function(z) return z ^ 4 end),
  lopsided = sum_of(function(z) return math.exp(z) - z - 1 end),
  cone = function(z)
    return math.sqrt(sum_of(function(v) return v * v end)(z))
  end,
  kinked = sum_of(math.abs),
  well = function(z)
    return 1 - 1 / (1 + sum_of(function(v) return v * v end)(z))
  end,
  banana = function(z)
    local sum = z[1] ^ 2
    for k = 2, #z do
      sum = sum + 100 * (z[k] - z[1] ^ 2) ^ 2
    end
    return sum
  end,
  ["kinked banana"] = function(z)
    local sum = z[1] ^ 2
    for k = 2, #z do
      sum = sum + 100 * math.abs(z[k] - z[1] ^ 2)
    end
    return sum
  end,
}
local names =
  { "bowl", "bowl", "quartic", "lopsided", "cone", "kinked", "well", "banana", "kinked banana" }

--- A reflection in a random plane, and then a stretch of each axis.
local function mixing(n, narrowness)
  local normal, stretch, length = {}, {}, 0
  for k = 1, n do
    normal[k], stretch[k] = between(-1, 1), decades(1 / narrowness, 1)
    length = length + normal[k] ^ 2
  end
  return function(y)
    local along, z = 0, {}
    for k = 1, n do
      along = along + 2 * normal[k] * y[k] / length
    end
    for k = 1, n do
      z[k] = (y[k] - along * normal[k]) * stretch[k]
    end
    return z
  end
end

local function attempt()
  local name, n = one_of(names), math.random(6)
  if name == "kinked banana" then n = math.random(2, 3) end
  local is_single = name ~= "quartic" and math.random(10) == 1
  local is_plain = is_single or name == "quartic" or name:find "banana"
  local mix = mixing(n, is_plain and 2 or decades(1, 1e3))
  local size, lift = decades(1e-30, 1e30), one_of { 0, decades(1e-3, is_plain and 1 or 1e3) }
  local answer, units, start = {}, {}, {}
  for k = 1, n do
    units[k] = name == "bowl" and decades(1e-9, 1e9) or decades(1e-30, 1e30)
    answer[k] = units[k] * one_of { 0, between(-3, 3), decades(1, 1e6) }
    local is_blind = name == "bowl" and answer[k] ~= 0 and not is_single and math.random(3) == 1
    start[k] = is_blind and 1 or answer[k] + units[k] * between(0.5, 3) * one_of { -1, 1 }
  end
  local function height(p)
    local y = {}
    for k = 1, n do
      y[k] = (p[k] - answer[k]) / units[k]
    end
    local value = lift + shapes[name](mix(y))
    return size * (is_single and string.unpack("f", string.pack("f", value)) or value)
  end
  local best, info = rille.minimize(height, start, { quiet = true })
  local worst = 0
  for k, exact in ipairs(answer) do
    worst = rille.maximum(worst, math.abs(best[k] - exact) / info.error[k])
  end
  local about = "%s in %d, lifted by %.0e%s: %s after %d values"
  local precision = is_single and " in float32" or ""
  return info.converged,
    worst,
    1,
    about:format(name, n, lift, precision, info.reason, info.evaluations)
end

describe("a converged minimum", function()
  it(
    "is within its stated error",
    function() honesty.judge("Minima", { quick = 100, count = 1000 }, attempt) end
  )
end)
