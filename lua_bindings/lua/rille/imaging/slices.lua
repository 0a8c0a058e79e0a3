-- Visibilities cut by time and by channel, for the images of a cube.
local core = require "rille.core"
local options = require "rille.options"

local op = core.operations
local slices = {}

---@param vis rille.Visibilities
---@param names string
---@param index table
---@return rille.Visibilities
local function cut(vis, names, index)
  local part = options.merge(vis)
  for name in names:gmatch "%S+" do
    part[name] = vis[name] and vis[name][index]
  end
  return setmetatable(part, getmetatable(vis))
end

--- Calls `visit` with each part, time by time, and with its index into [row, channel]. Gives the
--- cube's leading lengths.
---@param vis rille.Visibilities
---@param times? rille.Array
---@param per_channel? boolean
---@param visit fun(part: rille.Visibilities, index: table)
---@return integer[]
function slices.each(vis, times, per_channel, visit)
  local shape, channels = { times and #times or nil }, per_channel and #vis.frequency or 1
  shape[#shape + 1] = per_channel and channels or nil
  for step, time in ipairs(times and times:totable() or { 0 }) do
    local rows = times and op.eq(vis.time, time):nonzero() or {}
    local at_time = cut(vis, "data weight flag uvw time antenna1 antenna2", { rows })
    for channel = 1, channels do
      local range = per_channel and { channel, channel } or {}
      local part =
        cut(cut(at_time, "data weight flag", { {}, range }), "frequency channel_width", { range })
      visit(part, { rows, range })
      core.progress("images", (step - 1) * channels + channel, (times and #times or 1) * channels)
    end
  end
  return shape
end

return slices
