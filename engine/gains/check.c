/* Checking the intervals that have met their tolerance.
 *
 * A small step does not mean a small error. Between directions that look alike, or groups of
 * antennas that few baselines join, the gains creep; and where the data leave them open they do not
 * move at all. For an ordinary problem bound.c rules that out, and bounds the error.
 *
 * Any other's gains are disturbed and solved for a second time, to a tighter goal. If the two
 * solves agree, but for the phase that is always free, the first is right. If not, both go on to
 * ever tighter goals, and gains that still differ then are not determined by the data.
 *
 * The second solve only judges. The result is always the first's, with the phases of its start. */
#include "gains/solver.h"

#define WIDEST_BOUND 1000     /* tolerances */
#define USELESS 0.01          /* an error */
#define LOOSEST 1e-4          /* tolerance at which what is left of a disturbance would show */
#define PROMISED 10           /* tolerances */
#define PROMISED_IF_PLAIN 200 /* which lets it stop where DP3 does, unless that is far off */
#define NEAR 100              /* tolerances, for solves that rounding keeps from agreeing better */
#define UNSEEN 6              /* times as slow as the extrapolations show may the slowest way be */
#define SECOND_GOAL 0.2       /* of the first solve's */
#define TIGHTEST 1e-4         /* of the tolerance */
#define FINEST 1e-12          /* goal that rounding allows */
#define ROUNDING 1e-6         /* that samples in float32 leave in the gains */

enum { LEAST_ITERATIONS = 500 }; /* that the second solve may take */
enum { SLOWEST = 200 };          /* iterations of a solve that counts as ordinary */
enum { MOST_BOUNDS = 3 };        /* that are tried, with more iterations between them */

static double tolerance_of(const rille_gains_work *work) {
    return fmin(fmax(work->batch.opts.tolerance, FINEST), LOOSEST);
}

static double allowed_error(const rille_gains_work *work) {
    return tolerance_of(work) * (work->batch.opts.anderson ? PROMISED : PROMISED_IF_PLAIN);
}

static bool any_is_open(const rille_gains_run *run) {
    for (int32_t k = 0; k < run->work.batch.intervals; k++)
        if (run->solver->outcomes[k].goal > 0) return true;
    return false;
}

static void close_as(rille_gains_outcome *outcome, rille_stop reason) {
    outcome->reason = reason;
    outcome->goal = 0;
}

/* A fixed number of iterations is the caller's way to bound the work, so it gets no check.
 * Smoothing may turn the free phase for ever, and then only the check can tell that all else has
 * settled. */
static void open_outcomes(rille_gains_run *run) {
    const rille_gains_opts *opts = &run->work.batch.opts;
    for (int32_t k = 0; k < run->work.batch.intervals; k++) {
        const rille_gains_state *state = &run->solver->states[k];
        rille_gains_outcome *outcome = &run->solver->outcomes[k];
        const bool has_poor_start = outcome->has_poor_start && !run->is_free;
        *outcome = (rille_gains_outcome){state->iteration, state->reason, NAN,
                                         .has_poor_start = outcome->has_poor_start};
        const bool may_drift = state->reason == RILLE_STOP_ITERATION_LIMIT && opts->anderson &&
                               opts->smoothness.width > 0 &&
                               state->iteration >= RILLE_LONGEST_PLATEAU;
        if (state->reason != RILLE_STOP_CONVERGED && !may_drift) continue;
        const bool is_loose = opts->tolerance >= 1 && !may_drift; /* it asks for no digit */
        if (has_poor_start || (!is_loose && opts->min_iterations == opts->max_iterations))
            outcome->reason = RILLE_STOP_ITERATION_LIMIT;
        else if (!is_loose)
            outcome->goal = tolerance_of(&run->work);
    }
}

static bool goes_on(const rille_gains_outcome *outcome, bool for_bound) {
    return for_bound ? outcome->wants_bound : outcome->goal > 0;
}

/* Iterates the open intervals from `next`. Sums that were taken about a centre stay so. */
static rille_status go_on(rille_gains_run *run, double share_of_goal, bool for_bound) {
    const bool keeps_centres = run->work.batch.opts.strategy == RILLE_BY_SUMS;
    for (int32_t k = 0; k < run->work.batch.intervals; k++) {
        const rille_gains_outcome *outcome = &run->solver->outcomes[k];
        rille_gains_state *state = &run->solver->states[k];
        *state = (rille_gains_state){goes_on(outcome, for_bound) ? RILLE_RUNNING : RILLE_ENDED,
                                     .earlier = run->is_second ? 0 : outcome->iterations,
                                     .centres = keeps_centres && state->centres > 0,
                                     .has_converged = true,
                                     .goal = share_of_goal * outcome->goal,
                                     .best = INFINITY};
    }
    run->any_centre &= keeps_centres;
    return rille_gains_resume(run);
}

