-- The named parameters of an integrand or a flux, and their stand-ins in a trace.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local tracing = require "rille.tracing"

local inputs = {}

--- What a trace depends on. A number or an array may change freely, if it keeps its kind.
---@class rille.thermal.Signature
---@field names string[] those that are numbers or arrays
---@field place table<string, integer> of each among them
---@field kinds string[] of each: "real", "complex" or "mask"
---@field others table<string, any> what reaches the function as it is
---@field count integer of both kinds

--- An operand and its kind; nil for a value that is neither a number nor an array.
---@param value any
---@param device? rille.Device
---@return any, string?
local function operand_of(value, device)
  local first = core.kind(value) == "table" and value[1]
  if first and type(first) ~= "string" and type(first) ~= "function" then
    value = core.from_table(value, nil, device)
  end
  local kind = core.operand_kind(value)
  if kind then return value, kind end
end

--- Only a plain number is refused: in a batch, a negative T spoils just its own item.
---@param temperature any
function inputs.check_temperature(temperature)
  if type(temperature) == "number" and temperature < 0 then
    check.fail("T must be 0 or more, not %g", temperature)
  end
end

--- The device of the first array, else the other one, else the default.
---@param values table<string, any>
---@param other? rille.Context
---@return rille.Context
function inputs.context(values, other)
  for _, value in pairs(values) do
    if type(value) == "userdata" and check.is_array(value) then return value.context end
  end
  return other or core.use()
end

---@param values table<string, any>
---@param leading string[] names that must be there, and that come first
---@return rille.thermal.Signature
function inputs.signature(values, leading)
  local self = { names = {}, place = {}, kinds = {}, others = {}, count = 0 }
  local names = { table.unpack(leading) }
  table.move(check.sorted_keys(values), 1, #check.sorted_keys(values), #names + 1, names)
  for k, name in ipairs(names) do
    if type(name) ~= "string" then check.fail "parameters have names, as in {k = 1, T = 0.1}" end
    if values[name] == nil then check.fail("the parameter '%s' is missing", name) end
    local operand, kind = operand_of(values[name], "cpu")
    if k <= #leading and kind ~= "real" then
      check.fail_type(name, "a real number or an array", values[name])
    end
    if not self.place[name] then self.count = self.count + 1 end
    if not operand then
      self.others[name] = values[name]
    elseif not self.place[name] then
      self.names[#self.names + 1], self.kinds[#self.names + 1] = name, kind
      self.place[name] = #self.names
    end
  end
  return self
end

--- The values in the signature's order, with lists as arrays; nil if they do not fit it.
---@param self rille.thermal.Signature
---@param values table<string, any>
---@param home? rille.Context for the lists, if no value is an array
---@return any[]?
function inputs.operands(self, values, home)
  local operands = core.ordered_operands(values, self.place, self.kinds, self.others, self.count)
  if operands then return operands end
  local own, context = {}, inputs.context(values, home)
  for name, value in pairs(values) do
    own[name] = self.place[name] and operand_of(value, context) or value
  end
  return core.ordered_operands(own, self.place, self.kinds, self.others, self.count) or nil
end

--- The table that the user's function gets.
---@param self rille.thermal.Signature
---@param ... any a value for each of its names
---@return table
function inputs.table(self, ...)
  local p = options.merge(self.others)
  for k, name in ipairs(self.names) do
    p[name] = select(k, ...)
  end
  return setmetatable(p, {
    __index = function(_, name)
      local hint = (name == "cos_theta" or name == "phi") and "; see the option 'angles'"
        or options.suggestion(name, check.sorted_keys(p))
      check.fail("the parameter %s is missing%s", core.describe(name), hint)
    end,
  })
end

--- Traces f(four coordinates, the parameters), which gives any number of values.
---@param self rille.thermal.Signature
---@param job {trace: userdata, f: function, real: string}
---@return any[], table, rille.TracingNotes the inputs, the packed results, and the notes
function inputs.record(self, job)
  local variables, arguments = {}, {}
  for k = 1, 4 + #self.kinds do
    local kind = self.kinds[k - 4]
    local dtype = kind == "complex" and core.promote(job.real, "complex64") or job.real
    variables[k] = core.variable(core.traced(job.trace, 0, dtype))
    arguments[k] = kind == "mask" and core.cast(variables[k], "bool") or variables[k]
  end
  return variables, tracing.record(job.f, job.trace, table.pack(table.unpack(arguments)))
end

--- A result as a traced value.
---@param trace userdata
---@param value any
---@param what string
---@param real string
---@return any
function inputs.traced(trace, value, what, real)
  local kind = core.kind(value)
  if kind == "traced" and value.dtype:find "^[fc]" then return value end
  if kind ~= "number" and kind ~= "complex" and kind ~= "traced" then
    check.fail_type(what, "a number computed from the arguments", value)
  end
  return core.traced(trace, value, kind == "complex" and core.promote(real, "complex64") or real)
end

return inputs
