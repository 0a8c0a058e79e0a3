/* Between samples and an image, with the w term, to a requested accuracy, and with no weights.
 * Pixels are those of imaging.h. Results on several threads or a GPU vary by rounding. */
#ifndef RILLE_GRIDDING_H
#define RILLE_GRIDDING_H

#include "rille/imaging.h"

/* Samples sorted by their place in (u, v, w), for any number of transforms. */
typedef struct rille_gridder rille_gridder;

/* `uvw` is [row][3] in metres, and `frequency` [channel]. `used` is bool [row][channel], or NULL
 * for all. Samples whose uvw is not finite are left out. The options are `size`, `pixel`,
 * `epsilon`, `memory` and `dtype`, which is float64 by default. Drop it with rille_gridder_destroy.
 */
RILLE_API rille_status rille_gridder_create(const rille_array *uvw, const rille_array *frequency,
                                            const rille_array *used, const rille_options *options,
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

#endif
