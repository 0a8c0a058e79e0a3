-- Regulators and thermal factors, written so that neither they nor their derivatives overflow.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local inputs = require "rille.thermal.inputs"
local options = require "rille.options"
local public = require "rille.public"
local tracing = require "rille.tracing"

local op = core.operations
local regulators = {}

local vanishes = 800 -- exp of minus this is 0

---@param x any
---@param b number
---@return any
local function power(x, b) return op.minimum(x, vanishes ^ (1 / b)) ^ b end

--- Each gives r(x) and Rdot / k^2.
---@type table<string, fun(x: any, own: table): any, any>
local shapes = {}

function shapes.flat(x) return op.maximum(1 - x, 0), op.where(op.lt(x, 1), 2, 0 * x) end

function shapes.exp(x, own)
  local y = power(x, own.b)
  local r = op.exp(-y)
  return r, 2 * r * (1 + own.b * y)
end

--- Near 0, y / (1 - exp(-y)) comes from its series, whose derivatives do not cancel.
function shapes.bose(x, own)
  local y = power(x, own.b)
  local is_small, square = op.lt(y, 0.1), y * y
  local series = 1
    + y / 2
    + square * (1 / 12 + square * (-1 / 720 + square * (1 / 30240 - square / 1209600)))
  local large = op.where(is_small, 1, y)
  local ratio = op.where(is_small, series, -large / op.expm1(-large))
  local r = ratio * op.exp(-y)
  return r, 2 * r * (1 - own.b + own.b * ratio)
end

function shapes.poly8(x)
  local y, exponent, slope = op.minimum(x, 3), 0, 0 ---@type any, any, any
  for n = 8, 1, -1 do
    exponent, slope = (exponent + 1 / n) * y, (slope + 1) * y
  end
  local r = op.exp(-exponent)
  return r, 2 * r * (1 + slope)
end

function shapes.smooth_flat(x, own)
  local y = op.minimum(x, 1 + vanishes * own.a)
  local is_inside = op.lt(y, 1)
  local small = op.exp(op.where(is_inside, y - 1, 1 - y) / own.a)
  local share = op.where(is_inside, 1, small) / (1 + small)
  return (1 - y) * share, 2 * (share + y * (1 - y) / own.a * small / (1 + small) ^ 2)
end

---@class rille.thermal.Regulator: rille.Regulator
local Regulator = {}

--- Tells an integrator how far the regulator reaches. Only the flat one has true edges.
---@param self rille.thermal.Regulator
---@param x any
---@param ... any the shape's values
local function note_shape(self, x, ...)
  local kind, argument = self.name ~= "flat" and "peak" or nil, x * (16 / self.x_extent)
  for _, value in ipairs { ... } do
    tracing.note_profile {
      kind = kind,
      value = value,
      argument = argument,
      x_extent = self.x_extent,
    }
  end
end

---@param self rille.thermal.Regulator
---@param square any
---@param k any
---@return any, any
local function evaluate(self, square, k)
  if k == nil then check.fail "a regulator takes the squared momentum and k" end
  local scale, x = op.multiply(k, k), op.divide(square, op.square(k))
  local r, rate = shapes[self.name](x, self)
  if core.kind(x) == "traced" then note_shape(self, x, r, rate) end
  return op.multiply(scale, r), op.multiply(scale, rate)
end

---@param q any
---@param k any
---@return any, any
function Regulator:fermionic(q, k)
  local r, rate = evaluate(self, op.square(q), k)
  local energy = op.sqrt(op.add(op.multiply(q, q), r))
  return r / op.add(energy, q), rate / (2 * energy)
end

local class = public.class(
  "regulator",
  Regulator,
  function(self) return ("%s regulator, up to x = %g"):format(self.name, self.x_extent) end
)
class.__call = public.guard("regulator", evaluate, true)

local names = { "flat", "exp", "exp2", "bose", "poly8", "smooth_flat" }

---@param name string
---@param opts? table
---@return rille.thermal.Regulator
function regulators.regulator(name, opts)
  name, opts =
    options.choice(name, "regulator", names), options.read(opts, described.ThermalRegulatorOptions)
  local self = { name = name == "exp2" and "exp" or name, breaks = {} }
  if opts.b and name ~= "exp" and name ~= "bose" or opts.a and name ~= "smooth_flat" then
    check.fail "b is for the exp and bose regulators, and a for smooth_flat"
  end
  if name == "smooth_flat" then
    self.a, self.breaks = opts.a or 0.002, { 1 }
  elseif self.name == "exp" or name == "bose" then
    self.b = opts.b or name == "exp2" and 2 or 1
  end
  self.x_extent = self.a and 1 + 40 * self.a
    or name == "exp2" and 6.25
    or self.b and 36 ^ (1 / self.b)
    or name == "flat" and 1
    or 2
  return setmetatable(self, class)
end

--- Beyond 40 it is 1 to the last bit. A negative T gives NaN, which spoils only its own item.
---@param energy any
---@param temperature any
---@return any
function regulators.tanh(energy, temperature)
  if temperature == nil then check.fail "it takes an energy and T" end
  inputs.check_temperature(temperature)
  local width = op.where(op.lt(temperature, 0), 0 / 0, 2 * op.maximum(temperature, 1e-30))
  local value = op.tanh(op.clip(op.divide(energy, width), -40, 40))
  if core.kind(value) == "traced" then
    tracing.note_profile {
      kind = "step",
      value = value,
      argument = op.divide(energy, 2 * temperature),
    }
  end
  return value
end

---@param energy any
---@param temperature any
---@return any
function regulators.coth(energy, temperature) return 1 / regulators.tanh(energy, temperature) end

return regulators
