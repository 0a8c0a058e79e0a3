/* Deconvolution by CLEAN, with major cycles against the visibilities. docs/deconvolution.md has the
 * method. */
#ifndef RILLE_CLEAN_H
#define RILLE_CLEAN_H

#include "rille/imaging.h"

/* A Gaussian, in radians. */
typedef struct {
    double major, minor; /* full widths at half maximum */
    double angle;        /* of the major axis, from north through east */
} rille_beam;

/* Its arrays are on the device of the visibilities. Drop them with rille_cleaned_clear. */
typedef struct {
    rille_array *restored; /* the model, smoothed by the beam, and the residual */
    rille_array *model;    /* in Jy per pixel */
    rille_array *residual, *dirty, *psf;
    rille_array *flux, *scale; /* of each component, brightest first: Jy, and a width in pixels */
    rille_array *y, *x;        /* its pixel */
    rille_beam beam;
    double tally[RILLE_IMAGING_TALLY_COLUMNS];
} rille_cleaned;
RILLE_API void rille_cleaned_clear(rille_cleaned *result);

/* Not converging is no error: look at the record. On failure the result is left zeroed. The option
 * `beam` is a width or the array {major, minor, angle}, and `scales` a flag or an array. */
RILLE_API rille_status rille_imaging_clean(const rille_visibilities *vis,
                                           const rille_options *options, rille_cleaned *result,
                                           rille_info *info, rille_error *err);
/* The same with an imager, and with CLEAN's own options alone. `vis` is as for rille_imager_dirty.
 */
RILLE_API rille_status rille_imager_clean(rille_imager *imager, const rille_visibilities *vis,
                                          const rille_options *options, rille_cleaned *result,
                                          rille_info *info, rille_error *err);

#endif
