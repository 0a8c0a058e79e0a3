---@meta
-- Written by scripts/build/reference.lua from engine/gains/options.def.

---@class rille.GainGridOptions
---@field solint? integer time steps in an interval; 0 for all of a scan (default 0)
---@field nchan? integer channels in a block; 0 for all of a spectral window (default 0, but 1 for TEC)
---@field combine? "none"|"scans"|"windows"|"both" take these as one, so that intervals or blocks span their gaps (default "none")
---@field slots? integer[] for each direction, how many solutions it has in an interval (default 1 each)

---@class rille.GainQuietOptions
---@field quiet? boolean give no warning if it does not converge (default false)

---@class rille.GainsSolverOptions: rille.GainGridOptions, rille.GainQuietOptions
---@field mode? "diagonal"|"scalar"|"full_jones"|"tec"|"tec_and_phase" what a gain is (default "diagonal"; "scalar" for one product)
---@field phase_only? boolean keep the amplitudes at 1 (default false)
---@field amplitude_only? boolean keep the phases at 0 (default false)
---@field directions? string|table of a sky: "merged", or a list of patches or of lists of them; else names (default each patch)
---@field smearing? boolean average a sky's model over each channel's width (default false)
---@field method? "anderson"|"plain" accelerated, or with DP3's iterates (default "anderson")
---@field step? number the share of each proposed change that is taken (default 0.2)
---@field tolerance? number for the mean relative change, over the step; `info.error` then bounds the error of the gains (default 1e-5)
---@field max_iterations? integer for each interval, up to 100000 (default 500)
---@field min_iterations? integer likewise (default 0)
---@field stall? number|boolean stop when the measures' mean is below this times their deviation (default 0.1 if plain, else false)
---@field propagate? boolean|"converged" start each interval from the one before, or only if that converged (default false)
---@field reference? string|string[]|rille.Positions refer the phases to this antenna afterwards, as `solution:reference` does (default none)
---@field min_uv? number the shortest baseline to use, in wavelengths (default 0)
---@field max_uv? number the longest (default none)
---@field min_length? number the shortest, in metres (default 0)
---@field max_length? number the longest (default none)
---@field min_fraction? number drop a block that has a smaller share of usable samples (default 0)
---@field correlations? "all"|"parallel"|"mean" use all, the parallel hands, or for scalar gains their mean (default "all")
---@field groups? (string[]|rille.Positions)[] lists of antennas that share their gains (default none)
---@field smoothness? any a width in frequency, or {width, reference, exponent, truncate, directions, antennas} by name (default none)
---@field constraint? fun(gains:rille.Array,state:rille.GainState):any called with the gains and the state after each step (default none)
---@field strategy? "auto"|"sums"|"data" what each iteration reads (default "auto", the cheaper)
---@field memory? number bytes to work in (default half of what is free, up to 24 GiB on a GPU and 2 GiB on the CPU)
---@field device? rille.Device where to solve; data from elsewhere are brought over in pieces (default that of `vis`)

---@class rille.GainStartOptions
---@field start? any a solution, or an array that broadcasts to the gains (default 1; if accelerated, about their size)

---@class rille.GainsSolveOptions: rille.GainsSolverOptions, rille.GainStartOptions

---@class rille.GainSolverSolveOptions: rille.GainStartOptions, rille.GainQuietOptions

---@class rille.GainPlanOptions: rille.GainsSolverOptions
---@field base? integer the number of the first antenna in the rows (default 0)
---@field same_rows? boolean every problem is known to have the planned rows, so they need no test (default false)
---@field exposure? number the longest of any row, which helps to find the scans (default 0)
---@field channel_width? rille.ArrayLike of each channel, which helps to find the spectral windows (default none)
---@field smoothness_reference? number the frequency at which the width holds; 0 for all (default 0)
---@field smoothness_exponent? number of the frequency over that reference (default -1)
---@field smoothness_truncate? boolean cut the kernel at about half the width (default true)
---@field smoothness_directions? rille.ArrayLike a factor on the width for each direction (default none)
---@field smoothness_antennas? rille.ArrayLike likewise for each antenna (default none)

---@class rille.GainProblemOptions: rille.GainStartOptions
---@field unpolarised? boolean the model's cross-hands are known to be 0, so they need no test (default false)

---@class rille.GainSolverFacts
---@field mode string as chosen
---@field method string likewise
---@field nchan integer likewise
---@field strategy string "sums" or "data"
---@field batches integer how many groups of intervals it solves in turn
---@field bytes integer the memory that it keeps

--- The record of a calibration. Its reason is the gravest of any interval.
---@class rille.GainInfo
---@field converged boolean whether the result has met its tolerance
---@field reason string why the solver stopped
---@field message? string if it did not converge, what to try
---@field seconds number for the whole call
---@field error? number a bound on the relative error of any gain; infinite if it is not known
---@field iterations integer the most of any interval
---@field intervals rille.GainInterval[] for each, its `iterations`, `reason` and `error`, any `failed_blocks`, and any `results` of the constraint
---@field measures rille.Array [interval, iteration]: what the tolerance is compared with; NaN after an interval's end
---@field method string as chosen
---@field step number likewise
---@field strategy string "sums" or "data": what each iteration read
