-- Functions that change sign at a known place. A few do so at a pole or a jump, and must not
-- converge.
local honesty = require "support.honesty"
local on_each_device = require "support.devices"
local rille = require "rille"

local between, decades, one_of = honesty.between, honesty.decades, honesty.one_of

--- Functions of u = x / root, which rise through zero at 1.
local roots = {
  square = function(u) return u * u - 1 end,
  logarithm = function(u) return rille.log(u) end,
  exponential = function(u, c) return rille.exp(u * c) - math.exp(c) end,
  steep = function(u, c) return rille.tanh((u - 1) * 1e4 ^ c) end,
  triple = function(u) return (u - 1) ^ 3 end,
  expanded = function(u) return ((u - 3) * u + 3) * u - 1 end,
  vertical = function(u) return rille.cbrt(u - 1) end,
  kinked = function(u, c) return rille.maximum(u - 1, (u - 1) * 1e-3 ^ c) end,
  cancelling = function(u, c) return (u + 100 ^ c) - 100 ^ c - 1 end,
  rounded = function(u, c)
    local unit = 10 ^ -(3 + math.floor(2 * c))
    return (rille.floor(u / unit + 0.5) + 0.3) * unit - 1
  end,
  hump = function(u) return (u - 1) / (1 + u ^ 4) end,
}
local traps = {
  pole = function(u) return 1 / (u * u - 2) end,
  ["weak pole"] = function(u, c) return u * u - 2 + 1e-3 ^ c / (u * u - 2) end,
  step = function(u) return rille.where(rille.lt(u, 1), -1, 1) end,
  jump = function(u, c) return u - 1 + rille.where(rille.lt(u, 1), -1, 2) * 0.05 ^ c end,
}

local function attempt(seed)
  local is_trap = seed % 50 == 0
  local family = is_trap and traps or roots
  local name = one_of(require("rille.check").sorted_keys(family))
  local form = one_of { "number", "number", "float64", not is_trap and "float32" or "number" }
  local range = form == "float32" and 1e6 or 1e100
  local root, size = one_of { -1, 1 } * decades(1 / range, range), decades(1 / range, range)
  local c = between(0.1, form == "float32" and 1 or 3)
  size = size * one_of { -1, 1 }
  local bracket =
    { root * decades(1e-9, 0.9), root * decades(1.5, form == "float32" and 30 or 1e9) }
  if name == "logarithm" and form ~= "float32" then
    bracket = { root * decades(1e-150, 0.9), root * decades(1.5, 1e150) }
  end
  if form ~= "number" then bracket[1] = rille.array({ bracket[1] }, { dtype = form }) end
  local tolerance = math.random(3) == 1 and decades(1e-12, 1e-2) or nil
  local x, info = rille.root(
    function(x) return size * family[name](x / root, c) end,
    { bracket = bracket, tolerance = tolerance, quiet = true }
  )
  local allowed = info.error
  if form ~= "number" then
    x, allowed = x[1], allowed[1]
  end
  local about = ("%s of %.2f as %s to %.0e: %s"):format(name, c, form, tolerance or 0, info.reason)
  return info.converged,
    is_trap and math.huge or math.abs(x - root),
    math.min(allowed, 1e300),
    about
end

on_each_device("a converged root", function()
  it(
    "is a root, and within its stated error",
    function() honesty.judge("Roots", { quick = 150, count = 2000 }, attempt) end
  )
end)
