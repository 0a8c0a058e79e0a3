-- Runs of a Taylor polycrystal.
local check = require "rille.check"
local core = require "rille.core"
local match = require "rille.crystal.match"
local material = require "rille.crystal.material"
local options = require "rille.options"
local public = require "rille.public"
local record = require "rille.record"
local response = require "rille.crystal.response"
local texture = require "rille.crystal.texture"
local units = require "rille.units"

local op = core.operations
local taylor = {}

---@class rille.crystal.Run
---@field stress rille.Array
---@field von_mises rille.Array
---@field strain rille.Array
---@field time rille.Array
---@field taylor_factor rille.Array
---@field texture rille.crystal.Texture
---@field settings table what a continuation inherits
---@field reference rille.Array the grains by which the error is found, as they should now be
local Run = {}
local class

local most_steps = 1000000
local histories = { "stress", "von_mises", "strain", "time", "taylor_factor" }
local schema = {
  L = "table|array",
  dt = "number|table|array",
  steps = "count",
  material = "material",
  database = "database|false",
  dtype = options.real_dtypes,
  tolerance = "amount",
  method = { "auto", "sum", "slice" },
  memory = "bytes",
  accuracy = "positive",
  quiet = "boolean",
}

--- A gradient, its rate and a duration for each step, on the CPU.
---@param opts table
---@return rille.Array, rille.Array, rille.Array
local function steps_of(opts)
  options.require(opts, "L", "dt")
  local is_history = check.array(opts.L, "L", "cpu").ndim == 3
  local gradients, _, rate = response.gradients(opts.L, "step", "cpu")
  local durations = check.reals(opts.dt, "dt", "cpu")
  if durations.ndim > 1 then check.fail_type("dt", "a number or a list", opts.dt) end
  local counts = {
    steps = opts.steps,
    L = is_history and #gradients or nil,
    dt = durations.ndim == 1 and #durations or nil,
  }
  local source = counts.steps and "steps" or counts.L and "L" or "dt"
  local steps = counts[source] or check.fail "give 'steps', or a list of gradients or of dt"
  for name, count in pairs(counts) do
    if count ~= steps then
      check.fail("'%s' gives %d steps, but '%s' gives %d", source, steps, name, count)
    end
  end
  if steps > most_steps then
    check.fail("a run has up to %d steps; continue it for more", most_steps)
  end
  return core.broadcast(gradients, { steps, 3, 3 }), rate, core.broadcast(durations, { steps })
end

local info_class = record.class("taylor_info", {}, function(self)
  local way = self.model == "direct" and "the direct model"
    or self.order > 0 and "the spectral model, by a slice"
    or "the spectral model, by the sum"
  if self.message then return ("%s; %s: %s"):format(way, self.reason, self.message) end
  return ("%s, with stresses within %.2g %%"):format(way, 100 * self.error)
end)

