-- Lines of right ascension and declination across an image, and their labels. Angles here are in
-- seconds, of time for the one and of arc for the other.
local ticks = require "rille.plot.ticks"

local graticule = {}

---@class rille.imaging.Chart how pixels and the sky correspond
---@field to_sky fun(x: number, y: number): number, number
---@field to_pixel fun(ra: number, dec: number): number, number

---@class rille.imaging.SkyLine
---@field value number
---@field label string
---@field x number[]
---@field y number[]

local radians = { x = math.pi / 43200, y = math.pi / 648000 }
local large_steps = { x = { 1, 2, 3, 4, 6 }, y = { 1, 2, 5, 10, 15, 20, 30 } }
local marks = { x = { "^{h}", "^{m}", "^{s}" }, y = { "°", "′", "″" } }
local samples, day = 240, 86400

--- A round step of the clock or the protractor.
---@param axis string
---@param span number
---@param count number
---@return number step
---@return integer decimals
local function step_of(axis, span, count)
  if span / count <= 1 then
    local step, exponent = ticks.step(span, count)
    return step, -exponent
  end
  for _, unit in ipairs { 1, 60, 3600 } do
    for _, digit in ipairs(unit < 3600 and { 1, 2, 5, 10, 15, 20, 30 } or large_steps[axis]) do
      if digit * unit >= span / count then return digit * unit, 0 end
    end
  end
  return 3600 * large_steps[axis][#large_steps[axis]], 0
end

--- As many parts as the step needs. Those that the label before has shown are left out.
---@param axis string
---@param value number
---@param step number
---@param decimals integer
---@param before string
---@return string label
---@return string lead
local function label_of(axis, value, step, decimals, before)
  local unit, names = 10 ^ decimals, marks[axis]
  local count = math.floor(value * unit + 0.5)
  count = axis == "x" and count % (day * unit) or math.abs(count)
  local sign = axis == "x" and "" or count == 0 and "" or value < 0 and "−" or "+"
  local whole = ("%s%d%s"):format(sign, count // (3600 * unit), names[1])
  if step >= 3600 then return whole, "" end
  local lead = ("%s%02d%s"):format(whole, count // (60 * unit) % 60, names[2])
  if step >= 60 then return lead, "" end
  local seconds = ("%0" .. (decimals > 0 and decimals + 3 or 2) .. "." .. decimals .. "f"):format(
    count % (60 * unit) / unit
  )
  return (lead == before and "" or lead) .. seconds .. names[3], lead
end

--- The ranges of both angles within a view.
---@param chart rille.imaging.Chart
---@param plan rille.plot.Plan
---@return table<string, number[]>?
local function ranges_of(chart, plan)
  local left, right = plan.x:range()
  local bottom, top = plan.y:range()
  local across, up, steps = { math.huge, -math.huge }, { math.huge, -math.huge }, 40
  local reference
  for k = 0, (steps + 1) ^ 2 - 1 do
    local ra, dec = chart.to_sky(
      left + (right - left) * (k % (steps + 1)) / steps,
      bottom + (top - bottom) * (k // (steps + 1)) / steps
    )
    if ra == ra then
      reference = reference or ra
      ra, dec =
        (reference + (ra - reference + math.pi) % (2 * math.pi) - math.pi) / radians.x,
        dec / radians.y
      across, up =
        { math.min(across[1], ra), math.max(across[2], ra) },
        { math.min(up[1], dec), math.max(up[2], dec) }
    end
  end
  for side, pole in ipairs { -math.pi / 2, math.pi / 2 } do
    local x, y = chart.to_pixel(0, pole)
    if x >= left and x <= right and y >= bottom and y <= top then
      across, up[side] = { 0, day }, pole / radians.y
    end
  end
  return up[1] < up[2] and across[1] < across[2] and { x = across, y = up } or nil
end

--- The lines on which one of the angles is constant: "x" for right ascension.
---@param chart rille.imaging.Chart
---@param plan rille.plot.Plan
---@param axis string
---@param count number
---@return rille.imaging.SkyLine[]
function graticule.lines(chart, plan, axis, count)
  local ranges, lines, before = ranges_of(chart, plan), {}, ""
  if not ranges then return lines end
  local own, other = ranges[axis], ranges[axis == "x" and "y" or "x"]
  local is_round = axis == "x" and own[2] - own[1] >= day
  local step, decimals =
    step_of(axis, own[2] - own[1], math.max(3, is_round and 2 * count or count))
  local values = ticks.multiples(own[1], own[2] - (is_round and step / 2 or 0), step)
  for k = 1, #values do
    local line = { value = values[axis == "x" and #values + 1 - k or k], x = {}, y = {} }
    line.label, before = label_of(axis, line.value, step, decimals, before)
    for j = 0, samples do
      local free = other[1] + (other[2] - other[1]) * (1.1 * j / samples - 0.05)
      local ra, dec = line.value, math.max(-324000, math.min(free, 324000))
      if axis == "y" then
        ra, dec = free, line.value
      end
      line.x[j + 1], line.y[j + 1] = chart.to_pixel(ra * radians.x, dec * radians.y)
    end
    lines[k] = line
  end
  return lines
end

--- Where the lines cross the bottom edge, or for "y" the left one.
---@param lines rille.imaging.SkyLine[]
---@param plan rille.plot.Plan
---@param axis string
---@return rille.plot.Tick[]
function graticule.crossings(lines, plan, axis)
  local other, list = axis == "x" and "y" or "x", {}
  local edge, low, high = plan[other].from, plan[axis]:range()
  for _, line in ipairs(lines) do
    local along, across = line[axis], line[other]
    for k = 2, #along do
      local share = (edge - across[k - 1]) / (across[k] - across[k - 1])
      local value = along[k - 1] + share * (along[k] - along[k - 1])
      if share >= 0 and share < 1 and value >= low and value <= high then
        list[#list + 1] = { value = value, label = line.label }
        break
      end
    end
  end
  return list
end

return graticule
