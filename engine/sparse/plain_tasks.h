/* A matrix as compressed rows of single numbers in float64, in the caller's order. */
#ifndef RILLE_SPARSE_PLAIN_TASKS_H
#define RILLE_SPARSE_PLAIN_TASKS_H

#include "sparse/storage.h"

typedef struct {
    rille_csr matrix;
    rille_csr blocks; /* the caller's pattern */
    int block;
    bool single, to_single; /* `from` and `to` */
    const void *from;       /* the caller's values, or a vector */
    void *to;
    rille_faults *faults;
} rille_plain_job;

/* The start of each row of single numbers, and the end of the last. */
RILLE_ELEMENT void rille_task_count_plain(const rille_plain_job *job, int64_t row) {
    const int32_t *start = job->blocks.start + row / job->block, e = (int32_t)(row % job->block);
    job->matrix.start[row] =
        (start[0] * job->block + (e > 0 ? e * (start[1] - start[0]) : 0)) * job->block;
}

RILLE_ELEMENT double rille_task_load_plain(const rille_plain_job *job, int64_t row, int lane,
                                           int lanes) {
    const int size = job->block;
    const int32_t first = job->matrix.start[row], length = job->matrix.start[row + 1] - first;
    if (size == 1) {
        for (int32_t k = first + lane; k < first + length; k += lanes)
            job->matrix.values[k] = rille_load(job->from, job->single, k);
        return 0;
    }
    for (int32_t k = lane; k < length; k += lanes) {
        const int64_t block = job->blocks.start[row / size] + k / size;
        job->matrix.column[first + k] = job->blocks.column[block] * size + k % size;
        job->matrix.values[first + k] =
            rille_load(job->from, job->single, (block * size + row % size) * size + k % size);
    }
    return 0;
}

RILLE_ELEMENT void rille_task_load_plain_end(RILLE_UNUSED const rille_plain_job *job,
                                             RILLE_UNUSED int64_t row, RILLE_UNUSED double sum) {}

RILLE_ELEMENT void rille_task_check_diagonal(const rille_plain_job *job, int64_t row) {
    const rille_csr *matrix = &job->matrix;
    double diagonal = 0, sum = 0;
    for (int32_t k = matrix->start[row], end = matrix->start[row + 1]; k < end; k++) {
        sum += fabs(matrix->values[k]);
        diagonal = matrix->column[k] == row ? matrix->values[k] : diagonal;
    }
    if (diagonal == 0 || !rille_is_finite(sum)) rille_report_singular(job->faults, (int32_t)row);
}

RILLE_ELEMENT double rille_task_multiply_plain(const rille_plain_job *job, int64_t row, int lane,
                                               int lanes) {
    const rille_csr *matrix = &job->matrix;
    double sum = 0;
    for (int32_t k = matrix->start[row] + lane, end = matrix->start[row + 1]; k < end; k += lanes)
        sum += matrix->values[k] * rille_load(job->from, job->single, matrix->column[k]);
    return sum;
}

RILLE_ELEMENT void rille_task_multiply_plain_end(const rille_plain_job *job, int64_t row,
                                                 double sum) {
    rille_store(job->to, job->to_single, row, sum);
}

#endif
