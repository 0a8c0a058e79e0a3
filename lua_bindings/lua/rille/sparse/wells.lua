-- The wells of a reservoir system.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local linalg = require "rille.linalg"
local matrix = require "rille.sparse.matrix"
local options = require "rille.options"
local public = require "rille.public"
local shaping = require "rille.shaping"
local sharing = require "rille.sharing"

---@class rille.sparse.Wells: rille.Wells
---@field handle userdata
---@field context rille.Context
---@field groups table[] copies on the CPU
---@field base integer
local Wells = {}
local class

local numbers = "array|table"
local common = { ptr = numbers, cells = numbers, C_cells = numbers, B = numbers, C = numbers }

---@param given any
---@param inner "Dinv"|"D"
---@return table
local function read_group(given, inner)
  local group =
    options.read(given, options.merge(common, { [inner] = inner == "D" and "any" or numbers }))
  options.require(group, "ptr", "cells", "B", "C", inner)
  for name, value in pairs(group) do
    if name ~= "D" then group[name] = check.reals(value, name, "cpu") end
  end
  if group.D then
    local d = core.kind(group.D) == "sparse_matrix" and group.D or matrix.from_dense(group.D)
    group.matrix = d:to("cpu"):astype "float64"
    group.D = group.matrix.handle
  end
  return group
end

---@param given table
---@return rille.sparse.Wells
local function new(given)
  local opts = options.read(given, described.WellsOptions)
  local self = { groups = {}, base = opts.base or 1, standard = 0, multisegment = 0, unknowns = 0 }
  if opts.multisegment and opts.multisegment.ptr then opts.multisegment = { opts.multisegment } end
  self.groups[1] = opts.standard and read_group(opts.standard, "Dinv")
  local standard = self.groups[1]
  local all_are_shut = standard and standard.ptr.size == 1 and standard.B.size == 0
  if all_are_shut then self.groups = {} end
  for _, well in ipairs(opts.multisegment or {}) do
    self.groups[#self.groups + 1] = read_group(well, "D")
  end
  local first = (opts.standard or opts.multisegment and opts.multisegment[1] or {}).B
  self.context = check.context(opts.device or check.is_array(first) and first.context or nil)
  self.handle = sharing.note_recipe(
    core.wells(self.groups, self.base, self.context),
    { maker = "wells", groups = self.groups, base = self.base, context = self.context }
  )
  for _, group in ipairs(self.groups) do
    local kind, rows = group.D and "multisegment" or "standard", #group.ptr - 1
    self[kind], self.unknowns =
      self[kind] + (group.D and 1 or rows), self.unknowns + rows * group.B.shape[2]
  end
  return setmetatable(self, class)
end

---@param self rille.sparse.Wells
---@param action string
---@param of_cells any
---@param of_wells? any
---@return rille.Array
local function apply(self, action, of_cells, of_wells)
  of_cells = check.array(of_cells, "the vector", self.context)
  of_wells = action ~= "multiply" and check.array(of_wells, "b_well", self.context) or nil
  local result = core.apply_wells(self.handle, action, of_cells, of_wells)
  result = of_cells.dtype == "float32" and core.copy(result, "float32") or result
  return action == "recover" and result or core.reshape(result, of_cells.shape)
end

---@param b rille.ArrayLike
---@param b_well rille.ArrayLike
---@return rille.Array
function Wells:reduce(b, b_well) return apply(self, "reduce", b, b_well) end

---@param x rille.ArrayLike
---@param b_well rille.ArrayLike
---@return rille.Array
function Wells:recover(x, b_well) return apply(self, "recover", x, b_well) end

--- B or C of one well as a dense matrix, and the unknown of the cells that each column stands for.
---@param group table
---@param name "B"|"C"
---@param starts integer[] of its rows, from 0
---@param base integer
---@return rille.Array, rille.Array
local function dense_side(group, name, starts, base)
  local _, width, block = table.unpack(group[name].shape)
  local first, last = starts[1], starts[#starts]
  local dense = core.full({ #starts - 1, width, last - first, block }, "float64", "cpu", 0)
  for row = 1, #starts - 1 do
    local blocks = group[name][{ { starts[row] + 1, starts[row + 1] } }]
    dense[{ row, {}, { starts[row] - first + 1, starts[row + 1] - first } }] =
      blocks:transpose { 2, 1, 3 }
  end
  local cells = (name == "C" and group.C_cells or group.cells)[{ { first + 1, last } }] - base
  local unknowns = core.reshape(cells, { #cells, 1 }) * block
    + core.sequence(block, "float64", "cpu", 1, 1)
  return core.reshape(dense, { (#starts - 1) * width, unknowns.size }), unknowns:flatten()
end

--- Adds one well's entries of W to three lists of arrays.
---@param lists rille.Array[][]
---@param group table
---@param starts integer[]
---@param inverse? rille.Array
---@param base integer
local function add_clique(lists, group, starts, inverse, base)
  if starts[1] == starts[#starts] then return end
  local b, columns = dense_side(group, "B", starts, base)
  local c, rows = dense_side(group, "C", starts, base)
  local solved = inverse and linalg.matmul(inverse, b) or linalg.solve(group.matrix:dense(), b)
  local col, row = shaping.meshgrid(columns, rows)
  for k, part in ipairs { row, col, linalg.matmul(c:transpose(), solved) } do
    table.insert(lists[k], part:flatten())
  end
end

---@param a rille.sparse.Matrix
---@return rille.sparse.Matrix
function Wells:merge(a)
  local lists = { {}, {}, {} }
  matrix.check(a, "the argument")
  for _, group in ipairs(self.groups) do
    if group.B.shape[3] ~= a.block then
      check.fail(
        "the wells have %d unknowns in a cell, and the matrix %d",
        group.B.shape[3],
        a.block
      )
    end
    local starts = core.copy(group.ptr - self.base, "int64"):totable()
    if group.D then add_clique(lists, group, starts, nil, self.base) end
    for well = 1, group.D and 0 or #starts - 1 do
      add_clique(lists, group, { starts[well], starts[well + 1] }, group.Dinv[well], self.base)
    end
  end
  if #lists[1] == 0 then return a:astype(a.dtype) end
  local function joined(k) return core.concatenate(lists[k], 1) end
  return a
    - matrix.coo {
      row = joined(1),
      col = joined(2),
      values = joined(3),
      shape = a.shape,
      block = a.block,
      dtype = a.dtype,
      device = a.context,
    }
end

class = public.class(
  "wells",
  Wells,
  function(self)
    return ("%d standard and %d multisegment wells on %s"):format(
      self.standard,
      self.multisegment,
      self.context.name
    )
  end
)

class.__mul = core.guard("wells * x", function(self, x)
  if core.kind(self) ~= "wells" then check.fail_type("the left operand", "the wells", self) end
  return apply(self, "multiply", x)
end)

return new
