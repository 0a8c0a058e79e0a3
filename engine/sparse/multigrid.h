/* Algebraic multigrid, set up and applied on the matrix's device. */
#ifndef RILLE_SPARSE_MULTIGRID_H
#define RILLE_SPARSE_MULTIGRID_H

#include "sparse/csr.h"
#include "sparse/multigrid_kernels.h"

enum { RILLE_MOST_AMG_LEVELS = 32 };

/* What the making of a level may do. It leaves what it did. */
typedef struct {
    bool aggregates;  /* if the couplings are even */
    bool may_balance; /* it is to look whether the rows have scales of their own */
    bool balances;    /* they have, on this level or on one above */
} rille_coarsening;

/* Its owner sets the first five members, and the rest start as zeros. */
typedef struct {
    rille_arena arena; /* holds all that a set-up makes */
    rille_sums *total; /* on the device, for a sum that the host needs */
    double correction; /* the factor on the top level's coarse correction */
    rille_modes modes; /* the top level's; none if its nodes are single rows with a constant */
    rille_coarsening allowed; /* on the top level */

    rille_amg_level levels[RILLE_MOST_AMG_LEVELS];
    int count;                   /* 0 until a set-up has ended */
    int sweeps;                  /* on each side of a correction */
    double *inverse;             /* NULL if the last level is too large, and is only smoothed */
    rille_row_profile *profiles; /* of the top level at the last set-up */
    int64_t setups;
    double setup_seconds; /* of the last */
} rille_multigrid;

/* Whether the top level's values have moved too far from those of the last set-up. */
rille_status rille_multigrid_is_stale(const rille_multigrid *self, rille_queue *queue,
                                      bool *is_stale);
/* The top level's matrix stays the caller's. */
rille_status rille_multigrid_set_up(rille_multigrid *self, rille_queue *queue,
                                    rille_level_matrix top);
/* Carries its new values down, by the transfers that there are. */
rille_status rille_multigrid_refresh(rille_multigrid *self, rille_queue *queue);
/* x = inv(M) b */
void rille_multigrid_cycle(const rille_multigrid *self, rille_queue *queue, const double *b,
                           double *x);

/* The lanes that share each row of a product with a vector. With few rows the wait counts, and each
 * lane takes one entry; with many, idle lanes do, and each takes four to eight. */
static inline int rille_row_lanes(int64_t entries, int64_t rows) {
    return rille_lanes_for(entries, entries < 200000 ? rows : 4 * rows);
}

/* What the making of one level shares. */
typedef struct {
    rille_queue *queue;
    rille_arena *kept;
    rille_arena scratch;
    rille_sums *total;
} rille_setup;

static inline void rille_setup_clear(rille_setup *setup) { rille_arena_clear(&setup->scratch); }
#define RILLE_SETUP __attribute__((cleanup(rille_setup_clear)))

/* Uninitialised room, or zeroed, whose failure is the queue's as a kernel's would be. */
#define RILLE_ROOM_BY(WAY, queue, arena, count, pointer)                                           \
    ((queue)->status =                                                                             \
         (queue)->status == RILLE_OK ? WAY(arena, count, pointer, (queue)->err) : (queue)->status)
#define RILLE_ROOM(...) RILLE_ROOM_BY(RILLE_RESERVE, __VA_ARGS__)
#define RILLE_ZEROS(...) RILLE_ROOM_BY(RILLE_TAKE, __VA_ARGS__)

/* galerkin.c */

rille_status rille_setup_check_size(int64_t entries, rille_error *err);
/* Room for the length of each row. */
rille_status rille_setup_counts(rille_setup *setup, int32_t rows, rille_array **out);
/* Turns those into the rows' starts, in an arena, and gives their total. */
rille_status rille_setup_starts(rille_setup *setup, rille_array *counts, rille_arena *arena,
                                int32_t **start, int32_t *total);
/* coarse = R A P. Its pattern is found if it has none. */
rille_status rille_galerkin(rille_setup *setup, rille_amg_level *level, rille_level_matrix *coarse);

/* coarsening.c and modes.c. Each leaves P with no columns if no row needs the next level. */

rille_status rille_coarsen(rille_setup *setup, const rille_level_matrix *matrix,
                           rille_coarsening *ways, rille_interpolation *p, rille_restriction *r);
/* Replaces the modes with the next level's. */
rille_status rille_coarsen_modes(rille_setup *setup, rille_amg_level *level, rille_modes *modes);

#endif
