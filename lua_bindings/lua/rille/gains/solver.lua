-- Solvers, which keep their plan and their memory from one solve to the next.
local check = require "rille.check"
local core = require "rille.core"
local gaps = require "rille.radio.gaps"
local glance = require "rille.gains.glance"
local grid = require "rille.gains.grid"
local layout = require "rille.gains.layout"
local lone_blocks = require "rille.gains.lone_blocks"
local model = require "rille.gains.model"
local options = require "rille.options"
local public = require "rille.public"
local record = require "rille.record"
local records = require "rille.gains.info"
local sampling = require "rille.gains.sampling"
local settings = require "rille.gains.settings"
local sharing = require "rille.sharing"
local sky = require "rille.radio.sky"
local solution = require "rille.gains.solution"
local steps = require "rille.radio.steps"
local units = require "rille.units"
local visibilities = require "rille.radio.visibilities"

local op = core.operations
local solver = {}

---@class rille.gains.Solver: rille.GainSolver
---@field handle userdata
---@field opts table
---@field planned table the labels of the rows and channels that it was made for
---@field directions integer
---@field grid rille.gains.Grid that of the data that it was made for
local Solver = {}
local class

local solve_schema = { start = "any", quiet = "boolean" }
local most_directions = 1024
local polarisations_of = { diagonal = 2, full_jones = 4 }

---@param vis rille.Visibilities
---@param engine_opts table
---@param device rille.Device
---@return userdata
local function new_handle(vis, engine_opts, device)
  local recipe = visibilities.recipe("gains_solver", vis, engine_opts, device)
  recipe.labels.uvw = nil
  return sharing.note_recipe(core.gains_solver(vis, engine_opts, device), recipe)
end

--- The engine's plan, the distinct times, and the step of each. The engine takes rows of equal time
--- for a step, so where a step has several times it plans anew with the middle of each. It
--- finds scans by their gaps, so for rows with labels it plans anew with times that show them.
---@param vis rille.Visibilities
---@param engine_opts table
---@param device rille.Device
---@return userdata, number[], integer[]?
local function plan(vis, engine_opts, device)
  local handle = new_handle(vis, engine_opts, device)
  local times = core.totable(core.gains_facts(handle).steps)
  local step_of = steps.join(vis, times)
  if not (step_of or vis.scan) then return handle, times end
  core.release(handle)
  local planned = steps.middles(times, step_of)
  if vis.scan then
    planned, engine_opts.exposure = gaps.marked_times(gaps.scans_of(vis, times, step_of))
  end
  local middles = core.from_table(planned, "float64", vis.time.context)
  local time = middles[steps.of_rows(steps.distinct_times(vis.time), step_of)]
  handle = new_handle(options.merge(vis, { time = time }), engine_opts, device)
  return handle, times, step_of
end

