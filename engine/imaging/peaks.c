/* CLEAN's inner loop (Hogbom 1974, A&AS 15, 417). It finds the largest |I|, at p, and subtracts
 * gain I(p) PSF(x - p) from every I(x). It stays on the device from its first component to its
 * last. */
#include "imaging/clean.h"
#include "imaging/kernels.h"

enum { MOST_ITERATIONS = 20000 }; /* in one call, which cannot be interrupted */

rille_array *rille_clean_peaks(rille_work *work, const rille_array *values,
                               const rille_array *offsets, const rille_array *psf,
                               const rille_peaks_opts *opts, int64_t *iterations) {
    rille_array *fluxes = RILLE_STEP(work, rille_array_zeros, work->context, RILLE_FLOAT64,
                                     values->shape),
                *count = RILLE_STEP(work, rille_array_create, work->context, RILLE_INT64,
                                    RILLE_SHAPE(1));
    if (!count) return NULL;
    RILLE_ASSERT(values->size <= RILLE_MOST_PEAKS && offsets->size == values->size);
    RILLE_ASSERT(values->dtype == RILLE_FLOAT64 && psf->dtype == RILLE_FLOAT64);
    const int64_t width = psf->shape.length[1],
                  centre = psf->shape.length[0] / 2 * width + width / 2;
    const rille_peaks_job job = {(const double *)values->data,
                                 (const double *)psf->data + centre,
                                 (const int64_t *)offsets->data,
                                 (int32_t)values->size,
                                 opts->gain,
                                 fmax(opts->threshold, 0),
                                 rille_smaller(opts->most_iterations, MOST_ITERATIONS),
                                 (double *)fluxes->data,
                                 (int64_t *)count->data};
    RILLE_DO(work, RILLE_RUN(gridding, work->context, work->err, take_peaks, &job));
    RILLE_DO(work, rille_array_to_host(count, iterations, work->err));
    return fluxes;
}
