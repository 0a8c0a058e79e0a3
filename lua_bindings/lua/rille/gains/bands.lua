-- Which block of a solution serves which frequency.
--
-- Channels come window by window, and spectral windows may overlap. Each has its own electronics,
-- so a channel must then get the gains of its own window, which its frequency alone may not tell.
local check = require "rille.check"
local gaps = require "rille.radio.gaps"
local grid = require "rille.gains.grid"
local units = require "rille.units"

local bands = {}

--- A run of channels without a gap.
---@class rille.gains.Window
---@field first integer
---@field last integer
---@field low number its lowest frequency
---@field high number
---@field spacing number
---@field axis? rille.gains.Axis

--- Whether two frequencies are one, but for rounding.
---@param a number
---@param b number
---@return boolean
local function coincide(a, b) return math.abs(a - b) <= 1e-9 * math.abs(a) end

---@param channels number[]
---@param widths? number[]
---@return rille.gains.Window[]
local function windows_of(channels, widths)
  local windows, starts = {}, gaps.windows(channels, widths)
  for k = 1, #starts - 1 do
    local first, last = starts[k], starts[k + 1] - 1
    windows[k] = {
      first = first,
      last = last,
      low = math.min(channels[first], channels[last]),
      high = math.max(channels[first], channels[last]),
      spacing = last > first and math.abs(channels[first + 1] - channels[first]) or 0,
    }
  end
  return windows
end

--- Whether a solution has several blocks, and windows that share or interleave their frequencies.
---@param own rille.gains.Grid
---@return boolean
function bands.overlap(own)
  local windows = own.blocks > 1 and windows_of(own.channels, own.widths) or {}
  table.sort(windows, function(a, b) return a.low < b.low end)
  for k = 2, #windows do
    local low, high = windows[k].low, windows[k - 1].high
    if low < high or coincide(low, high) then return true end
  end
  return false
end

--- A frequency that is in two blocks, if there is one.
---@param axis rille.gains.Axis
---@return number?
function bands.shared_frequency(axis)
  for k = 2, #axis.points do
    local is_shared = coincide(axis.points[k - 1], axis.points[k])
    if is_shared and axis.cell_of[k - 1] ~= axis.cell_of[k] then return axis.points[k] end
  end
end

--- The frequencies of a solution's H5parm, and for each a channel of its block. Blocks of unequal
--- size keep their means as in DP3, unless finer channels are known to lie behind the solved ones.
---@param own rille.gains.Grid
---@param axis rille.gains.Axis that of its frequencies
---@return number[], number[]
function bands.coordinates(own, axis)
  if own.is_interleaved or bands.overlap(own) then return grid.each_point(axis) end
  return grid.coordinates(axis, not own.is_averaged)
end

---@param axis rille.gains.Axis
---@param frequency number
---@return boolean
local function has_channel(axis, frequency)
  return coincide(axis.points[grid.neighbours(axis.points, frequency)], frequency)
end

---@param frequency number
local function refuse_choice(frequency)
  check.fail(
    "the solution's spectral windows overlap, and a channel at %s may be of either; apply it to "
      .. "just the channels that were solved for and then select, or solve each window alone",
    units.frequency_text(frequency)
  )
end

--- The window that has a channel at a frequency, or else covers it, or else is nearest.
---@param windows rille.gains.Window[]
---@param frequency number
---@param may_guess boolean
---@return rille.gains.Window
local function window_at(windows, frequency, may_guess)
  local best, least, block, is_choice = nil, math.huge, nil, false
  for _, window in ipairs(windows) do
    local outside = math.max(window.low - frequency, frequency - window.high) - window.spacing / 2
    local distance = has_channel(window.axis, frequency) and -1 or math.max(outside, 0)
    local own = grid.place_at(window.axis, frequency)
    if distance < least then
      best, least, block, is_choice = window, distance, own, false
    elseif distance == least and own ~= block then
      is_choice = true
    end
  end
  if is_choice and not may_guess then refuse_choice(frequency) end
  return best --[[@as rille.gains.Window]]
end

--- The only window that has all the channels of a run, if there is one.
---@param windows rille.gains.Window[]
---@param frequencies number[]
---@param run rille.gains.Window
---@return rille.gains.Window?
local function window_with(windows, frequencies, run)
  local found = {}
  for _, window in ipairs(windows) do
    local k = run.first
    while k <= run.last and has_channel(window.axis, frequencies[k]) do
      k = k + 1
    end
    if k > run.last then found[#found + 1] = window end
  end
  return #found == 1 and found[1] or nil
end

--- As `bands.locate`, where windows overlap. Gains are blended within one window only.
---@param own rille.gains.Grid
---@param frequencies number[]
---@param opts rille.gains.Lookup
---@return rille.gains.Located
local function locate_by_window(own, frequencies, opts)
  local windows, are_own = windows_of(own.channels, own.widths), #frequencies == #own.channels
  for k, frequency in ipairs(frequencies) do
    are_own = are_own and coincide(frequency, own.channels[k])
  end
  for _, window in ipairs(windows) do
    window.axis = grid.frequency_axis(own, window.first, window.last)
  end
  local near, far, share = {}, {}, {}
  for _, run in ipairs(are_own and windows or windows_of(frequencies)) do
    local whole = are_own and run or window_with(windows, frequencies, run)
    for k = run.first, run.last do
      local axis = (whole or window_at(windows, frequencies[k], opts.may_guess or false)).axis
      ---@cast axis rille.gains.Axis
      near[k] = grid.place_at(axis, frequencies[k])
      if opts.is_linear then
        near[k], far[k], share[k] = grid.places_around(axis, frequencies[k])
      end
    end
  end
  return opts.is_linear and { near = near, far = far, share = share } or { near = near }
end

--- The block for each frequency.
---@param own rille.gains.Grid
---@param frequencies number[]
---@param opts rille.gains.Lookup
---@return rille.gains.Located
function bands.locate(own, frequencies, opts)
  if bands.overlap(own) then return locate_by_window(own, frequencies, opts) end
  local axis = grid.frequency_axis(own)
  for _, frequency in ipairs(own.is_interleaved and not opts.may_guess and frequencies or {}) do
    if not has_channel(axis, frequency) then refuse_choice(frequency) end
  end
  if opts.is_linear then return grid.locate_between(axis, frequencies) end
  return grid.locate(axis, frequencies, bands.coordinates(own, axis))
end

return bands
