/* A solve: when its method restarts, when it stops, and what it can then claim.
 *
 * A method tests the residual of its own recurrence, which rounding draws away from the true one.
 * So each cycle ends with the true residual, and that alone is judged. */
#include "sparse/krylov.h"
#include <string.h>

#define SAFETY 5             /* on a gain that is only estimated */
#define ERROR_AIM 100        /* for the stated error, in tolerances */
#define ROUNDING_REACH 100   /* a scaled residual below so many epsilon |x| may be all rounding, */
#define LARGE_REDUCTION 1e-3 /* unless it is above this share of b, and x has merely blown up */
#define LARGE_CONSTANT 1e3 /* times the spread of x; beyond it the spread has lost digits */

typedef struct {
    rille_krylov run;
    const rille_sparse_settings *opts;
    const rille_array *b; /* the caller's, contiguous and of the solver's type */
    void *kept;           /* the x with the least true residual, in the solver's order */
    double kept_norm;     /* that residual */
    double norm_at_test, norm_at_breakdown; /* when each last caused a restart */
    double error;        /* the estimated bound of |x - exact| / |x|; NaN until one is made */
    double first_mean;   /* of the guess */
    rille_imbalance imbalance;
    bool has_no_solution;
    int64_t trial_steps; /* spent on probes */
    int restarts;
    rille_stop stop;
} search;

static double absolute_goal(const search *self) {
    return self->opts->absolute_tolerance * self->run.state.scale;
}

static bool meets_absolute(const search *self) {
    return absolute_goal(self) > 0 && self->run.state.of_x.plain <= absolute_goal(self);
}

/* Flow's rule asks for a reduction, so it takes at least one step. */
static bool meets(const search *self, double goal) {
    const rille_krylov_state *state = &self->run.state;
    const bool may_end = self->run.row_scales || state->steps > 0;
    return isfinite(state->norm) && (state->norm == 0 || meets_absolute(self) ||
                                     (may_end && state->norm <= RILLE_SLACK * goal));
}

/* A method sees only the scaled residual, so an absolute goal is converted at the present ratio.
 * Complete factors refine x nearly to rounding whatever the goal, since that is what one expects of
 * them, and costs little. */
static double goal_of_cycle(const search *self, double goal) {
    const rille_residual_norms now = self->run.state.of_x;
    const double ratio = self->run.row_scales ? now.scaled / now.plain / 2 : 1;
    const rille_sparse_solver *s = self->run.solver;
    goal = fmax(goal, absolute_goal(self) * ratio);
    if (!rille_solver_is_exact(s)) return goal;
    return fmin(goal, ROUNDING_REACH * rille_solver_epsilon(s) * self->run.first.scaled);
}

/* Whether to go on from a true residual that misses the goal. If not, it sets the reason. `before`
 * is that residual at the start of the last cycle. */
static bool goes_on(search *self, double before) {
    const rille_krylov_state *state = &self->run.state;
    const double norm = state->norm;
    const bool has_ended = state->has_ended,
               passed = has_ended && state->stop == RILLE_STOP_CONVERGED,
               broke = has_ended && state->stop == RILLE_STOP_BREAKDOWN,
               grew = (has_ended && state->stop == RILLE_STOP_DIVERGED) ||
                      (self->run.has_peaked && !broke);
    /* GMRES's own residual never grows, so only the true one shows that it has gone wrong. */
    const bool is_far_out =
        !self->run.solver->best && norm > RILLE_CEILING * self->run.first.scaled;
    if (!isfinite(norm) || (has_ended && state->stop == RILLE_STOP_NOT_FINITE))
        self->stop = RILLE_STOP_NOT_FINITE;
    else if (grew ? norm > before / 2 : is_far_out)
        self->stop = RILLE_STOP_DIVERGED;
    else if (passed && norm > self->norm_at_test / 2)
        self->stop = RILLE_STOP_STAGNATION;
    else if (broke &&
             (self->run.solver->opts.method == rille_method_cg || norm >= self->norm_at_breakdown))
        self->stop = RILLE_STOP_BREAKDOWN;
    else if (state->steps >= state->most_steps)
        self->stop = RILLE_STOP_ITERATION_LIMIT;
    else {
        if (passed) self->norm_at_test = norm;
        if (broke) self->norm_at_breakdown = norm;
        self->restarts += has_ended;
        return true;
    }
    return false;
}

