/* The gridder as the rest of imaging makes it, and CLEAN's inner loop, which shares its kernels. */
#ifndef RILLE_IMAGING_GRIDDER_H
#define RILLE_IMAGING_GRIDDER_H

#include "rille/gridding.h"

typedef struct {
    int64_t size[2];
    double pixel[2];   /* radians */
    rille_dtype dtype; /* of images: float32 or float64 */
    double epsilon;    /* the relative L2 error */
    int64_t memory;    /* bytes for uv planes; 0 lets it choose */
} rille_gridder_opts;

/* rille_gridder_create, for options that have been read. */
rille_status rille_gridder_open(const rille_array *uvw, const rille_array *frequency,
                                const rille_array *used, const rille_gridder_opts *opts,
                                rille_gridder **out, rille_error *err);

static inline void rille_gridder_drop(rille_gridder **gridder) { rille_gridder_destroy(*gridder); }
#define RILLE_OWNED_GRIDDER __attribute__((cleanup(rille_gridder_drop)))

#define RILLE_MOST_PEAKS 8192

typedef struct {
    double gain;      /* the share of a peak that is taken */
    double threshold; /* it stops at a peak no larger, or at twice the first */
    int64_t most_iterations;
} rille_peaks_opts;

/* Hogbom's CLEAN on a list of pixels, for up to 20,000 iterations. The first wins a tie. `offsets`
 * are their places in an image as wide as `psf`, which is 1 at its centre and reaches from each of
 * them to all the others. Gives the flux that each has lost, in float64. */
rille_status rille_clean_peaks(const rille_array *values, const rille_array *offsets,
                               const rille_array *psf, const rille_peaks_opts *opts,
                               int64_t *iterations, rille_array **fluxes, rille_error *err);

#endif
