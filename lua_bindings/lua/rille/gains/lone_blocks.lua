-- Solving the blocks of a failed interval one by one.
--
-- An interval's blocks share their start, their pace and their stop. One that is far fainter than
-- the rest, such as the edge of a band, may so fail although it converges alone. Alone, each block
-- also has an outcome of its own, which tells the user where a failure lies.
local core = require "rille.core"
local options = require "rille.options"
local records = require "rille.gains.info"

local lone_blocks = {}

local usual_iterations = 500

--- The intervals that may gain from it. Blocks that a constraint joins cannot be parted, and a
--- caller who has bounded the work, or asked for DP3's iterates, gets no more.
---@param result table from the engine
---@param vis rille.Visibilities
---@param opts table
---@return integer[]
function lone_blocks.failed_intervals(result, vis, opts)
  local most, failed = opts.max_iterations or usual_iterations, {}
  local are_joined = opts.smoothness or opts.constraint or opts.mode:find "^tec"
  local is_bounded = most < usual_iterations or most == opts.min_iterations
  local needs_spacing = opts.smearing and not vis.channel_width
  if are_joined or is_bounded or needs_spacing or opts.method == "plain" then return failed end
  for k, interval in ipairs(result.gains.shape[2] > 1 and result.intervals or {}) do
    if interval.reason ~= "converged" and interval.reason ~= "no data" then
      failed[#failed + 1] = k
    end
  end
  return failed
end

--- The data and the model of some channels.
---@param vis rille.Visibilities
---@param own rille.gains.Model
---@param first integer
---@param last integer
---@return rille.Visibilities, rille.gains.Model
function lone_blocks.part(vis, own, first, last)
  local part, range = options.merge(vis), { first, last }
  for _, name in ipairs { "data", "weight", "flag" } do
    part[name] = vis[name] and core.copy(vis[name][{ {}, range }])
  end
  for _, name in ipairs { "frequency", "channel_width", "window" } do
    part[name] = vis[name] and core.copy(vis[name][{ range }])
  end
  local array = own.array and core.copy(own.array[{ {}, {}, range }])
  return setmetatable(part, getmetatable(vis)), options.merge(own, { array = array })
end

--- Replaces the gains and the outcomes of the failed intervals. Each gets the gravest reason of its
--- blocks, and the list of those that did not converge.
---@param result table from the engine
---@param failed integer[]
---@param solve fun(block: integer): table gives the engine's result for that block alone
function lone_blocks.solve(result, failed, solve)
  local chosen = core.from_table(failed, "int64", result.gains.context)
  local gains, errors = {}, core.totable(result.errors)
  for _, k in ipairs(failed) do
    result.intervals[k].reason, result.intervals[k].failed_blocks, errors[k] = "no data", {}, 0
  end
  for block = 1, result.gains.shape[2] do
    local alone = solve(block)
    gains[block] = alone.gains[chosen]
    for _, k in ipairs(failed) do
      local whole, own, bound = result.intervals[k], alone.intervals[k], alone.errors[k]
      whole.reason = records.graver(whole.reason, own.reason)
      whole.iterations = math.max(whole.iterations, own.iterations)
      if own.reason ~= "no data" then
        errors[k] = math.max(errors[k], bound == bound and bound or math.huge)
        if own.reason ~= "converged" then table.insert(whole.failed_blocks, block) end
      end
    end
  end
  result.gains[chosen] = core.concatenate(gains, 2)
  result.errors = core.from_table(errors, "float64", "cpu")
end

return lone_blocks
