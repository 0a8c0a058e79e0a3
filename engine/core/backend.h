/* What a kind of device provides to the engine. `stream` is whatever its `open` made. */
#ifndef RILLE_CORE_BACKEND_H
#define RILLE_CORE_BACKEND_H

#include "core/error.h"
#include "rille/context.h"

typedef struct {
    rille_status (*count)(int *devices, rille_error *err);
    /* Fills the model and the memory. */
    rille_status (*describe)(int index, rille_device_info *info, rille_error *err);
    /* The owner has its device and its choice of a stream, and outlives what this makes. */
    rille_status (*open)(const rille_context *owner, void **stream, int64_t *memory,
                         rille_error *err);
    void (*close)(void *stream);
    void *(*handle)(const void *stream); /* GPUs only: the cudaStream_t, */
    int (*ordinal)(const void *stream);  /* and CUDA's own number for the device */

    /* RILLE_ENOMEM needs no message: the pool writes one. */
    rille_status (*allocate)(void *stream, int64_t bytes, void **memory, rille_error *err);
    void (*deallocate)(void *stream, void *memory);
    void (*trim)(void *stream);

    /* Both return once the host's side may be touched again. */
    rille_status (*upload)(void *stream, void *to, const void *from, int64_t bytes,
                           rille_error *err);
    rille_status (*download)(void *stream, void *to, const void *from, int64_t bytes,
                             rille_error *err);
    /* GPUs only: copies from another context of this back end, and waits for the copy. */
    rille_status (*copy)(void *stream, void *to, const void *source_stream, const void *from,
                         int64_t bytes, rille_error *err);
    rille_status (*clear)(void *stream, void *memory, int64_t bytes, rille_error *err);
    rille_status (*sync)(void *stream, rille_error *err);
    void (*sync_device)(void *stream); /* GPUs only: waits for all streams, other libraries' too */

    /* A module's table of kernels. The CPU has no such entry: modules link their own. */
    const void *(*kernels)(const char *module);
} rille_backend;

extern const rille_backend rille_cpu_backend;

/* Loads the CUDA plug-in on first use. It may then still find no GPU. */
RILLE_PRIVATE rille_status rille_cuda_backend(const rille_backend **out, rille_error *err);

/* Where the library lies, and its plug-ins with it. */
const char *rille_library_folder(void);

/* A plug-in's one exported function. It returns NULL to a library from another build. */
typedef const void *(*rille_plugin_entry)(const char *build);

/* Gives what its entry does. It is never unloaded: its runtime may have threads and exit handlers.
 */
rille_status rille_plugin_load(const char *name, const void **table, rille_error *err);

/* memcpy on all threads, since one core cannot fill a memory bus or a GPU's link. */
RILLE_PRIVATE void rille_host_copy(void *to, const void *from, int64_t bytes);

#endif
