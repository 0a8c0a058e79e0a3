/* Cutting a pattern into slices, on a device. */
#ifndef RILLE_SPARSE_LAYOUT_H
#define RILLE_SPARSE_LAYOUT_H

#include "sparse/csr.h"
#include "sparse/ordering.h"

/* A pattern in the solver's order, on the host. Starts zeroed. */
typedef struct {
    rille_csr pattern;
    int32_t *source; /* the caller's block for each entry */
} rille_ordered;

void rille_ordered_clear(rille_ordered *ordered);
#define RILLE_ORDERED __attribute__((cleanup(rille_ordered_clear)))

/* Whether ILU0 would change any block off the diagonal. */
bool rille_has_triangles(const rille_csr *pattern);

/* A slice has up to `height` rows, all of one level. */
rille_status rille_slicing_create(rille_arena *arena, const rille_ordered *ordered,
                                  const rille_row_order *rows, int block, int height,
                                  rille_slicing *out, rille_error *err);
/* Room for values. */
rille_status rille_blocks_create(rille_arena *arena, const rille_slicing *layout, bool single,
                                 rille_blocks *out, rille_error *err);

#endif
