-- The flat regulator's edge, as derivatives see it. If it moves against the nodes, they have a
-- delta function there, which no rule can sum. So such a derivative is refused.
local check = require "rille.check"
local core = require "rille.core"

local edges = {}

---@class rille.thermal.Edge
---@field x any the edge is where this is 1
---@field step any the regulator's rate, which jumps there; the regulator itself only has a kink

local noted ---@type rille.thermal.Edge[]?
local watching = setmetatable({}, { __close = function() noted = nil end })

---@param x any
---@param step any
function edges.note(x, step)
  if noted and core.kind(x) == "traced" then noted[#noted + 1] = { x = x, step = step } end
end

--- The edges that a function meets, and then what it returns.
---@param f function
---@param ... any
---@return rille.thermal.Edge[], table
function edges.of(f, ...)
  local met, _ <close> = {}, watching
  noted = met
  return met, table.pack(f(...))
end

---@param values any[]
---@param sources table
---@return boolean
local function any_depends(values, sources)
  for _, value in ipairs(values) do
    for _, source in pairs(sources) do
      local are_traced = core.kind(value) == "traced" and core.kind(source) == "traced"
      if are_traced and core.depends(value, source) then return true end
    end
  end
  return false
end

--- An edge that depends on q and k alone moves with the nodes.
---@param edge rille.thermal.Edge
---@param values any[] the integrand's
---@param arguments table its parameters and angles by name, and q0
---@param wish rille.thermal.Wish
function edges.check(edge, values, arguments, wish)
  local others = {}
  for name, argument in pairs(arguments) do
    others[name] = name ~= "k" and argument or nil
  end
  if not any_depends({ edge.x }, others) then return end
  if not any_depends(values, { wish.order == 1 and edge.step or edge.x }) then return end
  for _, name in ipairs(wish.names) do
    if any_depends({ edge.x }, { arguments[name] }) then
      check.fail(
        "the flat regulator's edge moves with '%s', so this derivative has a delta function; "
          .. "use the smooth_flat regulator",
        name
      )
    end
  end
end

return edges
