-- Roots within brackets, for numbers or for each element of an array, by Chandrupatla's method
-- (1997): inverse quadratic interpolation where it is safe, and else bisection.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local record = require "rille.record"

local op = core.operations

--- `a` is the newest point, `b` the other end of the bracket, and `c` the point dropped last.
---@alias rille.Bracket {a: any, b: any, c: any, fa: any, fb: any, fc: any}

--- The share of the way from a to b at which to look next.
---@param s rille.Bracket
---@param least any
---@return any
local function next_share(s, least)
  local xi, phi = (s.a - s.b) / (s.c - s.b), (s.fa - s.fb) / (s.fc - s.fb)
  local safe = op.logical_and(op.lt(phi * phi, xi), op.lt((1 - phi) * (1 - phi), 1 - xi))
  local quadratic = s.fa / (s.fb - s.fa) * s.fc / (s.fb - s.fc)
    + (s.c - s.a) / (s.b - s.a) * s.fa / (s.fc - s.fa) * s.fb / (s.fc - s.fb)
  return op.clip(op.where(safe, quadratic, 0.5), least, 1 - least)
end

--- Halving never reaches a root at 0, so 0 is tried once a bracket around it is `slight`. Rounding
--- can put a point on an end, where it would tell nothing.
---@param s rille.Bracket
---@param least any
---@param slight any
---@return any
local function next_point(s, least, slight)
  local x = s.a + next_share(s, least) * (s.b - s.a)
  local inside = op.lt(op.sign(x - s.a) * op.sign(x - s.b), 0)
  local around_zero = op.logical_and(slight, op.lt(op.sign(s.a) * op.sign(s.b), 0))
  return op.where(around_zero, 0, op.where(inside, x, s.a / 2 + s.b / 2))
end

--- Takes in a new point, except where the search is over.
---@param s rille.Bracket
---@param x any
---@param fx any
---@param over any
---@return rille.Bracket
local function narrowed(s, x, fx, over)
  local same_side = op.eq(op.sign(fx), op.sign(s.fa))
  local function pick(old, if_same, if_other)
    return op.where(over, old, op.where(same_side, if_same, if_other))
  end
  return {
    a = pick(s.a, x, x),
    b = pick(s.b, s.b, s.a),
    c = pick(s.c, s.a, s.b),
    fa = pick(s.fa, fx, fx),
    fb = pick(s.fb, s.fb, s.fa),
    fc = pick(s.fc, s.fa, s.fb),
  }
end

---@param mask any
---@return boolean
local function all(mask) return mask == true or mask ~= false and mask:all() end

---@param f function
---@param x any
---@return any
local function value_at(f, x)
  local value = f(x)
  if type(value) ~= "number" and not check.is_array(value) then
    check.fail_type("the function's value", "a number or an array", value)
  end
  return value / 1
end

--- Why the worst element failed, if any did. A root is where f is smaller than at the first ends.
---@param bracketed any
---@param over any
---@param value any
---@param at_ends any
---@return any, string
local function verdict(bracketed, over, value, at_ends)
  local finite, small = op.isfinite(value), op.le(op.abs(value), at_ends)
  local found = op.logical_and(op.logical_and(bracketed, over), small)
  local reason = not all(bracketed) and "no change of sign in the bracket"
    or not all(over) and "iteration limit"
    or not all(finite) and "not finite"
    or not all(small) and "a pole, not a root"
  return found, reason or "converged"
end

---@param f function
---@param opts table
---@return any, table
local function root(f, opts)
  check.callable(f, "the first argument")
  opts = options.read(opts, { bracket = "table", tolerance = "amount", max_iterations = "natural" })
  local began, ends = core.clock(), opts.bracket or {}
  if #ends ~= 2 then
    check.fail "give bracket = {low, high}, between which the function changes sign"
  end
  local s = { a = op.divide(ends[1], 1), b = op.divide(ends[2], 1) }
  s.fa, s.fb = value_at(f, s.a), value_at(f, s.b)
  s.c, s.fc = s.b, s.fb
  local single = check.is_array(s.a + s.fa) and (s.a + s.fa).dtype == "float32"
  local tolerance = math.max(opts.tolerance or 0, single and 2 ^ -22 or 2 ^ -51)
  local bracketed, at_ends =
    op.le(op.sign(s.fa) * op.sign(s.fb), 0), op.maximum(op.abs(s.fa), op.abs(s.fb))
  local slight_width = op.abs(s.a - s.b) * 2 ^ -50
  local iterations, limit = 0, opts.max_iterations or 200
  while true do
    local at_a = op.logical_not(op.ge(op.abs(s.fa), op.abs(s.fb)))
    local best, value = op.where(at_a, s.a, s.b), op.where(at_a, s.fa, s.fb)
    local width = op.abs(s.a - s.b)
    local least, slight = tolerance * op.abs(best) / width, op.lt(width, slight_width)
    local is_pole = op.logical_and(slight, op.gt(op.abs(value), at_ends))
    local is_open =
      op.logical_and(bracketed, op.logical_and(op.lt(least, 0.5), op.gt(op.abs(value), 0)))
    local over = op.logical_or(is_pole, op.logical_not(is_open))
    if all(over) or iterations == limit then
      local found, reason = verdict(bracketed, over, value, at_ends)
      local info = {
        converged = all(found),
        reason = reason,
        iterations = iterations,
        found = found,
        value = value,
      }
      return op.where(op.logical_or(found, op.logical_not(over)), best, math.abs(0 / 0)),
        record.finish(info, began)
    end
    local x = op.where(over, best, next_point(s, least, slight))
    s, iterations = narrowed(s, x, value_at(f, x), over), iterations + 1
  end
end

return { root = root }
