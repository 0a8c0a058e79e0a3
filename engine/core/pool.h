/* A context's memory. Released blocks are kept for the next request of the same size, which is safe
 * without waiting because all of a context's work is in one stream. */
#ifndef RILLE_CORE_POOL_H
#define RILLE_CORE_POOL_H

#include "core/backend.h"
#include "rille/array.h"
#include <pthread.h>

typedef struct rille_block {
    void *memory;
    int64_t bytes;
    int references; /* arrays that view it */
    int64_t writes; /* that users have made, by which a sweep sees that an array has changed */
    void
        *last_array; /* while pooled: the host memory of the array that held it, for the next one */
    struct rille_block *next;
    bool is_lent;                 /* by DLPack, so that work on other streams may use it */
    bool is_wrapped;              /* the memory is a caller's, and is never pooled */
    rille_memory_release release; /* or NULL; it gives such memory back */
    void *user;
} rille_block;

typedef struct {
    pthread_mutex_t lock;
    rille_memory_info usage;
    int64_t collect_above;  /* live bytes past which a garbage collection is due */
    rille_block *spare[64]; /* by the highest set bit of their size */
} rille_pool;

void rille_pool_init(rille_pool *pool, int64_t limit);
rille_status rille_pool_take(rille_context *context, int64_t bytes, rille_block **out,
                             rille_error *err);
void rille_pool_give_back(rille_context *context, rille_block *block);
/* Returns every spare block to the back end. */
void rille_pool_drain(rille_context *context);
/* Takes the bytes now live as the level after a collection. */
void rille_pool_rebase(rille_pool *pool);

#endif
