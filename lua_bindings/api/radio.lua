---@meta
-- Visibilities and sky models. An angle is radians or text such as "0.3mas", "-26.7deg"
-- or "12h30m49.4s"; a frequency is hertz or text such as "159.375MHz"; a time is MJD seconds or UTC text such as
-- "2021-11-16 20:30:00".

rille.radio = {}

---@class rille.Site
---@field latitude number in radians
---@field longitude number east, in radians

---@class rille.Centre
---@field ra number in radians
---@field dec number in radians
---@field frame "ICRS"|"FK5"|"FK4" of those
---@field equinox number a year
---@field moving? boolean it follows a planet or the like, and is given at the middle of the times

---@class rille.Antenna
---@field name string as in the file
---@field number? integer its label there
---@field position? number[] metres: east, north and height, or a UVFITS file's STABXYZ
---@field feed_angles? number[] of its two feeds, in radians
---@field feeds? "XY"|"RL" whether those are linear or circular
---@field mount? integer its code in UVFITS: 1 for equatorial, 3 for X-Y, and none for alt-azimuth
---@field diameter? rille.PositiveNumber in metres

--- Measurements of an interferometer. A row is one baseline at one time, and a sample is one row in one channel. Each
--- method gives a new set, which shares the arrays that it did not change.
---@class rille.Visibilities
---@field data rille.Array [row, channel, product], complex, in Jy
---@field unit? string of the data, if the file names one
---@field weight? rille.Array of the same shape; 1 if absent
---@field flag? rille.Array of the same shape; true leaves a sample out
---@field uvw? rille.Array [row, 3] in metres: antenna 1 less antenna 2, with u east, v north and w towards the centre
---@field time rille.Array [row], UTC in seconds since MJD 0
---@field time_offset? number the seconds by which the file's own times are ahead of UTC
---@field exposure? rille.Array [row], the seconds of integration
---@field scan? rille.Array [row], whole numbers; a scan ends where they change, as it does at a gap
---@field antenna1 rille.PositionArray [row], positions in `antennas`
---@field antenna2 rille.PositionArray likewise
---@field frequency rille.Array [channel], in hertz
---@field channel_width? rille.Array likewise
---@field window? rille.Array [channel], whole numbers; a spectral window ends where they change
---@field spectral_frame? string of the frequencies, as FITS names it: TOPOCENT, LSRK, BARYCENT and so on
---@field rest_frequency? number of a spectral line, in hertz
---@field products string[] from I Q U V RR LL RL LR XX YY XY YX
---@field antennas rille.Antenna[] each {name, number, position}; `number` is the file's own label
---@field centre? rille.Centre {ra, dec, frame, equinox} of the phase centre; the frame is ICRS, FK5 or FK4
---@field site? rille.Site {latitude, longitude}; with no centre, the array looks at this site's zenith
---@field origin? number[] the ITRF position in metres from which a UVFITS file's STABXYZ count
---@field object? string what was observed
---@field telescope? string by what
---@field column? string that of a Measurement Set from which the data were read
---@field field? rille.Position the number of its field, from 1
---@field unapplied? string tables of calibration in the file that were not applied
---@field averaged? boolean whether `average` has merged its samples
local Visibilities = {}

---@class rille.VisibilityFields
---@field antenna1? rille.Positions of each row
---@field antenna2? rille.Positions likewise
---@field field? rille.Position in a Measurement Set
---@field [string] any

--- Makes visibilities from your own arrays or tables. Weights and flags may broadcast, and one time may stand for all.
---
---     local vis = rille.radio.visibilities {
---       data = { { { 1 } } }, uvw = { { 10, 0, 0 } }, frequency = "150MHz", products = { "I" },
---       antenna1 = { 1 }, antenna2 = { 2 }, time = "2025-01-01 16:00",
---     }
---     #vis.antennas --> 2
---@param fields rille.VisibilityFields those that `?Visibilities` lists; also `device`, and `base = 0` for antennas that count from 0
---@return rille.Visibilities vis the samples, with their baselines, times and channels
function rille.radio.visibilities(fields) end

