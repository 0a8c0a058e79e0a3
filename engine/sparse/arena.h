/* Device memory that is released all together. */
#ifndef RILLE_SPARSE_ARENA_H
#define RILLE_SPARSE_ARENA_H

#include "sparse/csr.h"

/* Starts zeroed but for the context, which its memory keeps alive. */
typedef struct {
    rille_context *context;
    rille_array **arrays;
    int64_t count, capacity, bytes;
} rille_arena;

/* Zeroed room for `count` items, stored through `pointer` (a T **). */
rille_status rille_arena_take(rille_arena *arena, int64_t count, size_t size, void *pointer,
                              rille_error *err);
/* A copy of host memory. */
rille_status rille_arena_keep(rille_arena *arena, const void *items, int64_t count, size_t size,
                              void *pointer, rille_error *err);
rille_status rille_arena_keep_csr(rille_arena *arena, const rille_csr *csr, rille_csr *out,
                                  rille_error *err);
void rille_arena_clear(rille_arena *arena);

#define RILLE_TAKE(arena, count, pointer, err)                                                     \
    rille_arena_take(arena, count, sizeof **(pointer), pointer, err)
#define RILLE_KEEP(arena, items, count, pointer, err)                                              \
    rille_arena_keep(arena, items, count, sizeof *(items), pointer, err)

/* Both come after the queue's work, and give its status. */
rille_status rille_queue_upload(rille_queue *queue, void *to, const void *from, int64_t bytes);
rille_status rille_queue_download(rille_queue *queue, void *to, const void *from, int64_t bytes);

/* How many lanes should share each row: a power of two that suits their mean length. */
int rille_lanes_for(int64_t entries, int64_t rows);

#endif
