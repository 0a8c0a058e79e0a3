#include "core/context.h"
#include <stdlib.h>
#include <string.h>

enum { CAPACITY = 32 };

struct rille_cached {
    rille_cached *next;
    rille_destructor destroy;
    void *value;
    size_t key_size;
    char key[];
};

void *rille_cache_get(rille_context *context, rille_destructor destroy, const void *key,
                      size_t key_size) {
    for (rille_cached **link = &context->cache; *link; link = &(*link)->next) {
        rille_cached *entry = *link;
        if (entry->destroy != destroy || entry->key_size != key_size) continue;
        if (memcmp(entry->key, key, key_size) != 0) continue;
        *link = entry->next;
        entry->next = context->cache;
        context->cache = entry;
        return entry->value;
    }
    return NULL;
}

static void keep_newest(rille_context *context, int count) {
    rille_cached **link = &context->cache;
    for (; *link && count > 0; count--) link = &(*link)->next;
    while (*link) {
        rille_cached *entry = *link;
        *link = entry->next;
        entry->destroy(entry->value);
        free(entry);
    }
}

rille_status rille_cache_put(rille_context *context, rille_destructor destroy, const void *key,
                             size_t key_size, void *value, rille_error *err) {
    rille_cached *entry;
    const rille_status status = rille_host_allocate(1, sizeof *entry + key_size, &entry, err);
    if (status != RILLE_OK) {
        destroy(value);
        return status;
    }
    *entry = (rille_cached){context->cache, destroy, value, key_size};
    memcpy(entry->key, key, key_size);
    context->cache = entry;
    keep_newest(context, CAPACITY);
    return RILLE_OK;
}

void rille_cache_clear(rille_context *context) { keep_newest(context, 0); }
