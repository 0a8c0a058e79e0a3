/* The sizes of a matrix's rows, and the start of a trial; see condition.c. */
#ifndef RILLE_SPARSE_CONDITION_TASKS_H
#define RILLE_SPARSE_CONDITION_TASKS_H

#include "sparse/krylov_tasks.h"

/* Its items are scalar rows, and its vectors have the blocks' type. */
typedef struct {
    rille_slicing layout;
    rille_blocks blocks;
    void *scales;
    rille_krylov_state *state;
    const void *x;
    void *to;
} rille_rows_job;

/* The sum of |a| |x| along one row of a block, whose entries are `step` apart. Without x, of |a|.
 */
RILLE_SIZED double rille_block_magnitude(const rille_rows_job *job, int size, const void *numbers,
                                         int64_t first, int64_t step, const void *x,
                                         int32_t column) {
    const bool single = job->blocks.single;
    double sum = 0;
    RILLE_UNROLL
    for (int k = 0; k < size; k++)
        sum += fabs(rille_load(numbers, single, first + k * step) *
                    (x ? rille_load(x, single, rille_entry(&job->layout, column, k, size)) : 1));
    return sum;
}

/* The same along the whole row that has the place i in a vector. */
RILLE_SIZED double rille_row_magnitude(const rille_rows_job *job, int size, const void *x,
                                       int32_t i) {
    const rille_slicing *layout = &job->layout;
    const int32_t row = layout->interleaved ? i % layout->rows : i / size;
    const int within = (layout->interleaved ? i / layout->rows : i % size) * size;
    const rille_slice slice = layout->slices[layout->slice_of[row]];
    double sum = rille_block_magnitude(job, size, job->blocks.diagonal,
                                       rille_entry(layout, row, within, size * size),
                                       rille_entry(layout, 0, 1, 0), x, row);
    RILLE_UNROLL
    for (int side = 0; side < 2; side++)
        for (int32_t k = 0; k < slice.width[side]; k++) {
            const int32_t column = layout->column[side][rille_slot(&slice, side, row, k)];
            const int64_t first =
                rille_slot_entry(&slice, side, row, k, size) + (int64_t)within * slice.height;
            if (column >= 0)
                sum += rille_block_magnitude(job, size, job->blocks.triangle[side], first,
                                             slice.height, x, column);
        }
    return sum;
}

/* A row of zeros, or one that is not finite, is left as it is. */
RILLE_ELEMENT void rille_task_find_row_scales(const rille_rows_job *job, int64_t i) {
    const bool single = job->blocks.single;
    double sum = 0;
    RILLE_WITH_SIZE(job->layout.block, sum = rille_row_magnitude(job, size, NULL, (int32_t)i));
    const bool has_size = sum > 0 && rille_is_finite(sum);
    rille_store(job->scales, single, i, has_size ? fmin(1 / sum, single ? 1e38 : 1e308) : 1);
}

/* The right-hand side whose scaled form is x, at unit length. */
RILLE_ELEMENT void rille_task_unscale_rows(const rille_rows_job *job, int64_t i) {
    const bool single = job->blocks.single;
    rille_store(job->to, single, i,
                rille_load(job->x, single, i) / job->state->size /
                    rille_load(job->scales, single, i));
}

RILLE_ELEMENT void rille_task_scale_rows(const rille_rows_job *job, int64_t i) {
    const bool single = job->blocks.single;
    rille_store(job->to, single, i,
                rille_load(job->x, single, i) * rille_load(job->scales, single, i));
}

/* The length of |A| |x|, scaled as a residual is. */
RILLE_ELEMENT rille_sums rille_task_find_rounding(const rille_rows_job *job, RILLE_UNUSED int sum,
                                                  int64_t i) {
    double terms = 0;
    RILLE_WITH_SIZE(job->layout.block, terms = rille_row_magnitude(job, size, job->x, (int32_t)i));
    terms *= rille_load(job->scales, job->blocks.single, i);
    const rille_sums square = {terms * terms};
    return square;
}

RILLE_ELEMENT void rille_task_find_rounding_end(const rille_rows_job *job, RILLE_UNUSED int sum,
                                                rille_sums total) {
    job->state->rounding = sqrt(total.first);
}

RILLE_ELEMENT void rille_task_remove_mean(const rille_krylov_job *job, int64_t i) {
    rille_store(job->x, job->single, i, rille_load(job->x, job->single, i) - job->state->mean);
}

/* x = 1 + spread times a number in [-1, 1) that looks random. */
typedef struct {
    rille_vector x;
    double spread;
} rille_trial_job;

/* Each multiplication carries low bits upwards, and each shift brings high ones back. */
RILLE_ELEMENT void rille_task_start_trial(const rille_trial_job *job, int64_t i) {
    uint64_t bits = (uint64_t)i + 1;
    for (int round = 0; round < 3; round++) {
        bits *= 0x9E3779B97F4A7C15ULL; /* 2^64 over the golden ratio */
        bits ^= bits >> 29;
    }
    const double uniform = (double)(bits >> 32) / 2147483648.0 - 1;
    rille_vector_set(&job->x, (int32_t)i, 1 + job->spread * uniform);
}

#endif
