/* Failing, and cleaning up on the way out. Nothing in the engine long-jumps, so cleanup attributes
 * always run. */
#ifndef RILLE_CORE_ERROR_H
#define RILLE_CORE_ERROR_H

#include "rille/control.h"
#include <stddef.h>

/* Exported for the plug-ins, which are built with the library, and for nobody else. */
#define RILLE_PRIVATE RILLE_API

RILLE_PRIVATE void rille_error_set(rille_error *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Macros, so that the compiler and the analyser see which status comes back. */
#define RILLE_FAIL(err, status, ...) (rille_error_set(err, __VA_ARGS__), status)
#define RILLE_INVALID(err, ...) RILLE_FAIL(err, RILLE_EINVAL, __VA_ARGS__)

#define RILLE_TRY(call)                                                                            \
    do {                                                                                           \
        const rille_status tried_ = (call);                                                        \
        if (tried_ != RILLE_OK) return tried_;                                                     \
    } while (0)

/* What must hold whatever the caller does. Only the sanitizers' build checks it. */
#ifdef RILLE_ASSERTIONS
#include <assert.h>
#define RILLE_ASSERT(condition) assert(condition)
#else
#define RILLE_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#define RILLE_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Puts "subject: " before the message of a failure, and passes the status on. */
rille_status rille_error_about(const char *subject, rille_status status, rille_error *err);

/* Zeroed host memory for `count` items, stored through `pointer` (a T **). Release it with free. */
RILLE_PRIVATE rille_status rille_host_allocate(int64_t count, size_t size, void *pointer,
                                               rille_error *err);
/* The same in bytes and not zeroed, for what is made at every call. */
rille_status rille_host_allocate_raw(int64_t bytes, void *pointer, rille_error *err);
/* Makes room for `count` items in *pointer, at least doubling *capacity when it must grow. */
rille_status rille_host_reserve(int64_t count, size_t size, void *pointer, int64_t *capacity,
                                rille_error *err);

/* The same two for items of the type that *pointer points to. */
#define RILLE_ALLOCATE(count, pointer, err)                                                        \
    rille_host_allocate(count, sizeof **(pointer), pointer, err)
#define RILLE_GROW(count, pointer, capacity, err)                                                  \
    rille_host_reserve(count, sizeof **(pointer), pointer, capacity, err)
/* Frees each of several pointers. */
#define RILLE_FREE(...)                                                                            \
    rille_host_free((void *const[]){__VA_ARGS__}, RILLE_COUNT_OF(((void *const[]){__VA_ARGS__})))
void rille_host_free(void *const *pointers, int count);

/* Marks a pointer to host memory that is freed when it leaves scope. */
RILLE_PRIVATE void rille_scratch_free(void *pointer);
#define RILLE_SCRATCH __attribute__((cleanup(rille_scratch_free)))

/* Work that is skipped for a pending interrupt must be followed by this, for the same context. */
RILLE_PRIVATE rille_status rille_interrupt_check(const rille_context *context, rille_error *err);

/* A short text returned by value, for use inside a message. */
typedef struct {
    char text[176];
} rille_phrase;

RILLE_PRIVATE rille_phrase rille_bytes_phrase(int64_t bytes); /* "1.5 GiB" */

#endif
