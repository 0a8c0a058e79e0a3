-- Assertions on arrays. They compare in plain Lua, and NaN is equal only to NaN.
local assert = require "luassert"
local rille = require "rille"

local expect = {}

local function plain(value)
  return type(value) == "userdata" and value.totable and value:totable() or value
end

local function flatten(value, list)
  value = plain(value)
  if type(value) == "table" then
    list[#list + 1] = "{"
    for _, item in ipairs(value) do
      flatten(item, list)
    end
    list[#list + 1] = "}"
  elseif type(value) == "userdata" then
    table.move({ value.re, value.im }, 1, 2, #list + 1, list)
  else
    list[#list + 1] = value
  end
  return list
end

--- Each element within `tolerance` times the larger of 1 and its expected size.
function expect.near(expected, actual, tolerance, what)
  expected, actual = flatten(expected, {}), flatten(actual, {})
  assert.equal(#expected, #actual, "the shapes differ")
  for k, want in ipairs(expected) do
    local got = actual[k]
    local numbers = type(want) == "number" and type(got) == "number" and want - want == 0
    local close = tolerance > 0
      and numbers
      and math.abs(got - want) <= tolerance * math.max(1, math.abs(want))
    if not (got == want or close or (got ~= got and want ~= want)) then
      error(
        ("%s: expected %s at place %d, not %s"):format(
          what or "values",
          tostring(want),
          k,
          tostring(got)
        ),
        2
      )
    end
  end
end

function expect.equal(expected, actual, what) expect.near(expected, actual, 0, what) end

--- Each value is within `tolerance` of the expected one, relative to that. They broadcast.
function expect.relative(expected, actual, tolerance)
  local wrong = rille.max(rille.array { 0 } + rille.abs(actual / expected - 1))
  assert.is_true(wrong <= tolerance, "the relative error is " .. wrong)
end

--- The relative L2 error is within `tolerance`, and NaN lies in the same places.
function expect.image(expected, actual, tolerance)
  expected, actual = flatten(expected, {}), flatten(actual, {})
  assert.equal(#expected, #actual, "the shapes differ")
  local wrong, whole = 0, 0
  for k, want in ipairs(expected) do
    if type(want) == "number" and not (want ~= want and actual[k] ~= actual[k]) then
      wrong, whole = wrong + (actual[k] - want) ^ 2, whole + want ^ 2
    end
  end
  assert.is_true(
    wrong <= tolerance ^ 2 * whole,
    "the relative error is " .. math.sqrt(wrong / whole)
  )
end

--- The call fails with a message that contains `text`.
function expect.failure(text, f, ...)
  local succeeded, message = pcall(f, ...)
  assert.is_false(succeeded, "expected a failure with: " .. text)
  assert.matches(text, message, 1, true)
end

return expect
