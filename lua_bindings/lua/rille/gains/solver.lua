-- Solvers, which keep their plan and their memory from one solve to the next.
local check = require "rille.check"
local core = require "rille.core"
local finish_record = require "rille.gains.info"
local gaps = require "rille.radio.gaps"
local grid = require "rille.gains.grid"
local layout = require "rille.gains.layout"
local model = require "rille.gains.model"
local options = require "rille.options"
local public = require "rille.public"
local record = require "rille.record"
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

local schemas = settings.schemas
local most_directions = 1024
local polarisations_of = { diagonal = 2, full_jones = 4 }

---@param vis rille.Visibilities
---@param given table the numbers of `antennas` and `directions`, and the engine's `options`
---@param device rille.Device
---@return userdata
local function new_handle(vis, given, device)
  local recipe = visibilities.recipe("gains_solver", vis, given, device)
  recipe.labels.uvw = nil
  return sharing.note_recipe(core.gains_solver(vis, given, device), recipe)
end

--- The engine's plan, the distinct times, and the step of each. The engine takes rows of equal time
--- for a step, so where a step has several times it plans anew with the middle of each. It
--- finds scans by their gaps, so for rows with labels it plans anew with times that show them.
---@param vis rille.Visibilities
---@param given table
---@param device rille.Device
---@return userdata, number[], integer[]?
local function plan(vis, given, device)
  local handle = new_handle(vis, given, device)
  local times = core.totable(core.gains_facts(handle).times)
  local step_of = steps.join(vis, times)
  if not (step_of or vis.scan) then return handle, times end
  core.release(handle)
  local planned = steps.middles(times, step_of)
  if vis.scan then
    planned, given.options.exposure = gaps.marked_times(gaps.scans_of(vis, times, step_of))
  end
  local middles = core.from_table(planned, "float64", vis.time.context)
  local time = middles[steps.of_rows(steps.distinct_times(vis.time), step_of)]
  handle = new_handle(options.merge(vis, { time = time }), given, device)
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
  local given = {
    antennas = #vis.antennas,
    directions = #own.directions,
    options = settings.for_engine(opts, vis, #own.directions),
  }
  local handle, times, step_of = plan(vis, given, opts.device or vis.data.context)
  local facts = core.gains_facts(handle)
  opts.nchan, facts.times = facts.nchan, nil
  local fields = {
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
  }
  return setmetatable(options.merge(facts, fields), class)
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
  return sampling.with_polarisations(gains, polarisations_of[self.mode] or 1)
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
  local lacks_cross_hands = model.lacks_cross_hands(own, vis, false)
  local gains, info = core.solve_gains(self.handle, vis, {
    model = own.array,
    sky = own.sources and sky.prediction(own.sources, vis, opts.smearing),
    constraint = opts.constraint and engine_constraint(opts.constraint, fields.grid, results),
  }, {
    start = call.start and start_of(self, call.start, vis, fields) or nil,
    unpolarised = lacks_cross_hands,
  })
  fields.gains, fields.tec, info.tec = gains, info.tec, nil
  fields.grid.follows_delay = fields.tec ~= nil
  fields.lacks_cross_hands = lacks_cross_hands
    or opts.reference ~= nil and model.lacks_cross_hands(own, vis, true)
  local found = solution.of(vis, fields)
  self.bytes = core.gains_facts(self.handle).bytes
  found = opts.reference and found:reference(opts.reference) or found
  record.warn("gains.solve", finish_record(info, results, began), call.quiet)
  return found, info
end

---@param vis rille.Visibilities
---@param given any the model
---@param opts? table
---@return rille.gains.Solution, rille.gains.Record
function Solver:solve(vis, given, opts)
  local began = core.clock()
  local call =
    options.merge({ quiet = self.opts.quiet }, options.read(opts, schemas.GainSolverSolveOptions))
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
      self.method,
      self.mode,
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
  opts = options.read(opts, schemas.GainsSolverOptions)
  return new(vis, model.read(given, visibilities.check(vis), opts.directions), opts)
end

---@param vis rille.Visibilities
---@param given any the model
---@param opts? table
---@return rille.gains.Solution, rille.gains.Record
function solver.solve(vis, given, opts)
  opts = options.read(opts, schemas.GainsSolveOptions)
  local began, own = core.clock(), model.read(given, visibilities.check(vis), opts.directions)
  local once <close> = new(vis, own, opts)
  return run(once, vis, own, opts, began)
end

return solver
