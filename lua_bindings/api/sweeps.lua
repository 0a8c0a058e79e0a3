---@meta
-- Running a function over many parameters, with a store that lets it resume, on one process or on many.

---@class rille.SweepOptions
---@field store? string an SQLite file, which keeps each result as it comes (default none)
---@field depends? any what Rille cannot see that the results depend on; another value starts a new sweep (default {})
---@field reuse? boolean|rille.PositiveInteger keep the stored points, or those of the sweep of that number, whatever has changed (default false)
---@field retry? boolean run the stored points that failed or are damaged again (default false)
---@field timeout? rille.PositiveNumber seconds after which a point is ended, and recorded as failed (default none)
---@field progress? boolean show how far it is (default true)

--- Calls `f(p, seed)` for each point `p` that the store lacks. It returns values by name: numbers, text, booleans or
--- arrays. An error is recorded, and the sweep goes on. `seed` depends on the point alone, and also seeds `math.random`
--- and `rille.random`. Each point starts from a copy of all that `f` reaches, as it was when the sweep began.
---
---     local results = rille.sweep({ a = { 1, 2 }, b = { 10, 20, 30 } }, function(p) return { sum = p.a + p.b } end)
---     results:grid "sum" --> { { 11, 21, 31 }, { 12, 22, 32 } }
---@param points table|rille.Samples a grid, as {T = {1, 2}, mu = 0}; a list, as {{T = 1}, {T = 2}}; or from `rille.samples`
---@param f fun(p: table, seed: integer): any a value that has no name is called "value"
---@param opts? rille.SweepOptions
---@return rille.Results results of these points, in their order
function rille.sweep(points, f, opts) end

--- Points for `rille.sweep`. `#samples` is their number.
---
---     #rille.samples({ x = { 0, 1 } }, { count = 5 }) --> 5
---@class rille.Samples
---@operator len: integer

---@class rille.SamplesOptions
---@field count integer how many
---@field method? "latin"|"random" one point in each of `count` strips of every range, or independent points (default "latin")
---@field seed? integer (default 1)

--- Scattered points for a sweep. Random ones stay the same when `count` grows; a Latin hypercube's do not.
---
---     local points = rille.samples({ x = { 0, 1 }, mass = { 1e-3, 1, log = true } }, { count = 4 })
---     local x = rille.sweep(points, function() end):column "x"
---     rille.floor(4 * x):sort() --> { 0, 1, 2, 3 }
---@param ranges table<string,table> {low, high} for each name, with `log = true` to spread its logarithm evenly
---@param opts rille.SamplesOptions
---@return rille.Samples samples for `rille.sweep`
function rille.samples(ranges, opts) end

---@class rille.ResultsOptions
---@field depends? any that of the sweep wanted (default any)
---@field parameters? string[] its parameters' names (default any)
---@field sweep? rille.PositiveInteger its number in the store, as a warning or `results.sweep` gives it (default any)

--- All the points of the sweep that was last run in a store, in the order of their parameters. It may still be running.
--- Several stores of one sweep are read as one.
---
---     rille.sweep({ x = { 3, 1 } }, function(p) return p.x ^ 2 end, { store = "squares.db" })
---     rille.results("squares.db"):column "value" --> { 1, 9 }
---@param path string|string[]
---@param opts? rille.ResultsOptions
---@return rille.Results results the stored points
function rille.results(path, opts) end

--- Inside a point, the number of the worker that computes it. It is nil in the script itself, and if there are no workers.
---
---     assert(rille.worker() == nil)
---     rille.sweep({ x = 1 }, function() return rille.worker() or 0 end)[1].value --> 0
---@return integer? number nil outside a worker
function rille.worker() end

--- The points of a sweep. `#results` is their number, and `results[k]` a row: a table of the point's parameters, its results,
--- and its `status` ("done", "failed" or "crashed"), `error`, `seconds`, `device` and `seed`. Where a value of yours has one
--- of those five names, the store's is `point_error` and so on.
---
---     local results = rille.sweep({ x = { 1, 2 } }, function(p) return { root = p.x ^ 0.5 } end)
---     results[2].root --> 1.41421
---@class rille.Results
---@field parameters string[] their names, sorted
---@field names string[] those of the results, sorted
---@field failed rille.Results the points that are not "done"; unless the script looks at it, any of those makes the exit code 1
---@field sweep? integer its number in the store
---@field [integer] table<string,any>
---@operator len: integer
local Results = {}

