/* A *sprint* is many plain iterations that each block makes by itself, so that what it reads can
 * stay near the processor. Without a constraint only the stopping rule joins an interval's blocks,
 * and that can be applied afterwards:
 *
 * 1. In a trial, each block goes from `gains` to `next`, and notes every iteration's changes.
 * 2. Those are added over the blocks, and judged in their order.
 * 3. An interval that should have stopped on the way repeats the sprint up to there.
 * 4. `next` becomes the gains.
 *
 * So the iterates and the stop are those of single steps. */
#ifndef RILLE_GAINS_SPRINT_TASKS_H
#define RILLE_GAINS_SPRINT_TASKS_H

#include "gains/step_tasks.h"

enum { RILLE_LONGEST_SPRINT = 64 };

/* It aims at the tolerance. Convergence mostly slows down, so it seldom goes too far. The first
 * iterations say little of the pace, which is then taken to be the best that the step allows. */
RILLE_ELEMENT int32_t rille_sprint_length(const rille_gains_batch *batch,
                                          const rille_gains_state *state) {
    const rille_gains_opts *opts = &batch->opts;
    if (state->activity != RILLE_RUNNING || state->centres > 0 ||
        rille_needs_centre(state, opts->tolerance))
        return 0;
    const double way = log(opts->tolerance / state->measure), soonest = way / log(1 - opts->step),
                 expected = state->pace < 1 ? way / log(state->pace) : soonest,
                 wanted = fmax(fmin(expected, fmax(soonest, (double)state->iteration)),
                               (double)(opts->min_iterations - state->iteration));
    const int64_t most =
        rille_smaller(RILLE_LONGEST_SPRINT, opts->max_iterations - state->iteration);
    return (int32_t)fmin(fmax(wanted, 1.0), (double)most);
}

/* How many iterations an interval's teams are to make now. */
RILLE_ELEMENT int32_t rille_iterations_due(const rille_proposal_job *job, int32_t interval) {
    const rille_gains_state *state = &job->batch.states[interval];
    return job->teams.sprint == RILLE_TRIAL ? rille_sprint_length(&job->batch, state)
                                            : state->repeats;
}

/* Of the first member. */
RILLE_ELEMENT rille_sums *rille_changes_of(const rille_proposal_job *job, int64_t interval,
                                           int32_t nth, int32_t block) {
    return job->teams.changes +
           ((interval * RILLE_LONGEST_SPRINT + nth) * job->batch.plan.blocks + block) *
               job->teams.members;
}

/* What rille_propose_diagonal gives for one entry. A solve that is lost has NaN for its change. */
RILLE_ELEMENT rille_complex128 rille_sprint_step(const rille_gains_batch *batch,
                                                 rille_complex128 gain, rille_complex128 numerator,
                                                 double denominator, bool is_relative,
                                                 rille_sums *change) {
    if (denominator == 0) return rille_z(NAN, NAN);
    const rille_complex128 ratio = rille_z_scale(numerator, 1 / denominator);
    if (!rille_is_finite(denominator) || !rille_z_is_finite(ratio)) change->first = NAN;
    return rille_step_towards(batch, gain, is_relative ? rille_z_add(gain, ratio) : ratio);
}

/* An item is [interval][iteration][which of the two sums]. */
RILLE_ELEMENT double *rille_first_change(const rille_proposal_job *job, int64_t item) {
    return (double *)rille_changes_of(job, 0, 0, 0) +
           item / 2 * 2 * job->batch.plan.blocks * job->teams.members + item % 2;
}

RILLE_ELEMENT double rille_task_total_changes(const rille_proposal_job *job, int64_t item, int lane,
                                              int lanes) {
    const rille_gains_state *state = &job->batch.states[item / 2 / RILLE_LONGEST_SPRINT];
    if (item / 2 % RILLE_LONGEST_SPRINT >= rille_sprint_length(&job->batch, state)) return 0;
    const double *changes = rille_first_change(job, item);
    double sum = 0;
    for (int64_t k = lane; k < (int64_t)job->batch.plan.blocks * job->teams.members; k += lanes)
        sum += changes[2 * k];
    return sum;
}

RILLE_ELEMENT void rille_task_total_changes_end(const rille_proposal_job *job, int64_t item,
                                                double sum) {
    *rille_first_change(job, item) = sum;
}

RILLE_ELEMENT void rille_task_judge_sprint(const rille_proposal_job *job, int64_t interval) {
    rille_gains_state state = job->batch.states[interval];
    const int32_t length = rille_sprint_length(&job->batch, &state);
    int32_t made = 0;
    for (; made < length && state.activity == RILLE_RUNNING; made++) {
        const rille_sums total = *rille_changes_of(job, interval, made, 0);
        state.is_lost = !rille_is_finite(total.first);
        rille_judge_step(&job->batch, &job->solve, interval, &state, total);
    }
    state.has_stepped = made > 0;
    state.repeats = made < length ? made : 0;
    job->batch.states[interval] = state;
}

RILLE_ELEMENT void rille_task_end_sprint(const rille_proposal_job *job, int64_t solution) {
    if (!job->batch.states[rille_place_of(&job->batch, solution).interval].has_stepped) return;
    for (int64_t at = 2 * solution; at < 2 * solution + 2; at++)
        if (rille_z_is_finite(job->solve.next[at]))
            rille_set_gain(&job->solve, at, job->solve.next[at]);
}

#endif
