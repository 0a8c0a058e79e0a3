/* The sizes of a matrix's rows, and the vector work of probes and trials; see condition.c. */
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
    bool has_wells;
    bool is_signed;  /* a probe's rows take the signs of the diagonal */
    rille_csr plain; /* if it has a start, it is the matrix, and the layout has only its sizes */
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

RILLE_ELEMENT double rille_plain_magnitude(const rille_rows_job *job, const void *x, int32_t i) {
    const rille_csr *matrix = &job->plain;
    double sum = 0;
    for (int32_t k = matrix->start[i]; k < matrix->start[i + 1]; k++)
        sum += fabs(matrix->values[k] *
                    (x ? rille_load(x, job->blocks.single, matrix->column[k]) : 1));
    return sum;
}

/* The same along the whole row that has the place i in a vector. */
RILLE_SIZED double rille_row_magnitude(const rille_rows_job *job, int size, const void *x,
                                       int32_t i) {
    if (job->plain.start) return rille_plain_magnitude(job, x, i);
    const rille_slicing *layout = &job->layout;
    const int32_t row = layout->interleaved ? i % layout->rows : i / size;
    const int within = (layout->interleaved ? i / layout->rows : i % size) * size;
    const rille_slice slice = rille_slice_of(layout, row);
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

/* Adds the magnitudes of x, which is float64, to the sizes of the rows. */
RILLE_ELEMENT void rille_task_widen_rows(const rille_rows_job *job, int64_t i) {
    const bool single = job->blocks.single;
    const double more = fabs(rille_load(job->x, false, i));
    if (more > 0 && rille_is_finite(more))
        rille_store(job->scales, single, i, 1 / (1 / rille_load(job->scales, single, i) + more));
}

RILLE_ELEMENT double rille_diagonal_element(const rille_rows_job *job, int32_t i) {
    if (job->plain.start) {
        const int32_t k = rille_csr_find(&job->plain, i, i);
        return k < 0 ? 0 : job->plain.values[k];
    }
    const rille_slicing *layout = &job->layout;
    const int size = layout->block, within = layout->interleaved ? i / layout->rows : i % size;
    const int32_t row = layout->interleaved ? i % layout->rows : i / size;
    return rille_load(job->blocks.diagonal, job->blocks.single,
                      rille_entry(layout, row, within * (size + 1), size * size));
}

/* x holds the rows' sums, negated. A scaled row whose other elements all oppose its diagonal d sums
 * to |d| - (1 - |d|) in the direction of d, and any other to more. */
RILLE_ELEMENT rille_sums rille_task_count_wrong_signs(const rille_rows_job *job,
                                                      RILLE_UNUSED int sum, int64_t i) {
    const bool single = job->blocks.single;
    const double scale = rille_load(job->scales, single, i),
                 diagonal = scale * rille_diagonal_element(job, (int32_t)i),
                 total = (diagonal < 0 ? scale : -scale) * rille_load(job->x, single, i);
    const rille_sums count = {total - (2 * fabs(diagonal) - 1) <= (single ? 3e-7 : 1e-15) ? 0.0
                                                                                          : 1};
    return count;
}

RILLE_ELEMENT void rille_task_count_wrong_signs_end(const rille_rows_job *job, RILLE_UNUSED int sum,
                                                    rille_sums total) {
    job->state->wrong_signs = total.first;
}

/* The right-hand side whose scaled form is x, less the imbalance. */
RILLE_ELEMENT void rille_task_load_probe(const rille_rows_job *job, int64_t i) {
    const bool single = job->blocks.single;
    const double sign = job->is_signed && rille_diagonal_element(job, (int32_t)i) < 0 ? -1 : 1;
    rille_store(job->to, single, i,
                sign * (rille_load(job->x, single, i) - job->state->imbalance) /
                    rille_load(job->scales, single, i));
}

/* Of the unscaled vector z. */
RILLE_ELEMENT rille_sums rille_task_find_imbalance(const rille_krylov_job *job,
                                                   RILLE_UNUSED int sum, int64_t i) {
    const rille_sums sums = {rille_load(job->z, job->single, i),
                             1 / rille_load(job->row_scales, job->single, i)};
    return sums;
}

RILLE_ELEMENT void rille_task_find_imbalance_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                                 rille_sums total) {
    job->state->imbalance = total.first / total.second;
}

/* With the right-hand side z. The mean is left out only of a closed system's x. */
RILLE_ELEMENT rille_sums rille_task_find_overlap(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                                 int64_t i) {
    const bool single = job->single;
    const double x = rille_load(job->x, single, i) - (job->state->is_closed ? job->state->mean : 0);
    const rille_sums product = {
        x * (rille_load(job->z, single, i) * rille_load(job->row_scales, single, i))};
    return product;
}

