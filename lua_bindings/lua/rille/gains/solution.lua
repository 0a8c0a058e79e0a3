-- Solutions: gains, and the antennas, directions, times and frequencies that they are for.
local application = require "rille.gains.application"
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local described = require "rille.described"
local grid = require "rille.gains.grid"
local layout = require "rille.gains.layout"
local model = require "rille.gains.model"
local options = require "rille.options"
local places = require "rille.radio.places"
local public = require "rille.public"
local rows = require "rille.radio.rows"
local runs = require "rille.runs"
local sampling = require "rille.gains.sampling"
local stations = require "rille.radio.stations"
local steps = require "rille.radio.steps"
local units = require "rille.units"
local visibilities = require "rille.radio.visibilities"

local op = core.operations
local solution = {}

---@class rille.gains.Solution: rille.GainSolution
---@field grid rille.gains.Grid
---@field lacks_cross_hands? boolean|rille.Array whether its model is known to have none
local Solution = options.merge(application)
local class

---@param fields table gains, antennas, directions, polarisations, grid, and any delays
---@return rille.gains.Solution
function solution.new(fields)
  local device = fields.gains.context
  fields.time = core.from_table(grid.middles(fields.grid), "float64", device)
  fields.frequency = core.from_table(grid.frequencies(fields.grid), "float64", device)
  fields.slots = { table.unpack(fields.grid.slots) }
  return setmetatable(fields, class)
end

local polarisation_names = {
  linear = { { "I" }, { "XX", "YY" }, [4] = { "XX", "XY", "YX", "YY" } },
  circular = { { "I" }, { "RR", "LL" }, [4] = { "RR", "RL", "LR", "LL" } },
}

---@param vis rille.Visibilities
---@param fields table gains, directions, grid, and any delays
---@return rille.gains.Solution
function solution.of(vis, fields)
  local names = polarisation_names[vis.products[1]:find "^[RL]" and "circular" or "linear"]
  fields.antennas, fields.time_offset = stations.on_earth(vis), vis.time_offset or 0
  fields.polarisations = { table.unpack(names[fields.gains.shape[5]]) }
  if #vis.products == 1 and #fields.polarisations == 1 then
    fields.polarisations = { vis.products[1] }
  end
  return solution.new(fields)
end

local schema = options.merge(contract.schemas("gains").GainGridOptions, { directions = "table" })

--- Checks the slots, and makes them a list.
---@param opts table
---@param directions? integer
function solution.check_slots(opts, directions)
  if not opts.slots then return end
  local slots = check.list(
    check.is_array(opts.slots) and core.totable(opts.slots) or opts.slots,
    "slots",
    function(count) return check.integer(count, "a direction's number of slots", 1) end
  )
  if #slots == 0 or #slots ~= (directions or #slots) then
    check.fail(
      "slots has %d entries, but needs one for each of the %d directions",
      #slots,
      directions or 1
    )
  end
  opts.slots = slots
end

