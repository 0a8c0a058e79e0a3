/* The kernels of the gridder and of CLEAN on the CPU. */
#include "core/tasks_cpu.h"
#include "imaging/gridder_tasks.h"
#include <omp.h>
#include <string.h>

/* A tile's sums are in the grid's precision, so a part must not be long. */
enum { PART = 1024, LOCKS = 1021, AHEAD = 8, COLUMNS_TOGETHER = 64 };

static inline omp_lock_t *change_lock(omp_lock_t *held, omp_lock_t *wanted) {
    if (held && held != wanted) omp_unset_lock(held);
    if (wanted && held != wanted) omp_set_lock(wanted);
    return wanted;
}

#define REAL float
#define COMPLEX rille_complex64
#define TYPED(name) name##_float
#include "imaging/spread_cpu_template.h"

#define REAL double
#define COMPLEX rille_complex128
#define TYPED(name) name##_double
#include "imaging/spread_cpu_template.h"

static rille_status spread(RILLE_UNUSED const rille_queue *queue, const rille_visit_job *job) {
    omp_lock_t locks[LOCKS];
    for (int k = 0; k < LOCKS; k++) omp_init_lock(&locks[k]);
    IN_PARALLEL_IF(job->count > PART, dynamic)
    for (int64_t first = 0; first < job->count; first += PART)
        (job->geometry.is_double ? spread_double : spread_float)(
            job, first, rille_smaller(first + PART, job->count), locks);
    for (int k = 0; k < LOCKS; k++) omp_destroy_lock(&locks[k]);
    return RILLE_OK;
}

static rille_status gather(RILLE_UNUSED const rille_queue *queue, const rille_visit_job *job) {
    IN_PARALLEL_IF(job->count > PART, dynamic)
    for (int64_t first = 0; first < job->count; first += PART)
        (job->geometry.is_double ? gather_double : gather_float)(
            job, first, rille_smaller(first + PART, job->count));
    return RILLE_OK;
}

static rille_status turn(RILLE_UNUSED const rille_queue *queue, const rille_turn_job *job) {
    IN_PARALLEL_IF(job->nx > 4 * COLUMNS_TOGETHER, static)
    for (int32_t first = 0; first < job->nx; first += COLUMNS_TOGETHER)
        (job->is_double ? turn_double : turn_float)(
            job, first, (int32_t)rille_smaller(first + COLUMNS_TOGETHER, job->nx));
    return RILLE_OK;
}

static rille_status screen(RILLE_UNUSED const rille_queue *queue, const rille_screen_job *job) {
    IN_PARALLEL_IF(job->ny > 128, static)
    for (int64_t column = 0; column < job->column_count; column++)
        (job->is_double ? screen_double : screen_float)(job, column);
    return RILLE_OK;
}

static rille_status take_peaks(RILLE_UNUSED const rille_queue *queue, const rille_peaks_job *job) {
    double left[RILLE_MOST_PEAKS], ceiling = INFINITY, flux = 0;
    memcpy(left, job->values, job->count * sizeof *left);
    const double *psf = job->psf - (job->count > 0 ? job->offsets[0] : 0);
    for (*job->iterations = 0; *job->iterations < job->most_iterations; ++*job->iterations) {
        double largest = -1;
        int32_t peak = 0;
        for (int32_t k = 0; k < job->count; k++) {
            left[k] -= flux * psf[job->offsets[k]];
            if (fabs(left[k]) > largest) largest = fabs(left[k]), peak = k;
        }
        if (largest <= job->threshold || largest > ceiling) break;
        ceiling = *job->iterations == 0 ? 2 * largest : ceiling;
        flux = job->gain * left[peak];
        job->fluxes[peak] += flux;
        psf = job->psf - job->offsets[peak];
    }
    return RILLE_OK;
}

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "imaging/tasks.def"

const rille_gridding_kernels rille_gridding_cpu = {
    5e-9, 2e-9, spread, gather, turn, screen, take_peaks,
#define RILLE_TASK RILLE_TASK_NAME
#include "imaging/tasks.def"
};
