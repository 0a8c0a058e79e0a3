/* The order in which a solver eliminates its rows, and that in which it stores them. */
#ifndef RILLE_SPARSE_ORDERING_H
#define RILLE_SPARSE_ORDERING_H

#include "sparse/csr.h"
#include "sparse/settings.h"

/* On the host. Starts zeroed. */
typedef struct {
    int32_t *order;    /* the caller's row at each place */
    int32_t *position; /* its inverse */
    int32_t *level;    /* at each place; no two rows of a level depend on each other */
    int32_t level_count, forward_levels;
} rille_row_order;

/* With `by_level` the rows are stored level by level, which leaves the factors as they were. */
rille_status rille_order_rows(const rille_csr *pattern, const rille_sparse_settings *opts,
                              bool by_level, rille_row_order *out, rille_error *err);
void rille_row_order_clear(rille_row_order *rows);

#define RILLE_LENGTH_CLASSES 4

/* Rows of one class share a slice without much padding. Those of the last get a slice each. */
static inline int rille_length_class(const rille_csr *pattern, int32_t row) {
    const int32_t length = pattern->start[row + 1] - pattern->start[row];
    return (length > 9) + (length > 27) + (length > 64);
}

#endif
