/* What the calibration's CPU kernels share: a sample as one vector, and scratch for each thread. */
#ifndef RILLE_GAINS_VECTORS_CPU_H
#define RILLE_GAINS_VECTORS_CPU_H

#include "core/tasks_cpu.h"
#include "core/threads.h"
#include "gains/kernels.h"
#include <string.h>

enum { RILLE_SAMPLE_FLOATS = 2 * RILLE_CORRELATIONS };

/* The real and imaginary parts of XX, XY, YX and YY. */
typedef float rille_floats
    __attribute__((vector_size(sizeof(rille_correlations)), aligned(4), may_alias));

/* Chooses eight of the floats of two vectors, by their places from 0 to 15. */
#ifdef __clang__
#define RILLE_MIX __builtin_shufflevector
#else
#define RILLE_MIX(a, b, ...)                                                                       \
    __builtin_shuffle(a, b, (int __attribute__((vector_size(32)))){__VA_ARGS__})
#endif
#define RILLE_PICK(v, ...) RILLE_MIX(v, v, __VA_ARGS__)

static inline rille_floats rille_swap_parts(rille_floats v) {
    return RILLE_PICK(v, 1, 0, 3, 2, 5, 4, 7, 6);
}

/* From one float for each correlation. */
static inline rille_floats rille_for_both_parts(const float *v) {
    return (rille_floats){v[0], v[0], v[1], v[1], v[2], v[2], v[3], v[3]};
}

/* Runs `work` for each item, on all threads. The scratch starts on a cache line. */
typedef void (*rille_scratch_work)(const void *job, int64_t item, void *scratch);
rille_status rille_gains_for_each(const rille_queue *queue, const void *job, int64_t count,
                                  int64_t scratch_bytes, rille_scratch_work work);

rille_status rille_gains_form_on_cpu(const rille_queue *queue, const rille_forming_job *job);
rille_status rille_gains_pass_on_cpu(const rille_queue *queue, const rille_proposal_job *job);
rille_status rille_gains_plan_cpu_teams(const rille_queue *queue, const rille_gains_batch *batch,
                                        rille_gains_teams *teams);

#endif
