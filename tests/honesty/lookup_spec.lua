-- Databases of sums of a few cosines, whose values anywhere are those sums.
local honesty = require "support.honesty"
local on_each_device = require "support.devices"
local rille = require "rille"

local between, decades, one_of = honesty.between, honesty.decades, honesty.one_of

--- A function of points [..., axis] in turns. If its waves are in phase, it has one sharp peak.
local function draw_function(shape)
  local waves, unit, is_peaked = {}, decades(1e-12, 1e12), math.random() < 0.3
  for k = 1, math.random(1, 30) do
    local numbers = {}
    for axis, length in ipairs(shape) do
      numbers[axis] = math.random(-((length - 1) // 2), (length - 1) // 2)
    end
    waves[k] = {
      numbers = numbers,
      size = unit * (is_peaked and 1 or decades(1e-4, 1)),
      phase = is_peaked and 0 or between(0, 7),
    }
  end
  return function(turns)
    local sum = 0
    for _, wave in ipairs(waves) do
      local angle = 2 * math.pi * (turns * wave.numbers):sum { axis = -1 } + wave.phase
      sum = sum + wave.size * rille.cos(angle)
    end
    return sum
  end
end

--- All the grid's points in turns, [N_1, ..., N_n, axis].
local function grid_of(shape)
  local axes, zeros = {}, rille.zeros(shape)
  for axis, length in ipairs(shape) do
    local own = { 1, 1, 1 }
    own[axis] = length
    local turns = rille.arange(0, length - 1) / length
    axes[axis] = zeros + turns:reshape { table.unpack(own, 1, #shape) }
  end
  return rille.stack(axes, { axis = -1 })
end

on_each_device("spectral lookups", function()
  it("are within their bounds", function()
    honesty.judge("Spectral lookups", { quick = 40 }, function(k)
      local shape, starts, periods, ends = {}, {}, {}, {}
      for axis = 1, math.random(3) do
        shape[axis], periods[axis] = math.random(3, 24), decades(1e-6, 1e6)
        starts[axis] = periods[axis] * between(-3, 3)
        ends[axis] = starts[axis] + periods[axis]
      end
      local f, dtype = draw_function(shape), one_of { "float64", "float32" }
      local samples = f(grid_of(shape))
      local db <close> = rille.spectral.build(
        { f = samples },
        { starts = starts, ends = ends, dtype = dtype, tolerance = 1e-13 }
      )
      -- The points are all over several periods, or crowd round the peak.
      local turns = (rille.random.uniform({ 200, #shape }, { seed = k }) - 0.5) * one_of { 5, 0.05 }
      local method = one_of { "sum", "table", #shape > 1 and "slice" or "auto", "on the grid" }
      if method == "slice" then turns[{ {}, 1 }] = between(0, 1) end
      local values, info
      if method == "on the grid" then
        local indices = rille.floor(turns * shape) % shape
        turns, values, info = indices / shape, db:lookup(indices, { base = 0 })
      else
        local tolerance = decades(#shape == 3 and 1e-3 or 1e-6, 0.1)
        values, info =
          db:evaluate(turns * periods + starts, { method = method, tolerance = tolerance })
      end
      local rounding = (dtype == "float32" and 1e-5 or 1e-12) * 10
      local distance = rille.abs(values:flatten() - f(turns)):max() / (samples ^ 2):mean() ^ 0.5
      return info.converged, distance, info.bound + rounding, method .. ", " .. dtype
    end)
  end)
end)
