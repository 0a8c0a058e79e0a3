---@meta
-- Sky images from visibilities. An image is [y, x] in Jy per beam, with east to the left.

rille.imaging = {}

---@class rille.ImagingInfo
---@field samples any how many were used; in a cube, this and the next two are arrays [time, channel]
---@field weight any their sum of weights
---@field outside any how many were left out because the pixel is too coarse for their baseline

--- A sky image, or a cube of them.
---@class rille.Image: rille.ImagingInfo
---@field data rille.Array [time, channel, y, x], with only the axes that were asked for
---@field pixel number[] {y, x}, its size in radians
---@field origin rille.PositionInPixels[] {y, x} of the phase centre
---@field time any an array if the data have that axis, else the middle value
---@field frequency any likewise
---@field start number the first time of a single image
---@field finish number its last
---@field bandwidth? number in hertz
---@field product string what was imaged
---@field weighting string how
---@field centre? rille.Centre that of the visibilities
---@field site? rille.Site likewise
---@field object? string likewise
---@field telescope? string likewise
---@field spectral_frame? string likewise
---@field rest_frequency? number likewise
---@field unit? string likewise
---@field beam? rille.Beam if it comes from CLEAN
---@field cell? number[] {v, u} of a snapshot, in wavelengths
---@field grid? rille.Array a snapshot's weighted visibilities [v, u] with cell (0, 0) first, if asked for
---@field weight_grid? rille.Array its weights
local Image = {}

--- A fast image, or one for each time and channel. It drops w, rounds each baseline to the nearest uv cell, and takes
--- an FFT.
---
---     local vis = rille.radio.simulate { sources = { { flux = 2, l = 0.25 } } }
---     local image = rille.imaging.snapshot(vis, { size = 128, cell = 0.5 })
---     { select(2, image:peak()) } --> { 65, 49 }
---@param vis rille.Visibilities
---@param opts rille.SnapshotOptions
---@return rille.Image image the pixels, with their coordinates
---@return rille.ImagingInfo info the record of the imaging
function rille.imaging.snapshot(vis, opts) end

--- The dirty image, with the w term. Pixels beyond the horizon are NaN.
---
---     rille.imaging.dirty(rille.radio.simulate(), { size = 16, pixel = "1deg" }):peak() --> 1
---@param vis rille.Visibilities
---@param opts rille.DirtyOptions
---@return rille.Image image the pixels, with their coordinates
---@return rille.ImagingInfo info the record of the imaging
function rille.imaging.dirty(vis, opts) end

--- The dirty image of a 1 Jy source at the phase centre.
---
---     { rille.imaging.psf(rille.radio.simulate(), { size = 16, pixel = "1deg", robust = 0 }):peak() } --> { 1, 9, 9 }
---@param vis rille.Visibilities
---@param opts rille.DirtyOptions
---@return rille.Image image the pixels, with their coordinates
---@return rille.ImagingInfo info the record of the imaging
function rille.imaging.psf(vis, opts) end

--- The visibilities of a model in Jy per pixel, for all samples, flagged or not. The images of a cube each serve their
--- own time or channel.
---
---     rille.imaging.predict({ { 0, 0 }, { 0, 2 } }, rille.radio.simulate(), { pixel = "1deg" }).data:real():mean() --> 2
---@param model rille.Image|rille.ArrayLike with the phase centre at ny // 2 + 1, nx // 2 + 1
---@param vis rille.Visibilities
---@param opts? rille.ImagingPredictOptions
---@return rille.Visibilities predicted with the weights and flags of `vis`
function rille.imaging.predict(model, vis, opts) end

--- A plan for w-gridding, for any data on the same baselines and channels. Its methods may be given such data, in which
--- more may be flagged, but not less.
---@class rille.Imager: rille.ImagerFacts
local Imager = {}

--- Sorts and weights the samples once, for many images.
---
---     print(rille.imaging.imager(rille.radio.simulate(), { size = 64, pixel = "1deg" }))
---@param vis rille.Visibilities
---@param opts rille.ImagerOptions
---@return rille.Imager imager the plan, whose methods make the images
function rille.imaging.imager(vis, opts) end

--- As `rille.imaging.dirty`.
---
---     local vis = rille.radio.simulate()
---     rille.imaging.imager(vis, { size = 16, pixel = "1deg" }):dirty(vis:with { data = 3 * vis.data }):peak() --> 3
---@param vis? rille.Visibilities (default those that it was made with)
---@return rille.Image image the pixels, with their coordinates
---@return rille.ImagingInfo info the record of the imaging
function Imager:dirty(vis) end

--- As `rille.imaging.psf`.
---
---     rille.imaging.imager(rille.radio.simulate(), { size = 16, pixel = "1deg" }):psf():peak() --> 1
---@param vis? rille.Visibilities (default those that it was made with)
---@return rille.Image image the pixels, with their coordinates
---@return rille.ImagingInfo info the record of the imaging
function Imager:psf(vis) end

