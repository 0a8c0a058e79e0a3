/* CLEAN's inner loop (Hogbom 1974, A&AS 15, 417). It finds the largest |I|, at p, and subtracts
 * gain I(p) PSF(x - p) from every I(x). It stays on the device from its first component to its
 * last. */
#include "expr/copy.h"
#include "expr/fold.h"
#include "imaging/kernels.h"

enum { MOST_ITERATIONS = 20000 }; /* in one call, which cannot be interrupted */

static rille_status check_reach(const rille_array *offsets, int64_t reach, rille_error *err) {
    RILLE_OWNED rille_array *listed = NULL;
    RILLE_TRY(rille_array_fetch(offsets, RILLE_INT64, &listed, err));
    const int64_t *all = (const int64_t *)listed->data;
    for (int64_t k = 0; k < listed->size; k++)
        if (all[k] < 0 || all[k] > reach)
            return RILLE_INVALID(err, "the PSF does not reach from each pixel to all the others");
    return RILLE_OK;
}

rille_status rille_clean_peaks(const rille_array *values, const rille_array *offsets,
                               const rille_array *psf, const rille_peaks_opts *opts,
                               int64_t *iterations, rille_array **fluxes, rille_error *err) {
    RILLE_OWNED rille_array *wide = NULL, *places = NULL, *beam = NULL, *taken = NULL,
                            *count = NULL;
    rille_context *context = values->context;
    if (values->size > RILLE_MOST_PEAKS || offsets->size != values->size || psf->shape.rank != 2)
        return RILLE_INVALID(err, "it takes up to %d values with an offset each, and a PSF [y, x]",
                             RILLE_MOST_PEAKS);
    const int64_t width = psf->shape.length[1],
                  centre = psf->shape.length[0] / 2 * width + width / 2;
    RILLE_TRY(check_reach(offsets, psf->size - 1 - centre, err));
    RILLE_TRY(rille_array_prepare(values, context, RILLE_FLOAT64, &wide, err));
    RILLE_TRY(rille_array_prepare(offsets, context, RILLE_INT64, &places, err));
    RILLE_TRY(rille_array_prepare(psf, context, RILLE_FLOAT64, &beam, err));
    RILLE_TRY(rille_array_zeros(context, RILLE_FLOAT64, values->shape, &taken, err));
    RILLE_TRY(rille_array_create(context, RILLE_INT64, RILLE_SHAPE(1), &count, err));
    const rille_peaks_job job = {(const double *)wide->data,
                                 (const double *)beam->data + centre,
                                 (const int64_t *)places->data,
                                 (int32_t)values->size,
                                 opts->gain,
                                 fmax(opts->threshold, 0),
                                 rille_smaller(opts->most_iterations, MOST_ITERATIONS),
                                 (double *)taken->data,
                                 (int64_t *)count->data};
    RILLE_TRY(RILLE_RUN(gridding, context, err, take_peaks, &job));
    RILLE_TRY(rille_array_to_host(count, iterations, err));
    return rille_array_give(&taken, fluxes);
}
