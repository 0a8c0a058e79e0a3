/* Aggregation multigrid for CPR's pressure system. The aggregates are chosen on the host; new
 * values and the V-cycle stay on the device. */
#ifndef RILLE_SPARSE_MULTIGRID_H
#define RILLE_SPARSE_MULTIGRID_H

#include "sparse/csr.h"
#include "sparse/multigrid_kernels.h"

enum { RILLE_MOST_AMG_LEVELS = 32 };

/* Starts zeroed. */
typedef struct {
    rille_amg_level levels[RILLE_MOST_AMG_LEVELS];
    int count; /* 0 until it has been aggregated */
    double correction;
    double *inverse, *work; /* NULL if the last level is too large, and is only smoothed */
    rille_arena coarse;     /* holds all that is chosen anew with the aggregates */
} rille_multigrid;

/* Makes the top level, whose values the caller fills. */
rille_status rille_multigrid_create(rille_multigrid *self, rille_arena *arena,
                                    const rille_csr *pattern, double correction, rille_error *err);
rille_status rille_multigrid_aggregate(rille_multigrid *self, rille_queue *queue);
/* Carries the top level's values down. */
void rille_multigrid_update(const rille_multigrid *self, rille_queue *queue);
/* From the top level's b, set by rille_amg_start, to its x. */
void rille_multigrid_cycle(const rille_multigrid *self, rille_queue *queue);

/* aggregate.c */

/* Two passes of matching. aggregate[row] becomes a row of `coarse`, or -1 for a row without
 * neighbours; entry[k] becomes the coarse entry to which entry k is added, or -1. */
rille_status rille_aggregate(const rille_context *context, const rille_csr *matrix,
                             int32_t *aggregate, int32_t *entry, rille_csr *coarse,
                             rille_error *err);

#endif