static void keep(search *self) {
    rille_krylov_copy(&self->run, self->kept, self->run.solver->x);
    self->kept_norm = self->run.state.norm;
}

static rille_status restore(search *self) {
    rille_krylov_copy(&self->run, self->run.solver->x, self->kept);
    return rille_krylov_measure(&self->run);
}

/* Iterates until the true residual meets the goal, or else leaves the best x. */
static rille_status pursue(search *self, double goal) {
    rille_krylov *run = &self->run;
    run->state.has_ended = false;
    self->kept_norm = self->norm_at_test = self->norm_at_breakdown = INFINITY;
    for (double before = INFINITY; !meets(self, goal);) {
        if (!goes_on(self, before)) {
            const bool is_worse =
                self->kept_norm < INFINITY && !(run->state.norm <= self->kept_norm);
            return is_worse && !rille_krylov_keeps_last(run) ? restore(self) : RILLE_OK;
        }
        before = run->state.norm;
        if (before < self->kept_norm) keep(self);
        RILLE_TRY(rille_krylov_cycle(run, goal_of_cycle(self, goal)));
    }
    self->stop = RILLE_STOP_CONVERGED;
    return RILLE_OK;
}

/* Queues b in the solver's order, times a scale unless that is NULL. */
static void load_b(search *self, const double *scale) {
    const rille_sparse_solver *s = self->run.solver;
    RILLE_QUEUE(&self->run.queue, copy,
                &(rille_copy_job){rille_solver_vector(s, s->b), {self->b->data, s->single}, scale},
                s->length);
}

/* A probe needs the solver's vectors, so x steps aside, and b is taken in again. */
static rille_status find_condition(search *self) {
    if (rille_krylov_knows_condition(&self->run)) return RILLE_OK;
    keep(self);
    RILLE_TRY(rille_krylov_find_condition(&self->run, &self->trial_steps));
    load_b(self, &self->run.solver->state->scale);
    return restore(self);
}

/* The size of a closed system's x, less its constant. */
static rille_status find_spread(search *self, double *spread) {
    *spread = self->run.state.spread;
    if (self->run.state.size <= LARGE_CONSTANT * *spread) return RILLE_OK;
    keep(self);
    RILLE_TRY(rille_krylov_find_spread(&self->run, spread));
    return restore(self);
}

/* For an M-matrix: sets the error, and gives the residual below which it would hardly fall. */
static rille_status bound_error(search *self, double *least) {
    double peak, rounding;
    RILLE_TRY(rille_krylov_find_peaks(&self->run, &peak, &rounding));
    const rille_krylov_state *state = &self->run.state;
    self->error = self->run.solver->condition.gain * (peak + rounding) / state->size;
    *least = peak > 0 ? state->norm * rounding / peak : 0;
    return RILLE_OK;
}

/* Sets the error, and gives the residual below which it would not fall. Since each scaled row sums
 * to 1, rounding leaves about epsilon |x| at most, and is measured only where that matters. */
