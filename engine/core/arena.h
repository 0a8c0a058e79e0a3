/* Device memory that is released all together. */
#ifndef RILLE_CORE_ARENA_H
#define RILLE_CORE_ARENA_H

#include "core/array.h"

/* Starts zeroed but for the context, which its memory keeps alive. */
typedef struct {
    rille_context *context;
    rille_array **arrays;
    int64_t count, capacity, bytes;
} rille_arena;

/* Zeroed room for `count` items, stored through `pointer` (a T **). */
rille_status rille_arena_take(rille_arena *arena, int64_t count, size_t size, void *pointer,
                              rille_error *err);
/* The same, uninitialised. */
rille_status rille_arena_reserve(rille_arena *arena, int64_t count, size_t size, void *pointer,
                                 rille_error *err);
/* A copy of host memory. */
rille_status rille_arena_keep(rille_arena *arena, const void *items, int64_t count, size_t size,
                              void *pointer, rille_error *err);
/* Keeps an array alive, and gives its elements. */
rille_status rille_arena_hold(rille_arena *arena, const rille_array *array, void *pointer,
                              rille_error *err);
void rille_arena_clear(rille_arena *arena);

#define RILLE_TAKE(arena, count, pointer, err)                                                     \
    rille_arena_take(arena, count, sizeof **(pointer), pointer, err)
#define RILLE_RESERVE(arena, count, pointer, err)                                                  \
    rille_arena_reserve(arena, count, sizeof **(pointer), pointer, err)
#define RILLE_KEEP(arena, items, count, pointer, err)                                              \
    rille_arena_keep(arena, items, count, sizeof *(items), pointer, err)

#endif