---@class rille.RadioReadOptions
---@field channels? rille.Position|rille.PositionRange one, or {first, last}, counted through all IFs or windows in turn (default all)
---@field source? integer|string of UVFITS: a name or a number; needed if the file has several (default the only one)
---@field setup? rille.PositiveInteger a FREQSEL number, likewise (default the only one)
---@field column? string|string[] of a Measurement Set; from a list, the first that it has (default "DATA")
---@field field? rille.Position|string its field's name or number from 1; needed if it has several (default the only one)
---@field window? rille.Position|rille.Position[] its spectral windows, from 1 (default all)
---@field device? rille.Device where the arrays go (default `rille.use()`)

--- Reads a UVFITS file or a Measurement Set.
---
---     print(rille.radio.read "observation.uvfits")
---@param path string
---@param opts? rille.RadioReadOptions
---@return rille.Visibilities vis the samples, with their baselines, times and channels
function rille.radio.read(path, opts) end

---@class rille.RadioReadCorrelationsOptions
---@field real string|rille.ArrayLike a file or an array: [antenna, antenna], after [time] or [time, channel] if need be
---@field imag string|rille.ArrayLike likewise
---@field frequency number|string|rille.ArrayLike one for each channel
---@field antennas? string|rille.ArrayLike a file, an array or a list of east, north and height in metres (default none)
---@field u? string|rille.ArrayLike with v and w, matrices in metres in place of those positions (default none)
---@field v? string|rille.ArrayLike likewise (default none)
---@field w? string|rille.ArrayLike likewise (default none)
---@field time? number|string|rille.ArrayLike the first, or one for each matrix (default 0)
---@field interval? number seconds between matrices (default 1)
---@field site? table {latitude = , longitude = }; with a time, it gives images their sky coordinates (default none)
---@field centre? table {ra = , dec = } of the phase centre (default the zenith)
---@field telescope? string its name (default none)
---@field gains? string|rille.ArrayLike a file, or g for each antenna: entry [i, j] is multiplied by g_i conj(g_j), and 0 flags (default none)
---@field product? string what the matrices hold; "YY" takes a gain file's second pair of columns (default "XX")
---@field fringe_stop? boolean multiply by exp(-2πi w), with w in wavelengths (default false)
---@field cables? rille.ArrayLike electrical lengths L in metres: multiply by exp(2πi (L_i - L_j) / λ) (default none)
---@field device? rille.Device where the arrays go (default that of `real`, else `rille.use()`)

--- Reads the correlation matrices of an aperture array such as EDA2. The diagonal and the lower triangle are ignored,
--- and NaN is flagged.
---
---     local vis = rille.radio.read_correlations {
---       real = "real.fits", imag = "imag.fits", antennas = "antennas.txt", frequency = "159.375MHz",
---       time = "2021-11-16 20:30:00", site = { latitude = "-26.70332deg", longitude = "116.67082deg" },
---     }
---     rille.imaging.snapshot(vis, { size = 180, cell = 0.5 }):plot()
---@param opts rille.RadioReadCorrelationsOptions
---@return rille.Visibilities vis the samples, with their baselines, times and channels
function rille.radio.read_correlations(opts) end

