-- Lua gives a traced value no say in `x == 0`, `if x`, `and` or `or`, so such a branch is recorded
-- one way only, and silently. It shows as a difference between the function on plain numbers and
-- its trace on the same numbers.
local check = require "rille.check"
local core = require "rille.core"

local branches = {}

local samples = { 0, 1, -1, 2, 0.5, -0.375, 3, 2 ^ -20, 2 ^ 20, -2 ^ 20 }
-- The trace also runs a few roundings away from each sample, which shows how far rounding can move
-- it.
local nudges = { 1, 1 + 2 ^ -48, 1 - 2 ^ -47, 1 + 3 * 2 ^ -46 }

--- Each argument meets each sample, first with all the others and then apart from them.
---@param point integer
---@param place integer
---@param dtype? string
---@return number|boolean
local function sample_at(point, place, dtype)
  local turn = point - 1 + (point > #samples and place or 0)
  if dtype == "bool" then return turn % 2 == 1 end
  return samples[turn % #samples + 1] + 0.0
end

--- The arguments with `make(place, dtype)` in place of those that were traced.
---@param arguments table packed
---@param numbers_too boolean
---@param make fun(place: integer, dtype?: string): any
---@return table
local function substitute(arguments, numbers_too, make)
  local result = table.move(arguments, 1, arguments.n, 1, { n = arguments.n })
  for place = 1, arguments.n do
    local value = arguments[place]
    if check.is_array(value) then result[place] = make(place, value.dtype) end
    if numbers_too and type(value) == "number" then result[place] = make(place) end
  end
  return result
end

---@param place integer
---@param dtype? string
---@return rille.Array [point, nudge]
local function sample_array(place, dtype)
  local rows = {}
  for point = 1, 2 * #samples do
    local value = sample_at(point, place, dtype)
    rows[point] = {}
    for k, nudge in ipairs(nudges) do
      rows[point][k] = dtype ~= "bool" and value * nudge or dtype == "bool" and value
    end
  end
  return core.from_table(rows, nil, "cpu")
end

--- A real number that stands for a scalar result; nil for anything else.
---@param value any
---@return number?
local function measure(value)
  if type(value) == "boolean" then return value and 1 or 0 end
  if core.kind(value) == "complex" then return value.re + 0.7 * value.im end
  return type(value) == "number" and value or nil
end

---@param plain number
---@param traced any[] at the sample, and then nudged
---@return boolean
local function differs(plain, traced)
  local value = measure(traced[1]) --[[@as number]]
  if plain == value or (plain ~= plain and value ~= value) then return false end
  if (plain - value) * 0 ~= 0 then return true end
  local allowed = 1e-9 + 1e-6 * math.abs(plain)
  for k = 2, #traced do
    allowed = allowed + 100 * math.abs(measure(traced[k]) - value)
  end
  return math.abs(plain - value) > allowed
end

--- The traced result at a point and its nudges; nil if it has another form.
---@param result any
---@param point integer
---@return any[]?
local function traced_at(result, point)
  if not check.is_array(result) then return measure(result) and { result } end
  local shape = result.shape
  return #shape == 2 and shape[1] == 2 * #samples and core.totable(result[point]) or nil
end

--- A function that fails on plain numbers, or does not repeat itself, gives no evidence.
---@param body function
---@param plain table packed arguments
---@param traced table packed results
---@param point integer
local function compare(body, plain, traced, point)
  local once = table.pack(pcall(body, table.unpack(plain, 1, plain.n)))
  for k = 1, once[1] and traced.n or 0 do
    local value, near = measure(once[k + 1]), traced_at(traced[k], point)
    if value and near and differs(value, near) then
      local again = measure((select(k + 1, pcall(body, table.unpack(plain, 1, plain.n)))))
      if not again or differs(again, { value }) then return end
      for place = 1, plain.n do
        plain[place] = core.describe(plain[place])
      end
      check.fail(
        "the function branches on a traced value (with ==, if, and, or): at (%s) it gives %s, "
          .. "but its trace gives %s; use rille.where(rille.eq(x, 0), a, b)",
        table.concat(plain, ", "),
        tostring(once[k + 1]),
        tostring(near[1]):gsub("-nan", "nan")
      )
    end
  end
end

--- Raises an error if the trace of `body` is not the same function as `body`.
---@param body function
---@param arguments table packed, as the user gave them
---@param numbers_too boolean whether numbers among them were traced as well as arrays
---@param run fun(body: function, arguments: table): table traces and evaluates
function branches.check(body, arguments, numbers_too, run)
  local any = false
  local sampled = substitute(arguments, numbers_too, function(place, dtype)
    any = true
    return sample_array(place, dtype)
  end)
  if not any then return end
  local ran, traced = pcall(run, body, sampled)
  for point = 1, ran and 2 * #samples or 0 do
    local plain = substitute(
      arguments,
      numbers_too,
      function(place, dtype) return sample_at(point, place, dtype) end
    )
    compare(body, plain, traced, point)
  end
end

return branches
