/* The multigrid's kernels on the CPU. */
#include "core/tasks_cpu.h"
#include "sparse/multigrid_kernels.h"
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { PRODUCT_RUN = 256 /* rows that a thread takes at a time */ };

/* seen[column] is 1 more than the last row that had it. */
RILLE_SIZED void count_row(const rille_galerkin_job *job, bool restricts, int32_t row,
                           int32_t *seen) {
    const rille_run left = rille_left_row(job, restricts, row);
    int32_t count = 0;
    seen[-1] = row + 1; /* the links that P does not need */
    for (int64_t k = left.first; k < left.first + left.length; k++) {
        const rille_run right =
            rille_right_row(job, restricts, rille_term_at(job, restricts, job->r.links, k).column);
        for (int64_t j = right.first; j < right.first + right.length; j++) {
            const int32_t column = rille_term_at(job, !restricts, job->p.links, j).column;
            count += seen[column] != row + 1;
            seen[column] = row + 1;
        }
    }
    job->counts[row] = count;
}

/* The columns come in the order in which they are met. Whether one is new cannot be predicted, so
 * there is no branch on it: each is listed, and only a new one keeps its place. */
RILLE_SIZED void fill_row(const rille_galerkin_job *job, bool restricts, int32_t row, int32_t *seen,
                          int32_t *met, double *sums) {
    const rille_run left = rille_left_row(job, restricts, row);
    int32_t count = 0;
    seen[-1] = row + 1;
    for (int64_t k = left.first; k < left.first + left.length; k++) {
        const rille_term outer = rille_term_at(job, restricts, job->r.links, k);
        const rille_run right = rille_right_row(job, restricts, outer.column);
        for (int64_t j = right.first; j < right.first + right.length; j++) {
            const rille_term inner = rille_term_at(job, !restricts, job->p.links, j);
            met[count] = inner.column;
            count += seen[inner.column] != row + 1;
            seen[inner.column] = row + 1;
            sums[inner.column] += outer.value * inner.value;
        }
    }
    for (int32_t k = 0, first = job->to.start[row]; k < count; k++) {
        job->to.column[first + k] = met[k];
        job->to.values[first + k] = sums[met[k]];
        sums[met[k]] = 0;
    }
}

/* What one thread needs, for each column and for the column -1 before them. */
typedef struct {
    int32_t *seen, *met;
    double *sums;
} accumulator;

RILLE_SIZED void multiply_rows(rille_galerkin_job job, bool restricts, int32_t first, int32_t end,
                               accumulator own) {
    for (int32_t row = first; row < end; row++)
        if (job.counts)
            count_row(&job, restricts, row, own.seen + 1);
        else
            fill_row(&job, restricts, row, own.seen + 1, own.met, own.sums + 1);
}

static rille_status galerkin(const rille_queue *queue, const rille_galerkin_job *job) {
    const int64_t rows = job->to.rows, runs = rille_parts(rows, PRODUCT_RUN),
                  threads = rille_smaller(omp_get_max_threads(), runs), room = job->p.columns + 16;
    RILLE_SCRATCH int32_t *marks = NULL;
    RILLE_SCRATCH double *sums = NULL;
    RILLE_TRY(RILLE_ALLOCATE(threads * room * 2, &marks, queue->err));
    RILLE_TRY(RILLE_ALLOCATE(threads * room, &sums, queue->err));
    /* Each thread's runs follow each other, so it touches few pages of its accumulator. */
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int64_t run = 0; run < runs; run++) {
        const int64_t place = omp_get_thread_num() * room;
        const accumulator own = {marks + 2 * place, marks + 2 * place + room, sums + place};
        const int32_t first = (int32_t)(run * PRODUCT_RUN),
                      end = (int32_t)rille_smaller((run + 1) * PRODUCT_RUN, rows);
        if (rille_interrupt_pending(queue->context)) continue;
        if (job->restricts)
            multiply_rows(*job, true, first, end, own);
        else
            multiply_rows(*job, false, first, end, own);
    }
    return rille_interrupt_check(queue->context, queue->err);
}

static rille_status invert_last(RILLE_UNUSED const rille_queue *queue, const rille_dense_job *job) {
    rille_dense_team team = {0};
    rille_invert_last(job, &team, 0, 1, 1);
    return RILLE_OK;
}

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "sparse/multigrid_tasks.def"

const rille_multigrid_kernels rille_multigrid_cpu = {
    galerkin,
    invert_last,
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/multigrid_tasks.def"
};