---@param vis rille.Visibilities
---@param own rille.gains.Model
---@param opts table
---@return rille.gains.Solver
local function new(vis, own, opts)
  if #own.directions > most_directions then
    check.fail(
      'there are at most %d directions, not %d; group the patches, or pass directions = "merged"',
      most_directions,
      #own.directions
    )
  end
  local engine_opts = settings.for_engine(opts, vis, #own.directions)
  local handle, times, step_of = plan(vis, engine_opts, opts.device or vis.data.context)
  local facts = core.gains_facts(handle)
  return setmetatable({
    handle = handle,
    opts = opts,
    planned = {
      antenna1 = vis.antenna1,
      antenna2 = vis.antenna2,
      frequency = vis.frequency,
      time = vis.time,
      exposure = vis.exposure,
      channel_width = vis.channel_width,
      averaged = vis.averaged,
      scan = vis.scan,
      window = vis.window,
      antennas = #vis.antennas,
    },
    directions = #own.directions,
    grid = layout.for_solve(vis, times, step_of, #own.directions, opts),
    strategy = facts.strategy,
    batches = facts.batches,
    bytes = facts.bytes,
  }, class)
end

---@param a rille.Array
---@param b rille.Array
---@return boolean
local function are_equal(a, b)
  return a == b or #a == #b and op.eq(core.to(a, b.context), b):all()
end

--- The distinct times of visibilities and the step of each. The rows must follow the pattern that
--- was planned for.
---@param self rille.gains.Solver
---@param vis rille.Visibilities
---@return number[], integer[]?
local function steps_for(self, vis)
  local planned = self.planned
  for _, name in ipairs { "antenna1", "antenna2", "frequency" } do
    if not are_equal(vis[name], planned[name]) or #vis.antennas ~= planned.antennas then
      check.fail(
        "the solver was made for other %s",
        name == "frequency" and "channels" or "baselines"
      )
    end
  end
  if vis.time == planned.time then return self.grid.times, self.grid.step_of end
  local positions, times = steps.distinct_times(vis.time)
  local planned_positions = steps.distinct_times(planned.time)
  if are_equal(positions, planned_positions) then return times, self.grid.step_of end
  local step_of = steps.join(vis, times)
  local planned_steps = steps.of_rows(planned_positions, self.grid.step_of)
  if not are_equal(steps.of_rows(positions, step_of), planned_steps) then
    check.fail "the solver was made for rows that share their times in another way"
  end
  return times, step_of
end

--- The grid of some visibilities, which must be divided as those were that it was made for.
---@param self rille.gains.Solver
---@param vis rille.Visibilities
---@return rille.gains.Grid
local function grid_for(self, vis)
  local times, step_of = steps_for(self, vis)
  local is_planned = true
  for _, name in ipairs { "time", "exposure", "channel_width", "averaged", "scan", "window" } do
    is_planned = is_planned and rawequal(vis[name], self.planned[name])
  end
  if is_planned then return options.merge(self.grid) end
  local own = layout.for_solve(vis, times, step_of, self.directions, self.opts)
  if not grid.same(own.interval_starts, self.grid.interval_starts) then
    check.fail "the solver was made for times with other gaps between their scans"
  end
  if not grid.same(own.block_starts, self.grid.block_starts) then
    check.fail "the solver was made for channels with other gaps between their spectral windows"
  end
  return own
end

--- A solution's gains at the middle of each slot of a grid.
---@param start rille.gains.Solution
---@param vis rille.Visibilities
---@param fields table the grid and the directions of the solve
---@return rille.Array
local function gains_from(start, vis, fields)
  local own, parts = fields.grid, {}
  for k, direction in ipairs(fields.directions) do
    local axis, times = grid.time_axis(own, k), {}
    for place = 1, #grid.middles(own) * own.slots[k] do
      local cell = grid.neighbours(axis.places, place) -- a short interval leaves slots empty
      times[place] = sampling.on_clock(start, axis.centres[cell], vis)
    end
    local leader = start.directions[1]
    local is_named = direction.patches and (leader.patches or sampling.is_cut(leader.name))
    local from = #start.directions == 1 and 1
      or sampling.direction(start, is_named and direction.patches[1] or k)
    local gains = sampling.for_antennas(
      start,
      sampling.at(start, times, grid.frequencies(own), from, { may_guess = true }),
      vis,
      "flag"
    )
    local shape = { -1, own.slots[k], table.unpack(gains.shape, 2) }
    parts[k] = core.transpose(core.reshape(gains, shape), { 1, 3, 4, 2, 5 })
  end
  return core.concatenate(parts, 4)
end

---@param self rille.gains.Solver
---@param start any
---@param vis rille.Visibilities
---@param fields table
---@return rille.Array
local function start_of(self, start, vis, fields)
  local gains = core.kind(start) == "gain_solution" and gains_from(start, vis, fields)
    or check.array(start, "the start", vis.data.context)
  return sampling.with_polarisations(gains, polarisations_of[self.opts.mode] or 1)
end

--- The user's constraint, as the engine calls it.
---@param constraint function
---@param own rille.gains.Grid
---@param results table<integer, table>
---@return fun(gains: rille.Array, state: table): boolean
local function engine_constraint(constraint, own, results)
  local frequency
  return function(gains, state)
    frequency = frequency or core.from_table(grid.frequencies(own), "float64", gains.context)
    results[state.interval] = results[state.interval] or {}
    state.frequency, state.satisfied = frequency, true
    state.results = state.checking and options.merge(results[state.interval])
      or results[state.interval]
    local changed = constraint(gains, state)
    if changed ~= nil and not check.is_array(changed) then
      check.fail_type("what a constraint returns", "an array of gains, or nothing", changed)
    end
    if changed then gains[{}] = core.to(changed, gains.context) end
    if not state.checking then results[state.interval] = state.results end
    return state.satisfied
  end
end

--- The data to solve from, the start, and which directions are polarised. An accelerated solve
--- starts at about the gains' size. Phases alone cannot take up that size, and data far fainter
--- than their model would be lost to rounding; but one direction's phases do not depend on it.
---@param opts table
---@param vis rille.Visibilities
---@param own rille.gains.Model
---@param start any
---@return rille.Visibilities, any, rille.Array?
local function prepare(opts, vis, own, start)
  local is_phase = opts.phase_only or opts.mode:find "^tec"
  local needs_scale = opts.method == "anderson"
    and (is_phase and #own.directions == 1 or not is_phase and not start)
  local is_checked = not opts.min_iterations or opts.min_iterations ~= opts.max_iterations
  local may_tie = is_checked
    and opts.mode == "diagonal"
    and (opts.correlations or "all") == "all"
    and not model.lacks_cross_hands(own, vis, false)
  if not (needs_scale or may_tie) then return vis, start end
  local few = glance.take(own, vis)
  local scale = needs_scale and glance.gain_scale(few) or 1
  if is_phase and (scale < 0.5 or scale > 2 and opts.mode:find "^tec") then
    vis = options.merge(vis, { data = vis.data * scale ^ -2 })
  elseif not is_phase and (scale > 2 or scale < 0.5) then
    start = scale
  end
  return vis, start, may_tie and glance.polarised(few, vis) or nil
end

--- The engine's result.
---@param self rille.gains.Solver
---@param vis rille.Visibilities
---@param own rille.gains.Model
---@param given any the start
---@param fields table the grid and the directions
---@param results table<integer, table> gets those of the constraint
---@return table
local function iterate(self, vis, own, given, fields, results)
  local opts = self.opts
  local data, start, polarised = prepare(opts, vis, own, given)
  return core.solve_gains(self.handle, data, {
    polarised = polarised,
    model = own.array,
    sky = own.sources and sky.prediction(own.sources, vis, opts.smearing),
    start = start and start_of(self, start, vis, fields),
    propagation = opts.propagate == "converged" and 2 or opts.propagate and 1 or 0,
    constraint = opts.constraint and engine_constraint(opts.constraint, fields.grid, results),
  })
end

--- The engine's result for the channels of one block.
---@param opts table of the whole solve
---@param vis rille.Visibilities
---@param own rille.gains.Model
---@param start? rille.Array
---@return table
local function solve_block(opts, vis, own, start)
  local combine = layout.combines(opts, "scans") and "both" or "windows"
  local once <close> = new(vis, own, options.merge(opts, { nchan = 0, combine = combine }))
  return iterate(once, vis, own, start, { directions = own.directions, grid = once.grid }, {})
end

---@param self rille.gains.Solver
---@param vis rille.Visibilities
---@param own rille.gains.Model
---@param call {start: any, quiet?: boolean}
---@param began number
---@return rille.gains.Solution, rille.gains.Record
local function run(self, vis, own, call, began)
  local opts, results = self.opts, {}
  if #own.directions ~= self.directions then
    check.fail(
      "the model has %d directions, but the solver was made for %d",
      #own.directions,
      self.directions
    )
  end
  local fields = { directions = own.directions, grid = grid_for(self, vis) }
  local result = iterate(self, vis, own, call.start, fields, results)
  local failed = lone_blocks.failed_intervals(result, vis, opts)
  if #failed > 0 then
    local start = call.start
      and core.broadcast(start_of(self, call.start, vis, fields), result.gains.shape)
    lone_blocks.solve(result, failed, function(block)
      local starts = fields.grid.block_starts
      local part, its_model = lone_blocks.part(vis, own, starts[block], starts[block + 1] - 1)
      return solve_block(opts, part, its_model, start and start[{ {}, { block, block } }])
    end)
  end
  fields.gains, fields.tec = result.gains, result.tec
  fields.grid.follows_delay = result.tec ~= nil
  fields.lacks_cross_hands = model.lacks_cross_hands(own, vis, opts.reference ~= nil)
  local found = solution.of(vis, fields)
  self.bytes = core.gains_facts(self.handle).bytes
  local facts = { method = opts.method, strategy = self.strategy, step = opts.step }
  found = opts.reference and found:reference(opts.reference) or found
  local info = records.new(result, facts, results, found, began)
  record.warn("gains.solve", info, call.quiet)
  return found, info
end

---@param vis rille.Visibilities
---@param given any the model
---@param opts? table
---@return rille.gains.Solution, rille.gains.Record
function Solver:solve(vis, given, opts)
  local began = core.clock()
  local call = options.merge({ quiet = self.opts.quiet }, options.read(opts, solve_schema))
  return run(
    self,
    vis,
    model.read(given, visibilities.check(vis), self.opts.directions),
    call,
    began
  )
end

function Solver:free() core.release(self.handle) end

class = public.class(
  "gain_solver",
  Solver,
  function(self)
    return ("%s solver of %s gains in %s, which iterates on the %s"):format(
      self.opts.method,
      self.opts.mode,
      units.count_text(self.directions, "direction"),
      self.strategy
    )
  end
)
class.__send = sharing.all_but()

---@param vis rille.Visibilities
---@param given any the model
---@param opts? table
---@return rille.gains.Solver
function solver.solver(vis, given, opts)
  opts = options.read(opts, settings.schema)
  return new(vis, model.read(given, visibilities.check(vis), opts.directions), opts)
end

---@param vis rille.Visibilities
---@param given any the model
---@param opts? table
---@return rille.gains.Solution, rille.gains.Record
function solver.solve(vis, given, opts)
  opts = options.read(opts, options.merge(settings.schema, solve_schema))
  local began, own = core.clock(), model.read(given, visibilities.check(vis), opts.directions)
  local once <close> = new(vis, own, opts)
  return run(once, vis, own, opts, began)
end

return solver