--- As `rille.imaging.predict`, for one image of the imager's size.
---
---     rille.imaging.imager(rille.radio.simulate(), { size = 1, pixel = "1deg" }):predict({ { 2 } }).data:real():mean() --> 2
---@param model rille.Image|rille.ArrayLike
---@return rille.Visibilities predicted on the imager's baselines and channels
function Imager:predict(model) end

--- As `rille.imaging.clean`.
---
---     local vis = rille.radio.simulate()
---     rille.imaging.imager(vis, { size = 32, pixel = "1deg" }):clean(vis, { max_iterations = 2 }).model:peak() --> 0.19
---@param vis? rille.Visibilities|rille.KeptCleanOptions it may be left out (default those that it was made with)
---@param opts? rille.KeptCleanOptions
---@return rille.Cleaned result the images, the components and the beam
---@return rille.CleanInfo info the record of the deconvolution
function Imager:clean(vis, opts) end

--- Releases its plan now, as `<close>` does.
---
---     rille.imaging.imager(rille.radio.simulate(), { size = 16, pixel = "1deg" }):free()
function Imager:free() end

--- A Gaussian, in radians.
---@class rille.Beam
---@field major number its full width at half maximum
---@field minor number likewise
---@field angle number of the major axis, from north through east

---@class rille.Components
---@field y rille.PositionArray the row of each
---@field x rille.PositionArray its column
---@field [string] rille.Array

--- What CLEAN gives.
---@class rille.Cleaned: rille.CleanInfo
---@field restored rille.Image the model, smoothed by the beam, and the residual
---@field model rille.Image in Jy per pixel
---@field residual rille.Image of the data less the model's visibilities
---@field dirty rille.Image of the data
---@field psf rille.Image of the same weights
---@field beam rille.Beam with which it is restored
---@field components rille.Components `flux`, `scale`, `y`, `x`, and `ra` and `dec` if those are known; brightest first
---@field solution? rille.GainSolution after self-calibration, its gains
---@field corrected? rille.Visibilities and the data with those applied
local Cleaned = {}

--- Deconvolves, with major cycles against the visibilities.
---
---     local vis = rille.radio.simulate { sources = { { flux = 2 } } }
---     rille.imaging.clean(vis, { size = 32, pixel = "1deg", threshold = "1mJy" }).restored:peak() --> 2
---@param vis rille.Visibilities
---@param opts rille.CleanOptions
---@return rille.Cleaned result the images, the components and the beam
---@return rille.CleanInfo info the record of the deconvolution
function rille.imaging.clean(vis, opts) end

--- Images and calibrates by turns, and then cleans the corrected data.
---
---     local vis = rille.radio.simulate { noise = 0.1, seed = 1 }
---     print(rille.imaging.selfcal(vis, { size = 32, pixel = "1deg", rounds = 1 }).solution)
---@param vis rille.Visibilities
---@param opts rille.SelfcalOptions
---@return rille.Cleaned result the images, the components and the beam
---@return rille.CleanInfo info the record of the deconvolution
function rille.imaging.selfcal(vis, opts) end

--- Writes PREFIX-restored.fits, and likewise -model, -residual, -dirty and -psf; and PREFIX-components.csv.
---
---     rille.imaging.clean(rille.radio.simulate(), { size = 32, pixel = "1deg", threshold = 0.1 }):save "zenith"
---@param prefix string
---@param opts? rille.OverwriteOptions
function Cleaned:save(prefix, opts) end

--- The restored image as a figure.
---
---     rille.imaging.clean(rille.radio.simulate(), { size = 32, pixel = "1deg", threshold = 0.1 }):plot():save "clean.png"
---@param opts? rille.ImagePlotOptions
---@return rille.Figure figure to show, save or add to
function Cleaned:plot(opts) end

--- Samples sorted into cells once, for any visibilities with the same baselines and channels. `imager(vis)` is
--- `imager:image(vis)`.
---@class rille.SnapshotImager
---@field cell number[] {v, u}, in wavelengths
---@field pixel number[] {y, x}, in radians
---@field times integer how many images there are along that axis
---@field channels integer likewise
---@field chunk integer how many it makes at a time
local SnapshotImager = {}

--- Prepares to make snapshots of many batches, or of more than fits in memory.
---
---     rille.imaging.snapshot_imager(rille.radio.simulate { steps = 3 }, { size = 64, per = "time" }).times --> 3
---@param vis rille.Visibilities
---@param opts rille.SnapshotOptions
---@return rille.SnapshotImager imager the plan, whose methods make the images
function rille.imaging.snapshot_imager(vis, opts) end

--- The image or the cube.
---
---     local vis = rille.radio.simulate()
---     local imager = rille.imaging.snapshot_imager(vis, { size = 64 })
---     imager:image(vis:with { data = 3 * vis.data }):peak() --> 3
---@param vis rille.Visibilities
---@return rille.Image image the pixels, with their coordinates
---@return rille.ImagingInfo info the record of the imaging
function SnapshotImager:image(vis) end

