/* A coarse matrix, R (A P). Each product first counts its rows' lengths and then fills them, as in
 * Gustavson (1978, ACM Trans. Math. Softw. 4, 250); for new values it only fills them. */
#include "numeric/scan.h"
#include "sparse/multigrid.h"

rille_status rille_setup_check_size(int64_t entries, rille_error *err) {
    if (entries < INT32_MAX) return RILLE_OK;
    return RILLE_INVALID(err,
                         "a matrix of the multigrid would have %lld entries, but must have "
                         "fewer than 2^31",
                         (long long)entries);
}

rille_status rille_setup_counts(rille_setup *setup, int32_t rows, rille_array **out) {
    rille_queue *queue = setup->queue;
    RILLE_TRY(queue->status);
    return rille_array_create(queue->context, RILLE_INT64, RILLE_SHAPE(rows), out, queue->err);
}

rille_status rille_setup_starts(rille_setup *setup, rille_array *counts, rille_arena *arena,
                                int32_t **start, int32_t *total) {
    rille_queue *queue = setup->queue;
    const int64_t *sums = (const int64_t *)counts->data;
    int64_t last;
    RILLE_TRY(queue->status);
    RILLE_TRY(rille_scan(counts, queue->err));
    RILLE_TRY(RILLE_RESERVE(arena, counts->size + 1, start, queue->err));
    RILLE_QUEUE_AMG(queue, take_starts, &(rille_starts_job){sums, *start}, counts->size + 1);
    RILLE_TRY(rille_queue_download(queue, &last, sums + counts->size - 1, sizeof last));
    *total = (int32_t)last;
    return rille_setup_check_size(last, queue->err);
}

static rille_status count(rille_setup *setup, rille_galerkin_job job, int32_t rows,
                          rille_level_matrix *out) {
    RILLE_OWNED rille_array *counts = NULL;
    RILLE_TRY(rille_setup_counts(setup, rows, &counts));
    job.to.rows = out->csr.rows = rows;
    job.counts = (int64_t *)counts->data;
    RILLE_QUEUE_AMG(setup->queue, galerkin, &job);
    return rille_setup_starts(setup, counts, setup->kept, &out->csr.start, &out->entries);
}

static void make_room(rille_queue *queue, rille_arena *arena, rille_level_matrix *matrix) {
    RILLE_ROOM(queue, arena, matrix->entries, &matrix->csr.column);
    RILLE_ROOM(queue, arena, matrix->entries, &matrix->csr.values);
}

rille_status rille_galerkin(rille_setup *setup, rille_amg_level *level,
                            rille_level_matrix *coarse) {
    rille_queue *queue = setup->queue;
    const bool is_new = !coarse->csr.start;
    rille_galerkin_job job = {false, level->matrix, level->p, level->r};
    if (is_new) RILLE_TRY(count(setup, job, level->p.rows, &level->product));
    rille_level_matrix product = level->product;
    make_room(queue, &setup->scratch, &product);
    job.to = product.csr;
    RILLE_QUEUE_AMG(queue, galerkin, &job);
    job.restricts = true, job.a = product;
    if (is_new) RILLE_TRY(count(setup, job, level->p.columns, coarse));
    if (is_new) make_room(queue, setup->kept, coarse);
    job.to = coarse->csr;
    return RILLE_QUEUE_AMG(queue, galerkin, &job);
}
