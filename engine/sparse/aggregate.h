/* Choosing the next level of an algebraic multigrid, by matching rows in pairs. */
#ifndef RILLE_SPARSE_AGGREGATE_H
#define RILLE_SPARSE_AGGREGATE_H

#include "sparse/csr.h"

/* Two passes of matching. aggregate[row] becomes a row of `coarse`, or -1 for a row without
 * neighbours; entry[k] becomes the coarse entry to which entry k is added, or -1. */
rille_status rille_aggregate(const rille_context *context, const rille_csr *matrix,
                             int32_t *aggregate, int32_t *entry, rille_csr *coarse,
                             rille_error *err);

#endif
