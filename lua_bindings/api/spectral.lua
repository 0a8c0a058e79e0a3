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

--- Reads an HDF5 file in any of HPP's layouts: unified rows, rows for each dataset, or samples.
---
---     rille.spectral.build({ height = rille.random.normal { 8, 8 } }):save "height.hdf5"
---     rille.spectral.read("height.hdf5", { rows = 10, dtype = "float32" }).rows --> 10
---@param path string
---@param opts? rille.SpectralReadOptions
---@return rille.Database db for `db:lookup` and `db:evaluate`
function rille.spectral.read(path, opts) end

--- The values at points of the grid. The methods differ only by rounding.
---
---     local db = rille.spectral.build { a = { { 1, 2 }, { 3, 4 } } }
---     db:lookup { { 2, 1 }, { 1, 2 } } --> { { 3 }, { 2 } }
---@param indices rille.Positions [point, axis]; there may be more leading axes, or none
---@param opts? rille.DatabaseLookupOptions
---@return rille.Array values [point, dataset]
---@return rille.LookupInfo info the record of the lookup
function Database:lookup(indices, opts) end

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

--- The same rows with other datasets, precision, device or budget. What is left out stays as it is.
---
---     local db = rille.spectral.build { a = { 1, 2 }, b = { 3, 4 } }
---     db:with({ names = { "b" }, dtype = "float32" }):lookup { 2 } --> { { 4 } }
---@param opts? rille.DatabaseWithOptions
---@return rille.Database db a new one
function Database:with(opts) end

---@class rille.DatabaseSaveOptions: rille.OverwriteOptions
---@field layout? "unified"|"per_dataset"|"raw" "raw" holds the values on the whole grid (default that of its rows)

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
