/* Complete factors of A - W, which are made and applied on the host by a plug-in. */
#ifndef RILLE_SPARSE_DIRECT_H
#define RILLE_SPARSE_DIRECT_H

#include "sparse/settings.h"
#include "sparse/wells.h"

typedef struct rille_direct rille_direct;

/* Sets the solver's `direct`. Factors that would be too large are RILLE_EINVAL, here and below. */
rille_status rille_direct_create(rille_sparse_solver *solver, rille_error *err);
void rille_direct_destroy(rille_direct *self);
/* From the solver's plain matrix and its wells, once the queue's work is done. */
rille_status rille_direct_factorise(rille_sparse_solver *solver, rille_queue *queue);
/* to = inv(A - W) from. It waits for the queue. */
void rille_direct_apply(const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                        void *to);
/* Estimates |inv(A) r| + | |inv(A)| epsilon |A| |x| | for the solver's x and r, as LAPACK's forward
 * bound does. It is NaN if the factors are too inexact for that. The system must have no wells. */
rille_status rille_direct_find_error(const rille_sparse_solver *solver, rille_queue *queue,
                                     double epsilon, double *error);
/* Fills its fields of SolverFacts. `self` may be NULL. */
void rille_direct_describe(const rille_direct *self, rille_info *facts);

/* Adds the entries that border A, with 2 wells->unknowns further unknowns from `first` on. Once
 * those are eliminated, what is left is A - W. */
rille_status rille_wells_border(const rille_wells *wells, int64_t first, rille_queue *queue,
                                rille_triplets *list);

/* The rest is between direct.c and the plug-in. */

/* A square matrix in compressed rows on the host, with the indices that SuiteSparse takes. */
typedef struct {
    int64_t rows;
    int64_t *start, *column;
    double *values;
} rille_long_csr;

typedef struct {
    double bytes;      /* the most that are in use at once */
    double operations; /* in floating point */
} rille_factor_cost;

/* One kind of factorisation. */
typedef struct {
    const char *name;
    /* Orders a pattern, whose values it does not read, and predicts the cost of its factors.
     * `has_diagonal` says that pivots may be sought there first. */
    rille_status (*analyse)(const rille_long_csr *matrix, bool has_diagonal, void **factors,
                            rille_factor_cost *cost, rille_error *err);
    /* Gives the bytes that the factors take, or 0 if a pivot was zero, or for Cholesky negative. */
    rille_status (*factorise)(void *factors, const rille_long_csr *matrix, int64_t *bytes,
                              rille_error *err);
    rille_status (*solve)(void *factors, double *b, double *x, rille_error *err);
    void (*destroy)(void *factors); /* it also takes those whose analysis failed */
} rille_factoriser;

enum { RILLE_CHOLESKY, RILLE_LU, RILLE_FACTORISERS }; /* the plug-in's table has one of each */

#endif
