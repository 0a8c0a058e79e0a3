-- How far from the times and frequencies that were solved for a solution may be applied.
local check = require "rille.check"
local grid = require "rille.gains.grid"
local units = require "rille.units"

local reach = {}

local night, beside = 12 * 3600, 2 * 3600 -- seconds
local lone_block_share = 0.05 -- of its frequency

--- A bandpass, or gains of one interval, serve through a night. Gains that follow the time serve
--- beside their scans, or as far as they had to bridge between those.
---@param own rille.gains.Grid
---@return number seconds
local function time_margin(own)
  local middles, margin = grid.middles(own), beside
  if #middles == 1 or own.blocks > #own.windows // 2 and not own.follows_delay then return night end
  for k = 2, #middles do
    margin = math.max(margin, middles[k] - middles[k - 1])
  end
  return math.min(margin, night)
end

--- Refuses times that are far from every scan.
---@param own rille.gains.Grid
---@param times number[]
function reach.check_times(own, times)
  local margin = time_margin(own)
  for _, time in ipairs(times) do
    local low, high = grid.part_near(own.combined_scans or own.scans, time)
    if time < low - margin or time > high + margin then
      check.fail(
        "the gains are for %s to %s, but the data have a row at %s, over %.3g hours from any that "
          .. "was solved for; select the times that they cover, or give extrapolate = true to use "
          .. "the nearest gains",
        units.time_text(own.times[1]),
        units.time_text(own.times[#own.times]),
        units.time_text(time),
        margin / 3600
      )
    end
  end
end

--- Half a block, which is where DP3 ends too. A window's only block reaches at least a share of its
--- frequency, since its width says nothing of how fast the gains change.
---@param centres number[] of all the blocks, rising
---@param low number the edges of a window
---@param high number
---@return number hertz
local function frequency_margin(centres, low, high)
  local first, last = grid.neighbours(centres, low), grid.neighbours(centres, high)
  if centres[first] < low then first = first + 1 end
  if centres[last] > high then last = last - 1 end
  if last <= first then return math.max((high - low) / 2, lone_block_share * high) end
  return math.max(centres[first + 1] - centres[first], centres[last] - centres[last - 1]) / 2
end

--- Refuses frequencies that are far from every spectral window.
---@param own rille.gains.Grid
---@param frequencies number[]
function reach.check_frequencies(own, frequencies)
  if own.follows_delay then return end
  local centres = grid.frequencies(own)
  table.sort(centres)
  local lowest, highest = grid.reach(centres)
  for _, frequency in ipairs(frequencies) do
    local low, high = grid.part_near(own.combined_windows or own.windows, frequency)
    local outside = math.max(low - frequency, frequency - high)
    local is_beyond = frequency < lowest or frequency > highest
    if outside > 0 and (is_beyond or outside > frequency_margin(centres, low, high)) then
      check.fail(
        "the data have a channel at %s, but the nearest gains are for %s to %s; select the "
          .. "channels that they cover, or give extrapolate = true to use those at the edge",
        units.frequency_text(frequency),
        units.frequency_text(low),
        units.frequency_text(high)
      )
    end
  end
end

return reach
