/* A solver's simple kernels. Each is written once, as rille_task_NAME in a header, and is listed in
 * the solver's tasks.def as RILLE_TASK(WAY, NAME, its job's type). Each device runs it in one of
 * these ways, over `count` items:
 *
 * - MAP calls it for each item.
 * - HEAVY does the same for items that are each worth a CPU thread. It can be interrupted.
 * - GROUP shares each item among up to `width` lanes, and gives the sum of their results to
 *   rille_task_NAME_end.
 * - TOTAL forms `width` pairs of sums over all the items, in a fixed order, and gives each pair to
 *   rille_task_NAME_end.
 */
#ifndef RILLE_CORE_TASKS_H
#define RILLE_CORE_TASKS_H

#include "core/array.h"

typedef struct {
    double first, second;
} rille_sums;

#define RILLE_MOST_PARTS 1024 /* of one sum */

/* The most parts into which any device cuts a sum. */
static inline int64_t rille_total_parts(int64_t count) {
    return rille_smaller(rille_parts(count, 256), RILLE_MOST_PARTS);
}

/* Work for one context. After a failure further work is dropped, so that a method reads as its
 * formulas do, and the status is looked at when a result is needed. */
typedef struct {
    rille_context *context;
    const void *kernels;   /* the solver's table */
    const int32_t *ending; /* on the device, or NULL. Once it is set, kernels do nothing */
    rille_sums *parts;     /* rille_total_parts for each pair of sums */
    uint32_t *arrivals;    /* a zeroed count for each */
    rille_status status;
    rille_error *err;
} rille_queue;

/* An empty queue for a module's kernels, with no room for sums. */
#define RILLE_QUEUE_FOR(module, own_context, error)                                                \
    ((rille_queue){own_context, RILLE_KERNELS(module, own_context), .err = (error)})

/* Queues one kernel by itself, and gives its status. */
#define RILLE_RUN(module, context, error, kernel, ...)                                             \
    RILLE_KERNELS(module, context)->kernel(&RILLE_QUEUE_FOR(module, context, error), __VA_ARGS__)

/* Adds a kernel to a queue, and gives the queue's status. */
#define RILLE_QUEUE_OF(table, queue, kernel, ...)                                                  \
    ((queue)->status = (queue)->status == RILLE_OK                                                 \
                           ? ((const table *)(queue)->kernels)->kernel(queue, __VA_ARGS__)         \
                           : (queue)->status)

/* Both come after the queue's work, and give its status. */
rille_status rille_queue_upload(rille_queue *queue, void *to, const void *from, int64_t bytes);
rille_status rille_queue_download(rille_queue *queue, void *to, const void *from, int64_t bytes);

/* Meanings of RILLE_TASK: a member of the table of kernels, and the value that fills it. */
#define RILLE_TASK_ENTRY(way, name, job)                                                           \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses): g++ warns of them */                            \
    rille_status (*name)(const rille_queue *, const job *, RILLE_SIZES_OF_##way);
#define RILLE_TASK_NAME(way, name, job) name,

#define RILLE_SIZES_OF_MAP int64_t count
#define RILLE_SIZES_OF_HEAVY int64_t count
#define RILLE_SIZES_OF_GROUP int64_t count, int width
#define RILLE_SIZES_OF_TOTAL int64_t count, int width

#endif
