/* The order in which a solver eliminates its rows, and how its threads share them. */
#ifndef RILLE_SPARSE_ORDERING_H
#define RILLE_SPARSE_ORDERING_H

#include "sparse/csr.h"
#include "sparse/settings.h"

#define RILLE_ROWS_FOR_THREADS 10000 /* with fewer, a pass over a pattern takes one thread */

/* On the host. Both are NULL where no row moves. */
typedef struct {
    int32_t *order;    /* the row at each place */
    int32_t *position; /* its inverse */
} rille_row_order;

void rille_row_order_clear(rille_row_order *rows);
#define RILLE_ROW_ORDER __attribute__((cleanup(rille_row_order_clear)))

rille_status rille_order_elimination(const rille_csr *pattern, const rille_sparse_settings *opts,
                                     rille_row_order *out, rille_error *err);

/* From here on, patterns are on the host and in the order of elimination. */

/* Fills the levels of the forward sweep, and gives their number. With `both_sweeps` it raises
 * those, until they also serve the backward sweep when they are taken from the last. */
int32_t rille_find_levels(const rille_csr *pattern, bool both_sweeps, int32_t *level);

/* Plans a GPU's work on the factors of `pattern`, from its forward levels, which it overwrites.
 * Where the layout is interleaved it cuts slices that also suit `matrix`, and moves the rows. */
rille_status rille_bands_create(rille_arena *arena, const rille_csr *pattern,
                                const rille_csr *matrix, int32_t *level, rille_slicing *layout,
                                rille_bands *out, rille_row_order *moved, rille_error *err);

/* Plans the CPU's likewise. */
rille_status rille_chunks_create(rille_arena *arena, const rille_csr *pattern, int block,
                                 const int32_t *level, int32_t level_count, rille_chunks *out,
                                 rille_error *err);

/* Does the rows from `first` up to `end`: forwards for the lower side, and else backwards. */
typedef void rille_chunk_work(const void *job, int side, int32_t first, int32_t end);
/* Does all the rows, each after those that its blocks on that side name. */
void rille_chunks_run(const rille_chunks *chunks, int32_t rows, int side, rille_chunk_work *work,
                      const void *job);

#endif
