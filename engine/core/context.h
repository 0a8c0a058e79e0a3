/* The inside of a context: a device, a stream of work on it, and a pool of its memory. */
#ifndef RILLE_CORE_CONTEXT_H
#define RILLE_CORE_CONTEXT_H

#include "core/device.h"
#include "core/pool.h"

typedef struct rille_cached rille_cached;

/* What rille/control.h sets. */
typedef struct {
    bool is_interrupted; /* read and written atomically */
    rille_progress_handler handler;
    void *user;
} rille_control;

struct rille_context {
    int references;
    bool shared;
    bool failed; /* rille_sync_all has reported so */
    rille_device device;
    bool is_on_callers_stream;
    void *callers_stream; /* a cudaStream_t, of which NULL is one too */
    void *stream;         /* the back end's */
    rille_pool pool;
    rille_control *control; /* its `own_control`, or NULL for that of the shared contexts */
    rille_control own_control;
    rille_cached *cache; /* most recently used first */
    rille_context *next; /* in the list of all contexts */
};

/* For a host in which one Ctrl-C stops whatever runs, and one bar shows it. */
static inline void rille_context_follow_shared(rille_context *context) { context->control = NULL; }

static inline bool rille_context_is_host(const rille_context *context) {
    return context->device.backend->kernels == NULL;
}

static inline bool rille_context_same_device(const rille_context *a, const rille_context *b) {
    return a->device.backend == b->device.backend && a->device.index == b->device.index;
}

/* The table of kernels that serves `module` in this context. */
static inline const void *rille_context_kernels(const rille_context *context, const char *module,
                                                const void *on_cpu) {
    return rille_context_is_host(context) ? on_cpu : context->device.backend->kernels(module);
}

/* The same by the naming rule: a rille_MODULE_kernels, which is rille_MODULE_cpu on the CPU. */
#define RILLE_KERNELS(module, context)                                                             \
    ((const rille_##module##_kernels *)rille_context_kernels(context, #module,                     \
                                                             &rille_##module##_cpu))

void rille_context_visit_all(void (*visit)(rille_context *context));

/* The first GPU that was started, or else "cpu"; and whether rille_sync_all has found one lost. */
RILLE_PRIVATE const char *rille_context_busy_device(bool *is_lost);

/* A small cache of things that are slow to make, such as FFT plans. `destroy` tells kinds apart,
 * and the key's bytes tell apart things of one kind. A value stays valid until the next
 * rille_cache_put or rille_context_trim. If putting fails, the value is destroyed. */
typedef void (*rille_destructor)(void *value);
RILLE_PRIVATE void *rille_cache_get(rille_context *context, rille_destructor destroy,
                                    const void *key, size_t key_size);
RILLE_PRIVATE rille_status rille_cache_put(rille_context *context, rille_destructor destroy,
                                           const void *key, size_t key_size, void *value,
                                           rille_error *err);
void rille_cache_clear(rille_context *context);

#endif
