---@meta
-- Block-sparse matrices, wells, and iterative solvers with ILU0 and CPR.

rille.sparse = {}

--- A sparse matrix of square blocks. `A * x`, `A * B`, `A + B`, `A - B`, `-A`, `A * 2` and `A / 2` work.
---@class rille.SparseMatrix
---@field values rille.Array [block, row, column]; writing into it changes the matrix
---@field ptr rille.PositionArray where each block row starts in `col`, and where the last ends; on the CPU
---@field col rille.PositionArray the block column of each block; on the CPU
---@field indptr rille.Array a copy of `ptr` as SciPy and C have it: in int32, and from 0 even in Lua
---@field indices rille.Array likewise of `col`
---@field data rille.Array `values` as SciPy has them, which is a vector for blocks of 1
---@field block integer the size of a block, from 1 to 12
---@field blocks integer how many are stored
---@field shape integer[] {rows, columns}, in scalars
---@field dtype string "float32" or "float64"
---@field device string where the values are
---@field context rille.Context likewise
---@operator mul(any): any
---@operator div(number): rille.SparseMatrix
---@operator unm: rille.SparseMatrix
---@operator add(rille.SparseMatrix): rille.SparseMatrix
---@operator sub(rille.SparseMatrix): rille.SparseMatrix
local SparseMatrix = {}

---@class rille.SparsePlaceOptions
---@field dtype? "float32"|"float64" the precision (default float64, or that of an array of float32 values)
---@field device? rille.Device where it goes (default that of an array of values, or else `rille.use()`)

---@class rille.SparseOptions: rille.SparsePlaceOptions
---@field block? rille.PositiveInteger the size of a block, from 1 to 12 (default what the file or the values show, or else 1)

--- Reads SciPy's .npz, or Matrix Market of any name, gzipped or not. Matrix Market of one column gives an array.
---
---     rille.sparse.from_dense({ { 4, 1 }, { 0, 3 } }):save "A.mm"
---     rille.sparse.read("A.mm", { block = 2 }).blocks --> 1
---@param path string
---@param opts? rille.SparseOptions
---@return any content a sparse matrix or a vector
function rille.sparse.read(path, opts) end

---@class rille.SparseIndexOptions: rille.SparseOptions
---@field shape? integer[] {rows, columns}, in scalars (default the smallest square that fits)
---@field base? rille.Base what the indices count from; 0 for those of C and NumPy (default 1)

---@class rille.BsrOptions: rille.SparseIndexOptions
---@field ptr rille.Positions where each block row starts in `col`, and where the last ends
---@field col rille.Positions the block columns, in any order within a row; repeats are summed
---@field values rille.ArrayLike [block, row, column], or a flat list in that order

--- A matrix from block compressed rows. With blocks of 1, that is CSR.
---
---     local A = rille.sparse.bsr { ptr = { 1, 3, 4 }, col = { 1, 2, 2 }, values = { 4, 1, 3 } }
---     A * { 1, 2 } --> { 6, 6 }
---@param opts rille.BsrOptions
---@return rille.SparseMatrix A the matrix
function rille.sparse.bsr(opts) end

---@class rille.CooOptions: rille.SparseIndexOptions
---@field row rille.Positions the scalar row of each entry
---@field col rille.Positions its column
---@field values rille.ArrayLike|number its value, or one for all

--- A matrix from triplets in any order. Repeats are summed, and zeros stay in the pattern.
---
---     local A = rille.sparse.coo { row = { 1, 2, 2 }, col = { 1, 2, 2 }, values = { 4, 1, 2 } }
---     A:dense() --> { { 4, 0 }, { 0, 3 } }
---@param opts rille.CooOptions
---@return rille.SparseMatrix A the matrix
function rille.sparse.coo(opts) end

--- A matrix of the blocks that are not all zeros.
---
---     rille.sparse.from_dense(rille.eye(6), { block = 3 }).blocks --> 2
---@param dense rille.ArrayLike
---@param opts? rille.SparseOptions
---@return rille.SparseMatrix A the matrix
function rille.sparse.from_dense(dense, opts) end

