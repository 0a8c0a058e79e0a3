/* A solve: when its method restarts, when it stops, and what it can then claim.
 *
 * A method tests the residual of its own recurrence, which rounding draws away from the true one.
 * So each cycle ends with the true residual, and that alone is judged. */
#include "sparse/search.h"
#include <string.h>

/* A method sees only the scaled residual, so an absolute goal is converted at the present ratio.
 * Complete factors refine x nearly to rounding whatever the goal, since that is what one expects of
 * them, and costs little. */
static double goal_of_cycle(const rille_search *self, double goal) {
    const rille_residual_norms now = self->run.state.of_x;
    const double ratio = self->run.row_scales ? now.scaled / now.plain / 2 : 1;
    const rille_sparse_solver *s = self->run.solver;
    goal = fmax(goal, rille_search_absolute_goal(self) * ratio);
    if (!rille_solver_is_exact(s) || self->is_modest) return goal;
    return fmin(goal, RILLE_ROUNDING_REACH * rille_solver_epsilon(s) * self->run.first.scaled);
}

/* Whether to go on from a true residual that misses the goal. If not, it sets the reason. `before`
 * is that residual at the start of the last cycle. */
static bool goes_on(rille_search *self, double before) {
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

rille_status rille_search_pursue(rille_search *self, double goal) {
    rille_krylov *run = &self->run;
    run->state.has_ended = false;
    self->kept_norm = self->norm_at_test = self->norm_at_breakdown = INFINITY;
    for (double before = INFINITY; !rille_search_meets(self, goal);) {
        if (!goes_on(self, before)) {
            const bool is_worse =
                self->kept_norm < INFINITY && !(run->state.norm <= self->kept_norm);
            return is_worse && !rille_krylov_keeps_last(run) ? rille_search_restore(self)
                                                             : RILLE_OK;
        }
        before = run->state.norm;
        if (before < self->kept_norm) rille_search_keep(self);
        RILLE_TRY(rille_krylov_cycle(run, goal_of_cycle(self, goal)));
    }
    self->stop = RILLE_STOP_CONVERGED;
    return RILLE_OK;
}

/* A guess that is worse than zero is dropped, since rounding in it would limit the accuracy. */
static rille_status begin(rille_search *self, bool has_guess) {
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
static rille_status check_guess(rille_search *self, bool *is_exact) {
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

static rille_status find_solution(rille_search *self, bool has_guess) {
    RILLE_TRY(begin(self, has_guess));
    bool is_exact = false;
    if (has_guess && self->opts->rule == rille_rule_flow) RILLE_TRY(check_guess(self, &is_exact));
    self->stop = RILLE_STOP_CONVERGED;
    if (is_exact) return RILLE_OK;
    const double goal = self->opts->tolerance * self->run.first.scaled;
    self->first_mean = self->run.state.mean;
    RILLE_TRY(rille_search_pursue(self, goal));
    /* Chasing the last digits can lose all, where b has a small part that no x meets. */
    self->is_modest = rille_solver_is_exact(self->run.solver) &&
                      self->stop != RILLE_STOP_CONVERGED && !rille_krylov_is_rounded(&self->run);
    if (self->is_modest) RILLE_TRY(rille_search_pursue(self, goal));
    const bool needs_error =
        self->opts->rule == rille_rule_error && !rille_search_meets_absolute(self);
    if (self->stop != RILLE_STOP_CONVERGED)
        return needs_error && rille_krylov_is_rounded(&self->run) &&
                       self->stop != RILLE_STOP_NOT_FINITE
                   ? rille_search_refine(self, goal)
                   : rille_search_explain_failure(self, goal);
    if (!needs_error) return RILLE_OK;
    if (self->run.first.scaled > 0) return rille_search_refine(self, goal);
    /* x = 0 is exact, unless the scaled b has merely underflowed. */
    if (self->run.first.plain > 0)
        self->stop = RILLE_STOP_STAGNATION;
    else
        self->error = 0;
    return RILLE_OK;
}

/* Brings b and the guess into the solver's order and scale. */
static rille_status take_in(rille_search *self) {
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
    rille_search_load_b(self, NULL);
    RILLE_QUEUE(queue, measure, &job, s->length, 1);
    RILLE_QUEUE(queue, copy, &(rille_copy_job){own_b, own_b, &s->state->scale}, s->length);
    const rille_vector x = start ? rille_solver_vector(s, s->x) : (rille_vector){s->x, s->single};
    RILLE_QUEUE(queue, copy, &(rille_copy_job){x, {(void *)job.v, s->single}, &s->state->scale},
                s->length);
    return queue->status;
}

/* Scaling x back may overflow, or lose digits among the subnormal numbers. So what is returned is
 * measured, and must be as good as what was judged. */
static rille_status give_out(rille_search *self, rille_array *x) {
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
static bool is_final(const rille_search *self) {
    switch (self->stop) {
    case RILLE_STOP_CONVERGED:
    case RILLE_STOP_SINGULAR: return true;
    case RILLE_STOP_INACCURATE: return rille_krylov_is_rounded(&self->run) && !isnan(self->error);
    default: return rille_krylov_is_rounded(&self->run) || !isfinite(self->run.first.scaled);
    }
}

/* Under Flow's rule the residual is relative to a guess's, which may itself be mere rounding. */
static bool has_no_solution(const rille_search *self) {
    return rille_solver_is_exact(self->run.solver) && self->run.row_scales && !is_final(self) &&
           rille_krylov_is_large(&self->run) && self->stop != RILLE_STOP_NOT_FINITE &&
           self->opts->max_iterations >= RILLE_MOST_REFINEMENTS;
}

static void summarise(const rille_search *self, rille_outcome *outcome) {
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
    if (self->stop == RILLE_STOP_ITERATION_LIMIT && rille_krylov_is_rounded(run) &&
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
    rille_search self = {{solver, rille_solver_queue(solver, err), solver->b,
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
