/* One run of a Krylov method, on the caller's system or on one that tests it. krylov.c has the
 * methods, solve.c the rules by which they restart and stop, and condition.c the tests. */
#ifndef RILLE_SPARSE_KRYLOV_H
#define RILLE_SPARSE_KRYLOV_H

#include "sparse/solver.h"
#include <float.h>

#define RILLE_PROGRESS_STEPS 1000
#define RILLE_MOST_REFINEMENTS 24 /* complete factors need far fewer, unless A is singular */

/* How a run has been getting on, for judging whether it is worth its time. */
typedef struct {
    int64_t steps; /* at the last judgement */
    double then;   /* the least residual by then; 0 before the first cycle */
    double now;    /* the least so far */
} rille_pace;

typedef struct {
    rille_sparse_solver *solver;
    rille_queue queue;
    const void *b;              /* NULL for zeros */
    const void *row_scales;     /* NULL under Flow's rule */
    rille_krylov_state state;   /* as last seen */
    rille_residual_norms first; /* what reductions are relative to */
    int64_t recorded;           /* steps in the history */
    double cycle_norm;          /* the residual with which this cycle began */
    bool has_peaked;            /* in this cycle, above the ceiling */
    int progress;
    rille_bound_monitor monitor;
    bool is_check;   /* a probe or a trial, which has no history */
    bool is_patient; /* it goes on however slow it is */
    bool *was_cut;   /* set when it does not; a solve shares it with its probes */
    rille_pace pace;
} rille_krylov;

static inline int rille_steps_per_iteration(const rille_sparse_solver *solver) {
    return solver->opts.method == rille_method_bicgstab ? 2 : 1;
}

/* Whether M is the operator itself, but for rounding. */
static inline bool rille_solver_is_exact(const rille_sparse_solver *solver) {
    return solver->direct && !solver->callbacks.multiply.apply;
}

static inline int64_t rille_most_steps(const rille_sparse_solver *solver, int64_t iterations) {
    return rille_solver_is_exact(solver) ? rille_smaller(iterations, RILLE_MOST_REFINEMENTS)
                                         : iterations * rille_steps_per_iteration(solver);
}

static inline double rille_solver_epsilon(const rille_sparse_solver *solver) {
    return solver->single ? FLT_EPSILON : DBL_EPSILON;
}

/* CG lowers the error at every step, though its residual may rise. So where it has merely run out
 * of iterations, its last iterate is its best. */
static inline bool rille_krylov_keeps_last(const rille_krylov *self) {
    return self->solver->opts.method == rille_method_cg &&
           self->state.stop == RILLE_STOP_ITERATION_LIMIT &&
           self->state.norm <= self->state.ceiling;
}

rille_krylov_job rille_krylov_job_for(const rille_krylov *self, rille_krylov_stage stage,
                                      const void *z, const void *v);
/* Queues a copy of one of the solver's vectors; of zeros if `from` is NULL. */
void rille_krylov_copy(rille_krylov *self, void *to, const void *from);
/* Queues r = b - (A - W) x, from which a method can start. `is_zero` takes x as zero. */
void rille_krylov_find_residual(rille_krylov *self, bool is_zero);
/* Waits for the queued work, and takes in the steps that it made. */
rille_status rille_krylov_synchronise(rille_krylov *self);
/* Both of those. */
rille_status rille_krylov_measure(rille_krylov *self);
/* Runs the method from the true residual until it ends, or until GMRES's basis is full. It leaves
 * the best x that it reached, if any improved on the start, and measures that. */
rille_status rille_krylov_cycle(rille_krylov *self, double goal);

/* The scaled residual that rounding the terms of A x leaves. */
rille_status rille_krylov_find_rounding(rille_krylov *self, double *norm);
/* Bounds of the largest element of the scaled residual, and of what rounding leaves in it. */
rille_status rille_krylov_find_peaks(rille_krylov *self, double *peak, double *rounding);
/* How the right-hand side of a closed system whose columns sum to zero fails to do so too. */
typedef struct {
    double share; /* its sum, over that of its magnitudes */
    double norm;  /* the scaled residual that the least-squares answer leaves */
} rille_imbalance;

/* Gives zeros if rounding explains the sum, for an x of that spread. */
rille_status rille_krylov_find_imbalance(rille_krylov *self, double spread, rille_imbalance *out);
/* Finds only whether the system is closed and conserved. It overwrites x and the residual. */
rille_status rille_krylov_find_closure(rille_krylov *self);
/* The spread of x, however large its mean is. It overwrites x and the residual. */
rille_status rille_krylov_find_spread(rille_krylov *self, double *spread);
/* Whether the solver's `condition` is up to date. */
bool rille_krylov_knows_condition(const rille_krylov *self);
/* Makes it so, and gives the steps that this took. It overwrites b, x and the residual. */
rille_status rille_krylov_find_condition(rille_krylov *self, int64_t *steps);

#endif