--- What went wrong, and what to try.
---@param made table
---@param info table
---@return string?
local function message_of(made, info)
  local is_free = made.free_error > math.max(info.mean_error / 3, info.flow_error)
  if info.reason == "inaccurate" and is_free then
    local text = "the stress may be off by %.0f %%, since fewer than five systems slip and "
      .. "rounding decides a part of it; use only its part along D, or scatter the grains a little"
    return text:format(100 * info.error)
  elseif info.reason == "inaccurate" then
    return ("the stress may be off by %.0f %% at step %d; take shorter steps%s"):format(
      100 * info.error,
      made.worst_step,
      info.model == "spectral" and ", a database with more rows, or the direct model"
        or made.quaternions.dtype == "float32" and ", or use float64"
        or ""
    )
  end
  if info.reason == "converged" then return nil end
  return ("%s did not converge, from step %d on; the first is grain %d"):format(
    units.count_text(#info.failed, "grain"),
    made.history[{ {}, 11 }]:nonzero()[1],
    info.failed[1]
  )
end

---@param made table
---@param is_spectral boolean
---@param began number
---@return table
local function info_of(made, is_spectral, began)
  local info = {
    reason = made.reason,
    model = is_spectral and "spectral" or "direct",
    method = is_spectral and made.method or nil,
    order = made.order,
    error = made.stress_error,
    mean_error = made.mean_error,
    flow_error = made.flow_error,
    texture_error = made.texture_error,
    spline_error = made.error,
    failed = made.reason == "iteration limit" and made.failed:nonzero()
      or core.full(0, "int64", made.failed.context),
  }
  info.message = message_of(made, info)
  return record.finish(info, began, info_class)
end

---@param grains rille.crystal.Texture
---@param opts table checked
---@param before? rille.crystal.Run the one that it continues
---@return rille.crystal.Run, table
local function run(grains, opts, before)
  local began, own = core.clock(), opts.material or material.copper
  local db = opts.database and match.database(opts.database, own) or nil
  for _, name in ipairs(db and {} or { "tolerance", "method", "memory" }) do
    if opts[name] then
      check.fail("option '%s' is for a database; the direct model has no use for it", name)
    end
  end
  local gradients, rate, durations = steps_of(opts)
  local made = core.taylor(grains, own, {
    gradients = gradients,
    durations = durations,
    database_gdot0 = (db and db.material or own).gdot0,
    accuracy = opts.accuracy,
    reference = before and before.reference,
    tolerance = opts.tolerance,
    method = opts.method,
    memory = opts.memory or db and db.memory,
  }, opts.dtype or db and db.dtype or grains.quaternions.dtype, db and db.series)
  local stress = made.history[{ {}, { 1, 9 } }]
  local self = {
    stress = core.reshape(core.copy(stress), { -1, 3, 3 }),
    von_mises = op.sqrt(1.5 * (stress ^ 2):sum { axis = 2 }),
    strain = (math.sqrt(2 / 3) * rate * durations):cumsum(),
    time = durations:cumsum(),
    taylor_factor = core.copy(made.history[{ {}, 10 }]),
  }
  for _, name in ipairs(histories) do
    self[name] = core.to(self[name], made.quaternions.context)
  end
  self.texture = texture.wrap(made.quaternions, grains.weights, made.resistance)
  self.reference = made.reference
  self.settings = options.merge(
    opts,
    { material = own, L = check.reals(opts.L, "L", "cpu"), dt = check.reals(opts.dt, "dt", "cpu") }
  )
  local info = info_of(made, db ~= nil, began)
  record.warn(before and "continue" or "taylor", info, opts.quiet)
  return setmetatable(self, class), info
end

---@param grains rille.crystal.Texture
---@param opts table
---@return rille.crystal.Run, table
function taylor.taylor(grains, opts)
  return run(texture.check(grains, "the first argument"), options.read(opts, schema))
end

---@param opts? table
---@return rille.crystal.Run, table
function Run:continue(opts)
  opts = options.read(opts, schema)
  local inherited = options.merge(self.settings)
  for name, rank in pairs { L = 3, dt = 1 } do
    local before = inherited[name]
    if opts[name] and check.array(opts[name], name, "cpu").ndim == rank then
      inherited.steps = nil
    elseif not opts[name] and before.ndim == rank and (opts.steps or #before) ~= #before then
      check.fail("this run's '%s' is a list for %d steps; give a new one", name, #before)
    end
  end
  if opts.database == false then
    inherited.tolerance, inherited.method, inherited.memory = nil, nil, nil
  end
  local next_run, info = run(self.texture, options.merge(inherited, opts), self)
  next_run.strain, next_run.time = next_run.strain + self.strain[-1], next_run.time + self.time[-1]
  for _, name in ipairs(histories) do
    next_run[name] = core.concatenate({ self[name], next_run[name] }, 1)
  end
  return next_run, info
end

---@param opts? table
---@return rille.plot.Figure
function Run:plot(opts)
  local settings = { xlabel = "Von Mises strain", ylabel = "Von Mises stress (MPa)", ylim = { 0 } }
  return require("rille.plot.figure").curve(self.strain, self.von_mises, settings, opts)
end

class = public.class(
  "run",
  Run,
  function(self)
    return ("run of %s over %s\n  von Mises stress %.5g at strain %.4g"):format(
      units.count_text(#self.texture, "grain"),
      units.count_text(#self.time, "step"),
      self.von_mises[-1],
      self.strain[-1]
    )
  end
)

return taylor
