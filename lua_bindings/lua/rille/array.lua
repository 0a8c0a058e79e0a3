-- The methods of arrays and of traced values, and how arrays and complex scalars print.
local check = require "rille.check"
local core = require "rille.core"
local display = require "rille.display"
local elementwise = require "rille.elementwise"
local options = require "rille.options"
local public = require "rille.public"
local reductions = require "rille.reductions"
local shaping = require "rille.shaping"

local methods = {}

---@param a rille.Array
---@return any
function methods.totable(a) return core.totable(a) end

---@param a rille.Array
---@return rille.Scalar
function methods.item(a) return core.item(a) end

---@param a rille.Array
function methods.free(a) core.release(a) end

---@param a rille.Array
---@param device rille.Device
---@return rille.Array
function methods.to(a, device)
  return core.to(a, device or check.fail_type("the device", "a context or a name", device))
end

---@param a rille.Array
---@param dtype rille.DType
---@return rille.Array
function methods.astype(a, dtype)
  return core.convert(a, dtype or check.fail_type("dtype", "a string", dtype), true)
end

---@param a rille.Array
---@return rille.Array
function methods.copy(a) return core.copy(a) end

---@param a rille.Array
---@return function
function methods.rows(a)
  local count, position = #a, 0
  local source = a.ndim == 1 and core.to(a, "cpu") or a
  return core.guard("rows", function()
    position = position + 1
    if position <= count then return position, source[position] end
  end)
end

local shared = options.merge(core.operations, elementwise)
local of_arrays = options.merge(shared, shaping, reductions, methods)
of_arrays.stack, of_arrays.concatenate, of_arrays.meshgrid = nil, nil, nil

for name, method in pairs(public.methods("array", of_arrays)) do
  core.array_methods[name] = method
end
public.add(core.traced_methods, shared)
core.traced_methods.astype = core.guard("astype", core.cast, 2, true)

core.metatable("array").__tostring = core.guard("tostring", display.array)
core.metatable("complex").__tostring = display.complex
core.metatable("traced").__tostring = function() return "traced value" end
