---@meta
-- Written by scripts/build/reference.lua from engine/crystal/options.def.

---@class rille.CrystalMaterialOptions
---@field base? rille.Material gives the values that are left out (default copper, as below)
---@field lattice? string "fcc" for {111}<110> slip, or "bcc" for {110}<111> (default "fcc")
---@field m? number from 0.002 to 1 (default 0.012)
---@field gdot0? number in 1/s (default 0.001)
---@field s0? number in MPa, which is then the unit of all stresses (default 16)
---@field h0? number likewise (default 180)
---@field s_s? number likewise; at least `s0` unless `h0` is 0, and it may be `math.huge` (default 148)
---@field a? number 0 or more (default 2.25)

---@class rille.TaylorModelOptions
---@field steps? integer up to a million (default the length of a list in `L` or `dt`)
---@field material? rille.Material of the grains (default copper)
---@field database? rille.Database|false of the crystal, for the spectral model (default none: each grain is solved)
---@field dtype? "float32"|"float64" of the grains' arithmetic; means are finished in float64 (default the database's, else the texture's)
---@field tolerance? number lets the spectral model interpolate a slice, as in `db:evaluate` (default 0, the exact sum)
---@field method? "auto"|"sum"|"slice" of the spectral model (default "auto")
---@field memory? number bytes for that slice (default the database's)
---@field accuracy? number the largest relative error that counts as converged (default 0.1, or 0.25 with a database)
---@field quiet? boolean do not warn if the run does not converge (default false)

---@class rille.CrystalTaylorOptions: rille.TaylorModelOptions
---@field L rille.ArrayLike the velocity gradient, L[i][j] = ∂v_i/∂x_j: 3x3, or [step, 3, 3]
---@field dt rille.ArrayLike the time step, or one for each step

---@class rille.RunContinueOptions: rille.TaylorModelOptions
---@field L? rille.ArrayLike the gradient from here on (default as before)
---@field dt? rille.ArrayLike the time step (default as before)

---@class rille.TaylorRunOptions: rille.CrystalTaylorOptions, rille.CrystalMaterialOptions
---@field database_gdot0? number that of the material which the database was made with (default `gdot0`)
---@field reference? rille.ArrayLike that of the run which this one continues, so that errors count from its start (default none)

---@class rille.CrystalDatabaseOptions
---@field size? integer samples on each of the four axes: a multiple of 4, from 8 to 256 (default 128)
---@field rows? integer the strongest to keep (default 65536)
---@field dtype? "float32"|"float64" of lookups; the rows are always kept in float64 (default "float64")
---@field device? rille.Device where it is made, and where lookups run (default `rille.use()`)
---@field memory? number bytes for tables and for building them (default a quarter of the device's)

---@class rille.DatabaseMakeOptions: rille.CrystalDatabaseOptions, rille.CrystalMaterialOptions

---@class rille.TextureResponseOptions
---@field L rille.ArrayLike the velocity gradient: 3x3, or one for each grain
---@field material? rille.Material of the grains (default copper)
---@field quiet? boolean do not warn if a grain does not converge (default false)

---@class rille.MaterialFacts
---@field lattice string the slip systems: "fcc" or "bcc"
---@field m number the rate sensitivity
---@field gdot0 number the reference slip rate
---@field s0 number the first slip resistance
---@field h0 number the first hardening modulus
---@field s_s number the resistance at saturation
---@field a number the hardening exponent

---@class rille.ResponseFacts
---@field failures integer how many grains did not converge

--- The record of a run. Its reason is "iteration limit" if a grain was not solved in some step, and else "inaccurate" unless `mean_error` and `flow_error` are within `accuracy`.
---@class rille.TaylorInfo
---@field converged boolean whether the result has met its tolerance
---@field reason string why the solver stopped
---@field message? string if it did not converge, what to try
---@field seconds number for the whole call
---@field failed rille.PositionArray the grains that were not solved
---@field model string "direct" or "spectral"
---@field method? string of the spectral model: "sum" or "slice"
---@field order integer of the slice's spline, or 0
---@field spline_error number the estimated error of that spline, in the sense of `tolerance`
---@field error number of `stress`, relative to its size, at the worst step; it covers the steps, the precision and a database
---@field mean_error number the same, averaged over the strain
---@field flow_error number of the stress along the stretching, at its worst step
---@field texture_error number the mean angle by which the last orientations are off, in radians
