/* The prediction's kernels on the CPU. For plain points, the lanes of a vector are rows. */
#include "core/tasks_cpu.h"
#include "radio/predict.h"

enum { ROWS = 32 };

/* Real and imaginary parts. Without the gap they would lie 4 KiB apart, and a processor would make
 * the load of one wait for the store of the other. */
typedef struct {
    double at[2][RILLE_RUN_CHANNELS][ROWS + 8];
} intensities;

typedef struct {
    double at[3][ROWS];
} baselines;

static inline void add_point(const rille_sky_term *term, const double *flux, const baselines *uvw,
                             rille_channel_run run, intensities *restrict sums) {
    double first[2][ROWS], step[2][ROWS], amplitude[RILLE_RUN_CHANNELS];
    const double *along = term->delay;
    for (int r = 0; r < ROWS; r++) {
        const double delay =
            along[0] * uvw->at[0][r] + along[1] * uvw->at[1][r] + along[2] * uvw->at[2][r];
        const rille_complex128 at_first = rille_phasor(delay * run.frequency),
                               to_next = rille_phasor(delay * run.spacing);
        first[0][r] = at_first.re, first[1][r] = at_first.im;
        step[0][r] = to_next.re, step[1][r] = to_next.im;
    }
    for (int k = 0; k < RILLE_RUN_CHANNELS; k++) amplitude[k] = k < run.count ? flux[k] : 0;
    for (int r = 0; r < ROWS; r++) {
        rille_phasor_walk walk =
            rille_walk_from(rille_z(first[0][r], first[1][r]), rille_z(step[0][r], step[1][r]));
#pragma GCC unroll 16
        for (int k = 0; k < RILLE_RUN_CHANNELS; k++) {
            const rille_complex128 phasor = rille_walk_on(&walk);
            sums->at[0][k][r] += amplitude[k] * phasor.re;
            sums->at[1][k][r] += amplitude[k] * phasor.im;
        }
    }
}

static inline void store_rows(const rille_predict_job *job, const intensities *sums, int64_t first,
                              int count, rille_channel_run run) {
    for (int r = 0; r < count; r++)
#pragma GCC unroll 1
        for (int k = 0; k < run.count; k++)
            rille_store_intensity(job, (first + r) * job->channels + run.first + k,
                                  rille_z(sums->at[0][k][r], sums->at[1][k][r]));
}

RILLE_FLATTENED RILLE_WITH_FMA static void predict_rows(const rille_predict_job job,
                                                        int32_t direction, int64_t first) {
    const int count = (int)rille_smaller(ROWS, job.rows - first), list = direction * RILLE_STOKES;
    baselines uvw = {0};
    for (int r = 0; r < count; r++)
        for (int axis = 0; axis < 3; axis++) uvw.at[axis][r] = job.uvw[3 * (first + r) + axis];
    for (const rille_channel_run *run = job.runs; run < job.runs + job.run_count; run++) {
        alignas(64) intensities sums = {0};
        for (int32_t t = job.start[list]; t < job.start[list + 1]; t++)
            add_point(&job.terms[t], job.flux + (int64_t)t * job.channels + run->first, &uvw, *run,
                      &sums);
        store_rows(&job, &sums, direction * job.rows + first, count, *run);
    }
}

static rille_status predict_points(const rille_queue *queue, const rille_predict_job *job) {
    const int64_t groups = rille_parts(job->rows, ROWS), count = groups * job->directions;
    IN_PARALLEL_IF(count > 2, dynamic)
    for (int64_t item = 0; item < count; item++)
        if (!rille_interrupt_pending(queue->context))
            predict_rows(*job, (int32_t)(item / groups), item % groups * ROWS);
    return rille_interrupt_check(queue->context, queue->err);
}

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "radio/tasks.def"

const rille_predict_kernels rille_predict_cpu = {
    predict_points,
#define RILLE_TASK RILLE_TASK_NAME
#include "radio/tasks.def"
};
