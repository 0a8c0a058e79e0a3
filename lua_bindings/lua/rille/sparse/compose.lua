-- Matrices from diagonals, and from smaller matrices. The names are SciPy's.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local matrix = require "rille.sparse.matrix"
local options = require "rille.options"

local compose = {}

---@param offsets any[]
---@param diagonals rille.Array[]
---@return integer[]
local function square_shape(offsets, diagonals)
  for k, diagonal in ipairs(diagonals) do
    if diagonal.ndim > 0 then
      local size = #diagonal + math.abs(check.integer(offsets[k], "an offset"))
      return { size, size }
    end
  end
  return check.fail "numbers alone do not tell the size; give 'shape'"
end

--- A plain list from a list, or from an array's first axis.
---@param given any
---@param what string
---@return any[]
local function listed(given, what)
  if not check.is_array(given) then return check.list(given, what) end
  local list = {}
  for k = 1, #given do
    list[k] = given[k]
  end
  return list
end

---@param diagonals any
---@param opts? table
---@return rille.sparse.Matrix
function compose.diags(diagonals, opts)
  opts = options.read(opts, described.DiagsOptions)
  local is_single = type(opts.offsets or 0) == "number"
  local offsets = is_single and { opts.offsets or 0 } or listed(opts.offsets, "offsets")
  local list = is_single and { diagonals or false } or listed(diagonals, "the diagonals")
  if #list ~= #offsets then check.fail("there are %d diagonals for %d offsets", #list, #offsets) end
  local model = check.is_array(diagonals) and diagonals or nil
  for k, diagonal in ipairs(list) do
    if check.is_array(diagonal) and (not model or diagonal.dtype == "float64") then
      model = diagonal
    end
    list[k] = check.array(diagonal, "a diagonal", "cpu")
  end
  local shape = opts.shape or square_shape(offsets, list)
  local handle = core.sparse_from_diagonals(offsets, list, shape[1], shape[2], opts.block or 1)
  return matrix.new(handle, matrix.like(model, opts))
end

---@param rows integer
---@param opts? table
---@return rille.sparse.Matrix
function compose.eye(rows, opts)
  opts = options.read(opts, described.SparseEyeOptions)
  local offsets, ones = { opts.offset or 0 }, { check.array(1, "one", "cpu") }
  local handle =
    core.sparse_from_diagonals(offsets, ones, rows, opts.columns or rows, opts.block or 1)
  return matrix.new(handle, opts)
end

--- Makes the dense ones among some matrices sparse, in place. A table joins the others' device.
---@param list any[]
---@return rille.sparse.Matrix[]
local function as_sparse(list)
  local device
  for _, entry in ipairs(list) do
    if core.kind(entry) == "sparse_matrix" or check.is_array(entry) then
      device = device or check.live(entry).context
    end
  end
  for k, entry in ipairs(list) do
    if core.kind(entry) ~= "sparse_matrix" then
      list[k] = matrix.from_dense(check.array(entry, "each matrix", device))
    end
    check.live(list[k])
  end
  return list
end

---@param a any
---@param b any
---@return rille.sparse.Matrix, rille.sparse.Matrix
local function both(a, b)
  if a == nil or b == nil then check.fail "it takes two matrices" end
  local pair = as_sparse { a, b }
  return pair[1], pair[2]
end

---@param a any
---@param b any
---@return rille.sparse.Matrix
function compose.kron(a, b)
  a, b = both(a, b)
  return matrix.wrap(core.sparse_product(a.handle, b.handle, true))
end

---@param a any
---@param b any
---@return rille.sparse.Matrix
function compose.kronsum(a, b)
  a, b = both(a, b)
  local function identity(like)
    if like.shape[1] ~= like.shape[2] then
      check.fail("the matrices must be square, not %s", check.shape_text(like.shape))
    end
    return compose.eye(like.shape[1], { device = like.context, dtype = like.dtype })
  end
  local inner <close> = compose.kron(identity(b), a)
  local outer <close> = compose.kron(b, identity(a))
  return inner + outer
end

---@param list any[] matrices
---@param place fun(k: integer): integer, integer the row and the column of each in the grid
---@param rows integer
---@param columns integer
---@return rille.sparse.Matrix
local function stack(list, place, rows, columns)
  local tiles = {}
  for k, entry in ipairs(as_sparse(list)) do
    tiles[k] = { entry.handle, place(k) }
  end
  return matrix.wrap(core.sparse_stack(tiles, rows, columns))
end

---@param grid any[]
---@return rille.sparse.Matrix
function compose.bmat(grid)
  local list, places, width = {}, {}, 0
  for i, row in ipairs(check.list(grid, "the grid")) do
    if core.kind(row) ~= "table" then check.fail_type("each row of the grid", "a list", row) end
    for _, j in ipairs(check.sorted_keys(row)) do
      width = math.max(width, check.integer(j, "a place in a row", 1))
      if row[j] then
        list[#list + 1], places[#list + 1] = row[j], { i, j }
      end
    end
  end
  return stack(list, function(k) return places[k][1], places[k][2] end, #grid, width)
end

---@param list any[]
---@return rille.sparse.Matrix
function compose.hstack(list)
  return stack(check.list(list, "the matrices"), function(k) return 1, k end, 1, #list)
end

---@param list any[]
---@return rille.sparse.Matrix
function compose.vstack(list)
  return stack(check.list(list, "the matrices"), function(k) return k, 1 end, #list, 1)
end

---@param list any[]
---@return rille.sparse.Matrix
function compose.block_diag(list)
  return stack(check.list(list, "the matrices"), function(k) return k, k end, #list, #list)
end

return compose
