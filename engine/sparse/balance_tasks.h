/* Finding a factor for each row that makes the matrix nearly symmetric; see coarsening.c. */
#ifndef RILLE_SPARSE_BALANCE_TASKS_H
#define RILLE_SPARSE_BALANCE_TASKS_H

#include "sparse/coarsening_tasks.h"

typedef struct {
    rille_csr matrix;
    const uint8_t *strength;
    float *shares;    /* of each entry in its row's mean; 0 unless it is strong and has a mirror */
    float *skews;     /* each row's mean of log(a_ji / a_ij) */
    float *from, *to; /* the logarithms of the factors */
    bool is_last;     /* `to` gets the factors themselves */
    int32_t stride;   /* between the rows of a sample */
    rille_sums *total;
} rille_balance_job;

/* In their natural scale a row and its column have like sums, even where a wind makes the matrix
 * far from symmetric. The sums are of the squared logarithms of their ratios, and of the rows
 * counted. */
RILLE_ELEMENT rille_sums rille_task_sample_scales(const rille_balance_job *job,
                                                  RILLE_UNUSED int sum, int64_t i) {
    const rille_csr *a = &job->matrix;
    const int64_t row = i * job->stride;
    double of_row = 0, of_column = 0;
    bool is_whole = true; /* the row's own entries show all of its column */
    for (int32_t k = a->start[row]; k < a->start[row + 1]; k++) {
        if (a->column[k] == row || a->values[k] == 0) continue;
        const int32_t mirror = rille_csr_find(a, a->column[k], (int32_t)row);
        is_whole &= mirror >= 0;
        of_row += fabs(a->values[k]), of_column += mirror >= 0 ? fabs(a->values[mirror]) : 0;
    }
    const double skew = log(of_column / of_row);
    const bool counts = is_whole && rille_is_finite(skew);
    const rille_sums square = {counts ? skew * skew : 0, counts ? 1.0 : 0};
    return square;
}
RILLE_KEEP_TOTAL(sample_scales, rille_balance_job)

RILLE_ELEMENT void rille_task_find_skew(const rille_balance_job *job, int64_t row) {
    const rille_csr *a = &job->matrix;
    const int32_t first = a->start[row], end = a->start[row + 1];
    const double unit = 1 / rille_entry_of(a, row, row);
    float whole = 0, skew = 0;
    for (int32_t k = first; k < end; k++) {
        const float ratio =
            job->strength[k] ? (float)fabs(rille_entry_of(a, a->column[k], row) / a->values[k]) : 0;
        job->shares[k] = ratio > 0 && ratio < INFINITY ? (float)fabs(unit * a->values[k]) : 0;
        if (job->shares[k] > 0) whole += job->shares[k], skew += job->shares[k] * logf(ratio);
    }
    for (int32_t k = first; k < end && whole > 0; k++) job->shares[k] /= whole;
    job->skews[row] = whole > 0 ? skew / whole : 0;
    job->from[row] = job->skews[row] / 2;
}

/* A damped Jacobi sweep. The bound keeps R's weights within float32. */
RILLE_ELEMENT void rille_task_balance_row(const rille_balance_job *job, int64_t row) {
    const rille_csr *a = &job->matrix;
    float wanted = job->skews[row];
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++)
        wanted += job->shares[k] * job->from[a->column[k]];
    const float next = 0.8F * wanted + 0.2F * job->from[row];
    job->to[row] = job->is_last ? expf(fmaxf(-60, fminf(next, 60))) : next;
}

#endif
