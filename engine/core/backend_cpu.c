/* The CPU as a back end. Its work is done at once, so it has no stream to wait for. */
#include "core/backend.h"
#include "core/memory_limit.h"
#include "core/portable.h"
#include "core/threads.h"
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, THREAD_SHARE = 256 << 10 };

void rille_host_copy(void *to, const void *from, int64_t bytes) {
    if (bytes <= THREAD_SHARE) {
        memcpy(to, from, bytes);
        return;
    }
#pragma omp parallel for
    for (int64_t at = 0; at < bytes; at += THREAD_SHARE)
        memcpy((char *)to + at, (const char *)from + at, rille_smaller(THREAD_SHARE, bytes - at));
}

static rille_status count(int *devices, RILLE_UNUSED rille_error *err) {
    *devices = 1;
    return RILLE_OK;
}

static rille_status describe(RILLE_UNUSED int index, rille_device_info *info, rille_error *err) {
    const int threads = omp_get_max_threads();
    snprintf(info->model, sizeof info->model, "CPU, %d thread%s", threads, threads > 1 ? "s" : "");
    return rille_host_memory_limit(&info->memory, err);
}

static rille_status open_stream(RILLE_UNUSED const rille_context *owner, void **stream,
                                int64_t *memory, rille_error *err) {
    *stream = NULL;
    return rille_host_memory_limit(memory, err);
}

static void do_nothing(RILLE_UNUSED void *stream) {}

/* Page faults cost more than arithmetic on fresh memory, and huge pages have far fewer. */
static rille_status allocate(RILLE_UNUSED void *stream, int64_t bytes, void **memory,
                             RILLE_UNUSED rille_error *err) {
    const bool huge = bytes >= HUGE_PAGE;
    if (posix_memalign(memory, huge ? HUGE_PAGE : RILLE_CACHE_LINE, bytes) != 0)
        return RILLE_ENOMEM;
    if (huge) madvise(*memory, bytes, MADV_HUGEPAGE);
    return RILLE_OK;
}

static void deallocate(RILLE_UNUSED void *stream, void *memory) { free(memory); }

static rille_status copy(RILLE_UNUSED void *stream, void *to, const void *from, int64_t bytes,
                         RILLE_UNUSED rille_error *err) {
    rille_host_copy(to, from, bytes);
    return RILLE_OK;
}

static rille_status clear(RILLE_UNUSED void *stream, void *memory, int64_t bytes,
                          RILLE_UNUSED rille_error *err) {
#pragma omp parallel for if (bytes > THREAD_SHARE)
    for (int64_t at = 0; at < bytes; at += THREAD_SHARE)
        memset((char *)memory + at, 0, rille_smaller(THREAD_SHARE, bytes - at));
    return RILLE_OK;
}

static rille_status wait_for_work(RILLE_UNUSED void *stream, RILLE_UNUSED rille_error *err) {
    return RILLE_OK;
}

const rille_backend rille_cpu_backend = {
    .count = count,
    .describe = describe,
    .open = open_stream,
    .close = do_nothing,
    .allocate = allocate,
    .deallocate = deallocate,
    .trim = do_nothing,
    .upload = copy,
    .download = copy,
    .clear = clear,
    .sync = wait_for_work,
};