static rille_status swap_solves(rille_gains_run *run) {
    return RILLE_QUEUE(&run->queue, swap_solves, RILLE_CHECK_JOB(&run->work),
                       rille_batch_solutions(&run->work.batch) * run->work.batch.entries);
}

static rille_status solve_second(rille_gains_run *run) {
    rille_gains_work *work = &run->work;
    const rille_gains_work first = *work;
    work->batch.opts.anderson = run->is_second = true;
    work->batch.opts.max_iterations =
        (int)rille_larger(first.batch.opts.max_iterations, LEAST_ITERATIONS);
    work->solve.measures = NULL;
    work->constraints.tec = run->solver->second_tec;
    RILLE_TRY(swap_solves(run));
    RILLE_TRY(go_on(run, SECOND_GOAL, false));
    work->batch.opts = first.batch.opts, work->solve.measures = first.solve.measures,
    work->constraints.tec = first.constraints.tec;
    run->is_second = false;
    return swap_solves(run);
}

static rille_status solve_first_further(rille_gains_run *run, bool for_bound) {
    RILLE_TRY(go_on(run, 1, for_bound));
    for (int32_t k = 0; k < run->work.batch.intervals; k++) {
        const rille_gains_state *state = &run->solver->states[k];
        rille_gains_outcome *outcome = &run->solver->outcomes[k];
        if (!goes_on(outcome, for_bound)) continue;
        outcome->iterations += state->iteration;
        outcome->is_stuck = !for_bound && state->reason != RILLE_STOP_CONVERGED;
    }
    return RILLE_OK;
}

/* Closes the outcomes in which the solves agree. The second has an error too, so thrice the
 * distance between the two stands for that of the first. A fit of TEC rests on one or two blocks,
 * and magnifies their errors in the others. */
static rille_status compare_solves(rille_gains_run *run) {
    const rille_gains_work *work = &run->work;
    const double least =
        PROMISED * tolerance_of(work) * (rille_fits_tec(&work->batch.opts) ? 3 : 1);
    RILLE_QUEUE(&run->queue, find_free_factor, RILLE_CHECK_JOB(work),
                rille_batch_solutions(&work->batch) / work->batch.plan.antennas);
    RILLE_QUEUE(&run->queue, compare_solves, RILLE_CHECK_JOB(work),
                rille_solutions_each(&work->batch), work->batch.intervals);
    RILLE_TRY(rille_queue_download(&run->queue, run->solver->states, work->batch.states,
                                   work->batch.intervals * (int64_t)sizeof *work->batch.states));
    for (int32_t k = 0; k < work->batch.intervals; k++) {
        const rille_gains_state *state = &run->solver->states[k];
        rille_gains_outcome *outcome = &run->solver->outcomes[k];
        const double error = 3 * state->distance;
        if (outcome->goal == 0) continue;
        outcome->error = fmax(fmax(error, least), ROUNDING);
        outcome->slowness = fmax(outcome->slowness, work->batch.opts.step * state->slowness);
        outcome->shared = UNSEEN * (state->worst + state->floor) * outcome->slowness;
        if (state->reason == RILLE_STOP_DIVERGED)
            close_as(outcome, RILLE_STOP_DIVERGED);
        else if (error <= allowed_error(work))
            close_as(outcome, RILLE_STOP_CONVERGED);
        else if (outcome->iterations >= work->batch.opts.max_iterations)
            close_as(outcome, RILLE_STOP_ITERATION_LIMIT);
    }
    return RILLE_OK;
}

/* Gains that are far apart although they hardly move are not determined. */
static void tighten_goals(rille_gains_run *run) {
    const double tightest = fmax(TIGHTEST * tolerance_of(&run->work), FINEST);
    for (int32_t k = 0; k < run->work.batch.intervals; k++) {
        rille_gains_outcome *outcome = &run->solver->outcomes[k];
        const bool has_settled = run->solver->states[k].worst <= TIGHTEST * outcome->error,
                   is_near = outcome->error <= NEAR * tolerance_of(&run->work);
        const double factor = fmin(allowed_error(&run->work) / outcome->error, 1) / 2;
        if (outcome->goal == 0) continue;
        if (outcome->goal <= tightest || outcome->is_stuck)
            close_as(outcome, has_settled ? RILLE_STOP_SINGULAR
                              : is_near   ? RILLE_STOP_CONVERGED
                                          : RILLE_STOP_STAGNATION);
        else
            outcome->goal = fmax(outcome->goal * fmax(factor, 0.01), tightest);
    }
}

