-- Checks of what is given to be plotted. A figure keeps copies, so later changes do not reach it.
local check = require "rille.check"
local core = require "rille.core"

local input = {}

---@param values any
---@param what string
---@param device? rille.Device where a table goes
---@return rille.Array
function input.real(values, what, device)
  values = check.array(values, what, device)
  if values.dtype:find "complex" then
    check.fail("%s is complex; plot its rille.abs, rille.real or rille.angle", what)
  end
  return values
end

--- A copy on the CPU. With a count, a number is repeated and a vector must be that long.
---@param values any
---@param what string
---@param count? integer
---@return rille.Array
function input.vector(values, what, count)
  values = input.real(values, what, "cpu")
  if values.ndim == 0 then values = core.broadcast(values, count or 1) end
  if values.ndim ~= 1 then
    check.fail("%s must have one axis, not the shape %s", what, check.shape_text(values.shape))
  end
  if count and #values ~= count then
    check.fail("%s has %d values, not %d", what, #values, count)
  end
  return core.copy(core.to(values, "cpu"), "float64")
end

--- A copy on the array's own device.
---@param values any
---@return rille.Array
function input.grid(values)
  if core.kind(values) == "image" then
    check.fail "draw a sky image with image:plot(), or pass image.data"
  end
  values = input.real(values, "the array")
  if values.ndim ~= 2 or values.size == 0 then
    check.fail(
      "the array needs two axes and some values, not the shape %s",
      check.shape_text(values.shape)
    )
  end
  return core.copy(values, values.dtype == "float32" and "float32" or "float64")
end

---@param text any
---@param what string
---@return string
function input.text(text, what)
  if not utf8.len(check.string(text, what)) then check.fail("%s is not UTF-8", what) end
  return (text:gsub("[\0-\31\127]", " "))
end

return input
