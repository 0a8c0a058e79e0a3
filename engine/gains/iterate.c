/* The iteration that minimises sum |V_pq - sum_d G_pd M_pqd G_qd^H|^2 over the gains G.
 *
 * With all other gains fixed, each has a linear problem. With Z = G_qd M_pqd^H and the residual R,
 * its solution is G_pd + N inv(D), for the *numerator* N = sum_q R_pq Z and the *denominator*
 * D = sum_q Z^H Z. Every gain moves at once, by the option `step` of that way (Salvini and
 * Wijnholds 2014, A&A 571, A97; for several directions, Smirnov and Tasse 2015, MNRAS 449, 2668).
 *
 * Each interval's state is on the device, where it stops itself, so the host queues several
 * iterations before it synchronises. */
#include "gains/solver.h"
#include <string.h>

enum { USUAL_QUEUE = 4, LONGEST_QUEUE = 64 };
enum {
    FREE_PATIENCE = 4
}; /* times the iterations, as free amplitudes creep between like directions */

static rille_status begin(rille_gains_run *run) {
    rille_gains_work *work = &run->work;
    const rille_context *context = run->queue.context;
    const rille_backend *backend = context->device.backend;
    if (work->batch.opts.anderson) {
        RILLE_TRY(rille_gains_need_history(run));
        RILLE_TRY(backend->clear(context->stream, work->history.mixers,
                                 (int64_t)work->batch.intervals * work->history.mixers_each *
                                     (int64_t)sizeof *work->history.mixers,
                                 run->queue.err));
    }
    work->batch.is_first = work->batch.is_satisfied = run->was_satisfied = true;
    if (work->batch.has_start)
        RILLE_QUEUE(&run->queue, find_fill, RILLE_STEPPING_JOB(work),
                    (int64_t)work->batch.intervals * work->batch.plan.blocks);
    return RILLE_QUEUE(&run->queue, begin_solution, RILLE_STEPPING_JOB(work),
                       rille_batch_solutions(&work->batch));
}

static void accelerate(rille_queue *queue, const rille_gains_work *work) {
    const int mixers = work->batch.intervals * work->history.mixers_each;
    RILLE_QUEUE(queue, compare_steps, RILLE_ANDERSON_JOB(work),
                rille_solutions_each(&work->batch) / work->history.mixers_each,
                mixers * RILLE_MIXER_SUMS);
    RILLE_QUEUE(queue, plan_extrapolation, RILLE_ANDERSON_JOB(work), mixers);
    RILLE_QUEUE(queue, extrapolate, RILLE_ANDERSON_JOB(work), rille_batch_solutions(&work->batch));
}

static rille_status step(rille_gains_run *run) {
    rille_gains_work *work = &run->work;
    rille_queue *queue = &run->queue;
    RILLE_TRY(rille_gains_propose(run));
    if (work->batch.is_first && work->solve.brightness)
        RILLE_QUEUE(queue, add_brightness, RILLE_STEPPING_JOB(work),
                    (int64_t)work->batch.intervals * work->batch.plan.slots, 32);
    if (work->batch.is_first)
        RILLE_QUEUE(queue, find_contrast, RILLE_STEPPING_JOB(work), work->batch.intervals);
    RILLE_TRY(rille_gains_constrain(run));
    if (work->batch.is_checking)
        RILLE_QUEUE(queue, find_worst, RILLE_CHECK_JOB(work), rille_solutions_each(&work->batch),
                    work->batch.intervals);
    if (work->batch.opts.anderson)
        RILLE_QUEUE(queue, record_step, RILLE_ANDERSON_JOB(work),
                    rille_batch_solutions(&work->batch));
    RILLE_QUEUE(queue, take_step, RILLE_STEPPING_JOB(work), rille_solutions_each(&work->batch),
                work->batch.intervals);
    if (work->batch.opts.anderson) accelerate(queue, work);
    work->batch.is_first = false;
    return queue->status;
}

/* Fetches the states, and sends on those that wait for a centre. */
static rille_status synchronise(rille_gains_run *run, int32_t *ended) {
    rille_gains_state *states = run->solver->states;
    const int32_t count = run->work.batch.intervals;
    const int64_t bytes = count * (int64_t)sizeof *states;
    bool any_waits = false;
    RILLE_TRY(rille_queue_download(&run->queue, states, run->work.batch.states, bytes));
    *ended = 0;
    for (int32_t k = 0; k < count; k++) {
        *ended += states[k].activity == RILLE_ENDED;
        any_waits |= states[k].activity == RILLE_AWAITS_CENTRE;
    }
    if (!any_waits) return RILLE_OK;
    RILLE_TRY(rille_gains_take_centre(run));
    for (int32_t k = 0; k < count; k++)
        if (states[k].activity == RILLE_AWAITS_CENTRE) states[k].activity = RILLE_RUNNING;
    return rille_queue_upload(&run->queue, run->work.batch.states, states, bytes);
}

/* An iteration that fetches its data again is too dear to queue in vain. */
static int64_t worth_queueing(const rille_gains_run *run, int64_t done) {
    const rille_gains_work *work = &run->work;
    const bool fetches =
        work->batch.opts.strategy == RILLE_BY_DATA && run->loaded.first != work->batch.cells.first;
    if (rille_context_is_host(run->queue.context) || run->problem.constraint || fetches) return 1;
    return rille_larger(USUAL_QUEUE,
                        rille_smaller(work->batch.opts.min_iterations - done, LONGEST_QUEUE));
}

/* Only the stopping rule may join the blocks, and nothing may follow a proposal but the step. */
static bool can_sprint(const rille_gains_run *run) {
    const rille_gains_work *work = &run->work;
    return work->teams.members > 0 && !work->teams.is_on_cpu && work->batch.noise > 0 &&
           !work->batch.opts.anderson && !work->batch.is_checking &&
           !rille_joins_blocks(run->solver) && !work->batch.opts.amplitude_only &&
           work->constraints.group_count == 0;
}

