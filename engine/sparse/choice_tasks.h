/* Passes over a matrix that serve the choice of a method: what kind of matrix it is, reading it
 * back out of a solver, and the preconditioner "scaling", which suits any kind. */
#ifndef RILLE_SPARSE_CHOICE_TASKS_H
#define RILLE_SPARSE_CHOICE_TASKS_H

#include "sparse/storage.h"

/* A symmetric matrix is taken for indefinite if the sum of its entries, which is a value of its
 * quadratic form, opposes its diagonal by more than this share of their magnitudes. A closed system
 * that has been through a file stays within that. */
#define RILLE_SUM_MARGIN 1e-5

typedef struct {
    double asymmetric;         /* entries that differ from their mirror images */
    double excess;             /* that sum and margin; NaN if a row is empty or not finite */
    double positive, negative; /* entries on the diagonal */
} rille_survey;

/* Its items are block rows. It has two pairs of sums, which are the members of the survey. */
typedef struct {
    rille_csr pattern;
    int block;
    const void *values;
    bool single;
    bool may_have_empty_rows; /* wells or a function may fill them */
    rille_survey *survey;
} rille_survey_job;

/* Entry (e, f) of the block at a place in the pattern; 0 if the place is -1. */
RILLE_SIZED double rille_survey_entry(const rille_survey_job *job, int size, int64_t place, int e,
                                      int f) {
    return place < 0 ? 0 : rille_load(job->values, job->single, (place * size + e) * size + f);
}

/* Assembly leaves rounding errors of the size of a row's diagonal, even in entries that cancel. */
RILLE_SIZED rille_sums rille_survey_row(const rille_survey_job *job, int size, int32_t row, int e,
                                        double diagonal) {
    const rille_csr *pattern = &job->pattern;
    const double tolerance = job->single ? 1e-6 : 1e-13;
    double asymmetric = 0, sum = 0, magnitude = 0;
    for (int32_t k = pattern->start[row]; k < pattern->start[row + 1]; k++) {
        const int32_t column = pattern->column[k],
                      mirror = column == row ? k : rille_csr_find(pattern, column, row);
        for (int f = 0; f < size; f++) {
            const double entry = rille_survey_entry(job, size, k, e, f);
            asymmetric += fabs(entry - rille_survey_entry(job, size, mirror, f, e)) >
                          tolerance * (fabs(entry) + fabs(diagonal));
            sum += entry, magnitude += fabs(entry);
        }
    }
    const bool is_sound = rille_is_finite(magnitude) && (magnitude > 0 || job->may_have_empty_rows);
    const rille_sums found = {
        asymmetric, is_sound ? (diagonal < 0 ? -sum : sum) + RILLE_SUM_MARGIN * magnitude : NAN};
    return found;
}

RILLE_SIZED rille_sums rille_survey_rows(const rille_survey_job *job, int size, int sum,
                                         int32_t row) {
    const int32_t place = rille_csr_find(&job->pattern, row, row);
    rille_sums total = {0};
    for (int e = 0; e < size; e++) {
        const double diagonal = rille_survey_entry(job, size, place, e, e);
        const rille_sums signs = {diagonal > 0 ? 1.0 : 0, diagonal < 0 ? 1.0 : 0},
                         own = sum == 0 ? rille_survey_row(job, size, row, e, diagonal) : signs;
        total.first += own.first, total.second += own.second;
    }
    return total;
}

RILLE_ELEMENT rille_sums rille_task_survey(const rille_survey_job *job, int sum, int64_t row) {
    return job->block == 1 ? rille_survey_rows(job, 1, sum, (int32_t)row)
                           : rille_survey_rows(job, job->block, sum, (int32_t)row);
}

RILLE_ELEMENT void rille_task_survey_end(const rille_survey_job *job, int sum, rille_sums total) {
    if (sum == 0)
        job->survey->asymmetric = total.first, job->survey->excess = total.second;
    else
        job->survey->positive = total.first, job->survey->negative = total.second;
}

/* The caller's values, from a solver's slices or from its plain rows. Its items are block rows. */
typedef struct {
    rille_slicing layout;
    rille_blocks blocks;
    rille_csr plain, pattern; /* the members of a rille_plain, if the solver has one */
    void *values;             /* of the blocks' type */
} rille_recovery_job;

/* The block's entries are `step` apart. A source of -1 is padding. */
RILLE_ELEMENT void rille_recover_block(const rille_recovery_job *job, int64_t source,
                                       const void *from, int64_t first, int64_t step) {
    const int area = job->layout.block * job->layout.block;
    for (int e = 0; source >= 0 && e < area; e++)
        rille_store(job->values, job->blocks.single, source * area + e,
                    rille_load(from, job->blocks.single, first + e * step));
}

RILLE_ELEMENT void rille_recover_plain_row(const rille_recovery_job *job, int64_t row) {
    const int size = job->layout.block;
    for (int e = 0; e < size; e++) {
        const int32_t *start = job->plain.start + row * size + e;
        for (int32_t k = 0; k < start[1] - start[0]; k++)
            rille_store(job->values, job->blocks.single,
                        ((int64_t)(job->pattern.start[row] + k / size) * size + e) * size +
                            k % size,
                        job->plain.values[start[0] + k]);
    }
}

RILLE_ELEMENT void rille_recover_sliced_row(const rille_recovery_job *job, int32_t row) {
    const rille_slicing *layout = &job->layout;
    const int size = layout->block;
    const rille_slice slice = rille_slice_of(layout, row);
    rille_recover_block(job, rille_diagonal_source(layout, row), job->blocks.diagonal,
                        rille_entry(layout, row, 0, size * size), rille_entry(layout, 0, 1, 0));
    for (int side = 0; side < 2; side++)
        for (int32_t k = 0; k < slice.width[side]; k++)
            rille_recover_block(job, rille_slot_source(layout, &slice, side, row, k),
                                job->blocks.triangle[side],
                                rille_slot_entry(&slice, side, row, k, size), slice.height);
}

RILLE_ELEMENT void rille_task_recover_row(const rille_recovery_job *job, int64_t row) {
    if (job->plain.start)
        rille_recover_plain_row(job, row);
    else
        rille_recover_sliced_row(job, (int32_t)row);
}

/* inv(M) = S^2, where S is the positive diagonal with which each row of S |A| S sums to 1. It comes
 * from repeating s = sqrt(s / (|A| s)) (Knight, Ruiz and Ucar, SIAM J. Matrix Anal. Appl. 35 (2014)
 * 931). Unlike A's own diagonal it is never zero or negative. */
typedef struct {
    rille_csr matrix;
    double *scales;   /* s */
    bool single;      /* `from` and `to` */
    const void *from; /* a vector; or the last s, with NULL for ones */
    void *to;
} rille_scaling_job;

RILLE_ELEMENT void rille_task_improve_scaling(const rille_scaling_job *job, int64_t row) {
    const rille_csr *matrix = &job->matrix;
    const double *last = (const double *)job->from, own = last ? last[row] : 1;
    double sum = 0;
    for (int32_t k = matrix->start[row]; k < matrix->start[row + 1]; k++)
        sum += fabs(matrix->values[k]) * (last ? last[matrix->column[k]] : 1);
    job->scales[row] = sum > 0 && rille_is_finite(sum) ? sqrt(own) / sqrt(sum) : own;
}

RILLE_ELEMENT void rille_task_apply_scaling(const rille_scaling_job *job, int64_t i) {
    rille_store(job->to, job->single, i,
                job->scales[i] * (job->scales[i] * rille_load(job->from, job->single, i)));
}

#endif
