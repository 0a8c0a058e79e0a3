---@meta
-- Gain calibration: solving, applying, and H5parm files. An antenna is given by its name or by its position in
-- `vis.antennas`, and a direction by its name, one of its patches or its position.

rille.gains = {}

---@class rille.Direction
---@field name string as in an H5parm, such as "[CasA]" or "[a,b]"
---@field patches? string[] those of the sky that it holds; none if a file has cut the name short
---@field ra? number in radians
---@field dec? number likewise

--- Gains, with what they are for. A gain without data is NaN.
---@class rille.GainSolution
---@field gains rille.Array complex128 [interval, block, antenna, slot, polarisation]
---@field tec? rille.Array [interval, antenna, slot] in TECU; the gains include its phase at each block's frequency
---@field clock? rille.Array likewise in seconds, from a file
---@field time rille.Array the middle of each interval, in seconds since MJD 0
---@field time_offset? number the seconds by which its H5parm's times are ahead of `time`, which is then UTC; none if another program made it
---@field frequency rille.Array the mean of each block, in hertz
---@field slots integer[] how many each direction has; along the gains they come direction by direction
---@field antennas rille.Antenna[] each {name, position}, in the ITRF
---@field directions rille.Direction[] each {name, patches, ra, dec}
---@field polarisations string[] their names: one, two, or four for full Jones
local GainSolution = {}

---@class rille.GainInterval
---@field failed_blocks? rille.Position[] those that failed even when solved alone
---@field [string] any

---@class rille.GainState
---@field interval rille.Position the one that is being solved
---@field [string] any

---@class rille.GainInfo
local GainInfo = {}

--- A plan for some baselines and channels, with its working memory.
---@class rille.GainSolver: rille.GainSolverFacts
local GainSolver = {}

--- Finds the gains with which a model best fits the visibilities.
---
---     local vis = rille.radio.simulate { sources = { { flux = 4 } } }
---     local solution, info = rille.gains.solve(vis, 1)
---     solution.gains:abs():mean() --> 2
---@param vis rille.Visibilities
---@param model any a sky; an array [direction, row, channel, product]; visibilities of the same rows, or a list; or a central point's flux
---@param opts? rille.GainsSolveOptions
---@return rille.GainSolution solution the gains, with their times, frequencies, antennas and directions
---@return rille.GainInfo info the record of the solve
function rille.gains.solve(vis, model, opts) end

--- Plans for many solves with the same baselines, channels and number of directions.
---
---     local vis = rille.radio.simulate()
---     local solver <close> = rille.gains.solver(vis, 1, { phase_only = true })
---     select(2, solver:solve(vis, 1)).reason --> "converged"
---@param vis rille.Visibilities
---@param model any as for `rille.gains.solve`; only its directions are counted
---@param opts? rille.GainsSolverOptions
---@return rille.GainSolver solver for `solver:solve`
function rille.gains.solver(vis, model, opts) end

--- Solves for other data or another model. The times may have moved, if the same rows share them and the scans are as long.
---
---     local vis = rille.radio.simulate()
---     rille.gains.solver(vis, 1):solve(vis, 0.25).gains:abs():mean() --> 2
---@param vis rille.Visibilities
---@param model any
---@param opts? rille.GainSolverSolveOptions
---@return rille.GainSolution solution the gains, with their times, frequencies, antennas and directions
---@return rille.GainInfo info the record of the solve
function GainSolver:solve(vis, model, opts) end

--- Gives up the solver's memory now, as `<close>` does.
---
---     rille.gains.solver(rille.radio.simulate(), 1):free()
function GainSolver:free() end

---@class rille.GainsSolutionOptions: rille.GainGridOptions
---@field directions? string[] a name for each, which may be that of a patch (default none)