static rille_status estimate_error(search *self, double *rounding) {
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

static bool is_large(const rille_krylov *run) {
    return run->state.norm > LARGE_REDUCTION * run->first.scaled;
}

static bool is_rounded(const rille_krylov *run) {
    return run->state.norm <=
               ROUNDING_REACH * rille_solver_epsilon(run->solver) * run->state.size &&
           !is_large(run);
}

static void deny_solution(search *self) {
    self->stop = RILLE_STOP_SINGULAR, self->error = NAN, self->has_no_solution = true;
}

/* Most b have no solution in a closed system. If its columns sum to zero, b must too. If they do
 * not, the sign is a constant in x so large that rounding in the rows' sums takes up a part of b. */
static rille_status check_balance(search *self, double goal) {
    rille_krylov *run = &self->run;
    const rille_sparse_solver *s = run->solver;
    double spread;
    if (!s->condition.is_closed) return RILLE_OK;
    RILLE_TRY(find_spread(self, &spread));
    if (s->condition.is_conserved) {
        RILLE_TRY(rille_krylov_find_imbalance(run, spread, &self->imbalance));
        const bool is_stuck = self->stop != RILLE_STOP_CONVERGED &&
                              self->stop != RILLE_STOP_ITERATION_LIMIT;
        if (fabs(self->imbalance.share) > self->opts->tolerance ||
            (is_stuck && self->imbalance.norm > goal))
            deny_solution(self);
        return RILLE_OK;
    }
    const double constant = fabs(run->state.mean - self->first_mean) * sqrt((double)s->length);
    if (constant > LARGE_CONSTANT * spread &&
        ROUNDING_REACH * rille_solver_epsilon(s) * constant > goal)
        deny_solution(self);
    return RILLE_OK;
}

/* The same after a failure, for which no probe is needed. An absolute goal may allow any sum. */
static rille_status explain_failure(search *self, double goal) {
    if (!self->run.row_scales || !isfinite(self->run.state.norm) || absolute_goal(self) > 0)
        return RILLE_OK;
    if (!rille_krylov_knows_condition(&self->run)) {
        keep(self);
        RILLE_TRY(rille_krylov_find_closure(&self->run));
        RILLE_TRY(restore(self));
    }
    return check_balance(self, goal);
}

/* One gain for all residuals is far too large where the unknowns differ in their units. Complete
 * factors can follow the residual that x really has. */
static rille_status sharpen_error(search *self) {
    rille_sparse_solver *s = self->run.solver;
    double error;
    if (!s->direct || rille_solver_has_unformed(s) || s->condition.is_closed) return RILLE_OK;
    RILLE_TRY(rille_direct_find_error(s, &self->run.queue, rille_solver_epsilon(s), &error));
    self->error = fmin(self->error, SAFETY * error / self->run.state.size);
    return RILLE_OK;
}

/* Goes on from a small residual until the error is small too. Where rounding or the limit of
 * iterations prevents that, half the digits of the tolerance must at least be right. */
static rille_status refine(search *self, double first_goal) {
    const rille_krylov_state *state = &self->run.state;
    const double most = sqrt(self->opts->tolerance),
                 aim = fmin(ERROR_AIM * self->opts->tolerance, most);
    RILLE_TRY(find_condition(self));
    RILLE_TRY(check_balance(self, first_goal));
    const rille_stop probed = self->run.solver->condition.stop, first = self->stop;
    if (probed == RILLE_STOP_SINGULAR) self->stop = probed;
    if (self->stop == RILLE_STOP_SINGULAR) return RILLE_OK;
    for (double rounding; probed == RILLE_STOP_CONVERGED;) {
        RILLE_TRY(estimate_error(self, &rounding));
        if (self->error <= aim || self->stop != RILLE_STOP_CONVERGED || state->norm <= rounding ||
            state->norm <= self->imbalance.norm / SAFETY)
            break;
        const double goal = fmax(state->norm * aim / self->error, rounding) / 2;
        self->restarts += state->steps > 0;
        RILLE_TRY(pursue(self, goal));
        if (meets_absolute(self)) return estimate_error(self, &rounding);
    }
    if (!(self->error <= most)) RILLE_TRY(sharpen_error(self));
    if (self->error <= most && (meets(self, first_goal) || is_rounded(&self->run)))
        self->stop = RILLE_STOP_CONVERGED;
    else if (self->error > most && self->imbalance.norm > state->norm)
        deny_solution(self);
    else if (first == RILLE_STOP_CONVERGED && self->stop != RILLE_STOP_ITERATION_LIMIT)
        self->stop = RILLE_STOP_INACCURATE;
    return RILLE_OK;
}

/* A guess that is worse than zero is dropped, since rounding in it would limit the accuracy. */
static rille_status begin(search *self, bool has_guess) {
    rille_krylov *run = &self->run;
    const bool is_flow = !run->row_scales;
    if (!has_guess || !is_flow) rille_krylov_find_residual(run, true);
    if (has_guess) rille_krylov_find_residual(run, false);
    RILLE_TRY(rille_krylov_synchronise(run));
    run->first = is_flow ? run->state.of_x : run->state.of_b;
    if (!has_guess || is_flow || run->state.norm < run->first.scaled) return RILLE_OK;
    rille_krylov_copy(run, run->solver->x, NULL);
    return rille_krylov_measure(run);
}

/* Flow's rule asks for a reduction, which a guess that is exact but for rounding does not allow.
 * The magnitudes of b sum to about 1, so other guesses are told at no cost. */
static rille_status check_guess(search *self, bool *is_exact) {
    rille_krylov *run = &self->run;
    double rounding;
    if (!(run->state.norm < 1000 * rille_solver_epsilon(run->solver))) return RILLE_OK;
    run->row_scales = rille_solver_rows(run->solver, &run->queue).scales;
    rille_krylov_find_residual(run, false);
    RILLE_TRY(rille_krylov_find_rounding(run, &rounding));
    *is_exact = run->state.norm <= rounding;
    run->row_scales = NULL;
    return rille_krylov_measure(run);
}

static rille_status find_solution(search *self, bool has_guess) {
    RILLE_TRY(begin(self, has_guess));
    bool is_exact = false;
    if (has_guess && self->opts->rule == rille_rule_flow) RILLE_TRY(check_guess(self, &is_exact));
    self->stop = RILLE_STOP_CONVERGED;
    if (is_exact) return RILLE_OK;
    const double goal = self->opts->tolerance * self->run.first.scaled;
    self->first_mean = self->run.state.mean;
    RILLE_TRY(pursue(self, goal));
    const bool needs_error = self->opts->rule == rille_rule_error && !meets_absolute(self);
    if (self->stop != RILLE_STOP_CONVERGED)
        return needs_error && is_rounded(&self->run) && self->stop != RILLE_STOP_NOT_FINITE
                   ? refine(self, goal)
                   : explain_failure(self, goal);
    if (!needs_error) return RILLE_OK;
    if (self->run.first.scaled > 0) return refine(self, goal);
    /* x = 0 is exact, unless the scaled b has merely underflowed. */
    if (self->run.first.plain > 0)
        self->stop = RILLE_STOP_STAGNATION;
    else
        self->error = 0;
    return RILLE_OK;
}

/* Brings b and the guess into the solver's order and scale. */
static rille_status take_in(search *self) {
    rille_krylov *run = &self->run;
    const rille_sparse_solver *s = run->solver;
    rille_queue *queue = &run->queue;
    RILLE_OWNED rille_array *start = NULL;
    if (self->opts->guess)
        RILLE_TRY(rille_sparse_operand(self->opts->guess, queue->context, rille_solver_dtype(s),
                                       s->length, "the guess", &start, queue->err));
    const rille_krylov_job job =
        rille_krylov_job_for(run, RILLE_FIRST_HALF, s->b, start ? start->data : NULL);
    const rille_vector own_b = {s->b, s->single};
    rille_queue_upload(queue, s->state, &run->state, sizeof run->state);
    load_b(self, NULL);
    RILLE_QUEUE(queue, measure, &job, s->length, 1);
    RILLE_QUEUE(queue, copy, &(rille_copy_job){own_b, own_b, &s->state->scale}, s->length);
    const rille_vector x = start ? rille_solver_vector(s, s->x) : (rille_vector){s->x, s->single};
    RILLE_QUEUE(queue, copy, &(rille_copy_job){x, {(void *)job.v, s->single}, &s->state->scale},
                s->length);
    return queue->status;
}

/* Scaling x back may overflow, or lose digits among the subnormal numbers. So what is returned is
 * measured, and must be as good as what was judged. */
static rille_status give_out(search *self, rille_array *x) {
    rille_krylov *run = &self->run;
    const rille_sparse_solver *s = run->solver;
    const rille_vector own = rille_solver_vector(s, s->x), given = {x->data, s->single};
    RILLE_QUEUE(&run->queue, copy, &(rille_copy_job){given, own, &s->state->scale, .divide = true},
                s->length);
    if (fabs(log2(run->state.scale)) < (s->single ? 20 : 200)) return run->queue.status;
    const double judged = run->state.norm;
    RILLE_QUEUE(&run->queue, copy, &(rille_copy_job){own, given, &s->state->scale}, s->length);
    RILLE_TRY(rille_krylov_measure(run));
    if (self->stop != RILLE_STOP_CONVERGED || run->state.norm <= RILLE_SLACK * judged)
        return RILLE_OK;
    self->stop = isfinite(run->state.norm) ? RILLE_STOP_STAGNATION : RILLE_STOP_NOT_FINITE;
    self->error = NAN;
    return RILLE_OK;
}

/* Whether another way would end no better: b is not finite, the matrix has been shown singular, or
 * the residual has fallen as far as rounding lets it. */
static bool is_final(const search *self) {
    switch (self->stop) {
    case RILLE_STOP_CONVERGED:
    case RILLE_STOP_SINGULAR: return true;
    case RILLE_STOP_INACCURATE: return is_rounded(&self->run) && !isnan(self->error);
    default: return is_rounded(&self->run) || !isfinite(self->run.first.scaled);
    }
}

/* Under Flow's rule the residual is relative to a guess's, which may itself be mere rounding. */
static bool has_no_solution(const search *self) {
    return rille_solver_is_exact(self->run.solver) && self->run.row_scales && !is_final(self) &&
           is_large(&self->run) && self->stop != RILLE_STOP_NOT_FINITE &&
           self->opts->max_iterations >= RILLE_MOST_REFINEMENTS;
}

static void summarise(const search *self, rille_outcome *outcome) {
    const rille_krylov *run = &self->run;
    const rille_sparse_solver *s = run->solver;
    const double per_iteration = rille_steps_per_iteration(s);
    const bool is_zero = run->first.plain == 0;
    outcome->stop = self->stop;
    outcome->way = rille_solver_way(s);
    outcome->iterations = (double)run->recorded / per_iteration;
    outcome->check_iterations = (double)self->trial_steps / per_iteration;
    outcome->reduction = is_zero ? 0 : run->state.of_x.scaled / run->first.scaled;
    outcome->true_reduction = is_zero ? 0 : run->state.of_x.plain / run->first.plain;
    outcome->error = self->error;
    outcome->is_closed = !isnan(self->error) && s->condition.is_closed && !is_zero;
    outcome->is_final = is_final(self);
    outcome->restarts = self->restarts;
    outcome->has_no_solution = self->has_no_solution || has_no_solution(self);
    outcome->imbalance = self->has_no_solution ? self->imbalance.share : 0;
    if (outcome->has_no_solution) outcome->stop = RILLE_STOP_SINGULAR;
    /* More iterations would not help a run that was too slow only for rounding. */
    if (self->stop == RILLE_STOP_ITERATION_LIMIT && is_rounded(run) &&
        (outcome->was_cut || rille_solver_is_exact(s)))
        outcome->stop = RILLE_STOP_STAGNATION;
}

static rille_status keep_history(const rille_krylov *run, rille_array **out, rille_error *err) {
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(run->recorded), out, err));
    if (run->recorded > 0) memcpy((*out)->data, run->solver->history, rille_array_bytes(*out));
    return RILLE_OK;
}