---@param given any
---@param shape integer[] of the gains, without the polarisations
---@param device rille.Device
---@return rille.Array
local function conform_gains(given, shape, device)
  local gains = core.to(check.array(given, "the gains", device), device)
  local own = gains.shape
  local wanted = { shape[1], shape[2], shape[3], shape[4], own[#own] or 1 }
  local fits = #own <= 5 and polarisation_names.linear[wanted[5]] ~= nil
  for k, length in ipairs(own) do
    fits = fits and (length == 1 or length == wanted[k + 5 - #own])
  end
  if not fits then
    check.fail(
      "the gains have shape %s, but must be [interval, block, antenna, slot, polarisation], "
        .. "%s and then 1, 2 or 4",
      check.shape_text(own),
      table.concat(shape, "x", 1, 4)
    )
  end
  return core.copy(core.broadcast(gains, wanted), "complex128")
end

---@param vis rille.Visibilities
---@param gains rille.ArrayLike
---@param opts? table
---@return rille.gains.Solution
function solution.solution(vis, gains, opts)
  opts = options.read(opts, schema)
  if visibilities.check(vis).data.size == 0 then check.fail "the visibilities have no samples" end
  gains = check.array(gains, "the gains", vis.data.context)
  solution.check_slots(opts, opts.directions and #opts.directions)
  local listed = opts.directions or opts.slots
  local count = listed and #listed or gains.shape[gains.ndim - 1] or 1
  local times = core.totable(runs.distinct(vis.time))
  local own = layout.for_solve(vis, times, steps.join(vis, times), count, opts)
  local shape = { #grid.middles(own), own.blocks, #vis.antennas, grid.slots_before(own, count + 1) }
  return solution.of(vis, {
    gains = conform_gains(gains, shape, vis.data.context),
    directions = model.directions(count, vis, opts.directions),
    grid = own,
    lacks_cross_hands = #model.cross_hands(vis) == 0,
  })
end

---@param time any
---@param frequency any
---@param opts? table
---@return rille.Array
function Solution:at(time, frequency, opts)
  opts = options.read(opts, described.GainAtOptions)
  return sampling.at(
    self,
    rows.list_of(time, "time", units.time),
    rows.frequencies(frequency),
    sampling.direction(self, opts.direction),
    { is_linear = opts.interpolation == "linear" }
  )
end

--- The value of the first antenna, in the order given, that has a usable one.
---@param values rille.Array with the axes of the gains
---@param usable rille.Array
---@param order rille.Array
---@return rille.Array
local function first_usable(values, usable, order)
  usable = usable:take(order, { axis = 3 })
  local is_first = usable & op.eq(usable:cumsum { axis = 3 }, 1)
  return op.where(is_first, values:take(order, { axis = 3 }), 0):sum { axis = 3, keepdims = true }
end

--- Those named, and then all.
---@param self rille.gains.Solution
---@param named any
---@return rille.Array
local function antenna_order(self, named)
  local order = places.antenna_places(self.antennas, named or {})
  for k = 1, #self.antennas do
    order[#order + 1] = k
  end
  return core.from_table(order, "int64", self.gains.context)
end

--- A Jones matrix is referred column by column, which leaves G_p M G_q^H of parallel hands alone.
local referring_entries = { { 1 }, { 1, 2 }, [4] = { 1, 4, 1, 4 } }

--- A phase that is common to both polarisations changes no prediction. A phase between them turns
--- the cross-hands, so by default it is taken out only if the model has none.
---@param antenna? any
---@param opts? table
---@return rille.gains.Solution
function Solution:reference(antenna, opts)
  opts = options.read(opts, described.GainReferenceOptions)
  local order, fields = antenna_order(self, antenna), options.merge(self)
  local is_apart = self.lacks_cross_hands or false
  if opts.polarisations then is_apart = opts.polarisations == "each" end
  local function referring(values)
    local each = core.from_table(referring_entries[values.shape[5]], "int64", values.context)
    local first = values[{ {}, {}, {}, {}, { 1, 1 } }]
    if not is_apart then return first end
    if is_apart == true then return values:take(each, { axis = 5 }) end
    return op.where(core.to(is_apart, values.context), values:take(each, { axis = 5 }), first)
  end
  local own = referring(self.gains)
  local reference = first_usable(own, op.isfinite(own) & op.ne(own, 0), order)
  fields.gains = self.gains * sampling.turn(-op.angle(reference))
  for kind in pairs(sampling.delays) do
    local delay = self[kind] and sampling.like_gains(self[kind])
    own = delay and referring(delay)
    fields[kind] = delay
      and core.reshape(delay - first_usable(own, op.isfinite(own), order), self[kind].shape)
  end
  return solution.new(fields)
end

--- Dead antennas, and wild ones, have no say in the mean.
---@return rille.gains.Solution
function Solution:normalise()
  local gains, diagonal = core.copy(self.gains), sampling.with_polarisations(self.gains, 2)
  for direction, count in ipairs(self.slots) do
    local before = grid.slots_before(self.grid, direction)
    local own = { {}, {}, {}, { before + 1, before + count } }
    local sizes = op.abs(diagonal[own])
    sizes = sizes[op.isfinite(sizes) & op.gt(sizes, 0)]
    if #sizes > 0 then
      local least, most = sampling.usual_sizes(sizes)
      gains[own] = gains[own] / sizes[op.ge(sizes, least) & op.le(sizes, most)]:mean()
    end
  end
  return solution.new(options.merge(self, { gains = gains }))
end

---@param path string
---@param opts? table
---@return string
function Solution:save(path, opts) return require "rille.gains.h5parm_write"(self, path, opts) end

---@param opts? table
---@return rille.plot.Figure
function Solution:plot(opts) return require("rille.gains.pictures").gains(self, opts) end

local kinds = { "scalar", "diagonal", [4] = "full Jones" }

class = public.class("gain_solution", Solution, function(self)
  local shape = self.gains.shape
  return ("%s gains%s for %s in %s, on %s\n  %s, %s; %.1f %% without data"):format(
    kinds[shape[5]],
    self.tec and " from TEC" or "",
    units.count_text(shape[3], "antenna"),
    units.count_text(#self.directions, "direction"),
    self.gains.device,
    units.count_text(shape[1], "interval"),
    units.count_text(shape[2], "channel block"),
    100 * (1 - op.isfinite(self.gains):mean())
  )
end)

return solution
