---@meta
-- Written by scripts/build/reference.lua from engine/spectral/options.def.

---@class rille.TruncationOptions
---@field rows? integer keep at most so many (default all)
---@field terms? integer at most so many by HPP's count, in which most rows are two (default all)
---@field tolerance? number no more than leave this root-mean-square error, relative to each dataset's root mean square (default none)

---@class rille.DatabaseOptions
---@field dtype? "float64"|"float32" of lookups; the rows are always kept in float64 (default "float64")
---@field device? rille.Device where lookups run (default that of any arrays, else `rille.use()`)
---@field memory? number bytes for tables and for building them (default a quarter of the device's)

---@class rille.SeriesOptions: rille.TruncationOptions, rille.DatabaseOptions

---@class rille.SpectralBuildOptions: rille.SeriesOptions
---@field layout? "unified"|"per_dataset" whether the datasets share one list of rows (default "unified")
---@field starts? any the coordinate of the first sample: a number, or one for each axis (default 0)
---@field ends? any one period further, which is not a sample (default 2π)

---@class rille.DatabaseWithOptions: rille.DatabaseOptions
---@field names? string[] the datasets to take, in order (default all)

---@class rille.SpectralReadOptions: rille.SeriesOptions
---@field names? string[] the datasets to take, in order (default all)
---@field layout? "unified"|"per_dataset" what to make of a file of samples (default "unified")

---@class rille.LookupMethodOptions
---@field method? "auto"|"sum"|"slice"|"table" a slice needs an axis on which all points are equal (default "auto", the cheapest)
---@field memory? number the budget for tables, in bytes (default the database's)

---@class rille.DatabaseLookupOptions: rille.LookupMethodOptions
---@field base? integer what the first sample is called, 0 or 1 (default 1, or 0 in C)

---@class rille.DatabaseEvaluateOptions: rille.LookupMethodOptions
---@field tolerance? number allows splines, with this relative root-mean-square error over the whole period; up to 0.1 (default 0, the exact sum)

---@class rille.SeriesFacts
---@field dtype string of the results
---@field rows integer how many; the most, if each dataset has its own
---@field starts rille.Array the coordinates of the first sample
---@field ends rille.Array one period further
---@field lost rille.Array each dataset's mean square that its rows lack
---@field errors rille.Array the root of that, relative to the dataset's root mean square

--- The record of a lookup, which meets its tolerance or is refused. A GPU may still be at work when it returns.
---@class rille.LookupInfo
---@field converged boolean whether the result has met its tolerance
---@field reason string why the solver stopped
---@field message? string if it did not converge, what to try
---@field seconds number for the whole call
---@field method string "sum", "slice" or "table"; with more than nine datasets, that of the first nine
---@field order integer of the spline, or 0 if nothing was interpolated
---@field error number the spline's estimated error, in the sense of `tolerance`
---@field bound number the most that the spline can be off at any one point, relative to each dataset's root mean square
---@field reused boolean whether an earlier call had built the table
---@field bytes integer of the tables that are now kept
