---@meta
-- Dense linear algebra. Factorisations work in double precision, and round to the operands' type.

rille.linalg = {}

--- The product of vectors, matrices, or stacks of matrices.
---
---     rille.linalg.matmul({ { 1, 2 }, { 3, 4 } }, { 1, 1 }) --> { 3, 7 }
---@param a rille.ArrayLike
---@param b rille.ArrayLike
---@return any product an array, or a number for two vectors
function rille.linalg.matmul(a, b) end

--- The product of vectors or matrices. Nothing is conjugated.
---
---     rille.linalg.dot({ 1, 2 }, { 3, 4 }) --> 11
---@param a rille.ArrayLike
---@param b rille.ArrayLike
---@return any product an array, or a number for two vectors
function rille.linalg.dot(a, b) end

--- Solves the linear system a x = b. Stacks of matrices broadcast. One that is singular to its own precision is an
--- error, but rows and columns may differ in size by any factor.
---
---     rille.linalg.solve({ { 2, 1 }, { 1, 3 } }, { 4, 7 }) --> { 1, 2 }
---@param a rille.ArrayLike square
---@param b rille.ArrayLike a vector or a matrix
---@return rille.Array x the solution
function rille.linalg.solve(a, b) end

--- The inverse of a square matrix, or of each in a stack. It refuses what `solve` does.
---
---     rille.linalg.inv { { 1, 2 }, { 0, 1 } } --> { { 1, -2 }, { 0, 1 } }
---@param a rille.ArrayLike
---@return rille.Array inverse in the shape of `a`
function rille.linalg.inv(a) end

---@class rille.LeastSquaresInfo
---@field rank integer of the matrix
---@field singular_values rille.Array falling
---@field converged boolean always true
---@field reason string always "converged"
---@field seconds number for the whole call

---@class rille.LinalgLstsqOptions
---@field rcond? number singular values below this share of the largest count as zero (default rounding error, in units that suit each column)

--- The shortest x that solves a x = b in the sense of least squares.
---
---     rille.linalg.lstsq({ { 1, 0 }, { 1, 1 }, { 1, 2 } }, { 1, 3, 5 }) --> { 1, 2 }
---@param a rille.ArrayLike
---@param b rille.ArrayLike
---@param opts? rille.LinalgLstsqOptions
---@return rille.Array x the solution
---@return rille.LeastSquaresInfo info the record of the solve
function rille.linalg.lstsq(a, b, opts) end

--- The eigenvalues and eigenvectors of a Hermitian matrix. It may be given as its lower triangle, with zeros above.
---
---     rille.linalg.eigh { { 2, 1 }, { 1, 2 } } --> { 1, 3 }
---@param a rille.ArrayLike
---@return rille.Array values rising
---@return rille.Array vectors as columns
function rille.linalg.eigh(a) end

---@class rille.LinalgNormOptions
---@field ord? number p of a p-norm along one axis; it may be `rille.inf` (default 2)
---@field axis? rille.Position|rille.Position[] which to reduce (default all)
---@field keepdims? boolean keep those axes with length 1 (default false)

--- The length of a vector, or a matrix's Frobenius norm.
---
---     rille.linalg.norm { 3, 4 } --> 5
---@param a rille.ArrayLike
---@param opts? rille.LinalgNormOptions
---@return any length a number, or an array if an axis is left
function rille.linalg.norm(a, opts) end
