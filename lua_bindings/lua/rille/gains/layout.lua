-- Making a grid: for a solve, as the engine divides its times and channels, or for an H5parm.
local core = require "rille.core"
local gaps = require "rille.radio.gaps"
local steps = require "rille.radio.steps"

local layout = {}

--- Whether the option `combine` takes all the scans, or all the windows, as one.
---@param opts {combine?: string}
---@param parts "scans"|"windows"
---@return boolean
local function combines(opts, parts) return opts.combine == parts or opts.combine == "both" end

--- The starts of the intervals, and the steps of the longest.
---@param scans integer[] their starts
---@param solint integer
---@return integer[], integer
local function divide_scans(scans, solint)
  local starts, longest = {}, 0
  for scan = 1, #scans - 1 do
    local length = scans[scan + 1] - scans[scan]
    length = solint > 0 and math.min(solint, length) or length
    for step = scans[scan], scans[scan + 1] - 1, length do
      starts[#starts + 1] = step
    end
    longest = math.max(longest, length)
  end
  starts[#starts + 1] = scans[#scans]
  return starts, longest
end

--- The starts of the blocks.
---@param windows integer[] their starts
---@param nchan integer
---@return integer[]
local function divide_windows(windows, nchan)
  local starts = {}
  for window = 1, #windows - 1 do
    local channels = windows[window + 1] - windows[window]
    local count = nchan > 0 and math.max(channels // nchan, 1) or 1
    for k = 0, count - 1 do
      starts[#starts + 1] = windows[window] + k * channels // count
    end
  end
  starts[#starts + 1] = windows[#windows]
  return starts
end

--- The starts and the edges of the parts, which become one if they are combined; and then
--- also the edges that they had.
---@param starts integer[]
---@param edges number[]
---@param is_combined boolean
---@return integer[], number[], number[]?
local function combined(starts, edges, is_combined)
  if not is_combined then return starts, edges end
  return { 1, starts[#starts] }, { edges[1], edges[#edges] }, #edges > 2 and edges or nil
end

--- The grid of a solve, for options that the engine or the caller has checked.
---@param vis rille.Visibilities
---@param times number[] the distinct ones
---@param step_of? integer[] the step of each
---@param directions integer
---@param opts {solint?: integer, nchan?: integer, slots?: integer[], combine?: string}
---@return rille.gains.Grid
function layout.for_solve(vis, times, step_of, directions, opts)
  local own = { times = times, step_of = step_of, slots = {}, is_averaged = vis.averaged }
  local middles = steps.middles(times, step_of)
  local scans = gaps.scans_of(vis, times, step_of)
  scans, own.scans, own.combined_scans =
    combined(scans, gaps.edges(middles, scans), combines(opts, "scans"))
  local starts, longest = divide_scans(scans, opts.solint or 0)
  own.interval_starts = starts
  for k = 1, directions do
    own.slots[k] = math.min(opts.slots and opts.slots[k] or 1, longest)
  end

  own.channels = core.totable(vis.frequency)
  own.widths = vis.channel_width and core.totable(vis.channel_width)
  local windows = gaps.windows_of(vis)
  local edges = gaps.edges(own.channels, windows, own.widths)
  windows, own.windows, own.combined_windows =
    combined(windows, edges, combines(opts, "windows"))
  own.block_starts = divide_windows(windows, opts.nchan or 0)
  own.blocks = #own.block_starts - 1
  return own
end

--- The band of a file that has only the centres of its blocks. A block may be far wider than its
--- distance from the next one shows, so this is generous towards the gaps.
---@param centres number[]
---@return number[] edges
local function guess_windows(centres)
  if #centres == 1 then return { centres[1] / 2, centres[1] * 1.5 } end
  local edges = gaps.edges(centres, gaps.windows(centres))
  local first, last = edges[1] == edges[2], edges[#edges - 1] == edges[#edges]
  if first then edges[1] = 0.75 * edges[1] end
  if last then edges[#edges] = 1.25 * edges[#edges] end
  for k = 2, #edges - 1, 2 do
    local middle = (edges[k] + edges[k + 1]) / 2
    edges[k], edges[k + 1] =
      math.min(1.25 * edges[k], middle), math.max(0.75 * edges[k + 1], middle)
  end
  return edges
end

--- The grid of an H5parm, in which each time is an interval and each frequency a block.
---@param times number[]
---@param frequencies number[]
---@param directions integer
---@param known table<string, number[]?> those of the grid's edges that the file gives
---@return rille.gains.Grid
function layout.for_file(times, frequencies, directions, known)
  return {
    times = times,
    interval_starts = divide_scans({ 1, #times + 1 }, 1),
    scans = known.scans or gaps.edges(times, gaps.scans(times)),
    slots = core.totable(core.full(directions, "int64", "cpu", 1)),
    channels = frequencies,
    blocks = #frequencies,
    block_starts = divide_windows({ 1, #frequencies + 1 }, 1),
    windows = known.windows or guess_windows(frequencies),
    combined_scans = known.combined_scans,
    combined_windows = known.combined_windows,
  }
end

return layout
