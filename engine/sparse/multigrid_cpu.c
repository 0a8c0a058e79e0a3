/* The multigrid's kernels on the CPU. */
#include "core/tasks_cpu.h"
#include "sparse/multigrid_kernels.h"
#include <omp.h>
#include <stdlib.h>

enum { PRODUCT_RUN = 256 /* rows that a thread takes at a time */ };

enum { BATCH = RILLE_MOST_LINKS, MOST_MET = 64 };

/* A row's products so far. Its arrays have room for the column -1, which stands for no entry. */
typedef struct {
    int32_t stamp;
    int32_t *seen; /* for each column, the stamp of the last row that had it */
    double *sums;
    int32_t *listed;  /* where the row's next new column goes */
    int32_t length;   /* if the row is only counted */
    int count;        /* of the columns that have been met since the last were listed */
    uint64_t are_new; /* a bit for each of those */
} row_sums;

RILLE_SIZED void list_new(row_sums *row, const int32_t *met) {
    for (; row->are_new; row->are_new &= row->are_new - 1)
        *row->listed++ = met[__builtin_ctzll(row->are_new)];
    row->count = 0;
}

/* A load may wait for the addresses of all earlier stores, and whether a column is new cannot be
 * predicted. So a batch is loaded first, and neither a branch nor an address depends on `seen`. */
RILLE_SIZED void add_batch(const rille_galerkin_job *job, bool restricts, bool fills, double factor,
                           int64_t first, int64_t end, row_sums *row, int32_t *met) {
    rille_term terms[BATCH];
    RILLE_UNROLL
    for (int k = 0; k < BATCH; k++) {
        const bool exists = !restricts || first + k < end;
        terms[k] = rille_term_at(job, !restricts, job->p.links, first + (exists ? k : 0));
        terms[k].column |= -(int32_t)!exists;
    }
    uint64_t are_new = 0;
    RILLE_UNROLL
    for (int k = 0; k < BATCH; k++) {
        const int32_t column = terms[k].column, is_new = row->seen[column] != row->stamp;
        row->seen[column] = row->stamp;
        row->length += is_new;
        if (!fills) continue;
        row->sums[column] += factor * terms[k].value;
        met[row->count + k] = column;
        are_new |= (uint64_t)is_new << k;
    }
    if (!fills) return;
    row->are_new |= are_new << row->count;
    if ((row->count += BATCH) == MOST_MET) list_new(row, met);
}

/* The columns come in the order in which they are met. */
RILLE_SIZED void multiply_row(const rille_galerkin_job *job, bool restricts, bool fills, int32_t i,
                              int32_t *seen, double *sums) {
    const rille_run left = rille_left_row(job, restricts, i);
    row_sums row = {seen[-1] = i + 1, seen, sums, fills ? job->to.column + job->to.start[i] : NULL};
    int32_t met[MOST_MET];
    for (int64_t k = left.first; k < left.first + left.length; k++) {
        const rille_term outer = rille_term_at(job, restricts, job->r.links, k);
        const rille_run right = rille_right_row(job, restricts, outer.column);
        for (int64_t j = right.first, end = j + right.length; j < end; j += BATCH)
            add_batch(job, restricts, fills, outer.value, j, end, &row, met);
    }
    if (!fills) {
        job->counts[i] = row.length;
        return;
    }
    list_new(&row, met);
    for (int32_t k = job->to.start[i], end = job->to.start[i + 1]; k < end; k++) {
        job->to.values[k] = sums[job->to.column[k]];
        sums[job->to.column[k]] = 0;
    }
}

/* What one thread needs, for each column and for the column -1 before them. */
typedef struct {
    int32_t *seen;
    double *sums;
} accumulator;

RILLE_SIZED void multiply_rows(rille_galerkin_job job, bool restricts, int32_t first, int32_t end,
                               accumulator own) {
    for (int32_t row = first; row < end; row++)
        if (job.counts)
            multiply_row(&job, restricts, false, row, own.seen + 1, own.sums + 1);
        else
            multiply_row(&job, restricts, true, row, own.seen + 1, own.sums + 1);
}

static rille_status galerkin(const rille_queue *queue, const rille_galerkin_job *job) {
    const int64_t rows = job->to.rows, runs = rille_parts(rows, PRODUCT_RUN),
                  threads = rille_smaller(omp_get_max_threads(), runs), room = job->p.columns + 16;
    RILLE_SCRATCH int32_t *marks = NULL;
    RILLE_SCRATCH double *sums = NULL;
    RILLE_TRY(RILLE_ALLOCATE(threads * room, &marks, queue->err));
    RILLE_TRY(RILLE_ALLOCATE(threads * room, &sums, queue->err));
    /* Each thread's runs follow each other, so it touches few pages of its accumulator. */
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int64_t run = 0; run < runs; run++) {
        const int64_t place = omp_get_thread_num() * room;
        const accumulator own = {marks + place, sums + place};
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
