-- Runs of a Taylor polycrystal.
local check = require "rille.check"
local contract = require "rille.contract"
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

local histories = { "stress", "von_mises", "strain", "time", "taylor_factor" }
local schemas, engine_schemas = contract.schemas "crystal"

local info_class = record.class("taylor_info", {}, function(self)
  local way = self.model == "direct" and "the direct model"
    or self.order > 0 and "the spectral model, by a slice"
    or "the spectral model, by the sum"
  if self.message then return ("%s; %s: %s"):format(way, self.reason, self.message) end
  return ("%s, with stresses within %.2g %%"):format(way, 100 * self.error)
end)

---@param settings table with a material, and with L and dt as arrays
---@param before? rille.crystal.Run
---@return table
local function for_engine(settings, before)
  local own = settings.material
  local db = settings.database and match.database(settings.database, own)
  return options.merge(own, contract.for_engine(settings, engine_schemas.CrystalTaylorOptions), {
    database = db and db.series,
    database_gdot0 = db and db.material and db.material.gdot0 or nil,
    reference = before and before.reference,
  })
end

---@param grains rille.crystal.Texture
---@param opts table checked
---@param before? rille.crystal.Run the one that it continues
---@return rille.crystal.Run, table
local function run(grains, opts, before)
  options.require(opts, "L", "dt")
  local began, _, _, rate = core.clock(), response.gradients(opts.L, "step", "cpu")
  local settings = options.merge(opts, {
    material = opts.material or material.copper,
    L = check.reals(opts.L, "L", "cpu"),
    dt = check.reals(opts.dt, "dt", "cpu"),
  })
  local made, info = core.taylor(grains, for_engine(settings, before))
  local durations = core.broadcast(settings.dt, { #made.stress })
  local self = {
    stress = made.stress,
    von_mises = op.sqrt(1.5 * (core.reshape(made.stress, { -1, 9 }) ^ 2):sum { axis = 2 }),
    strain = (math.sqrt(2 / 3) * rate * durations):cumsum(),
    time = durations:cumsum(),
    taylor_factor = made.taylor_factor,
  }
  for _, name in ipairs(histories) do
    self[name] = core.to(self[name], made.quaternions.context)
  end
  self.texture = texture.wrap(made.quaternions, grains.weights, made.resistance)
  self.reference, self.settings = made.reference, settings
  info.seconds = core.clock() - began
  record.warn(before and "continue" or "taylor", record.finish(info, nil, info_class), opts.quiet)
  return setmetatable(self, class), info
end

---@param grains rille.crystal.Texture
---@param opts table
---@return rille.crystal.Run, table
function taylor.taylor(grains, opts)
  grains = texture.check(grains, "the first argument")
  return run(grains, options.read(opts, schemas.CrystalTaylorOptions))
end

---@param opts? table
---@return rille.crystal.Run, table
function Run:continue(opts)
  opts = options.read(opts, schemas.RunContinueOptions)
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
