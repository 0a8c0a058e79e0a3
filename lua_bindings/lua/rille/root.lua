-- Roots within brackets, for numbers or for each element of an array, by Chandrupatla's method
-- (1997): inverse quadratic interpolation where it is safe, and else bisection.
--
-- A change of sign may also be a pole or a jump, or the noise of rounding. So once a bracket has
-- closed, the function is followed outwards from it: at a root it grows steadily on both sides.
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
---@return any share
---@return any is_interpolated
local function next_share(s, least)
  local xi, phi = (s.a - s.b) / (s.c - s.b), (s.fa - s.fb) / (s.fc - s.fb)
  local safe = op.logical_and(op.lt(phi * phi, xi), op.lt((1 - phi) * (1 - phi), 1 - xi))
  local quadratic = s.fa / (s.fb - s.fa) * s.fc / (s.fb - s.fc)
    + (s.c - s.a) / (s.b - s.a) * s.fa / (s.fc - s.fa) * s.fb / (s.fc - s.fb)
  return op.clip(op.where(safe, quadratic, 0.5), least, 1 - least), safe
end

--- Halving takes three steps for each decade. So where the ends have one sign and lie decades
--- apart, the decades are halved. An end at 0 counts as 1e-20 of the other.
---@param s rille.Bracket
---@return any point
---@return any is_wide
local function middle_decade(s)
  local near, far = op.minimum(op.abs(s.a), op.abs(s.b)), op.maximum(op.abs(s.a), op.abs(s.b))
  local is_wide = op.logical_and(op.ge(op.sign(s.a) * op.sign(s.b), 0), op.lt(near, far / 1000))
  local size = op.where(op.eq(near, 0), far * 1e-10, op.sqrt(near) * op.sqrt(far))
  return op.sign(s.a + s.b) * size, is_wide
end

--- Halving never reaches a root at 0, so 0 is tried once a bracket around it is `slight`. Rounding
--- can put a point on an end, where it would tell nothing.
---@param s rille.Bracket
---@param least any
---@param slight any
---@param is_slow boolean whether the search has gone on for longer than most do
---@return any
local function next_point(s, least, slight, is_slow)
  local share, is_interpolated = next_share(s, least)
  local x = s.a + share * (s.b - s.a)
  if is_slow then
    local middle, is_wide = middle_decade(s)
    x = op.where(op.logical_and(is_wide, op.logical_not(is_interpolated)), middle, x)
  end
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

---@param a any
---@param b any
---@param ... any
---@return any
local function both(a, b, ...)
  if b == nil then return a end
  return both(op.logical_and(a, b), ...)
end

---@param a any
---@param b any
---@param ... any
---@return any
local function either(a, b, ...)
  if b == nil then return a end
  return either(op.logical_or(a, b), ...)
end

--- Whether the last three points lie near one line, as they do not round a jump or a pole.
---@param s rille.Bracket
---@return any
local function is_straight(s)
  local ratio = (s.fa - s.fb) / (s.a - s.b) * ((s.c - s.a) / (s.fc - s.fa))
  return both(op.lt(op.abs(ratio - 1), 0.1), op.le(op.abs(s.c - s.a), 1000 * op.abs(s.a - s.b)))
end

---@class rille.RootSearch
---@field f function
---@field low any the first bracket's lower end
---@field high any its upper one
---@field rising any the sign of f at `high`, less that at `low`
---@field change any the size of f's change over it
---@field epsilon number the least relative width of a bracket
---@field s rille.Bracket the last bracket
---@field best any its end where |f| is less
---@field value any f there
---@field over any whether it has closed, or cannot
---@field rough any whether it closed early, at the caller's tolerance