--- The cube in parts, of which only one need fit in memory.
---
---     local vis = rille.radio.simulate { steps = 4 }
---     local imager = rille.imaging.snapshot_imager(vis, { size = 64, per = "time", chunk = 2 })
---     for cube, time in imager:chunks(vis) do print(time, cube:peak()) end
---@param vis rille.Visibilities
---@return fun():rille.Image,rille.Position,rille.Position iterator gives each part, and the time and channel of its first image as positions
function SnapshotImager:chunks(vis) end

--- The mean of the images that have samples, without holding them all.
---
---     local vis = rille.radio.simulate { steps = 4 }
---     rille.imaging.snapshot_imager(vis, { size = 64, per = "time" }):mean(vis):peak() --> 1
---@param vis rille.Visibilities
---@return rille.Image image a single one
---@return rille.ImagingInfo info the record of the imaging
function SnapshotImager:mean(vis) end

---@class rille.SnapshotStatistics
---@field peak any NaN without samples
---@field y rille.Position|rille.PositionArray its row
---@field x rille.Position|rille.PositionArray its column
---@field noise any in the pixels' unit

---@class rille.SnapshotStatisticsOptions
---@field noise? "mad"|"std" as `image:noise`, or the plain deviation, which is much quicker (default "mad")

--- Each image's largest value, its place and the noise, for a search. The images never leave the working device.
---
---     local vis = rille.radio.simulate { steps = 2 }
---     rille.imaging.snapshot_imager(vis, { size = 64, per = "time" }):statistics(vis).x --> { 33, 33 }
---@param vis rille.Visibilities
---@param opts? rille.SnapshotStatisticsOptions
---@return rille.SnapshotStatistics found each is [time, channel]
function SnapshotImager:statistics(vis, opts) end

--- Releases the imager's tables now, as `<close>` does.
---
---     rille.imaging.snapshot_imager(rille.radio.simulate(), { size = 64 }):free()
function SnapshotImager:free() end

---@class rille.ImagePlotOptions: rille.ShadingOptions, rille.ReduceOptions, rille.LinearAxesOptions
---@field coordinates? "sky"|"offset"|"pixel" what the axes show (default "sky" if the pointing is known, else "offset")

--- The image as a figure, with right ascension and declination. Further layers are placed in pixels, as `image:locate`
--- gives them.
---
---     local image = rille.imaging.snapshot(rille.radio.simulate(), { size = 128, cell = 0.5 })
---     image:plot({ title = "Zenith" }):save "sky.png"
---@param opts? rille.ImagePlotOptions
---@return rille.Figure figure to show, save or add to
function Image:plot(opts) end

--- The largest value, and where it is.
---
---     { rille.imaging.snapshot(rille.radio.simulate(), { size = 64 }):peak() } --> { 1, 33, 33 }
---@return number flux the largest value
---@return rille.Position ... its position along each axis
function Image:peak() end

--- 1.4826 times the median absolute deviation of the pixels, which sources hardly disturb. A cube gives one for each image.
---
---     print(rille.imaging.snapshot(rille.radio.simulate { noise = 1 }, { size = 64 }):noise())
---@return any noise in the pixels' unit
function Image:noise() end

--- The direction of a pixel. It is NaN beyond the horizon.
---
---     local vis = rille.radio.simulate { centre = { ra = "100deg", dec = "-26deg" } }
---     math.deg((rille.imaging.snapshot(vis, { size = 64 }):sky(33, 33))) --> 100
---@param y rille.PositionInPixels
---@param x rille.PositionInPixels
---@return number ra in radians
---@return number dec in radians
function Image:sky(y, x) end

--- The pixel at which a direction falls, with fractions. It is NaN on the far side of the sky.
---
---     local vis = rille.radio.simulate { centre = { ra = "100deg", dec = "-26deg" } }
---     { rille.imaging.snapshot(vis, { size = 64 }):locate("100deg", "-26deg") } --> { 33, 33 }
---@param ra number|string
---@param dec number|string
---@return rille.PositionInPixels y the row
---@return rille.PositionInPixels x the column
function Image:locate(ra, dec) end

--- One image of a cube, which shares its pixels.
---
---     local cube = rille.imaging.snapshot(rille.radio.simulate { steps = 3 }, { size = 64, per = "time" })
---     cube:at(2).data.shape --> { 64, 64 }
---@param ... rille.Position a position for each axis before y and x
---@return rille.Image image a single one
---@return rille.ImagingInfo info the record of the imaging
function Image:at(...) end

--- The mean of a cube's images, leaving out those without samples.
---
---     rille.imaging.snapshot(rille.radio.simulate { steps = 3 }, { size = 64, per = "time" }):mean():peak() --> 1
---@return rille.Image image a single one
---@return rille.ImagingInfo info the record of the imaging
function Image:mean() end

---@class rille.ImageSaveOptions: rille.OverwriteOptions
---@field header? table further cards, by key (default none)

--- Writes FITS with world coordinates, or the bare pixels as .npy. For a picture, use `image:plot():save(path)`.
---
---     rille.imaging.snapshot(rille.radio.simulate(), { size = 64 }):save "sky.fits"
---     select(2, rille.load "sky.fits").CTYPE1 --> "RA---SIN"
---@param path string
---@param opts? rille.ImageSaveOptions
function Image:save(path, opts) end
