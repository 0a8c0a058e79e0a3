#include "sparse/plain.h"
#include "sparse/multigrid.h"

rille_status rille_share_pattern(rille_arena *arena, const rille_sparse *matrix, rille_csr *out,
                                 rille_error *err) {
    const int64_t bytes = arena->bytes;
    *out = (rille_csr){(int32_t)matrix->start->size - 1};
    RILLE_TRY(rille_arena_hold(arena, matrix->device_start, &out->start, err));
    RILLE_TRY(rille_arena_hold(arena, matrix->device_column, &out->column, err));
    arena->bytes = bytes;
    return RILLE_OK;
}

rille_status rille_plain_create(rille_arena *arena, rille_queue *queue, const rille_sparse *pattern,
                                rille_plain *out) {
    rille_error *err = queue->err;
    const int block = pattern->block;
    const int64_t entries = pattern->column->size * block * block;
    if (entries >= INT32_MAX)
        return RILLE_INVALID(err, "this preconditioner takes fewer than 2^31 entries, not %lld",
                             (long long)entries);
    *out = (rille_plain){.entries = (int32_t)entries, block};
    RILLE_TRY(rille_share_pattern(arena, pattern, &out->blocks, err));
    rille_csr *matrix = &out->matrix;
    *matrix = out->blocks;
    matrix->rows *= block;
    RILLE_TRY(RILLE_RESERVE(arena, entries, &matrix->values, err));
    if (block == 1) return RILLE_OK;
    RILLE_TRY(RILLE_RESERVE(arena, matrix->rows + 1, &matrix->start, err));
    RILLE_TRY(RILLE_RESERVE(arena, entries, &matrix->column, err));
    return RILLE_QUEUE_AMG(queue, count_plain, &(rille_plain_job){*matrix, out->blocks, block},
                           matrix->rows + 1);
}

void rille_plain_load(const rille_plain *self, rille_queue *queue, const rille_array *values) {
    const rille_plain_job job = {self->matrix, self->blocks, self->block,
                                 values->dtype == RILLE_FLOAT32, .from = values->data};
    RILLE_QUEUE_AMG(queue, load_plain, &job, self->matrix.rows,
                    rille_lanes_for(self->entries, self->matrix.rows));
}

void rille_plain_multiply(const rille_plain *self, rille_queue *queue, rille_vector x,
                          rille_vector to) {
    const rille_plain_job job = {self->matrix, .single = x.single, to.single, x.data, to.data};
    RILLE_QUEUE_AMG(queue, multiply_plain, &job, self->matrix.rows,
                    rille_row_lanes(self->entries, self->matrix.rows));
}
