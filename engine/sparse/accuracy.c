/* What a small residual says of x: whether there is a solution at all, and how far off x may be.
 * The error is at most the gain of condition.c times the scaled residual and its rounding. */
#include "sparse/search.h"

#define SAFETY 5           /* on a gain that is only estimated */
#define ERROR_AIM 100      /* for the stated error, in tolerances */
#define LARGE_CONSTANT 1e3 /* times the spread of x; beyond it the spread has lost digits */

/* A probe needs the solver's vectors, so x steps aside, and b is taken in again. */
static rille_status find_condition(rille_search *self) {
    if (rille_krylov_knows_condition(&self->run)) return RILLE_OK;
    rille_search_keep(self);
    RILLE_TRY(rille_krylov_find_condition(&self->run, &self->trial_steps));
    rille_search_load_b(self, &self->run.solver->state->scale);
    return rille_search_restore(self);
}

/* The size of a closed system's x, less its constant. */
static rille_status find_spread(rille_search *self, double *spread) {
    *spread = self->run.state.spread;
    if (self->run.state.size <= LARGE_CONSTANT * *spread) return RILLE_OK;
    rille_search_keep(self);
    RILLE_TRY(rille_krylov_find_spread(&self->run, spread));
    return rille_search_restore(self);
}

/* For an M-matrix: sets the error, and gives the residual below which it would hardly fall. */
static rille_status bound_error(rille_search *self, double *least) {
    double peak, rounding;
    RILLE_TRY(rille_krylov_find_peaks(&self->run, &peak, &rounding));
    const rille_krylov_state *state = &self->run.state;
    self->error = self->run.solver->condition.gain * (peak + rounding) / state->size;
    *least = peak > 0 ? state->norm * rounding / peak : 0;
    return RILLE_OK;
}

/* Sets the error, and gives the residual below which it would not fall. Since each scaled row sums
 * to 1, rounding leaves about epsilon |x| at most, and is measured only where that matters. */
static rille_status estimate_error(rille_search *self, double *rounding) {
    const rille_condition *condition = &self->run.solver->condition;
    const rille_krylov_state *state = &self->run.state;
    if (condition->is_monotone) return bound_error(self, rounding);
    double size = state->size;
    if (condition->is_closed) RILLE_TRY(find_spread(self, &size));
    const double own = condition->is_closed ? 0 : state->gain; /* its steps may move the constant */
    const double gain = fmax(fmax(condition->gain, own), size / state->of_b.scaled);
    *rounding = rille_solver_epsilon(self->run.solver) * state->size;
    if (state->norm < SAFETY * *rounding)
        RILLE_TRY(rille_krylov_find_rounding(&self->run, rounding));
    /* Rounding to float32 is noise, which does not lean towards the slow modes, and the residual is
     * summed in float64. So that much of it needs no factor of safety. */
    const double total = state->norm + *rounding,
                 noise = self->run.solver->single ? fmin(total, 2 * *rounding) : 0;
    self->error = gain * (SAFETY * (total - noise) + noise + self->imbalance.norm) / size;
    return RILLE_OK;
}

static void deny_solution(rille_search *self) {
    self->stop = RILLE_STOP_SINGULAR, self->error = NAN, self->has_no_solution = true;
}

/* Most b have no solution in a closed system. If its columns sum to zero, b must too. If they do
 * not, the sign is a constant in x so large that rounding in the rows' sums meets a part of b. */
static rille_status check_balance(rille_search *self, double goal) {
    rille_krylov *run = &self->run;
    const rille_sparse_solver *s = run->solver;
    double spread;
    if (!s->condition.is_closed) return RILLE_OK;
    RILLE_TRY(find_spread(self, &spread));
    if (s->condition.is_conserved) {
        RILLE_TRY(rille_krylov_find_imbalance(run, spread, &self->imbalance));
        const bool is_stuck =
            self->stop != RILLE_STOP_CONVERGED && self->stop != RILLE_STOP_ITERATION_LIMIT;
        if (fabs(self->imbalance.share) > self->opts->tolerance ||
            (is_stuck && self->imbalance.norm > goal))
            deny_solution(self);
        return RILLE_OK;
    }
    const double epsilon = rille_solver_epsilon(s),
                 constant = fabs(run->state.mean - self->first_mean) * sqrt((double)s->length);
    if (constant > LARGE_CONSTANT * spread &&
        RILLE_ROUNDING_REACH * epsilon * constant > fmin(goal, sqrt(epsilon) * run->first.scaled))
        deny_solution(self);
    return RILLE_OK;
}

