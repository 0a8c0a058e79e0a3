-- Where an axis is marked, and with what.
local ticks = {}

---@class rille.plot.Tick
---@field value number
---@field label? string a minor tick has none

local most_digits = 7

---@param format string
---@param ... any
---@return string
local function with_minus(format, ...) return (format:format(...):gsub("%-", "−")) end

---@param value number
---@return integer
local function decade(value) return math.floor(math.log(value, 10) + 1e-12) end

--- 1, 2 or 5 times a power of ten, which cuts the span into at most `count` parts.
---@param span number
---@param count number
---@return number step
---@return integer exponent
function ticks.step(span, count)
  local exponent = decade(span / count)
  for _, digit in ipairs { 1, 2, 5 } do
    if digit * 10 ^ exponent >= span / count * (1 - 1e-9) then
      return digit * 10 ^ exponent, exponent
    end
  end
  return 10 ^ (exponent + 1), exponent + 1
end

--- The multiples of a step within a range.
---@param low number
---@param high number
---@param step number
---@return number[]
function ticks.multiples(low, high, step)
  local values = {}
  for k = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) do
    values[#values + 1] = k * step
  end
  return values
end

---@param value number
---@param largest integer the decade of the axis's largest value
---@param least integer that of the last digit to show
---@return string
local function number_text(value, largest, least)
  if largest < 5 and largest > -4 then
    return with_minus("%." .. math.max(0, -least) .. "f", value)
  end
  if value == 0 then return "0" end
  return with_minus(
    "%." .. math.max(0, largest - least) .. "f×10^{%d}",
    value / 10 ^ largest,
    largest
  )
end

--- The number with the fewest digits in a range that does not hold 0.
---@param low number
---@param high number
---@return number
local function roundest(low, high)
  local unit = 10 ^ decade(math.abs(high))
  while math.floor(high / unit) * unit < low do
    unit = unit / 10
  end
  return math.floor(high / unit) * unit
end

---@param value number
---@return string
local function exact_text(value)
  return (("%.15g"):format(value):gsub("e%+?(%-?)0*(%d+)", "×10^{%1%2}"))
end

--- Where labels would be too long they are counted from an offset, whose text comes second.
---@param low number
---@param high number
---@param count number
---@return rille.plot.Tick[], string?
function ticks.linear(low, high, count)
  local step, exponent = ticks.step(high - low, count)
  while #ticks.multiples(low, high, step) < 2 do
    count = count + 1
    step, exponent = ticks.step(high - low, count)
  end
  local values, list = ticks.multiples(low, high, step), {}
  local offset, note = 0, nil
  if decade(math.max(-low, high)) - exponent >= most_digits then
    offset = roundest(low - 3 * (high - low), high)
    note = with_minus("%s %s", offset > 0 and "-" or "+", exact_text(math.abs(offset)))
  end
  local largest = decade(math.max(offset - values[1], values[#values] - offset) + step / 100)
  for k, value in ipairs(values) do
    local shown = math.floor((value - offset) / step + 0.5) * step
    list[k] = { value = value, label = number_text(shown, largest, exponent) }
  end
  return list, note
end

---@param low number
---@param high number
---@param count number
---@return rille.plot.Tick[], string?
function ticks.logarithmic(low, high, count)
  local span, list = math.log(high, 10) - math.log(low, 10), {}
  if span < 1 then return ticks.linear(low, high, count) end
  local stride, is_plain = ticks.step(math.max(span, count), count), low >= 1e-3 and high < 1e5
  for exponent = decade(low), decade(high) do
    for digit = 1, span < 10 and 9 or 1 do
      local value, label = digit * 10 ^ exponent, nil
      if digit == 1 and exponent % stride == 0 or span < 2 and (digit == 2 or digit == 5) then
        label = is_plain and ("%g"):format(value)
          or with_minus("%s10^{%d}", digit > 1 and digit .. "×" or "", exponent)
      end
      if value >= low * (1 - 1e-9) and value <= high * (1 + 1e-9) and (label or span < 40) then
        list[#list + 1] = { value = value, label = label }
      end
    end
  end
  return list
end

return ticks
