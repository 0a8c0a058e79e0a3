/* The state of one attempt at a solve. solve.c seeks a small residual, and accuracy.c then finds
 * what that says of x. */
#ifndef RILLE_SPARSE_SEARCH_H
#define RILLE_SPARSE_SEARCH_H

#include "sparse/krylov.h"

#define RILLE_ROUNDING_REACH                                                                       \
    100                            /* a scaled residual below so many epsilon |x| may be rounding, \
                                    */
#define RILLE_LARGE_REDUCTION 1e-3 /* unless it is above this share of b, and x has blown up */

typedef struct {
    rille_krylov run;
    const rille_sparse_settings *opts;
    const rille_array *b; /* the caller's, contiguous and of the solver's type */
    void *kept;           /* the x with the least true residual, in the solver's order */
    double kept_norm;     /* that residual */
    double norm_at_test, norm_at_breakdown; /* when each last caused a restart */
    double error;      /* the estimated bound of |x - exact| / |x|; NaN until one is made */
    double first_mean; /* of the guess */
    rille_imbalance imbalance;
    bool has_no_solution;
    bool is_modest;      /* complete factors seek no more than the goal */
    int64_t trial_steps; /* spent on probes */
    int restarts;
    rille_stop stop;
} rille_search;

static inline double rille_search_absolute_goal(const rille_search *self) {
    return self->opts->absolute_tolerance * self->run.state.scale;
}

static inline bool rille_search_meets_absolute(const rille_search *self) {
    return rille_search_absolute_goal(self) > 0 &&
           self->run.state.of_x.plain <= rille_search_absolute_goal(self);
}

/* Flow's rule asks for a reduction, so it takes at least one step. */
static inline bool rille_search_meets(const rille_search *self, double goal) {
    const rille_krylov_state *state = &self->run.state;
    const bool may_end = self->run.row_scales || state->steps > 0;
    return isfinite(state->norm) && (state->norm == 0 || rille_search_meets_absolute(self) ||
                                     (may_end && state->norm <= RILLE_SLACK * goal));
}

static inline bool rille_krylov_is_large(const rille_krylov *run) {
    return run->state.norm > RILLE_LARGE_REDUCTION * run->first.scaled;
}

static inline bool rille_krylov_is_rounded(const rille_krylov *run) {
    return run->state.norm <=
               RILLE_ROUNDING_REACH * rille_solver_epsilon(run->solver) * run->state.size &&
           !rille_krylov_is_large(run);
}

static inline void rille_search_keep(rille_search *self) {
    rille_krylov_copy(&self->run, self->kept, self->run.solver->x);
    self->kept_norm = self->run.state.norm;
}

static inline rille_status rille_search_restore(rille_search *self) {
    rille_krylov_copy(&self->run, self->run.solver->x, self->kept);
    return rille_krylov_measure(&self->run);
}

/* Queues b in the solver's order, times a scale unless that is NULL. */
static inline void rille_search_load_b(rille_search *self, const double *scale) {
    const rille_sparse_solver *s = self->run.solver;
    RILLE_QUEUE(&self->run.queue, copy,
                &(rille_copy_job){rille_solver_vector(s, s->b), {self->b->data, s->single}, scale},
                s->length);
}

/* Iterates until the true residual meets the goal, or else leaves the best x. */
rille_status rille_search_pursue(rille_search *self, double goal);
/* Bounds the error of an x whose residual has met that goal or is mere rounding, and goes on until
 * the bound is small too. */
rille_status rille_search_refine(rille_search *self, double first_goal);
/* Changes the reason for a failure to reach that goal, if a closed system has no solution. */
rille_status rille_search_explain_failure(rille_search *self, double goal);

#endif
