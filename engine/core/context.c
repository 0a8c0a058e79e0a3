/* Making and ending contexts, and the list of them in which the shared ones are found. */
#include "core/context.h"
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static rille_context *all_contexts;

/* `wanted` has the device and the choice of a stream. The caller holds list_lock. */
static rille_status open_context(const rille_context *wanted, int64_t memory_limit,
                                 rille_context **out, rille_error *err) {
    RILLE_SCRATCH rille_context *context = NULL;
    int64_t memory;
    RILLE_TRY(RILLE_ALLOCATE(1, &context, err));
    *context = *wanted;
    RILLE_TRY(context->device.backend->open(context, &context->stream, &memory, err));
    context->references = 1;
    context->control = context->shared ? NULL : &context->own_control;
    rille_pool_init(&context->pool, memory_limit && memory_limit < memory ? memory_limit : memory);
    context->next = all_contexts;
    *out = all_contexts = context;
    context = NULL;
    return RILLE_OK;
}

static rille_status create(const char *name, rille_context *wanted, int64_t memory_limit,
                           rille_context **out, rille_error *err) {
    if (memory_limit < 0) return RILLE_INVALID(err, "a memory limit cannot be negative");
    RILLE_TRY(rille_device_find(name, &wanted->device, err));
    if (wanted->is_on_callers_stream && rille_context_is_host(wanted))
        return RILLE_INVALID(err, "only a GPU has streams");
    pthread_mutex_lock(&list_lock);
    const rille_status status = open_context(wanted, memory_limit, out, err);
    pthread_mutex_unlock(&list_lock);
    return status;
}

rille_status rille_context_create(const char *name, int64_t memory_limit, rille_context **out,
                                  rille_error *err) {
    return create(name, &(rille_context){0}, memory_limit, out, err);
}

rille_status rille_context_create_on_stream(const char *name, void *stream, int64_t memory_limit,
                                            rille_context **out, rille_error *err) {
    rille_context wanted = {.is_on_callers_stream = true, .callers_stream = stream};
    return create(name, &wanted, memory_limit, out, err);
}

void *rille_context_stream(const rille_context *context) {
    return rille_context_is_host(context) ? NULL : context->device.backend->handle(context->stream);
}

rille_status rille_context_shared(const char *name, rille_context **out, rille_error *err) {
    rille_device device;
    RILLE_TRY(rille_device_find(name, &device, err));
    pthread_mutex_lock(&list_lock);
    rille_context *context = all_contexts;
    while (context && !(context->shared && strcmp(context->device.name, device.name) == 0))
        context = context->next;
    const rille_status status =
        context
            ? RILLE_OK
            : open_context(&(rille_context){.shared = true, .device = device}, 0, &context, err);
    if (status == RILLE_OK) *out = context;
    pthread_mutex_unlock(&list_lock);
    return status;
}

rille_context *rille_context_retain(rille_context *context) {
    __atomic_add_fetch(&context->references, 1, __ATOMIC_RELAXED);
    return context;
}

void rille_context_release(rille_context *context) {
    if (!context || __atomic_sub_fetch(&context->references, 1, __ATOMIC_ACQ_REL) > 0) return;
    pthread_mutex_lock(&list_lock);
    rille_context **link = &all_contexts;
    while (*link != context) link = &(*link)->next;
    *link = context->next;
    pthread_mutex_unlock(&list_lock);
    rille_context_trim(context);
    context->device.backend->close(context->stream);
    free(context);
}

void rille_context_visit_all(void (*visit)(rille_context *context)) {
    pthread_mutex_lock(&list_lock);
    for (rille_context *context = all_contexts; context; context = context->next) visit(context);
    pthread_mutex_unlock(&list_lock);
}

const char *rille_context_name(const rille_context *context) { return context->device.name; }

rille_status rille_context_sync(rille_context *context, rille_error *err) {
    return context->device.backend->sync(context->stream, err);
}

rille_status rille_sync_all(rille_error *err) {
    rille_status status = RILLE_OK;
    pthread_mutex_lock(&list_lock);
    for (rille_context *context = all_contexts; context && status == RILLE_OK;
         context = context->next) {
        if (context->failed) continue;
        status = rille_context_sync(context, err);
        context->failed = status == RILLE_EDEVICE;
    }
    pthread_mutex_unlock(&list_lock);
    return status;
}

const char *rille_context_busy_device(bool *is_lost) {
    const char *name = "cpu";
    *is_lost = false;
    pthread_mutex_lock(&list_lock);
    for (const rille_context *context = all_contexts; context; context = context->next) {
        if (context->shared && !rille_context_is_host(context)) name = context->device.name;
        *is_lost |= context->failed;
    }
    pthread_mutex_unlock(&list_lock);
    return name;
}

void rille_context_trim(rille_context *context) {
    rille_pool_drain(context);
    context->device.backend->trim(context->stream);
    rille_cache_clear(context);
}