rille_status rille_solver_attempt(rille_sparse_solver *solver, const rille_array *b,
                                  const rille_sparse_settings *opts, bool is_patient,
                                  rille_outcome *outcome, rille_error *err) {
    rille_context *context = solver->arena.context;
    const rille_dtype dtype = rille_solver_dtype(solver);
    RILLE_OWNED rille_array *right = NULL;
    RILLE_TRY(rille_sparse_operand(b, context, dtype, solver->length, "b", &right, err));
    RILLE_TRY(rille_array_create(context, dtype, b->shape, &outcome->x, err));
    search self = {{solver, rille_solver_queue(solver, err), solver->b,
                    .state = {.most_steps = rille_most_steps(solver, opts->max_iterations)},
                    .monitor = opts->monitor, .is_patient = is_patient,
                    .was_cut = &outcome->was_cut},
                   opts,
                   right,
                   .kept = outcome->x->data, /* it is free until the end */
                   .error = NAN};
    if (opts->rule != rille_rule_flow)
        self.run.row_scales = rille_solver_rows(solver, &self.run.queue).scales;
    RILLE_TRY(take_in(&self));
    RILLE_TRY(find_solution(&self, opts->guess != NULL));
    RILLE_TRY(give_out(&self, outcome->x));
    summarise(&self, outcome);
    if (opts->history) RILLE_TRY(keep_history(&self.run, &outcome->history, err));
    if (solver->unrounded || opts->multiply.apply || (solver->single && b->dtype != RILLE_FLOAT32))
        RILLE_TRY(rille_outcome_judge_unrounded(outcome, solver, b, opts, err));
    return rille_progress_report(context, "solving", RILLE_PROGRESS_STEPS, RILLE_PROGRESS_STEPS,
                                 err);
}
