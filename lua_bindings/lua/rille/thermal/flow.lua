-- The flow of a potential, for a flux that is a Lua function.
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local inputs = require "rille.thermal.inputs"
local options = require "rille.options"
local public = require "rille.public"
local record = require "rille.record"
local results = require "rille.thermal.results"

local op = core.operations
local flow = {}

local schemas, engine_schemas = contract.schemas "thermal"

--- The options that any model passes on.
flow.schema = schemas.FlowRangeOptions

local class = public.class("flow", {}, function(self)
  if type(self.sigma) ~= "number" then
    return ("%s flows of %d cells on %s"):format(
      check.shape_text(self.sigma.shape),
      self.u.shape[self.u.ndim] - 1,
      self.u.device
    )
  end
  return ("flow to sigma = %.6g, m_pi = %.6g, m_sigma = %.6g, in %d steps"):format(
    self.sigma,
    self.m_pi,
    self.m_sigma,
    self.steps
  )
end)

---@param opts table
---@param signature rille.thermal.Signature
---@param trace userdata
---@return table
local function trace_nodes(opts, signature, trace)
  local variables, values = inputs.record(signature, {
    trace = trace,
    real = "float64",
    f = function(field, k, pion, sigma, ...)
      local p = inputs.table(signature, ...)
      return (opts.flux(k, field, pion, sigma, p)), (opts.initial(field, p))
    end,
  })
  return {
    field = variables[1],
    scale = variables[2],
    pion = variables[3],
    sigma = variables[4],
    parameters = { table.unpack(variables, 5) },
    flux = inputs.traced(trace, values[1], "the flux", "float64"),
    initial = inputs.traced(trace, values[2], "the initial potential", "float64"),
  }
end

--- The grid of the curves. It has the batch's shape only where the ranges may differ.
---@param asked any the range that was given
---@param used any each item's
---@param curves rille.Array
---@return rille.Array
local function field_of(asked, used, curves)
  local cells = curves.shape[curves.ndim] - 1
  local shares = core.sequence(cells + 1, "float64", curves.context, 0, 1) / cells
  if type(used) == "number" then return shares * used end
  local range = op.gt(used, asked):any() and used or asked
  return shares * (type(range) == "number" and range or range:expand_dims { axis = -1 })
end

--- For `flow` and the models. With `may_widen` the range is only a first guess.
---@param name string the function, as the user typed it
---@param given table
---@param may_widen boolean
---@return rille.Flow, rille.thermal.Record
function flow.solve(name, given, may_widen)
  local began, opts = core.clock(), options.read(given, schemas.ThermalFlowOptions)
  options.require(opts, "flux", "initial")
  local values = opts.parameters or {}
  local signature, home, trace <close> =
    inputs.signature(values, {}), inputs.context(values, inputs.context(opts)), core.trace()
  local nodes = trace_nodes(opts, signature, trace)
  local own = contract.for_engine(opts, engine_schemas.FlowRangeOptions, home)
  own.widen = may_widen
  for option, value in pairs(own) do
    if check.is_array(value) and core.operand_kind(value) ~= "real" then
      check.fail_type(("option '%s'"):format(option), "a real number or an array", value)
    end
  end
  local operands = inputs.operands(signature, values, home) --[[@as any[] ]]
  local curves, rows, verdict = core.flow(trace, nodes, operands, own, opts.device or home)
  local sigma, m_pi, m_sigma, outcomes, steps, k, range = table.unpack(rows)
  local info = results.record(results.blank(), outcomes, verdict.reason, verdict.message, began)
  info.errors = { sigma = rows[8], m_pi = rows[9], m_sigma = rows[10], u = rows[11] }
  info.error = type(sigma) == "number" and verdict.error:totable() or verdict.error
  record.warn(name, info, opts.quiet)
  return setmetatable({
    sigma = sigma,
    m_pi = m_pi,
    m_sigma = m_sigma,
    steps = steps,
    k = k,
    field = field_of(own.range, range, curves),
    u = curves[1],
    potential = curves[2],
  }, class),
    info
end

---@param given table
---@return rille.Flow, rille.thermal.Record
function flow.flow(given) return flow.solve("flow", given, false) end

return flow
