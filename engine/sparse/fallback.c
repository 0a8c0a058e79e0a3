/* Going on to a stronger way of solving when one has failed.
 *
 * Each way starts afresh from the caller's guess, so its answer is the one that naming it would
 * give. A way is given up as soon as it is plainly too slow. If no later one succeeds, the most
 * promising of those that were given up is run to its end. */
#include "sparse/solver.h"
#include <stdio.h>

typedef struct {
    rille_sparse_solver *solver;
    const rille_array *b;
    const rille_sparse_settings *opts;
    bool has_limit;      /* the caller has set max_iterations */
    rille_outcome *best; /* of all the attempts; it has no x before the first */
    rille_outcome cut;   /* the best of those that were given up, without its arrays */
    rille_way last;      /* the latest way that could be set up */
    bool has_ended;
} contest;

void rille_solver_end_change(rille_sparse_solver *solver) {
    rille_sparse_destroy(solver->choice.matrix);
    solver->choice.matrix = NULL;
}

void rille_solver_drop_untrusted(rille_sparse_solver *solver) {
    const rille_way trusted = solver->choice.trusted;
    if (rille_way_equal(rille_solver_way(solver), trusted)) return;
    rille_solver_dismantle(solver);
    solver->opts.method = trusted.method, solver->opts.preconditioner = trusted.preconditioner;
}

/* Sets up the plan's next way that takes the matrix, and says whether there was one. */
static rille_status move_on(rille_sparse_solver *solver, const rille_sparse *matrix,
                            rille_plan *plan, bool *has_moved, rille_error *err) {
    for (*has_moved = false; !*has_moved && plan->next < plan->count;) {
        const rille_way way = plan->ways[plan->next++];
        rille_error cause;
        const rille_status status = rille_solver_build(solver, matrix, way, &cause);
        if (status == RILLE_EINVAL)
            rille_solver_note_failure(solver, way, cause.message);
        else if (status != RILLE_OK)
            return RILLE_FAIL(err, status, "%s", cause.message);
        *has_moved = status == RILLE_OK;
    }
    return RILLE_OK;
}

rille_status rille_solver_replace_way(rille_sparse_solver *solver, const rille_sparse *matrix,
                                      rille_error *err) {
    const rille_way refusing = rille_solver_way(solver);
    const rille_error refusal = err ? *err : (rille_error){"it refused the matrix"};
    rille_plan plan;
    bool has_moved = false;
    RILLE_TRY(rille_solver_plan(solver, matrix, solver->opts.fallback, &plan, err));
    int others = 0; /* new values may suit a cheaper way too */
    for (int k = 0; k < plan.count; k++)
        if (!rille_way_equal(plan.ways[k], refusing)) plan.ways[others++] = plan.ways[k];
    plan.next = 0, plan.count = others;
    if (others > 0) rille_solver_note_failure(solver, refusing, refusal.message);
    const rille_status status = move_on(solver, matrix, &plan, &has_moved, err);
    if (has_moved) return RILLE_OK;
    solver->opts.method = refusing.method, solver->opts.preconditioner = refusing.preconditioner;
    solver->choice.tried = (rille_error){""};
    return status == RILLE_OK ? RILLE_INVALID(err, "%s", refusal.message) : status;
}

static void note_failure(rille_sparse_solver *solver, const rille_outcome *outcome) {
    rille_phrase cause;
    snprintf(cause.text, sizeof cause.text, "%s after %.9g iteration%s",
             outcome->was_cut ? "too slow" : rille_stop_name(outcome->stop),
             outcome->iterations + outcome->check_iterations,
             outcome->iterations + outcome->check_iterations == 1 ? "" : "s");
    rille_solver_note_failure(solver, outcome->way, cause.text);
}

static bool is_no_worse(const rille_outcome *outcome, const rille_outcome *other) {
    return outcome->reduction <= other->reduction || isnan(other->reduction);
}

/* Complete factors have the last word on why a solve fails, but their x may be no use. */
static void keep_better(contest *self, rille_outcome *outcome) {
    rille_outcome *best = self->best;
    const bool has_no_solution = outcome->has_no_solution;
    const double imbalance = outcome->imbalance;
    if (!best->x || (self->has_ended && !has_no_solution) || is_no_worse(outcome, best)) {
        const rille_outcome other = *best;
        *best = *outcome, *outcome = other;
    }
    if (!has_no_solution) return;
    best->stop = RILLE_STOP_SINGULAR, best->has_no_solution = true, best->imbalance = imbalance;
}

