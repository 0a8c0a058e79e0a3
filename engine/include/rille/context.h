/* Devices, and contexts on them. A context is one stream of work with one pool of memory.
 * Queue work on a context from one thread at a time; any thread may release its arrays. */
#ifndef RILLE_CONTEXT_H
#define RILLE_CONTEXT_H

#include "rille/status.h"
#include <stdbool.h>
#include <stdint.h>

typedef struct rille_context rille_context; /* opaque, reference counted */

typedef struct {
    char name[16]; /* "cpu", "cuda:0" */
    char model[256];
    int64_t memory; /* bytes */
} rille_device_info;

/* Device 0 is the CPU and the GPUs follow. Counting them loads the CUDA plug-in. */
RILLE_API int rille_device_count(void);
RILLE_API rille_status rille_device_describe(int device, rille_device_info *info, rille_error *err);

/* The process's common context on "cpu", "cuda" or "cuda:N". NULL names the default device:
 * RILLE_DEVICE, else the first GPU, else the CPU. It lives until exit and needs no release. */
RILLE_API rille_status rille_context_shared(const char *name, rille_context **out,
                                            rille_error *err);

/* A further context whose arrays may take at most memory_limit bytes (0: the device's memory).
 * Drop it with rille_context_release. */
RILLE_API rille_status rille_context_create(const char *name, int64_t memory_limit,
                                            rille_context **out, rille_error *err);
/* The same on a GPU, with all its work queued on the caller's cudaStream_t. The stream must be of
 * that device's primary CUDA context, and must outlast this context and its arrays. */
RILLE_API rille_status rille_context_create_on_stream(const char *name, void *stream,
                                                      int64_t memory_limit, rille_context **out,
                                                      rille_error *err);
RILLE_API rille_context *rille_context_retain(rille_context *context);
RILLE_API void rille_context_release(rille_context *context); /* accepts NULL */

RILLE_API const char *rille_context_name(const rille_context *context);
/* The cudaStream_t on which its work is queued; NULL on the CPU. */
RILLE_API void *rille_context_stream(const rille_context *context);

/* Waits for all queued work, and reports any failure of it. */
RILLE_API rille_status rille_context_sync(rille_context *context, rille_error *err);

/* The same for every context that is open. It starts no device, and reports a lost one once. */
RILLE_API rille_status rille_sync_all(rille_error *err);

typedef struct {
    int64_t live;   /* bytes held by arrays */
    int64_t peak;   /* the most that live has been since the last reset */
    int64_t pooled; /* bytes kept for reuse */
    int64_t limit;  /* the most that live may be */
    int64_t arrays; /* live allocations; views share one */
} rille_memory_info;

RILLE_API rille_memory_info rille_context_memory(rille_context *context, bool reset_peak);

/* Gives pooled memory and cached plans back to the device. */
RILLE_API void rille_context_trim(rille_context *context);

/* For hosts with a garbage collector, which cannot see array bytes. A collection is due once any
 * context's live bytes have doubled since the last. Report each collection; `starved` says that it
 * followed RILLE_ENOMEM, and trims every context too. */
RILLE_API bool rille_collection_due(void);
RILLE_API void rille_collection_done(bool starved);

#endif
