/* Sky images from visibilities. Pixel (y, x) looks at l = -(x - nx/2) dx, m = (y - ny/2) dy, with
 * whole division, and a 1 Jy point source on a pixel reads 1. Pairs of options are {y, x}. */
#ifndef RILLE_IMAGING_H
#define RILLE_IMAGING_H

#include "rille/radio.h"

#define RILLE_MAX_IMAGE_SIDE 32768

/* The columns of a tally, which says what went into an image. */
enum {
    RILLE_TALLY_SAMPLES, /* used */
    RILLE_TALLY_WEIGHT,  /* their sum of weights */
    RILLE_TALLY_OUTSIDE, /* left out only because they do not fit the pixel size */
    RILLE_TALLY_COLUMNS
};

typedef struct {
    int64_t size[2];
    double cell[2]; /* in wavelengths; 0 for the smallest that holds every baseline */
    bool uniform;   /* give each occupied cell the same weight */
    bool per_time, per_channel;
    int64_t chunk; /* images made at a time; 0 lets the imager choose */
    rille_sample_opts samples;
} rille_snapshot_opts;
RILLE_API rille_snapshot_opts rille_snapshot_defaults(void); /* the size has no default */

/* Nearest-cell gridding and an FFT, for one geometry and any number of data sets. */
typedef struct rille_snapshot rille_snapshot;

/* The work is done in `context`. The visibilities are there too, or else on the CPU, from where
 * they are brought a chunk at a time. Drop it with rille_snapshot_destroy, which accepts NULL. */
RILLE_API rille_status rille_snapshot_create(const rille_visibilities *vis,
                                             const rille_snapshot_opts *opts,
                                             rille_context *context, rille_snapshot **out,
                                             rille_error *err);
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
    rille_array *tallies;            /* [image][RILLE_TALLY_COLUMNS], float64 */
    rille_array *grid, *weight_grid; /* [image][v][u], with cell numbers modulo the size */
} rille_snapshots;
RILLE_API void rille_snapshots_clear(rille_snapshots *snapshots);

enum {
    RILLE_SNAPSHOT_GRIDS = 1, /* give the grids too */
    RILLE_SNAPSHOTS_STAY = 2  /* leave the results in the imager's context */
};

/* Makes `count` images from the `first` on. `vis` must have the imager's baselines and channels,
 * and times that group its rows alike. Clear `out`, which starts zeroed, after a failure too. */
RILLE_API rille_status rille_snapshot_run(rille_snapshot *imager, const rille_visibilities *vis,
                                          int64_t first, int64_t count, unsigned extras,
                                          rille_snapshots *out, rille_error *err);

typedef struct {
    int64_t size[2];
    double pixel[2];                     /* radians */
    int64_t first[2], step[2], count[2]; /* the pixels to compute; a count of 0 means all */
    rille_sample_opts samples;
} rille_direct_opts;
RILLE_API rille_direct_opts rille_direct_defaults(void); /* size and pixel have no default */

/* The naturally weighted dirty image by the exact sum, w term included, in float64. Pixels beyond
 * the horizon are NaN, and so are all if no sample was used. Drop it with rille_array_release. */
RILLE_API rille_status rille_dirty_direct(const rille_visibilities *vis,
                                          const rille_direct_opts *opts, rille_array **out,
                                          double tally[RILLE_TALLY_COLUMNS], rille_error *err);

#endif
