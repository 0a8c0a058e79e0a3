#include "core/context.h"
#include "core/portable.h"
#include "core/probe.h"
#include <stdatomic.h>
#include <stdlib.h>

enum { SMALL_STEP = 512, LARGE_STEP = 2 << 20, SEARCH_DEPTH = 32 };

static atomic_bool collection_due;

bool rille_collection_due(void) { return atomic_load(&collection_due); }

void rille_pool_rebase(rille_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    const int64_t limit = pool->usage.limit;
    const int64_t least = rille_smaller(limit / 4, rille_larger(256 << 20, limit / 128));
    pool->collect_above = rille_larger(least, 2 * pool->usage.live);
    pthread_mutex_unlock(&pool->lock);
}

static void rebase(rille_context *context) { rille_pool_rebase(&context->pool); }

void rille_collection_done(bool starved) {
    atomic_store(&collection_due, false);
    rille_context_visit_all(rebase);
    if (starved) rille_context_visit_all(rille_context_trim);
}

void rille_pool_init(rille_pool *pool, int64_t limit) {
    *pool = (rille_pool){.lock = PTHREAD_MUTEX_INITIALIZER, .usage.limit = limit};
    rille_pool_rebase(pool);
}

static int64_t block_size(int64_t bytes) {
    const int64_t step = bytes < 8 * (int64_t)LARGE_STEP ? SMALL_STEP : LARGE_STEP;
    return rille_larger(1, rille_parts(bytes, step)) * step;
}

static rille_block **shelf(rille_pool *pool, int64_t bytes) {
    return &pool->spare[63 - __builtin_clzll(bytes)];
}

static rille_block *reuse(rille_pool *pool, int64_t bytes) {
    rille_block **link = shelf(pool, bytes);
    for (int depth = 0; *link && depth < SEARCH_DEPTH; depth++, link = &(*link)->next) {
        rille_block *block = *link;
        if (block->bytes != bytes) continue;
        *link = block->next;
        pool->usage.pooled -= bytes;
        return block;
    }
    return NULL;
}

static void discard(rille_context *context, rille_block *block) {
    context->device.backend->deallocate(context->stream, block->memory);
    free(block->last_array);
    free(block);
}

static void drain(rille_context *context) {
    rille_pool *pool = &context->pool;
    for (int i = 0; i < RILLE_COUNT_OF(pool->spare); i++)
        while (pool->spare[i]) {
            rille_block *block = pool->spare[i];
            pool->spare[i] = block->next;
            discard(context, block);
        }
    pool->usage.pooled = 0;
}

void rille_pool_drain(rille_context *context) {
    pthread_mutex_lock(&context->pool.lock);
    drain(context);
    pthread_mutex_unlock(&context->pool.lock);
}

/* The limit also stops the CPU from promising more than the machine has, which the system would
 * grant now and punish later by killing the process. */
static rille_status allocate(rille_context *context, int64_t bytes, rille_block **out,
                             rille_error *err) {
    const rille_backend *backend = context->device.backend;
    const rille_memory_info *usage = &context->pool.usage;
    if (bytes > usage->limit - usage->live) return RILLE_ENOMEM;
    if (bytes > usage->limit - usage->live - usage->pooled) drain(context);
    rille_block *block;
    RILLE_TRY(rille_host_allocate(1, sizeof *block, &block, err));
    block->bytes = bytes;
    rille_status status = backend->allocate(context->stream, bytes, &block->memory, err);
    if (status == RILLE_ENOMEM) {
        drain(context);
        backend->trim(context->stream);
        status = backend->allocate(context->stream, bytes, &block->memory, err);
    }
    if (status == RILLE_OK) *out = block;
    if (status != RILLE_OK) free(block);
    return status;
}

static rille_status does_not_fit(const rille_context *context, int64_t bytes, rille_error *err) {
    const rille_memory_info *usage = &context->pool.usage;
    return RILLE_FAIL(err, RILLE_ENOMEM,
                      "%s does not fit on %s (%s in all, %s in %lld live arrays); "
                      "free some with a:free()",
                      rille_bytes_phrase(bytes).text, context->device.name,
                      rille_bytes_phrase(usage->limit).text, rille_bytes_phrase(usage->live).text,
                      (long long)usage->arrays);
}

rille_status rille_pool_take(rille_context *context, int64_t bytes, rille_block **out,
                             rille_error *err) {
    rille_pool *pool = &context->pool;
    const int64_t size = block_size(bytes);
    pthread_mutex_lock(&pool->lock);
    const bool is_refused = rille_probe_strikes(RILLE_AT_ALLOCATION);
    *out = is_refused ? NULL : reuse(pool, size);
    rille_status status = *out         ? RILLE_OK
                          : is_refused ? RILLE_ENOMEM
                                       : allocate(context, size, out, err);
    if (status == RILLE_ENOMEM) status = does_not_fit(context, bytes, err);
    if (status == RILLE_OK) {
        pool->usage.arrays++;
        pool->usage.live += size;
        pool->usage.peak = rille_larger(pool->usage.peak, pool->usage.live);
        if (pool->usage.live > pool->collect_above) atomic_store(&collection_due, true);
    }
    pthread_mutex_unlock(&pool->lock);
    return status;
}

/* The pool starts afresh when full, so that sizes no longer asked for do not stay for ever. */
void rille_pool_give_back(rille_context *context, rille_block *block) {
    rille_pool *pool = &context->pool;
    pthread_mutex_lock(&pool->lock);
    pool->usage.arrays--;
    pool->usage.live -= block->bytes;
    const int64_t capacity = rille_smaller(pool->usage.limit / 8, 2 * pool->collect_above);
    if (block->bytes > capacity) {
        discard(context, block);
    } else {
        if (pool->usage.pooled + block->bytes > capacity) drain(context);
        rille_block **link = shelf(pool, block->bytes);
        block->next = *link;
        *link = block;
        pool->usage.pooled += block->bytes;
    }
    pthread_mutex_unlock(&pool->lock);
}

rille_memory_info rille_context_memory(rille_context *context, bool reset_peak) {
    rille_pool *pool = &context->pool;
    pthread_mutex_lock(&pool->lock);
    const rille_memory_info usage = pool->usage;
    if (reset_peak) pool->usage.peak = usage.live;
    pthread_mutex_unlock(&pool->lock);
    return usage;
}