---@class rille.SparseEyeOptions: rille.SparseOptions
---@field columns? rille.PositiveInteger how many (default as many as rows)
---@field offset? integer the ones are at (i, i + offset) (default 0)

--- The identity matrix.
---
---     rille.sparse.eye(2, { columns = 3, offset = 1 }):dense() --> { { 0, 1, 0 }, { 0, 0, 1 } }
---@param rows integer
---@param opts? rille.SparseEyeOptions
---@return rille.SparseMatrix I the matrix
function rille.sparse.eye(rows, opts) end

---@class rille.DiagsOptions: rille.SparseOptions
---@field offsets? integer|rille.ArrayLike a diagonal has the entries (i, i + offset); a list gives several (default 0)
---@field shape? integer[] {rows, columns} (default the square that the first vector fits)

--- A matrix from its diagonals. Each is a vector of just its length, or one number for all its entries. Zeros off the
--- main diagonal are not stored.
---
---     local A = rille.sparse.diags({ -1, { 4, 5 } }, { offsets = { -1, 0 } })
---     A:dense() --> { { 4, 0 }, { -1, 5 } }
---@param diagonals rille.ArrayLike one diagonal, or if `offsets` is a list, one for each of those
---@param opts? rille.DiagsOptions
---@return rille.SparseMatrix A the matrix
function rille.sparse.diags(diagonals, opts) end

--- The Kronecker product, which has aᵢⱼ B in place of each entry of A. Its blocks have the size of B's.
---
---     rille.sparse.kron({ { 1, 2 } }, rille.sparse.eye(2)):dense() --> { { 1, 0, 2, 0 }, { 0, 1, 0, 2 } }
---@param A rille.SparseMatrix|rille.ArrayLike
---@param B rille.SparseMatrix|rille.ArrayLike
---@return rille.SparseMatrix product A ⊗ B
function rille.sparse.kron(A, B) end

--- The Kronecker sum of two square matrices. On a grid, A acts along the axis that is numbered first, and B along
--- the other.
---
---     rille.sparse.kronsum(rille.sparse.diags { 1, 2 }, rille.sparse.diags { 10, 20 }):diagonal() --> { 11, 12, 21, 22 }
---@param A rille.SparseMatrix|rille.ArrayLike
---@param B rille.SparseMatrix|rille.ArrayLike
---@return rille.SparseMatrix sum I ⊗ A + B ⊗ I
function rille.sparse.kronsum(A, B) end

--- Joins a grid of matrices into one. A place that is left out, or is false, holds zeros.
---
---     local B = rille.sparse.from_dense { { 1, -1 } }
---     local A = rille.sparse.bmat { { rille.sparse.eye(2), B:transpose() }, { B, false } }
---     A:dense() --> { { 1, 0, 1 }, { 0, 1, -1 }, { 1, -1, 0 } }
---@param grid any[] a list of rows, each a list of sparse or dense matrices
---@return rille.SparseMatrix A the whole
function rille.sparse.bmat(grid) end

--- Joins matrices side by side.
---
---     rille.sparse.hstack({ rille.sparse.eye(2), { { 5 }, { 6 } } }):dense() --> { { 1, 0, 5 }, { 0, 1, 6 } }
---@param list any[] sparse or dense matrices
---@return rille.SparseMatrix A the whole
function rille.sparse.hstack(list) end

--- Joins matrices one above another.
---
---     rille.sparse.vstack({ rille.sparse.eye(2), { { 5, 6 } } }):dense() --> { { 1, 0 }, { 0, 1 }, { 5, 6 } }
---@param list any[] sparse or dense matrices
---@return rille.SparseMatrix A the whole
function rille.sparse.vstack(list) end

--- Joins matrices along the diagonal.
---
---     rille.sparse.block_diag({ rille.sparse.eye(1), { { 5, 6 } } }):dense() --> { { 1, 0, 0 }, { 0, 5, 6 } }
---@param list any[] sparse or dense matrices
---@return rille.SparseMatrix A the whole
function rille.sparse.block_diag(list) end

---@class rille.ReservoirOptions: rille.SparsePlaceOptions
---@field seed? integer of the permeability, the saturations and b (default 1)
---@field stiff? boolean a longer time step (default false)

