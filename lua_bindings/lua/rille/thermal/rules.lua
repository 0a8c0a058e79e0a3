-- Rules for the sum over frequencies.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"

local rules = {}

--- The rules are in the order of the engine's numbers, after the adaptive one.
rules.schema = {
  statistics = { "boson", "fermion" },
  rule = { "gauss", "wide", "finite" },
  frequencies = "count",
  window = "table",
}

--- Puts those options into the engine's form.
---@param opts table
---@param is_fixed boolean
function rules.for_engine(opts, is_fixed)
  local name = opts.rule or is_fixed and (opts.window and "wide" or "gauss")
  opts.rule = name and options.number_of(name, rules.schema.rule) + 1 or 0
  opts.is_fermionic = opts.statistics == "fermion"
  if not opts.window then return end
  if #opts.window ~= 2 then check.fail "a window is {low, high}" end
  opts.low, opts.high =
    check.finite(opts.window[1], "the window's low end"),
    check.positive(opts.window[2], "the window's high end")
end

---@param given table
---@return rille.Array, rille.Array, number
function rules.rule(given)
  local opts = options.read(
    given,
    options.merge(
      rules.schema,
      { T = "number", digits = "number", support = "number", device = options.device }
    )
  )
  options.require(opts, "T", ({ wide = "window", finite = "support" })[opts.rule] or "T")
  if (opts.rule or opts.window and "wide") ~= "wide" then
    opts.frequencies = opts.frequencies or 32
  end
  rules.for_engine(opts, true)
  opts.high = opts.support or opts.high
  local columns = core.to(core.transpose(core.matsubara_rule(opts), { 2, 1 }), opts.device)
  return core.copy(columns[1]), core.copy(columns[2]), opts.is_fermionic and 0 or opts.T
end

return rules
