/* The ways to run a task on the CPU. */
#ifndef RILLE_CORE_TASKS_CPU_H
#define RILLE_CORE_TASKS_CPU_H

#include "core/tasks.h"

/* Inlines all that a function calls, into each of its clones. Clang cannot do both. */
#ifdef __clang__
#define RILLE_FLATTENED
#else
#define RILLE_FLATTENED __attribute__((flatten))
#endif

enum { LEAST_PART = 4096, HEAVY_RUN = 32 /* items between looks for an interrupt */ };

static inline bool has_ended(const rille_queue *queue) { return queue->ending && *queue->ending; }

static inline int64_t count_parts(int64_t count) {
    return rille_smaller(rille_parts(count, LEAST_PART), RILLE_MOST_PARTS);
}

#define PRAGMA(text) _Pragma(#text)
#define IN_PARALLEL_IF(condition, sharing) PRAGMA(omp parallel for if (condition) schedule(sharing))

/* Runs the statement for each `part` of the items, which goes from `first` up to `end`. The parts
 * depend on the count alone. */
#define FOR_EACH_PART(count, ...)                                                                  \
    const int64_t parts = count_parts(count);                                                      \
    IN_PARALLEL_IF(parts > 2, static)                                                              \
    for (int64_t part = 0; part < parts; part++) {                                                 \
        const int64_t first = (count)*part / parts, end = (count) * (part + 1) / parts;            \
        __VA_ARGS__;                                                                               \
    }

#define RILLE_TASK_ON_CPU(way, name, type) RILLE_CPU_##way(name, type)

static inline rille_sums add_sums(rille_sums a, rille_sums b) {
    return (rille_sums){a.first + b.first, a.second + b.second};
}

/* Each thread copies the job, so that the compiler knows that no store changes it. */
#define RILLE_CPU_MAP(name, type)                                                                  \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count) {         \
        if (has_ended(queue)) return RILLE_OK;                                                     \
        FOR_EACH_PART(count, const type job = *given;                                              \
                      for (int64_t i = first; i < end; i++) rille_task_##name(&job, i));           \
        return RILLE_OK;                                                                           \
    }
#define RILLE_CPU_GROUP(name, type)                                                                \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count,           \
                             RILLE_UNUSED int width) {                                             \
        if (has_ended(queue)) return RILLE_OK;                                                     \
        FOR_EACH_PART(count, const type job = *given; for (int64_t i = first; i < end; i++)        \
                          rille_task_##name##_end(&job, i, rille_task_##name(&job, i, 0, 1)));     \
        return RILLE_OK;                                                                           \
    }
#define RILLE_CPU_HEAVY(name, type)                                                                \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count) {         \
        if (has_ended(queue)) return RILLE_OK;                                                     \
        const int64_t parts = rille_smaller(rille_parts(count, HEAVY_RUN), RILLE_MOST_PARTS);      \
        IN_PARALLEL_IF(parts > 2, dynamic)                                                         \
        for (int64_t part = 0; part < parts; part++) {                                             \
            const type job = *given;                                                               \
            const int64_t end = count * (part + 1) / parts;                                        \
            for (int64_t i = count * part / parts;                                                 \
                 i < end && !rille_interrupt_pending(queue->context);)                             \
                for (const int64_t look = rille_smaller(i + HEAVY_RUN, end); i < look; i++)        \
                    rille_task_##name(&job, i);                                                    \
        }                                                                                          \
        return rille_interrupt_check(queue->context, queue->err);                                  \
    }
#define RILLE_CPU_TOTAL(name, type)                                                                \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count,           \
                             int width) {                                                          \
        if (has_ended(queue)) return RILLE_OK;                                                     \
        const int64_t parts = count_parts(count);                                                  \
        IN_PARALLEL_IF(count *width > 2L * LEAST_PART, static)                                     \
        for (int64_t k = 0; k < parts * width; k++) {                                              \
            const type job = *given;                                                               \
            const int sum = (int)(k / parts);                                                      \
            const int64_t end = count * (k % parts + 1) / parts;                                   \
            rille_sums own = {0};                                                                  \
            for (int64_t i = count * (k % parts) / parts; i < end; i++)                            \
                own = add_sums(own, rille_task_##name(&job, sum, i));                              \
            queue->parts[k] = own;                                                                 \
        }                                                                                          \
        for (int sum = 0; sum < width; sum++) {                                                    \
            rille_sums total = {0};                                                                \
            for (int64_t k = 0; k < parts; k++)                                                    \
                total = add_sums(total, queue->parts[sum * parts + k]);                            \
            rille_task_##name##_end(given, sum, total);                                            \
        }                                                                                          \
        return RILLE_OK;                                                                           \
    }

#endif
