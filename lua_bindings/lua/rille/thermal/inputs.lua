-- The named parameters of an integrand or a flux, and their stand-ins in a trace.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local tracing = require "rille.tracing"

local inputs = {}

--- What a trace depends on. A number or an array may change freely, if it stays real or complex.
---@class rille.thermal.Signature
---@field names string[] those that are numbers or arrays
---@field place table<string, integer> of each among them
---@field is_complex boolean[]
---@field others table<string, any> what reaches the function as it is
---@field count integer of both kinds

--- An operand and whether it is complex; nil for a value that is neither a number nor an array.
---@param value any
---@param device? rille.Device
---@return any, boolean?
local function operand_of(value, device)
  local first = core.kind(value) == "table" and value[1]
  if first and type(first) ~= "string" and type(first) ~= "function" then
    value = core.from_table(value, nil, device)
  end
  local is_complex = core.is_complex(value)
  if is_complex ~= nil then return value, is_complex end
end

--- Only a plain number is refused: in a batch, a negative T spoils just its own item.
---@param temperature any
function inputs.check_temperature(temperature)
  if type(temperature) == "number" and temperature < 0 then
    check.fail("T must be 0 or more, not %g", temperature)
  end
end

--- The device of the first array, else the default.
---@param values table<string, any>
---@return rille.Context
function inputs.context(values)
  for _, value in pairs(values) do
    if type(value) == "userdata" and check.is_array(value) then return value.context end
  end
  return core.use()
end

---@param values table<string, any>
---@param leading string[] names that must be there, and that come first
---@return rille.thermal.Signature
function inputs.signature(values, leading)
  local self = { names = {}, place = {}, is_complex = {}, others = {}, count = 0 }
  local names = { table.unpack(leading) }
  table.move(check.sorted_keys(values), 1, #check.sorted_keys(values), #names + 1, names)
  for k, name in ipairs(names) do
    if type(name) ~= "string" then check.fail "parameters have names, as in {k = 1, T = 0.1}" end
    if values[name] == nil then check.fail("the parameter '%s' is missing", name) end
    local operand, is_complex = operand_of(values[name], "cpu")
    if k <= #leading and is_complex ~= false then
      check.fail_type(name, "a real number or an array", values[name])
    end
    if not self.place[name] then self.count = self.count + 1 end
    if not operand then
      self.others[name] = values[name]
    elseif not self.place[name] then
      self.names[#self.names + 1], self.is_complex[#self.names + 1] = name, is_complex
      self.place[name] = #self.names
    end
  end
  return self
end

--- The values in the signature's order, with lists as arrays; nil if they do not fit it.
---@param self rille.thermal.Signature
---@param values table<string, any>
---@return any[]?
function inputs.operands(self, values)
  local operands, count = { table.unpack(self.names) }, 0 -- at its full size from the start
  for name, value in pairs(values) do
    local place = self.place[name]
    if place then
      local is_complex = core.is_complex(value)
      if is_complex == nil then
        value, is_complex = operand_of(value, inputs.context(values))
      end
      if is_complex ~= self.is_complex[place] then return nil end
      operands[place] = value
    elseif not rawequal(value, self.others[name]) then
      return nil
    end
    count = count + 1
  end
  return count == self.count and operands or nil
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

--- Traces f(four coordinates, the parameters), which gives any number of values, and checks it for
--- branches. `adjust` gets the list of inputs, and gives the arguments for f.
---@param self rille.thermal.Signature
---@param job {trace: userdata, f: function, real: string, checked: table, adjust?: function}
---@return any[], table the inputs, and the packed results
function inputs.record(self, job)
  local samples, variables = table.pack(0, 0, 0, 0), {}
  for k, is_complex in ipairs(self.is_complex) do
    samples[4 + k], samples.n = is_complex and 0.7 + 0.4 * core.i or 0, 4 + k
  end
  local function body(...)
    for k, sample in ipairs { ... } do
      local dtype = type(sample) == "number" and job.real or core.promote(job.real, "complex64")
      variables[k] = core.variable(core.traced(job.trace, sample, dtype))
    end
    return job.f(table.unpack(job.adjust and job.adjust(variables) or variables))
  end
  return variables,
    tracing.record_checked(
      { body = body, original = job.f, checked = job.checked },
      job.trace,
      samples
    )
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
