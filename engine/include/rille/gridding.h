/* Between samples and an image, with the w term, to a requested accuracy; and CLEAN's inner loop.
 * Pixels are those of imaging.h. Results on several threads or a GPU vary by rounding. */
#ifndef RILLE_GRIDDING_H
#define RILLE_GRIDDING_H

#include "rille/imaging.h"

typedef struct {
    int64_t size[2];
    double pixel[2];   /* radians */
    rille_dtype dtype; /* of images: float32 or float64 */
    double epsilon;    /* the relative L2 error: 0.1 down to 1e-5, or to 1e-12 in float64 */
    int64_t memory;    /* bytes for uv planes, of which one is always held; 0 lets it choose */
} rille_gridder_opts;

/* Samples sorted by their place in (u, v, w), for any number of transforms. */
typedef struct rille_gridder rille_gridder;

/* `uvw` is [row][3] in metres, and `frequency` [channel]. `used` is bool [row][channel], or NULL
 * for all. Samples whose uvw is not finite are left out. Drop it with rille_gridder_destroy. */
RILLE_API rille_status rille_gridder_create(const rille_array *uvw, const rille_array *frequency,
                                            const rille_array *used, const rille_gridder_opts *opts,
                                            rille_gridder **out, rille_error *err);
RILLE_API void rille_gridder_destroy(rille_gridder *gridder); /* accepts NULL */

typedef struct {
    int64_t samples, planes;
    int64_t grid[2]; /* {v, u} */
    int support;     /* of the kernel, in cells */
} rille_gridder_plan;
RILLE_API rille_gridder_plan rille_gridder_describe(const rille_gridder *gridder);

/* The sum of Re(V exp(-2 pi i (ul + vm + w(n - 1)))) over values [row][channel], which carry their
 * weights. Pixels beyond the horizon are NaN. */
RILLE_API rille_status rille_gridder_grid(const rille_gridder *gridder, const rille_array *values,
                                          rille_array **image, rille_error *err);
/* Its adjoint. It ignores pixels beyond the horizon, and gives 0 for samples that are left out. */
RILLE_API rille_status rille_gridder_degrid(const rille_gridder *gridder, const rille_array *image,
                                            rille_array **values, rille_error *err);

#define RILLE_MOST_PEAKS 8192

typedef struct {
    double gain;      /* the share of a peak that is taken */
    double threshold; /* it stops at a peak no larger, or at twice the first */
    int64_t most_iterations;
} rille_peaks_opts;

/* Hogbom's CLEAN on a list of pixels, for up to 20,000 iterations. The first wins a tie. `offsets`
 * are their places in an image as wide as `psf`, which is 1 at its centre and reaches from each of
 * them to all the others. Gives the flux that each has lost, in float64. */
RILLE_API rille_status rille_clean_peaks(const rille_array *values, const rille_array *offsets,
                                         const rille_array *psf, const rille_peaks_opts *opts,
                                         rille_array **fluxes, int64_t *iterations,
                                         rille_error *err);

#endif