static bool any_sprints(const rille_gains_run *run) {
    for (int32_t k = 0; k < run->work.batch.intervals; k++)
        if (rille_sprint_length(&run->work.batch, &run->solver->states[k]) > 0) return true;
    return false;
}

static rille_status sprint(rille_gains_run *run) {
    rille_gains_work *work = &run->work;
    rille_queue *queue = &run->queue;
    RILLE_TRY(rille_gains_need_sprints(run));
    work->teams.sprint = RILLE_TRIAL;
    RILLE_QUEUE(queue, pass, RILLE_PROPOSAL_JOB(work));
    RILLE_QUEUE(queue, total_changes, RILLE_PROPOSAL_JOB(work),
                (int64_t)work->batch.intervals * RILLE_LONGEST_SPRINT * 2, 32);
    RILLE_QUEUE(queue, judge_sprint, RILLE_PROPOSAL_JOB(work), work->batch.intervals);
    work->teams.sprint = RILLE_REPEAT;
    RILLE_QUEUE(queue, pass, RILLE_PROPOSAL_JOB(work));
    work->teams.sprint = RILLE_NO_SPRINT;
    return RILLE_QUEUE(queue, end_sprint, RILLE_PROPOSAL_JOB(work),
                       rille_batch_solutions(&work->batch));
}

static rille_status report(rille_gains_run *run, int32_t *ended) {
    RILLE_TRY(synchronise(run, ended));
    return rille_progress_report(run->queue.context, "calibrating",
                                 run->work.batch.first_interval + (run->is_free ? 0 : *ended),
                                 run->solver->intervals, run->queue.err);
}

static rille_status run_to_end(rille_gains_run *run) {
    int32_t ended = 0;
    RILLE_TRY(begin(run));
    if (can_sprint(run)) {
        RILLE_TRY(step(run)); /* it tells which intervals have data, and which will need a centre */
        do {
            RILLE_TRY(sprint(run));
            RILLE_TRY(report(run, &ended));
        } while (any_sprints(run));
    }
    for (int32_t done = 0; ended < run->work.batch.intervals;) {
        for (int64_t k = worth_queueing(run, done); k > 0; k--, done++) RILLE_TRY(step(run));
        RILLE_TRY(report(run, &ended));
    }
    return RILLE_OK;
}

static rille_status converge(rille_gains_run *run) {
    const rille_context *context = run->queue.context;
    const int64_t bytes = run->work.batch.intervals * (int64_t)sizeof *run->work.batch.states;
    memset(run->solver->states, 0, bytes);
    RILLE_TRY(context->device.backend->clear(context->stream, run->work.batch.states, bytes,
                                             run->queue.err));
    run->any_centre = false;
    return run_to_end(run);
}

rille_status rille_gains_resume(rille_gains_run *run) {
    RILLE_TRY(
        rille_queue_upload(&run->queue, run->work.batch.states, run->solver->states,
                           run->work.batch.intervals * (int64_t)sizeof *run->work.batch.states));
    return run_to_end(run);
}

static rille_status check_start(rille_gains_run *run) {
    RILLE_TRY(rille_gains_check(run));
    for (int32_t k = 0; k < run->work.batch.intervals; k++) {
        rille_gains_outcome *outcome = &run->solver->outcomes[k];
        outcome->has_poor_start |=
            outcome->reason == RILLE_STOP_ITERATION_LIMIT ||
            (outcome->reason == RILLE_STOP_STAGNATION && run->work.batch.plan.directions > 1);
    }
    return RILLE_OK;
}

/* A solve with fewer constraints, whose result is the start of the real one. */
static rille_status solve_freely(rille_gains_run *run, bool phase_only) {
    rille_gains_work *work = &run->work;
    const rille_gains_opts opts = work->batch.opts;
    double *measures = work->solve.measures;
    work->batch.opts.phase_only = phase_only;
    work->batch.opts.smoothness.width = 0;
    work->batch.opts.min_iterations = 0;
    work->batch.opts.tolerance = opts.anderson ? 1e-4 : 1e-3;
    if (!phase_only) work->batch.opts.max_iterations *= FREE_PATIENCE;
    if (phase_only) work->batch.opts.tolerance = fmax(work->batch.opts.tolerance, opts.tolerance);
    work->solve.measures = NULL;
    run->is_free = true;
    RILLE_TRY(converge(run));
    if (opts.anderson && (phase_only || work->batch.plan.directions > 1))
        RILLE_TRY(check_start(run));
    run->is_free = false;
    work->batch.opts = opts;
    work->solve.measures = measures;
    work->batch.has_start = true;
    return run->any_centre ? rille_gains_read_batch(run) : RILLE_OK;
}

/* The phases of several directions have false minima, which gains with free amplitudes go round.
 * TEC has many more, so its fit starts from phases that were solved freely. */
rille_status rille_gains_iterate(rille_gains_run *run) {
    const rille_gains_work *work = &run->work;
    const bool is_rugged = work->batch.opts.phase_only &&
                           (work->batch.plan.directions > 1 || rille_fits_tec(&work->batch.opts));
    memset(run->solver->outcomes, 0, work->batch.intervals * sizeof *run->solver->outcomes);
    RILLE_TRY(rille_gains_read_batch(run));
    if (work->batch.opts.anderson && is_rugged && !work->batch.has_start)
        RILLE_TRY(solve_freely(run, false));
    if (rille_fits_tec(&work->batch.opts)) RILLE_TRY(solve_freely(run, true));
    return converge(run);
}
