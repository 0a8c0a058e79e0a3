-- rille.sparse
local check = require "rille.check"
local core = require "rille.core"
local market = require "rille.sparse.market"
local matrix = require "rille.sparse.matrix"
local options = require "rille.options"
local solver = require "rille.sparse.solver"

local sparse = {
  bsr = matrix.bsr,
  coo = matrix.coo,
  from_dense = matrix.from_dense,
  wells = require "rille.sparse.wells",
  solver = solver.solver,
  solve = solver.solve,
}

---@param path string
---@param opts? table
---@return any
function sparse.read(path, opts)
  opts = options.read(opts, market.load_schema)
  return market.load(path, opts)
end

---@param cells integer[]
---@param opts? table
---@return rille.sparse.Matrix, rille.Array
function sparse.reservoir(cells, opts)
  opts = options.read(opts, options.merge(matrix.schema, { seed = "integer", stiff = "boolean" }))
  if core.kind(cells) ~= "table" or #cells ~= 3 then
    check.fail_type("the first argument", "{nx, ny, nz}", cells)
  end
  local handle, b = core.reservoir(cells[1], cells[2], cells[3], opts.seed or 1, opts.stiff)
  return matrix.new(handle, opts), matrix.place(b, opts)
end

return sparse
