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

/* Gives a row's skew, and stores its shares if there is room for them. */
RILLE_ELEMENT float rille_row_skew(const rille_balance_job *job, int64_t row) {
    const rille_csr *a = &job->matrix;
    const int32_t first = a->start[row], end = a->start[row + 1];
    const double unit = 1 / rille_entry_of(a, row, row);
    float whole = 0, skew = 0;
    for (int32_t k = first; k < end; k++) {
        const float ratio =
            job->strength[k] ? (float)fabs(rille_entry_of(a, a->column[k], row) / a->values[k]) : 0;
        const float share = ratio > 0 && ratio < INFINITY ? (float)fabs(unit * a->values[k]) : 0;
        if (share > 0) whole += share, skew += share * logf(ratio);
        if (job->shares) job->shares[k] = share;
    }
    for (int32_t k = first; k < end && job->shares && whole > 0; k++) job->shares[k] /= whole;
    return whole > 0 ? skew / whole : 0;
}

RILLE_ELEMENT rille_sums rille_task_sample_skew(const rille_balance_job *job, RILLE_UNUSED int sum,
                                                int64_t i) {
    const double skew = rille_row_skew(job, i * job->stride);
    const rille_sums square = {skew * skew, 1};
    return square;
}
RILLE_KEEP_TOTAL(sample_skew, rille_balance_job)

RILLE_ELEMENT void rille_task_find_skew(const rille_balance_job *job, int64_t row) {
    job->skews[row] = rille_row_skew(job, row);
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
