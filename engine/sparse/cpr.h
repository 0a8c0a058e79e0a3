/* CPR's pressure system. */
#ifndef RILLE_SPARSE_CPR_H
#define RILLE_SPARSE_CPR_H

#include "sparse/multigrid.h"
#include "sparse/multilevel.h"

/* Starts zeroed. */
typedef struct {
    rille_weighing_job weighing;
    int32_t entries;  /* of the cells' matrix */
    bool has_weights; /* the caller's */
    double *ordered;  /* the pressures, in the solver's order */
    void *rest;       /* the residual that they leave for ILU0 */

    rille_arena system; /* holds what follows, which depends on who perforates what */
    rille_wells *wells; /* a reference to those that it was made for, or NULL */
    rille_level_matrix
        top; /* the cells' matrix, with any wells' border; no start until it is made */
    double *b, *x, *couplings;
} rille_cpr;

rille_status rille_cpr_create(rille_cpr *self, rille_sparse_solver *solver, const rille_sparse *a,
                              const rille_options *options, rille_sums *total, rille_error *err);
void rille_cpr_clear(rille_cpr *self);
/* Whether `top` will be another matrix after the next update. */
bool rille_cpr_needs_pattern(const rille_cpr *self, const rille_sparse_solver *solver);
/* Fills `top`. */
rille_status rille_cpr_update(rille_cpr *self, const rille_sparse_solver *solver,
                              rille_queue *queue, const rille_system_change *change);
void rille_cpr_apply(const rille_cpr *self, const rille_multigrid *multigrid,
                     const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                     void *to);

#endif
