-- Everything that can be called, as subjects for support.spoiling.
local catalogue = require "rille.help.catalogue"
local examples = require "support.examples"
local rille = require "rille"

local function of_entry(entry)
  local names = { entry.name:find ":" and "self" or nil }
  for _, parameter in ipairs(entry.parameters) do
    names[#names + 1] = parameter.name
  end
  return {
    name = entry.name,
    key = entry.name:match "[%w_]+$",
    names = names,
    options = catalogue.options(entry),
    run = function(stand_in) return examples.intercept(entry, stand_in) end,
  }
end

local function matrix() return rille.sparse.from_dense { { 4, 1 }, { 0, 3 } } end
local function square() return rille.array { { 1, 2 }, { 3, 4 } } end

--- Operators and objects that are called have no entries. Each row is the name that failures give,
--- the metamethod, and a function that gives the object and the other operands.
local operators = {
  { "a + b", "__add", function() return square(), 1 end },
  { "a ^ b", "__pow", function() return rille.i, 2 end },
  { "a << b", "__shl", function() return square():astype "int32", 1 end },
  { "a[...]", "__index", function() return square(), { { 1, 2 }, 1 } end },
  { "a[...]", "__index", function() return square(), { rille.array { 2, 1 } } end },
  { "a[...] = b", "__newindex", function() return square(), { 1 }, { 5, 6 } end },
  { "fuse", "__call", function() return rille.fuse(rille.hypot), square(), 1 end },
  { "fuse", "__call", function() return rille.grad(rille.hypot), square(), 1 end },
  { "A * x", "__mul", function() return matrix(), { 1, 2 } end },
  { "A + B", "__add", function() return matrix(), matrix() end },
  { "regulator", "__call", function() return rille.thermal.regulator "exp", 0.5, 1 end },
  {
    "wells * x",
    "__mul",
    function()
      local block = { { { 1 } } }
      local well = { ptr = { 1, 2 }, cells = { 2 }, B = block, C = block, D = { { 2 } } }
      return rille.sparse.wells { multisegment = { well } }, { 1, 1 }
    end,
  },
  {
    "integrator",
    "__call",
    function()
      local function mode(_, q0, _, p) return 1 / (q0 ^ 2 + p.m2) end
      return rille.thermal.integrator(mode, { x_extent = 1, max_nodes = 1e4 }),
        { k = 1, T = 1, m2 = { 1, 2 } }
    end,
  },
}

local function of_operator(name, event, make)
  local function operate(stand_in, ...) return stand_in(getmetatable((...))[event], ...) end
  return {
    name = name,
    key = name,
    names = { "self" },
    keeps_receiver = event == "__call" or event:find "index",
    options = {},
    run = function(stand_in) return operate(stand_in, make()) end,
  }
end

return function(device)
  local subjects = {}
  for _, block in ipairs(examples.blocks(device)) do
    subjects[#subjects + 1] = block.signature and of_entry(block) or nil
  end
  for _, row in ipairs(operators) do
    subjects[#subjects + 1] = of_operator(table.unpack(row))
  end
  return subjects
end
