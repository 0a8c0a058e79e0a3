---@meta
-- One pass over memory from a Lua function, its exact derivatives, and your own CUDA.

--- A function of arrays that runs as one kernel. Call it as you would the original.
---@class rille.Fused
---@overload fun(...): any
local Fused = {}

--- Makes a function of arrays run as one kernel, with the same types and bits.
---
--- It may use element-wise functions, `astype`, other fused functions, and `vector[k]`. A traced value cannot choose a
--- branch: use `rille.where`.
---
---     local bump = rille.fuse(function(x, width) return 1 / (1 + (x / width) ^ 2) end)
---     bump(rille.array { 0, 2 }, 2) --> { 1, 0.5 }
---@param f function|rille.Fused
---@return rille.Fused fused it is called as `f` is
function rille.fuse(f) end

--- Calls the function, and writes its results into existing arrays.
---
---     local a = rille.ones(2)
---     rille.fuse(function(x) return 2 * x + 1 end):into(a, a)
---     a --> { 3, 3 }
---@param out rille.Array|rille.Array[] which may be among the arguments
---@param ... any
---@return rille.Array ... the arrays of `out`
function Fused:into(out, ...) end

---@class rille.GradOptions
---@field arguments? rille.Position|rille.Position[] which to differentiate by (default all)

--- The exact derivatives of a function, element by element. It can be nested.
---
---     rille.grad(function(x) return x ^ 3 end)(rille.array { 1, 2 }) --> { 3, 12 }
---@param f function|rille.Fused with one result
---@param opts? rille.GradOptions
---@return rille.Fused slopes gives one result for each of them
function rille.grad(f, opts) end

--- Your own CUDA kernel. Call it with its arguments and then, if need be, a table of these fields. It writes into its
--- arrays and returns nothing.
---@class rille.Kernel
---@field threads? integer how many to start, rounded up to whole blocks (default the size of the first array)
---@field block? integer|integer[] the threads of a block, along up to three axes (default 256)
---@field grid? integer|integer[] the blocks (default enough for `threads`)
---@field shared? integer bytes of dynamic shared memory (default 0)
---@overload fun(...)

---@class rille.KernelOptions
---@field name? string which `__global__` function (default the only one)

--- Your own CUDA source as a function. It is compiled at the first call, and cached on disk.
---
--- Arguments are checked against the declaration: a pointer takes a contiguous GPU array of its type, and a plain C
--- type takes a number. A kernel must test its own bounds.
---
---     local twice = rille.kernel [[
---       __global__ void twice(double *a, long n) {
---         long k = blockIdx.x * (long)blockDim.x + threadIdx.x;
---         if (k < n) a[k] *= 2;
---       }]]
---     local a = rille.arange(3, { device = "cuda" })
---     twice(a, a.size)
---     a --> { 2, 4, 6 }
---@param source string
---@param opts? rille.KernelOptions
---@return rille.Kernel kernel call it to launch it
function rille.kernel(source, opts) end
