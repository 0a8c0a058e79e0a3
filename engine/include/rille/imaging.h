/* Sky images from visibilities. Pixel (y, x) looks at l = -(x - nx/2) dx, m = (y - ny/2) dy, with
 * whole division, and a 1 Jy point source on a pixel reads 1.
 *
 * Options are those of the module "imaging". Angles are radians, `product` is a code from
 * rille_product_find, and `size`, `pixel` and `cell` are each one number or the array {y, x}. */
#ifndef RILLE_IMAGING_H
#define RILLE_IMAGING_H

#include "rille/info.h"
#include "rille/options.h"
#include "rille/radio.h"

#define RILLE_IMAGING_MAX_SIDE 32768

/* The columns of a tally, which says what went into an image. */
enum {
    RILLE_IMAGING_TALLY_SAMPLES, /* used */
    RILLE_IMAGING_TALLY_WEIGHT,  /* their sum of weights */
    RILLE_IMAGING_TALLY_OUTSIDE, /* left out only because they do not fit the pixel size */
    RILLE_IMAGING_TALLY_COLUMNS
};

/* Nearest-cell gridding and an FFT, for one geometry and any number of data sets. */
typedef struct rille_snapshot rille_snapshot;

/* The work is done in `context`. The visibilities are there too, or else on the CPU, from where
 * they are brought a chunk at a time. The option `per` is "time", "channel" or "both". Drop it with
 * rille_snapshot_destroy, which accepts NULL. */
RILLE_API rille_status rille_snapshot_create(const rille_visibilities *vis,
                                             const rille_options *options, rille_context *context,
                                             rille_snapshot **out, rille_error *err);
RILLE_API void rille_snapshot_destroy(rille_snapshot *imager);

typedef struct {
    int64_t times, channels; /* image k is time k / channels and channel k % channels */
    int64_t chunk;
    double cell[2];
    int product;
    int64_t outside; /* samples that miss the grid, flagged or not */
} rille_snapshot_plan;
RILLE_API rille_snapshot_plan rille_snapshot_describe(const rille_snapshot *imager);
/* The first row of each time, in rising order of time, as int64 on the CPU. The imager owns it. */
RILLE_API const rille_array *rille_snapshot_first_rows(const rille_snapshot *imager);

/* New references, on the device of the visibilities and in their precision. */
typedef struct {
    rille_array *images;             /* [image][y][x]; all NaN where no sample was used */
    rille_array *tallies;            /* [image][RILLE_IMAGING_TALLY_COLUMNS], float64 */
    rille_array *grid, *weight_grid; /* [image][v][u], with cell numbers modulo the size */
} rille_snapshots;
RILLE_API void rille_snapshots_clear(rille_snapshots *snapshots);

enum {
    RILLE_SNAPSHOT_GRIDS = 1, /* give the grids too */
    RILLE_SNAPSHOT_STAY = 2   /* leave the results in the imager's context */
};

/* Makes `count` images from the `first` on. `vis` must have the imager's baselines and channels,
 * and times that group its rows alike. Clear `out`, which starts zeroed, after a failure too. */
RILLE_API rille_status rille_snapshot_run(rille_snapshot *imager, const rille_visibilities *vis,
                                          int64_t first, int64_t count, unsigned extras,
                                          rille_snapshots *out, rille_error *err);

/* Wide fields, with the w term. Each image is a new array [y][x], which is NaN beyond the horizon.
 * Each `tally` has RILLE_IMAGING_TALLY_COLUMNS entries, or is NULL. Having no usable sample is an
 * error. */

/* The option `region` is the array {first, step, count} for y, and then the same for x. */
RILLE_API rille_status rille_imaging_dirty(const rille_visibilities *vis,
                                           const rille_options *options, rille_array **image,
                                           double *tally, rille_error *err);
RILLE_API rille_status rille_imaging_psf(const rille_visibilities *vis,
                                         const rille_options *options, rille_array **image,
                                         double *tally, rille_error *err);
/* The visibilities [row][channel] of a model in Jy per pixel, for all samples, flagged or not. */
RILLE_API rille_status rille_imaging_predict(const rille_array *model,
                                             const rille_visibilities *vis,
                                             const rille_options *options, rille_array **values,
                                             rille_error *err);

/* The samples of some visibilities, sorted and weighted once for many images. */
typedef struct rille_imager rille_imager;

/* It copies what it needs of `vis`. Drop it with rille_imager_destroy, which accepts NULL. */
RILLE_API rille_status rille_imager_create(const rille_visibilities *vis,
                                           const rille_options *options, rille_imager **out,
                                           rille_error *err);
RILLE_API void rille_imager_destroy(rille_imager *imager);
/* The facts are `planes`, `grid`, `support` and `epsilon`. */
RILLE_API rille_status rille_imager_describe(const rille_imager *imager, rille_info *facts,
                                             double *tally, rille_error *err);

/* `vis` is NULL for the data that the imager was made with. Others must have the same baselines and
 * channels, and may have more flagged, but not less. */
RILLE_API rille_status rille_imager_dirty(const rille_imager *imager, const rille_visibilities *vis,
                                          rille_array **image, double *tally, rille_error *err);
RILLE_API rille_status rille_imager_psf(const rille_imager *imager, const rille_visibilities *vis,
                                        rille_array **image, double *tally, rille_error *err);
RILLE_API rille_status rille_imager_predict(rille_imager *imager, const rille_array *model,
                                            rille_array **values, rille_error *err);

/* 1.4826 times the median absolute deviation over the last two axes, which sources hardly disturb.
 */
RILLE_API rille_status rille_image_noise(const rille_array *images, rille_array **noise,
                                         rille_error *err);

#endif
