-- Weighted averages of visibilities over channels and over time.
local contract = require "rille.contract"
local core = require "rille.core"
local options = require "rille.options"

local schema = contract.schemas("radio").VisibilitiesAverageOptions

--- A new set whose weights are the sums of the old. Flagged and non-finite samples take no part.
---@param vis rille.Visibilities
---@param opts rille.VisibilitiesAverageOptions
---@return rille.Visibilities
return function(vis, opts)
  local arrays = core.average(vis, options.read(opts, schema))
  if vis.data.size == 0 then return vis end
  local absent = { exposure = false, scan = false, channel_width = false, window = false }
  return vis:with(options.merge(absent, arrays, { averaged = true }))
end