/* With a definite matrix and preconditioner, no other method is faster than CG. */
static bool is_fastest(const rille_sparse_solver *solver) {
    const rille_sparse_settings *opts = &solver->opts;
    return opts->fallback == rille_fallback_method && opts->method == rille_method_cg &&
           (opts->preconditioner == rille_preconditioner_amg ||
            opts->preconditioner == rille_preconditioner_ic);
}

static rille_status attempt(contest *self, bool is_last, rille_error *err) {
    rille_sparse_solver *solver = self->solver;
    RILLE_OUTCOME rille_outcome outcome = {0};
    is_last |= solver->direct != NULL;
    self->last = rille_solver_way(solver);
    RILLE_TRY(rille_solver_attempt(solver, self->b, self->opts, is_last || is_fastest(solver),
                                   &outcome, err));
    if (outcome.stop == RILLE_STOP_CONVERGED) solver->choice.trusted = self->last;
    self->has_ended = outcome.is_final || solver->direct ||
                      (self->has_limit && outcome.iterations >= self->opts->max_iterations);
    if (!self->has_ended && !is_last) note_failure(solver, &outcome);
    if (outcome.was_cut && (!self->cut.was_cut || is_no_worse(&outcome, &self->cut)))
        self->cut = outcome;
    keep_better(self, &outcome);
    return RILLE_OK;
}

static rille_status return_to(contest *self, rille_way way, rille_error *err) {
    rille_sparse_solver *solver = self->solver;
    if (solver->state && rille_way_equal(way, self->last)) return RILLE_OK;
    return rille_solver_build(solver, solver->choice.matrix, way, err);
}

/* The solver is left with the way that has succeeded, or with complete factors, which serve the
 * same matrix best; or else with the way that it had. */
static rille_status try_others(contest *self, int fallback, rille_error *err) {
    rille_sparse_solver *solver = self->solver;
    const rille_sparse *matrix = solver->choice.matrix;
    const rille_way first = self->last;
    rille_plan plan;
    RILLE_TRY(rille_solver_plan(solver, matrix, fallback, &plan, err));
    const bool still_suits = plan.next > 0; /* after an update, the matrix may not be definite */
    if (is_fastest(solver) && still_suits && self->best->stop == RILLE_STOP_ITERATION_LIMIT)
        return RILLE_OK;
    for (bool has_moved = true; has_moved && !self->has_ended;) {
        RILLE_TRY(move_on(solver, matrix, &plan, &has_moved, err));
        if (has_moved) RILLE_TRY(attempt(self, false, err));
    }
    if (!self->has_ended && self->cut.was_cut) {
        RILLE_TRY(return_to(self, self->cut.way, err));
        RILLE_TRY(attempt(self, true, err));
    }
    if (self->best->stop == RILLE_STOP_CONVERGED || solver->direct) return RILLE_OK;
    return return_to(self, first, err);
}

rille_status rille_solver_solve(rille_sparse_solver *solver, const rille_array *b,
                                const rille_sparse_settings *opts, bool has_limit,
                                rille_outcome *outcome, rille_error *err) {
    const bool is_fixed = opts->rule == rille_rule_flow || opts->precondition.apply;
    const int fallback = is_fixed ? rille_fallback_none : opts->fallback & solver->opts.fallback;
    const rille_way first = rille_solver_way(solver);
    contest self = {solver, b, opts, has_limit, outcome};
    RILLE_TRY(attempt(&self, !fallback, err));
    if (self.has_ended || !fallback) return RILLE_OK;
    RILLE_TRY(rille_solver_recover_matrix(solver, err));
    const rille_status status = try_others(&self, fallback, err);
    if (status == RILLE_OK) {
        rille_solver_end_change(solver);
    } else { /* the next call sets the first way up again */
        rille_solver_dismantle(solver);
        solver->opts.method = first.method, solver->opts.preconditioner = first.preconditioner;
        solver->choice.tried = (rille_error){""};
    }
    return status;
}
