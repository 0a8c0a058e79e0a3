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
    rille_sums *total;
} rille_balance_job;

/* The sum is of the skews' squares. */
RILLE_ELEMENT rille_sums rille_task_find_skew(const rille_balance_job *job, RILLE_UNUSED int sum,
                                              int64_t row) {
    const rille_csr *a = &job->matrix;
    const int32_t first = a->start[row], end = a->start[row + 1];
    double unit = 0;
    float whole = 0, skew = 0;
    for (int32_t k = first; k < end; k++) {
        job->shares[k] = 0;
        if (!job->strength[k]) continue;
        const float ratio = (float)fabs(rille_entry_of(a, a->column[k], row) / a->values[k]);
        if (!(ratio > 0 && ratio < INFINITY)) continue;
        if (unit == 0) unit = 1 / a->values[k];
        whole += job->shares[k] = (float)(unit * a->values[k]);
        skew += job->shares[k] * logf(ratio);
    }
    const float part = whole > 0 ? 1 / whole : 0;
    for (int32_t k = first; k < end; k++) job->shares[k] *= part;
    job->skews[row] = skew * part;
    job->from[row] = skew * part / 2;
    const rille_sums square = {(double)job->skews[row] * job->skews[row]};
    return square;
}
RILLE_KEEP_TOTAL(find_skew, rille_balance_job)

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
