---@meta
-- Written by scripts/build/reference.lua from engine/imaging/options.def.

---@class rille.SampleOptions
---@field product? string any that is stored, or I, Q, U or V (default I, or the only one stored)
---@field min_uv? number use only longer baselines, in wavelengths (default none)
---@field max_uv? number use none that are longer (default none)
---@field autocorrelations? boolean use the rows whose two antennas are the same (default false)

---@class rille.GriddingOptions
---@field epsilon? number the relative L2 error: 0.1 to 1e-5, or to 1e-12 in float64 (default 1e-5; 1e-10 in float64)
---@field dtype? "float32"|"float64" the precision (default that of the data)
---@field memory? number bytes for uv planes, of which one is always held (default 2 GiB on a GPU, 1 GiB on the CPU)

---@class rille.ImagerOptions: rille.SampleOptions, rille.GriddingOptions
---@field size integer|integer[] pixels: one number or {ny, nx}
---@field pixel any an angle, or {y, x}
---@field weighting? "natural"|"uniform"|"briggs" of the samples (default "natural", or "briggs" if `robust` is given)
---@field robust? number Briggs's, from -2 (near uniform) to 2 (near natural) (default 0)
---@field taper? rille.Angle the full width at half maximum of a Gaussian that smooths the image (default none)

---@class rille.SnapshotOptions: rille.SampleOptions
---@field size integer|integer[] pixels: one number or {ny, nx}, up to 32,768
---@field cell? number|number[] wavelengths: one number or {v, u}; 0.5 spans the horizon (default the smallest that holds every unflagged baseline)
---@field pixel? any an angle or two, in place of `cell` (default 1 / (size × cell))
---@field weighting? "natural"|"uniform" "uniform" gives each occupied cell the weight 1 (default "natural")
---@field per? string|string[] "time", "channel" or both: a cube with those axes, by rising time (default one image)
---@field grids? boolean keep `image.grid` and `image.weight_grid` (default false)
---@field device? rille.Device where to work, for visibilities on the CPU; the result comes back (default that of `vis`)
---@field chunk? integer images made at a time, up to 32768 (default 1 GiB of work on a GPU, 32 MiB on the CPU)

---@class rille.SingleImageOptions: rille.ImagerOptions
---@field region? rille.PositionRange[] two ranges {{first, last, step}, {first, last, step}}: only these pixels are given (default all)
---@field method? "grid"|"direct" w-gridding, or the exact sum in float64, which costs pixels times samples (default "grid")

---@class rille.DirtyOptions: rille.SingleImageOptions
---@field per? string|string[] "time", "channel" or both: a cube with those axes, each image weighted by itself (default one image)

---@class rille.ModelImageOptions: rille.GriddingOptions
---@field pixel? any an angle, or {y, x}; an array needs it (default the image's)

---@class rille.ImagingPredictOptions: rille.ModelImageOptions
---@field product? string what an array shows (default I, or the only one stored)

---@class rille.GridderOptions: rille.ModelImageOptions
---@field size integer|integer[] pixels: one number or {ny, nx}

---@class rille.DeconvolutionOptions
---@field threshold? number|string stop when the residual's peak is this low, in Jy or as "2mJy" (default none)
---@field sigma? number or this many times its noise (default 3; 1 with `auto_mask`; none if `threshold` is given)
---@field auto_mask? number clean freely down to this many times the noise, and then only where there are components (default none)
---@field mask? any where components may go: an array, an image or a file, which is not 0 there (default everywhere)
---@field gain? number the share of a peak that an iteration takes (default 0.1)
---@field major_gain? number the share by which the peak falls in a major cycle (default 0.8)
---@field max_iterations? integer over all cycles (default a million)
---@field max_cycles? integer major ones (default 50)
---@field scales? boolean|number[] true for several scales, or their full widths in pixels (default points alone)
---@field scale_bias? number less favours larger scales (default 0.6)
---@field beam? any one width, or {major, minor, angle} (default fitted to the PSF)
---@field quiet? boolean give no warning if it does not converge (default false)

---@class rille.KeptCleanOptions: rille.DeconvolutionOptions
---@field caution? number make a model to calibrate on, in place of `sigma` and `auto_mask`: of sources above this many times the scatter, which is held between 6 and half the dirty peak (default none)

---@class rille.CleanOptions: rille.ImagerOptions, rille.DeconvolutionOptions

---@class rille.SelfcalOptions: rille.CleanOptions
---@field rounds? integer of imaging and solving (default 6)
---@field phase_rounds? integer how many of them, at first, solve for phases alone (default 2)
---@field solve? table options for `rille.gains.solve`, such as {solint = 1} (default none)

---@class rille.ImagerFacts
---@field planes integer in w
---@field grid integer[] {v, u} cells of each
---@field support integer the kernel's width in cells
---@field epsilon number as given, or its default

--- The record of a deconvolution. It has converged if the reason is "threshold", "noise" or "accuracy".
---@class rille.CleanInfo
---@field converged boolean whether the result has met its tolerance
---@field reason string why the solver stopped
---@field message? string if it did not converge, what to try
---@field seconds number for the whole call
---@field iterations integer of the minor cycles
---@field cycles integer major ones
---@field noise number of the residual, in Jy per beam
---@field history? number[] after self-calibration, that noise before the first round and after each