--- A made-up Newton system of a black-oil reservoir. A cell's unknowns are the pressure and two saturations.
---
---     local A, b = rille.sparse.reservoir { 10, 10, 3 }
---     { A.blocks, #b } --> { 1780, 900 }
---@param cells integer[] {nx, ny, nz}
---@param opts? rille.ReservoirOptions
---@return rille.SparseMatrix A the Jacobian
---@return rille.Array b the right-hand side
function rille.sparse.reservoir(cells, opts) end

--- Every stored entry, block by block.
---
---     select(3, rille.sparse.from_dense({ { 4, 1 }, { 0, 3 } }):triplets()) --> { 4, 1, 3 }
---@return rille.PositionArray row each entry's row
---@return rille.PositionArray col each entry's column
---@return rille.Array values each entry's value
function SparseMatrix:triplets() end

--- The matrix as an array.
---
---     rille.sparse.coo({ row = { 1 }, col = { 2 }, values = 5 }):dense() --> { { 0, 5 }, { 0, 0 } }
---@return rille.Array dense [row, column]
function SparseMatrix:dense() end

--- A matrix of the same pattern with other values, on their device.
---
---     rille.sparse.from_dense(rille.eye(2)):with { 5, 6 } * { 1, 1 } --> { 5, 6 }
---@param values rille.ArrayLike in the order of `A.values`
---@return rille.SparseMatrix B the new matrix
function SparseMatrix:with(values) end

--- A copy that takes new values in the order of its own `values`. A matrix that was made from unsorted columns refuses
--- them, in `with` and in a solver's `update`, since the order that it was given in could be meant.
---
---     local A = rille.sparse.bsr { ptr = { 1, 3, 3 }, col = { 2, 1 }, values = { 1, 4 } }
---     A:sorted_indices():with({ 5, 6 }):dense() --> { { 5, 6 }, { 0, 0 } }
---@return rille.SparseMatrix copy with the same entries
function SparseMatrix:sorted_indices() end

--- The matrix on another device.
---
---     rille.sparse.from_dense(rille.eye(2)):to("cpu").device --> "cpu"
---@param device rille.Device
---@return rille.SparseMatrix moved the matrix on that device
function SparseMatrix:to(device) end

--- A copy in another precision.
---
---     rille.sparse.from_dense(rille.eye(2)):astype("float32").dtype --> "float32"
---@param dtype "float32"|"float64"
---@return rille.SparseMatrix copy of the same pattern
function SparseMatrix:astype(dtype) end

--- The transpose, as a new matrix.
---
---     rille.sparse.from_dense({ { 4, 1 }, { 0, 3 } }):transpose() * { 1, 0 } --> { 4, 1 }
---@return rille.SparseMatrix transposed Aᵀ
function SparseMatrix:transpose() end

--- The entries (i, i + offset), with 0 for those that are not stored.
---
---     rille.sparse.from_dense({ { 4, 1 }, { 0, 3 } }):diagonal() --> { 4, 3 }
---@param offset? integer above the main diagonal, or below it if negative; by default 0
---@return rille.Array diagonal a new vector
function SparseMatrix:diagonal(offset) end

---@class rille.SparseScaleOptions
---@field rows? rille.ArrayLike a factor for each scalar row (default ones)
---@field columns? rille.ArrayLike likewise for each column (default ones)

--- The matrix with each row and each column multiplied by a factor. It has the same pattern and precision.
---
---     rille.sparse.from_dense({ { 4, 1 }, { 0, 3 } }):scale({ rows = { 1, 10 } }):dense() --> { { 4, 1 }, { 0, 30 } }
---@param opts rille.SparseScaleOptions
---@return rille.SparseMatrix scaled diag(rows) A diag(columns)
function SparseMatrix:scale(opts) end

--- Some scalar rows and columns, in any order. The blocks keep their size if they are taken whole, and else have 1.
---
---     rille.sparse.from_dense({ { 4, 1 }, { 0, 3 } }):submatrix({ 2, 1 }, { 2 }):dense() --> { { 3 }, { 1 } }
---@param rows? rille.Positions or a mask; nil for all
---@param columns? rille.Positions likewise
---@return rille.SparseMatrix part a new matrix
function SparseMatrix:submatrix(rows, columns) end

--- The same matrix in blocks of another size. A block with any entry is stored whole.
---
---     rille.sparse.eye(6):tobsr(3).blocks --> 2
---@param block integer it must divide both lengths
---@return rille.SparseMatrix copy in those blocks
function SparseMatrix:tobsr(block) end

--- Writes SciPy's format for a name that ends in .npz. Any other gets Matrix Market, with 17 digits and the block size,
--- which is compressed if the name ends in .gz.
---
---     rille.sparse.reservoir({ 4, 4, 2 }):save "A.mm.gz"
---@param path string
---@param opts? rille.OverwriteOptions
function SparseMatrix:save(path, opts) end

--- A figure with a mark for each block.
---
---     rille.sparse.reservoir({ 4, 4, 2 }):plot({ title = "Pattern" }):save "pattern.png"
---@param opts? rille.AxesOptions
---@return rille.Figure figure to show, save or add to
function SparseMatrix:plot(opts) end

--- Gives up the matrix's memory now, as `<close>` does. A solver that was made from it goes on working.
---
---     rille.sparse.from_dense(rille.eye(2)):free()
function SparseMatrix:free() end

--- What wells add to a reservoir system. `wells * x` is W x, where W = Cᵀ D⁻¹ B.
---@class rille.Wells
---@field standard integer how many there are of that kind
---@field multisegment integer likewise
---@field unknowns integer the length of `b_well`: the standard wells' unknowns, and then the others'
---@operator mul(any): rille.Array
local Wells = {}

---@class rille.WellGroup
---@field ptr rille.Positions among the perforations
---@field cells rille.Positions block rows
---@field C_cells? rille.Positions likewise
---@field [string] any

---@class rille.WellsOptions
---@field standard? rille.WellGroup all standard wells: `ptr`, `cells`, `B`, `C`, `Dinv` and perhaps `C_cells` (default none)
---@field multisegment? rille.WellGroup[] a list of wells, each with `ptr`, `cells`, `B`, `C` and `D` (default none)
---@field base? rille.Base what `ptr` and `cells` count from (default 1)
---@field device? rille.Device where they go (default that of an array `B`, or else `rille.use()`)

--- Wells for a solver. `ptr` says where each well or segment starts among the perforations, and `cells` gives the block
--- row of each. `B` and `C` are [perforation, well unknown, cell unknown]. `Dinv` is [well, unknown, unknown] and
--- already inverted. `D` is a sparse or dense matrix, and is not.
---
---     local well = { ptr = { 1, 2 }, cells = { 2 }, B = { { { 3 } } }, C = { { { 2 } } }, Dinv = { { { 0.5 } } } }
---     rille.sparse.wells { standard = well } * { 1, 1 } --> { 0, 3 }
---@param opts rille.WellsOptions
---@return rille.Wells wells for the option `wells`
function rille.sparse.wells(opts) end

--- The right-hand side once the wells' unknowns are eliminated: b − Cᵀ D⁻¹ b_well.
---
---     local well = { ptr = { 1, 2 }, cells = { 2 }, B = { { { 3 } } }, C = { { { 2 } } }, Dinv = { { { 0.5 } } } }
---     rille.sparse.wells({ standard = well }):reduce({ 1, 1 }, { 4 }) --> { 1, -3 }
---@param b rille.ArrayLike
---@param b_well rille.ArrayLike
---@return rille.Array reduced in the shape of `b`
function Wells:reduce(b, b_well) end

--- The wells' unknowns for a solution: D⁻¹ (b_well − B x).
---
---     local well = { ptr = { 1, 2 }, cells = { 2 }, B = { { { 3 } } }, C = { { { 2 } } }, Dinv = { { { 0.5 } } } }
---     rille.sparse.wells({ standard = well }):recover({ 1, 1 }, { 4 }) --> { 0.5 }
---@param x rille.ArrayLike
---@param b_well rille.ArrayLike
---@return rille.Array x_well in the order of `b_well`
function Wells:recover(x, b_well) end

--- The matrix A − W, so that a preconditioner sees the wells. Each becomes a dense clique of its cells.
---
---     local well = { ptr = { 1, 2 }, cells = { 2 }, B = { { { 3 } } }, C = { { { 2 } } }, Dinv = { { { 0.5 } } } }
---     local A = rille.sparse.from_dense(rille.eye(2))
---     rille.sparse.wells({ standard = well }):merge(A):dense() --> { { 1, 0 }, { 0, -2 } }
---@param A rille.SparseMatrix
---@return rille.SparseMatrix merged A − W
function Wells:merge(A) end

--- An analysed pattern, with its preconditioner and all its working memory.
---@class rille.Solver: rille.SolverFacts
---@field size integer the number of unknowns
---@field context rille.Context where it works
local Solver = {}

---@class rille.SolveInfo
local SolveInfo = {}

--- Analyses a pattern and factorises the matrix, for any number of updates and solves.
---
---     local A, b = rille.sparse.reservoir { 10, 10, 3 }
---     local solver = rille.sparse.solver(A, { preconditioner = "cpr", pressure = 1 })
---     select(2, solver:solve(b)).converged --> true
---@param A rille.SparseMatrix
---@param opts? rille.SolverOptions
---@return rille.Solver solver for `solver:solve` and `solver:update`
function rille.sparse.solver(A, opts) end

--- Solves (A − W) x = b once, by a method that suits A unless one is named.
--- In place of a matrix, A may be a function that gives A x for an x with the shape of b.
---
---     local A = rille.sparse.from_dense { { 4, 1 }, { 0, 3 } }
---     rille.sparse.solve(A, { 6, 6 }, { method = "gmres" }) --> { 1, 2 }
---@param A rille.SparseMatrix|function
---@param b rille.ArrayLike
---@param opts? rille.SolveOnceOptions
---@return rille.Array x the solution
---@return rille.SolveInfo info the record of the solve
function rille.sparse.solve(A, b, opts) end

--- Solves for one right-hand side, or for each column of a `b` that is [unknown, k]. If it does not converge, it warns and gives the best iterate.
---
---     local solver = rille.sparse.solver(rille.sparse.from_dense { { 4, 1 }, { 0, 3 } })
---     solver:solve({ 6, 6 }, { tolerance = 1e-12 }) --> { 1, 2 }
---@param b rille.ArrayLike
---@param opts? rille.SolveOptions
---@return rille.Array x the solution
---@return rille.SolveInfo info the record of the solve
function Solver:solve(b, opts) end

--- Takes new values on the same pattern, and factorises them.
---
---     local A = rille.sparse.from_dense { { 4, 1 }, { 0, 3 } }
---     rille.sparse.solver(A):update(A * 2):solve { 6, 6 } --> { 0.5, 1 }
---@param values? any a matrix, or its `values`; nil to change only the wells or P
---@param opts? rille.UpdateOptions
---@return rille.Solver solver itself
function Solver:update(values, opts) end

--- The operator's product, (A − W) x.
---
---     rille.sparse.solver(rille.sparse.from_dense { { 4, 1 }, { 0, 3 } }):multiply { 1, 2 } --> { 6, 6 }
---@param x rille.ArrayLike
---@return rille.Array product (A − W) x
function Solver:multiply(x) end

--- Applies the preconditioner: M⁻¹ r.
---
---     local A = rille.sparse.from_dense { { 4, 1 }, { 0, 2 } }
---     rille.sparse.solver(A, { preconditioner = "jacobi" }):precondition { 4, 4 } --> { 1, 2 }
---@param r rille.ArrayLike
---@return rille.Array z M⁻¹ r
function Solver:precondition(r) end

--- Gives up the solver's memory now, as `<close>` does.
---
---     rille.sparse.solver(rille.sparse.from_dense(rille.eye(2))):free()
function Solver:free() end

--- A figure of the residual against the iteration.
---
---     local _, info = rille.sparse.solve(rille.sparse.reservoir { 10, 10, 3 })
---     info:plot({ title = "ILU0" }):save "convergence.png"
---@param opts? rille.CurveOptions
---@return rille.Figure figure to show, save or add to
function SolveInfo:plot(opts) end
