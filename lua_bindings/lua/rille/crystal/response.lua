-- Each grain's answer to a velocity gradient, with no time step.
local check = require "rille.check"
local contract = require "rille.contract"
local core = require "rille.core"
local material = require "rille.crystal.material"
local options = require "rille.options"
local public = require "rille.public"
local record = require "rille.record"
local rotations = require "rille.crystal.rotations"

local op = core.operations
local response = {}

--- Checked velocity gradients, and their traceless stretching with its norm. A trace is reported.
---@param given any
---@param each string what a list of them runs over
---@param device rille.Device
---@return rille.Array gradients [item, 3, 3]
---@return rille.Array stretching
---@return rille.Array rate [item]
function response.gradients(given, each, device)
  local gradients = core.to(check.array(given, "L", device), device)
  local shape = check.shape_text(gradients.shape)
  if not (shape == "3x3" or shape:find "^[1-9]%d*x3x3$") or gradients.dtype:find "complex" then
    check.fail("L must be real, and 3x3 or [%s, 3, 3]; its shape is %s", each, shape)
  end
  local rounding = gradients.dtype == "float32" and 1e-6 or 1e-9
  gradients = core.reshape(core.copy(gradients, "float64"), { -1, 3, 3 })
  if not op.isfinite(gradients):all() then check.fail "L has entries that are not finite" end
  local unit = core.from_table({ { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }, "float64", device)
  local trace = (gradients * unit):sum { axis = { 2, 3 }, keepdims = true }
  local stretching = (gradients + gradients:transpose { 1, 3, 2 }) / 2 - trace / 3 * unit
  local rate = op.sqrt((stretching ^ 2):sum { axis = { 2, 3 } })
  if op.gt(op.abs(trace:flatten()), rounding * rate):any() then
    local largest = trace:flatten()[op.abs(trace):argmax()]
    warn(("L has a trace of %g, which slip cannot follow; it is left out"):format(largest))
  end
  return gradients, stretching, rate
end

local class = public.class("response", {}, function(self)
  local text = "response of %d grains; mean Taylor factor %.4f%s"
  return text:format(
    #self.slip,
    self.mean_taylor_factor,
    self.converged and "" or "; some did not converge"
  )
end)

---@param self rille.crystal.Texture
---@param opts table
---@return table
function response.response(self, opts)
  opts = options.read(opts, contract.schemas("crystal").TextureResponseOptions)
  options.require(opts, "L")
  local began = core.clock()
  local own, quaternions = opts.material or material.copper, self.quaternions
  local _, stretching, rate = response.gradients(opts.L, "grain", quaternions.context)
  if #rate ~= 1 and #rate ~= #quaternions then
    check.fail("there are %d gradients for %d grains", #rate, #quaternions)
  end
  if rate:min() == 0 then
    check.fail "L must stretch the grains, but it only turns or swells them"
  end
  local directions = stretching / core.reshape(rate, { -1, 1, 1 })
  local values, verdict = core.respond(options.merge(own), quaternions, directions)
  local s00, s11, s12, s02, s01, w01, w12, w02, slip = rotations.parts(values)
  rate = core.copy(rate, values.dtype)
  local function tensors(scale, ...)
    return core.reshape(core.reshape(scale, { -1, 1 }) * rotations.join(...), { -1, 3, 3 })
  end
  local unit, none = (rate / own.gdot0) ^ own.m * (self.resistance or own.s0), 0 * slip
  local factors = math.sqrt(1.5) * slip
  local info = record.finish({
    stress = tensors(unit, s00, s01, s02, s01, s11, s12, s02, s12, -s00 - s11),
    spin = tensors(rate, none, w01, w02, -w01, none, w12, -w02, -w12, none),
    slip = rate * slip,
    taylor_factor = factors,
    mean_taylor_factor = (self.weights * factors):sum(),
    reason = verdict.reason,
    message = verdict.message,
  }, began, class)
  record.warn("response", info, opts.quiet)
  return info
end

return response
