-- The flow of a potential, for a flux that is a Lua function.
local check = require "rille.check"
local core = require "rille.core"
local inputs = require "rille.thermal.inputs"
local options = require "rille.options"
local public = require "rille.public"
local results = require "rille.thermal.results"

local flow = {}

local batched = "number|array|table"

--- The options that any model passes on.
flow.schema = {
  from = batched,
  to = batched,
  range = batched,
  source = batched,
  tolerance = batched,
  cells = "count",
  max_steps = "count",
  device = options.device,
}
local schema =
  options.merge(flow.schema, { flux = "callable", initial = "callable", parameters = "table" })
local settings = { "from", "to", "range", "source", "tolerance" }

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

--- The settings ride along as parameters, under names that no field of a table would have.
---@param opts table
---@return table<string, any>, string[]
local function values_of(opts)
  local values, leading = options.merge(opts.parameters or {}), {}
  local from = opts.from ---@type any
  if core.kind(from) == "table" then from = check.array(from, "from") end
  opts.source, opts.tolerance = opts.source or 0, opts.tolerance or (1e-6 * from ^ 3)
  for k, name in ipairs(settings) do
    leading[k] = ("option '%s'"):format(name)
    values[leading[k]] = opts[name]
  end
  return values, leading
end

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
  local nodes = {
    field = variables[1],
    scale = variables[2],
    pion = variables[3],
    sigma = variables[4],
    parameters = { table.unpack(variables, 5) },
    flux = inputs.traced(trace, values[1], "the flux", "float64"),
    initial = core.derivative(
      inputs.traced(trace, values[2], "the initial potential", "float64"),
      variables[1]
    ),
    cells = opts.cells or 300,
    max_steps = opts.max_steps or 20000,
  }
  for k, name in ipairs(settings) do
    nodes[name] = variables[4 + k]
  end
  return nodes
end

---@param given table
---@return rille.Flow, rille.thermal.Record
function flow.flow(given)
  local began, opts = core.clock(), options.read(given, schema)
  options.require(opts, "flux", "initial", "from", "to", "range")
  local values, leading = values_of(opts)
  local signature, home, trace <close> =
    inputs.signature(values, leading), inputs.context(values), core.trace()
  local nodes = trace_nodes(opts, signature, trace)
  local operands = inputs.operands(signature, values) --[[@as any[] ]]
  local curves, rows, reason, message = core.flow(trace, nodes, operands, opts.device or home)
  local range = operands[3]
  local info = results.record(rows[4], reason, message, began)
  local shares = core.sequence(nodes.cells + 1, "float64", curves.context, 0, 1) / nodes.cells
  return setmetatable({
    sigma = rows[1],
    m_pi = rows[2],
    m_sigma = rows[3],
    steps = rows[5],
    k = rows[6],
    field = shares * (type(range) == "number" and range or range:expand_dims { axis = -1 }),
    u = curves[1],
    potential = curves[2],
  }, class),
    info
end

return flow