--- Makes a solution from your own gains, as for a simulation.
---
---     local vis = rille.radio.simulate()
---     rille.gains.solution(vis, 3):corrupt(vis).data:abs():max() --> 9
---@param vis rille.Visibilities gives the antennas, times and channels
---@param gains rille.ArrayLike it must broadcast to [interval, block, antenna, slot, polarisation]
---@param opts? rille.GainsSolutionOptions
---@return rille.GainSolution solution the gains, with their times, frequencies, antennas and directions
function rille.gains.solution(vis, gains, opts) end

---@class rille.GainsReadOptions
---@field set? string the solution set; needed if the file has several (default the only one)
---@field tables? string|string[] those to multiply together, of types amplitude, phase, tec, clock and rotation (default all but errors)
---@field device? rille.Device where the arrays go (default `rille.use()`)

--- Reads an H5parm. Each of its times becomes an interval.
---
---     rille.gains.solution(rille.radio.simulate(), 2):save "gains.h5"
---     #rille.gains.read("gains.h5").antennas --> 32
---@param path string
---@param opts? rille.GainsReadOptions
---@return rille.GainSolution solution the gains, with their times, frequencies, antennas and directions
function rille.gains.read(path, opts) end

---@class rille.GainInterpolationOptions
---@field interpolation? "nearest"|"linear" the latter is of amplitude and unwrapped phase (default "nearest")

---@class rille.GainAtOptions: rille.GainInterpolationOptions
---@field direction? rille.Position|string needed if there are several (default the only one)

---@class rille.GainMissingOptions
---@field missing? "error"|"flag"|"unit" what to do about an antenna that the solution lacks (default "error")
---@field extrapolate? boolean give the nearest gains to times and channels far from all that were solved for, which are else refused (default false)

---@class rille.GainApplyOptions: rille.GainAtOptions, rille.GainMissingOptions
---@field weights? boolean scale the weights to fit the new noise (default true for `apply`, and false for `corrupt`)

--- Corrects visibilities towards one direction. A sample whose gains are NaN or singular is flagged.
---
---     local vis = rille.radio.simulate { sources = { { flux = 4 } } }
---     rille.gains.solve(vis, 1):apply(vis).data:real():mean() --> 1
---@param vis rille.Visibilities
---@param opts? rille.GainApplyOptions
---@return rille.Visibilities corrected on the rows and channels of `vis`
function GainSolution:apply(vis, opts) end

--- Multiplies visibilities by one direction's gains, which is the reverse of `apply`.
---
---     local vis = rille.radio.simulate()
---     rille.gains.solution(vis, 2):corrupt(vis).data:real():mean() --> 4
---@param vis rille.Visibilities
---@param opts? rille.GainApplyOptions
---@return rille.Visibilities corrupted on the rows and channels of `vis`
function GainSolution:corrupt(vis, opts) end

---@class rille.GainModelOptions: rille.GainInterpolationOptions, rille.GainMissingOptions
---@field directions? (rille.Position|string)[] a list of those to use (default all)
---@field smearing? boolean average a sky's model over each channel's width (default false)

--- What the array would see: the sum of a model's directions, each with its gains. A lone direction's gains serve
--- any part of a model; from a sky it takes by default its own patches, or else all.
---
---     local vis = rille.radio.simulate()
---     rille.gains.solution(vis, 2):predict(vis, 3).data:real():mean() --> 12
---@param vis rille.Visibilities
---@param model any as for `rille.gains.solve`
---@param opts? rille.GainModelOptions
---@return rille.Visibilities predicted on the rows and channels of `vis`
function GainSolution:predict(vis, model, opts) end

--- The visibilities less what `predict` gives.
---
---     local vis = rille.radio.simulate { sources = { { flux = 5 } } }
---     rille.gains.solution(vis, 2):subtract(vis, 1).data:real():mean() --> 1
---@param vis rille.Visibilities
---@param model any as for `rille.gains.solve`
---@param opts? rille.GainModelOptions
---@return rille.Visibilities residual on the rows and channels of `vis`
function GainSolution:subtract(vis, model, opts) end

