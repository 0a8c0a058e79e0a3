---@meta
-- Loading and saving FITS, HDF5, NumPy, CSV and Matrix Market files. A name's ending chooses the format.

---@alias rille.Header table<string,any>

---@class rille.OverwriteOptions
---@field overwrite? boolean true replaces any file, and false none (default a file is replaced unless it holds more than is written)

---@class rille.FileOptions
---@field format? "csv"|"fits"|"hdf5"|"mtx"|"npy"|"npz" for a name that does not tell (default by its ending)
---@field dataset? string HDF5: the path of a dataset or a group; saving to one keeps the rest of the file (default the whole file)
---@field separator? string CSV: the mark between fields; " " is any run of blanks (default as the file shows, or by the ending when saving)
---@field decimal? "."|"," CSV: the decimal mark (default as the file shows, or "." when saving)
---@field heading? boolean CSV: whether the first row names the columns (default as the content shows)
---@field block? integer Matrix Market: the size of a block (default as the file says, or else 1)

---@class rille.LoadOptions: rille.FileOptions
---@field hdu? rille.Position FITS: which part, from 1 (default the first image, or else the first table)
---@field columns? string[] FITS: the columns of a table to read (default all)
---@field checksum? boolean FITS: whether to refuse data that do not match their DATASUM (default true)
---@field raw_nulls? boolean FITS: whether nulls among integers of 2^53 or more are plain values (default false: only FITS saves them)
---@field members? string[] .npz and HDF5: the arrays, datasets or groups to read (default all)
---@field skip? integer CSV: lines to pass over at the start (default 0)
---@field comments? boolean CSV: whether a line that starts with # is one (default yes, unless it looks like a row)
---@field text? string[] CSV: the columns to keep as text (default those that are mostly text, quoted, or like 007)
---@field numbers? string[] CSV: the columns to read as numbers, though quoted, complex, like 007 or 1E2, or too long to stay exact (default none)
---@field units? boolean CSV: whether the row below the heading holds units (default as the content shows)
---@field totals? "keep"|"drop" CSV: what to do with rows such as "Total" (default drop a spreadsheet's with a warning, and refuse doubtful ones)
---@field empty_rows? "keep"|"drop" CSV: what to do with rows of separators alone (default gaps between rows; passed over or refused at the ends)
---@field dtype? "float32"|"float64" Matrix Market: the precision (default "float64")
---@field device? rille.Device where the arrays go (default `rille.use()`)

--- Reads a FITS image or table, HDF5, .npy, .npz, Matrix Market, or CSV and other tables of text.
---
---     rille.save("runs.csv", { mass = { 1, 2 }, name = { "a", "b" } })
---     rille.load("runs.csv").mass --> { 1, 2 }
---@param path string
---@param opts? rille.LoadOptions
---@return any content an array, a sparse matrix, or a table of arrays and lists of text by name
---@return table? about a FITS header, HDF5 attributes, or the `columns` of a CSV file in order and their `units`
function rille.load(path, opts) end

---@class rille.SaveOptions: rille.FileOptions, rille.OverwriteOptions
---@field header? table FITS: cards by key, with lists for COMMENT and HISTORY (default none)
---@field attributes? table HDF5: values by name; a key such as "/group/data" holds those of that object (default none)
---@field columns? string[] FITS and CSV: the columns in order, or names for those of a matrix (default all, sorted)

--- Writes an array, or a table of arrays and lists of text by name. If that fails, a file of the same name stays as it
--- was.
---
---     rille.save("run.h5", { flux = rille.ones(3) }, { attributes = { seed = 7 } })
---     select(2, rille.load "run.h5").seed --> 7
---@param path string
---@param content any
---@param opts? rille.SaveOptions
function rille.save(path, content, opts) end
