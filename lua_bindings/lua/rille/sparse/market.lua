-- Matrix Market, as a format of rille.load and rille.save.
local check = require "rille.check"
local core = require "rille.core"
local items = require "rille.files.items"
local matrix = require "rille.sparse.matrix"
local options = require "rille.options"

local market = {
  load_schema = { block = "integer", dtype = options.real_dtypes },
  save_schema = { block = "integer" },
}

---@param path string
---@param opts table
---@return any
function market.load(path, opts)
  local content = core.read_market(path, opts.block and check.integer(opts.block, "block", 1) or 0)
  return (check.is_array(content) and matrix.place or matrix.new)(content, opts)
end

---@param path string
---@param content any
---@param opts table
function market.save(path, content, opts)
  if core.kind(content) == "sparse_matrix" then return content:save(path) end
  content = items.array(content, "the content")
  if
    content.dtype == "int64"
    and core.operations.ge(core.operations.abs(content + 0.5), 2 ^ 53):any()
  then
    check.fail "Matrix Market is written as float64, which would round these integers; use .npy"
  end
  if content.ndim == 2 then return matrix.from_dense(content, { block = opts.block }):save(path) end
  core.write_market(path, content, opts.block or 1)
end

return market
