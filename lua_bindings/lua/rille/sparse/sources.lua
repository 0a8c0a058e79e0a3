-- Systems from a file, and generated ones.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local market = require "rille.sparse.market"
local matrix = require "rille.sparse.matrix"
local options = require "rille.options"
local scipy = require "rille.sparse.scipy"

local sparse = {}

---@param path string
---@param opts? table
---@return any
function sparse.read(path, opts)
  opts = options.read(opts, described.SparseOptions)
  -- A pipe has no state, and a look at its start would use that up.
  local is_archive = core.file_state(path) and core.file_start(path):find "^PK"
  return (is_archive and scipy or market).load(path, opts)
end

---@param cells integer[]
---@param opts? table
---@return rille.sparse.Matrix, rille.Array
function sparse.reservoir(cells, opts)
  opts = options.read(opts, described.ReservoirOptions)
  if core.kind(cells) ~= "table" or #cells ~= 3 then
    check.fail_type("the first argument", "{nx, ny, nz}", cells)
  end
  local handle, b = core.reservoir(cells[1], cells[2], cells[3], opts.seed or 1, opts.stiff)
  return matrix.new(handle, opts), matrix.place(b, opts)
end

return sparse
