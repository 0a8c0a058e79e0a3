-- Choosing samples by row, channel and product, to keep them or to flag them.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local options = require "rille.options"
local places = require "rille.radio.places"
local units = require "rille.units"

local op = core.operations
local selection = {}

--- Either end of the limits may be nil.
---@param values rille.Array
---@param limits table
---@param what string
---@param parse fun(value: any, what: string): number
---@return rille.Array
local function within(values, limits, what, parse)
  for key in pairs(limits) do
    if key ~= 1 and key ~= 2 then check.fail("%s is {lowest, highest}", what) end
  end
  local function bound(value, default)
    return (value == nil or value == default) and default or parse(value, what)
  end
  return op.ge(values, bound(limits[1], -math.huge)) & op.le(values, bound(limits[2], math.huge))
end

--- One position or a range, as a range that counts from 1.
---@param named integer|table
---@param base? integer
---@return table
local function range_of(named, base)
  local range = type(named) == "table" and options.merge(named) or { named, named }
  local first, last, step = range[1], range[2], range[3]
  if
    check.is_whole(first)
    and check.is_whole(last)
    and check.is_whole(step)
    and 0 <= first
    and first < last
    and last - first < step
  then
    check.fail(
      "{%d, %d, %d} is a range whose step passes its end; give a list as rille.array{...}",
      first,
      last,
      step
    )
  end
  for k = 1, base == 0 and 2 or 0 do
    if check.is_whole(range[k]) and range[k] >= 0 then range[k] = range[k] + 1 end
  end
  return range
end

--- Positions along an axis of `length`: those named, in their order, that pass all the masks.
---@param vis rille.Visibilities
---@param length integer
---@param named any
---@param masks rille.Array[]
---@param base? integer
---@return rille.Array? nil for all
local function choose(vis, length, named, masks, base)
  if named == nil and #masks == 0 then return nil end
  local positions = core.sequence(length, "int64", vis.data.context, 1, 1)
  if named ~= nil then
    local entry = check.is_array(named) and core.to(named, positions.context)
      or range_of(named, base)
    positions = core.reshape(core.get(positions, { entry }, nil, base), -1)
  end
  for _, mask in ipairs(masks) do
    positions = positions[mask[positions]]
  end
  return positions
end

---@param vis rille.Visibilities
---@param opts rille.Criteria
---@param join_ends function makes a row's answer from those of its two antennas
---@return rille.Array?
local function choose_rows(vis, opts, join_ends)
  local masks = {}
  if opts.antennas then
    local listed = places.antenna_mask(vis.antennas, opts.antennas, vis.data.context, opts.base)
    masks[#masks + 1] = join_ends(listed[vis.antenna1], listed[vis.antenna2])
  end
  if opts.time then masks[#masks + 1] = within(vis.time, opts.time, "time", units.time) end
  if opts.length then
    local uvw = vis.uvw or check.fail "the visibilities have no uvw"
    masks[#masks + 1] =
      within(op.hypot(uvw[{ {}, 1 }], uvw[{ {}, 2 }]), opts.length, "length", check.finite)
  end
  if opts.autocorrelations ~= nil then
    masks[#masks + 1] = (opts.autocorrelations and op.eq or op.ne)(vis.antenna1, vis.antenna2)
  end
  return choose(vis, #vis.data, opts.rows, masks, opts.base)
end

---@param vis rille.Visibilities
---@param opts rille.Criteria
---@return rille.Array?
local function choose_channels(vis, opts)
  local masks =
    { opts.frequency and within(vis.frequency, opts.frequency, "frequency", units.frequency) }
  return choose(vis, #vis.frequency, opts.channels, masks, opts.base)
end

---@param vis rille.Visibilities
---@param wanted any
---@return rille.Array?, string[]?
local function choose_products(vis, wanted)
  if not wanted then return nil end
  local stored, positions, names = {}, {}, {}
  for k, name in ipairs(vis.products) do
    stored[name] = k
  end
  for k, name in ipairs(type(wanted) == "table" and wanted or { wanted }) do
    names[k] = tostring(name):upper()
    positions[k] = stored[names[k]]
      or check.fail(
        "there is no product %s, only %s; vis:stokes forms Stokes parameters",
        names[k],
        table.concat(vis.products, ", ")
      )
  end
  return core.from_table(positions, "int64", vis.data.context), names
end

--- The chosen samples as a new set. A row passes `antennas` if both of its antennas are listed.
---@param vis rille.Visibilities
---@param criteria rille.Criteria
---@return rille.Visibilities
function selection.select(vis, criteria)
  local opts = options.read(criteria, described.Criteria)
  local rows, channels = choose_rows(vis, opts, op.logical_and), choose_channels(vis, opts)
  local products, names = choose_products(vis, opts.products)
  local changes = { products = names }
  local function narrow(fields, positions, axis)
    for name in fields:gmatch "%S+" do
      local a = changes[name] or vis[name]
      if a and positions then changes[name] = a:take(positions, { axis = axis }) end
    end
  end
  narrow("uvw time exposure scan antenna1 antenna2 data weight flag", rows, 1)
  narrow("frequency channel_width window", channels, 1)
  narrow("data weight flag", channels, 2)
  narrow("data weight flag", products, 3)
  return vis:with(changes)
end

--- A new set with the chosen samples flagged too. A row passes `antennas` if either is listed.
---@param vis rille.Visibilities
---@param criteria rille.Criteria
---@return rille.Visibilities
function selection.add_flags(vis, criteria)
  local opts = options.read(criteria, described.Criteria)
  if next(opts) == nil then check.fail 'say what to flag, as in {antennas = {"Ant061"}}' end
  local chosen = {
    choose_rows(vis, opts, op.logical_or),
    choose_channels(vis, opts),
    (choose_products(vis, opts.products)),
  }
  local added = true ---@type any
  for axis, length in ipairs(vis.data.shape) do
    local mask, shape = core.full(length, "bool", vis.data.context, not chosen[axis]), { 1, 1, 1 }
    if chosen[axis] then mask[chosen[axis]] = true end
    shape[axis] = length
    added = core.reshape(mask, shape) & added
  end
  return vis:with { flag = vis.flag and vis.flag | added or added }
end

return selection