/* Two solves that creep may stop side by side, short of the answer or where rounding has moved it.
 */
static void add_shared_errors(rille_gains_run *run) {
    for (int32_t k = 0; k < run->work.batch.intervals; k++) {
        rille_gains_outcome *outcome = &run->solver->outcomes[k];
        outcome->error += outcome->shared;
        if (outcome->reason == RILLE_STOP_CONVERGED && outcome->shared > USELESS)
            outcome->reason = RILLE_STOP_STAGNATION;
    }
}

/* Closes the outcomes whose bound is small enough, and gives a goal to those that may get there. */
static bool judge_bounds(rille_gains_run *run, bool is_last) {
    const double widest = fmin(WIDEST_BOUND * tolerance_of(&run->work), USELESS);
    bool any_goes_on = false;
    for (int32_t k = 0; k < run->work.batch.intervals; k++) {
        rille_gains_outcome *outcome = &run->solver->outcomes[k];
        if (!outcome->wants_bound) continue;
        if (outcome->error <= widest) {
            outcome->error = fmax(outcome->error, ROUNDING);
            close_as(outcome, RILLE_STOP_CONVERGED);
        }
        outcome->wants_bound = outcome->goal > 0 && isfinite(outcome->error) && !is_last &&
                               outcome->iterations < run->work.batch.opts.max_iterations;
        if (outcome->wants_bound)
            outcome->goal = fmax(outcome->worst * widest / outcome->error / 2, FINEST);
        else if (outcome->goal > 0)
            outcome->goal = tolerance_of(&run->work);
        any_goes_on |= outcome->wants_bound;
    }
    return any_goes_on;
}

/* A bound reads the sums, or else samples that are all at hand. It does not hold for the phases of
 * several directions, whose normal equations depend on the data's amplitudes, nor for the X-Y step
 * of a direction that feels the errors in another's far brighter cross-hands. */
static rille_status try_bounds(rille_gains_run *run) {
    rille_gains_work *work = &run->work;
    if (!run->solver->can_bound ||
        (work->batch.opts.phase_only && work->batch.plan.directions > 1) ||
        (run->turns && run->cross_hands.are_uneven) ||
        (work->batch.opts.strategy == RILLE_BY_DATA &&
         run->loaded.first != work->batch.cells.first))
        return RILLE_OK;
    for (int32_t k = 0; k < work->batch.intervals; k++)
        run->solver->outcomes[k].wants_bound =
            run->solver->outcomes[k].goal > 0 && run->solver->outcomes[k].iterations <= SLOWEST;
    for (int round = 1;; round++) {
        RILLE_TRY(rille_gains_bound_errors(run));
        if (!judge_bounds(run, round == MOST_BOUNDS)) return RILLE_OK;
        work->batch.has_start = true;
        RILLE_TRY(solve_first_further(run, true));
    }
}

rille_status rille_gains_check(rille_gains_run *run) {
    rille_gains_work *work = &run->work;
    const rille_gains_opts opts = work->batch.opts;
    open_outcomes(run);
    if (!any_is_open(run)) return RILLE_OK;
    RILLE_TRY(rille_gains_need_check(run));
    RILLE_TRY(rille_gains_need_polarisation(run));
    work->batch.is_checking = true, work->constraints.checked_tec = work->constraints.tec;
    work->batch.opts.min_iterations = 0, work->batch.opts.stall = 0;
    RILLE_TRY(try_bounds(run));
    work->batch.has_start = true;
    if (any_is_open(run))
        RILLE_QUEUE(&run->queue, disturb, RILLE_CHECK_JOB(work),
                    rille_batch_solutions(&work->batch));
    /* The first disagreement may be the second solve's fault alone. */
    for (int round = 0; any_is_open(run); round++) {
        RILLE_TRY(solve_second(run));
        RILLE_TRY(compare_solves(run));
        if (round > 0 && any_is_open(run)) {
            RILLE_TRY(solve_first_further(run, false));
            RILLE_TRY(compare_solves(run));
        }
        tighten_goals(run);
    }
    add_shared_errors(run);
    work->batch.opts = opts, work->batch.is_checking = false;
    return RILLE_OK;
}
