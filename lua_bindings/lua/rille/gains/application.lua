-- Correcting, corrupting and subtracting.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local fuse = require "rille.fuse"
local model = require "rille.gains.model"
local options = require "rille.options"
local reach = require "rille.gains.reach"
local sampling = require "rille.gains.sampling"
local sky = require "rille.radio.sky"
local steps = require "rille.radio.steps"
local visibilities = require "rille.radio.visibilities"

local application = {}

--- A function that gives the engine's table of gains for a direction.
---@param solution rille.gains.Solution
---@param vis rille.Visibilities
---@param opts table
---@return fun(direction: integer): table
local function tables_for(solution, vis, opts)
  if visibilities.check(vis).data.size == 0 then check.fail "the visibilities have no samples" end
  if not core.operations.isfinite(vis.time):all() then check.fail "every time must be finite" end
  local lone = #solution.polarisations == 1 and solution.polarisations[1]
  if lone and lone:find "^[XYRL][XYRL]$" and table.concat(vis.products) ~= lone then
    check.fail("the gains are of %s alone; select that product", lone)
  end
  local positions, times = steps.distinct_times(sampling.on_clock(solution, vis.time, vis))
  local frequencies = core.totable(vis.frequency)
  if not opts.extrapolate then
    reach.check_times(solution.grid, times)
    reach.check_frequencies(solution.grid, frequencies)
  end
  local lookup = { is_linear = opts.interpolation == "linear" }
  return function(direction)
    local gains = sampling.at(solution, times, frequencies, direction, lookup)
    return {
      gains = sampling.for_antennas(solution, gains, vis, opts.missing),
      times = positions,
      channels = core.sequence(#frequencies, "int32", "cpu", 1, 1),
    }
  end
end

for name, corrects in pairs { apply = true, corrupt = false } do
  application[name] = function(solution, vis, opts)
    opts = options.read(opts, described.GainApplyOptions)
    local gains = tables_for(solution, vis, opts)(sampling.direction(solution, opts.direction))
    -- Correcting scales the noise with the data. Corrupting makes a model, or data that get their
    -- noise afterwards.
    local scales_weights = opts.weights or corrects and opts.weights == nil
    local data, flag, weight = core.apply_gains(vis, gains, corrects, scales_weights)
    -- Gains carry data from any unit to that of their model, or back.
    return vis:with { data = data, flag = flag, weight = weight, unit = vis.unit == "Jy" and "Jy" }
  end
end

--- How a sky divides into the solution's directions: by their patches, or if they name none that it
--- has, by position. A lone direction then takes all of it, or serves any patches that are chosen.
---@param solution rille.gains.Solution
---@param given rille.Sky
---@param is_chosen boolean
---@return string|string[][]|nil
local function patches_for(solution, given, is_chosen)
  local members, groups, any_known = sky.members(given), {}, false
  if #solution.directions == 1 and is_chosen then return nil end
  for k, direction in ipairs(solution.directions) do
    -- The sky may have patches that are in no direction, so the lost ones cannot be inferred.
    local is_cut = sampling.is_cut(direction.name)
    if is_cut and not direction.patches then
      check.fail(
        "the file cut the name of direction %d short, so not all its patches are known; list them, "
          .. 'as in solution.directions[%d].patches = { "a", "b" }',
        k,
        k
      )
    end
    local whole = direction.name:sub(2, -2) -- a patch's own name may have a comma
    groups[k] = not is_cut and members[whole] and { whole } or direction.patches or { whole }
    any_known = any_known or members[groups[k][1]] ~= nil
  end
  return any_known and groups or #groups == 1 and "merged" or nil
end

-- Visibilities may be most of the memory, so these work in place.
local add = fuse.fuse(function(a, b) return a + b end)
local subtract = fuse.fuse(function(a, b) return a - b end)

--- The sum of the corrupted models, and the flags with those of gains that are missing.
---@param solution rille.gains.Solution
---@param vis rille.Visibilities
---@param given any the model
---@param opts table
---@return rille.Array, rille.Array?
local function corrupted_sum(solution, vis, given, opts)
  local table_of, count = tables_for(solution, vis, opts), #solution.directions
  local own = model.read(
    given,
    vis,
    core.kind(given) == "sky" and patches_for(solution, given, opts.directions ~= nil) or nil
  )
  if #own.directions ~= count and count > 1 then
    check.fail("the model has %d directions, but the solution has %d", #own.directions, count)
  end
  local chosen = {}
  for _, entry in ipairs(opts.directions or {}) do
    local names = (#own.directions > count or own.sources) and own or solution
    chosen[sampling.direction(names, entry)] = true
  end
  local total, flag, part = nil, vis.flag, options.merge(vis)
  part.weight, part.flag = nil, nil
  for direction = 1, #own.directions do
    if chosen[direction] or not opts.directions then
      part.data = model.visibilities(own, direction, vis, opts.smearing)
      local data, lost = core.apply_gains(part, table_of(math.min(direction, count)), false)
      if data.dtype ~= vis.data.dtype then data = core.copy(data, "complex128") end
      if total then
        add:into(total, total, data)
        data:free()
      end
      total, flag = total or data, flag and flag | lost or lost
    end
  end
  total = total or core.full(vis.data.shape, vis.data.dtype, vis.data.context, 0)
  return total.dtype == vis.data.dtype and total or core.copy(total, vis.data.dtype), flag
end

for name, subtracts in pairs { predict = false, subtract = true } do
  application[name] = function(solution, vis, given, opts)
    opts = options.read(opts, described.GainModelOptions)
    local total, flag = corrupted_sum(solution, vis, given, opts)
    if subtracts then subtract:into(total, vis.data, total) end
    return vis:with { data = total, flag = flag }
  end
end

return application