--- One direction's gains at any times and frequencies. Beyond those solved for, they are the outermost.
---
---     rille.gains.solution(rille.radio.simulate(), 2):at("2025-01-01 16:00", { 1e8, 2e8 }).shape --> { 1, 2, 32, 1 }
---@param time any one, or a list or an array
---@param frequency any likewise
---@param opts? rille.GainAtOptions
---@return rille.Array gains [time, frequency, antenna, polarisation]
function GainSolution:at(time, frequency, opts) end

---@class rille.GainReferenceOptions
---@field polarisations? "each"|"first" "first" takes X's phase from Y too, which keeps cross-hands (default "each" if the model surely has none)

--- The solution with one antenna's phases taken from all. Where that has no gain, the next antenna with one serves.
---
---     rille.gains.solution(rille.radio.simulate(), rille.i):reference(1).gains:real():min() --> 1
---@param antenna? string|string[]|rille.Positions one, or a list in order of preference (default the first)
---@param opts? rille.GainReferenceOptions
---@return rille.GainSolution solution a new one
function GainSolution:reference(antenna, opts) end

--- The solution with each direction's mean amplitude made 1, so that applying it keeps the flux scale. Dead and wild antennas are
--- left out of the mean.
---
---     rille.gains.solution(rille.radio.simulate(), 3):normalise().gains:abs():mean() --> 1
---@return rille.GainSolution solution a new one
function GainSolution:normalise() end

---@class rille.GainSaveOptions
---@field set? string the name of a new set, to add to any that the file has (default "sol000", or the next free one)
---@field overwrite? boolean true replaces the named set, or else the file; false refuses any file (default other sets are kept)

--- Writes an H5parm. A file that holds only what such a save without `set` has left is replaced; any other keeps its
--- content and gets a further set. If that fails, the file stays as it was.
---
---     rille.gains.solve(rille.radio.simulate(), 1):save "solutions.h5"
---@param path string
---@param opts? rille.GainSaveOptions
---@return string set the name of the set that was written
function GainSolution:save(path, opts) end

---@class rille.GainPlotOptions
---@field against? "time"|"frequency"|"antenna"|"both" "both" is a map for each antenna (default the first that varies)
---@field show? "amplitude"|"phase"|"tec" one quantity alone (default those of amplitude and phase that vary)
---@field antennas? rille.Position|string|rille.Positions which to draw; up to 8 get a legend (default all)
---@field direction? rille.Position|string which to draw (default the first)
---@field polarisation? string one alone, such as "XY" (default the parallel hands; the first for maps)
---@field time? number|string where time is not an axis (default the middle)
---@field frequency? number|string likewise (default the middle)
---@field title? string above the panels (default the direction)

--- Draws amplitudes and phases.
---
---     local vis = rille.radio.simulate { antennas = 8, steps = 20, noise = 0.2 }
---     rille.gains.solve(vis, 1, { solint = 1, reference = 1 }):plot():save "gains.png"
---@param opts? rille.GainPlotOptions
---@return rille.Figure figure to show, save or add to
function GainSolution:plot(opts) end

---@class rille.GainStatistics
---@field interval rille.PositionArray of each row
---@field iteration rille.Array how many had been made
---@field measure rille.Array what the tolerance is compared with
---@field change rille.Array the measure times the step

--- A row for each iteration of each interval, ready for `rille.save`.
---
---     local _, info = rille.gains.solve(rille.radio.simulate(), 2)
---     rille.save("statistics.csv", info:statistics())
---@return rille.GainStatistics columns by name
function GainInfo:statistics() end

--- Draws each interval's measure against the iteration.
---
---     select(2, rille.gains.solve(rille.radio.simulate(), 2)):plot():save "progress.png"
---@param opts? rille.CurveOptions
---@return rille.Figure figure to show, save or add to
function GainInfo:plot(opts) end
