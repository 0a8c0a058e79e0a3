/* The iteration. Each interval's state is on the device, where it stops itself, so the host queues
 * several iterations before it looks. */
#include "gains/solver.h"
#include <string.h>

enum { USUAL_QUEUE = 4, LONGEST_QUEUE = 64 };
enum {
    FREE_PATIENCE = 4
}; /* times the iterations, as free amplitudes creep between like directions */

static rille_status begin(rille_gains_run *run) {
    rille_gains_job *job = &run->job;
    const rille_context *context = run->queue.context;
    const rille_backend *backend = context->device.backend;
    if (job->opts.anderson) {
        RILLE_TRY(rille_gains_need_history(run));
        RILLE_TRY(backend->clear(context->stream, job->mixers,
                                 (int64_t)job->intervals * job->mixers_each *
                                     (int64_t)sizeof *job->mixers,
                                 run->queue.err));
    }
    job->is_first = job->is_satisfied = run->was_satisfied = true;
    if (job->has_start)
        RILLE_QUEUE(&run->queue, find_fill, job, (int64_t)job->intervals * job->plan.blocks);
    return RILLE_QUEUE(&run->queue, begin_solution, job, rille_batch_solutions(job));
}

static void accelerate(rille_queue *queue, const rille_gains_job *job) {
    const int mixers = job->intervals * job->mixers_each;
    RILLE_QUEUE(queue, compare_steps, job, rille_solutions_each(job) / job->mixers_each,
                mixers * RILLE_MIXER_SUMS);
    RILLE_QUEUE(queue, plan_leap, job, mixers);
    RILLE_QUEUE(queue, leap, job, rille_batch_solutions(job));
}

static rille_status step(rille_gains_run *run) {
    rille_gains_job *job = &run->job;
    rille_queue *queue = &run->queue;
    RILLE_TRY(rille_gains_propose(run));
    if (job->is_first && job->brightness)
        RILLE_QUEUE(queue, add_brightness, job, (int64_t)job->intervals * job->plan.slots, 32);
    if (job->is_first) RILLE_QUEUE(queue, find_contrast, job, job->intervals);
    RILLE_TRY(rille_gains_constrain(run));
    if (job->is_checking)
        RILLE_QUEUE(queue, find_worst, job, rille_solutions_each(job), job->intervals);
    if (job->opts.anderson) RILLE_QUEUE(queue, record_step, job, rille_batch_solutions(job));
    RILLE_QUEUE(queue, take_step, job, rille_solutions_each(job), job->intervals);
    if (job->opts.anderson) accelerate(queue, job);
    job->is_first = false;
    return queue->status;
}

/* Fetches the states, and sends on those that wait for a centre. */
static rille_status look(rille_gains_run *run, int32_t *ended) {
    rille_gains_state *states = run->solver->states;
    const int32_t count = run->job.intervals;
    const int64_t bytes = count * (int64_t)sizeof *states;
    bool any_waits = false;
    RILLE_TRY(rille_queue_download(&run->queue, states, run->job.states, bytes));
    *ended = 0;
    for (int32_t k = 0; k < count; k++) {
        *ended += states[k].activity == RILLE_ENDED;
        any_waits |= states[k].activity == RILLE_AWAITS_CENTRE;
    }
    if (!any_waits) return RILLE_OK;
    RILLE_TRY(rille_gains_take_centre(run));
    for (int32_t k = 0; k < count; k++)
        if (states[k].activity == RILLE_AWAITS_CENTRE) states[k].activity = RILLE_RUNNING;
    return rille_queue_upload(&run->queue, run->job.states, states, bytes);
}

/* An iteration that fetches its data again is too dear to queue in vain. */
static int64_t worth_queueing(const rille_gains_run *run, int64_t done) {
    const rille_gains_job *job = &run->job;
    const bool fetches =
        job->opts.strategy == RILLE_BY_DATA && run->loaded.first != job->batch.first;
    if (rille_context_is_host(run->queue.context) || run->problem.constraint || fetches) return 1;
    return rille_larger(USUAL_QUEUE, rille_smaller(job->opts.min_iterations - done, LONGEST_QUEUE));
}