/* Where the columns do not tell, only a much smaller residual shows that there is a solution. */
static rille_status confirm_solution(rille_search *self, double goal) {
    const rille_sparse_solver *s = self->run.solver;
    if (!s->condition.is_closed || s->condition.is_conserved || self->stop != RILLE_STOP_CONVERGED)
        return check_balance(self, goal);
    const double share = fmax(pow(self->opts->tolerance, 2), sqrt(rille_solver_epsilon(s)));
    goal = fmin(goal, share * self->run.first.scaled);
    RILLE_TRY(rille_search_pursue(self, goal));
    if (rille_krylov_is_rounded(&self->run) || rille_search_meets_absolute(self))
        self->stop = RILLE_STOP_CONVERGED;
    return check_balance(self, goal);
}

/* A failure may have that cause too, which needs no probe. An absolute goal may allow any sum. */
rille_status rille_search_explain_failure(rille_search *self, double goal) {
    if (!self->run.row_scales || !isfinite(self->run.state.norm) ||
        rille_search_absolute_goal(self) > 0)
        return RILLE_OK;
    if (!rille_krylov_knows_condition(&self->run)) {
        rille_search_keep(self);
        RILLE_TRY(rille_krylov_find_closure(&self->run));
        RILLE_TRY(rille_search_restore(self));
    }
    return check_balance(self, goal);
}

/* One gain for all residuals is far too large where the unknowns differ in their units. Complete
 * factors can follow the residual that x really has. */
static rille_status sharpen_error(rille_search *self) {
    rille_sparse_solver *s = self->run.solver;
    double error;
    if (!s->direct || rille_solver_has_unformed(s) || s->condition.is_closed) return RILLE_OK;
    RILLE_TRY(rille_direct_find_error(s, &self->run.queue, rille_solver_epsilon(s), &error));
    self->error = fmin(self->error, SAFETY * error / self->run.state.size);
    return RILLE_OK;
}

/* Where rounding or the limit of iterations keeps the error from its aim, half the digits of the
 * tolerance must at least be right. */
rille_status rille_search_refine(rille_search *self, double first_goal) {
    const rille_krylov_state *state = &self->run.state;
    const double most = sqrt(self->opts->tolerance),
                 aim = fmin(ERROR_AIM * self->opts->tolerance, most);
    RILLE_TRY(find_condition(self));
    RILLE_TRY(confirm_solution(self, first_goal));
    const rille_stop probed = self->run.solver->condition.stop, first = self->stop;
    if (probed == RILLE_STOP_SINGULAR) self->stop = probed;
    if (self->stop != RILLE_STOP_CONVERGED &&
        (self->stop == RILLE_STOP_SINGULAR || !rille_krylov_is_rounded(&self->run)))
        return RILLE_OK;
    for (double rounding; probed == RILLE_STOP_CONVERGED;) {
        RILLE_TRY(estimate_error(self, &rounding));
        if (self->error <= aim || self->stop != RILLE_STOP_CONVERGED || state->norm <= rounding ||
            state->norm <= self->imbalance.norm / SAFETY)
            break;
        const double goal = fmax(state->norm * aim / self->error, rounding) / 2;
        self->restarts += state->steps > 0;
        RILLE_TRY(rille_search_pursue(self, goal));
        if (rille_search_meets_absolute(self)) return estimate_error(self, &rounding);
    }
    if (!(self->error <= most)) RILLE_TRY(sharpen_error(self));
    if (self->error <= most &&
        (rille_search_meets(self, first_goal) || rille_krylov_is_rounded(&self->run)))
        self->stop = RILLE_STOP_CONVERGED;
    else if (self->error > most && self->imbalance.norm > state->norm)
        deny_solution(self);
    else if (first == RILLE_STOP_CONVERGED && self->stop != RILLE_STOP_ITERATION_LIMIT)
        self->stop = RILLE_STOP_INACCURATE;
    return RILLE_OK;
}