--- An iterator over each position and row. It can be indexed like a list, too.
---
---     for k, row in rille.sweep({ x = { 1, 2 } }, function(p) return -p.x end):rows() do print(k, row.x, row.value) end
---@return fun():rille.Position,table iterator gives each position and its row
function Results:rows() end

--- One value of each row, as an array [point, ...] with NaN where there is none. Text, and arrays of several shapes, come
--- as a list.
---
---     rille.sweep({ x = { 1, 2 } }, function(p) return { v = { p.x, 0 } } end):column "v" --> { { 1, 0 }, { 2, 0 } }
---@param name string of a parameter or a result, or such as "seconds"
---@return any values in the order of the rows
function Results:column(name) end

---@class rille.ResultsGridOptions
---@field axes? string[] parameters; any others must have one value (default all, sorted)

--- A result laid out on the parameters' axes, with NaN where there is none. An axis runs as the sweep's grid gave it, and
--- otherwise rises. The axes of a result that is an array come last.
---
---     local results = rille.sweep({ a = { 1, 2 }, b = { 10, 20, 30 } }, function(p) return p.a * p.b end)
---     results:grid("value", { axes = { "b", "a" } }) --> { { 10, 20 }, { 20, 40 }, { 30, 60 } }
---@param name string
---@param opts? rille.ResultsGridOptions
---@return rille.Array values with an axis for each parameter
---@return table<string,any> axes each one's values
function Results:grid(name, opts) end

--- Some of the points. Numbers match to 12 digits. A function sees only the rows that are "done".
---
---     local results = rille.sweep({ a = { 1, 2 }, b = { 10, 20, 30 } }, function(p) return p.a * p.b end)
---     results:filter({ a = 2 }):filter(function(row) return row.value > 30 end):column "b" --> { 20, 30 }
---@param test table|function a value or a list of them for each name, or a function of a row
---@return rille.Results results the points that pass
function Results:filter(test) end

---@class rille.ResultsBestOptions
---@field goal? "min"|"max" (default "min")

--- The first row with the least value of a result, or the greatest. NaN never wins.
---
---     rille.sweep({ x = { 1, 2, 3 } }, function(p) return { misfit = (p.x - 2) ^ 2 } end):best("misfit").x --> 2
---@param name string
---@param opts? rille.ResultsBestOptions
---@return table<string,any> row its parameters and results by name
function Results:best(name, opts) end

---@class rille.ResultsSaveOptions: rille.OverwriteOptions
---@field columns? string[] which, in order (default the parameters, the results, the status, and the error if there is any)

--- Writes the columns as CSV or HDF5. CSV leaves out arrays, with a warning, and splits a complex z into z_re and z_im.
---
---     rille.sweep({ x = { 1, 2 } }, function(p) return { y = 2 * p.x } end):save "line.csv"
---     rille.load("line.csv").y --> { 2, 4 }
---@param path string ending in .csv or .h5
---@param opts? rille.ResultsSaveOptions
function Results:save(path, opts) end

---@class rille.ResultsPlotOptions: rille.ShadingOptions, rille.AxesOptions
---@field x? string what runs across (default the parameter with most values)
---@field y? string a parameter that runs up, for a heat map (default a second one, if it has over six values)
---@field by? string a parameter with a curve for each value (default a second one, if it has up to six)

--- A result as curves or a heat map; or as scattered points, if they lie on no grid.
---
---     local results = rille.sweep({ n = { 1, 2 }, x = rille.linspace(0, 1, 9) }, function(p) return p.x ^ p.n end)
---     results:plot("value", { x = "x", by = "n" }):save "powers.png"
---@param name? string|rille.ResultsPlotOptions it may be left out (default the only result)
---@param opts? rille.ResultsPlotOptions
---@return rille.Figure figure to show, save or add to
function Results:plot(name, opts) end
