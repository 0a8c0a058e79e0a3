-- Making the values of a parcel's nodes. In the process that packed it, arrays and the engine's
-- objects stay where they are, and all else is made anew there too.
local builtins = require "rille.sweep.builtins"
local check = require "rille.check"
local core = require "rille.core"
local makers = require "rille.sweep.makers"
local ordered = require "rille.sweep.ordered"
local sharing = require "rille.sharing"
local spans = require "rille.sweep.spans"
local substitutes = require "rille.sweep.substitutes"

--- A cell's value is a table that names the first closure to have it: {f, place}.
---@class rille.sweep.Unpacker
---@field parcel rille.sweep.Parcel
---@field objects any[] by node
---@field is_filled table<integer, true>
local Unpacker = {}
Unpacker.__index = Unpacker

--- By kind, what makes a node's value, still without those of other nodes.
---@type table<string, fun(values: any[], own: rille.sweep.Parcel, node: rille.sweep.Node): any>
local shells = { globals = substitutes.new_globals }

function shells.table(values) return core.new_table(values[2], (#values - 3 - values[2]) // 2) end

shells["function"] = function(_, own, node)
  return assert(load(own.nodes[node.links[2]].values[2], "=?", "b"))
end

function shells.cell() return {} end

function shells.builtin(values) return builtins.find(values[2]) end

function shells.incidental(values) return values[2] end

function shells.complex(values)
  return core.item(core.from_bytes(("dd"):pack(values[2], values[3]), "complex128", {}, "cpu"))
end

function shells.context(values, own)
  return check.context(spans.context(own.contexts, values[2]))
end

function shells.freed()
  local array <close> = core.full(0, "bool", "cpu")
  return array
end

function shells.array(values, own)
  local _, dtype, token, span, origin = table.unpack(values)
  local numbers = { table.unpack(values, 6) }
  if span == 0 then return core.full(numbers, dtype, spans.context(own.contexts, token)) end
  local shape, strides =
    { table.unpack(numbers, 1, #numbers // 2) },
    { table.unpack(numbers, #numbers // 2 + 1) }
  return core.view(own.spans[span], origin, dtype, shape, strides, true)
end

local ranks_given = 0

---@return integer
local function next_rank()
  ranks_given = ranks_given + 1
  return ranks_given
end

---@param t table
---@param values any[]
---@param first integer
---@param last integer
local function fill_entries(t, values, first, last)
  for k = first, last, 2 do
    rawset(t, values[k], values[k + 1])
    if
      type(values[k]) ~= "string"
      and type(values[k]) ~= "number"
      and type(values[k]) ~= "boolean"
    then
      ordered.ranks[values[k]] = ordered.ranks[values[k]] or next_rank()
    end
  end
end

--- By kind, what completes a value, given its node's values with the links resolved.
---@type table<string, fun(object: any, values: any[], count: integer)>
local fillers = {}

function fillers.table(t, values, count)
  for k = 1, values[2] do
    rawset(t, k, values[3 + k])
  end
  fill_entries(t, values, 4 + values[2], count)
end

function fillers.globals(t, values, count) fill_entries(t, values, 3, count) end

fillers["function"] = function(f, values, count)
  for place = 1, count - 2 do
    local cell = values[2 + place]
    if cell.f then debug.upvaluejoin(f, place, cell.f, cell.place) end
    cell.f, cell.place = cell.f or f, cell.place or place
  end
end

function fillers.cell(cell, values) debug.setupvalue(cell.f, cell.place, values[2]) end

function fillers.attached(_, values) sharing.attachment(values[2])[values[3]] = values[4] end

--- An object of the engine is made when it is first needed, after the tables of its recipe.
---@param id integer
---@return any
function Unpacker:value_of(id)
  local node = self.parcel.nodes[id]
  if node and node.values[1] == "handle" and not self.objects[id] then
    self.objects[id] = self.parcel.handles[id] or makers.make(self:fill(node.links[2], true))
  end
  return self.objects[id]
end

---@param id integer
---@param is_deep? boolean those that it links to are filled first
---@return any
function Unpacker:fill(id, is_deep)
  local node = self.parcel.nodes[id]
  local filler = node and fillers[node.values[1]]
  if filler and not self.is_filled[id] then
    self.is_filled[id] = true
    local values, links = table.move(node.values, 1, #node.values, 1, {}), node.links
    for k = 1, #links, 2 do
      if is_deep then self:fill(links[k + 1], true) end
      values[links[k]] = self:value_of(links[k + 1])
    end
    filler(self.objects[id], values, #node.values)
  end
  return self.objects[id]
end

--- Metatables are set while they are still empty, so that no copy runs its original's __gc.
---@param own rille.sweep.Parcel
---@return any[] by node
return function(own)
  local objects = {}
  local self = setmetatable({ parcel = own, objects = objects, is_filled = {} }, Unpacker)
  for id, node in ipairs(own.nodes) do
    local shell = shells[node.values[1]]
    objects[id] = shell and shell(node.values, own, node)
  end
  for id, node in ipairs(own.nodes) do
    local kind = node.values[1]
    if kind == "table" or kind == "globals" then
      debug.setmetatable(objects[id], objects[node.links[2]])
    end
  end
  for id in ipairs(own.nodes) do
    self:fill(id)
  end
  return objects
end
