---@meta
-- Databases of the strongest Fourier coefficients of periodic functions, and their values at points.

rille.spectral = {}

--- The rows of one or more datasets on one grid. It keeps the tables that its lookups build.
---@class rille.Database
---@field names string[] the datasets, in the order of a result's columns
---@field shape integer[] the samples on each axis
---@field starts number[] the coordinates of the first sample
---@field ends number[] one period further
---@field rows integer how many; the most, if each dataset has its own
---@field errors table<string,number> by name, the relative error from the rows that Rille has left out
---@field material? table a crystal's `lattice`, `m` and `gdot0`, if they are known
---@field dtype string of the results
---@field device string where lookups run
local Database = {}

---@class rille.LookupInfo
---@field method "sum"|"slice"|"table" the one that was used; with more than nine datasets, for the first nine
---@field order integer of the spline, or 0 if nothing was interpolated
---@field error number the spline's estimated error, in the sense of `tolerance`
---@field bound number the most that the spline can be off at any one point, relative to each dataset's root mean square
---@field converged boolean true: a lookup meets its tolerance, or is refused
---@field reason string "converged"
---@field seconds number for the call; a GPU may then still be at work
---@field reused boolean whether an earlier call had built the table
---@field bytes integer of the tables that are now kept
local LookupInfo = {}

---@class rille.TruncationOptions
---@field rows? integer keep at most so many (default all)
---@field terms? integer at most so many by HPP's count, in which most rows are two (default all)
---@field tolerance? number no more than leave this root-mean-square error, relative to each dataset's root mean square (default none)

---@class rille.DatabaseOptions
---@field dtype? "float32"|"float64" of lookups; the rows are always kept in float64 (default "float64")
---@field device? rille.Device where lookups run (default that of any arrays, else `rille.use()`)
---@field memory? number bytes for tables and for building them (default a quarter of the device's)

---@class rille.SpectralBuildOptions: rille.TruncationOptions, rille.DatabaseOptions
---@field layout? "unified"|"per_dataset" whether the datasets share one list of rows (default "unified")
---@field starts? any the coordinate of the first sample: a number, or one for each axis (default 0)
---@field ends? any one period further, which is not a sample (default 2π)

--- A database from samples over one period of each axis. An array with more axes than the grid is a tensor, whose
--- components come first and become datasets such as `t_01`.
---
---     local x = rille.arange(0, 15) * 2 * math.pi / 16
---     local db = rille.spectral.build({ wave = 1 + rille.cos(3 * x) }, { tolerance = 1e-9 })
---     db.rows --> 2
---@param samples table<string,rille.ArrayLike> by name
---@param opts? rille.SpectralBuildOptions
---@return rille.Database db for `db:lookup` and `db:evaluate`
function rille.spectral.build(samples, opts) end

---@class rille.SpectralReadOptions: rille.TruncationOptions, rille.DatabaseOptions
---@field names? string[] the datasets to take, in order (default all)
---@field layout? "unified"|"per_dataset" what to make of a file of samples (default "unified")

--- Reads an HDF5 file in any of HPP's layouts: unified rows, rows for each dataset, or samples.
---
---     rille.spectral.build({ height = rille.random.normal { 8, 8 } }):save "height.hdf5"
---     rille.spectral.read("height.hdf5", { rows = 10, dtype = "float32" }).rows --> 10
---@param path string
---@param opts? rille.SpectralReadOptions
---@return rille.Database db for `db:lookup` and `db:evaluate`
function rille.spectral.read(path, opts) end

---@class rille.LookupMethodOptions
---@field method? "auto"|"sum"|"slice"|"table" a slice needs an axis on which all points are equal (default "auto", the cheapest)
---@field memory? number the budget for tables, in bytes (default the database's)

---@class rille.DatabaseLookupOptions: rille.LookupMethodOptions
---@field base? integer what the first sample is called, 0 or 1 (default 1)

--- The values at points of the grid. The methods differ only by rounding.
---
---     local db = rille.spectral.build { a = { { 1, 2 }, { 3, 4 } } }
---     db:lookup { { 2, 1 }, { 1, 2 } } --> { { 3 }, { 2 } }
---@param indices rille.ArrayLike [point, axis]; there may be more leading axes, or none
---@param opts? rille.DatabaseLookupOptions
---@return rille.Array values [point, dataset]
---@return rille.LookupInfo info the record of the lookup
function Database:lookup(indices, opts) end

---@class rille.DatabaseEvaluateOptions: rille.LookupMethodOptions
---@field tolerance? number allows splines, with this relative root-mean-square error over the whole period; up to 0.1 (default 0, the exact sum)

--- The values anywhere. Coordinates wrap round.
---
---     local db = rille.spectral.build({ wave = { 1, 0, -1, 0 } }, { ends = 360 })
---     db:evaluate { 60, -180 } --> { { 0.5 }, { -1 } }
---@param x rille.ArrayLike [point, axis], in the units of `starts` and `ends`
---@param opts? rille.DatabaseEvaluateOptions
---@return rille.Array values [point, dataset]
---@return rille.LookupInfo info the record of the lookup
function Database:evaluate(x, opts) end

--- A database of the first rows.
---
---     local db = rille.spectral.build { a = { 4, 2, 0, 2 } }
---     db:truncate({ rows = 1 }):lookup { 1 } --> { { 2 } }
---@param opts rille.TruncationOptions
---@return rille.Database db a new one
function Database:truncate(opts) end

---@class rille.DatabaseWithOptions: rille.DatabaseOptions
---@field names? string[] the datasets to take, in order (default all)

--- The same rows with other datasets, precision, device or budget. What is left out stays as it is.
---
---     local db = rille.spectral.build { a = { 1, 2 }, b = { 3, 4 } }
---     db:with({ names = { "b" }, dtype = "float32" }):lookup { 2 } --> { { 4 } }
---@param opts? rille.DatabaseWithOptions
---@return rille.Database db a new one
function Database:with(opts) end

---@class rille.DatabaseSaveOptions
---@field layout? "unified"|"per_dataset"|"raw" "raw" holds the values on the whole grid (default that of its rows)
---@field overwrite? boolean true replaces any file, and false none (default a file is replaced unless it holds more than is written)

--- Writes an HDF5 file in one of HPP's layouts.
---
---     rille.spectral.build({ a = { 1, 2, 4 } }):save("samples.hdf5", { layout = "raw" })
---     rille.load("samples.hdf5").a --> { 1, 2, 4 }
---@param path string
---@param opts? rille.DatabaseSaveOptions
function Database:save(path, opts) end

--- Releases the tables that it has kept. Later lookups build what they need.
---
---     rille.spectral.build({ a = { 1, 2 } }):forget()
function Database:forget() end

--- Releases all its memory on the device, as `<close>` does.
---
---     rille.spectral.build({ a = { 1, 2 } }):free()
function Database:free() end