--- Narrows the bracket until it is as small as rounding allows, or meets the tolerance where the
--- function is seen to be straight.
---@param search rille.RootSearch
---@param bracketed any
---@param tolerance number
---@param limit integer
---@return integer iterations
local function close_in(search, bracketed, tolerance, limit)
  local s = search.s
  local at_ends = op.maximum(op.abs(s.fa), op.abs(s.fb))
  local slight_width = op.abs(s.a - s.b) * 2 ^ -50
  for iterations = 0, limit do
    local at_a = op.logical_not(op.ge(op.abs(s.fa), op.abs(s.fb)))
    local best, value = op.where(at_a, s.a, s.b), op.where(at_a, s.fa, s.fb)
    local width = op.abs(s.a - s.b)
    local share, slight = op.abs(best) / width, op.lt(width, slight_width)
    local least, rough = search.epsilon * share, false
    if tolerance > search.epsilon then
      rough = both(op.ge(tolerance * share, 0.5), is_straight(s))
      least = op.where(op.lt(tolerance * share, 0.5), tolerance * share, least)
    end
    local is_pole = both(slight, op.gt(op.abs(value), at_ends), op.eq(s.a * s.b, 0))
    local is_open = both(bracketed, op.lt(least, 0.5), op.gt(op.abs(value), 0))
    local over = either(is_pole, rough, op.logical_not(is_open))
    search.s, search.best, search.value, search.over, search.rough = s, best, value, over, rough
    if all(over) or iterations == limit then return iterations end
    local x = op.where(over, best, next_point(s, least, slight, iterations >= 12))
    s = narrowed(s, x, value_at(search.f, x), over)
  end
  return limit
end

--- The function at a distance to each side of the best point, with the signs that make both
--- positive round a root. A side beyond the first bracket is infinite: it has no more to show.
---@param search rille.RootSearch
---@param distance any
---@return any, any
local function sides_at(search, distance)
  local function side(sign)
    local x = search.best + sign * distance
    local is_inside = both(op.gt(x, search.low), op.lt(x, search.high))
    local value = value_at(search.f, op.where(is_inside, x, search.best))
    return op.where(is_inside, sign * search.rising * value, math.huge)
  end
  return side(-1), side(1)
end

--- Steps outwards until the function has grown on both sides twice running, as noise seldom does.
---@param search rille.RootSearch
---@param first any the distance to start from
---@param wanted any the elements to follow
---@return any distance that of the last step, within which the root lies
---@return any is_prompt whether it grew from the start
local function follow_outwards(search, first, wanted)
  local distance, streak, is_prompt = first, 0, true
  local left, right = sides_at(search, distance)
  for _ = 1, 60 do
    local is_open = both(wanted, op.lt(streak, 2))
    if all(op.logical_not(is_open)) then break end
    distance = op.where(is_open, 16 * distance, distance)
    local new_left, new_right = sides_at(search, distance)
    local has_grown = both(
      op.gt(op.minimum(left, right), 0),
      op.ge(new_left, 1.25 * left),
      op.ge(new_right, 1.25 * right)
    )
    is_prompt = both(is_prompt, either(has_grown, op.logical_not(is_open)))
    streak = op.where(is_open, op.where(has_grown, streak + 1, 0), streak)
    left, right = new_left, new_right
  end
  return distance, is_prompt
end

--- Judges the brackets that have closed. A function that does not grow at once still has a root if
--- its step there is mere rounding: tiny beside its change over a hundredth of x. A function
--- that is rounded to a few digits is level beside its step, and has more such steps on both sides.
---@param search rille.RootSearch
---@param closed any
---@param tolerance number
---@return any is_root
---@return any is_pole
---@return any error infinite where the function stays near zero over most of the first bracket
local function examine(search, closed, tolerance)
  local s, span = search.s, search.high - search.low
  local is_zero, width = op.eq(search.value, 0), op.abs(s.a - s.b)
  local wanted = both(closed, op.logical_not(search.rough))
  -- Noise can look straight over three points, so an early end claims no more than was asked.
  local rough_error = op.maximum(width, tolerance * op.abs(search.best))
  if all(op.logical_not(wanted)) then return closed, false, rough_error end
  local size = op.maximum(op.abs(search.best), 1e-8 * op.minimum(span, 1))
  local nearest = 4 * search.epsilon * op.where(op.eq(search.best, 0), size, op.abs(search.best))
  local distance, is_prompt = follow_outwards(search, nearest, wanted)
  local step = op.abs(s.fa - s.fb)
  -- A first bracket may be too tight to step outwards in. Then the last must have its slope.
  local has_room, is_pole = op.lt(distance, span / 2), false
  local is_in_line = op.le(step / search.change, 4 * width / span)
  local is_root = either(is_zero, search.rough, both(is_prompt, either(has_room, is_in_line)))
  if not all(either(is_root, op.logical_not(closed))) then
    local left, right = sides_at(search, op.minimum(size / 100, span / 4))
    local around = op.minimum(op.abs(left), op.abs(right))
    is_root = either(is_root, op.le(step, math.max(1e-4, 1000 * search.epsilon) * around))
    left, right = sides_at(search, nearest)
    is_root = either(is_root, both(op.eq(left + right, step), op.le(2 * step, around)))
    is_pole = op.gt(step, 100 * around)
  end
  local is_placed = either(is_prompt, has_room, op.lt(span, size / 100))
  local error = op.where(is_placed, op.minimum(distance, span), math.huge)
  return both(closed, is_root), both(closed, is_pole), op.where(search.rough, rough_error, error)
