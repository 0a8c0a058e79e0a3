#include "core/arena.h"
#include <stdlib.h>
#include <string.h>

rille_status rille_arena_hold(rille_arena *arena, const rille_array *array, void *pointer,
                              rille_error *err) {
    RILLE_TRY(rille_host_reserve(arena->count + 1, sizeof *arena->arrays, &arena->arrays,
                                 &arena->capacity, err));
    arena->arrays[arena->count++] = rille_array_retain(array);
    arena->bytes += rille_array_bytes(array);
    memcpy(pointer, &array->data, sizeof(void *));
    return RILLE_OK;
}

static rille_status add(rille_arena *arena, const void *items, int64_t bytes, void *pointer,
                        rille_error *err) {
    RILLE_OWNED rille_array *array = NULL;
    RILLE_TRY(
        items ? rille_array_from_host(arena->context, RILLE_UINT8, RILLE_SHAPE(bytes), items,
                                      &array, err)
              : rille_array_create(arena->context, RILLE_UINT8, RILLE_SHAPE(bytes), &array, err));
    return rille_arena_hold(arena, array, pointer, err);
}

rille_status rille_arena_reserve(rille_arena *arena, int64_t count, size_t size, void *pointer,
                                 rille_error *err) {
    return add(arena, NULL, count * (int64_t)size, pointer, err);
}

rille_status rille_arena_take(rille_arena *arena, int64_t count, size_t size, void *pointer,
                              rille_error *err) {
    RILLE_TRY(rille_arena_reserve(arena, count, size, pointer, err));
    return rille_array_clear(arena->arrays[arena->count - 1], err);
}

rille_status rille_arena_keep(rille_arena *arena, const void *items, int64_t count, size_t size,
                              void *pointer, rille_error *err) {
    return add(arena, items, count * (int64_t)size, pointer, err);
}

void rille_arena_clear(rille_arena *arena) {
    for (int64_t k = 0; k < arena->count; k++) rille_array_release(arena->arrays[k]);
    free(arena->arrays);
    *arena = (rille_arena){arena->context};
}
