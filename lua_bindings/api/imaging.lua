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
---@field origin number[] {y, x} of the phase centre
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
---@field cell? number[] {v, u} of a snapshot, in wavelengths
---@field grid? rille.Array a snapshot's weighted visibilities [v, u] with cell (0, 0) first, if asked for
---@field weight_grid? rille.Array its weights
local Image = {}

---@class rille.SampleOptions
---@field product? string any that is stored, or I, Q, U or V (default I, or the only one stored)
---@field min_uv? number use only longer baselines, in wavelengths (default none)
---@field max_uv? number use none that are longer (default none)
---@field autocorrelations? boolean use the rows whose two antennas are the same (default false)

---@class rille.SnapshotOptions: rille.SampleOptions
---@field size integer|integer[] pixels: one number or {ny, nx}, up to 32,768
---@field cell? number|number[] wavelengths: one number or {v, u}; 0.5 spans the horizon (default the smallest that holds every unflagged baseline)
---@field pixel? any an angle or two, in place of `cell` (default 1 / (size × cell))
---@field weighting? "natural"|"uniform" "uniform" gives each occupied cell the weight 1 (default "natural")
---@field per? string|string[] "time", "channel" or both: a cube with those axes, by rising time (default one image)
---@field grids? boolean keep `image.grid` and `image.weight_grid` (default false)
---@field device? rille.Device where to work, for visibilities on the CPU; the result comes back (default that of `vis`)
---@field chunk? integer images made at a time, up to 32,768 (default 1 GiB of work on a GPU, 32 MiB on the CPU)

--- A fast image, or one for each time and channel. It drops w, rounds each baseline to the nearest uv cell, and takes
--- an FFT.
---
---     local vis = rille.radio.simulate { sources = { { flux = 2, l = 0.25 } } }
---     local image = rille.imaging.snapshot(vis, { size = 128, cell = 0.5 })
---     { select(2, image:peak()) } --> { 65, 49 }
---@param vis rille.Visibilities
---@param opts rille.SnapshotOptions
---@return rille.Image image
---@return rille.ImagingInfo info
function rille.imaging.snapshot(vis, opts) end

---@class rille.DirtyOptions: rille.SampleOptions
---@field size integer|integer[] pixels: one number or {ny, nx}
---@field pixel any an angle, or {y, x}
---@field region? table[] two ranges {{first, last, step}, {first, last, step}}: only these pixels are computed (default all)
---@field method? "direct" how (default "direct")
---@field weighting? "natural" of the samples (default "natural")

--- The exact dirty image, with the w term, in float64. It costs pixels times samples. Pixels beyond the horizon are
--- NaN.
---
---     rille.imaging.dirty(rille.radio.simulate(), { size = 16, pixel = "1deg" }):peak() --> 1
---@param vis rille.Visibilities
---@param opts rille.DirtyOptions
---@return rille.Image image
---@return rille.ImagingInfo info
function rille.imaging.dirty(vis, opts) end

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
---@return rille.SnapshotImager imager
function rille.imaging.snapshot_imager(vis, opts) end

--- The image or the cube.
---
---     local vis = rille.radio.simulate()
---     local imager = rille.imaging.snapshot_imager(vis, { size = 64 })
---     imager:image(vis:with { data = 3 * vis.data }):peak() --> 3
---@param vis rille.Visibilities
---@return rille.Image image
---@return rille.ImagingInfo info
function SnapshotImager:image(vis) end

--- The cube in parts, of which only one need fit in memory.
---
---     local vis = rille.radio.simulate { steps = 4 }
---     local imager = rille.imaging.snapshot_imager(vis, { size = 64, per = "time", chunk = 2 })
---     for cube, time in imager:chunks(vis) do print(time, cube:peak()) end
---@param vis rille.Visibilities
---@return function iterator gives each part, and the time and channel of its first image as positions
function SnapshotImager:chunks(vis) end

--- The mean of the images that have samples, without holding them all.
---
---     local vis = rille.radio.simulate { steps = 4 }
---     rille.imaging.snapshot_imager(vis, { size = 64, per = "time" }):mean(vis):peak() --> 1
---@param vis rille.Visibilities
---@return rille.Image image
---@return rille.ImagingInfo info
function SnapshotImager:mean(vis) end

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
---@return rille.Figure figure
function Image:plot(opts) end

--- The largest value, and where it is.
---
---     { rille.imaging.snapshot(rille.radio.simulate(), { size = 64 }):peak() } --> { 1, 33, 33 }
---@return number flux
---@return integer ... its position along each axis
function Image:peak() end

--- The direction of a pixel. It is NaN beyond the horizon.
---
---     local vis = rille.radio.simulate { centre = { ra = "100deg", dec = "-26deg" } }
---     math.deg((rille.imaging.snapshot(vis, { size = 64 }):sky(33, 33))) --> 100
---@param y number
---@param x number
---@return number ra in radians
---@return number dec in radians
function Image:sky(y, x) end

--- The pixel at which a direction falls, with fractions. It is NaN on the far side of the sky.
---
---     local vis = rille.radio.simulate { centre = { ra = "100deg", dec = "-26deg" } }
---     { rille.imaging.snapshot(vis, { size = 64 }):locate("100deg", "-26deg") } --> { 33, 33 }
---@param ra number|string
---@param dec number|string
---@return number y
---@return number x
function Image:locate(ra, dec) end

--- One image of a cube, which shares its pixels.
---
---     local cube = rille.imaging.snapshot(rille.radio.simulate { steps = 3 }, { size = 64, per = "time" })
---     cube:at(2).data.shape --> { 64, 64 }
---@param ... integer a position for each axis before y and x
---@return rille.Image image
---@return rille.ImagingInfo info
function Image:at(...) end

--- The mean of a cube's images, leaving out those without samples.
---
---     rille.imaging.snapshot(rille.radio.simulate { steps = 3 }, { size = 64, per = "time" }):mean():peak() --> 1
---@return rille.Image image
---@return rille.ImagingInfo info
function Image:mean() end

---@class rille.ImageSaveOptions
---@field header? table further cards, by key (default none)

--- Writes FITS with world coordinates, or the bare pixels as .npy. For a picture, use `image:plot():save(path)`.
---
---     rille.imaging.snapshot(rille.radio.simulate(), { size = 64 }):save "sky.fits"
---     select(2, rille.load "sky.fits").CTYPE1 --> "RA---SIN"
---@param path string
---@param opts? rille.ImageSaveOptions
function Image:save(path, opts) end