end

--- Why the worst element failed, if any did.
---@param checks [any, string, string][] each a mask of those that pass, a reason and a message
---@return string reason
---@return string? message
local function first_failure(checks)
  for _, entry in ipairs(checks) do
    local passed, reason, message = table.unpack(entry)
    if not all(passed) then
      local is_batch = check.is_array(passed) and passed.size > 1
      return reason, message .. (is_batch and "; info.found says which elements have a root" or "")
    end
  end
  return "converged"
end

---@param f function
---@param ends table
---@return rille.RootSearch
local function begin(f, ends)
  local s = { a = op.divide(ends[1], 1), b = op.divide(ends[2], 1) }
  s.fa, s.fb = value_at(f, s.a), value_at(f, s.b)
  s.c, s.fc = s.b, s.fb
  local single = check.is_array(s.a + s.fa) and (s.a + s.fa).dtype == "float32"
  return {
    f = f,
    s = s,
    low = op.minimum(s.a, s.b),
    high = op.maximum(s.a, s.b),
    rising = op.sign((op.sign(s.fb) - op.sign(s.fa)) * (s.b - s.a)),
    change = op.abs(s.fb - s.fa),
    epsilon = single and 2 ^ -22 or 2 ^ -51,
  }
end

local schema =
  { bracket = "table", tolerance = "amount", max_iterations = "natural", quiet = "boolean" }

---@param f function
---@param opts table
---@return any, table
local function root(f, opts)
  check.callable(f, "the first argument")
  opts = options.read(opts, schema)
  local began, ends = core.clock(), opts.bracket or {}
  if #ends ~= 2 then
    check.fail "give bracket = {low, high}, between which the function changes sign"
  end
  local search = begin(f, ends)
  local signs = op.sign(search.s.fa) * op.sign(search.s.fb)
  local bracketed = op.le(signs, 0)
  local tolerance = opts.tolerance or 0
  local iterations = close_in(search, bracketed, tolerance, opts.max_iterations or 200)
  local is_number = op.logical_not(either(op.isnan(signs), op.isnan(search.value)))
  local closed = both(bracketed, search.over, is_number)
  local is_root, is_pole, error = examine(search, closed, tolerance)
  local found = both(is_root, op.isfinite(error))
  local info = { iterations = iterations, found = found, value = search.value }
  info.error = op.where(found, error, math.huge)
  info.reason, info.message = first_failure {
    { is_number, "not finite", "the function is NaN in the bracket; choose one within its domain" },
    { bracketed, "no root", "the function has the same sign at both ends of the bracket" },
    { search.over, "iteration limit", "raise max_iterations, or narrow the bracket" },
    { either(is_root, op.logical_not(is_pole)), "singular", "the sign changes at a pole" },
    { is_root, "no root", "the function jumps across zero" },
    {
      found,
      "inaccurate",
      "the function is zero or mere noise over much of the bracket; narrow it",
    },
  }
  record.warn("root", record.finish(info, began), opts.quiet)
  local has_answer = either(is_root, op.logical_not(search.over))
  return op.where(has_answer, search.best, math.abs(0 / 0)), info
end

return { root = root }
