/* From a pattern on the host to slices on a device. */
#ifndef RILLE_SPARSE_LAYOUT_H
#define RILLE_SPARSE_LAYOUT_H

#include "sparse/ordering.h"

/* A matrix's pattern, or one that has been made from it. */
typedef struct {
    rille_csr pattern;
    int32_t *source;            /* the matrix's block for each entry, or -1; NULL for its own */
    const rille_sparse *matrix; /* which owns the pattern; NULL if this does */
} rille_derived;

void rille_derived_clear(rille_derived *derived);
#define RILLE_DERIVED __attribute__((cleanup(rille_derived_clear)))

/* Adds the fill of ILU(`fill`) to a pattern in the order of elimination. It is refused if there
 * would be more than `most` blocks. */
rille_status rille_fill_pattern(const rille_context *context, const rille_csr *pattern, int fill,
                                int64_t most, rille_derived *out, rille_error *err);

/* Completes a layout whose rows have been cut into slices. `position` is on the device. */
rille_status rille_slicing_fill(rille_arena *arena, rille_queue *queue,
                                const rille_derived *derived, const int32_t *position,
                                rille_slicing *layout);
/* Sets the job's `closes`. If it shares A's blocks, the slices that change get homes of their own.
 */
rille_status rille_find_triangles(rille_arena *arena, rille_queue *queue, rille_factor_job *job);
/* Room for values. */
rille_status rille_blocks_create(rille_arena *arena, const rille_slicing *layout, bool single,
                                 rille_blocks *out, rille_error *err);

#endif
