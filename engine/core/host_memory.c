/* Checked allocation of the engine's own bookkeeping. Array elements come from pool.c. */
#include "core/probe.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

static rille_status exhausted(int64_t count, size_t size, rille_error *err) {
    return RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory, with %s more to allocate",
                      rille_bytes_phrase((int64_t)fmin((double)count * (double)size, 0x1p62)).text);
}

static bool is_refused(void) { return rille_probe_strikes(RILLE_AT_ALLOCATION); }

rille_status rille_host_allocate_raw(int64_t bytes, void *pointer, rille_error *err) {
    void *memory = is_refused() ? NULL : malloc(bytes > 0 ? (size_t)bytes : 1);
    memcpy(pointer, &memory, sizeof memory);
    return memory ? RILLE_OK : exhausted(bytes, 1, err);
}

rille_status rille_host_allocate(int64_t count, size_t size, void *pointer, rille_error *err) {
    void *memory = is_refused() ? NULL : calloc(count > 0 ? (size_t)count : 1, size);
    memcpy(pointer, &memory, sizeof memory);
    return memory ? RILLE_OK : exhausted(count, size, err);
}

rille_status rille_host_reserve(int64_t count, size_t size, void *pointer, int64_t *capacity,
                                rille_error *err) {
    if (count <= *capacity) return RILLE_OK;
    int64_t grown = *capacity < 4 ? 8 : 2 * *capacity;
    if (grown < count) grown = count;
    void *memory;
    memcpy(&memory, pointer, sizeof memory);
    memory = is_refused() ? NULL : reallocarray(memory, (size_t)grown, size);
    if (!memory) return exhausted(grown, size, err);
    memcpy(pointer, &memory, sizeof memory);
    *capacity = grown;
    return RILLE_OK;
}

void rille_scratch_free(void *pointer) {
    void *memory;
    memcpy(&memory, pointer, sizeof memory);
    free(memory);
}

void rille_host_free(void *const *pointers, int count) {
    for (int k = 0; k < count; k++) free(pointers[k]);
}