static rille_status run_to_end(rille_gains_run *run) {
    const rille_gains_job *job = &run->job;
    RILLE_TRY(begin(run));
    for (int32_t ended = 0, done = 0; ended < job->intervals;) {
        for (int64_t k = worth_queueing(run, done); k > 0; k--, done++) RILLE_TRY(step(run));
        RILLE_TRY(look(run, &ended));
        RILLE_TRY(rille_progress_report(run->queue.context, "calibrating",
                                        job->first_interval + (run->is_free ? 0 : ended),
                                        run->solver->intervals, run->queue.err));
    }
    return RILLE_OK;
}

static rille_status converge(rille_gains_run *run) {
    const rille_context *context = run->queue.context;
    const int64_t bytes = run->job.intervals * (int64_t)sizeof *run->job.states;
    memset(run->solver->states, 0, bytes);
    RILLE_TRY(
        context->device.backend->clear(context->stream, run->job.states, bytes, run->queue.err));
    run->any_centre = false;
    return run_to_end(run);
}

rille_status rille_gains_resume(rille_gains_run *run) {
    RILLE_TRY(rille_queue_upload(&run->queue, run->job.states, run->solver->states,
                                 run->job.intervals * (int64_t)sizeof *run->job.states));
    return run_to_end(run);
}

static rille_status check_start(rille_gains_run *run) {
    RILLE_TRY(rille_gains_check(run));
    for (int32_t k = 0; k < run->job.intervals; k++) {
        rille_gains_outcome *outcome = &run->solver->outcomes[k];
        outcome->has_poor_start |=
            outcome->reason == RILLE_STOP_ITERATION_LIMIT ||
            (outcome->reason == RILLE_STOP_STAGNATION && run->job.plan.directions > 1);
    }
    return RILLE_OK;
}

/* A solve with fewer constraints, whose result is the start of the real one. */
static rille_status solve_freely(rille_gains_run *run, bool phase_only) {
    rille_gains_job *job = &run->job;
    const rille_gains_opts opts = job->opts;
    double *measures = job->measures;
    job->opts.phase_only = phase_only;
    job->opts.smoothness.width = 0;
    job->opts.min_iterations = 0;
    job->opts.tolerance = opts.anderson ? 1e-4 : 1e-3;
    if (!phase_only) job->opts.max_iterations *= FREE_PATIENCE;
    if (phase_only) job->opts.tolerance = fmax(job->opts.tolerance, opts.tolerance);
    job->measures = NULL;
    run->is_free = true;
    RILLE_TRY(converge(run));
    if (opts.anderson && (phase_only || job->plan.directions > 1)) RILLE_TRY(check_start(run));
    run->is_free = false;
    job->opts = opts;
    job->measures = measures;
    job->has_start = true;
    return run->any_centre ? rille_gains_read_batch(run) : RILLE_OK;
}

/* The phases of several directions have false minima, which gains with free amplitudes go round.
 * TEC has many more, so its fit starts from phases that were solved freely. */
rille_status rille_gains_iterate(rille_gains_run *run) {
    const rille_gains_job *job = &run->job;
    const bool is_rugged =
        job->opts.phase_only && (job->plan.directions > 1 || rille_fits_tec(&job->opts));
    memset(run->solver->outcomes, 0, job->intervals * sizeof *run->solver->outcomes);
    RILLE_TRY(rille_gains_read_batch(run));
    if (job->opts.anderson && is_rugged && !job->has_start) RILLE_TRY(solve_freely(run, false));
    if (rille_fits_tec(&job->opts)) RILLE_TRY(solve_freely(run, true));
    return converge(run);
}
