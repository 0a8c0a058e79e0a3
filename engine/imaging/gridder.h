/* The gridder as the rest of imaging makes it, and the limit of the kernel that CLEAN shares with
 * it. */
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

#endif
