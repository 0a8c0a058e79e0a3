-- Making arrays.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local shaping = require "rille.shaping"

local creation = {}

local schema = { dtype = "string", device = options.device }

---@param values any
---@return boolean
local function holds_arrays(values)
  for _ = 1, 8 do
    values = type(values) == "table" and rawget(values, 1) or nil
    if check.is_array(values) then return true end
  end
  return false
end

---@param values rille.ArrayLike
---@param opts? rille.CreationOptions
---@return rille.Array
function creation.array(values, opts)
  opts = options.read(opts, schema)
  if holds_arrays(values) then
    local parts = {}
    for k, part in
      ipairs(values --[[@as table]])
    do
      local waits = check.is_array(part) or not (opts.dtype or holds_arrays(part))
      parts[k] = waits and part or creation.array(part, opts)
    end
    values = shaping.stack(parts)
  end
  if not check.is_array(values) then return core.from_table(values, opts.dtype, opts.device) end
  ---@cast values rille.Array
  return core.to(core.convert(values, opts.dtype), opts.device or values.context)
end

---@param shape rille.Shape
---@param value rille.Scalar
---@param opts? rille.CreationOptions
---@return rille.Array
function creation.full(shape, value, opts)
  opts = options.read(opts, schema)
  local natural = ({ number = "float64", boolean = "bool", complex = "complex128" })[core.kind(
    value
  )]
  if not natural then check.fail_type("the value", "a number", value) end
  if core.keeps_integers(value) then natural = "int64" end
  return core.full(shape, opts.dtype or natural, opts.device, value)
end

---@param shape rille.Shape
---@param opts? rille.CreationOptions
---@return rille.Array
function creation.empty(shape, opts)
  opts = options.read(opts, schema)
  return core.full(shape, opts.dtype or "float64", opts.device)
end

---@param model rille.Array
---@param value rille.Scalar
---@param opts? rille.CreationOptions
---@return rille.Array
function creation.full_like(model, value, opts)
  model = check.array(model)
  opts = options.read(opts, schema)
  if not opts.dtype and math.type(value) then core.check_not_rounded(value, model.dtype) end
  local like = { dtype = model.dtype, device = model.context }
  return creation.full(model.shape, value, options.merge(like, opts))
end

for name, value in pairs { zeros = 0, ones = 1 } do
  creation[name] = function(shape, opts) return creation.full(shape, value, opts) end
  creation[name .. "_like"] = function(like, opts) return creation.full_like(like, value, opts) end
end

---@param size integer
---@param opts? rille.CreationOptions
---@return rille.Array
function creation.eye(size, opts)
  size = check.integer(size, "the size", 0)
  local matrix = creation.full({ size, size }, 0, opts)
  core.reshape(matrix, -1)[{ { 1, nil, size + 1 } }] = 1
  return matrix
end

--- A last value that the steps reach to within rounding is included.
---@param first number
---@param last number
---@param step number
---@return number
local function count_steps(first, last, step)
  if step == 0 then check.fail "the step cannot be 0" end
  local steps = ((last + 0.0) - first) / step
  if steps > 2 ^ 58 then check.fail "an array has at most 2^58 elements" end
  if steps < -1 then return 0 end
  if math.type(last - first + step) == "integer" then return (last - first) // step + 1 end
  local rounding = 4e-16 * math.max(math.abs(first), math.abs(last)) / math.abs(step)
  return math.floor(steps + math.min(rounding, 0.25)) + 1
end

--- The options may follow one, two or three numbers.
---@param first any
---@param last? any
---@param step? any
---@param opts? any
---@return rille.Array
function creation.arange(first, last, step, opts)
  if opts == nil and type(step) == "table" then
    step, opts = nil, step
  elseif opts == nil and step == nil and type(last) == "table" then
    last, opts = nil, last
  end
  if last == nil and step == nil then
    first, last = 1, first
  end
  step, opts = step or 1, options.read(opts, schema)
  local count = count_steps(
    check.finite(first, "the first value"),
    check.finite(last, "the last value"),
    check.finite(step, "the step")
  )
  local is_long = core.keeps_integers(first) or core.keeps_integers(last)
  local natural = is_long and math.type(first + step) == "integer" and "int64" or "float64"
  return core.sequence(math.max(count, 0), opts.dtype or natural, opts.device, first, step)
end

---@param first number
---@param last number
---@param count integer
---@param opts? {dtype?: rille.DType, device?: rille.Device, endpoint?: boolean}
---@return rille.Array
function creation.linspace(first, last, count, opts)
  opts = options.read(opts, options.merge(schema, { endpoint = "boolean" }))
  first = check.finite(first, "the first value") + 0.0
  last = check.finite(last, "the last value") + 0.0
  count = check.integer(count, "the count", 0)
  local closed = opts.endpoint ~= false and count > 1
  local step = (last - first) / math.max(1, closed and count - 1 or count)
  local values = core.sequence(count, "float64", opts.device, first, step)
  if closed then values[count] = last end
  return opts.dtype and core.copy(values, opts.dtype) or values
end

---@param first number
---@param last number
---@param count integer
---@param opts? rille.CreationOptions
---@return rille.Array
function creation.logspace(first, last, count, opts)
  opts = options.read(opts, schema)
  local exponents = creation.linspace(first, last, count, { device = opts.device })
  return core.copy(core.operations.power(10, exponents), opts.dtype)
end

return creation