RILLE_ELEMENT void rille_task_find_overlap_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                               rille_sums total) {
    job->state->overlap = total.first;
}

RILLE_ELEMENT void rille_task_scale_rows(const rille_rows_job *job, int64_t i) {
    const bool single = job->blocks.single;
    rille_store(job->to, single, i,
                rille_load(job->x, single, i) * rille_load(job->scales, single, i));
}

/* A row of |A| |x|, scaled as a residual is. What A leaves of the row's size is the wells'. */
RILLE_ELEMENT double rille_scaled_terms(const rille_rows_job *job, int32_t i) {
    const double scale = rille_load(job->scales, job->blocks.single, i);
    double terms = 0, own = 0;
    RILLE_WITH_SIZE(job->layout.block, terms = rille_row_magnitude(job, size, job->x, i));
    if (!job->has_wells) return scale * terms;
    RILLE_WITH_SIZE(job->layout.block, own = rille_row_magnitude(job, size, NULL, i));
    return scale * terms + fabs((1 - scale * own) * rille_load(job->x, job->blocks.single, i));
}

RILLE_ELEMENT rille_sums rille_task_find_rounding(const rille_rows_job *job, RILLE_UNUSED int sum,
                                                  int64_t i) {
    const double terms = rille_scaled_terms(job, (int32_t)i);
    const rille_sums square = {terms * terms};
    return square;
}

RILLE_ELEMENT void rille_task_find_rounding_end(const rille_rows_job *job, RILLE_UNUSED int sum,
                                                rille_sums total) {
    job->state->rounding = sqrt(total.first);
}

/* A vector's norm of order 32 is a sum, and is at most twice its largest element and never less.
 * The elements are taken as shares of its length, which keeps their powers in range. */
RILLE_ELEMENT double rille_peak_term(double element, double length) {
    double power = length > 0 ? element / length : 0;
    for (int k = 0; k < 5; k++) power *= power;
    return power;
}

RILLE_ELEMENT double rille_peak_of(double terms, double length) {
    return length * pow(terms, 1.0 / 32);
}

RILLE_ELEMENT rille_sums rille_task_find_rounding_peak(const rille_rows_job *job,
                                                       RILLE_UNUSED int sum, int64_t i) {
    const rille_sums term = {
        rille_peak_term(rille_scaled_terms(job, (int32_t)i), job->state->rounding)};
    return term;
}

RILLE_ELEMENT void rille_task_find_rounding_peak_end(const rille_rows_job *job,
                                                     RILLE_UNUSED int sum, rille_sums total) {
    job->state->rounding_peak = rille_peak_of(total.first, job->state->rounding);
}

RILLE_ELEMENT rille_sums rille_task_find_residual_peak(const rille_krylov_job *job,
                                                       RILLE_UNUSED int sum, int64_t i) {
    const bool single = job->single;
    const double scaled = rille_load(job->r, single, i) * rille_load(job->row_scales, single, i);
    const rille_sums sums = {rille_peak_term(scaled, job->state->norm),
                             rille_load(job->x, single, i) > 0 ? 0.0 : 1};
    return sums;
}

RILLE_ELEMENT void rille_task_find_residual_peak_end(const rille_krylov_job *job,
                                                     RILLE_UNUSED int sum, rille_sums total) {
    job->state->peak = rille_peak_of(total.first, job->state->norm);
    job->state->not_positive = total.second;
}

RILLE_ELEMENT void rille_task_remove_mean(const rille_krylov_job *job, int64_t i) {
    rille_store(job->x, job->single, i, rille_load(job->x, job->single, i) - job->state->mean);
}

/* x = mean + spread times a number in [-1, 1) that looks random. */
typedef struct {
    rille_vector x;
    double mean, spread;
    uint32_t seed; /* each gives other numbers */
} rille_trial_job;

/* Each multiplication carries low bits upwards, and each shift brings high ones back. */
RILLE_ELEMENT void rille_task_start_trial(const rille_trial_job *job, int64_t i) {
    uint64_t bits = ((uint64_t)job->seed << 32) + (uint64_t)i + 1;
    for (int round = 0; round < 3; round++) {
        bits *= 0x9E3779B97F4A7C15ULL; /* 2^64 over the golden ratio */
        bits ^= bits >> 29;
    }
    const double uniform = (double)(bits >> 32) / 2147483648.0 - 1;
    rille_vector_set(&job->x, (int32_t)i, job->mean + job->spread * uniform);
}

#endif