--- Reads a file with lines `name east north height [index]`.
---
---     print(#rille.radio.read_antennas "antennas.txt")
---@param path string
---@return rille.Antenna[] antennas a list, with their names and positions
function rille.radio.read_antennas(path) end

---@class rille.RadioSimulateOptions
---@field antennas? integer|string|rille.ArrayLike a count, for a flat spiral; or a file, an array or a list of positions (default 32)
---@field radius? rille.PositiveNumber of that spiral, in metres (default 20)
---@field sources? table[] each with `flux` in Jy, and with `l` and `m` or `ra` and `dec` (default 1 Jy at the centre)
---@field frequency? number|string|rille.ArrayLike one or a list (default "150MHz")
---@field time? number|string|rille.ArrayLike the first, or a list of all (default "2025-01-01 16:00")
---@field steps? rille.PositiveInteger how many times (default 1)
---@field interval? rille.PositiveNumber seconds between them (default 10)
---@field site? table {latitude = , longitude = } (default -26.70332°, 116.67082°)
---@field centre? table {ra = , dec = } to track (default the zenith)
---@field products? string[] which to make (default {"I"})
---@field noise? rille.NonnegativeNumber the deviation in Jy of each part of a sample; weights are then its inverse square (default 0)
---@field seed? integer of that noise (default drawn from `math.random`)
---@field dtype? "complex64"|"complex128" of the data (default "complex64")
---@field device? rille.Device where the arrays go (default `rille.use()`)

--- Observes unpolarised point sources, with no primary beam.
---
---     rille.radio.simulate({ antennas = 8, steps = 2, sources = { { flux = 2, l = 0.1 } } }).data.shape --> { 56, 1, 1 }
---@param opts? rille.RadioSimulateOptions
---@return rille.Visibilities vis the samples, with their baselines, times and channels
function rille.radio.simulate(opts) end

--- The set with some fields replaced.
---
---     local vis = rille.radio.simulate()
---     vis:with({ data = 2 * vis.data }).data:abs():max() --> 2
---@param changes rille.VisibilityFields fields by name; false removes an optional one
---@return rille.Visibilities vis a new set
function Visibilities:with(changes) end

---@class rille.Criteria
---@field rows? rille.Position|rille.PositionRange|rille.PositionArray one, a range {first, last, step}, or an array of them or a mask (default all)
---@field channels? rille.Position|rille.PositionRange|rille.PositionArray likewise (default all)
---@field products? string|string[] one name or several (default all)
---@field antennas? rille.Position|string|rille.Positions names, or positions in `vis.antennas` (default all)
---@field time? table {first, last}, inclusive; either may be nil (default all)
---@field frequency? table {lowest, highest}, likewise (default all)
---@field length? number[] {shortest, longest} projected baseline in metres, likewise (default all)
---@field autocorrelations? boolean true for those alone, false for the others (default both)
---@field base? rille.Base what positions count from, 0 or 1 (default 1)

--- The samples that meet every criterion. A row is kept if both of its antennas are listed.
---
---     #rille.radio.simulate():select({ antennas = { 1, 2, 3 } }).data --> 3
---@param opts? rille.Criteria
---@return rille.Visibilities vis a new set
function Visibilities:select(opts) end

--- Flags the samples that meet every criterion. A row is flagged if either of its antennas is listed.
---
---     rille.radio.simulate({ antennas = 8 }):add_flags({ antennas = 3 }).flag:sum() --> 7
---@param opts? rille.Criteria
---@return rille.Visibilities vis a new set
function Visibilities:add_flags(opts) end

--- Weighted means over channels, time or both. Flagged and non-finite samples take no part, and weights add up.
--- No mean spans a gap between scans or spectral windows.
---
---     rille.radio.simulate({ frequency = { 1e8, 1.02e8 } }):average({ channels = 2 }).frequency --> { 1.01e8 }
---@param opts? rille.VisibilitiesAverageOptions
---@return rille.Visibilities vis a new set
function Visibilities:average(opts) end

--- One product, formed as for imaging.
---
---     rille.radio.simulate({ products = { "XX", "YY" } }):stokes("I").products --> { "I" }
---@param product? string any that is stored, or I, Q, U or V (default "I")
---@return rille.Visibilities vis a new set
function Visibilities:stokes(product) end

--- The set on another device.
---
---     rille.radio.simulate():to("cpu").data.device --> "cpu"
---@param device rille.Device
---@return rille.Visibilities vis the set on that device
function Visibilities:to(device) end

---@class rille.VisibilitiesSaveOptions
---@field column? string write the data into this column of a Measurement Set that is there (default none)
---@field window? rille.Position the spectral window, if several have these channels (default any)
---@field flags? "add"|"replace" what becomes of the set's flags where these samples are unflagged: kept, or cleared (default "add")
---@field weights? "keep"|"replace" the set's weights (default replaced, unless they are those of another calibrated column)
---@field overwrite? boolean true replaces a column, or any file; false refuses any file (default only UVFITS that Rille wrote)

--- Writes UVFITS, which needs `uvw` and a `centre`. Or writes a column of the Measurement Set that the rows came from,
--- with its flags and weights. A save that fails changes nothing.
---
---     rille.radio.simulate({ centre = { ra = "60deg", dec = "-30deg" } }):save "simulated.uvfits"
---@param path string
---@param opts? rille.VisibilitiesSaveOptions
function Visibilities:save(path, opts) end

---@class rille.Source
---@field ra any J2000
---@field dec any likewise
---@field flux number Stokes I in Jy, at the reference frequency
---@field name? string its own (default its position in the list)
---@field patch? string the group that it belongs to (default its name)
---@field Q? number in Jy, at all frequencies (default 0)
---@field U? number likewise (default 0)
---@field V? number likewise (default 0)
---@field frequency? any the reference of the spectrum (default none)
---@field spectrum? number[] up to 12 terms; the first is the spectral index (default flat)
---@field polynomial? boolean the terms are those of a polynomial in f / f0 - 1 (default false)
---@field major? any a Gaussian's full width at half maximum (default 0, a point)
---@field minor? any likewise (default `major`)
---@field orientation? any of the major axis, from north through east (default 0)
---@field absolute? boolean that is north at the source, and not at the phase centre (default false)
---@field polarised_fraction? number of I; unless it is 0, it and the next two replace Q and U (default 0)
---@field polarisation_angle? any at a wavelength of 0 (default 0)
---@field rotation_measure? number in radians for a square metre (default 0)

--- A model of the sky. Its tables may be edited; angles in them are radians.
---@class rille.Sky
---@field sources rille.Source[] with the fields that `?rille.radio.sky` lists
---@field patches table[] each with a `name`, and with `ra` and `dec` if the file gave them
local Sky = {}

--- Reads a sky model in the text format of makesourcedb, as DP3, WSClean and LSMTool write it.
---
---     rille.radio.read_sky("model.skymodel").sources[1].flux --> 2
---@param path string
---@return rille.Sky sky its sources and patches
function rille.radio.read_sky(path) end

--- Makes a sky model. A source has `ra`, `dec` and `flux`, and may have `name`, `patch`, `Q`, `U` and `V`; `spectrum`,
--- `frequency` and `polynomial`; `major`, `minor`, `orientation` and `absolute`; and `polarised_fraction`,
--- `polarisation_angle` and `rotation_measure`.
---
---     local source = { ra = "8h13m36s", dec = "48.2deg", flux = 83, spectrum = { -0.7 }, frequency = "150MHz" }
---     #rille.radio.sky({ source }).patches --> 1
---@param sources table[]
---@return rille.Sky sky its sources and patches
function rille.radio.sky(sources) end

---@class rille.SkyPredictOptions
---@field directions? string|table "merged" for one, or a list of patches or of lists of them (default each patch)
---@field smearing? boolean average over each channel's width (default false)
---@field dtype? "complex64"|"complex128" of the result (default that of the data)

--- The visibilities of each direction, for a set's baselines, channels and products.
---
---     local vis = rille.radio.simulate { antennas = 3, centre = { ra = 1, dec = 0 } }
---     rille.radio.sky({ { ra = 1, dec = 0, flux = 2 } }):predict(vis):real():flatten() --> { 2, 2, 2 }
---@param vis rille.Visibilities
---@param opts? rille.SkyPredictOptions
---@return rille.Array model [direction, row, channel, product]
function Sky:predict(vis, opts) end
