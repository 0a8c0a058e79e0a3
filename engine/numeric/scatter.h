/* Writing to chosen places. Reading from them needs no kernel: it is a table look-up. */
#ifndef RILLE_NUMERIC_SCATTER_H
#define RILLE_NUMERIC_SCATTER_H

#include "core/array.h"

/* target[chosen[i] + rest[b][a]] = values[b][i][a], for `count` elements in all. */
typedef struct {
    void *target;
    const void *values;
    bool one_value; /* values[0] serves for all */
    int element_size;
    const int64_t *chosen, *rest;
    const int64_t *order; /* sorts `chosen`, so that only the last of equals is written; or NULL */
    int64_t chosen_count, after_count, count;
} rille_scatter;

typedef struct {
    rille_status (*scatter)(rille_context *context, const rille_scatter *job, rille_error *err);
} rille_scatter_kernels;

RILLE_ELEMENT void rille_scatter_element(const rille_scatter *job, int64_t element) {
    const int64_t after = element % job->after_count, line = element / job->after_count;
    const int64_t rank = line % job->chosen_count, before = line / job->chosen_count;
    const int64_t i = job->order ? job->order[rank] : rank;
    if (job->order && rank + 1 < job->chosen_count &&
        job->chosen[job->order[rank + 1]] == job->chosen[i])
        return;
    const int64_t to = job->chosen[i] + job->rest[before * job->after_count + after];
    const int64_t from = job->one_value ? 0 : element + (i - rank) * job->after_count;
    /* Words, and not floats, so that every bit of a NaN is kept. */
    if (job->element_size == 1) ((uint8_t *)job->target)[to] = ((const uint8_t *)job->values)[from];
    for (int word = 0, words = job->element_size / 4; word < words; word++)
        ((uint32_t *)job->target)[to * words + word] =
            ((const uint32_t *)job->values)[from * words + word];
}

#ifndef __cplusplus
extern const rille_scatter_kernels rille_scatter_cpu;
#endif

#endif
