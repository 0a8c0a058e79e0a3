#include "sparse/arena.h"
#include <stdlib.h>
#include <string.h>

static rille_status add(rille_arena *arena, const void *items, int64_t bytes, void *pointer,
                        rille_error *err) {
    RILLE_TRY(rille_host_reserve(arena->count + 1, sizeof *arena->arrays, &arena->arrays,
                                 &arena->capacity, err));
    rille_array **array = &arena->arrays[arena->count];
    RILLE_TRY(
        items ? rille_array_from_host(arena->context, RILLE_UINT8, RILLE_SHAPE(bytes), items, array,
                                      err)
              : rille_array_create(arena->context, RILLE_UINT8, RILLE_SHAPE(bytes), array, err));
    arena->count++;
    arena->bytes += bytes;
    memcpy(pointer, &(*array)->data, sizeof(void *));
    return items ? RILLE_OK : rille_array_clear(*array, err);
}

rille_status rille_arena_take(rille_arena *arena, int64_t count, size_t size, void *pointer,
                              rille_error *err) {
    return add(arena, NULL, count * (int64_t)size, pointer, err);
}

rille_status rille_arena_keep(rille_arena *arena, const void *items, int64_t count, size_t size,
                              void *pointer, rille_error *err) {
    return add(arena, items, count * (int64_t)size, pointer, err);
}

rille_status rille_arena_keep_csr(rille_arena *arena, const rille_csr *csr, rille_csr *out,
                                  rille_error *err) {
    *out = (rille_csr){csr->rows};
    RILLE_TRY(RILLE_KEEP(arena, csr->start, csr->rows + 1, &out->start, err));
    RILLE_TRY(RILLE_KEEP(arena, csr->column, rille_csr_entries(csr), &out->column, err));
    return csr->values ? RILLE_KEEP(arena, csr->values, rille_csr_entries(csr), &out->values, err)
                       : RILLE_OK;
}

void rille_arena_clear(rille_arena *arena) {
    for (int64_t k = 0; k < arena->count; k++) rille_array_release(arena->arrays[k]);
    free(arena->arrays);
    *arena = (rille_arena){arena->context};
}

rille_status rille_queue_upload(rille_queue *queue, void *to, const void *from, int64_t bytes) {
    RILLE_TRY(queue->status);
    const rille_context *context = queue->context;
    return queue->status =
               context->device.backend->upload(context->stream, to, from, bytes, queue->err);
}

rille_status rille_queue_download(rille_queue *queue, void *to, const void *from, int64_t bytes) {
    RILLE_TRY(queue->status);
    const rille_context *context = queue->context;
    return queue->status =
               context->device.backend->download(context->stream, to, from, bytes, queue->err);
}

int rille_lanes_for(int64_t entries, int64_t rows) {
    int lanes = 1;
    while (lanes < 32 && (int64_t)2 * lanes * rows <= entries) lanes *= 2;
    return lanes;
}
